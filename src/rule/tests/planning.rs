//! Plans from pilots and earlier logs, and the warnings of `register`.

use super::{At, FEWER_LINES, MORE_PASSES, Study, only_on};
use crate::base::files::Digest;
use crate::rule::decision::{Reason, Replay};
use crate::rule::plan::{self, Assumptions, Design, Evidence};

fn pilot(study: Study) -> Study {
    study.without(|at| at.arm != "off")
}

#[track_caller]
fn warns(study: &Study, words: &str) {
    let warnings = plan::warnings(&study.lock, &Evidence::pilot(&study.runs));
    assert!(warnings.iter().any(|warning| warning.contains(words)), "{warnings:#?}");
}

#[test]
fn a_sound_design_gets_no_warning_and_a_small_one_is_told_its_trials() {
    assert_eq!(
        plan::warnings(&Study::new(12, 14, MORE_PASSES).lock, &Evidence::pilot(&[])),
        [""; 0]
    );
    warns(&Study::new(4, 5, MORE_PASSES), "admitted 1% of the time. 36 trials would reach 80%");
}

#[test]
fn a_study_that_could_never_admit_is_called_so() {
    warns(&Study::new(5, 1, MORE_PASSES), "could never admit, since it has 5 blocks");
    warns(
        &Study::new(4, 9, &format!("{MORE_PASSES}\nunit: task")),
        "could never admit, since it has 4 tasks",
    );
    warns(&Study::new(12, 5, &FEWER_LINES.replace("10%", "120%")), "cannot fall by 120%");
    let mut late = Study::new(6, 1, MORE_PASSES);
    late.lock.attempt = 4;
    warns(&late, "not even a perfect result");
    let perfect = late.passing(only_on);
    let replay = Replay::new(&perfect.lock, &perfect.lock.terms.rule, &perfect.runs).unwrap();
    assert_eq!(replay.ruling.reasons(), [Reason::Underpowered]);
}

#[test]
fn a_pilot_shows_a_ceiling_an_unmeasured_metric_and_copies() {
    warns(
        &pilot(Study::new(12, 5, MORE_PASSES).passing(|_| true)),
        "`pass` averages 100% (from the pilot)",
    );
    warns(
        &pilot(Study::new(12, 5, FEWER_LINES).passing(|_| true)),
        "has a value for `lines_added`",
    );
    let same = Study::new(4, 5, MORE_PASSES)
        .passing(|_| false)
        .editing(|_| true, |run| run.reply = Digest::of(""));
    warns(&pilot(same), "could never admit, since it has 4 tasks");
}

#[test]
fn a_pilots_cost_shows_that_the_budget_is_too_small() {
    let study =
        Study::new(12, 5, &format!("{MORE_PASSES}\nbudget_usd: 20")).passing(|at| at.task < 5);
    warns(
        &pilot(study.measuring("cost_usd", |_| 0.12)),
        "180 runs may cost $21.60, and `budget_usd` is $20.00",
    );
}

#[test]
fn a_pilots_spread_is_that_within_tasks() {
    let lines = |at: At| (at.task + 1) as f64 * if at.trial == 1 { 90.0 } else { 110.0 };
    let study =
        pilot(Study::new(8, 2, FEWER_LINES).passing(|_| true).measuring("lines_added", lines));
    let planned = plan::of(&study.lock, &Evidence::pilot(&study.runs)).unwrap();
    assert!(
        planned.assumptions[1]
            .contains("varies by 14% of its mean between runs of one task (from the pilot)")
    );
}

#[test]
fn earlier_logs_give_the_spread_of_the_paired_differences() {
    let study = Study::new(8, 2, &FEWER_LINES.replace("10%", "1")).passing(|_| true);
    let study =
        study.measuring("lines_added", |at| if only_on(at) && at.trial == 1 { 6.0 } else { 10.0 });
    let design = Design::of_lock(&study.lock);
    assert_eq!(plan::of(&study.lock, &Evidence::pilot(&[])).unwrap().power, None);
    let logs = Evidence::logs(&study.lock.study, &study.runs, &design.models).unwrap();
    let planned = plan::plan(design, &Assumptions::default(), &logs, None).unwrap();
    assert!(
        planned.assumptions[1].ends_with("standard deviation of 2.07 (from the logs of study).")
    );
}

#[test]
fn the_draws_agree_with_the_calibration_and_a_ceiling_leaves_no_power() {
    let study = Study::new(12, 10, FEWER_LINES);
    let stated = Assumptions {
        effects: vec!["25%".parse().unwrap()],
        pass_rate: Some(1.0),
        ..Assumptions::default()
    };
    let planned =
        plan::plan(Design::of_lock(&study.lock), &stated, &Evidence::default(), None).unwrap();
    // The scenario `lines: -25%` is admitted 86% of the time in 180 runs, and a useless skill takes 60.
    assert!((0.80..0.92).contains(&planned.power.unwrap()), "{planned:?}");
    assert!(planned.runs.expected.abs_diff(180) < 15, "{planned:?}");
    assert!(planned.runs.expected_if_useless.abs_diff(60) < 8, "{planned:?}");

    let easy = pilot(Study::new(12, 2, MORE_PASSES).passing(|at| at.task > 0));
    let planned = plan::of(&easy.lock, &Evidence::pilot(&easy.runs)).unwrap();
    assert_eq!((planned.power, planned.primaries[0].at_ceiling), (Some(0.0), true));
}

#[test]
fn a_design_is_refused_where_a_perfect_result_would_not_admit() {
    for (tasks, trials, attempt) in
        [(6, 1, 1), (7, 1, 1), (8, 1, 1), (8, 1, 2), (10, 1, 2), (8, 2, 4), (3, 6, 12)]
    {
        let mut study = Study::new(tasks, trials, MORE_PASSES);
        study.lock.attempt = attempt;
        let perfect = study.passing(only_on);
        let replay = Replay::new(&perfect.lock, &perfect.lock.terms.rule, &perfect.runs).unwrap();
        assert_eq!(
            plan::check_can_admit(&perfect.lock).is_ok(),
            replay.ruling.reasons().is_empty(),
            "{tasks} x {trials}, attempt {attempt}"
        );
    }
    warns(&Study::new(6, 1, MORE_PASSES), "outside the range of the placebo texts");
}

#[test]
fn a_claim_of_a_saving_is_told_what_proving_its_accuracy_takes() {
    warns(&Study::new(12, 1, FEWER_LINES), "12 blocks cannot rule out a loss of 13 points");
    let planned = plan::of(&Study::new(12, 10, FEWER_LINES).lock, &Evidence::default()).unwrap();
    let said = planned.assumptions.concat();
    assert!(
        said.contains("90% of runs pass, ruling out a loss of 13 points of accuracy takes about")
    );
}
