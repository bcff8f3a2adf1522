//! Finding passages of a text that may not be copied, however they are wrapped or numbered.

use std::ops::Range;

use super::{Edit, WITHHELD};
use crate::base::text::{self, Shingles};

/// Shorter runs are phrases and templates, which an agent is meant to repeat in its work.
const WORDS: usize = 12;

#[derive(Clone, Default)]
pub struct Passages(Shingles);

impl Passages {
    pub fn add(&mut self, text: &[u8]) {
        self.0.add(&words(text).1, WORDS);
    }

    pub fn find(&self, text: &[u8]) -> Vec<Edit> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let (places, words) = words(text);
        let known = words.windows(WORDS).enumerate().filter(|(_, run)| self.0.contains(run));
        known.map(|(at, _)| (places[at].start..places[at + WORDS - 1].end, WITHHELD)).collect()
    }
}

/// Each word's place and bytes. Only letters count, since tools add line numbers and escapes.
fn words(text: &[u8]) -> (Vec<Range<usize>>, Vec<&[u8]>) {
    let is_letter = |before, c: char| c.is_alphabetic() && !(before == '\\' && "nrt".contains(c));
    let places = text::words_by(text, is_letter, |c| c >= '\u{2e80}');
    let words = places.iter().map(|place| &text[place.clone()]).collect();
    (places, words)
}
