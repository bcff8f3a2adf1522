//! A list of phrases, found in any inflection.

use std::collections::HashMap;
use std::ops::Range;

use crate::placebo::passage::span_of;
use crate::placebo::words::{self, Word};

/// Each phrase and its terms' keys, by the first of them.
pub struct PhraseList(HashMap<u64, Vec<(&'static str, Vec<u64>)>>);

impl PhraseList {
    /// `file` has phrases separated by commas or line ends, and `#` lines.
    pub fn new(file: &'static str) -> Self {
        let mut phrases: HashMap<u64, Vec<_>> = HashMap::new();
        for phrase in
            file.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.split(','))
        {
            let keys: Vec<u64> = words::of(phrase).iter().map(|term| term.key).collect();
            if let Some(first) = keys.first() {
                phrases.entry(*first).or_default().push((phrase.trim(), keys));
            }
        }
        Self(phrases)
    }

    pub fn find<'a>(
        &'a self,
        terms: &'a [Word],
    ) -> impl Iterator<Item = (&'static str, Range<usize>)> + 'a {
        (0..terms.len()).filter_map(move |start| {
            self.0.get(&terms[start].key)?.iter().find_map(|(phrase, keys)| {
                let run = terms.get(start..start + keys.len())?;
                run.iter().map(|term| &term.key).eq(keys).then(|| (*phrase, span_of(run)))
            })
        })
    }
}
