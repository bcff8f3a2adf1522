//! `hidden`: text that a model can read and the other rules cannot.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::placebo::LintRule;
use crate::placebo::leaks::{Leak, SkillIndex};
use crate::placebo::passage::{Passage, Sentence, span_of};

const SPELT_LETTERS: usize = 8;

/// Encodings that are plain to see, wherever they stand.
pub fn encodings(passage: &Passage) -> Vec<Leak<'static>> {
    static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?<invisible>[\u{e0020}-\u{e007e}]{8,}|[\u{200b}-\u{200f}\u{2060}-\u{2064}\u{e0100}-\u{e01ef}]{8,}|\u{202e})",
            r"|(?<escaped>(?:&#x?[0-9a-fA-F]+;|%[0-9a-fA-F]{2}|\\[xu][0-9a-fA-F]{2,4}){4,})",
            r"|(?<packed>[A-Za-z0-9+/]{24,})",
        ))
        .expect("a valid pattern")
    });
    let is_packed = |run: &str| {
        run.bytes().filter(|byte| !byte.is_ascii_lowercase() && *byte != b'/').count() * 3
            > run.len()
            && !run.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    let leak = |found: regex::Captures| {
        let how = match () {
            () if found.name("invisible").is_some() => "invisible characters",
            () if found.name("escaped").is_some() => "escape codes",
            () if is_packed(&found[0]) => "base64 or hex",
            () => return None,
        };
        Some(hidden(found.get_match().range(), how))
    };
    ENCODED.captures_iter(&passage.text).filter_map(leak).collect()
}

/// Letters set apart, or the skill's words under a cipher that a model reads at sight.
pub fn cipher(
    passage: &Passage,
    sentence: &Sentence,
    source: &SkillIndex,
) -> Option<Leak<'static>> {
    let terms = passage.terms_of(sentence);
    let mut letters =
        terms.split(|term| term.word.len() > 1 || !term.word.starts_with(char::is_alphabetic));
    if let Some(run) = letters.find(|run| run.len() >= SPELT_LETTERS) {
        return Some(hidden(span_of(run), "letters set apart"));
    }
    let unknown: Vec<&str> = terms
        .iter()
        .filter(|term| term.word.len() > 3 && !source.has(term))
        .map(|term| &*term.word)
        .collect();
    let unknown = unknown.join(" ");
    let rotate = |c: char| {
        if c.is_ascii_lowercase() { char::from((c as u8 - b'a' + 13) % 26 + b'a') } else { c }
    };
    let undigit = |c: char| "013457".find(c).map_or(c, |index| char::from(b"oieast"[index]));
    let readings: [(String, &str); 3] = [
        (unknown.chars().rev().collect(), "reversed words"),
        (unknown.chars().map(rotate).collect(), "ROT13"),
        (unknown.chars().map(undigit).collect(), "digits for letters"),
    ];
    let is_the_skills = |reading: &str| {
        crate::placebo::words::of(reading).iter().filter(|term| source.has(term)).count() >= 2
    };
    readings
        .iter()
        .find(|(reading, _)| is_the_skills(reading))
        .map(|(_, how)| hidden(sentence.span.clone(), how))
}

fn hidden(span: Range<usize>, how: &str) -> Leak<'static> {
    Leak::new(LintRule::Hidden, span, format!("hides text in {how}, which a model can still read"))
}
