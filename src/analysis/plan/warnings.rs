//! What is wrong with a design, with the way to fix it.

use super::forecast::Forecast;
use super::{Design, Evidence, MOST_TRIALS, Plan, WANTED_POWER};
use crate::analysis::decision::Scale;
use crate::analysis::stats::{FEWEST_UNITS, MeanTest};
use crate::analysis::verdict::figures::{self, dollars, percent};
use crate::base::text::count;
use crate::format::study::rule::{Direction, Unit};
use crate::format::trial::metric;

/// The fewest tasks that can speak for tasks like them.
const TASKS_TO_GENERALISE: usize = 20;

pub fn of(
    design: &Design,
    forecasts: &[Forecast],
    evidence: &Evidence,
    plan: &Plan,
) -> Vec<String> {
    let mut warnings: Vec<String> =
        forecasts.iter().filter_map(|forecast| hopeless(design, forecast, evidence)).collect();
    warnings.dedup();
    if warnings.is_empty() {
        warnings.extend(underpowered(plan));
    }
    if design.has_copies && design.trials > 1 {
        warnings.push("this agent does the same in every trial, so repeats add nothing and each task counts once: write `trials: 1` and add tasks, or let it sample".into());
    }
    if design.rule.unit == Unit::Task && design.tasks < TASKS_TO_GENERALISE {
        warnings.push(format!(
            "`unit: task` wants {TASKS_TO_GENERALISE} tasks or more, and there are {}",
            design.tasks
        ));
    }
    if let Some((budget, cost)) = design
        .budget_usd
        .zip(plan.cost_usd.as_ref())
        // The probes cost something too.
        .filter(|(budget, cost)| cost.worst_case >= *budget)
    {
        warnings.push(format!(
            "this study could run out of budget: its {} may cost {}, and `budget_usd` is {}. `sugarpill plan {} --budget {budget}` finds a design that fits",
            count(plan.runs.worst_case, "run"),
            dollars(Some(cost.worst_case)),
            dollars(Some(budget)),
            design.study.as_deref().unwrap_or_default(),
        ));
    }
    warnings
}

fn hopeless(design: &Design, forecast: &Forecast, evidence: &Evidence) -> Option<String> {
    let Forecast { model, primary, baseline, .. } = forecast;
    let (name, unit) = (&primary.metric, design.unit());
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
                "`{name}` counts only where both runs passed, which leaves fewer than the {FEWEST_UNITS} {unit}s that an interval needs. Add tasks that the agent can pass"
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

fn underpowered(plan: &Plan) -> Option<String> {
    let Some(power) = plan.power else {
        let unknown = plan.primaries.iter().find(|outlook| outlook.power.is_none())?;
        return Some(format!(
            "the power is unknown, because nothing tells how much `{}` varies: run `sugarpill pilot`, or give `sugarpill plan` an `--sd`",
            unknown.metric
        ));
    };
    let weakest = plan
        .primaries
        .iter()
        .min_by(|a, b| a.power.unwrap_or(0.0).total_cmp(&b.power.unwrap_or(0.0)))?;
    let remedy = match (&plan.trials_for_80, &plan.tasks_for_80) {
        (Some(size), _) => format!("{} would reach 80%", count(size.trials as usize, "trial")),
        (None, Some(size)) => format!(
            "No number of trials up to {MOST_TRIALS} reaches 80%, but {} would",
            count(size.tasks, "task")
        ),
        (None, None) => "No study of a practical size reaches 80% for that effect".to_owned(),
    };
    (power < WANTED_POWER).then(|| {
        let effect = figures::size(weakest.scale, weakest.assumed_effect);
        format!("this study is underpowered: a skill that changes `{}` by {effect} would be admitted {} of the time. {remedy}", weakest.metric, percent(power))
    })
}
