//! Second tries and unloaded placebos.

use super::{At, FEWER_LINES, MORE_PASSES, Study, at, is_text, lines_of_on, only_on};
use crate::format::log::{Outcome, Run};
use crate::format::transcript::Outage;
use crate::format::versions::Version;
use crate::receipt::verdict::{Purpose, Verdict, Voids};
use crate::rule::decision::{Decision, Reason};

impl Study {
    /// Puts a void attempt before each run that `picks` picks.
    fn voiding(mut self, cause: Outage, picks: impl Fn(At) -> bool) -> Self {
        let outcome = Outcome::Void { pass: (), cause, detail: String::new() };
        let voided = self.runs.iter().filter(|run| picks(at(run)));
        let voids: Vec<Run> =
            voided.map(|run| Run { outcome: outcome.clone(), ..run.clone() }).collect();
        self.runs.extend(voids);
        self
    }
}

fn current() -> u32 {
    Version::CURRENT.into()
}

/// The skill passes every task, and each control the even ones.
fn lucky(version: u32) -> Study {
    Study::of_version(version, 12, 2, &format!("{MORE_PASSES}\nlooks: 1"))
        .passing(|at| only_on(at) || at.task % 2 == 0)
}

fn odd_of_on(at: At) -> bool {
    only_on(at) && at.task % 2 == 1
}

fn objections(verdict: &Verdict) -> Vec<Reason> {
    verdict.objections.iter().map(|objection| objection.reason).collect()
}

#[test]
fn passes_that_came_at_a_second_try_count_as_failures() {
    for cause in [Outage::Infrastructure, Outage::Setup, Outage::Interrupted] {
        let verdict = lucky(current()).voiding(cause, odd_of_on).verdict();
        assert_eq!(verdict.codes(), ["uneven_voids"]);
        assert_eq!(verdict.arms[2].voids, Voids { attempts: 12, retried: 12, charged: 12 });
        assert_eq!(verdict.arms[2].passed, 24, "the arms are shown as they ran");
    }
}

#[test]
fn only_the_excess_over_the_controls_is_charged() {
    let even = lucky(current()).voiding(Outage::Interrupted, |at| at.task % 2 == 1).verdict();
    assert_eq!((even.decision, even.arms[2].voids.charged), (Decision::Admit, 0));
    let uneven = lucky(current())
        .voiding(Outage::Interrupted, |at| odd_of_on(at) || (at.arm == "off" && at.task < 3));
    assert_eq!(uneven.verdict().arms[2].voids.charged, 9);
}

#[test]
fn a_refusal_before_the_model_wrote_anything_is_not_a_second_try() {
    let refused = || lucky(current()).voiding(Outage::RateLimit, odd_of_on);
    assert_eq!(refused().verdict().decision, Decision::Admit);
    let tokens = crate::format::pricing::Tokens { output: 5, ..Default::default() };
    assert_eq!(
        refused().editing(|_| true, |run| run.tokens = Some(tokens)).verdict().codes(),
        ["uneven_voids"]
    );
}

#[test]
fn a_saving_that_came_at_a_second_try_takes_the_tasks_worst_value() {
    let keys = format!("{FEWER_LINES}\nlooks: 1\naccuracy_margin: 100 points");
    let lines = |at: At| if is_text(at) { 120.0 } else { lines_of_on(80.0)(at) };
    let study = Study::new(12, 2, &keys).passing(|_| true).measuring("lines_added", lines);
    let verdict = study.voiding(Outage::Infrastructure, odd_of_on).verdict();
    assert_eq!(verdict.codes(), ["uneven_voids"]);
    assert_eq!(verdict.find(Purpose::Primary, "on", "off").on_mean, Some(100.0));
}

#[test]
fn a_skill_that_fails_anyway_keeps_its_own_reason() {
    let useless = Study::new(12, 2, MORE_PASSES).passing(|_| true);
    assert_eq!(
        useless.voiding(Outage::Interrupted, |at| only_on(at) && at.task == 0).verdict().codes(),
        ["ceiling"]
    );
}

/// Any loaded text passes. The placebos are loaded on the first `loaded` of 24 tasks.
fn any_text_helps(version: u32, loaded: usize) -> Study {
    let loads = move |at: At| only_on(at) || (at.arm != "off" && at.task < loaded);
    Study::of_version(
        version,
        24,
        4,
        &format!("{MORE_PASSES}\nlooks: {}", if loaded == 0 { 20 } else { 1 }),
    )
    .passing(loads)
    .measuring("activated", |at| f64::from(loads(at)))
}

#[test]
fn a_placebo_must_be_beaten_where_it_was_loaded() {
    let verdict = any_text_helps(current(), 8).verdict();
    assert_eq!(verdict.codes(), ["placebo_not_loaded"]);
    assert_eq!(verdict.find(Purpose::BothLoaded, "on", "placebo").effect.estimate, Some(0.0));

    let works = any_text_helps(current(), 8).editing(
        |at| !only_on(at),
        |run| run.outcome = Outcome::Graded { pass: false, checks: [].into() },
    );
    assert_eq!(works.verdict().decision, Decision::Admit);
}

#[test]
fn placebos_that_never_load_stop_the_study_at_its_first_look() {
    let verdict = any_text_helps(current(), 0).verdict();
    assert_eq!((verdict.codes(), verdict.look.blocks), (vec!["placebo_not_loaded"], 12));
    verdict.says("loaded the skill but not the placebo texts in 12 blocks");
}

#[test]
fn rule_1_admits_as_it_did_and_says_why_the_gate_will_not() {
    let voids = lucky(1).voiding(Outage::Infrastructure, odd_of_on).verdict();
    assert_eq!((voids.decision, objections(&voids)), (Decision::Admit, vec![Reason::UnevenVoids]));
    let loads = any_text_helps(1, 8).verdict();
    assert_eq!(
        (loads.decision, objections(&loads)),
        (Decision::Admit, vec![Reason::PlaceboNotLoaded])
    );
    let one_outage =
        lucky(1).voiding(Outage::Interrupted, |at| odd_of_on(at) && (at.task, at.trial) == (1, 1));
    assert_eq!(objections(&one_outage.verdict()), []);
}
