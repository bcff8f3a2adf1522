//! Writes up the verdict of a registered study.

use std::collections::{BTreeSet, HashMap};

use super::assemble::Assembly;
use super::record::{Objection, Reading, Registration, RunCounts, Verdict};
use super::{any_text, claims, explain, remarks};
use crate::base::text::one_line;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::{Flag, Logs, Outcome, Run};
use crate::format::study::rule::Rule;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::metric;
use crate::format::withdrawal::Withdrawal;
use crate::rule::decision::{Decision, Replay, broken_agent, sample, with_zeros};
use crate::rule::stats;

/// The verdict of a study as it stands in the working tree.
pub fn read(collection: &Collection, study: &StudyName) -> Result<Verdict> {
    let lock = Lock::read(collection, study)?;
    let verdict = of_study(&lock, &Logs::read(collection, &lock)?.runs)?;
    let withdrawn = Withdrawal::read(collection, study)?.and_then(|record| record.retired);
    Ok(Verdict { withdrawn, ..verdict })
}

/// The verdict that follows from a lock and every attempt at its runs, and from nothing else.
pub fn of_study(lock: &Lock, runs: &[Run]) -> Result<Verdict> {
    let runs = &*with_zeros(lock, runs);
    let rule = &with_preference(&lock.terms.rule, runs);
    let Replay { observations, sample, ruling } = &Replay::new(lock, rule, runs)?;
    let rule_version = lock.version.rule;
    let assembly =
        Assembly { rule_version, exploratory: false, rule, observations, sample, ruling };
    let mut verdict = assembly.verdict(lock.study.as_str(), count(lock, runs, &assembly));
    let voids = runs.iter().filter(|run| matches!(run.outcome, Outcome::Void { .. }));
    verdict
        .count_voids(observations, voids.map(|run| (run.block.model.as_str(), run.arm.as_str())));
    if let Some(crash) = broken_agent(lock, runs).filter(|_| ruling.is_over).map(one_line) {
        verdict.explanations = vec![explain::crashed(&crash)];
        verdict.crash = Some(crash);
    }
    verdict.objections = objections(&assembly);
    // The verdicts of a rule that closes no control were stored without these figures.
    if rule_version.closes_controls() {
        any_text::add(&assembly, lock, &mut verdict);
    }
    let exposures: HashMap<&str, _> =
        lock.suite.tasks.iter().map(|task| (task.name.as_str(), task.exposure)).collect();
    let exposures: Vec<_> = observations.tasks.iter().map(|task| exposures[task]).collect();
    verdict.exposure = assembly.exposure_groups(&exposures);
    verdict.registration = Some(registration(lock, runs, &verdict));
    remarks::on_study(lock, runs, observations, &verdict).add_to(&mut verdict);
    if verdict.decision == Decision::Admit {
        verdict.cautions.extend(lock.version.caution.map(str::to_owned));
    }
    Ok(verdict)
}

/// One objection for each reason.
fn objections(assembly: &Assembly) -> Vec<Objection> {
    let failed = assembly.rule_version.objections(assembly.rule, assembly.sample, assembly.ruling);
    let mut objections: Vec<Objection> =
        failed.iter().filter_map(|test| explain::objection(assembly, test)).collect();
    objections.sort_by_key(|objection| objection.reason);
    objections.dedup_by_key(|objection| objection.reason);
    objections
}

/// The rule with the judges' preference as a secondary metric, if it was paid for.
fn with_preference(rule: &Rule, runs: &[Run]) -> Rule {
    let mut rule = rule.clone();
    if runs.iter().any(|run| run.metric(metric::PREFERENCE).is_some()) {
        rule.secondary.push(metric::PREFERENCE.to_owned());
    }
    claims::without_repeats(rule)
}

fn count(lock: &Lock, runs: &[Run], assembly: &Assembly) -> RunCounts {
    let Assembly { observations: counted, sample, ruling, .. } = assembly;
    let is_due = |run: &Run| {
        let model = counted.models.iter().position(|model| *model == run.block.model)?;
        Some(counted.is_due(&run.arm, counted.slot(&run.block)?, &ruling.due[model]))
    };
    let mut counts = RunCounts {
        planned: lock.planned_runs(),
        graded: counted.all().count(),
        due: ruling.runs_due(sample),
        ..RunCounts::default()
    };
    let mut worked = BTreeSet::new();
    for run in runs {
        if let Outcome::Void { cause, .. } = run.outcome {
            counts.void += 1;
            *counts.void_by_cause.entry(cause).or_default() += 1;
        } else if is_due(run) != Some(true) {
            counts.past_stop.extend(ruling.is_over.then(|| run.id.clone()));
        } else if counts.graded < counts.due {
            worked.insert((&run.block, &run.arm));
        }
        if run.flags.contains(&Flag::HoldoutText) {
            counts.holdout_text.push(run.id.clone());
        }
    }
    counts.ungraded = worked.len().saturating_sub(counts.graded);
    counts.past_stop.sort();
    counts.holdout_text.sort();
    counts
}

fn registration(lock: &Lock, runs: &[Run], verdict: &Verdict) -> Registration {
    let outcomes = verdict.reasons.iter().map(|reason| reason.as_str());
    let readings = outcomes.chain([verdict.decision.as_str()]).filter_map(|outcome| {
        let text = lock.terms.readings.get(outcome)?.trim().to_owned();
        Some(Reading { outcome: outcome.to_owned(), text })
    });
    let is_priced = |run: &Run| run.passed().is_none() || run.metric(metric::COST_USD).is_some();
    // Sorted, so that the sum does not depend on the order of the runs.
    let mut costs: Vec<f64> =
        runs.iter().filter_map(Run::spent_usd).filter(sample::is_usable).collect();
    costs.sort_unstable_by(f64::total_cmp);
    let is_known = !costs.is_empty() && runs.iter().all(is_priced);
    Registration {
        claim: lock.terms.claim.clone(),
        skill: lock.skill.name.clone(),
        audit: lock.terms.is_audit(),
        attempt: lock.attempt,
        alpha: lock.terms.rule.alpha,
        readings: readings.collect(),
        spent_usd: is_known.then(|| stats::rounded(costs.iter().sum())),
    }
}
