//! What the lint reports.

use std::fmt;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::base::text;
use crate::error::Location;
use crate::placebo::LintRule;
use crate::placebo::leaks::{Leak, Quotation};
use crate::placebo::passage::Passage;

/// A longer sentence is shown from its start.
const MAX_SHOWN_CHARACTERS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LintFinding {
    pub rule: LintRule,
    pub severity: Severity,
    /// The placebo's file.
    pub file: String,
    /// None where the fault lies in the file as a whole.
    pub line: Option<usize>,
    pub message: String,
    /// The placebo's sentence.
    pub text: Option<String>,
    /// The skill's sentence that it echoes.
    pub skill: Option<Quotation>,
    /// From the skill's sentence to the placebo's, by words.
    pub diff: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Same(String),
    Removed(String),
    Added(String),
}

impl LintFinding {
    pub fn fails(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Hidden text fails a placebo, and is a mere warning only where the skill itself holds it.
    pub fn is_about_the_skill(&self) -> bool {
        self.rule == LintRule::Holdout && !self.fails()
    }

    pub(in crate::placebo) fn about_file(
        severity: Severity,
        rule: LintRule,
        file: &str,
        message: String,
    ) -> Self {
        Self {
            rule,
            severity,
            file: file.to_owned(),
            line: None,
            message,
            text: None,
            skill: None,
            diff: Vec::new(),
        }
    }

    /// A leak in a passage that starts on `first_line` of `file`.
    pub(super) fn of_leak(leak: Leak, passage: &Passage, file: &str, first_line: usize) -> Self {
        let sentence = passage.sentences.get(passage.sentence_at(leak.span.start));
        let text = sentence.map(|sentence| shown(&passage.text[sentence.span.clone()]));
        let skill = leak.origin.map(|origin| Quotation {
            file: origin.file.clone(),
            line: origin.line,
            text: shown(&origin.text),
        });
        Self {
            line: Some(first_line + passage.line_at(leak.span.start)),
            diff: skill
                .as_ref()
                .zip(text.as_ref())
                .map(|(skill, text)| diff(&skill.text, text))
                .unwrap_or_default(),
            text,
            skill,
            ..Self::about_file(Severity::Error, leak.rule, file, leak.message)
        }
    }
}

/// `file:line: rule: message`.
impl fmt::Display for LintFinding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place = Location(text::one_line(&self.file), self.line);
        write!(f, "{place}: {}: {}", self.rule, text::one_line(&self.message))
    }
}

fn shown(sentence: &str) -> String {
    let end =
        sentence.char_indices().nth(MAX_SHOWN_CHARACTERS).map_or(sentence.len(), |(end, _)| end);
    sentence[..end].split_whitespace().collect::<Vec<_>>().join(" ")
        + if end < sentence.len() { " ..." } else { "" }
}

fn diff(old: &str, new: &str) -> Vec<Change> {
    let words = |text| {
        str::split_inclusive(text, |c| c == ' ' || text::is_han_or_kana(c)).collect::<Vec<&str>>()
    };
    let (old, new) = (format!("{old} "), format!("{new} "));
    let (old, new) = (words(&old), words(&new));
    let diff = TextDiff::from_slices(&old, &new);
    let changes: Vec<(ChangeTag, &str)> =
        diff.iter_all_changes().map(|change| (change.tag(), change.value())).collect();
    let join = |run: &[(ChangeTag, &str)]| {
        let text = run.iter().map(|(_, word)| *word).collect();
        match run[0].0 {
            ChangeTag::Equal => Change::Same(text),
            ChangeTag::Delete => Change::Removed(text),
            ChangeTag::Insert => Change::Added(text),
        }
    };
    changes.chunk_by(|a, b| a.0 == b.0).map(join).collect()
}
