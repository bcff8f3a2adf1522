//! Whether two texts are mostly the same, judged by the runs of three words that they share.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{MAIN_FILE, Skill};
use crate::base::text::is_han_or_kana;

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

    /// The triples of all of a skill's text, wherever it is kept.
    pub fn of_all(skill: &Skill) -> Self {
        let triples = Self::of(&skill.all_text());
        if triples.0.is_empty() { Self::of_body(skill) } else { triples }
    }

    fn of(text: &str) -> Self {
        Self(in_order(text).into_iter().collect())
    }

    pub fn resembles(&self, other: &Self) -> bool {
        is_most(self.0.intersection(&other.0).count(), self.0.len(), other.0.len())
    }
}

/// The hash of each run of three words. In a script without spaces, each character is a word.
fn in_order(text: &str) -> Vec<u64> {
    let mut spaced = String::new();
    for c in text.to_lowercase().chars() {
        match c {
            _ if !c.is_alphanumeric() => spaced.push(' '),
            _ if is_han_or_kana(c) => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    spaced.split_whitespace().collect::<Vec<_>>().windows(3).map(hash).collect()
}

impl Skill {
    /// The body and every bundled text. A licence is left out, since unrelated skills share one.
    fn all_text(&self) -> String {
        let is_licence = |path: &str, text: &str| {
            path.to_lowercase().starts_with("licen") && text.to_lowercase().contains("copyright")
        };
        let bundled = self.files.iter().filter(|(path, _)| *path != MAIN_FILE);
        let texts =
            bundled.filter_map(|(path, entry)| entry.text().filter(|it| !is_licence(path, it)));
        [self.body()].into_iter().chain(texts).collect::<Vec<_>>().join("\n")
    }
}

/// A skill's text, ready to be compared with its other versions.
pub struct Wording {
    body: Vec<u64>,
    all: Vec<u64>,
    triples: Triples,
}

impl Wording {
    pub fn of(skill: &Skill) -> Self {
        let all = in_order(&skill.all_text());
        Self { body: in_order(skill.body()), triples: Triples(all.iter().copied().collect()), all }
    }

    /// The share of its words that come from `old`, if most do: in all its text, and in its
    /// `SKILL.md` too, since unrelated skills may share their other files.
    pub fn share_from(&self, old: &Self) -> Option<f64> {
        let (all, body) = (old.holds(&self.all), old.holds(&self.body));
        (all >= 0.5 && (body >= 0.5 || self.body == old.body)).then_some(all)
    }

    /// Whether over half of this version is gone from `new`, and other text has taken its place:
    /// in the whole skill, or in its `SKILL.md`. Cutting, adding or moving text replaces nothing.
    pub fn is_replaced_by(&self, new: &Self) -> bool {
        let is_swapped = |old: &[u64], come: &[u64]| new.holds(old) < 0.5 && self.holds(come) < 0.5;
        (self.all != new.all && is_swapped(&self.all, &new.all))
            || (self.body != new.body && is_swapped(&self.body, &new.body))
    }

    /// The share of a text's words that stand in a triple which this skill has.
    fn holds(&self, text: &[u64]) -> f64 {
        let (mut words, mut end) = (0, 0);
        for (start, _) in text.iter().enumerate().filter(|(_, it)| self.triples.0.contains(it)) {
            words += start + 3 - end.max(start);
            end = start + 3;
        }
        words as f64 / (text.len() + 2) as f64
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

    fn wording(body: &str, guide: &str) -> Wording {
        let files = [(MAIN_FILE, body), ("guide.md", guide)]
            .map(|(name, text)| (name, crate::base::files::Entry::file(text)));
        Wording::of(&Skill::from_tree(files.into_iter().collect(), "a").unwrap())
    }

    #[test]
    fn only_other_text_in_the_place_of_most_replaces_a_skill() {
        let text = |word: &str, words: usize| {
            (0..words).map(|it| format!("{word}{it} ")).collect::<String>()
        };
        let (body, guide) = (text("a", 20), text("b", 100));
        let old = wording(&body, &guide);
        assert!(!old.is_replaced_by(&wording(&text("a", 5), "")));
        assert!(!old.is_replaced_by(&wording(&(text("c", 500) + &body), &guide)));
        assert!(!old.is_replaced_by(&wording("Read the guide first.", &(guide.clone() + &body))));
        let other = wording(&text("c", 20), &guide);
        assert!(old.is_replaced_by(&other));
        assert_eq!(other.share_from(&old), None);
    }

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
