//! Finding runs of words that two texts share, whatever their case, punctuation and line breaks.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::format::skill::is_han_or_kana;

const RUN: usize = 5;

/// Every run of a few words in one text.
pub struct Passages(HashSet<u64>);

/// What another text shares with it.
#[derive(Debug, Default, PartialEq)]
pub struct Overlap {
    /// The longest shared passage, in the other text's bytes.
    pub longest: Range<usize>,
    /// Its length. Two Han or kana characters count as a word.
    pub words: usize,
    /// How much of the first text the other holds, from 0 to 1.
    pub share: f64,
}

struct Word {
    hash: u64,
    span: Range<usize>,
    is_half: bool,
}

impl Passages {
    pub fn of(text: &str) -> Self {
        Self(words(text).windows(RUN).map(run_hash).collect())
    }

    pub fn overlap(&self, other: &str) -> Overlap {
        let (words, mut overlap) = (words(other), Overlap::default());
        let (mut shared, mut start, mut longest) = (HashSet::new(), 0, 0..0);
        for (index, hash) in words.windows(RUN).map(run_hash).enumerate() {
            if !self.0.contains(&hash) {
                start = index + 1;
                continue;
            }
            shared.insert(hash);
            if index + RUN - start > longest.len() {
                longest = start..index + RUN;
            }
        }
        if let passage @ [first, .., last] = &words[longest] {
            overlap.longest = first.span.start..last.span.end;
            overlap.words =
                passage.iter().map(|word| if word.is_half { 1 } else { 2 }).sum::<usize>() / 2;
            overlap.share = shared.len() as f64 / self.0.len() as f64;
        }
        overlap
    }
}

fn run_hash(run: &[Word]) -> u64 {
    run.iter().fold(0, |hash, word| hash.rotate_left(11) ^ word.hash)
}

fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut chars = text.char_indices().peekable();
    while let Some((start, first)) = chars.find(|(_, c)| c.is_alphanumeric()) {
        let (is_half, mut end) = (is_han_or_kana(first), start + first.len_utf8());
        while let Some((place, next)) =
            chars.next_if(|(_, c)| !is_half && c.is_alphanumeric() && !is_han_or_kana(*c))
        {
            end = place + next.len_utf8();
        }
        let mut hasher = DefaultHasher::new();
        text[start..end].to_lowercase().hash(&mut hasher);
        words.push(Word { hash: hasher.finish(), span: start..end, is_half });
    }
    words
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
