//! Our own sentences for the wordings, which speak to the agent and say nothing that could help it.
//!
//! `assets/placebo/bank/README.md` describes a bank's file.

mod pattern;
mod recognition;
mod register;

pub use pattern::Setting;
pub use recognition::wrote;
pub use register::{Register, subject_words_in};

use std::collections::{BTreeMap, HashSet};

use pattern::{Given, Pattern};

use super::filler::Language;

/// How many facts a topic has besides its name.
pub const FACTS: usize = 6;

/// A topic's name, then its facts.
pub type Row = [&'static str; FACTS + 1];

/// Where a pattern may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Title,
    Opening,
    /// A heading that names its topic.
    Heading,
    /// A heading that names none.
    Theme,
    /// A sentence on any topic.
    Anywhere,
    /// A sentence on one topic.
    About {
        topic: usize,
        /// Whether it makes sense only after the entry before it.
        goes_on: bool,
    },
}

/// One line of a bank.
pub struct Entry {
    pub place: Place,
    pub pattern: Pattern,
    pub fewest_words: isize,
    pub most_words: isize,
    /// About how often it can be used before it repeats itself.
    pub variety: isize,
    /// The columns of a [`Row`] that it names, a bit for each.
    pub columns: u8,
    openings: u128,
}

pub struct Bank {
    /// What each column of `topics` is called.
    pub labels: Row,
    pub topics: Vec<Row>,
    pub entries: Vec<Entry>,
    /// Every label, name and fact in lower case, also as a [`key`].
    facts: HashSet<String>,
}

impl Bank {
    fn parse(file: &'static str, language: Language) -> Self {
        let mut sections: Vec<(&str, Vec<&'static str>)> = Vec::new();
        for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match (line.strip_prefix('['), sections.last_mut()) {
                (None, Some((_, lines))) => lines.push(line),
                (heading, _) => {
                    sections.push((heading.unwrap_or(line).trim_end_matches(']'), Vec::new()))
                }
            }
        }
        let lines_of = |wanted: &'static str| {
            sections
                .iter()
                .filter(move |(name, _)| *name == wanted)
                .flat_map(|(_, lines)| lines.iter().copied())
        };
        let row = |line: &'static str| {
            Row::try_from(Vec::from_iter(line.split(" | "))).expect("a name and six facts")
        };
        let mut topics: Vec<Row> = lines_of("topics").map(row).collect();
        let labels = topics.remove(0);

        let mut named = BTreeMap::new();
        for (column, label) in labels.into_iter().enumerate() {
            named.insert(
                label,
                Pattern::Given(Given::Fact(column), topics.iter().map(|row| row[column]).collect()),
            );
        }
        for (number, (name, texts)) in
            lines_of("cast").filter_map(|line| line.split_once(" = ")).enumerate()
        {
            named.insert(name, Pattern::Given(Given::Cast(number), texts.split('|').collect()));
        }
        for (name, line) in lines_of("choices").filter_map(|line| line.split_once(" = ")) {
            let choice = Pattern::parse(line, &|name| named.get(name).cloned());
            named.insert(name, choice);
        }

        let mut entries = Vec::new();
        for (section, lines) in &sections {
            for line in lines {
                let Some(place) = Place::of(section, line, &topics) else { break };
                let pattern =
                    Pattern::parse(line.trim_start_matches("+ "), &|name| named.get(name).cloned());
                entries.push(Entry::new(place, pattern, language));
            }
        }
        let cells = topics.iter().chain([&labels]).flatten();
        let facts = cells
            .flat_map(|cell| [cell.to_lowercase(), key(cell), key(cell).replace('-', " ")])
            .collect();
        Self { labels, topics, entries, facts }
    }

    /// A topic's row. A bank with fewer topics than the English one starts again.
    pub fn topic(&self, number: usize) -> &Row {
        &self.topics[number % self.topics.len()]
    }
}

impl Place {
    fn of(section: &str, line: &str, topics: &[Row]) -> Option<Self> {
        Some(match section {
            "title" => Self::Title,
            "opening" => Self::Opening,
            "heading" if line == "{label}" => Self::Theme,
            "heading" => Self::Heading,
            "sentences" => Self::Anywhere,
            _ => {
                let name = section.strip_prefix("about ")?;
                let topic =
                    topics.iter().position(|row| row[0] == name).expect("a topic of the bank");
                Self::About { topic, goes_on: line.starts_with("+ ") }
            }
        })
    }
}

impl Entry {
    fn new(place: Place, pattern: Pattern, language: Language) -> Self {
        let extent = pattern.extent();
        let last_word = isize::from(language.has_spaces());
        Self {
            place,
            fewest_words: extent.least + last_word,
            most_words: extent.most + last_word,
            variety: (extent.written / extent.most.max(1)).max(1),
            columns: pattern.facts(),
            openings: pattern.openings(),
            pattern,
        }
    }
}

/// A topic's name as it is written in code, in a link or for a file: `good-humour`.
pub fn key(name: &str) -> String {
    name.trim_start_matches("the ").to_lowercase().replace(' ', "-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::rng::Rng;
    use crate::placebo::leaks::PhraseList;
    use crate::placebo::words;

    /// Some texts of every entry of every bank.
    fn samples() -> Vec<String> {
        let mut rng = Rng::new(0, &[]);
        let mut texts = Vec::new();
        for language in Language::ALL {
            for entry in Register::ALL.iter().flat_map(|register| &register.bank(language).entries)
            {
                for topic in 0..entry.variety.min(24).unsigned_abs() {
                    let mut pieces = Vec::new();
                    entry.pattern.draw(Setting { topic, cast: topic }, &mut rng, &mut pieces);
                    texts.push(pieces.concat());
                }
            }
        }
        texts
    }

    #[test]
    fn the_lint_recognises_whatever_a_bank_gives() {
        let unknown: Vec<String> = samples().into_iter().filter(|text| !wrote(text)).collect();
        assert_eq!(unknown, [""; 0]);
    }

    #[test]
    fn no_bank_speaks_of_what_could_help_with_a_task() {
        let helpful = PhraseList::new(
            "short, brief, concise, simple, minimal, small, scope, test, check, verify, \
            review, tool, format, ask, careful, thorough, detail, code, bug, file",
        );
        let mut found = samples();
        found.retain(|text| helpful.find(&words::of(text)).next().is_some());
        assert_eq!(found, [""; 0]);
    }
}
