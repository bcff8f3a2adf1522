//! How long a text is, in words and in tokens.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{Add, Sub};

use serde::Serialize;

use crate::base::text::is_han_or_kana;

/// The tokenizer's time grows with the square of a run without spaces, so longer runs are cut.
const MAX_RUN_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Length {
    pub words: usize,
    pub tokens: usize,
}

impl Length {
    pub fn of(text: &str) -> Self {
        Self { words: words(text), tokens: tokens(text) }
    }

    /// Whether a placebo of this length passes the lint, with a little to spare.
    pub fn is_tolerable(self, skill: Self) -> bool {
        is_within(self.words, skill.words, 5, 2) && is_within(self.tokens, skill.tokens, 14, 6)
    }

    /// Whether a generated placebo of this length is as near to `skill` as we promise.
    pub fn matches(self, skill: Self) -> bool {
        is_within(self.words, skill.words, 2, 1) && is_within(self.tokens, skill.tokens, 5, 4)
    }
}

/// A length to write towards, or the difference of two.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub words: isize,
    pub tokens: isize,
    pub characters: isize,
}

impl Size {
    pub fn of(text: &str) -> Self {
        let [words, tokens, characters] =
            [words(text), tokens(text), text.chars().count()].map(usize::cast_signed);
        Self { words, tokens, characters }
    }

    /// How bad a difference of this size is. Words matter most, and characters least.
    pub fn miss(self) -> isize {
        30 * self.words.abs() + 12 * self.tokens.abs() + self.characters.abs()
    }

    /// The part of it that so many of its words take.
    pub fn share(self, words: isize) -> Self {
        let part = |whole: isize| whole * words / self.words.max(1);
        Self { words, tokens: part(self.tokens), characters: part(self.characters) }
    }

    fn combine(self, other: Self, by: fn(isize, isize) -> isize) -> Self {
        Self {
            words: by(self.words, other.words),
            tokens: by(self.tokens, other.tokens),
            characters: by(self.characters, other.characters),
        }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, isize::add)
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, isize::sub)
    }
}

/// Whether `count` differs from `target` by at most `percent` of it, or at most `slack`.
pub fn is_within(count: usize, target: usize, percent: usize, slack: usize) -> bool {
    let difference = count.abs_diff(target);
    difference <= slack || difference * 100 <= target * percent
}

/// Runs of non-space characters with a letter or digit. Each Han or kana character is one word.
pub fn words(text: &str) -> usize {
    let (mut count, mut is_counted) = (0, false);
    for c in text.chars() {
        if c.is_whitespace() {
            is_counted = false;
        } else if is_han_or_kana(c) {
            count += 1;
            is_counted = false;
        } else if !is_counted && c.is_alphanumeric() {
            count += 1;
            is_counted = true;
        }
    }
    count
}

/// Tokens of `o200k_base`, which stands in for every model's tokenizer and is loaded on first use.
pub fn tokens(text: &str) -> usize {
    const MAX_REMEMBERED: usize = 200_000;
    thread_local!(static SEEN: RefCell<HashMap<String, usize>> = RefCell::default());

    SEEN.with_borrow_mut(|seen| {
        let count = |word: &str| {
            if let Some(known) = seen.get(word) {
                return *known;
            }
            let tokenizer = tiktoken_rs::o200k_base_singleton();
            let count = portions(word)
                .into_iter()
                .map(|portion| tokenizer.encode_ordinary(portion).len())
                .sum();
            if seen.len() < MAX_REMEMBERED {
                seen.insert(word.to_owned(), count);
            }
            count
        };
        spaced_words(text).map(count).sum()
    })
}

/// The text cut before each space that follows a visible character, where a token always ends.
fn spaced_words(text: &str) -> impl Iterator<Item = &str> {
    let cuts = text.match_indices(' ').map(|(at, _)| at);
    let cuts = cuts.filter(|at| text[..*at].ends_with(|c: char| !c.is_whitespace()));
    let mut start = 0;
    cuts.chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

/// The text cut wherever a token and a character both end.
pub fn split_by_token(text: &str) -> Vec<&str> {
    let tokenizer = tiktoken_rs::o200k_base_singleton();
    let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
    for token in portions(text).into_iter().flat_map(|portion| tokenizer.encode_ordinary(portion)) {
        end += tokenizer.decode_bytes(&[token]).map_or(0, |bytes| bytes.len());
        if let Some(piece) = text.get(start..end) {
            pieces.push(piece);
            start = end;
        }
    }
    pieces
}

fn portions(text: &str) -> Vec<&str> {
    if text.len() <= MAX_RUN_BYTES {
        return vec![text];
    }
    let (mut portions, mut start, mut run_start, mut in_space) = (Vec::new(), 0, 0, false);
    for (at, c) in text.char_indices() {
        if c.is_whitespace() != in_space {
            (run_start, in_space) = (at, !in_space);
        } else if at - run_start > MAX_RUN_BYTES {
            portions.push(&text[start..at]);
            (start, run_start) = (at, at);
        }
    }
    portions.push(&text[start..]);
    portions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_no_word_and_each_han_character_is_one() {
        assert_eq!(words("## Two words | --- |"), 2);
        assert_eq!(words("**使用**git提交。"), 5);
        assert_eq!(words("쿼리 최적화"), 2);
    }

    #[test]
    fn counting_word_by_word_gives_the_tokenizers_own_count() {
        let text =
            "# It's  a\ttest: `a.b`, 1234 ... \n\n    | x |\u{a0} 错误 处理 (don't) /path \n";
        assert_eq!(tokens(text), tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len());
    }

    #[test]
    fn token_pieces_add_up_to_the_text() {
        let text = "错误处理と鬱蒼たる森".repeat(60);
        assert_eq!(split_by_token(&text).concat(), text);
    }
}
