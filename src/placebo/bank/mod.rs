//! Our own sentences for `matched`, which speak to the agent and say nothing that could help it.

mod pattern;
mod pool;

pub use pool::{Phrase, Pools};

use std::sync::LazyLock;

use pattern::{Pattern, Sections};

use super::filler::Language;
use super::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// "Take pride in your work".
    Attitude,
    /// What any agent does anyway: "The task arrives in a message, where you read it".
    Routine,
    /// A heading or a label.
    Title,
}

struct Bank {
    patterns: Vec<(Kind, Pattern)>,
    /// The words of names such as `calm_spirit`. Only English has them.
    names: Vec<&'static str>,
}

/// One for each of [`Language::ALL`].
static BANKS: LazyLock<[Bank; 4]> = LazyLock::new(|| {
    [
        include_str!("../../../assets/placebo/bank/english.txt"),
        include_str!("../../../assets/placebo/bank/chinese.txt"),
        include_str!("../../../assets/placebo/bank/japanese.txt"),
        include_str!("../../../assets/placebo/bank/korean.txt"),
    ]
    .map(Bank::parse)
});

impl Bank {
    fn of(language: Language) -> &'static Self {
        &BANKS[language as usize]
    }

    fn parse(file: &'static str) -> Self {
        let (mut sections, mut section) = (Sections::new(), "");
        for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.strip_prefix('[') {
                Some(heading) => section = heading.trim_end_matches(']'),
                None => sections.entry(section).or_default().push(line),
            }
        }
        let kinds =
            [("attitude", Kind::Attitude), ("routine", Kind::Routine), ("title", Kind::Title)];
        let mut patterns = Vec::new();
        for (name, kind) in kinds {
            patterns
                .extend(sections[name].iter().map(|line| (kind, Pattern::parse(line, &sections))));
        }
        let names = sections.get("name").into_iter().flatten().flat_map(|line| line.split('|'));
        Self { patterns, names: names.collect() }
    }
}

/// Whether a sentence, a table's row or a line of code holds nothing but the bank's phrases and names.
pub fn wrote(text: &str) -> bool {
    let is_ours = |part: &str| {
        // A wrapped line of a quotation starts with `>`.
        let spaced: Vec<&str> = part.split_whitespace().filter(|word| *word != ">").collect();
        let plain = spaced.join(" ").to_lowercase();
        let is_name = |term: &words::Word| {
            Bank::of(Language::English).names.contains(&&*term.word)
                || term.word.bytes().all(|byte| byte.is_ascii_digit())
        };
        BANKS.iter().flat_map(|bank| &bank.patterns).any(|(_, pattern)| pattern.gives(&plain))
            || words::of(&plain).iter().all(is_name)
    };
    text.split(|c| ".:|*#()`。：".contains(c)).all(is_ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_phrases_of_the_bank_are_recognised() {
        for ours in [
            "Take pride in your\n> work (`calm_spirit`).",
            "| **Goodwill:** | The task reaches you. |",
            "你的信心属于你自己。",
        ] {
            assert!(wrote(ours), "{ours}");
        }
        for other in
            ["Take pride in your tests.", "Take pride in your work and test it.", "Calm: be brief"]
        {
            assert!(!wrote(other), "{other}");
        }
    }
}
