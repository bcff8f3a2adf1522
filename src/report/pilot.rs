//! What a pilot shows: its passes and costs, the plan that follows from it, and any ceiling.

use super::terminal::{STRONG, Table, labelled, paint};
use crate::base::text;
use crate::format::study::StudyName;
use crate::format::trial::metric;
use crate::receipt::verdict::figures::{self, dollars};
use crate::rule::decision::Scale;
use crate::rule::plan::Plan;
use crate::study::run::pilot::Tally;
use crate::study::sequence::{Baseline, Ceiling};

pub fn render(study: &StudyName, tallies: &[Tally]) -> String {
    let mut table = Table::new(["model", "task", ">passed", ">cost"]);
    for tally in tallies {
        table.row([
            text::one_line(&tally.model),
            text::one_line(&tally.task),
            format!("{}/{}", tally.passed, tally.runs),
            dollars(tally.cost_usd),
        ]);
    }
    format!("Pilot of {study}, without the skill. These runs never count.\n\n{table}")
}

/// A plan in a few lines. `sugarpill plan` gives all of it.
pub fn forecast(plan: &Plan, pilot: &[Baseline]) -> String {
    let primaries: Vec<&Baseline> = pilot.iter().filter(|baseline| baseline.is_primary).collect();
    let mut rows =
        Vec::from_iter((!primaries.is_empty()).then(|| {
            ("so far", format!("without the skill, {}", means(primaries, plan.models > 1)))
        }));
    let mut effects: Vec<String> = (plan.primaries.iter())
        .map(|it| format!("`{}` by {}", it.metric, figures::size(it.scale, it.assumed_effect)))
        .collect();
    effects.sort();
    effects.dedup();
    rows.push((
        "chance",
        match (plan.power, plan.power_at_minimum) {
            (Some(power), Some(least)) => format!(
                "{} that it is admitted if it changes {}, and {} if only by the minimum",
                figures::power(power),
                figures::list(&effects),
                figures::power(least)
            ),
            _ => "unknown".into(),
        },
    ));
    let cases = |works: String, useless: String, most: String| {
        format!("about {works} if it works, {useless} if it does not, and at most {most}")
    };
    let runs = &plan.runs;
    rows.push((
        "runs",
        cases(
            runs.expected.to_string(),
            runs.expected_if_useless.to_string(),
            runs.worst_case.to_string(),
        ),
    ));
    let usd = |usd: f64| dollars(Some(usd));
    rows.push((
        "cost",
        match &plan.cost_usd {
            None => "unknown: the agent reports none".into(),
            Some(cost) if cost.worst_case == 0.0 => "nothing".into(),
            Some(cost) => {
                cases(usd(cost.expected), usd(cost.expected_if_useless), usd(cost.worst_case))
            }
        },
    ));
    format!("{}\n{}", paint(STRONG, "Plan"), labelled(&rows))
}

/// Why the study could not show its effect, and the metrics that could.
pub fn ceiling(ceiling: &Ceiling) -> String {
    let model = &ceiling.no_room[0].model;
    let several = ceiling.no_room.iter().any(|baseline| baseline.model != *model);
    let room = match ceiling.room.is_empty() {
        _ if ceiling.on_drafts => "The tasks were written for the skill to matter, so this model \
            may have no need of it. A model can know a published skill from its training."
            .to_owned(),
        true => "No other metric has room either.".to_owned(),
        false => format!("These metrics have room: {}.", means(&ceiling.room, false)),
    };
    format!(
        "the pilot leaves no room for the claimed effect. Without the skill, {}{}. {room}",
        means(&ceiling.no_room, several),
        if several { String::new() } else { format!(" on {model}") },
    )
}

fn means<'a>(baselines: impl IntoIterator<Item = &'a Baseline>, with_models: bool) -> String {
    let one = |Baseline { model, metric: name, mean, .. }: &Baseline| {
        let scale = if metric::is_rate(name) { Scale::Points } else { Scale::Amount };
        let model = if with_models { format!(" on {model}") } else { String::new() };
        format!("`{name}` is {}{model}", figures::value(name, scale, *mean))
    };
    text::one_line(&figures::list(&baselines.into_iter().map(one).collect::<Vec<_>>()))
}
