//! What is wrong with a design, with the way to fix it.

use super::forecast::Forecast;
use super::planner::{self, Planner};
use super::{Design, Evidence, MOST_TRIALS, WANTED_POWER};
use crate::base::text::count;
use crate::format::study::rule::{Direction, Unit};
use crate::format::trial::metric;
use crate::rule::decision::Scale;
use crate::rule::figures::{self, dollars, percent};
use crate::rule::stats::{FEWEST_UNITS, MeanTest};

/// The fewest tasks that can speak for tasks like them.
const TASKS_TO_GENERALISE: usize = 20;

pub fn of(design: &Design, planner: &Planner, evidence: &Evidence) -> Vec<String> {
    let mut warnings: Vec<String> = planner
        .forecasts
        .iter()
        .filter_map(|forecast| hopeless(design, forecast, evidence))
        .collect();
    warnings.dedup();
    if warnings.is_empty() {
        warnings.extend(underpowered(design, planner));
    }
    if design.has_copies && design.trials > 1 {
        warnings.push(
            "this agent does the same in every trial, so repeats add nothing and each task counts \
             once: write `trials: 1` and add tasks, or let it sample"
                .into(),
        );
    }
    if design.rule.unit == Unit::Task && design.tasks < TASKS_TO_GENERALISE {
        warnings.push(format!(
            "`unit: task` wants {TASKS_TO_GENERALISE} tasks or more, and there are {}",
            design.tasks
        ));
    }
    if let Some((budget, cost)) = design
        .budget_usd
        .zip(planner.worst_cost(design))
        // The probes cost something too.
        .filter(|(budget, cost)| cost >= budget)
    {
        warnings.push(format!(
            "this study could run out of budget: its {} may cost {}, and `budget_usd` is {}. \
             `sugarpill plan {} --budget {budget}` finds a design that fits",
            count(design.runs(), "run"),
            dollars(Some(cost)),
            dollars(Some(budget)),
            design.study.as_deref().unwrap_or_default(),
        ));
    }
    warnings
}

fn hopeless(design: &Design, forecast: &Forecast, evidence: &Evidence) -> Option<String> {
    let Forecast { model, primary, baseline, .. } = forecast;
    let name = &primary.metric;
    let unit = design.unit();
    let most =
        if unit == Unit::Task { design.tasks } else { design.tasks * design.trials as usize };
    let why = if most < FEWEST_UNITS {
        format!(
            "it has {}, and an interval needs {FEWEST_UNITS}. Add tasks",
            count(most, unit.as_str())
        )
    } else if !could_be_significant(design, most, name == metric::PASS) {
        let level = figures::significant(design.last_look().level, 3);
        format!(
            "at a level of {level}, not even a perfect result on {} is enough. Add tasks",
            count(most, unit.as_str())
        )
    } else if primary.minimum_effect.is_relative()
        && primary.direction == Direction::Decrease
        && forecast.minimum() > 1.0
    {
        format!("`{name}` cannot fall by {}. Lower the minimum effect", primary.minimum_effect)
    } else {
        let why = if evidence.lacks(model, name) {
            format!(
                "no run on {model} has a value for `{name}` ({}). Choose a metric that is measured",
                evidence.source
            )
        } else if let Some(known) = baseline.as_ref().filter(|_| forecast.is_at_ceiling()) {
            let mean = figures::value(name, Scale::of(primary), known.value);
            format!(
                "with no skill, `{name}` averages {mean} ({}), which leaves no room for {}. Use tasks with more room",
                known.source, primary.minimum_effect
            )
        } else if forecast.units(design, design.trials.into()) < FEWEST_UNITS as f64 {
            format!(
                "`{name}` counts only where both runs passed, which leaves fewer than the \
                 {FEWEST_UNITS} {unit}s that an interval needs. Add tasks that the agent can pass"
            )
        } else {
            return None;
        };
        return Some(format!("this study will probably never admit: {why}"));
    };
    Some(format!("this study could never admit: {why}"))
}

/// Whether a win in every unit would have an interval clear of zero.
fn could_be_significant(design: &Design, units: usize, is_binary: bool) -> bool {
    let blocks = (design.tasks * design.trials as usize) as f64;
    let doubt = if is_binary { (units as f64 / blocks).powi(2) } else { 0.0 };
    let interval = MeanTest::of(&vec![1.0; units], doubt)
        .and_then(|test| test.interval(design.last_look().level));
    interval.is_some_and(|[low, _]| low > 0.0)
}

fn underpowered(design: &Design, planner: &Planner) -> Option<String> {
    let power = planner.power(design);
    if power.is_some_and(|power| power >= WANTED_POWER) {
        return None;
    }
    let alone = |forecast| (planner::assumed_power(design, forecast).unwrap_or(-1.0), forecast);
    let (_, weakest) = planner.forecasts.iter().map(alone).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let name = &weakest.primary.metric;
    let Some(power) = power else {
        return Some(format!(
            "the power is unknown, because nothing tells how much `{name}` varies: run `sugarpill pilot`, \
             or give `sugarpill plan` an `--sd`"
        ));
    };
    let by_trials = planner
        .fewest_trials(design)
        .map(|size| format!("{} would reach 80%", count(size.trials as usize, "trial")));
    let by_tasks = || {
        let tasks = count(planner.fewest_tasks(design)?.tasks, "task");
        Some(format!("No number of trials up to {MOST_TRIALS} reaches 80%, but {tasks} would"))
    };
    let remedy = by_trials
        .or_else(by_tasks)
        .unwrap_or("No study of a practical size reaches 80% for that effect".into());
    Some(format!(
        "this study is underpowered: a skill that changes `{name}` by {} would be admitted {} of the time. {remedy}",
        figures::size(Scale::of(&weakest.primary), weakest.effect),
        percent(power)
    ))
}
