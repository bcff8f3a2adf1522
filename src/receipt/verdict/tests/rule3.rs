//! How rule 3 deals its texts, and what it demands of a skill beside them.

use proptest::prelude::*;

use super::{At, FEWER_LINES, MORE_PASSES, Study, at, lines_of_on, only_on};
use crate::base::files::Digest;
use crate::base::rng::Rng;
use crate::format::log::{Logs, Run};
use crate::format::study::rule::Unit;
use crate::format::study::schedule;
use crate::receipt::standing::Label;
use crate::receipt::verdict::{Purpose, Verdict};
use crate::report;
use crate::rule::decision::{self, Decision, update};
use crate::study::run::Completion;

fn closed(verdict: &Verdict) -> Vec<(&str, usize)> {
    verdict.closed.iter().map(|closed| (closed.control.as_str(), closed.blocks)).collect()
}

fn saving(lines: impl Fn(At) -> f64) -> Study {
    Study::new(12, 10, FEWER_LINES).passing(|_| true).measuring("lines_added", lines)
}

/// Each text has a size of its own, from 50 to 150 lines.
fn lucky_texts(on: f64) -> impl Fn(At) -> f64 {
    move |at| match at.arm {
        "matched" => 50.0,
        "matched-2" | "shuffled" => 70.0,
        "matched-3" | "shuffled-2" => 130.0,
        "matched-4" => 150.0,
        _ => lines_of_on(on)(at),
    }
}

/// The skill beats `off` at once, and the texts only after some rounds.
fn slow_against_texts(at: At) -> bool {
    only_on(at) || (at.arm != "off" && at.trial == 1 && at.task < 8)
}

#[test]
fn a_skill_that_beats_the_mean_text_but_lies_in_their_range_is_not_shown() {
    let verdict = saving(lucky_texts(60.0)).verdict();
    assert_eq!(verdict.codes(), ["within_wording"]);
    assert_eq!(Label::of_rejection(&verdict), Label::NotShown);
    let [_, high] = verdict.find(Purpose::Primary, "on", "placebo").effect.interval.unwrap();
    assert!(high < 0.0, "it is clearly shorter than the mean text");
    let screen = report::verdict::render(&verdict);
    assert!(screen.contains("The skill does not stand outside the range of the 8"), "{screen}");
}

#[test]
fn a_skill_beyond_the_same_texts_is_admitted_and_shown_beside_them_on_one_screen() {
    let verdict = saving(lucky_texts(15.0)).up_to_its_stop().verdict();
    assert_eq!(verdict.decision, Decision::Admit);
    let range = &verdict.text_ranges[0];
    assert!(range.is_beyond && range.change < range.bar() && range.texts.len() == 8);
    let screen = anstream::adapter::strip_str(&report::verdict::render(&verdict)).to_string();
    let line = |label| screen.lines().find(|line| line.starts_with(label)).unwrap();
    let [texts, skill] = ["  placebo texts", "  the skill"].map(line);
    assert!(skill.find('#') < texts.find('[') && texts.len() <= 80, "{screen}");
    assert!(screen.lines().count() <= 30, "{screen}");
    assert!(report::verdict::render_all(&verdict).contains("shuffled-3"));
}

#[test]
fn a_flawless_saving_needs_thirty_blocks_to_prove_its_accuracy() {
    let verdict = saving(lines_of_on(60.0)).verdict();
    assert_eq!(closed(&verdict), [("placebo", 12), ("off", 30)]);
    assert_eq!((verdict.runs.graded, verdict.runs.planned), (72, 360));
}

#[test]
fn a_saving_whose_accuracy_is_not_proven_is_not_said_to_cost_accuracy() {
    let verdict = Study::new(8, 1, FEWER_LINES)
        .passing(|_| true)
        .measuring("lines_added", lines_of_on(60.0))
        .verdict();
    assert_eq!(verdict.codes(), ["underpowered"]);
    verdict.says("could not rule out that the skill costs 13 points of accuracy");
}

#[test]
fn a_second_text_takes_the_place_of_a_closed_off() {
    let study = Study::new(12, 10, MORE_PASSES).passing(slow_against_texts).up_to_its_stop();
    let verdict = study.verdict();
    let [("off", 12), ("placebo", blocks)] = closed(&verdict)[..] else { panic!("{verdict:?}") };
    assert_eq!((verdict.runs.graded, verdict.arms[1].runs), (3 * blocks, 2 * blocks - 12));

    let order = study.lock.block_order();
    let in_block_13 = |run: &&Run| (run.block.task.as_str(), run.block.trial) == order[13];
    let arms: Vec<&str> = study.runs.iter().filter(in_block_13).map(|run| &*run.arm).collect();
    assert_eq!(arms, ["matched-2", "shuffled", "on"]);
}

#[test]
fn a_ranking_keeps_off_running_and_deals_no_second_text() {
    let keys =
        format!("{}\njudge: {{preference: Which}}", MORE_PASSES.replace("pass,", "preference,"));
    let verdict = Study::new(12, 10, &keys)
        .passing(|_| true)
        .measuring("preference", |at| f64::from(slow_against_texts(at)))
        .verdict();
    assert_eq!((verdict.decision, verdict.look.blocks > 12), (Decision::Admit, true));
    assert_eq!(Vec::from_iter(verdict.arms.iter().map(|arm| arm.runs)), [verdict.look.blocks; 3]);
}

#[test]
fn copies_are_told_by_on_and_off_since_each_round_has_other_texts() {
    let study = Study::new(8, 3, &format!("{MORE_PASSES}\nlooks: 1")).passing(only_on);
    let verdict = study
        .editing(
            |at| ["on", "off"].contains(&at.arm),
            |run| run.reply = Digest::of(&run.block.task),
        )
        .verdict();
    assert_eq!(verdict.find(Purpose::Primary, "on", "placebo").unit, Unit::Task);
}

#[test]
fn fewer_than_five_texts_with_a_run_that_counts_are_too_little_evidence() {
    let keys = format!("{FEWER_LINES}\nlooks: 1");
    let verdict = Study::new(12, 4, &keys)
        .passing(|at| !at.arm.starts_with("matched-"))
        .measuring("lines_added", lines_of_on(50.0))
        .verdict();
    assert_eq!(verdict.codes(), ["underpowered"]);
    verdict.says("fewer than 5 of them have a run that counts");
}

#[test]
fn an_authors_own_placebo_is_a_control_in_every_block_and_has_no_bar() {
    let mut study = Study::new(8, 1, &format!("{MORE_PASSES}\ncompare: {{own: path}}"));
    study.lock.arms.last_mut().unwrap().role = crate::format::trial::Role::Placebo;
    let verdict = study.passing(|at| ["on", "own"].contains(&at.arm)).verdict();
    assert_eq!((verdict.codes(), verdict.runs.graded), (vec!["placebo_explains"], 32));
    assert!(verdict.text_ranges[0].is_beyond, "it is in no score");
}

/// An edit that passes so many of 20 tasks, where the full study's version passed them all.
fn edit_passing(tasks: usize) -> Verdict {
    let full = Study::new(20, 1, MORE_PASSES).passing(only_on);
    let keys = format!("{MORE_PASSES}\nupdates: full\nplacebos: []\ncompare: {{previous: old}}");
    let mut edit = Study::new(20, 1, &keys);
    edit.lock.previous_margins = update::margins(&full.lock, &full.runs).unwrap();
    assert_eq!(edit.lock.previous_margins["m"]["pass"], 0.666667);
    edit.passing(|at| at.arm == "previous" || (only_on(at) && at.task < tasks)).verdict()
}

#[test]
fn an_edit_must_stay_within_the_minimum_of_the_previous_version() {
    assert_eq!(edit_passing(20).decision, Decision::Admit);
    assert_eq!(edit_passing(18).decision, Decision::Admit);
    assert_eq!(edit_passing(17).codes(), ["underpowered"]);
    assert_eq!(edit_passing(11).codes(), ["regression"]);
}

#[test]
fn a_skill_that_was_loaded_in_half_of_its_runs_is_told_that_this_halves_its_effect() {
    let verdict = Study::new(8, 1, MORE_PASSES)
        .passing(|_| false)
        .measuring("activated", |at| f64::from(at.task % 2 == 0))
        .verdict();
    verdict.says("loaded in 4 of 8 runs. The others count too, so the estimate is only about 50%");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// `run` sees the runs batch by batch, and `verify` all at once.
    #[test]
    fn making_the_runs_that_run_would_ends_where_a_replay_of_all_does(seed: u64, tasks in 5..14usize, any_text in 0.0..0.5) {
        let passes = |at: At| {
            let luck = Rng::new(seed, &[at.arm, &format!("{} {}", at.task, at.trial)]).fraction();
            at.arm != "off" && luck < if only_on(at) { 0.9 } else { any_text }
        };
        let all = Study::new(tasks, 4, MORE_PASSES).passing(passes);
        let lock = &all.lock;
        let plan = schedule::blocks(lock);
        let mut logs = Logs::default();
        while let due = decision::due(lock, &logs.runs).unwrap() && !due.is_over {
            let batch = Completion::of(lock, &logs).unfinished(&plan, &due);
            prop_assert!(!batch.is_empty() && due.most_runs <= lock.planned_runs());
            for planned in batch {
                let is_due = |run: &&Run| {
                    run.block == planned.block && planned.arms.iter().any(|arm| lock.arms[*arm].name == at(run).arm)
                };
                logs.runs.extend(all.runs.iter().filter(is_due).cloned());
            }
        }
        let stepwise = Study { lock: lock.clone(), runs: logs.runs }.verdict();
        let replayed = all.verdict();
        prop_assert_eq!((stepwise.runs.past_stop.len(), stepwise.runs.graded), (0, stepwise.runs.due));
        prop_assert_eq!((stepwise.comparisons, stepwise.text_ranges), (replayed.comparisons, replayed.text_ranges));
    }
}
