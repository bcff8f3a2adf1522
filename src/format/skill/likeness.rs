//! Whether two texts are mostly the same, judged by the runs of three words that they share.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Skill, is_han_or_kana};

/// The hash of each run of three words in a text.
pub struct Triples(BTreeSet<u64>);

impl Triples {
    /// The triples of a skill's body. A body of fewer than three words matches only itself.
    pub fn of_body(skill: &Skill) -> Self {
        let mut triples = Self::of(skill.body());
        if triples.0.is_empty() {
            let body = skill.body().trim();
            triples.0.insert(hash(&[if body.is_empty() { skill.text() } else { body }]));
        }
        triples
    }

    /// In a script without spaces, each character counts as a word.
    fn of(text: &str) -> Self {
        let mut spaced = String::new();
        for c in text.to_lowercase().chars() {
            match c {
                _ if !c.is_alphanumeric() => spaced.push(' '),
                _ if is_han_or_kana(c) => spaced.extend([' ', c, ' ']),
                _ => spaced.push(c),
            }
        }
        Self(spaced.split_whitespace().collect::<Vec<_>>().windows(3).map(hash).collect())
    }

    pub fn resembles(&self, other: &Self) -> bool {
        is_most(self.0.intersection(&other.0).count(), self.0.len(), other.0.len())
    }
}

fn hash(words: &[&str]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(words)
}

/// Measured against the shorter text, so that padding a skill does not make it a new one.
fn is_most(shared: usize, ours: usize, theirs: usize) -> bool {
    2 * shared >= ours.min(theirs)
}

/// Finds the texts that resemble another one, and looks only at those that share a triple with it.
#[derive(Default)]
pub struct TripleIndex {
    holders: HashMap<u64, Vec<usize>>,
    sizes: HashMap<usize, usize>,
}

impl TripleIndex {
    pub fn insert(&mut self, key: usize, text: &Triples) {
        text.0.iter().for_each(|triple| self.holders.entry(*triple).or_default().push(key));
        self.sizes.insert(key, text.0.len());
    }

    /// The key of each text that resembles `text`.
    pub fn resembling(&self, text: &Triples) -> BTreeSet<usize> {
        let mut shared: HashMap<usize, usize> = HashMap::new();
        for key in text.0.iter().filter_map(|triple| self.holders.get(triple)).flatten() {
            *shared.entry(*key).or_default() += 1;
        }
        shared.retain(|key, shared| is_most(*shared, text.0.len(), self.sizes[key]));
        shared.into_keys().collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_index_finds_what_comparing_every_pair_would(
            texts in prop::collection::vec("([abc] ){3,12}", 1..8),
        ) {
            let texts: Vec<_> = texts.iter().map(|text| Triples::of(text)).collect();
            let mut index = TripleIndex::default();
            texts.iter().enumerate().for_each(|(key, text)| index.insert(key, text));
            let alike = (0..texts.len()).filter(|key| texts[*key].resembles(&texts[0]));
            prop_assert_eq!(index.resembling(&texts[0]), alike.collect::<BTreeSet<_>>());
        }
    }
}
