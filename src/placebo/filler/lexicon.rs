//! The words and patterns of the filler, read from a data file for each language.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::LazyLock;

use crate::base::text::is_han_or_kana;
use crate::placebo::length;
use crate::placebo::words::{self, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    English,
    Chinese,
    Japanese,
    Korean,
}

impl Language {
    pub const ALL: [Self; 4] = [Self::English, Self::Chinese, Self::Japanese, Self::Korean];

    pub fn has_spaces(self) -> bool {
        matches!(self, Self::English | Self::Korean)
    }

    /// Which of Chinese and Japanese the Han characters of a text belong to.
    pub fn of_han_in(text: &str) -> Self {
        let all = text.chars().filter(|c| is_han_or_kana(*c));
        let kana = all.clone().filter(|c| matches!(c, '\u{3041}'..='\u{30ff}')).count();
        if kana * 10 > all.count() { Self::Japanese } else { Self::Chinese }
    }

    /// The language of a text whose Han characters are in `han`. A few English names do not change it.
    pub fn of_text(text: &str, han: Self) -> Self {
        if text.is_ascii() {
            return Self::English;
        }
        let words = length::words(text);
        let characters = text.chars().filter(|c| is_han_or_kana(*c)).count();
        let korean = text.split_whitespace().filter(|word| word.contains(is_hangul)).count();
        match () {
            () if 3 * characters > words => han,
            () if 4 * korean > words => Self::Korean,
            () => Self::English,
        }
    }

    /// The filler for words in a script with spaces.
    pub fn of_word(word: &str) -> Self {
        if word.contains(is_hangul) { Self::Korean } else { Self::English }
    }

    pub fn lexicon(self) -> &'static Lexicon {
        static LEXICONS: LazyLock<[Lexicon; 4]> = LazyLock::new(|| {
            [
                include_str!("../../../assets/placebo/filler/english.txt"),
                include_str!("../../../assets/placebo/filler/chinese.txt"),
                include_str!("../../../assets/placebo/filler/japanese.txt"),
                include_str!("../../../assets/placebo/filler/korean.txt"),
            ]
            .map(Lexicon::parse)
        });
        &LEXICONS[self as usize]
    }
}

pub fn is_hangul(c: char) -> bool {
    matches!(c, '가'..='힣')
}

pub enum Part {
    Literal(&'static str),
    Class(&'static str),
}

#[derive(Default)]
pub struct Lexicon {
    pub classes: BTreeMap<&'static str, Vec<&'static str>>,
    /// Invented places, for a skill that has used up the real words.
    pub names: Vec<String>,
    pub patterns: Vec<Vec<Part>>,
    /// What may stand between two clauses.
    pub joins: Vec<String>,
}

impl Lexicon {
    fn parse(file: &'static str) -> Self {
        let (mut lexicon, mut section) = (Self::default(), "");
        for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match (line.strip_prefix('['), section) {
                (Some(heading), _) => section = heading.trim_end_matches(']'),
                (None, "patterns") => lexicon.patterns.push(pattern(line)),
                // An editor would trim a final space, so the file writes `_` for it.
                (None, "joins") => lexicon.joins.push(line.replace('_', " ")),
                (None, class) => {
                    lexicon.classes.entry(class).or_default().extend(line.split_whitespace())
                }
            }
        }
        let [starts, ends] = ["name-start", "name-end"]
            .map(|class| lexicon.classes.remove(class).unwrap_or_default());
        lexicon.names = starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")))
            .collect();
        lexicon
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.classes.values().flatten().copied().chain(self.names.iter().map(String::as_str))
    }

    fn literals(&self) -> impl Iterator<Item = &str> {
        let in_patterns = self.patterns.iter().flatten().filter_map(|part| match part {
            Part::Literal(text) => Some(*text),
            Part::Class(_) => None,
        });
        in_patterns.chain(self.joins.iter().map(String::as_str))
    }
}

fn pattern(line: &'static str) -> Vec<Part> {
    let parts = line.split(['{', '}']).enumerate().filter(|(_, text)| !text.is_empty());
    parts
        .map(|(index, text)| if index % 2 == 1 { Part::Class(text) } else { Part::Literal(text) })
        .collect()
}

/// Whether the filler could have written this term.
pub fn is_filler(term: &Word) -> bool {
    static WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let korean = Language::Korean.lexicon();
        let particles: BTreeSet<&str> =
            korean.literals().map(str::trim).filter(|text| text.starts_with(is_hangul)).collect();
        let inflected = korean
            .words()
            .flat_map(|word| particles.iter().map(move |particle| format!("{word}{particle}")));
        let all = Language::ALL
            .iter()
            .flat_map(|language| language.lexicon().words().chain(language.lexicon().literals()));
        all.flat_map(words::of).map(|term| term.word.to_string()).chain(inflected).collect()
    });
    WORDS.contains(&*term.word)
}

/// The filler's words that a text uses, in any inflection.
pub fn words_used_in(text: &str) -> BTreeSet<&'static str> {
    let stems: HashSet<_> =
        words::of(text).into_iter().filter(|term| term.is_content).map(|term| term.stem).collect();
    let has_stem = |word: &&str| words::of(word).iter().any(|term| stems.contains(&term.stem));
    let mut used: BTreeSet<&str> = Language::English.lexicon().words().filter(has_stem).collect();
    // These languages do not set words apart, so their words are looked for as they are written.
    let unspaced: String = words::fold(text)
        .split(|c: char| c.is_ascii())
        .filter(|run| !run.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    for language in [Language::Chinese, Language::Japanese, Language::Korean] {
        used.extend(language.lexicon().words().filter(|word| unspaced.contains(word)));
    }
    used
}
