//! Remarks on the numbers, whether or not they come from a registered study.

use super::{Remarks, stopping};
use crate::base::text::count;
use crate::format::study::rule::Unit;
use crate::format::trial::{Role, metric};
use crate::receipt::verdict::assemble::Assembly;
use crate::receipt::verdict::figures;
use crate::receipt::verdict::record::{
    Bound, Comparison, Purpose, SingleTrials, TaskResult, Verdict,
};
use crate::rule::decision::Decision;
use crate::rule::decision::comparisons::as_gain;
use crate::rule::decision::pool::FEWEST_TEXTS;
use crate::rule::figures::about;

pub fn on_numbers(assembly: &Assembly, verdict: &Verdict) -> Remarks {
    let several = assembly.sample.models.len() > 1;
    let on = |models: &[&str]| {
        if several { format!(" on {}", figures::names(models)) } else { String::new() }
    };
    let mut remarks = stopping::remarks(assembly, verdict);
    if let models @ [_, ..] = &assembly.without_placebo()[..] {
        remarks.caution([format!(
            "No placebo was run{}, so a gain from this skill cannot be told from a gain that any text \
             of its length would give.",
            on(models)
        )]);
    }
    if let models @ [_, ..] = &assembly.without_bar()[..] {
        remarks.caution([format!(
            "There are fewer than {FEWEST_TEXTS} placebo texts{}, so the luck of wording is not allowed for: \
             a text with no mechanism can beat another by luck alone.",
            on(models)
        )]);
    }
    if let models @ [_, ..] = &assembly.with_only_copies()[..] {
        remarks.caution([format!(
            "Every trial of a task gave the same patch and reply{}. Repeats add nothing, so each task \
             counts once.",
            on(models)
        )]);
    }
    if !assembly.ruling.is_over {
        return remarks;
    }
    let primaries: Vec<&Comparison> = verdict.comparisons_for(Purpose::Primary).collect();
    for model in primaries.chunk_by(|a, b| a.model == b.model) {
        let gaps = gaps(model).filter(|_| verdict.decision != Decision::Incomplete);
        remarks.note(gaps.map(|remark| about(&model[0].model, several, &remark)));
        let narrow = these_tasks_only(model).filter(|_| verdict.decision == Decision::Admit);
        remarks.note(narrow.map(|remark| about(&model[0].model, several, &remark)));
    }
    for model in verdict.tasks.chunk_by(|a, b| a.model == b.model) {
        let judges_passes =
            assembly.rule.primary.iter().any(|primary| primary.metric == metric::PASS);
        remarks.note(
            bounds(model, judges_passes).map(|remark| about(&model[0].model, several, &remark)),
        );
    }
    let unsteady =
        verdict.single_trials.iter().filter(|trials| trials.another_winner + trials.tied > 0);
    remarks.note(unsteady.map(|trials| about(&trials.model, several, &other_winners(trials))));
    remarks.note(cheapest(verdict).filter(|_| verdict.decision == Decision::Admit));
    remarks
}

fn gaps(primaries: &[&Comparison]) -> Option<String> {
    let worst = primaries
        .iter()
        .filter(|primary| primary.missing > 0)
        .max_by_key(|primary| primary.missing)?;
    Some(format!(
        "the comparison of `{}` against `{}` leaves out {} for lack of a run or a value.",
        worst.metric,
        worst.control,
        count(worst.missing, "block")
    ))
}

/// Says so if the effect is certain on the registered tasks, but not across tasks.
fn these_tasks_only(primaries: &[&Comparison]) -> Option<String> {
    let weakest = primaries.iter().find(|primary| {
        let across = primary.direction.and_then(|way| as_gain(primary.across_tasks, way).interval);
        primary.unit == Unit::Block && across.is_none_or(|[worst, _]| worst <= 0.0)
    })?;
    let why = match weakest.across_tasks.interval {
        None => "there are too few for an interval across tasks".to_owned(),
        Some(_) => format!(
            "across tasks, the interval of `{}` against `{}` holds zero ({})",
            weakest.metric,
            weakest.control,
            figures::interval(weakest.scale, &weakest.across_tasks)
        ),
    };
    Some(format!(
        "the verdict speaks only for the {} measured: {why}.",
        count(weakest.tasks.total(), "task")
    ))
}

fn bounds(tasks: &[TaskResult], judges_passes: bool) -> Option<String> {
    let at = |bound| tasks.iter().filter(|task| task.bound == Some(bound)).count();
    // Where the claim is about something else, passing every time is just what is wanted.
    let ceiling = if judges_passes { at(Bound::Ceiling) } else { 0 };
    let found = [
        (ceiling, "at the ceiling (every run passed)"),
        (at(Bound::Floor), "at the floor (no run passed)"),
    ];
    let parts = found.iter().filter(|(number, _)| *number > 0).map(|(number, place)| {
        format!(
            "{number} of {} {} {place}",
            count(tasks.len(), "task"),
            if *number == 1 { "is" } else { "are" }
        )
    });
    let parts: Vec<String> = parts.collect();
    (!parts.is_empty()).then(|| {
        format!("{}. Such a task cannot tell the arms' pass rates apart.", figures::list(&parts))
    })
}

fn other_winners(trials: &SingleTrials) -> String {
    let SingleTrials { metric, winner, trials, another_winner, tied, .. } = trials;
    let found = [(another_winner, "another winner"), (tied, "a tie")];
    let parts = found.iter().filter(|(number, _)| **number > 0);
    let parts: Vec<String> =
        parts.map(|(number, what)| format!("{what} in {number} of {trials} trials")).collect();
    format!(
        "`{winner}` has the best mean `{metric}`, but a single trial would have named {}.",
        figures::list(&parts)
    )
}

fn cheapest(verdict: &Verdict) -> Option<String> {
    let model = verdict.cheapest_model.as_ref()?;
    let arm = verdict.arms.iter().find(|arm| arm.model == *model && arm.role == Role::On)?;
    Some(format!(
        "With the skill, {model} is the cheapest model within 5 points of the best pass rate: {} at {} a run.",
        figures::percent(arm.passed as f64 / arm.runs as f64),
        figures::dollars(arm.cost_usd.map(|cost| cost / arm.runs as f64)),
    ))
}
