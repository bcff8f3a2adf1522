//! Runs of words from a text that may not be copied, however they are wrapped or numbered.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::{Edit, WITHHELD};

/// The shortest run that is blanked. Shorter ones are phrases that an agent is meant to repeat.
const WORDS: usize = 12;

#[derive(Clone, Default)]
pub struct Passages(HashSet<u64>);

impl Passages {
    pub fn add(&mut self, text: &[u8]) {
        self.0.extend(runs(text).into_iter().map(|(_, hash)| hash));
    }

    pub fn find(&self, text: &[u8]) -> Vec<Edit> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let known = runs(text).into_iter().filter(|(_, hash)| self.0.contains(hash));
        known.map(|(range, _)| (range, WITHHELD)).collect()
    }
}

fn runs(text: &[u8]) -> Vec<(Range<usize>, u64)> {
    let hash = |run: &[Range<usize>]| {
        let mut hasher = DefaultHasher::new();
        run.iter().for_each(|word| text[word.clone()].hash(&mut hasher));
        hasher.finish()
    };
    words(text).windows(WORDS).map(|run| (run[0].start..run[WORDS - 1].end, hash(run))).collect()
}

/// Splits into words of letters, to skip line numbers. In Chinese and Japanese each character is one.
fn words(text: &[u8]) -> Vec<Range<usize>> {
    let (mut words, mut offset) = (Vec::<Range<usize>>::new(), 0);
    for chunk in text.utf8_chunks() {
        let mut previous = ' ';
        for (at, letter) in chunk.valid().char_indices() {
            let is_escape = previous == '\\' && matches!(letter, 'n' | 'r' | 't');
            let range = offset + at..offset + at + letter.len_utf8();
            let joins = letter < '\u{2e80}' && previous < '\u{2e80}';
            match words.last_mut() {
                _ if is_escape || !letter.is_alphabetic() => {}
                Some(word) if joins && word.end == range.start => word.end = range.end,
                _ => words.push(range),
            }
            previous = letter;
        }
        offset += chunk.valid().len() + chunk.invalid().len();
    }
    words
}
