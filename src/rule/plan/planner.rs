//! Works out a design's figures, and searches for better designs.

use super::forecast::Forecast;
use super::{
    BUDGET_SHARE, Case, Design, Expense, MOST_TASKS, MOST_TRIALS, Outlook, Plan, Size,
    WANTED_POWER, draws,
};
use crate::error::{Error, Result};
use crate::format::study::looks::TEXTS;
use crate::format::versions::Version;
use crate::rule::decision::Scale;
use crate::rule::figures;
use crate::rule::stats::{self, rounded};

/// The power past which a budget buys no more trials.
const AMPLE_POWER: f64 = 0.99;
/// A design with more tasks is preferred if it has this share of the best power.
const NEARLY_AS_GOOD: f64 = 0.95;

pub struct Planner<'a> {
    pub forecasts: &'a [Forecast],
    pub cost_per_run: Option<f64>,
}

impl Planner<'_> {
    pub fn plan(&self, design: &Design) -> Plan {
        let looks = design.schedule().looks;
        let runs = Expense {
            worst_case: design.runs(),
            expected: expected_runs(design, &self.cases(|forecast| forecast.effect)),
            expected_if_useless: expected_runs(design, &self.cases(|_| 0.0)),
        };
        Plan {
            study: design.study.clone(),
            rule: Version::CURRENT.rule,
            tasks: design.tasks,
            trials: design.trials,
            arms: design.arms,
            models: design.models.len(),
            unit: design.unit(),
            attempt: design.attempt,
            looks: looks.iter().map(|look| look.blocks.div_ceil(design.tasks) as u32).collect(),
            look_blocks: looks.iter().map(|look| look.blocks).collect(),
            level: rounded(design.last_look().level),
            power: self.power(design).map(rounded),
            power_at_minimum: power(design, &self.cases(Forecast::minimum)).map(rounded),
            primaries: self.forecasts.iter().map(|forecast| outlook(design, forecast)).collect(),
            cost_usd: self.cost_per_run.map(|cost| Expense {
                worst_case: rounded(cost * runs.worst_case as f64),
                expected: rounded(cost * runs.expected as f64),
                expected_if_useless: rounded(cost * runs.expected_if_useless as f64),
            }),
            runs,
            trials_for_80: self.fewest_trials(design),
            tasks_for_80: self.fewest_tasks(design),
            budget_usd: None,
            assumptions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn cases(&self, effect: fn(&Forecast) -> f64) -> Vec<Case<'_>> {
        self.forecasts.iter().map(|forecast| (forecast, effect(forecast))).collect()
    }

    pub fn power(&self, design: &Design) -> Option<f64> {
        power(design, &self.cases(|forecast| forecast.effect))
    }

    /// What the study costs if it never stops early.
    pub fn worst_cost(&self, design: &Design) -> Option<f64> {
        self.cost_per_run.map(|cost| rounded(cost * design.runs() as f64))
    }

    pub fn fewest_trials(&self, design: &Design) -> Option<Size> {
        self.enough(MOST_TRIALS as usize, |trials| design.sized(design.tasks, trials as u32))
    }

    pub fn fewest_tasks(&self, design: &Design) -> Option<Size> {
        self.enough(MOST_TASKS, |tasks| design.sized(tasks, design.trials))
    }

    /// The smallest of the designs `sized` from 1 to `most` that has the wanted power.
    fn enough(&self, most: usize, sized: impl Fn(usize) -> Design) -> Option<Size> {
        let is_enough =
            |size| self.power(&sized(size)).is_some_and(|power| rounded(power) >= WANTED_POWER);
        self.size(&sized(smallest(most, is_enough)?))
    }

    fn size(&self, design: &Design) -> Option<Size> {
        Some(Size {
            tasks: design.tasks,
            trials: design.trials,
            power: rounded(self.power(design)?),
            runs: design.runs(),
            cost_usd: self.worst_cost(design),
        })
    }

    /// The best design for a budget. It may drop a third of the tasks to pay for more trials.
    pub fn best_within(&self, design: &Design, budget: f64) -> Result<Design> {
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
                rounded(least * 100.0).ceil() / 100.0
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
        // Further copies of a trial serve only to give each task more of the texts.
        let most =
            affordable.min(if design.has_copies { TEXTS } else { MOST_TRIALS as usize }) as u32;
        let is_ample = |trials| {
            self.power(&design.sized(tasks, trials as u32))
                .is_some_and(|power| power >= AMPLE_POWER)
        };
        let ample = smallest(most as usize - 1, is_ample);
        design.sized(tasks, ample.map_or(most, |trials| trials as u32))
    }
}

/// The chance that every case is met. `None` if a spread is unknown.
fn power(design: &Design, cases: &[Case]) -> Option<f64> {
    draws::draw(design, cases).map(|drawn| drawn.power)
}

/// The chance that one primary metric is met on one model, with its assumed effect.
pub fn assumed_power(design: &Design, forecast: &Forecast) -> Option<f64> {
    power(design, &[(forecast, forecast.effect)])
}

fn expected_runs(design: &Design, cases: &[Case]) -> usize {
    let share = draws::draw(design, cases).map(|drawn| drawn.share_of_runs);
    (share.unwrap_or(1.0) * design.runs() as f64).round() as usize
}

/// The smallest size up to `most` that is enough.
pub fn smallest(most: usize, is_enough: impl Fn(usize) -> bool) -> Option<usize> {
    // Each figure takes a simulation, so the search doubles the size and then bisects.
    let mut low = 0;
    let mut high = most.min(4);
    while high == 0 || !is_enough(high) {
        if high == most {
            return None;
        }
        (low, high) = (high, most.min(2 * high));
    }
    while high - low > 1 {
        let middle = (low + high) / 2;
        if is_enough(middle) { high = middle } else { low = middle }
    }
    Some(high)
}

fn outlook(design: &Design, forecast: &Forecast) -> Outlook {
    let power = |effect| power(design, &[(forecast, effect)]).map(rounded);
    Outlook {
        model: forecast.model.clone(),
        metric: forecast.primary.metric.clone(),
        scale: Scale::of(&forecast.primary),
        direction: forecast.primary.direction,
        minimum_effect: rounded(forecast.minimum()),
        assumed_effect: rounded(forecast.effect),
        power: power(forecast.effect),
        power_at_minimum: power(forecast.minimum()),
        smallest_effect: smallest_effect(design, forecast).map(rounded),
        at_ceiling: forecast.is_at_ceiling(),
    }
}

fn smallest_effect(design: &Design, forecast: &Forecast) -> Option<f64> {
    let is_found =
        |effect| power(design, &[(forecast, effect)]).is_some_and(|power| power >= WANTED_POWER);
    let mut growing: Vec<f64> = (0..60)
        .map(|doublings| (forecast.minimum() * 2.0_f64.powi(doublings)).min(forecast.room()))
        .collect();
    growing.dedup();
    let mut low = 0.0;
    let mut high = growing.into_iter().find(|effect| is_found(*effect))?;
    // Draws are not exact enough for more steps.
    for _ in 0..7 {
        let middle = (low + high) / 2.0;
        if is_found(middle) { high = middle } else { low = middle }
    }
    Some(high)
}
