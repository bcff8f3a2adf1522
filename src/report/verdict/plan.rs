//! A plan in the terminal.

use super::{figures, paragraphs, section};
use crate::base::text::{count, one_line};
use crate::format::study::rule::Direction;
use crate::report::terminal::{self, CAUTION, GOOD, STRONG, Table, paint};
use crate::rule::plan::{BUDGET_SHARE, MOST_TASKS, MOST_TRIALS, Plan, Size, WANTED_POWER};

pub fn render(plan: &Plan) -> String {
    let mut parts = vec![heading(plan), power(plan), expense(plan)];
    parts.extend(plan.power.map(|_| sizes(plan)));
    let mut assumptions = plan.assumptions.clone();
    assumptions.push("The skill costs no accuracy.".into());
    parts.push(section("Assuming", paragraphs("  - ", &assumptions)));
    parts.join("\n\n")
}

fn heading(plan: &Plan) -> String {
    let power = match plan.power {
        Some(power) => paint(
            if power >= WANTED_POWER { GOOD } else { CAUTION },
            format!("{} power", figures::power(power)),
        ),
        None => paint(CAUTION, "unknown power"),
    };
    let mut factors = vec![
        count(plan.tasks, "task"),
        count(plan.trials as usize, "trial"),
        count(plan.arms, "arm"),
    ];
    factors.extend((plan.models > 1).then(|| count(plan.models, "model")));
    let mut facts = vec![factors.join(" x "), format!("unit {}", plan.unit)];
    facts.extend((plan.attempt > 1).then(|| format!("attempt {}", plan.attempt)));
    if let [first, _, ..] = plan.look_blocks[..] {
        facts.push(format!("{} looks from block {first} on", plan.looks.len()));
    }
    facts.push(format!("rule {}, level {}", u32::from(plan.rule), plan.level));
    let title = paint(STRONG, plan.study.as_deref().unwrap_or("plan"));
    let mut lines = vec![format!("{title}: {power}"), terminal::wrap("", &facts.join(", "))];
    if let Some(budget) = plan.budget_usd {
        let sentence = format!(
            "This is the best design that {} can finish with {} to spare. To use it, give the suite {} \
             and write `trials: {}`.",
            figures::dollars(Some(budget)),
            figures::percent(1.0 - BUDGET_SHARE),
            count(plan.tasks, "task"),
            plan.trials,
        );
        lines.push(terminal::wrap("", &sentence));
    }
    lines.join("\n")
}

fn power(plan: &Plan) -> String {
    let several = plan.models > 1;
    let headings =
        ["metric", ">assumed effect", ">power", ">minimum", ">power", ">smallest effect with 80%"];
    let mut table = Table::new(several.then_some("model").into_iter().chain(headings));
    let chance = |power: Option<f64>| power.map_or("unknown".into(), figures::power);
    for outlook in &plan.primaries {
        let sign = if outlook.direction == Direction::Increase { 1.0 } else { -1.0 };
        let change = |size: f64| figures::change(outlook.scale, sign * size);
        let cells = [
            one_line(&outlook.metric),
            change(outlook.assumed_effect),
            chance(outlook.power),
            change(outlook.minimum_effect),
            chance(outlook.power_at_minimum),
            outlook
                .smallest_effect
                .map_or(if outlook.power.is_some() { "none" } else { "unknown" }.into(), change),
        ];
        table.row(several.then(|| one_line(&outlook.model)).into_iter().chain(cells));
    }
    section("Chance of admission", table)
}

fn expense(plan: &Plan) -> String {
    let runs = &plan.runs;
    let cost = plan.cost_usd.as_ref();
    let mut table = Table::new(["case", ">runs", ">cost"]);
    let mut add = |case: &str, runs: usize, cost: Option<f64>| {
        table.row([case.into(), runs.to_string(), figures::dollars(cost)])
    };
    if plan.looks.len() > 1 {
        add("expected, with the assumed effect", runs.expected, cost.map(|cost| cost.expected));
        add(
            "expected, with a useless skill",
            runs.expected_if_useless,
            cost.map(|cost| cost.expected_if_useless),
        );
    }
    add(
        if plan.looks.len() > 1 { "worst case" } else { "always, with one look" },
        runs.worst_case,
        cost.map(|cost| cost.worst_case),
    );
    section("Runs and cost", table)
}

fn sizes(plan: &Plan) -> String {
    let mut table = Table::new(["design", ">tasks", ">trials", ">power", ">runs", ">cost"]);
    let options = [
        ("fewest trials", &plan.trials_for_80, MOST_TRIALS as usize),
        ("fewest tasks", &plan.tasks_for_80, MOST_TASKS),
    ];
    for (label, size, most) in options {
        match size {
            Some(Size { tasks, trials, power, runs, cost_usd }) => {
                table.row([
                    label.into(),
                    tasks.to_string(),
                    trials.to_string(),
                    figures::power(*power),
                    runs.to_string(),
                    figures::dollars(*cost_usd),
                ]);
            }
            None => table.row([format!("{label}: none up to {most}")]),
        }
    }
    section("To reach 80% power", table)
}
