//! Power, runs and cost, before the money is spent.

mod design;
mod draws;
mod evidence;
mod forecast;
mod planner;
mod warnings;

pub use design::{Design, USUAL_TASKS, usual_trials};
pub use evidence::Evidence;

use serde::Serialize;

use self::forecast::Forecast;
use self::planner::Planner;
use super::decision::Scale;
use crate::error::Result;
use crate::format::study::Lock;
use crate::format::study::rule::{Direction, MinimumEffect, Unit};
use crate::format::versions::RuleVersion;
use crate::rule::figures;
use crate::rule::stats;

pub const WANTED_POWER: f64 = 0.8;
/// The share of a budget that a design may count on, since runs with a skill cost more than a pilot's.
pub const BUDGET_SHARE: f64 = 0.9;
pub const MOST_TRIALS: u32 = 200;
pub const MOST_TASKS: usize = 500;

/// One primary metric on one model, and the size of the skill's true effect on it.
type Case<'a> = (&'a Forecast, f64);

/// What the user states. Each overrides what runs show, and the default.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// The true effect, for the primary metrics in order.
    pub effects: Vec<MinimumEffect>,
    /// A rate's mean with no skill.
    pub baseline: Option<f64>,
    /// The standard deviation of a task's runs, as a share of their mean.
    pub cv: Option<f64>,
    /// The standard deviation of a block's difference, in the metric's own unit.
    pub sd: Option<f64>,
    pub pass_rate: Option<f64>,
    pub cost_per_run: Option<f64>,
}

impl Assumptions {
    /// Drafted tasks turn on what an agent misses unaided, so a skill that works gains much on them.
    fn usual(lock: &Lock) -> Self {
        let gain: MinimumEffect = "60 points".parse().expect("a valid effect");
        let primaries =
            if lock.raises_passes_on_drafts() { lock.terms.rule.primary.len() } else { 0 };
        Self { effects: vec![gain; primaries], ..Self::default() }
    }
}

#[derive(Debug, Serialize)]
pub struct Plan {
    pub study: Option<String>,
    /// The number of the current rule.
    pub rule: RuleVersion,
    pub tasks: usize,
    pub trials: u32,
    /// The runs of a block.
    pub arms: usize,
    pub models: usize,
    pub unit: Unit,
    pub attempt: u32,
    /// The round of trials in which each look falls.
    pub looks: Vec<u32>,
    /// The blocks of each model that each look covers.
    pub look_blocks: Vec<usize>,
    /// At the last look.
    pub level: f64,
    /// The chance that every primary is met on every model. `None` if a metric's spread is unknown.
    pub power: Option<f64>,
    /// The same for a skill that is exactly at its minimum effects.
    pub power_at_minimum: Option<f64>,
    pub primaries: Vec<Outlook>,
    pub runs: Expense<usize>,
    pub cost_usd: Option<Expense<f64>>,
    /// The fewest trials of these tasks that reach 80% power.
    pub trials_for_80: Option<Size>,
    /// The fewest tasks that reach it with these trials.
    pub tasks_for_80: Option<Size>,
    /// The budget to which the design was fitted.
    pub budget_usd: Option<f64>,
    /// What the figures rest on, in sentences.
    pub assumptions: Vec<String>,
    pub warnings: Vec<String>,
}

/// One primary metric on one model. Effects are sizes, without a sign.
#[derive(Debug, Serialize)]
pub struct Outlook {
    pub model: String,
    pub metric: String,
    pub scale: Scale,
    pub direction: Direction,
    pub minimum_effect: f64,
    pub assumed_effect: f64,
    pub power: Option<f64>,
    pub power_at_minimum: Option<f64>,
    /// The smallest true effect that has 80% power, if any has.
    pub smallest_effect: Option<f64>,
    /// Whether the baseline leaves no room for the minimum effect.
    pub at_ceiling: bool,
}

#[derive(Debug, Serialize)]
pub struct Expense<T> {
    /// If the study never stops early.
    pub worst_case: T,
    /// If the skill has the assumed effect.
    pub expected: T,
    pub expected_if_useless: T,
}

#[derive(Debug, Serialize)]
pub struct Size {
    pub tasks: usize,
    pub trials: u32,
    pub power: f64,
    /// The worst case.
    pub runs: usize,
    pub cost_usd: Option<f64>,
}

/// The plan of a study as it is locked, with the default assumptions.
pub fn of(lock: &Lock, evidence: &Evidence) -> Result<Plan> {
    plan(Design::of_lock(lock), &Assumptions::usual(lock), evidence, None)
}

/// What `register` should say of a study that is underpowered, could never admit or may run out of money.
pub fn warnings(lock: &Lock, evidence: &Evidence) -> Vec<String> {
    let stated = Assumptions::usual(lock);
    let mut design = Design::of_lock(lock);
    design.has_copies |= evidence.shows_copies();
    // Not from a whole plan, whose other figures take many more draws.
    let warnings = Forecast::all(&design, &stated, evidence).map(|forecasts| {
        let cost_per_run = cost_per_run(&design, &stated, evidence, &mut Vec::new());
        warnings::of(&design, &Planner { forecasts: &forecasts, cost_per_run }, evidence)
    });
    warnings.unwrap_or_else(|error| vec![error.to_string()])
}

/// Refuses a study that not even a perfect skill could pass.
pub fn check_can_admit(lock: &Lock) -> Result<()> {
    let design = Design::of_lock(lock);
    design
        .rule
        .primary
        .iter()
        .find_map(|primary| warnings::impossible(&design, primary))
        .map_or(Ok(()), Err)
}

/// With a budget, plans the best design of these tasks that the money can finish.
pub fn plan(
    mut design: Design,
    stated: &Assumptions,
    evidence: &Evidence,
    budget_usd: Option<f64>,
) -> Result<Plan> {
    design.check_size()?;
    design.has_copies |= evidence.shows_copies();
    let forecasts = Forecast::all(&design, stated, evidence)?;
    let mut assumptions: Vec<String> = Vec::new();
    let cost_per_run = cost_per_run(&design, stated, evidence, &mut assumptions);
    let planner = Planner { forecasts: &forecasts, cost_per_run };
    if let Some(budget) = budget_usd {
        design = Design { budget_usd, ..planner.best_within(&design, budget)? };
    }
    for (index, sentence) in
        forecasts.iter().flat_map(|forecast| forecast.assumptions(&design)).enumerate()
    {
        assumptions.insert(index, sentence);
    }
    let mut said = std::collections::HashSet::new();
    assumptions.retain(|sentence| said.insert(sentence.clone()));
    let warnings = warnings::of(&design, &planner, evidence);
    Ok(Plan { budget_usd, assumptions, warnings, ..planner.plan(&design) })
}

/// The cost of a run: the mean over the models, which all make as many runs.
fn cost_per_run(
    design: &Design,
    stated: &Assumptions,
    evidence: &Evidence,
    assumptions: &mut Vec<String>,
) -> Option<f64> {
    let measured: Option<Vec<f64>> =
        design.models.iter().map(|model| evidence.cost_per_run(model)).collect();
    let (cost, source) = match (stated.cost_per_run, measured.and_then(stats::mean)) {
        (Some(cost), _) => (cost, "stated"),
        (None, Some(cost)) => (cost, evidence.source.as_str()),
        (None, None) if design.is_free => (0.0, "a local model"),
        (None, None) => return None,
    };
    assumptions.push(format!("A run costs {} ({source}).", figures::dollars(Some(cost))));
    Some(cost)
}
