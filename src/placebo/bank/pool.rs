//! The phrases of the bank that one skill's placebos may use, measured and sorted by length.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};

use super::{Bank, Kind};
use crate::base::rng::Rng;
use crate::placebo::filler::Language;
use crate::placebo::length::{self, Size};
use crate::placebo::words::{self, Mechanism};

/// With fewer usable patterns of sentences than this, a placebo would keep saying the same things.
const MIN_PATTERNS: usize = 12;
const MIN_NAMES: usize = 8;

pub struct Phrase {
    /// In lower case, and without a full stop.
    pub text: String,
    /// As it stands in a sentence, after a space.
    pub size: Size,
    pub kind: Kind,
    /// Which of its bank's patterns gave it.
    pub pattern: usize,
}

/// Both lists have the phrases with the fewest words first.
pub struct Pool {
    pub sentences: Vec<Phrase>,
    pub titles: Vec<Phrase>,
}

/// A skill's pool for each language, made when it is first needed.
pub struct Pools<'a> {
    skill_text: &'a str,
    skill_terms: HashSet<u64>,
    declared: &'a Mechanism,
    seed: u64,
    /// How often each pattern is drawn. A longer skill needs more different sentences.
    draws: usize,
    pools: [OnceCell<Pool>; 4],
    /// The words of names, each with the tokens that it adds to the end of one.
    pub names: Vec<(&'static str, isize)>,
}

impl<'a> Pools<'a> {
    pub fn new(skill_text: &'a str, declared: &'a Mechanism, seed: u64) -> Self {
        let terms = words::of(skill_text);
        let mut pools = Self {
            skill_text,
            skill_terms: terms.iter().filter(|term| term.is_content).map(|term| term.key).collect(),
            declared,
            seed,
            draws: (terms.len() / 40).clamp(8, 120),
            pools: Default::default(),
            names: Vec::new(),
        };
        let mut names = Bank::of(Language::English).names.clone();
        names.retain(|name| declared.find(name).is_empty());
        if names.iter().filter(|name| !pools.is_the_skills(name, true)).count() >= MIN_NAMES {
            names.retain(|name| !pools.is_the_skills(name, true));
        }
        let measured = |name| (name, length::tokens(&format!("_{name}")) as isize);
        pools.names = names.into_iter().map(measured).collect();
        pools
    }

    pub fn of(&self, language: Language) -> &Pool {
        self.pools[language as usize].get_or_init(|| Pool {
            sentences: self.phrases(language, |kind| kind != Kind::Title, MIN_PATTERNS),
            titles: self.phrases(language, |kind| kind == Kind::Title, MIN_PATTERNS / 2),
        })
    }

    /// Outside English, the text between choices is mostly particles, which every skill has.
    fn is_the_skills(&self, text: &str, is_choice: bool) -> bool {
        if text.is_ascii() {
            words::of(text)
                .iter()
                .any(|term| term.is_content && self.skill_terms.contains(&term.key))
        } else {
            is_choice && text.chars().count() > 1 && self.skill_text.contains(text)
        }
    }

    /// Phrases without the skill's words, or with them if it has so many that too few are left.
    fn phrases(
        &self,
        language: Language,
        is_wanted: fn(Kind) -> bool,
        least: usize,
    ) -> Vec<Phrase> {
        let usable = |avoids_the_skill: bool| -> Vec<_> {
            let may_use = |text: &str, is_choice| {
                self.declared.find(text).is_empty()
                    && !(avoids_the_skill && self.is_the_skills(text, is_choice))
            };
            let patterns = Bank::of(language).patterns.iter().enumerate();
            patterns
                .filter(|(_, (kind, _))| is_wanted(*kind))
                .filter_map(|(index, (kind, pattern))| {
                    Some((index, *kind, pattern.restricted(&may_use, false)?))
                })
                .collect()
        };
        let patterns =
            Some(usable(true)).filter(|left| left.len() >= least).unwrap_or_else(|| usable(false));
        let (mut rng, mut phrases) = (Rng::new(self.seed, &["placebo", "bank"]), Vec::new());
        for (index, kind, pattern) in patterns {
            let mut texts = BTreeSet::new();
            for _ in 0..self.draws {
                let mut pieces = Vec::new();
                pattern.draw(&mut rng, &mut pieces);
                // "You are calm and calm".
                let repeats = (1..pieces.len()).any(|at| pieces[..at].contains(&pieces[at]));
                texts.extend((!repeats).then(|| pieces.concat()));
            }
            let space = if language.has_spaces() { " " } else { "" };
            phrases.extend(texts.into_iter().map(|text| Phrase {
                size: Size::of(&format!("{space}{text}")),
                text,
                kind,
                pattern: index,
            }));
        }
        phrases.sort_by_key(|phrase| phrase.size.words);
        phrases
    }
}
