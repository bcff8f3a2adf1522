//! The five kinds of text that people write for an agent without giving it a method.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::Bank;
use crate::base::rng::Rng;
use crate::placebo::filler::Language;
use crate::placebo::words;

/// One bank in each language. The register of a craft guide has a bank for each of two crafts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    PepTalk,
    Persona,
    Values,
    Garden,
    Dairy,
    Account,
}

const CRAFTS: [Register; 2] = [Register::Garden, Register::Dairy];

macro_rules! banks {
    ($language:literal: $($name:literal),*) => {
        [$(include_str!(concat!("../../../assets/placebo/bank/", $language, "/", $name, ".txt"))),*]
    };
}

/// By [`Language`], then by [`Register`]. Only English has the second craft.
static FILES: [[&str; 6]; 4] = [
    banks!("english": "pep-talk", "persona", "values", "garden", "dairy", "account"),
    banks!("chinese": "pep-talk", "persona", "values", "garden", "garden", "account"),
    banks!("japanese": "pep-talk", "persona", "values", "garden", "garden", "account"),
    banks!("korean": "pep-talk", "persona", "values", "garden", "garden", "account"),
];

impl Register {
    pub const ALL: [Self; 6] =
        [Self::PepTalk, Self::Persona, Self::Values, Self::Garden, Self::Dairy, Self::Account];

    /// How many registers a study has.
    pub const COUNT: usize = 5;

    /// The register of a study's text, counted from 0. After the fifth they start again.
    pub fn of_text(number: usize, craft: Self) -> Self {
        [Self::PepTalk, Self::Persona, Self::Values, craft, Self::Account][number % Self::COUNT]
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::PepTalk => "a pep talk",
            Self::Persona => "an expert's persona",
            Self::Values => "a team's values",
            Self::Garden | Self::Dairy => "another craft's rules",
            Self::Account => "what any agent does",
        }
    }

    /// The craft that has least to do with a skill and with the `avoided` words of its tasks.
    pub fn craft(skill_text: &str, avoided: &[String], language: Language, mut rng: Rng) -> Self {
        if language != Language::English {
            return Self::Garden;
        }
        let mut used = subject_words_in(skill_text);
        used.extend(avoided.iter().map(String::as_str));
        let overlap = |craft: &Self| craft.subject().filter(|word| used.contains(word)).count();
        let mut crafts = CRAFTS;
        rng.shuffle(&mut crafts);
        crafts.into_iter().min_by_key(overlap).unwrap_or(Self::Garden)
    }

    pub fn bank(self, language: Language) -> &'static Bank {
        static BANKS: [[OnceLock<Bank>; 6]; 4] = [const { [const { OnceLock::new() }; 6] }; 4];
        BANKS[language as usize][self as usize]
            .get_or_init(|| Bank::parse(self.file(language), language))
    }

    fn file(self, language: Language) -> &'static str {
        FILES[language as usize][self as usize]
    }

    fn subject(self) -> impl Iterator<Item = &'static str> {
        let lines = self.file(Language::English).lines();
        lines
            .skip_while(|line| *line != "[subject]")
            .skip(1)
            .take(1)
            .flat_map(str::split_whitespace)
    }
}

/// The words of any craft's subject that a text uses, in any inflection.
pub fn subject_words_in<'a>(text: &str) -> Vec<&'a str> {
    let keys: HashSet<u64> = words::of(text).iter().map(|term| term.key).collect();
    let is_used = |word: &&str| words::of(word).iter().any(|term| keys.contains(&term.key));
    CRAFTS
        .into_iter()
        .flat_map(Register::subject)
        .filter(is_used)
        .map(|word| -> &'a str { word })
        .collect()
}
