//! What `tasks check` found.

use std::fmt::Write as _;

use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, Table, paint, wrap};
use crate::suite::check::{Checked, CheckedTask, Finding};
use crate::text::{self, count};

/// More findings of one kind than this are only counted.
const SHOWN_ALIKE: usize = 5;

pub fn render(checked: &Checked) -> String {
    let mut table = Table::new(["task", "reference", "untouched", "check"]);
    for task in &checked.tasks {
        let standing = match (task.passed, task.findings.len()) {
            (false, _) => paint(BAD, "FAILED"),
            (true, 0) => paint(GOOD, "ok"),
            (true, warnings) => format!("{}, {}", paint(GOOD, "ok"), count(warnings, "warning")),
        };
        table.row([
            text::one_line(&task.name),
            grades(task, &task.reference),
            grades(task, &task.untouched),
            standing,
        ]);
    }
    let mut page = format!("{table}\n");
    let groups = checked.grouped();
    for (index, (finding, _)) in groups.iter().enumerate() {
        let alike = |groups: &[(&Finding, _)]| {
            groups
                .iter()
                .filter(|(other, _)| {
                    (other.kind, other.severity) == (finding.kind, finding.severity)
                })
                .count()
        };
        match alike(&groups[..index]) {
            earlier if earlier < SHOWN_ALIKE => page += &explain(finding),
            SHOWN_ALIKE => {
                let more = format!(
                    "and {} more of the kind `{}`; `--format json` lists all",
                    alike(&groups[index..]),
                    finding.kind
                );
                let _ = writeln!(page, "{}\n", paint(FAINT, more));
            }
            _ => {}
        }
    }
    page + &summary(checked)
}

fn grades(task: &CheckedTask, grades: &[Option<bool>]) -> String {
    let passes = grades.iter().filter(|passed| **passed == Some(true)).count();
    match grades {
        [] if task.judged => paint(FAINT, "judged"),
        [] => paint(FAINT, "not run"),
        [None] => "unfinished".into(),
        _ if passes == 0 => "fails".into(),
        _ if passes == grades.len() => "passes".into(),
        _ => format!("passes {passes} of {}", grades.len()),
    }
}

fn explain(finding: &Finding) -> String {
    let label = if finding.fails() { paint(BAD, "failed:") } else { paint(CAUTION, "warning:") };
    let help = finding.help.as_ref().map_or(String::new(), |help| {
        wrap(&format!("  {} ", paint(STRONG, "help:")), &text::visible(help)) + "\n"
    });
    format!("{label} {}\n{help}\n", text::visible(&finding.to_string()))
}

fn summary(checked: &Checked) -> String {
    let (all, suite) =
        (count(checked.tasks.len(), "task"), text::one_line(&checked.suite.to_string_lossy()));
    let failed = checked.tasks.iter().filter(|task| !task.passed).count();
    match (checked.passed(), failed) {
        (true, _) if checked.against_skill => {
            format!("{} {suite}: {all} checked, also against the skill", paint(GOOD, "PASSED"))
        }
        (true, _) => format!(
            "{} {suite}: {all} checked; `--study NAME` also looks for the skill in them",
            paint(GOOD, "PASSED")
        ),
        (false, 0) => format!("{} {suite}: its shared files are at fault", paint(BAD, "FAILED")),
        (false, _) => format!("{} {suite}: {failed} of {all} cannot be used", paint(BAD, "FAILED")),
    }
}
