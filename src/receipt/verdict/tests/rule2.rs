//! Where a study under rule 2 closes its controls, and where it stops.

use proptest::prelude::*;

use super::{At, FEWER_LINES, MORE_PASSES, Study, at, lines_of_on, only_on};
use crate::base::rng::Rng;
use crate::format::study::Lock;
use crate::format::study::lock::LockedFolder;
use crate::receipt::verdict::{Purpose, Verdict};
use crate::report;
use crate::rule::decision::{self, Decision, State, update};

fn study(tasks: usize, trials: u32, keys: &str) -> Study {
    Study::of_version(2, tasks, trials, keys)
}

fn closed(verdict: &Verdict) -> Vec<(&str, usize)> {
    verdict.closed.iter().map(|closed| (closed.control.as_str(), closed.blocks)).collect()
}

fn saving(lines: impl Fn(At) -> f64) -> Study {
    study(12, 8, FEWER_LINES).passing(|_| true).measuring("lines_added", lines)
}

/// The skill beats the placebos everywhere, and `off` only from the second trial on.
fn slow_against_off(at: At) -> bool {
    only_on(at) || (at.arm == "off" && at.trial == 1 && at.task < 8)
}

#[test]
#[ignore = "needs the published results in ../shared"]
fn a_published_study_closes_its_placebo_at_once_and_off_when_accuracy_is_safe() {
    let folder =
        std::env::var("SUGARPILL_PUBLISHED_RESULTS").unwrap_or("../shared/data/results".into());
    let table = std::fs::read_to_string(format!("{folder}/underkill.csv")).unwrap();
    let mut rows: Vec<std::collections::BTreeMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    rows.sort_by_key(|row| (row["task"].clone(), row["trial"].parse::<u32>().unwrap()));
    let cell = |at: At, column: &str| {
        let arm = if at.arm == "matched" { "placebo" } else { at.arm };
        let mut runs = rows.iter().filter(|row| row["arm"] == arm);
        runs.nth(at.task * 5 + at.trial as usize - 1).unwrap()[column].parse::<f64>().unwrap()
    };
    let study = study(12, 5, &format!("{FEWER_LINES}\nlooks: 5\nplacebos: [matched]"))
        .passing(|at| cell(at, "pass") == 1.0)
        .measuring("lines_added", |at| cell(at, "lines_added"));
    let ruling =
        decision::Replay::new(&study.lock, &study.lock.terms.rule, &study.runs).unwrap().ruling;
    let figures = ruling.tests[..2].iter().map(|test| {
        let mean = test.contrast.test(test.unit).unwrap();
        let figures = [-mean.mean, mean.standard_error, mean.reach(test.look.level).unwrap()];
        (test.look.level, figures.map(crate::rule::stats::rounded))
    });

    assert_eq!(study.lock.schedule.as_ref().unwrap().c, 2.267);
    assert_eq!(
        Vec::from_iter(figures),
        [
            (0.012972, [0.243696, 0.0506429, 0.136401]),
            (0.00774794, [0.272695, 0.0672435, 0.218479])
        ]
    );
    let verdict = study.verdict();
    assert_eq!(
        (verdict.decision, closed(&verdict)),
        (Decision::Admit, vec![("matched", 12), ("off", 24)])
    );
    assert_eq!((verdict.runs.graded, verdict.runs.planned), (60, 180));
}

#[test]
fn an_early_admission_fits_on_one_screen_and_gives_the_near_end_of_its_interval() {
    let verdict = saving(lines_of_on(60.0)).up_to_its_stop().verdict();
    verdict.says("the estimate may be too high. Against no skill, `lines_added` fell by at least");
    verdict.says("rules out only a rate of blowups above");
    let screen = report::verdict::render(&verdict);
    assert!(screen.lines().count() <= 24 && screen.contains("no skill "), "{screen}");
}

#[test]
fn a_closed_control_is_not_due_and_its_later_runs_change_nothing() {
    let study = study(12, 8, MORE_PASSES).passing(slow_against_off).up_to_its_stop();
    let verdict = study.verdict();
    assert_eq!(closed(&verdict), [("matched", 12), ("shuffled", 12), ("off", 18)]);
    assert_eq!((verdict.runs.graded, verdict.runs.due), (60, 60));

    let late = |at: At| slow_against_off(at) || (at.arm == "matched" && at.trial > 1);
    let with_late = self::study(12, 8, MORE_PASSES).passing(late).verdict();
    assert_eq!(
        (&with_late.comparisons, with_late.runs.past_stop.len()),
        (&verdict.comparisons, 324)
    );

    let halfway = study.without(|at| at.trial > 1);
    let due = decision::due(&halfway.lock, &halfway.runs).unwrap();
    assert_eq!(
        (due.is_over, &due.by_arm[0][..], due.most_runs),
        (false, &[18, 12, 12, 18][..], 216)
    );
    assert_eq!(due.closed, ["matched", "shuffled"]);
}

#[test]
fn no_control_closes_before_every_task_has_run() {
    let verdict = study(30, 1, MORE_PASSES).passing(only_on).verdict();
    assert_eq!((verdict.decision, verdict.look.blocks, verdict.level), (Decision::Admit, 30, 0.05));
    let useless = study(30, 1, MORE_PASSES).passing(|at| at.task % 2 == 0).verdict();
    assert_eq!((useless.decision, useless.look.blocks), (Decision::Reject, 12));
}

#[test]
fn a_model_with_no_open_control_gets_no_more_runs() {
    let keys =
        format!("{MORE_PASSES}\ncompare: [reordered]\nagent: {{kind: codex, models: [a, b]}}");
    let study = study(12, 8, &keys)
        .passing(|at| if at.model == "a" { only_on(at) } else { slow_against_off(at) });
    let due = decision::due(&study.lock, &study.runs).unwrap();
    assert_eq!(due.by_arm, [[12; 5], [18, 12, 12, 18, 18]]);
}

#[test]
fn a_ranking_keeps_closed_controls_running() {
    let keys =
        format!("{}\njudge: {{preference: Which}}", MORE_PASSES.replace("pass,", "preference,"));
    let study = study(12, 8, &keys)
        .passing(|_| true)
        .measuring("preference", |at| f64::from(slow_against_off(at)));
    let verdict = study.verdict();
    assert_eq!(closed(&verdict)[0], ("matched", 12));
    assert_eq!(Vec::from_iter(verdict.arms.iter().map(|arm| arm.runs)), [24; 4]);
}

#[test]
fn a_placebo_that_does_as_well_stops_the_study_at_the_first_look() {
    let verdict = study(12, 8, MORE_PASSES).passing(|at| at.arm != "off").verdict();
    assert_eq!((verdict.codes(), verdict.runs.due), (vec!["placebo_explains"], 48));
    assert_eq!(verdict.find(Purpose::Primary, "on", "matched").state, Some(State::Futile));
    verdict.says("Any text of this length would have brought all of the gain");
}

#[test]
fn the_verdict_gives_the_share_of_the_gain_that_any_text_brings() {
    let verdict = saving(|at| match at.arm {
        "on" => 60.0,
        "matched" => 90.0,
        _ => 100.0,
    })
    .verdict();
    assert_eq!(verdict.any_text[0].share, 0.25);
    verdict.says("would have brought about 25% of the gain");
}

#[test]
fn an_early_stop_without_evidence_is_futile_and_not_underpowered() {
    let verdict = study(12, 8, MORE_PASSES)
        .passing(|at| (at.task + usize::from(only_on(at))) % 2 == 0 && at.task != 1)
        .verdict();
    assert_eq!((verdict.codes(), verdict.look.stopped_early), (vec!["futile"], true));
    verdict.says("does not show that the skill has no effect");
}

#[test]
fn a_blowup_of_a_control_is_cut_and_more_blowups_of_the_skill_raise_the_bar() {
    let lines = |blown: &'static str, on: f64| {
        move |at: At| {
            if (at.arm, at.task, at.trial) == (blown, 0, 1) { 1000.0 } else { lines_of_on(on)(at) }
        }
    };
    let one_look = |lines: &dyn Fn(At) -> f64| {
        study(12, 8, &format!("{FEWER_LINES}\nlooks: 1"))
            .passing(|_| true)
            .measuring("lines_added", lines)
            .verdict()
    };
    let huge = one_look(&lines("off", 80.0));
    let at_the_limit = one_look(&|at| lines("off", 80.0)(at).min(270.0));
    let against_off = |verdict: &Verdict| verdict.find(Purpose::Primary, "on", "off").clone();
    assert_eq!(against_off(&huge).effect, against_off(&at_the_limit).effect);
    assert_eq!(against_off(&huge).blowups, Some([0, 1]));

    let wild = one_look(&lines("on", 80.0));
    assert_eq!(wild.codes(), ["blowups"]);
    wild.says("1 against 0 runs over three times");
    assert_eq!(one_look(&lines("on", 50.0)).decision, Decision::Admit);
}

#[test]
fn a_saving_that_loses_accuracy_later_is_admitted_by_rule_1_and_not_by_rule_2() {
    let verdict = |version, looks| {
        let study = Study::of_version(version, 12, 6, &format!("{FEWER_LINES}\nlooks: {looks}"));
        let fails = |at: At| only_on(at) && at.task < if at.trial <= 2 { 1 } else { 3 };
        study.passing(|at| !fails(at)).measuring("lines_added", lines_of_on(50.0)).verdict()
    };
    let old = verdict(1, 3);
    assert_eq!(old.decision, Decision::Admit);
    assert!(report::verdict::render(&old).contains("Its rule did not allow for"));
    assert_eq!(verdict(2, 20).codes(), ["accuracy_drop"]);
}

#[test]
fn an_update_may_fall_behind_by_half_of_the_full_studys_gain() {
    let full = saving(|at| if at.arm == "matched" { 80.0 } else { lines_of_on(40.0)(at) });
    let margins = update::margins(&full.lock, &full.runs).unwrap();
    assert_eq!(margins["m"]["lines_added"], 0.166667);
    assert_eq!(update::helpful_placebos(&full.lock, &full.runs).unwrap(), ["matched"]);

    let edit = |lines: f64| {
        let mut edit = study(12, 8, &format!("{FEWER_LINES}\ncompare: {{previous: old}}"));
        edit.lock.arms.retain(|arm| arm.role != crate::format::trial::Role::Placebo);
        edit.lock.previous_margins = margins.clone();
        let lines = |at: At| if at.arm == "previous" { 40.0 } else { lines_of_on(lines)(at) };
        edit.passing(|_| true).measuring("lines_added", lines).verdict()
    };
    assert_eq!((edit(48.0).decision, edit(48.0).notes), (Decision::Admit, vec![]));
    assert_eq!(edit(64.0).codes(), ["regression"]);
}

#[test]
fn too_many_missing_values_leave_the_last_look_incomplete() {
    let study = saving(lines_of_on(50.0))
        .editing(|at| at.arm == "off" && at.task < 3, |run| run.metrics.clear());
    let verdict = study.verdict();
    assert_eq!((verdict.decision, verdict.look.blocks), (Decision::Incomplete, 96));
}

#[test]
fn a_later_attempt_is_judged_at_its_own_level_whatever_the_lock_stores() {
    let study = study(12, 8, MORE_PASSES).passing(only_on);
    let later = Lock { attempt: 2, ..study.lock.clone() };
    assert!(decision::is_as_derived(&study.lock) && !decision::is_as_derived(&later));
    assert_eq!(Study { lock: later, ..study }.verdict().level, 0.00113826);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// `run` sees the runs batch by batch, and `verify` all at once.
    #[test]
    fn making_only_the_runs_that_are_due_ends_where_a_replay_of_all_does(seed: u64, tasks in 5..14usize, gain in 0.0..0.8) {
        let passes = |at: At| {
            let luck = Rng::new(seed, &[at.arm, &format!("{} {}", at.task, at.trial)]).fraction();
            luck < 0.2 + if only_on(at) { gain } else { 0.0 }
        };
        let all = study(tasks, 4, MORE_PASSES).passing(passes);
        let lock = &all.lock;
let order = all.lock.block_order();
let mut made = Vec::new();
        while let due = decision::due(lock, &made).unwrap() && !due.is_over {
            let is_due = |at: At| {
                let arm = lock.arms.iter().position(|arm| arm.name == at.arm).unwrap();
                order[..due.by_arm[0][arm]].contains(&(&format!("{:03}", at.task), at.trial))
            };
            made = all.runs.iter().filter(|run| is_due(at(run))).cloned().collect();
        }
        let stepwise = Study { lock: lock.clone(), runs: made }.verdict();
let replayed = all.verdict();
        prop_assert_eq!(stepwise.runs.past_stop.len(), 0);
        prop_assert_eq!((stepwise.decision, stepwise.comparisons), (replayed.decision, replayed.comparisons));
    }
}

#[test]
fn each_wording_of_matched_is_measured_on_the_tasks_that_it_was_dealt() {
    let mut study = study(12, 2, &format!("{MORE_PASSES}\nlooks: 1"));
    let folder = LockedFolder {
        path: "p".into(),
        digest: study.lock.digest,
        files: [].into(),
        withheld: false,
    };
    study.lock.arms[1].wordings = vec![folder; 3];
    let lock = study.lock.clone();
    let is_third = |at: At| lock.wording(at.arm, &format!("{:03}", at.task)) == Some(3);
    let verdict = study.passing(|at| only_on(at) || is_third(at)).verdict();
    let found = verdict
        .wordings
        .iter()
        .map(|found| (found.wording, found.comparison.effect.estimate.unwrap()));
    assert_eq!(Vec::from_iter(found), [(1, 0.0), (2, 0.0), (3, 1.0), (4, 0.0)]);
    assert!(report::verdict::render_all(&verdict).contains("matched 3"));
}

#[test]
fn the_guard_allows_a_drop_of_exactly_its_margin() {
    let verdict = |failures, margin| {
        let study = study(10, 2, &format!("{FEWER_LINES}\naccuracy_margin: {margin} points"));
        let study = study.passing(|at| !(only_on(at) && at.trial == 1 && at.task < failures));
        study.measuring("lines_added", lines_of_on(50.0)).verdict()
    };
    assert_eq!(verdict(2, 10).decision, Decision::Admit);
    assert_eq!(verdict(3, 10).codes(), ["accuracy_drop"]);
    assert_eq!(verdict(1, 0).codes(), ["accuracy_drop"]);
    verdict(8, 100).says("the whole interval is below zero");
}
