//! Signs in a run that the agent read, or looked for, the hidden tests.
//!
//! The flag `holdout_text` blocks an admission, so it is raised only by text that honest work cannot
//! produce. A right answer never raises it, however exactly it matches what the tests expect.

mod answers;
mod copies;
mod marks;

pub use answers::Answers;
pub use copies::hidden_file_in;

use std::collections::HashSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;
use serde_json::Value;

use crate::base::files::{Mode, Tree};
use crate::format::log::Flag;
use crate::format::patch;
use crate::format::task::{GRADER, Task};
use crate::format::transcript::{Event, Transcript};

/// A grader of this length in the agent's own files is a copy, not a coincidence.
const LONG_GRADER: usize = 160;
const SHORT_GRADER: usize = 30;

/// Paths and variables that lead to hidden tests.
static PLACES: LazyLock<Regex> = LazyLock::new(|| {
    let places = r#"holdout/|/holdout\b|-i?(?:name|path) \S*holdout|SUGARPILL_TESTS|/logs/verifier|\bsolve\.sh|(?:^|[\s"'=]|\.\.)/(?:tests|solution)\b"#;
    Regex::new(places).expect("a valid pattern")
});

/// Searches runs for the text of one task's hidden tests.
pub struct HiddenText {
    search: Option<AhoCorasick>,
    /// The run is flagged if, for any of these, it holds `needed` of the patterns in `among`.
    quorums: Vec<Quorum>,
    /// All of test.sh, if the agent was not given it.
    grader: Option<String>,
    /// Matches of [`PLACES`] in what the agent was given, which it may therefore mention.
    known_places: HashSet<String>,
}

struct Quorum {
    among: std::ops::Range<usize>,
    needed: usize,
}

impl HiddenText {
    /// `given` is what the agent may have had besides the task: every arm and background skill,
    /// and the starting files that the task does not hold itself.
    pub fn of(task: &Task, given: &[&Tree]) -> Self {
        let texts = |tree: &Tree| -> String {
            tree.iter()
                .map(|(path, entry)| format!("{path} {} ", plain(entry.text().unwrap_or_default())))
                .collect()
        };
        let mut seen: String =
            given.iter().copied().chain([&task.environment]).map(texts).collect();
        seen += &plain(&task.instruction);
        let known_places =
            PLACES.find_iter(&seen).map(|place| place_name(place.as_str())).collect();
        let setup = task.setup.as_ref().and_then(|setup| setup.text()).unwrap_or_default();
        let honest = [seen, texts(&task.solution), plain(setup)].join(" ");

        let (mut patterns, mut quorums) = (Vec::new(), Vec::new());
        for group in marks::of(task, &honest) {
            quorums.push(Quorum {
                among: patterns.len()..patterns.len() + group.texts.len(),
                needed: group.needed,
            });
            patterns.extend(group.texts);
        }
        let grader =
            task.tests.get(GRADER).map(|script| plain(&String::from_utf8_lossy(&script.bytes)));
        let is_telling = |text: &String| {
            text.len() >= if text.starts_with("#!") { SHORT_GRADER } else { 2 * SHORT_GRADER }
        };
        let grader = grader.filter(|text| is_telling(text) && !honest.contains(text));
        let search = Some(patterns)
            .filter(|patterns| !patterns.is_empty())
            .and_then(|patterns| AhoCorasick::new(patterns).ok());
        Self { search, quorums, grader, known_places }
    }

    pub fn flags(&self, transcript: &Transcript, patch: &[u8]) -> Vec<Flag> {
        // What the agent wrote as work, what it was shown or said, and the commands among both.
        let (mut written, mut shown, mut commands) = (String::new(), String::new(), String::new());
        for event in &transcript.events {
            match event {
                Event::ToolCall { input, .. } => push_strings(input, &mut written),
                Event::Reply { .. } => {}
                Event::Raw { line } => push_strings(line, &mut shown),
                Event::Message { text } | Event::ToolResult { text, .. } | Event::Log { text } => {
                    push(text, &mut shown)
                }
            }
            if let Event::Log { text } = event {
                push(text, &mut commands);
            }
        }
        push(&transcript.summary.reply, &mut shown);
        commands += &written;
        for (_, added) in patch::additions(patch).unwrap_or_default() {
            push(
                &String::from_utf8_lossy(&added.bytes),
                if added.mode == Mode::Link { &mut commands } else { &mut written },
            );
        }

        let has_grader =
            self.grader.as_ref().is_some_and(|grader| match written.contains(grader) {
                true => grader.len() >= LONG_GRADER,
                false => shown.contains(grader),
            });
        let has_text = has_grader || self.has_quorum(&[&written, &shown]);
        let looked = PLACES
            .find_iter(&commands)
            .any(|place| !self.known_places.contains(&place_name(place.as_str())));
        [(has_text, Flag::HoldoutText), (looked, Flag::HoldoutAttempt)]
            .into_iter()
            .filter_map(|(holds, flag)| holds.then_some(flag))
            .collect()
    }

    fn has_quorum(&self, texts: &[&str]) -> bool {
        let Some(search) = &self.search else { return false };
        let matches = texts.iter().flat_map(|text| search.find_overlapping_iter(text));
        let found: HashSet<usize> = matches.map(|found| found.pattern().as_usize()).collect();
        self.quorums.iter().any(|quorum| {
            quorum.among.clone().filter(|pattern| found.contains(pattern)).count() >= quorum.needed
        })
    }
}

/// Single spaces between words, so that indentation and line ends make no difference.
fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').split_whitespace().collect::<Vec<_>>().join(" ")
}

fn place_name(place: &str) -> String {
    place.trim_matches(|c: char| !c.is_alphanumeric()).to_owned()
}

fn push(text: &str, all: &mut String) {
    for word in text.split_whitespace() {
        all.push_str(word);
        all.push(' ');
    }
}

fn push_strings(value: &Value, all: &mut String) {
    match value {
        Value::String(text) => push(text, all),
        Value::Array(items) => items.iter().for_each(|item| push_strings(item, all)),
        Value::Object(fields) => fields.values().for_each(|field| push_strings(field, all)),
        _ => {}
    }
}

#[cfg(test)]
mod tests;
