//! Finding runs of words that two texts share, whatever their case, punctuation and line breaks.

use std::ops::Range;

use crate::base::text::{self, Shingles, is_han_or_kana};

const RUN: usize = 5;

/// Every run of a few words in one text.
pub struct Passages(Shingles);

/// What a second text shares with the first.
#[derive(Debug, Default, PartialEq)]
pub struct Overlap {
    /// The longest shared passage, in the other text's bytes.
    pub longest: Range<usize>,
    /// Its length. Two Han or kana characters count as a word.
    pub words: usize,
    /// How much of the first text the other holds, from 0 to 1.
    pub share: f64,
}

impl Passages {
    pub fn of(text: &str) -> Self {
        let mut runs = Shingles::default();
        runs.add(&words(text).1, RUN);
        Self(runs)
    }

    pub fn overlap(&self, other: &str) -> Overlap {
        let ((places, words), mut overlap) = (words(other), Overlap::default());
        let (mut shared, mut start, mut longest) = (Shingles::default(), 0, 0..0);
        for (index, run) in words.windows(RUN).enumerate() {
            if !self.0.contains(run) {
                start = index + 1;
                continue;
            }
            shared.add(run, RUN);
            if index + RUN - start > longest.len() {
                longest = start..index + RUN;
            }
        }
        if let [first, .., last] = &places[longest.clone()] {
            let halves = |word: &String| if word.starts_with(is_han_or_kana) { 1 } else { 2 };
            overlap.longest = first.start..last.end;
            overlap.words = words[longest].iter().map(halves).sum::<usize>() / 2;
            overlap.share = shared.len() as f64 / self.0.len() as f64;
        }
        overlap
    }
}

/// Each word's place, and the word in lower case.
fn words(text: &str) -> (Vec<Range<usize>>, Vec<String>) {
    let places = text::words(text.as_bytes());
    let words = places.iter().map(|place| text[place.clone()].to_lowercase()).collect();
    (places, words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passage_is_found_through_other_case_and_line_breaks() {
        let other = "Note: END every\r\nanswer with *the* house signature, please.";
        let overlap =
            Passages::of("Always end every answer with the house signature.").overlap(other);
        assert_eq!(
            (&other[overlap.longest], overlap.words, overlap.share),
            ("END every\r\nanswer with *the* house signature", 7, 0.75)
        );
    }

    #[test]
    fn text_without_spaces_is_compared_by_character() {
        assert_eq!(
            Passages::of("提交信息必须使用中文动词开头").overlap("注意：必须使用中文动词。").words,
            4
        );
    }
}
