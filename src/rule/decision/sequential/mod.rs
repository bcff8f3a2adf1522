//! The course of rules 2 and 3: looks after small batches, at which each control is closed on its own.
//!
//! To admit a skill that is no better than some control, that one comparison must cross its boundary.
//! What the other controls did, and when they closed, cannot add to that chance.

mod judging;
mod schedule;

pub use judging::{Blame, Figures, Judgement, Stage, Status, minimum};
pub use schedule::schedule;

use self::judging::{Judge, Judged};
use super::comparisons::{self, Demand, Test};
use super::sample::Sample;
use super::{Decision, Reason, Ruling, State};
use crate::format::study::looks::Schedule;
use crate::format::study::rule::Rule;
use crate::rule::stats::NOISE;

pub fn decide(rule: &Rule, sample: &Sample, schedule: &Schedule, judge: Judge) -> Ruling {
    let mut ruling = Ruling::new(sample, schedule);
    loop {
        extend_due(rule, sample, &mut ruling);
        let sample = &*sample.dealt(&ruling.due);
        ruling.is_over = sample.is_graded(&ruling.due);
        let mut open = Vec::new();
        for model in ruling.models(rule, sample) {
            let is_open = |control| !ruling.is_closed(model.model, control);
            open.extend(judging::judge_open(
                &model,
                Stage::at(schedule, ruling.look),
                judge,
                is_open,
            ));
        }
        // Closing before every task has run would let the order of the tasks decide.
        if ruling.is_over
            && (ruling.current_look().blocks >= sample.tasks || ruling.is_at_last_look())
        {
            open = close(open, &mut ruling.tests);
        }
        let is_futile = open.iter().any(|judged| judged.status == Status::Futile);
        let is_last = ruling.is_at_last_look();
        let has_gaps = open.iter().any(|judged| judged.test.contrast.misses_too_much());
        ruling.decision = match () {
            () if !ruling.is_over => Decision::Incomplete,
            () if open.is_empty() => Decision::Admit,
            () if is_last && has_gaps => Decision::Incomplete,
            () if is_last || is_futile => Decision::Reject,
            () => {
                ruling.look += 1;
                continue;
            }
        };
        let first_open = ruling.tests.len();
        let fails_anyway = open
            .iter()
            .any(|judged| !judged.is_unproven_guard() && judged.blame(is_last).is_some());
        let mut blame = Vec::new();
        for judged in open {
            // A study that stops for another reason has seldom run long enough to prove a guard.
            let counts = ruling.decision == Decision::Reject
                && !(fails_anyway && judged.is_unproven_guard());
            blame.push(judged.blame(is_last).filter(|_| counts));
            ruling.tests.push(judged.test);
        }
        give_reasons(rule, sample, &mut ruling.tests, (first_open..).zip(blame), is_last);
        comparisons::sort(&mut ruling.tests, sample);
        return ruling;
    }
}

/// Makes the current look's blocks due in each arm that is still running.
fn extend_due(rule: &Rule, sample: &Sample, ruling: &mut Ruling) {
    for model in 0..sample.models.len() {
        for arm in 0..sample.arms.len() {
            if ruling.is_running(rule, sample, model, arm) {
                ruling.due[model][arm] = ruling.current_look().blocks;
            }
        }
    }
}

/// Moves the tests of each control that meets them all to `closed`, and returns the others.
fn close(judged: Vec<Judged>, closed: &mut Vec<Test>) -> Vec<Judged> {
    let control = |judged: &Judged| (judged.test.model, judged.test.control);
    let unmet: Vec<_> = judged.iter().filter(|one| !one.test.is_met).map(control).collect();
    let (open, met): (Vec<_>, Vec<_>) =
        judged.into_iter().partition(|one| unmet.contains(&control(one)));
    closed.extend(met.into_iter().map(|one| Test { state: State::Closed, ..one.test }));
    open
}

/// Gives a reason to each of `tests` that is to blame, by its index.
fn give_reasons(
    rule: &Rule,
    sample: &Sample,
    tests: &mut [Test],
    blame: impl Iterator<Item = (usize, Option<Blame>)>,
    is_last: bool,
) {
    let blamed: Vec<(usize, Blame)> =
        blame.filter_map(|(index, blame)| Some((index, blame?))).collect();
    for &(index, blame) in &blamed {
        let test = &tests[index];
        let has_fallen = test.gain().estimate.is_some_and(|gain| gain < -NOISE);
        let reason = match (reason(rule, sample, tests, test), blame) {
            (_, Blame::Voids) => Reason::UnevenVoids,
            (Reason::PlaceboNotLoaded, _) => Reason::PlaceboNotLoaded,
            (Reason::BelowMinimum, Blame::Blowups) => Reason::Blowups,
            (_, Blame::Wording) => Reason::WithinWording,
            (Reason::AccuracyDrop, Blame::Unproven) if has_fallen => Reason::AccuracyDrop,
            (Reason::Underpowered, _) | (_, Blame::Unproven) if !is_last => Reason::Futile,
            (_, Blame::Unproven) => Reason::Underpowered,
            (reason, _) => reason,
        };
        tests[index].failure = Some(reason);
        tests[index].state = if is_last { State::Open } else { State::Futile };
    }
    for (index, _) in blamed {
        let test = &tests[index];
        let earlier = [comparisons::against_off(tests, sample, test), on_all_blocks(tests, test)];
        let lacks_blocks = test.demand == Demand::KeepAccuracy && test.gain().interval.is_none();
        tests[index].is_reason =
            !lacks_blocks && earlier.iter().flatten().all(|earlier| earlier.failure.is_none());
    }
}

fn reason(rule: &Rule, sample: &Sample, tests: &[Test], test: &Test) -> Reason {
    let has_interval = test.gain().interval.is_some();
    let off = comparisons::against_off(tests, sample, test).filter(|off| off.is_met);
    match test.demand {
        Demand::BeatWhereLoaded(_)
            if !has_interval || on_all_blocks(tests, test).is_some_and(|all| all.is_met) =>
        {
            Reason::PlaceboNotLoaded
        }
        Demand::Beat(index) | Demand::BeatWhereLoaded(index) => {
            test.shortfall(&rule.primary[index], off.and_then(|off| off.gain().estimate))
        }
        _ if !has_interval => Reason::Underpowered,
        Demand::KeepAccuracy => Reason::AccuracyDrop,
        Demand::KeepUp(_) => Reason::Regression,
    }
}

/// For a test on the blocks where both arms loaded: the same test on all blocks.
fn on_all_blocks<'a>(tests: &'a [Test], test: &Test) -> Option<&'a Test> {
    let Demand::BeatWhereLoaded(index) = test.demand else { return None };
    let wanted = (test.model, test.control, Demand::Beat(index));
    tests.iter().find(|other| (other.model, other.control, other.demand) == wanted)
}
