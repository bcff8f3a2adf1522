//! Verdicts, plans and the calibration in the terminal.

pub mod calibration;
pub mod plan;
mod short;
mod tables;
mod text_range;

pub use crate::receipt::verdict::figures;
pub use short::{next_step, render_brief};

use super::terminal::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::analyze::UNNAMED_MODEL;
use crate::base::text::{count, one_line};
use crate::receipt::verdict::Verdict;
use crate::rule::decision::Decision;

/// Results from elsewhere show this many tasks and checks, unless all is asked for.
const ROWS_SHOWN: usize = 20;

/// A study's verdict on one screen. Results from elsewhere get their tables, since they are being explored.
pub fn render(verdict: &Verdict) -> String {
    if verdict.exploratory { with_tables(verdict, ROWS_SHOWN) } else { short::render(verdict) }
}

/// The verdict with every table, task, check and remark.
pub fn render_all(verdict: &Verdict) -> String {
    with_tables(verdict, usize::MAX)
}

/// The heading, any withdrawal, these explanations, and the registered readings.
fn opening(verdict: &Verdict, explanations: String) -> Vec<String> {
    let mut parts = vec![heading(verdict)];
    parts.extend(verdict.withdrawn.as_ref().map(|retired| {
        let notice = "It admits nothing, whatever its runs gave below. The reason given is:";
        terminal::wrap(
            "",
            &one_line(&format!("This study was withdrawn. {notice} {}", retired.reason)),
        )
    }));
    parts.push(explanations);
    let readings = verdict.registration.iter().flat_map(|study| &study.readings);
    parts.extend(readings.map(|reading| {
        let sentence = format!("Registered reading of `{}`: {}", reading.outcome, reading.text);
        terminal::wrap("", &one_line(&sentence))
    }));
    parts
}

fn with_tables(verdict: &Verdict, most_rows: usize) -> String {
    let mut parts = opening(verdict, paragraphs("", &verdict.explanations));
    let models = verdict.models();
    for model in models.iter().filter(|_| verdict.runs.graded > 0) {
        parts.extend(
            (models.len() > 1).then(|| paint(STRONG, format!("== {} ==", one_line(model)))),
        );
        parts.extend(tables::of_model(verdict, model, most_rows));
    }
    let cautions = verdict.cautions.iter().filter(|caution| !verdict.remarks.contains(caution));
    let remarks: Vec<String> = cautions.chain(&verdict.remarks).cloned().collect();
    if !remarks.is_empty() {
        parts.push(section("Worth knowing", paragraphs("  - ", &remarks)));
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
    let runs = &verdict.runs;
    let look = &verdict.look;
    let is_sequential = look.of > 1 && verdict.rule.closes_controls();
    let cap = if is_sequential { "at most " } else { "" };
    let mut facts = vec![format!("{} of {cap}{} graded", runs.graded, count(runs.planned, "run"))];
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
    facts.push(format!("rule {}", u32::from(verdict.rule)));
    // Where controls close one by one, each comparison has the level of its own look.
    facts.extend((!is_sequential).then(|| format!("level {}", verdict.level)));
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
