//! Clauses of an exact number of words, from the words that one study may use.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::lexicon::{Language, Part};
use crate::base::rng::Rng;
use crate::placebo::length;

/// A class with fewer words than this would repeat itself too often.
const MIN_CLASS: usize = 3;
/// The steps from the commonest words to the rarest.
pub const RARITIES: usize = 11;

#[derive(Clone, Copy)]
pub struct FillerWord {
    pub text: &'static str,
    pub words: usize,
    pub tokens: usize,
    pub is_noun: bool,
}

/// Words of one kind and length, those with the fewest tokens first.
#[derive(Clone)]
pub struct Class(Vec<FillerWord>);

impl Class {
    fn new(mut words: Vec<FillerWord>) -> Self {
        words.sort_by_key(|word| word.tokens);
        Self(words)
    }

    /// A `rarity` of 0 gives a word of the fewest tokens, and one of [`RARITIES`] one of more.
    pub fn draw(&self, rarity: usize, rng: &mut Rng) -> FillerWord {
        let common = self.0.partition_point(|word| word.tokens == self.0[0].tokens);
        let (common, rare) = self.0.split_at(common);
        let from = if !rare.is_empty() && rng.below(RARITIES) < rarity { rare } else { common };
        from[rng.below(from.len())]
    }
}

/// The ways to fill one place of a pattern, by their number of words.
type Choices = BTreeMap<usize, Class>;

pub struct Grammar {
    /// Each pattern's places, and the lengths that it can have.
    patterns: Vec<(Vec<Choices>, RangeInclusive<usize>)>,
    pub joins: Vec<FillerWord>,
    /// Nouns of one word, if any may be used.
    pub nouns: Option<Class>,
}

impl Grammar {
    pub fn new(language: Language, may_use: &dyn Fn(&str) -> bool) -> Self {
        let lexicon = language.lexicon();
        let word = |text: &'static str, is_literal: bool, is_noun| {
            let spaced = if language.has_spaces() && !is_literal {
                format!(" {text}")
            } else {
                text.trim_end().to_owned()
            };
            FillerWord {
                text,
                words: length::words(text),
                tokens: length::tokens(&spaced),
                is_noun,
            }
        };
        let mut classes = BTreeMap::new();
        for (name, texts) in &lexicon.classes {
            let is_noun = matches!(*name, "noun" | "nouns" | "weather" | "ground");
            let mut usable: Vec<&str> =
                texts.iter().copied().filter(|text| may_use(text)).collect();
            if *name == "noun" && usable.len() < 4 * MIN_CLASS {
                let spare = lexicon.classes.get("spare").into_iter().flatten().copied();
                usable.extend(
                    spare
                        .chain(lexicon.names.iter().map(String::as_str))
                        .filter(|text| may_use(text)),
                );
            }
            if usable.len() >= MIN_CLASS {
                classes.insert(
                    *name,
                    choices(usable.into_iter().map(|text| word(text, false, is_noun))),
                );
            }
        }
        let place = |part: &Part| match part {
            Part::Class(name) => classes.get(name).cloned(),
            Part::Literal(text) => {
                // A Korean particle is written onto the word before it.
                let is_particle = language.has_spaces() && !text.is_ascii();
                let literal = word(text, true, false);
                may_use(text).then(|| {
                    choices([FillerWord {
                        words: if is_particle { 0 } else { literal.words },
                        ..literal
                    }])
                })
            }
        };
        let patterns = lexicon
            .patterns
            .iter()
            .filter_map(|pattern| pattern.iter().map(place).collect::<Option<Vec<_>>>());
        let nouns =
            classes.values().filter_map(|choices| choices.get(&1)).flat_map(|class| &class.0);
        let nouns: Vec<FillerWord> = nouns.filter(|word| word.is_noun).copied().collect();
        Self {
            patterns: patterns
                .map(|places| (lengths(&places), places))
                .map(|(lengths, places)| (places, lengths))
                .collect(),
            joins: lexicon
                .joins
                .iter()
                .filter(|text| may_use(text))
                .map(|text| word(text, true, false))
                .collect(),
            nouns: (!nouns.is_empty()).then(|| Class::new(nouns)),
        }
    }

    /// The words of the longest clause that reads naturally.
    pub fn longest(&self) -> usize {
        self.patterns
            .iter()
            .map(|(_, lengths)| (lengths.start() + lengths.end()) / 2)
            .max()
            .unwrap_or(1)
    }

    /// A clause of exactly `words` words, unless this draw finds none.
    pub fn clause(
        &self,
        mut words: usize,
        rarity: usize,
        rng: &mut Rng,
    ) -> Option<Vec<FillerWord>> {
        let fitting = || self.patterns.iter().filter(|(_, lengths)| lengths.contains(&words));
        let (places, _) = fitting().nth(rng.below(fitting().count()))?;
        let mut clause: Vec<FillerWord> = Vec::with_capacity(places.len());
        for (index, place) in places.iter().enumerate() {
            let class = if place.len() == 1 {
                place.values().next()?
            } else {
                let rest = lengths(&places[index + 1..]);
                let possible = || {
                    place
                        .iter()
                        .filter(|(own, _)| **own <= words && rest.contains(&(words - **own)))
                };
                possible().nth(rng.below(possible().count()))?.1
            };
            let mut word = class.draw(rarity, rng);
            if word.words > 0 && clause.iter().any(|earlier| earlier.text == word.text) {
                word = class.draw(rarity, rng);
            }
            words = words.checked_sub(word.words)?;
            clause.push(word);
        }
        (words == 0).then_some(clause)
    }
}

fn choices(words: impl IntoIterator<Item = FillerWord>) -> Choices {
    let mut by_length: BTreeMap<usize, Vec<FillerWord>> = BTreeMap::new();
    for word in words {
        by_length.entry(word.words).or_default().push(word);
    }
    by_length.into_iter().map(|(length, words)| (length, Class::new(words))).collect()
}

fn lengths(places: &[Choices]) -> RangeInclusive<usize> {
    let shortest = places.iter().filter_map(|place| place.keys().next()).sum();
    shortest..=places.iter().filter_map(|place| place.keys().next_back()).sum()
}
