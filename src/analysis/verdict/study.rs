//! The verdict of a registered study, from its lock and its runs and nothing else.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use super::assemble::Assembly;
use super::record::{Reading, Registration, RunCounts, Verdict};
use super::{claims, explain, remarks};
use crate::analysis::decision::comparisons::LookResult;
use crate::analysis::decision::looks::{self, Look, LookState};
use crate::analysis::decision::observation::{Arm, Observation, Observations, Slot};
use crate::analysis::decision::sample::{self, ModelSample, Sample, Series};
use crate::analysis::decision::{Decision, Reason};
use crate::analysis::stats;
use crate::error::Result;
use crate::format::log::{Flag, Outcome, PATCH, Run};
use crate::format::study::Lock;
use crate::format::study::rule::Rule;
use crate::format::trial::{Role, metric};

/// What the rule asks for next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    /// The runs up to this round of trials.
    Through { trial: u32 },
    /// Nothing: the study is over after this round, early or at its last look.
    Stopped { trial: u32 },
}

/// `runs` holds every attempt.
pub fn due(lock: &Lock, runs: &[Run]) -> Result<Due> {
    let runs = &*with_zeros(lock, runs);
    let Replay { schedule, state, .. } = Replay::new(lock, &lock.terms.rule, runs)?;
    Ok(match state {
        LookState::Before(look) => Due::Through { trial: schedule[look].trial },
        LookState::Stopped(look, _) => Due::Stopped { trial: schedule[look].trial },
    })
}

/// `runs` holds every attempt.
pub fn of_study(lock: &Lock, runs: &[Run]) -> Result<Verdict> {
    let runs = &*with_zeros(lock, runs);
    let rule = with_preference(&lock.terms.rule, runs);
    let Replay { mut observations, sample, schedule, state } = Replay::new(lock, &rule, runs)?;
    let (look, result, is_over) = match state {
        LookState::Stopped(look, result) => (look, result, true),
        LookState::Before(look) => {
            let Look { trial, level } = schedule[look];
            (look, LookResult::new(&rule, &sample, trial, level), false)
        }
    };
    let through = schedule[look].trial;
    observations.cut_after(through);
    let counts = count(lock, runs, &observations, through, is_over);
    let assembly = Assembly {
        rule: &rule,
        observations: &observations,
        sample: &sample,
        schedule: &schedule,
        look,
        result: &result,
        is_over,
    };
    let mut verdict = assembly.verdict(lock.study.as_str(), counts);
    let exposures: HashMap<&str, _> =
        lock.suite.tasks.iter().map(|task| (task.name.as_str(), task.exposure)).collect();
    let exposures: Vec<_> = observations.tasks.iter().map(|task| exposures[task]).collect();
    verdict.exposure = assembly.exposure_groups(&exposures);
    refuse_leaks(&mut verdict);
    verdict.registration = Some(registration(lock, runs, &verdict));
    verdict.remarks.extend(remarks::on_study(lock, runs, &observations, &verdict));
    Ok(verdict)
}

/// Fills in the two zeros that a record leaves unmeasured.
fn with_zeros<'a>(lock: &Lock, runs: &'a [Run]) -> Cow<'a, [Run]> {
    let is_free = lock.terms.agent.kind().is_free();
    // A grader may give up on broken work before it names a check, and dropping such runs would lift their arm.
    let score_decides =
        lock.terms.rule.primary.iter().any(|primary| primary.metric == metric::SCORE);
    let mut runs = Cow::Borrowed(runs);
    if is_free || score_decides {
        for run in runs.to_mut() {
            let has_failed = run.passed() == Some(false);
            let zeros = [(is_free, metric::COST_USD), (score_decides && has_failed, metric::SCORE)];
            for (_, name) in zeros.into_iter().filter(|(applies, _)| *applies) {
                run.metrics.entry(name.into()).or_default().get_or_insert(0.0);
            }
        }
    }
    runs
}

/// The looks of a study, at the level of its attempt.
fn schedule(lock: &Lock) -> Vec<Look> {
    let level = looks::attempt_level(lock.terms.rule.alpha, lock.attempt);
    looks::schedule(lock.terms.rule.looks, lock.suite.tasks.len(), lock.terms.trials, level)
}

struct Replay<'a> {
    observations: Observations<'a>,
    sample: Sample,
    schedule: Vec<Look>,
    state: LookState,
}

impl<'a> Replay<'a> {
    fn new(lock: &'a Lock, rule: &Rule, runs: &'a [Run]) -> Result<Self> {
        let observations = Observations::sort(
            lock.terms.agent.models.iter().map(String::as_str).collect(),
            lock.arms.iter().map(|arm| Arm { name: arm.name.clone(), role: arm.role }).collect(),
            lock.suite.tasks.iter().map(|task| task.name.as_str()).collect(),
            runs.iter().filter_map(|run| graded(lock, run)),
        )?;
        sample::check_values(rule, &observations)?;
        let trials = lock.terms.trials;
        let slots = Slot::grid(observations.tasks.len(), trials);
        let models = observations.runs.iter().enumerate().map(|(model, arms)| ModelSample {
            slots: slots.clone(),
            series: arms.iter().map(|runs| Some(Series::of(rule, runs))).collect(),
            copies_through: copies_through(&observations, model),
        });
        let sample = Sample { arms: observations.arms.clone(), models: models.collect() };
        let schedule = schedule(lock);
        let state = looks::replay(rule, &sample, &schedule, graded_through(&observations, trials));
        Ok(Self { observations, sample, schedule, state })
    }
}

/// The run, if its grading is complete: by the hidden tests, and by the judges' ranking if one is due.
fn graded<'a>(lock: &Lock, run: &'a Run) -> Option<Observation<'a>> {
    let is_ranked = lock.terms.judge.as_ref().is_some_and(|judge| judge.preference.is_some())
        && lock
            .arm(&run.arm)
            .is_some_and(|arm| matches!(arm.role, Role::Off | Role::Placebo | Role::On));
    Observation::of(run).filter(|_| !is_ranked || run.metrics.contains_key(metric::PREFERENCE))
}

/// The last trial up to which every run is graded.
fn graded_through(observations: &Observations, trials: u32) -> u32 {
    let mut graded = vec![0; trials as usize + 1];
    for seen in observations.all() {
        if let Some(count) = graded.get_mut(seen.block.trial as usize) {
            *count += 1;
        }
    }
    let round = observations.models.len() * observations.tasks.len() * observations.arms.len();
    graded[1..].iter().take_while(|&&count| count == round).count() as u32
}

fn copies_through(observations: &Observations, model: usize) -> u32 {
    let work = |seen: &Observation| seen.run.map(|run| (run.files.get(PATCH).copied(), run.reply));
    let (mut last_trial, mut before_first_change) = (0, u32::MAX);
    for (_, runs) in observations.deciding(model) {
        for pair in runs.windows(2).filter(|pair| pair[0].0.task == pair[1].0.task) {
            last_trial = last_trial.max(pair[1].0.trial);
            if work(&pair[0].1) != work(&pair[1].1) {
                before_first_change = before_first_change.min(pair[1].0.trial - 1);
            }
        }
    }
    last_trial.min(before_first_change)
}

/// The judges' preference was paid for, so it is shown whether or not it was listed.
fn with_preference(rule: &Rule, runs: &[Run]) -> Rule {
    let mut rule = rule.clone();
    if runs.iter().any(|run| run.metric(metric::PREFERENCE).is_some()) {
        rule.secondary.push(metric::PREFERENCE.to_owned());
    }
    claims::without_repeats(rule)
}

fn count(
    lock: &Lock,
    runs: &[Run],
    counted: &Observations,
    through: u32,
    is_over: bool,
) -> RunCounts {
    let planned = lock.planned_runs();
    let mut counts = RunCounts {
        planned,
        graded: counted.all().count(),
        due: planned / lock.terms.trials as usize * through as usize,
        ..RunCounts::default()
    };
    let mut worked = BTreeSet::new();
    for run in runs {
        if let Outcome::Void { cause, .. } = run.outcome {
            counts.void += 1;
            *counts.void_by_cause.entry(cause).or_default() += 1;
        } else if run.block.trial > through {
            counts.past_stop.extend(is_over.then(|| run.id.clone()));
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

/// Once the hidden tests have been within an agent's reach, no pass in the study can be trusted.
fn refuse_leaks(verdict: &mut Verdict) {
    if verdict.runs.holdout_text.is_empty() {
        return;
    }
    if verdict.decision == Decision::Admit {
        verdict.decision = Decision::Reject;
        verdict.explanations.clear();
    }
    if verdict.decision == Decision::Reject {
        verdict.reasons.insert(0, Reason::HoldoutText);
    }
    verdict.explanations.insert(0, explain::leak(&verdict.runs.holdout_text));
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
