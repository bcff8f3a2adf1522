//! Each way to be admitted or rejected.

use super::{FEWER_LINES, MORE_PASSES, Study, is_text, lines_of_on, only_on};
use crate::base::files::Digest;
use crate::format::study::rule::Unit;
use crate::receipt::verdict::{Note, Purpose, of_study};
use crate::rule::decision::Decision;

fn saving(lines: f64) -> Study {
    Study::new(8, 3, &format!("{FEWER_LINES}\nlooks: 1"))
        .passing(|_| true)
        .measuring("lines_added", lines_of_on(lines))
}

#[test]
fn a_saving_exactly_at_the_minimum_is_admitted_and_one_below_it_is_not() {
    assert_eq!(saving(90.0).verdict().decision, Decision::Admit);
    assert_eq!(saving(90.1).verdict().codes(), ["below_minimum"]);
}

#[test]
fn a_change_in_the_wrong_direction_is_harm() {
    assert_eq!(saving(120.0).verdict().codes(), ["harm"]);
}

#[test]
fn no_effect_needs_an_interval_that_rules_the_minimum_out() {
    assert_eq!(saving(100.0).verdict().codes(), ["no_effect"]);
    let noisy = saving(100.0).measuring("lines_added", |at| {
        if only_on(at) == (at.task % 2 == 1) { 50.0 } else { 150.0 }
    });
    assert_eq!(noisy.verdict().codes(), ["underpowered"]);
    noisy.verdict().says("This does not show that the skill fails.");
}

#[test]
fn five_perfect_blocks_give_no_interval_and_eight_are_enough() {
    let verdict = |tasks| Study::new(tasks, 1, MORE_PASSES).passing(only_on).verdict();
    assert_eq!(verdict(5).codes(), ["underpowered"]);
    assert_eq!(verdict(5).comparisons[0].effect.interval, None);
    assert_eq!(verdict(7).codes(), ["within_wording"]);
    assert_eq!(verdict(8).decision, Decision::Admit);
}

#[test]
fn a_gain_that_the_texts_share_is_explained_by_them() {
    let verdict = Study::new(8, 1, MORE_PASSES).passing(|at| at.arm != "off").verdict();
    assert_eq!(verdict.codes(), ["placebo_explains"]);
    assert_eq!(verdict.find(Purpose::Secondary, "placebo", "off").effect.estimate, Some(1.0));
    verdict.says("against the placebo texts");
    verdict.says("Any text of this length would have brought all of the gain");
}

#[test]
fn a_gain_that_only_the_shuffles_share_is_within_the_luck_of_wording() {
    let passes = |at: super::At| only_on(at) || at.arm.starts_with("shuffled");
    assert_eq!(
        Study::new(12, 10, MORE_PASSES).passing(passes).verdict().codes(),
        ["within_wording"]
    );
}

#[test]
fn tasks_that_every_arm_passes_are_a_ceiling() {
    let verdict = Study::new(8, 2, MORE_PASSES).passing(|_| true).verdict();
    assert_eq!(verdict.codes(), ["ceiling"]);
    verdict.says("8 of 8 tasks are at the ceiling");
}

#[test]
fn lines_saved_by_failing_runs_do_not_count() {
    let gives_up = |at: super::At| only_on(at) && at.trial == 1;
    let study = Study::new(8, 3, &format!("{FEWER_LINES}\nlooks: 1")).passing(|at| !gives_up(at));
    let verdict =
        study.measuring("lines_added", |at| if gives_up(at) { 1.0 } else { 100.0 }).verdict();
    assert_eq!(verdict.codes(), ["accuracy_drop", "no_effect"]);
    assert_eq!(verdict.comparisons[0].effect.n, 16);
}

#[test]
fn the_guard_must_rule_out_a_drop_of_its_margin() {
    let verdict = |failures, margin| {
        let keys = format!("{FEWER_LINES}\nlooks: 1\naccuracy_margin: {margin} points");
        let study = Study::new(10, 4, &keys)
            .passing(|at| !(only_on(at) && at.trial == 1 && at.task < failures));
        study.measuring("lines_added", lines_of_on(50.0)).verdict()
    };
    assert_eq!(verdict(1, 13).decision, Decision::Admit);
    assert_eq!(verdict(2, 13).codes(), ["accuracy_drop"]);
    verdict(2, 13).says("which does not rule out a loss of 13 points");
    assert_eq!(verdict(2, 15).decision, Decision::Admit);
    verdict(8, 13).says("more than the margin of 13 points allows");
}

#[test]
fn small_tasks_that_shrink_do_not_hide_a_total_that_grows() {
    let study = Study::new(12, 3, FEWER_LINES).passing(|_| true).measuring("lines_added", |at| {
        match (at.task, only_on(at)) {
            (0, true) => 1200.0,
            (0, false) => 1000.0,
            (_, true) => 5.0,
            (_, false) => 10.0,
        }
    });
    assert_eq!(study.verdict().codes(), ["below_minimum"]);
    study.verdict().says("The tasks and the totals disagree");
}

#[test]
fn a_rise_from_zero_is_unbounded_and_null_in_json() {
    let study = Study::new(12, 2, &FEWER_LINES.replace("decrease", "increase")).passing(|_| true);
    let verdict = study.measuring("lines_added", |at| f64::from(only_on(at))).verdict();
    assert_eq!(verdict.decision, Decision::Admit);
    assert!(serde_json::to_value(&verdict).unwrap()["comparisons"][0]["estimate"].is_null());
}

#[test]
fn every_primary_and_every_model_must_hold() {
    let both = "primary: [{metric: pass, direction: increase, minimum_effect: 15 points}, \
                {metric: turns, direction: decrease, minimum_effect: 2, among: all}]";
    let verdict = |turns| {
        Study::new(8, 1, both).passing(only_on).measuring("turns", lines_of_on(turns)).verdict()
    };
    assert_eq!(verdict(90.0).decision, Decision::Admit);
    assert_eq!(verdict(99.0).codes(), ["below_minimum"]);

    let two = Study::new(
        20,
        1,
        &format!("{MORE_PASSES}\nlooks: 1\nagent: {{kind: codex, models: [large, small]}}"),
    );
    let verdict = two.passing(|at| only_on(at) && at.model == "large").verdict();
    assert_eq!(verdict.codes(), ["no_effect"]);
    verdict.says("On small, the skill has no effect");
}

#[test]
fn a_clearly_better_previous_version_rejects_and_a_clearly_better_rival_does_not() {
    let verdict = |arm: &str| {
        let study = Study::new(12, 2, &format!("{FEWER_LINES}\ncompare: {{{arm}: path}}"))
            .passing(|_| true);
        study
            .measuring("lines_added", |at| if at.arm == arm { 20.0 } else { lines_of_on(50.0)(at) })
            .verdict()
    };
    assert_eq!(verdict("previous").codes(), ["regression"]);
    assert_eq!(verdict("rival").decision, Decision::Admit);
    assert_eq!(verdict("rival").find(Purpose::Secondary, "on", "rival").effect.estimate, Some(1.5));
}

#[test]
fn evidence_that_admits_a_first_attempt_may_not_admit_a_third() {
    let mut study = Study::new(8, 1, MORE_PASSES).passing(only_on);
    assert_eq!(study.verdict().decision, Decision::Admit);
    study.lock.attempt = 3;
    let verdict = study.verdict();
    assert_eq!((verdict.codes(), verdict.level), (vec!["within_wording"], 0.0125));
    assert_eq!(verdict.find(Purpose::Guard, "on", "off").level, 0.0125);
    verdict.says("attempt 3 at this skill, so it is tested at 0.0125");
}

#[test]
fn copies_of_four_tasks_are_not_twenty_wins() {
    let study = Study::new(4, 5, MORE_PASSES).passing(only_on);
    assert_eq!(study.verdict().decision, Decision::Admit);
    study.verdict().says("speaks only for the 4 tasks measured");
    let verdict = study.editing(|_| true, |run| run.reply = Digest::of(&run.block.task)).verdict();
    assert_eq!((verdict.codes(), &verdict.notes[..]), (vec!["underpowered"], &[Note::Copies][..]));
    assert_eq!(verdict.comparisons[0].unit, Unit::Task);
}

#[test]
fn a_tenth_of_the_values_may_be_missing_and_no_more() {
    let verdict = |missing| {
        let study = Study::new(20, 1, &format!("{FEWER_LINES}\nlooks: 1"))
            .passing(|_| true)
            .measuring("lines_added", lines_of_on(50.0));
        study.editing(|at| is_text(at) && at.task < missing, |run| run.metrics.clear()).verdict()
    };
    assert_eq!(verdict(2).decision, Decision::Admit);
    verdict(2).says("leaves out 2 blocks");
    assert_eq!(verdict(3).decision, Decision::Incomplete);
    verdict(3).says("3 of 20 blocks lack a run or a value for `lines_added`");
}

#[test]
fn an_impossible_value_and_a_repeated_run_are_errors_that_name_the_run() {
    let error = |study: &Study| of_study(&study.lock, &study.runs).unwrap_err().message;
    assert!(error(&saving(-1.0)).starts_with("in the run `000.t1.on`, `lines_added` is -1"));
    let mut study = saving(50.0);
    study.runs.push(study.runs[0].clone());
    assert_eq!(error(&study), "the run `000.t1.off` is repeated");
}
