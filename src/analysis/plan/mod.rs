//! Power, runs and cost, before the money is spent.

mod design;
mod evidence;
mod forecast;
mod stopping;
mod warnings;

pub use design::Design;
pub use evidence::Evidence;

use serde::Serialize;

use self::forecast::Forecast;
use super::decision::Scale;
use super::verdict::figures;
use crate::analysis::stats::{self, rounded};
use crate::error::{Error, Result};
use crate::format::log::Run;
use crate::format::study::Lock;
use crate::format::study::rule::{Direction, MinimumEffect, Unit};

pub const WANTED_POWER: f64 = 0.8;
/// The power past which a budget buys no more trials.
const AMPLE_POWER: f64 = 0.99;
/// The share of a budget that a design may count on, since runs with a skill cost more than a pilot's.
pub const BUDGET_SHARE: f64 = 0.9;
/// A design with more tasks is preferred if it has this share of the best power.
const NEARLY_AS_GOOD: f64 = 0.95;
pub const MOST_TRIALS: u32 = 200;
pub const MOST_TASKS: usize = 500;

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

#[derive(Debug, Serialize)]
pub struct Plan {
    pub study: Option<String>,
    pub tasks: usize,
    pub trials: u32,
    pub arms: usize,
    pub models: usize,
    pub unit: Unit,
    pub attempt: u32,
    /// The trials after which the study may stop.
    pub looks: Vec<u32>,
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

/// The plan of a study as it is locked, from its pilot and the default assumptions.
pub fn of(lock: &Lock, pilots: &[Run]) -> Result<Plan> {
    plan(Design::of_lock(lock), &Assumptions::default(), &Evidence::pilot(pilots), None)
}

/// What `register` should say of a study that is underpowered, could never admit or may run out of money.
pub fn warnings(lock: &Lock, pilots: &[Run]) -> Vec<String> {
    of(lock, pilots).map_or_else(|error| vec![error.to_string()], |plan| plan.warnings)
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
    let mut plan = Plan { budget_usd, assumptions, ..planner.plan(&design) };
    plan.warnings = warnings::of(&design, &forecasts, evidence, &plan);
    Ok(plan)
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

struct Planner<'a> {
    forecasts: &'a [Forecast],
    cost_per_run: Option<f64>,
}

impl Planner<'_> {
    fn plan(&self, design: &Design) -> Plan {
        let schedule = design.schedule();
        let at_minimum =
            self.forecasts.iter().map(|forecast| forecast.power(design, forecast.minimum()));
        let runs = |effect_share| {
            (stopping::share_of_runs(design, self.forecasts, effect_share) * design.runs() as f64)
                .round() as usize
        };
        let runs = Expense {
            worst_case: design.runs(),
            expected: runs(1.0),
            expected_if_useless: runs(0.0),
        };
        let enough = |design: Design| self.size(&design).filter(|size| size.power >= WANTED_POWER);
        Plan {
            study: design.study.clone(),
            tasks: design.tasks,
            trials: design.trials,
            arms: design.arms,
            models: design.models.len(),
            unit: design.unit(),
            attempt: design.attempt,
            looks: schedule.iter().map(|look| look.trial).collect(),
            level: rounded(design.last_look().level),
            power: self.power(design).map(rounded),
            power_at_minimum: at_minimum.product::<Option<f64>>().map(rounded),
            primaries: self.forecasts.iter().map(|forecast| forecast.outlook(design)).collect(),
            cost_usd: self.cost_per_run.map(|cost| Expense {
                worst_case: rounded(cost * runs.worst_case as f64),
                expected: rounded(cost * runs.expected as f64),
                expected_if_useless: rounded(cost * runs.expected_if_useless as f64),
            }),
            runs,
            trials_for_80: (1..=MOST_TRIALS)
                .find_map(|trials| enough(design.sized(design.tasks, trials))),
            tasks_for_80: (1..=MOST_TASKS)
                .find_map(|tasks| enough(design.sized(tasks, design.trials))),
            budget_usd: None,
            assumptions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn power(&self, design: &Design) -> Option<f64> {
        self.forecasts.iter().map(|forecast| forecast.power(design, forecast.effect)).product()
    }

    fn size(&self, design: &Design) -> Option<Size> {
        Some(Size {
            tasks: design.tasks,
            trials: design.trials,
            power: rounded(self.power(design)?),
            runs: design.runs(),
            cost_usd: self.cost_per_run.map(|cost| rounded(cost * design.runs() as f64)),
        })
    }

    /// The best design for a budget. It may drop a third of the tasks to pay for more trials.
    fn best_within(&self, design: &Design, budget: f64) -> Result<Design> {
        let cost = self.cost_per_run.ok_or_else(|| {
            Error::new("a budget needs the cost of a run, which is unknown").help(
                "give `--cost-per-run USD`, or run `sugarpill pilot` on a model that has a price",
            )
        })?;
        let block = cost * design.sized(1, 1).runs() as f64;
        let blocks =
            if block > 0.0 { (budget * BUDGET_SHARE / block + 1e-9) as usize } else { usize::MAX };
        if blocks < stats::FEWEST_UNITS {
            let least = block * stats::FEWEST_UNITS as f64 / BUDGET_SHARE;
            let fault =
                format!("{} buys no study that could admit", figures::dollars(Some(budget)));
            return Err(Error::new(fault).help(format!(
                "the smallest needs ${:.2}; fewer models or comparison arms cost less",
                (least * 100.0).ceil() / 100.0
            )));
        }
        let most_tasks = design.tasks.min(blocks);
        let options = (most_tasks - most_tasks / 3..=most_tasks).rev().take(MOST_TASKS);
        let options: Vec<Design> =
            options.map(|tasks| self.filled(design, tasks, blocks / tasks)).collect();
        let worth = |option: &Design| self.power(option).unwrap_or(option.runs() as f64);
        let best = options.iter().map(worth).fold(0.0, f64::max);
        let chosen = options.iter().find(|option| worth(option) >= NEARLY_AS_GOOD * best);
        Ok(chosen.unwrap_or(&options[0]).clone())
    }

    /// These tasks with as many of the affordable trials as are worth making.
    fn filled(&self, design: &Design, tasks: usize, affordable: usize) -> Design {
        let most = if design.has_copies { 1 } else { affordable.min(MOST_TRIALS as usize) as u32 };
        let mut designs = (1..most).map(|trials| design.sized(tasks, trials));
        let ample =
            designs.find(|design| self.power(design).is_some_and(|power| power >= AMPLE_POWER));
        ample.unwrap_or_else(|| design.sized(tasks, most))
    }
}
