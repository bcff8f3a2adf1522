//! Placebos and the lint's findings, for the terminal.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::base::text::{count, one_line};
use crate::error::shown;
use crate::format::skill::MAIN_FILE;
use crate::format::skill::stored::STORED_MAIN_FILE;
use crate::placebo::{Change, LintFinding};

/// How many findings are shown. More would only repeat the point.
const MAX_SHOWN: usize = 25;

/// Each finding with its sentence, then one line on the placebo as a whole.
pub fn render(folder: &Path, findings: &[LintFinding]) -> String {
    let (folder, mut out) = (shown(folder), String::new());
    for same_sentence in findings[..findings.len().min(MAX_SHOWN)]
        .chunk_by(|a, b| (&a.file, &a.text) == (&b.file, &b.text))
    {
        for finding in same_sentence {
            let file = file_of(folder, finding);
            let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
            let label = if finding.fails() {
                paint(BAD, finding.rule)
            } else {
                paint(CAUTION, format!("{} (warning)", finding.rule))
            };
            let _ = writeln!(
                out,
                "{}{line}: {label}: {}",
                one_line(&file.to_string_lossy()),
                one_line(&finding.message)
            );
        }
        out += &evidence(same_sentence);
    }
    if findings.len() > MAX_SHOWN {
        let _ = writeln!(
            out,
            "... and {} more; `--format json` lists them all",
            findings.len() - MAX_SHOWN
        );
    }
    let standing = match findings.iter().filter(|finding| finding.fails()).count() {
        0 => paint(GOOD, "passes the lint"),
        failures => paint(BAD, format!("fails the lint with {}", count(failures, "finding"))),
    };
    out + &format!("{} {standing}\n", one_line(&folder.to_string_lossy()))
}

/// The file that a finding is about, by the name that it has on the disk.
fn file_of(folder: &Path, finding: &LintFinding) -> PathBuf {
    let file = if folder.is_file() { folder.to_owned() } else { folder.join(&finding.file) };
    let stored = file.with_file_name(STORED_MAIN_FILE);
    if file.ends_with(MAIN_FILE) && !file.exists() && stored.exists() { stored } else { file }
}

/// The sentence, and under it the skill's, with what they share picked out.
fn evidence(findings: &[LintFinding]) -> String {
    let row = |label: &str, text: &str| {
        format!("    {} {}\n", paint(FAINT, format!("{label:>7} |")), text.trim_end())
    };
    let Some(echo) = findings.iter().find(|finding| !finding.diff.is_empty()) else {
        return findings[0]
            .text
            .as_deref()
            .map(|text| row("placebo", &one_line(text)))
            .unwrap_or_default();
    };
    let (mut ours, mut theirs) = (String::new(), String::new());
    // The brackets are those of `git diff --word-diff`, and say the same without colour.
    let marked = |[opening, closing]: [&str; 2], words: &str| {
        paint(FAINT, format!("{opening}{}{closing}", one_line(words.trim_end())))
            + &words[words.trim_end().len()..]
    };
    for change in &echo.diff {
        match change {
            Change::Same(words) => {
                let words =
                    paint(STRONG, one_line(words.trim_end())) + &words[words.trim_end().len()..];
                ours += &words;
                theirs += &words;
            }
            Change::Removed(words) => theirs += &marked(["[-", "-]"], words),
            Change::Added(words) => ours += &marked(["{+", "+}"], words),
        }
    }
    row("placebo", &ours) + &row("skill", &theirs)
}
