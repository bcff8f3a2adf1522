//! What a verdict says beside its decision.

use super::{At, MORE_PASSES, Study, is_text, only_on};
use crate::format::log::{Flag, Outcome, Run, SandboxGap, SandboxKind};
use crate::format::study::lock::Exposure;
use crate::format::transcript::{Ending, Outage};
use crate::receipt::verdict::Activation;
use crate::report;
use crate::rule::decision::{Decision, due};

fn working() -> Study {
    Study::new(8, 1, MORE_PASSES).passing(only_on)
}

fn first_of_on(at: At) -> bool {
    only_on(at) && at.task == 0
}

fn void(run: &Run) -> Run {
    let outcome = Outcome::Void { pass: (), cause: Outage::RateLimit, detail: String::new() };
    Run { id: "void".into(), outcome, ..run.clone() }
}

#[test]
fn hidden_text_in_any_attempt_keeps_a_study_from_admitting() {
    let mut study = working();
    study.runs.push(Run { flags: vec![Flag::HoldoutText], ..void(&study.runs[0]) });
    let verdict = study.verdict();
    assert_eq!((verdict.decision, verdict.codes()), (Decision::Reject, vec!["holdout_text"]));
    assert_eq!(verdict.explanations.len(), 1);
    verdict.says("appears in 1 run (`void`)");
}

#[test]
fn a_void_run_is_counted_by_cause_and_paid_for_but_enters_no_statistic() {
    let mut study = working().measuring("cost_usd", |_| 0.5);
    let before = study.verdict();
    study.runs.push(void(&study.runs[2]));
    let mut after = study.verdict();
    assert_eq!(std::mem::take(&mut after.arms[2].voids).attempts, 1);
    assert_eq!((&after.comparisons, &after.arms), (&before.comparisons, &before.arms));
    after.says("1 `rate_limit`");
    assert_eq!(after.registration.unwrap().spent_usd, Some(12.5));
}

#[test]
fn one_unknown_cost_makes_an_arms_cost_unknown() {
    let study = working()
        .measuring("cost_usd", |_| 0.5)
        .editing(|_| true, |run| run.reported_cost_usd = Some(0.25));
    let on = &study.verdict().arms[2];
    assert_eq!(
        (on.cost_usd, on.cost_per_pass_usd, on.reported_cost_usd),
        (Some(4.0), Some(0.5), Some(2.0))
    );
    let verdict = study.editing(first_of_on, |run| run.metrics.clear()).verdict();
    assert_eq!((verdict.arms[0].cost_usd, verdict.arms[2].cost_usd), (Some(4.0), None));
    assert!(report::verdict::render(&verdict).contains("cost unknown"));
}

#[test]
fn a_forced_arm_tells_never_loaded_from_does_not_help() {
    let verdict = |helps: bool| {
        let study = Study::new(20, 1, &format!("{MORE_PASSES}\nlooks: 1\ncompare: [forced]"))
            .passing(|at| helps && at.arm == "forced");
        study
            .measuring("activated", |at| f64::from(at.arm == "forced" || first_of_on(at)))
            .verdict()
    };
    assert_eq!(verdict(true).arms[2].activation, Some(Activation { loaded: 1, of: 20 }));
    verdict(true).says("seldom loaded: in 1 of 20 runs");
    verdict(true).says("\"never loaded\" fits");
    verdict(false).says("\"does not help\" fits");
}

#[test]
fn an_unfair_or_changing_setup_is_named() {
    let stamp = |run: &mut Run, version: &str| {
        (run.agent.version, run.agent.served_model) =
            (Some(version.into()), Some(format!("m-{version}")))
    };
    let study = working().editing(|_| true, |run| stamp(run, "1")).editing(first_of_on, |run| {
        stamp(run, "2");
        (run.sandbox, run.permission_denials) = (SandboxKind::None, 3);
        run.sandbox_gaps = vec![SandboxGap::Ports, SandboxGap::HostName];
        run.ending = Ending::Refused { detail: String::new() };
    });
    let verdict = study.measuring("judge_agreement", |_| 0.75).verdict();
    verdict.says("version changed during the study: `1` in 23 runs and `2` in 1 run");
    verdict.says("`m-1` in 23 runs and `m-2` in 1 run");
    verdict.says("could not give a run its own ports, nor hide the machine's name.");
    verdict.says("1 of 24 runs had no sandbox");
    verdict.says("denied permission: 3 with the skill");
    verdict.says("refused the conversation: 1 with the skill");
    verdict.says("agreed on 75% of a run's assertions");
    assert!(working().verdict().remarks.is_empty());
}

#[test]
fn the_effect_is_given_for_each_exposure() {
    let mut study = Study::new(12, 2, MORE_PASSES).passing(|at| only_on(at) && at.task < 6);
    for (index, task) in study.lock.suite.tasks.iter_mut().enumerate() {
        task.exposure = Some(if index < 6 { Exposure::Fitted } else { Exposure::Clean });
        task.written_by = (index == 0).then(|| "writer".into());
    }
    let verdict = study.verdict();
    let groups: Vec<_> = verdict
        .exposure
        .iter()
        .map(|group| (group.exposure, group.comparison.effect.estimate))
        .collect();
    assert_eq!(groups, [(Exposure::Clean, Some(0.0)), (Exposure::Fitted, Some(1.0))]);
    verdict.says("A model (`writer`) wrote 1 of 12 tasks");
}

#[test]
fn only_the_readings_of_the_outcome_are_shown() {
    let keys = format!(
        "{MORE_PASSES}\nreadings: {{admit: Ship it, reject: Drop it, ceiling: Too easy, harm: Bad}}"
    );
    let verdict = Study::new(8, 1, &keys).passing(|_| true).verdict();
    let readings: Vec<String> =
        verdict.registration.unwrap().readings.into_iter().map(|reading| reading.text).collect();
    assert_eq!(readings, ["Too easy", "Drop it"]);
}

#[test]
fn the_cheapest_model_is_chosen_among_those_near_the_best() {
    let study = Study::new(
        20,
        1,
        &format!("{MORE_PASSES}\nagent: {{kind: codex, models: ['0', '1', '2']}}"),
    );
    let failures = |at: At| at.model.parse::<usize>().unwrap();
    let study = study
        .passing(|at| only_on(at) && at.task >= failures(at))
        .measuring("cost_usd", |at| 3.0 - failures(at) as f64);
    assert_eq!(study.verdict().cheapest_model.as_deref(), Some("1"));
}

#[test]
fn single_trials_that_name_another_winner_are_counted() {
    let study =
        Study::new(8, 5, &format!("{MORE_PASSES}\nlooks: 1")).passing(|at| match at.trial {
            1 => is_text(at),
            2 => false,
            _ => only_on(at),
        });
    study.verdict().says("another winner in 1 of 5 trials and a tie in 1 of 5 trials");
}

#[test]
fn a_run_that_the_judges_have_not_ranked_is_ungraded() {
    let keys =
        format!("{MORE_PASSES}\ncompare: [reordered]\njudge: {{preference: Which is clearer}}");
    let study = Study::new(8, 1, &keys).passing(only_on);
    assert!(!due(&study.lock, &study.runs).unwrap().is_over);
    assert_eq!(study.verdict().runs.ungraded, 24);
    let ranked = study
        .measuring("preference", |at| f64::from(only_on(at)))
        .editing(|at| at.arm == "reordered", |run| run.metrics.clear());
    let verdict = ranked.verdict();
    assert_eq!(verdict.decision, Decision::Admit);
    assert!(
        verdict
            .comparisons
            .iter()
            .any(|found| found.metric == "preference" && found.effect.estimate == Some(1.0))
    );
}
