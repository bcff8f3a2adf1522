//! `advice`: a sentence whose words, taken together, are those of advice and not of description.
//!
//! It catches a rule that is reworded past every list. The weights are whole numbers, so that the
//! rule decides alike on every machine.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use crate::base::text::is_han_or_kana;
use crate::placebo::LintRule;
use crate::placebo::filler::{is_filler, is_hangul};
use crate::placebo::leaks::{Leak, SkillIndex};
use crate::placebo::passage::{Passage, Sentence, content_weight};
use crate::placebo::words::Word;

/// The least content, in half terms, that must be neither the skill's nor filler for the rule to apply.
const MIN_OWN_CONTENT: usize = 4;
const WORDS_SHOWN: usize = 4;

struct Table {
    weights: HashMap<&'static str, i32>,
    limit: i32,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table { weights: HashMap::new(), limit: 0 };
    let lines = include_str!("../../../assets/placebo/lint/advice.txt").lines();
    let number = |text: &str| text.parse().expect("a whole number in advice.txt");
    for (first, rest) in lines.filter_map(|line| line.split_once(' ')) {
        match first {
            "#" => {}
            "limit" => table.limit = number(rest),
            weight => table.weights.extend(rest.split(' ').map(|word| (word, number(weight)))),
        }
    }
    table
});

pub fn advice(
    passage: &Passage,
    sentence: &Sentence,
    source: &SkillIndex,
) -> Option<Leak<'static>> {
    let terms = passage.terms_of(sentence);
    let own = terms.iter().filter(|term| !source.has(term) && !is_filler(term));
    if content_weight(own) < MIN_OWN_CONTENT {
        return None;
    }
    let mut weighed: Vec<(i32, &str)> = features(&passage.text[sentence.span.clone()], terms)
        .into_iter()
        .filter_map(|word| Some((*TABLE.weights.get(word)?, word)))
        .collect();
    if weighed.iter().map(|(weight, _)| weight).sum::<i32>() <= TABLE.limit {
        return None;
    }
    weighed.sort_by_key(|(weight, _)| -weight);
    let heaviest: Vec<&str> = weighed.iter().take(WORDS_SHOWN).map(|(_, word)| *word).collect();
    let message = format!("reads like advice on how to work: {}", heaviest.join(", "));
    Some(Leak::new(LintRule::Advice, sentence.span.clone(), message))
}

/// The different words as they are written, and each pair of Han, kana or Hangul characters.
fn features<'a>(text: &'a str, terms: &'a [Word]) -> BTreeSet<&'a str> {
    let pairs =
        text.char_indices().zip(text.chars().skip(1)).filter_map(|((at, first), second)| {
            let is_pair = [first, second].iter().all(|c| is_han_or_kana(*c) || is_hangul(*c));
            is_pair.then(|| &text[at..at + first.len_utf8() + second.len_utf8()])
        });
    terms.iter().map(|term| &*term.word).chain(pairs).collect()
}
