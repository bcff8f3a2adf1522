//! Which language a text is in, as far as its script and its small words tell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::filler::is_hangul;
use super::markup::{LineKind, Style};
use super::passage::Passage;
use super::words::Word;

const HAN: &str = "Chinese or Japanese";
const KOREAN: &str = "Korean";
const OTHER_SCRIPT: &str = "a script other than Latin";

pub fn is_latin(language: &str) -> bool {
    ![HAN, KOREAN, OTHER_SCRIPT].contains(&language)
}

/// The language of a sentence's terms, if it is plainly not English.
pub fn other_than_english(terms: &[Word]) -> Option<&'static str> {
    static SMALL_WORDS: LazyLock<Vec<(&str, BTreeSet<&str>)>> = LazyLock::new(|| {
        let lines = include_str!("../../assets/placebo/lint/languages.txt")
            .lines()
            .filter_map(|line| line.split_once(": "));
        lines.map(|(name, words)| (name, words.split(' ').collect())).collect()
    });
    let mut weights: BTreeMap<&str, usize> = BTreeMap::new();
    for term in terms {
        if let Some(script) = script_of(term) {
            *weights.entry(script).or_default() += term.weight;
        }
    }
    // A name or two in another script does not make a sentence in it.
    if let Some((script, _)) = weights.into_iter().find(|(_, weight)| *weight >= 5) {
        return Some(script);
    }
    let english = terms.iter().filter(|term| !term.is_content && term.word.len() > 1).count();
    let words: BTreeSet<&str> = terms.iter().map(|term| &*term.word).collect();
    let counts = SMALL_WORDS
        .iter()
        .map(|(name, small)| (words.iter().filter(|word| small.contains(**word)).count(), *name));
    counts
        .max()
        .filter(|(count, _)| *count >= 2 && *count > english + usize::from(english > 0))
        .map(|(_, name)| name)
}

fn script_of(term: &Word) -> Option<&'static str> {
    match term.word.chars().next()? {
        _ if term.weight == 1 => Some(HAN),
        c if is_hangul(c) => Some(KOREAN),
        '\u{370}'..='\u{1dff}' => Some(OTHER_SCRIPT),
        _ => None,
    }
}

/// Whether most of a text's prose is in a language that there is filler for.
pub fn has_filler(text: &str) -> bool {
    let passage = Passage::new(text, Style::Markdown, &[]);
    let (mut all, mut other) = (0, 0);
    for sentence in passage.sentences.iter().filter(|sentence| sentence.kind != LineKind::Code) {
        let terms = passage.terms_of(sentence);
        let is_unspaced =
            |term: &Word| term.word.starts_with(|c| matches!(c, '\u{e00}'..='\u{17ff}'));
        all += terms.len();
        if terms.iter().any(is_unspaced)
            || other_than_english(terms).is_some_and(|language| ![HAN, KOREAN].contains(&language))
        {
            other += terms.len();
        }
    }
    4 * other <= all
}
