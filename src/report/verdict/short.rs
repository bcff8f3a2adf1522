//! A study's verdict on one screen.

use super::tables::{name, outcome_in_short};
use super::{figures, heading, opening, paragraphs, text_range};
use crate::base::text::{count, one_line};
use crate::format::collection::LOGS;
use crate::receipt::verdict::{Purpose, Verdict};
use crate::report::publish::control_in_words;
use crate::report::terminal::{self, FAINT, Table, paint};
use crate::rule::decision::{Decision, Reason};

const EXPLANATIONS_SHOWN: usize = 3;

pub fn render(verdict: &Verdict) -> String {
    let shown = verdict.explanations.iter().take(EXPLANATIONS_SHOWN);
    let shown: Vec<String> =
        shown.map(|sentence| terminal::wrap("", &one_line(sentence))).collect();
    let other_remarks = verdict.remarks.iter().filter(|remark| !verdict.cautions.contains(remark));
    let more = match verdict.explanations.len() - shown.len() + other_remarks.count() {
        0 => String::new(),
        more => format!(", and {}", count(more, "more remark")),
    };
    let mut parts = opening(verdict, shown.join("\n"));
    parts.extend(
        (verdict.runs.graded > 0).then(|| effects(verdict).to_string().trim_end().to_owned()),
    );
    parts.extend(text_ranges(verdict));
    parts.extend((!verdict.cautions.is_empty()).then(|| paragraphs("  - ", &verdict.cautions)));
    let rest =
        format!("`sugarpill verdict {} --all` shows each task and check{more}.", verdict.study);
    parts.push(paint(
        FAINT,
        [footing(verdict), rest].map(|line| terminal::wrap("", &line)).join("\n"),
    ));
    parts.join("\n\n") + "\n"
}

/// What was run and paid, with anything out of the ordinary.
fn footing(verdict: &Verdict) -> String {
    let runs = &verdict.runs;
    let models: Vec<String> = verdict.models().into_iter().map(one_line).collect();
    let mut text = format!("{} on {}", count(runs.graded, "run"), figures::list(&models));
    let study = verdict.registration.as_ref();
    text += &match study.and_then(|study| study.spent_usd) {
        Some(usd) => format!(", for {}", figures::dollars(Some(usd))),
        None => ", cost unknown".into(),
    };
    if runs.ungraded > 0 {
        text += &format!(", and {} more not graded yet", runs.ungraded);
    }
    if runs.void > 0 {
        text += &format!(", besides {} cut off by faults that were not the agent's", runs.void);
    }
    if let Some(attempt) = study.map(|study| study.attempt).filter(|attempt| *attempt > 1) {
        text += &format!(". This is attempt {attempt} at the skill, so the bar is higher");
    }
    text + "."
}

/// The skill beside the placebo texts, once the study is over.
fn text_ranges(verdict: &Verdict) -> impl Iterator<Item = String> {
    let is_decided = verdict.decision != Decision::Incomplete;
    verdict.text_ranges.iter().filter(move |_| is_decided).map(text_range::render)
}

/// Only the decision, the effects and the first reason against it, so that two verdicts fit on one screen.
pub fn render_brief(verdict: &Verdict) -> String {
    let reason = verdict
        .explanations
        .first()
        .filter(|_| verdict.decision != Decision::Admit)
        .map(|sentence| terminal::wrap("", &one_line(sentence)));
    let parts = [heading(verdict), effects(verdict).to_string().trim_end().to_owned()];
    parts.into_iter().chain(reason).collect::<Vec<_>>().join("\n")
}

/// Every comparison that decides. The sentences give the intervals' levels, for which 80 columns have no room.
fn effects(verdict: &Verdict) -> Table {
    let several = verdict.models().len() > 1;
    let headings = ["metric", "against", ">change", "interval", "result"];
    let mut table = Table::new(several.then_some("model").into_iter().chain(headings));
    for found in &verdict.comparisons {
        let mut primaries = verdict.comparisons_for(Purpose::Primary);
        let is_claimed = primaries
            .any(|other| (&other.metric, &other.control) == (&found.metric, &found.control));
        let suffix = match found.role {
            Purpose::Primary => "",
            Purpose::BothLoaded => ", both loaded",
            // A guard that holds adds nothing to a primary comparison of the same numbers.
            Purpose::Guard if found.met == Some(true) && is_claimed => continue,
            Purpose::Guard => " (guard)",
            Purpose::Secondary => continue,
        };
        let cells = [
            name(&found.metric) + suffix,
            one_line(&control_in_words(&found.control)),
            figures::estimate(found.scale, &found.effect),
            figures::interval(found.scale, &found.effect),
            outcome_in_short(verdict, found),
        ];
        table.row(several.then(|| name(&found.model)).into_iter().chain(cells));
    }
    table
}

/// The command that a study's author would run next.
pub fn next_step(verdict: &Verdict) -> Option<String> {
    let study = &verdict.study;
    let step = match (verdict.decision, verdict.reasons.first()) {
        _ if verdict.withdrawn.is_some() => return None,
        _ if verdict.crash.is_some() => {
            "fix the agent with `sugarpill doctor`; `sugarpill test` then starts a new study".into()
        }
        _ if verdict.runs.graded < verdict.runs.due => {
            format!("`sugarpill run {study}` makes the runs that are missing")
        }
        (Decision::Admit, _) if !verdict.objections.is_empty() => {
            "register the claim again under another name, for today's rule to decide".into()
        }
        (Decision::Admit, _) => {
            format!("`sugarpill report` publishes the receipt, once {LOGS}/{study} is committed")
        }
        (Decision::Incomplete, _) | (_, Some(Reason::HoldoutText)) => {
            format!("`sugarpill verify {study}` lists what is wrong")
        }
        (_, Some(Reason::Underpowered | Reason::Futile)) => {
            format!("`sugarpill plan {study} --from {study}` shows the power of another attempt")
        }
        (_, Some(Reason::WithinWording)) => {
            format!(
                "`sugarpill verdict {study} --all` shows each placebo text; more tasks narrow their range"
            )
        }
        (_, Some(Reason::Ceiling)) => {
            "`sugarpill pilot` on a new study shows whether other tasks leave room".into()
        }
        (_, Some(Reason::PlaceboNotLoaded)) => {
            "register a new study with `delivery: forced`, which loads every arm".into()
        }
        _ => "`sugarpill report --html site` shows the runs of all arms side by side".into(),
    };
    Some(terminal::wrap("", &format!("Next: {step}.")))
}
