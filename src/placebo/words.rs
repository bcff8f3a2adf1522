//! Splits text into terms, which compare equal whatever their case, inflection or encoding.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::base::text::is_han_or_kana;

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| listed(include_str!("../../assets/placebo/stop-words.txt")).collect());

/// Cyrillic and Greek letters that pass for Latin ones, and the letters they pass for.
const LOOKALIKES: (&str, &str) = ("авекмнорстухіјѕԁԛԝαβεικνορτυχ", "abekmhopctyxijsdqwabeikvoptux");

/// The words of a data file, without its `#` lines.
pub(super) fn listed(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}

/// A run of letters and digits, or one Han or kana character.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// In lower case and NFKC, without invisible characters.
    pub word: Arc<str>,
    pub stem: Arc<str>,
    /// A hash of the stem, the same on every machine.
    pub key: u64,
    /// Whether it is not a stop word.
    pub is_content: bool,
    /// In half terms: 2, or 1 for a Han or kana character.
    pub weight: usize,
    /// Its bytes in the text.
    pub span: Range<usize>,
}

/// The terms of a text, in order.
pub fn of(text: &str) -> Vec<Word> {
    let (mut terms, mut start) = (Vec::new(), None);
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let stands_alone = !c.is_ascii() && is_han_or_kana(c);
        let is_letter = c.is_alphanumeric() && !stands_alone && !is_invisible(c);
        if is_letter {
            start.get_or_insert(at);
        } else if c.is_ascii() || !(is_invisible(c) || is_combining_mark(c)) {
            terms.extend(start.take().map(|start| term(text, start..at, 2)));
            terms.extend(stands_alone.then(|| term(text, at..at + c.len_utf8(), 1)));
        }
    }
    terms
}

fn term(text: &str, span: Range<usize>, weight: usize) -> Word {
    const MAX_REMEMBERED: usize = 100_000;
    thread_local!(static SEEN: RefCell<HashMap<String, Word>> = RefCell::default());

    let written = &text[span.clone()];
    SEEN.with_borrow_mut(|seen| {
        if let Some(known) = seen.get(written) {
            return Word { span, ..known.clone() };
        }
        let word = fold(written);
        let stem: Arc<str> = Stemmer::create(Algorithm::English).stem(&word).into();
        let key = combine(stem.bytes().map(u64::from));
        let term = Word {
            is_content: !STOP_WORDS.contains(word.as_str()),
            stem,
            key,
            word: word.into(),
            weight,
            span,
        };
        if seen.len() < MAX_REMEMBERED {
            seen.insert(written.to_owned(), term.clone());
        }
        term
    })
}

/// One key for a sequence of them.
pub(super) fn combine(keys: impl IntoIterator<Item = u64>) -> u64 {
    keys.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash: u64, key| {
        (hash ^ key).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    })
}

/// Text in lower case and NFKC, without invisible characters or letters that only look Latin.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let folded =
        text.chars().filter(|c| !is_invisible(*c)).nfkc().collect::<String>().to_lowercase();
    if !folded.contains(|c: char| c.is_ascii_alphabetic()) {
        return folded;
    }
    let latin = |c| {
        LOOKALIKES
            .0
            .chars()
            .zip(LOOKALIKES.1.chars())
            .find(|pair| pair.0 == c)
            .map_or(c, |pair| pair.1)
    };
    folded.chars().map(latin).collect()
}

pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}')
}

/// The terms of a text, with `breakingChange` taken as two.
fn parts(text: &str) -> Vec<Word> {
    let mut parts = Vec::new();
    for whole in of(text) {
        let (mut start, mut after_lower) = (whole.span.start, false);
        for (at, c) in text[whole.span.clone()].char_indices() {
            if after_lower && c.is_uppercase() {
                parts.push(term(text, start..whole.span.start + at, 2));
                start = whole.span.start + at;
            }
            after_lower = c.is_lowercase();
        }
        parts.push(if start == whole.span.start {
            whole
        } else {
            term(text, start..whole.span.end, 2)
        });
    }
    parts
}

/// A study's `mechanism`: terms to be found in any case, inflection or joining.
pub struct Mechanism(Vec<Sought>);

struct Sought {
    written: String,
    stems: Vec<Arc<str>>,
    /// Its words run together, as they are and as a stem.
    joined: (String, Arc<str>),
}

impl Mechanism {
    pub fn new(mechanism: &[String]) -> Self {
        let sought = |written: &String| {
            let parts = parts(written);
            let joined: String = parts.iter().map(|part| &*part.word).collect();
            let stem = term(&joined, 0..joined.len(), 2).stem;
            Sought {
                written: written.trim().to_owned(),
                stems: parts.into_iter().map(|part| part.stem).collect(),
                joined: (joined, stem),
            }
        };
        Self(mechanism.iter().filter(|written| !written.trim().is_empty()).map(sought).collect())
    }

    /// Each declared term in the text, with the bytes that spell it there.
    pub fn find<'a>(&'a self, text: &str) -> Vec<(&'a str, Range<usize>)> {
        let parts = if self.0.is_empty() { Vec::new() } else { parts(text) };
        let mut found = Vec::new();
        for sought in &self.0 {
            let name = sought.written.as_str();
            if sought.is_symbolic() {
                let lower = text.to_ascii_lowercase();
                found.extend(
                    lower
                        .match_indices(&name.to_ascii_lowercase())
                        .map(|(at, _)| (name, at..at + name.len())),
                );
                continue;
            }
            for start in 0..parts.len() {
                let length = sought.length_at(&parts[start..]);
                found.extend(length.map(|length| {
                    (name, parts[start].span.start..parts[start + length - 1].span.end)
                }));
            }
        }
        found
    }
}

impl Sought {
    /// Whether its symbols are most of it, as in `✅`, `->` or `C++`.
    fn is_symbolic(&self) -> bool {
        self.stems.is_empty() || (self.joined.0.len() == 1 && self.written.len() > 1)
    }

    /// How many of the first `parts` spell this term.
    fn length_at(&self, parts: &[Word]) -> Option<usize> {
        if self.stems.iter().eq(parts.iter().take(self.stems.len()).map(|part| &part.stem)) {
            return Some(self.stems.len());
        }
        let (whole, stem) = &self.joined;
        // Korean writes a particle onto the noun.
        let takes_endings = whole.ends_with(|c| matches!(c, '가'..='힣'));
        let mut joined = String::new();
        for (index, part) in parts.iter().enumerate() {
            if !whole.starts_with(&joined) || (index > 0 && joined.len() == whole.len()) {
                break;
            }
            joined += &part.word;
            let may_match = joined.as_bytes().first() == whole.as_bytes().first();
            if may_match
                && (term(&joined, 0..joined.len(), 2).stem == *stem
                    || (takes_endings && joined.starts_with(whole)))
            {
                return Some(index + 1);
            }
        }
        None
    }
}
