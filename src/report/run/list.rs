//! A study's runs, a line each.

use super::account::Mark;
use crate::base::text::{count, one_line};
use crate::format::log::Run;
use crate::format::study::StudyName;
use crate::receipt::failures;
use crate::report::failures::in_words;
use crate::report::terminal::{BAD, CAUTION, FAINT, GOOD, Table, paint};

/// The width that a line has, so that it fits a terminal.
const COLUMNS: usize = 80;

pub fn render(study: &StudyName, runs: &[&Run]) -> String {
    if runs.is_empty() {
        return format!("{study} has no such run.");
    }
    let widest = runs.iter().map(|run| run.id.len()).max().unwrap_or(0);
    let room = COLUMNS.saturating_sub(widest + "  ".len() * 3 + "ungraded".len());
    let mut table = Table::new(["run", "result", "why"]);
    for run in runs {
        table.row([one_line(&run.id), mark(run), shortened(&why(run), room.max(20))]);
    }
    let hint =
        format!("{}. `sugarpill show {study}/RUN` shows one in full.", count(runs.len(), "run"));
    format!("{table}\n{}", paint(FAINT, hint))
}

pub fn mark(run: &Run) -> String {
    let mark = Mark::of(run);
    let style = match mark {
        Mark::Passed => GOOD,
        Mark::Failed => BAD,
        Mark::Ungraded | Mark::Void => CAUTION,
    };
    paint(style, mark)
}

/// The failed checks of a failed run, unless something else went wrong first.
fn why(run: &Run) -> String {
    if run.passed() != Some(false) {
        return String::new();
    }
    let checks = run.failed_checks();
    match failures::causes(run, None).first() {
        Some(failures::Cause::Check(_)) | None => one_line(&checks.join(", ")),
        Some(other) => in_words(other),
    }
}

fn shortened(text: &str, room: usize) -> String {
    if text.chars().count() <= room {
        return text.to_owned();
    }
    text.chars().take(room - 3).chain("...".chars()).collect()
}
