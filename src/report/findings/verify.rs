//! `verify` in a terminal.

use anstyle::Style;

use super::paragraphs;
use crate::base::text::{count, one_line};
use crate::receipt::standing::{Label, Verification};
use crate::receipt::verify::{Edited, Options, Receipt, Standing};
use crate::report::terminal::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::rule::decision::Decision;

pub fn render(verification: &Verification, options: &Options) -> String {
    let studies = &verification.studies;
    if studies.is_empty() {
        return "No study is registered yet.".to_owned();
    }
    let mut lines = Vec::new();
    for study in studies {
        let receipt = &study.receipt;
        lines.push(headline(receipt, &outcome(receipt, study.label)));
        let (label, style) =
            if receipt.standing == Standing::Invalid { ("fault", BAD) } else { ("amiss", CAUTION) };
        lines.extend(paragraphs(label, style, &receipt.faults));
        if let Some(Edited { path, edit }) = &receipt.edited {
            let words =
                format!("{path} differs from the tested bytes in {}", count(edit.words, "word"));
            lines.push(terminal::wrap(
                &format!("  {} ", paint(CAUTION, "edited:")),
                &one_line(&words),
            ));
            lines.extend(
                edit.diff.lines().map(|line| format!("    {}", paint(FAINT, one_line(line)))),
            );
        }
        lines.extend(remarks(receipt));
    }
    lines.push(String::new());
    let standings = [
        Standing::Valid,
        Standing::Stale,
        Standing::Unfinished,
        Standing::Withdrawn,
        Standing::Invalid,
    ];
    let tally = standings.map(|standing| {
        (verification.receipts().filter(|receipt| receipt.standing == standing).count(), standing)
    });
    let tally: Vec<_> = tally
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, standing)| format!("{number} {standing}"))
        .collect();
    lines.push(paint(STRONG, format!("{}.", tally.join(", "))));
    let skipped = match (options.thorough, options.regrader.is_some()) {
        (_, true) => return lines.join("\n"),
        (true, _) => "Grades were read from the logs: `--regrade` runs the hidden tests again.",
        _ => {
            "Placebos, flags and grades were taken as logged: `--thorough` and `--regrade` make them again."
        }
    };
    lines.push(paint(FAINT, skipped));
    lines.join("\n")
}

/// The standing, the name, and what the study came to.
pub fn headline(receipt: &Receipt, outcome: &str) -> String {
    let standing = format!("{:<10}", receipt.standing);
    format!(
        "{} {}  {}",
        paint(style(receipt.standing), standing),
        paint(STRONG, &receipt.study),
        outcome
    )
    .trim_end()
    .to_owned()
}

/// What a study came to: its label, or its verdict where that is no longer evidence.
pub fn outcome(receipt: &Receipt, label: Label) -> String {
    let runs = &receipt.runs;
    let on_runs = |word: &str| format!("{word} on {}", count(runs.graded, "run"));
    let mut parts = vec![match (receipt.decision(), receipt.fails_as_attempt) {
        _ if runs.logged == 0 => "no runs".to_owned(),
        (Some(Decision::Incomplete) | None, ..) => count(runs.logged, "run"),
        (_, Some(number)) => on_runs(&format!("fails as attempt {number}")),
        _ if label.is_evidence() => on_runs(label.words()),
        (Some(Decision::Admit), ..) => on_runs("its claim held"),
        (Some(Decision::Reject), ..) => on_runs("its claim did not hold"),
    }];
    parts.extend(receipt.edited.as_ref().map(|_| "edited since".to_owned()));
    let extras = [
        (runs.void, "void"),
        (runs.uncommitted, "not committed yet"),
        (runs.regraded, "graded again"),
    ];
    parts.extend(
        extras
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!("{number} {what}")),
    );
    parts.extend(Some(receipt.signatures.summary.clone()).filter(|who| !who.is_empty()));
    parts.join(", ")
}

/// All that a receipt says besides its faults.
pub fn remarks(receipt: &Receipt) -> Vec<String> {
    let reason = |reason: &str| {
        terminal::wrap(&format!("  {} ", paint(CAUTION, "reason:")), &one_line(reason))
    };
    if let Some(retirement) = receipt.retirement() {
        return vec![reason(&retirement.reason)];
    }
    [
        paragraphs("stale", CAUTION, &receipt.stale),
        paragraphs("warning", CAUTION, &receipt.warnings),
        paragraphs("not checked", STRONG, &receipt.unchecked),
    ]
    .concat()
}

fn style(standing: Standing) -> Style {
    match standing {
        Standing::Valid => GOOD,
        Standing::Invalid => BAD,
        Standing::Stale | Standing::Unfinished | Standing::Withdrawn => CAUTION,
    }
}
