//! What `analyze` read, as it is printed before the verdict.

use super::terminal::{CAUTION, STRONG, Table, paint, wrap};
use crate::analyze::{Inventory, UNNAMED_MODEL};
use crate::base::text::{count, one_line, shortened};
use crate::receipt::verdict::figures;

/// How many rows of a table, or sentences of a kind, are printed without `--all`.
const SHOWN: usize = 12;
/// An arm's name may be a whole prompt.
const NAME_CHARS: usize = 48;

pub fn render(read: &Inventory, in_full: bool) -> String {
    let most = if in_full { usize::MAX } else { SHOWN };
    let mut page = format!("{}\n", paint(STRONG, heading(read)));
    if read.runs > 0 {
        page += &arms(read, most);
    }
    if read.summaries.iter().any(|summary| !read.has_arm(&summary.arm)) {
        page += &summaries(read, most);
    }
    let labels = [paint(CAUTION, "left out:"), paint(CAUTION, "unequal:"), "note:".to_owned()];
    for (label, sentences) in labels.iter().zip([&read.left_out, &read.unequal, &read.remarks]) {
        for sentence in sentences.iter().take(most) {
            page += &format!("{}\n", wrap(&format!("  {label} "), &one_line(sentence)));
        }
        page += &more(sentences.len(), most);
    }
    page
}

fn heading(read: &Inventory) -> String {
    let tools = figures::list(&Vec::from_iter(read.tools.iter().map(ToString::to_string)));
    if read.runs == 0 {
        return format!("Read no runs ({tools}), only these claims");
    }
    let trials = match read.trials {
        [fewest, most] if fewest == most => count(most, "trial"),
        [fewest, most] => format!("{fewest} to {most} trials"),
    };
    let (runs, files) = (count(read.runs, "run"), count(read.files, "file"));
    format!("Read {runs} from {files} ({tools}): {}, {trials}", count(read.tasks, "task"))
}

fn arms(read: &Inventory, most: usize) -> String {
    let rows = || read.arms.iter().take(most);
    let summary = |arm: &str| read.summaries.iter().find(|summary| summary.arm == arm);
    let is_rate = read.arms.iter().all(|arm| arm.mean_score.is_none_or(|score| score <= 1.0));
    let score =
        |value: Option<f64>| value.map_or(figures::NONE.into(), |value| figure(value, is_rate));
    let is_shown = [
        true,
        read.arms.iter().any(|arm| arm.model != UNNAMED_MODEL),
        true,
        true,
        true,
        true,
        true,
        rows().any(|arm| arm.mean_score.is_some()),
        rows().any(|arm| summary(&arm.arm).is_some()),
    ];
    let shown = |cells: [String; 9]| {
        cells.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell))
    };
    let headings = [
        "arm",
        "model",
        ">tasks",
        ">runs",
        ">passed",
        ">void",
        ">ungraded",
        ">score",
        ">its summary",
    ];
    let mut table = Table::new(shown(headings.map(String::from)));
    for arm in rows() {
        table.row(shown([
            short(&arm.arm),
            short(&arm.model),
            arm.tasks.to_string(),
            arm.runs.to_string(),
            arm.passed.to_string(),
            arm.void.to_string(),
            arm.ungraded.to_string(),
            score(arm.mean_score),
            score(summary(&arm.arm).map(|summary| summary.value)),
        ]));
    }
    table.to_string() + &more(read.arms.len(), most)
}

/// The figures that have no runs behind them.
fn summaries(read: &Inventory, most: usize) -> String {
    let mut table = Table::new(["arm without runs", "figure", ">claimed"]);
    let claims = Vec::from_iter(read.summaries.iter().filter(|one| !read.has_arm(&one.arm)));
    for summary in claims.iter().take(most) {
        let value = figure(summary.value, (0.0..=1.0).contains(&summary.value));
        table.row([short(&summary.arm), short(&summary.metric), value]);
    }
    table.to_string() + &more(claims.len(), most)
}

fn figure(value: f64, is_rate: bool) -> String {
    if is_rate { format!("{:.1}%", value * 100.0) } else { figures::significant(value, 3) }
}

fn more(all: usize, shown: usize) -> String {
    if all > shown {
        format!("  and {} more; `--all` lists them\n", all - shown)
    } else {
        String::new()
    }
}

fn short(name: &str) -> String {
    shortened(&one_line(name), NAME_CHARS)
}
