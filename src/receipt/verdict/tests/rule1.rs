//! Where a study under rule 1 stops.

use super::{At, MORE_PASSES, Study, only_on};
use crate::format::log::Outcome;
use crate::rule::decision::{Decision, due};

fn three_looks(passes: impl Fn(At) -> bool) -> Study {
    Study::of_version(1, 12, 6, &format!("{MORE_PASSES}\nlooks: 3")).passing(passes)
}

/// Whether the study is over, and the trial of its look.
fn next(study: &Study) -> (bool, usize) {
    let due = due(&study.lock, &study.runs).unwrap();
    (due.is_over, due.blocks / study.lock.suite.tasks.len())
}

#[test]
fn a_study_without_runs_is_incomplete_and_works_towards_its_first_look() {
    let study = three_looks(only_on).without(|_| true);
    assert_eq!((next(&study), study.verdict().decision), ((false, 2), Decision::Incomplete));
    study.verdict().says("0 of the 96 runs due are graded");
}

#[test]
fn a_clear_gain_stops_at_the_first_look_and_later_runs_do_not_count() {
    let study = three_looks(|at| only_on(at) == (at.trial <= 2));
    let verdict = study.verdict();
    assert_eq!(
        (next(&study), verdict.decision, verdict.level),
        ((true, 2), Decision::Admit, 0.005)
    );
    assert_eq!(
        (verdict.runs.planned, verdict.runs.graded, verdict.runs.past_stop.len()),
        (288, 96, 192)
    );
    verdict.says("the estimate may be too high");
    assert_eq!((verdict.arms[3].passed, verdict.arms[3].runs), (24, 24));
}

#[test]
fn no_gain_over_one_control_stops_for_futility_whatever_came_later() {
    let study = three_looks(|at| only_on(at) || (at.arm == "matched" && at.trial <= 2));
    assert_eq!((next(&study), study.verdict().decision), ((true, 2), Decision::Reject));
    study.verdict().says("against the `matched` placebo");
    study.verdict().says("An early rejection has wide intervals");
}

#[test]
fn a_doubtful_gain_goes_on_to_the_next_look() {
    let modest = || three_looks(|at| only_on(at) && at.task < 3);
    assert_eq!(next(&modest().without(|at| at.trial > 2)), (false, 4));
    let weak = three_looks(|at| only_on(at) && at.task < 1);
    assert_eq!((next(&weak), weak.verdict().level), ((true, 6), 0.04));
}

#[test]
fn one_ungraded_run_holds_the_look_back() {
    let ungraded = Outcome::Ungraded { pass: (), detail: String::new() };
    let study = three_looks(only_on).editing(
        |at| (at.task, at.trial, at.arm) == (0, 1, "off"),
        |run| run.outcome = ungraded.clone(),
    );
    let verdict = study.verdict();
    assert_eq!((next(&study), verdict.decision), ((false, 2), Decision::Incomplete));
    assert_eq!((verdict.runs.graded, verdict.runs.ungraded), (95, 1));
}
