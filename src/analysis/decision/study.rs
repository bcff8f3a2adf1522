//! Applies the rule to a registered study, from its lock and its runs and nothing else.

use std::borrow::Cow;

use super::observation::{Arm, Observation, Observations, Slot};
use super::sample::{self, ModelSample, Sample, Series};
use super::{Decision, Reason, Ruling, looks};
use crate::error::Result;
use crate::format::log::{Flag, PATCH, Run};
use crate::format::study::Lock;
use crate::format::study::rule::Rule;
use crate::format::trial::metric;

/// What the rule asks for next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    /// The runs up to this round of trials.
    Through { trial: u32 },
    /// Nothing: the study is over after this round, early or at its last look.
    Stopped { trial: u32 },
}

/// What the study's rule asks for, given every attempt so far.
pub fn due(lock: &Lock, runs: &[Run]) -> Result<Due> {
    let ruling = Replay::new(lock, &lock.terms.rule, &with_zeros(lock, runs))?.ruling;
    let trial = ruling.schedule[ruling.look].trial;
    Ok(if ruling.is_over { Due::Stopped { trial } } else { Due::Through { trial } })
}

/// Whether a metric counts as 0 where the run has no value for it.
pub fn counts_as_zero(lock: &Lock, run: &Run, name: &str) -> bool {
    let is_primary = || lock.terms.rule.primary.iter().any(|primary| primary.metric == name);
    match name {
        metric::COST_USD => lock.terms.agent.kind().is_free(),
        // A grader may give up on broken work before it names a check. Dropping such runs would lift their arm.
        metric::SCORE => run.passed() == Some(false) && is_primary(),
        _ => false,
    }
}

/// The runs, with each value that [`counts_as_zero`] filled in.
pub fn with_zeros<'a>(lock: &Lock, runs: &'a [Run]) -> Cow<'a, [Run]> {
    let mut filled = Cow::Borrowed(runs);
    for name in [metric::COST_USD, metric::SCORE] {
        for index in (0..runs.len()).filter(|&index| counts_as_zero(lock, &runs[index], name)) {
            filled.to_mut()[index].metrics.entry(name.into()).or_default().get_or_insert(0.0);
        }
    }
    filled
}

/// A study's looks, taken again from its runs.
pub struct Replay<'a> {
    /// Only the runs that count.
    pub observations: Observations<'a>,
    pub sample: Sample,
    pub ruling: Ruling,
}

impl<'a> Replay<'a> {
    /// Decides on every attempt, [`with_zeros`]. `rule` is the lock's, with any secondary metrics to report.
    pub fn new(lock: &'a Lock, rule: &Rule, runs: &'a [Run]) -> Result<Self> {
        let mut observations = Observations::sort(
            lock.terms.agent.models.iter().map(String::as_str).collect(),
            lock.arms.iter().map(|arm| Arm { name: arm.name.clone(), role: arm.role }).collect(),
            lock.suite.tasks.iter().map(|task| task.name.as_str()).collect(),
            runs.iter().filter_map(|run| graded(lock, run)),
        )?;
        sample::check_values(rule, &observations)?;
        let (tasks, trials) = (observations.tasks.len(), lock.terms.trials);
        let models = observations.runs.iter().enumerate().map(|(model, arms)| ModelSample {
            slots: Slot::grid(tasks, trials),
            series: arms.iter().map(|runs| Some(Series::of(rule, runs))).collect(),
            copies_through: copies_through(&observations, model),
        });
        let sample = Sample { arms: observations.arms.clone(), models: models.collect() };
        let level = looks::attempt_level(rule.alpha, lock.attempt);
        let schedule = looks::schedule(lock.version, rule.looks, tasks, trials, level);
        let graded = graded_through(&observations, trials);
        let mut ruling = super::decide(lock.version, rule, &sample, schedule, graded);
        observations.cut_after(ruling.schedule[ruling.look].trial);
        // Once the hidden tests have been within an agent's reach, no pass in the study can be trusted.
        let has_leak = runs.iter().any(|run| run.flags.contains(&Flag::HoldoutText));
        if has_leak && ruling.decision != Decision::Incomplete {
            ruling.decision = Decision::Reject;
            ruling.reasons.insert(0, Reason::HoldoutText);
        }
        Ok(Self { observations, sample, ruling })
    }
}

/// The run, if its grading is complete: by the hidden tests, and by the judges' ranking if one is due.
fn graded<'a>(lock: &Lock, run: &'a Run) -> Option<Observation<'a>> {
    let is_ranked = lock.terms.judge.as_ref().is_some_and(|judge| judge.preference.is_some())
        && lock.arm(&run.arm).is_some_and(|arm| arm.role.decides());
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
