//! Verdicts, plans and the calibration in the terminal.

pub mod calibration;
pub mod plan;
mod tables;

pub use crate::analysis::verdict::figures;

use super::terminal::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::analysis::decision::Decision;
use crate::analysis::results::UNNAMED_MODEL;
use crate::analysis::verdict::Verdict;
use crate::base::text::{count, one_line};

/// Longer lists of tasks and checks are cut short, unless all is asked for.
const ROWS_SHOWN: usize = 20;

pub fn render(verdict: &Verdict) -> String {
    render_as(verdict, false)
}

/// Lists every task and every check if `in_full`.
pub fn render_as(verdict: &Verdict, in_full: bool) -> String {
    let most_rows = if in_full { usize::MAX } else { ROWS_SHOWN };
    let mut parts = vec![heading(verdict)];
    parts.extend(verdict.withdrawn.as_ref().map(|retired| {
        let notice = "It admits nothing, whatever its runs gave below. The reason given is:";
        terminal::wrap(
            "",
            &one_line(&format!("This study was withdrawn. {notice} {}", retired.reason)),
        )
    }));
    parts.push(paragraphs("", &verdict.explanations));
    let readings = verdict.registration.iter().flat_map(|study| &study.readings);
    parts.extend(readings.map(|reading| {
        let sentence = format!("Registered reading of `{}`: {}", reading.outcome, reading.text);
        terminal::wrap("", &one_line(&sentence))
    }));
    let models = verdict.models();
    for model in models.iter().filter(|_| verdict.runs.graded > 0) {
        parts.extend(
            (models.len() > 1).then(|| paint(STRONG, format!("== {} ==", one_line(model)))),
        );
        parts.extend(tables::of_model(verdict, model, most_rows));
    }
    if !verdict.remarks.is_empty() {
        parts.push(section("Worth knowing", paragraphs("  - ", &verdict.remarks)));
    }
    parts.push(paint(FAINT, terminal::wrap("", &footing(verdict))));
    parts.join("\n\n") + "\n"
}

fn heading(verdict: &Verdict) -> String {
    let style = match verdict.decision {
        Decision::Admit => GOOD,
        Decision::Reject => BAD,
        Decision::Incomplete => CAUTION,
    };
    let reasons: Vec<&str> = verdict.reasons.iter().map(|reason| reason.as_str()).collect();
    let reasons =
        if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) };
    let outcome = match verdict.withdrawn.is_some() {
        true => paint(CAUTION, "withdrawn"),
        false => paint(style, verdict.decision) + &reasons,
    };
    let (label, second_line) = match &verdict.registration {
        Some(study) => {
            (if study.audit { "  [audit]" } else { "" }, format!("Claim: {}", study.claim))
        }
        None => (
            "  [exploratory]",
            "Nothing was registered before these runs, so this is never a receipt.".into(),
        ),
    };
    format!(
        "{}: {outcome}{label}\n{}",
        paint(STRONG, one_line(&verdict.study)),
        terminal::wrap("", &one_line(&second_line)),
    )
}

fn footing(verdict: &Verdict) -> String {
    let (runs, look) = (&verdict.runs, &verdict.look);
    let mut facts = vec![format!("{} of {} graded", runs.graded, count(runs.planned, "run"))];
    facts.extend((runs.ungraded > 0).then(|| format!("{} ungraded", runs.ungraded)));
    facts.push(format!("{} void", runs.void));
    if let [model] = verdict.models()[..]
        && model != UNNAMED_MODEL
    {
        facts.push(format!("model {}", one_line(model)));
    }
    if let Some(study) = &verdict.registration {
        facts.push(format!("cost {}", figures::dollars(study.spent_usd)));
        facts.push(format!("attempt {}", study.attempt));
    }
    facts.extend((look.of > 1).then(|| format!("look {} of {}", look.number, look.of)));
    facts.push(format!("level {}", verdict.level));
    facts.join(", ")
}

fn section(title: &str, body: impl ToString) -> String {
    format!("{}\n{}", paint(STRONG, title), body.to_string().trim_end())
}

fn paragraphs(bullet: &str, sentences: &[String]) -> String {
    let wrapped: Vec<String> =
        sentences.iter().map(|text| terminal::wrap(bullet, &one_line(text))).collect();
    wrapped.join(if bullet.is_empty() { "\n\n" } else { "\n" })
}
