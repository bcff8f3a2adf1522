//! Applies the rule to a registered study, from its lock and its runs and nothing else.

use std::borrow::Cow;

use super::observation::{Arm, ArmRuns, Observation, Observations, Slot, observed};
use super::sample::{self, ModelSample, Sample, Series};
use super::{Decision, Ruling, attempt_level, fairness};
use crate::error::Result;
use crate::format::log::{self, Flag, PATCH, Run};
use crate::format::study::looks::Schedule;
use crate::format::study::rule::Rule;
use crate::format::study::{Lock, Terms};
use crate::format::trial::{OFF, metric};
use crate::format::versions::{RuleVersion, Version};

/// The runs that the rule asks for, up to the look that it stopped at or is working towards.
#[derive(Clone, Debug, PartialEq)]
pub struct Due {
    /// Whether the study is over, early or at its last look.
    pub is_over: bool,
    /// The blocks of that look.
    pub blocks: usize,
    /// For each of the lock's models and arms, how many of the first blocks are due. A text is due only
    /// in those of them that it is dealt.
    pub by_arm: Vec<Vec<usize>>,
    /// The controls that get no more runs, each with its model if there are several.
    pub closed: Vec<String>,
    /// The runs that count so far.
    pub graded: usize,
    /// The runs of the whole study, if no later look closes a control or stops it.
    pub most_runs: usize,
}

/// What the study's rule asks for, given every attempt so far.
pub fn due(lock: &Lock, runs: &[Run]) -> Result<Due> {
    let rule = &lock.terms.rule;
    let runs = with_zeros(lock, runs);
    let Replay { observations, sample, ruling } = Replay::new(lock, rule, &runs)?;
    let mut closed = Vec::new();
    let mut most_runs = 0;
    let models = &lock.terms.agent.models;
    for (model, name) in models.iter().enumerate() {
        let mut most_blocks = ruling.due[model].clone();
        for (arm, Arm { name: control, .. }) in sample.arms.iter().enumerate() {
            if !ruling.is_over && ruling.is_running(rule, &sample, model, arm) {
                most_blocks[arm] = lock.blocks();
            }
            let on = if models.len() > 1 { format!(" on {name}") } else { String::new() };
            closed.extend(ruling.is_closed(model, arm).then(|| format!("{control}{on}")));
        }
        most_runs += sample.runs_in(&most_blocks);
    }
    let of_locked_arms = |due: &Vec<usize>| {
        let arms = lock.arms.iter().map(|arm| observations.arm(&arm.name));
        arms.map(|arm| arm.map_or(0, |arm| due[arm])).collect()
    };
    let is_over = ruling.is_over;
    let blocks = ruling.current_look().blocks;
    Ok(Due {
        is_over,
        blocks,
        by_arm: ruling.due.iter().map(of_locked_arms).collect(),
        closed,
        graded: observations.all().count(),
        most_runs,
    })
}

/// The schedule that `register` writes into a new lock.
pub fn lock_schedule(terms: &Terms, tasks: usize, attempt: u32) -> Option<Schedule> {
    stored_schedule(Version::CURRENT.rule, terms, tasks, attempt)
}

/// The schedule that a lock under this rule holds, if it holds one.
fn stored_schedule(
    version: RuleVersion,
    terms: &Terms,
    tasks: usize,
    attempt: u32,
) -> Option<Schedule> {
    let is_stored = !version.looks_after_rounds();
    is_stored.then(|| version.schedule(&terms.rule, tasks, terms.trials, attempt))
}

/// Whether a lock's schedule is the one that its terms give, within what two machines may differ by.
pub fn is_as_derived(lock: &Lock) -> bool {
    let derived =
        stored_schedule(lock.version.rule, &lock.terms, lock.suite.tasks.len(), lock.attempt);
    let (Some(locked), Some(derived)) = (&lock.schedule, &derived) else {
        return lock.schedule == derived;
    };
    // A step of 0.001 in c moves a level by about 0.001 c of itself, and more at the earliest looks.
    let tolerance = 0.002 * (1.0 + derived.c);
    let mut looks = locked.looks.iter().zip(&derived.looks);
    locked.level == derived.level
        && (locked.c - derived.c).abs() < 0.0011
        && locked.looks.len() == derived.looks.len()
        && looks
            .all(|(a, b)| a.blocks == b.blocks && (a.level - b.level).abs() <= tolerance * b.level)
}

/// The lock's own schedule, unless it has none or the study is being judged as a later attempt.
fn schedule(lock: &Lock) -> Schedule {
    let Terms { rule, trials, .. } = &lock.terms;
    let level = attempt_level(rule.alpha, lock.attempt);
    let locked = lock.schedule.clone().filter(|schedule| schedule.level == level);
    locked.unwrap_or_else(|| {
        lock.version.rule.schedule(rule, lock.suite.tasks.len(), *trials, lock.attempt)
    })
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

/// What the agent said of its first crash, if it crashed and failed in every graded run of every arm.
/// Such runs say nothing of the skill.
pub fn broken_agent<'a>(lock: &Lock, runs: &'a [Run]) -> Option<&'a str> {
    let graded = runs.iter().filter(|run| run.passed().is_some());
    let has_passed = runs.iter().any(|run| run.passed() == Some(true));
    let ran_without_skill = graded.clone().any(|run| run.arm == OFF);
    log::common_crash(graded)
        .filter(|_| lock.version.needs_working_agent && ran_without_skill && !has_passed)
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
        observations.put_in_order(&lock.block_order());
        observations.pool(&lock.texts(), true);
        let models = (0..observations.models.len())
            .map(|model| sample_of(lock, rule, &observations, model, runs));
        let sample = Sample {
            arms: observations.arms.clone(),
            pool: observations.pool.clone(),
            tasks: observations.tasks.len(),
            models: models.collect(),
        };
        let mut ruling = lock.version.rule.decide(rule, &sample, &schedule(lock));
        observations.keep(&ruling.due);
        let sample = sample.dealt(&ruling.due).into_owned();
        // Once the hidden tests have been within an agent's reach, no pass in the study can be trusted.
        ruling.has_leak = runs.iter().any(|run| run.flags.contains(&Flag::HoldoutText));
        if ruling.has_leak && ruling.decision == Decision::Admit {
            ruling.decision = Decision::Reject;
        }
        if broken_agent(lock, runs).is_some() {
            ruling.decision = Decision::Incomplete;
        }
        Ok(Self { observations, sample, ruling })
    }
}

/// The run, if its grading is complete: by the hidden tests, and by the judges' ranking if one is due.
fn graded<'a>(lock: &Lock, run: &'a Run) -> Option<Observation<'a>> {
    let is_ranked = lock.arm(&run.arm).is_some_and(|arm| lock.is_ranked(arm));
    observed(run).filter(|_| !is_ranked || run.metrics.contains_key(metric::PREFERENCE))
}

fn sample_of(
    lock: &Lock,
    rule: &Rule,
    observations: &Observations,
    model: usize,
    runs: &[Run],
) -> ModelSample {
    let name = observations.models[model];
    let voids: Vec<&Run> = runs
        .iter()
        .filter(|run| run.block.model == name && fairness::is_void_after_work(run))
        .collect();
    let series_of = |arm: &str, graded: &ArmRuns| {
        let own = voids.iter().filter(|run| run.arm == arm);
        let mut retried: Vec<Slot> = own.filter_map(|run| observations.slot(&run.block)).collect();
        retried.sort_unstable();
        retried.dedup();
        let unloaded = graded.iter().filter(|(_, seen)| seen.value(metric::ACTIVATED) == Some(0.0));
        Series {
            unloaded: unloaded.map(|(slot, _)| *slot).collect(),
            retried,
            ..Series::of(rule, graded)
        }
    };
    let series = observations.arms.iter().zip(&observations.runs[model]).map(|(arm, graded)| {
        Some(Series {
            first_pending: Some(first_pending(graded)),
            first_change: first_change(graded)
                .filter(|_| lock.version.rule.looks_for_copies_in(arm.role)),
            ..series_of(&arm.name, graded)
        })
    });
    let repeats = observations.deciding(model).flat_map(|(_, runs)| runs.windows(2));
    let last_repeat = repeats
        .filter(|pair| pair[0].0.task() == pair[1].0.task())
        .map(|pair| pair[1].0.trial)
        .max();
    let tasks = observations.tasks.len();
    let margins = lock.previous_margins.get(name);
    ModelSample {
        slots: observations.slots.clone(),
        series: series.collect(),
        texts: observations.texts(model).map(|(text, graded)| series_of(text, &graded)).collect(),
        repeats: tasks + 1..tasks * last_repeat.unwrap_or(0) as usize + 1,
        previous_margins: margins.cloned().unwrap_or_default(),
    }
}

fn first_pending(graded: &ArmRuns) -> usize {
    let mut places: Vec<usize> = graded.iter().map(|(slot, _)| slot.place).collect();
    places.sort_unstable();
    places.into_iter().zip(0..).take_while(|(place, next)| place == next).count()
}

fn first_change(graded: &ArmRuns) -> Option<usize> {
    let work =
        |seen: Observation| seen.logged().map(|run| (run.files.get(PATCH).copied(), run.reply));
    let repeats = graded.windows(2).filter(|pair| pair[0].0.task() == pair[1].0.task());
    repeats.filter(|pair| work(pair[0].1) != work(pair[1].1)).map(|pair| pair[1].0.place).min()
}
