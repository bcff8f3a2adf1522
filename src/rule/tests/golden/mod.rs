//! Seeded studies, with the rulings that each rule gave when it was released.
//!
//! The rules share code, and a stored verdict must never change. So neither the files beside this one
//! nor the draws may be edited. A line holds the seed, the decision, its reasons, the look, the closed
//! controls, the first estimate, and a digest of every figure that [`figures`] lists.

mod draw;

use std::fmt::Write;

use rayon::prelude::*;

use crate::base::files::Digest;
use crate::format::log::Run;
use crate::format::study::Lock;
use crate::format::versions::RuleVersion;
use crate::rule::decision::comparisons::Test;
use crate::rule::decision::{Estimate, Replay, State, rule1, update};
use crate::rule::stats::rounded;

const STUDIES: u64 = 1500;

#[test]
fn rule_1_rules_as_it_was_released() {
    check(1, include_str!("rule1.txt"));
}

#[test]
fn rule_2_rules_as_it_was_released() {
    check(2, include_str!("rule2.txt"));
}

fn check(version: u32, recorded: &str) {
    let lines: Vec<String> = (0..STUDIES).into_par_iter().map(|seed| line(version, seed)).collect();
    assert_eq!(recorded.lines().count(), lines.len());
    for (now, then) in lines.iter().zip(recorded.lines()) {
        assert_eq!(now, then);
    }
}

fn line(version: u32, seed: u64) -> String {
    let (lock, runs) = draw::study(version, seed);
    let replay = Replay::new(&lock, &lock.terms.rule, &runs).unwrap();
    let ruling = &replay.ruling;
    let reasons = ruling.reasons().into_iter().map(|reason| reason.to_string());
    let mut closed: Vec<String> = (ruling.tests.iter())
        .filter(|test| test.state == State::Closed)
        .map(|test| format!("{}.{}@{}", test.model, test.control, test.look.blocks))
        .collect();
    closed.sort();
    closed.dedup();
    format!(
        "{seed} {} {} {}/{} {} {} {}",
        ruling.decision,
        joined(reasons.collect()),
        ruling.look + 1,
        ruling.looks.len(),
        joined(closed),
        number(ruling.tests[0].gain().estimate),
        Digest::of(figures(&lock, &runs, &replay)).short(),
    )
}

fn joined(items: Vec<String>) -> String {
    if items.is_empty() { "-".into() } else { items.join(",") }
}

/// Every figure that a ruling publishes, by name, so that a new field changes nothing here.
fn figures(lock: &Lock, runs: &[Run], Replay { sample, ruling, .. }: &Replay) -> String {
    let mut text = format!("{} {:?}\n", ruling.is_over, ruling.due);
    text.extend(ruling.tests.iter().map(of_test));
    if lock.version.rule == RuleVersion::One {
        text.extend(rule1::objections(&lock.terms.rule, sample, ruling).iter().map(of_test));
    } else {
        write!(text, "{:?}", update::margins(lock, runs).unwrap()).unwrap();
        write!(text, "{:?}", update::helpful_placebos(lock, runs).unwrap()).unwrap();
    }
    text
}

fn of_test(test: &Test) -> String {
    let Estimate { estimate, interval, p, n, .. } = test.gain();
    let numbers = [
        Some(test.look.level),
        estimate,
        interval.map(|[low, _]| low),
        interval.map(|[_, high]| high),
        p,
        test.contrast.means.map(|[on, _]| on),
        test.contrast.means.map(|[_, control]| control),
    ];
    format!(
        "{} {} {} {} {} {} {:?} {} {} {n} {:?} {:?}\n",
        test.model,
        test.control,
        test.unit,
        test.look.blocks,
        test.is_met,
        test.state,
        test.failure.map(|reason| reason.as_str()),
        test.is_reason,
        test.contrast.missing,
        test.contrast.blowups,
        numbers.map(number),
    )
}

fn number(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| rounded(value).to_string())
}
