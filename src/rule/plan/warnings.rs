//! What is wrong with a design, with the way to fix it.

use super::forecast::{Forecast, blocks_to_prove_accuracy};
use super::planner::{self, Planner};
use super::{Design, Evidence, MOST_TRIALS, WANTED_POWER};
use crate::base::text::count;
use crate::error::Error;
use crate::format::study::looks::TEXTS;
use crate::format::study::rule::{Primary, Unit};
use crate::format::trial::metric;
use crate::rule::decision::Scale;
use crate::rule::decision::contrast::tested;
use crate::rule::decision::rule3::bounds;
use crate::rule::decision::sequential::Stage;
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
            "this agent does the same in every trial, so each task counts once, and repeats only give it \
             other placebo texts: add tasks, or let it sample".into(),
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
    if let Some(Error { message, help, .. }) = impossible(design, primary) {
        return Some(format!("{message}: {}", help.unwrap_or_default()));
    }
    let name = &primary.metric;
    let unit = design.unit();
    let blocks = design.tasks * design.trials as usize;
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
    } else if forecast.accuracy.is_some()
        && blocks_to_prove_accuracy(design, 1.0).is_none_or(|needed| needed > blocks)
    {
        format!(
            "{} cannot rule out a loss of {} of accuracy, even if every run passes. Add tasks or trials",
            count(blocks, "block"),
            design.rule.accuracy_margin
        )
    } else {
        return None;
    };
    Some(format!("this study will probably never admit: {why}"))
}

/// Why not even a perfect result would meet this primary, if it would not.
pub fn impossible(design: &Design, primary: &Primary) -> Option<Error> {
    let name = &primary.metric;
    let is_binary = name == metric::PASS;
    let unit = design.unit();
    let blocks = design.tasks * design.trials as usize;
    let most = if unit == Unit::Task { design.tasks } else { blocks };
    let units = count(most, unit.as_str());
    let more = if unit == Unit::Task { "add tasks" } else { "add tasks or trials" };
    let (why, fix) = if most < FEWEST_UNITS {
        (format!("it has {units}, and an interval needs {FEWEST_UNITS}"), more)
    } else if !could_be_significant(design, most, is_binary) {
        let level = figures::significant(design.last_look().level, 3);
        (format!("at a level of {level}, not even a perfect result on {units} is enough"), more)
    } else if is_binary && design.has_texts && lowest_bar(design, blocks) >= 1.0 {
        let blocks = count(blocks, "block");
        (
            format!(
                "in {blocks}, not even a perfect result stands outside the range of the placebo texts"
            ),
            "add tasks or trials",
        )
    } else if tested(primary, primary.minimum_effect.size()).is_infinite() {
        (format!("`{name}` cannot fall by {}", primary.minimum_effect), "lower the minimum effect")
    } else {
        return None;
    };
    Some(Error::new(format!("this study could never admit, since {why}")).help(fix))
}

/// The bar on passes at the last look, if no text ever passes and `off` closes as early as it can.
fn lowest_bar(design: &Design, blocks: usize) -> f64 {
    let schedule = design.schedule();
    let closing =
        schedule.looks.iter().map(|look| look.blocks).find(|blocks| *blocks >= design.tasks);
    let runs = 2 * blocks - closing.unwrap_or(blocks);
    let texts = runs.min(TEXTS);
    let stage = Stage::at(&schedule, schedule.looks.len() - 1);
    bounds::bar(stage, texts, bounds::spread(0.0, texts, runs, true))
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
