//! Splitting text into words, and finding the runs of words that two texts share.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// Where each word of letters and digits is. A Han or kana character is a word by itself.
pub fn words(text: &[u8]) -> Vec<Range<usize>> {
    words_by(text, |_, c| c.is_alphanumeric(), is_han_or_kana)
}

/// Like [`words`], with other rules. `is_in_word` gets the previous character too.
pub fn words_by(
    text: &[u8],
    is_in_word: impl Fn(char, char) -> bool,
    stands_alone: impl Fn(char) -> bool,
) -> Vec<Range<usize>> {
    let (mut words, mut offset) = (Vec::<Range<usize>>::new(), 0);
    for chunk in text.utf8_chunks() {
        let mut previous = ' ';
        for (at, c) in chunk.valid().char_indices() {
            let range = offset + at..offset + at + c.len_utf8();
            let joins = !stands_alone(c) && !stands_alone(previous);
            match words.last_mut() {
                _ if !is_in_word(previous, c) => {}
                Some(word) if joins && word.end == range.start => word.end = range.end,
                _ => words.push(range),
            }
            previous = c;
        }
        offset += chunk.valid().len() + chunk.invalid().len();
    }
    words
}

/// Whether a character is a word by itself, as in Chinese and Japanese.
pub fn is_han_or_kana(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30fa}' | '\u{30fc}' | '\u{3400}'..='\u{4dbf}'
        | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9d}' | '\u{20000}'..='\u{323af}')
}

/// A set of runs of consecutive words, kept as hashes.
#[derive(Clone, Default)]
pub struct Shingles(HashSet<u64>);

impl Shingles {
    /// Adds every run of `length` words.
    pub fn add(&mut self, words: &[impl Hash], length: usize) {
        self.0.extend(words.windows(length).map(hash));
    }

    pub fn contains(&self, run: &[impl Hash]) -> bool {
        self.0.contains(&hash(run))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn hash(run: &[impl Hash]) -> u64 {
    let mut hasher = DefaultHasher::new();
    run.hash(&mut hasher);
    hasher.finish()
}
