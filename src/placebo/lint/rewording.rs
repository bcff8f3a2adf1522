//! `paraphrase` and `vocabulary`: prose that is made of the skill's ideas without copying it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use super::directives::work_words;
use crate::placebo::LintRule;
use crate::placebo::filler::is_filler;
use crate::placebo::leaks::{Leak, SkillIndex};
use crate::placebo::passage::{Passage, Sentence, key_of, span_of};
use crate::placebo::words::{self, Word};

const MIN_SHARED: usize = 3;
const MIN_SHARED_PERCENT: usize = 30;
const MIN_BORROWED: usize = 5;
const MAX_BORROWED_PERCENT: usize = 15;
const WORDS_SHOWN: usize = 8;

/// Whether words are compared as they are, or by their group of synonyms.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    Literal,
    Loose,
}

pub struct Rewording<'a> {
    source: &'a SkillIndex,
    /// The skill's sentences that hold each idea.
    holders: HashMap<(Reading, u64), Vec<usize>>,
    sizes: Vec<usize>,
}

impl<'a> Rewording<'a> {
    pub fn new(source: &'a SkillIndex) -> Self {
        let (mut holders, mut sizes) = (HashMap::<_, Vec<usize>>::new(), Vec::new());
        for (index, known) in source.sentences.iter().enumerate() {
            sizes.push(ideas(&known.terms, Reading::Literal).len());
            for reading in [Reading::Literal, Reading::Loose] {
                ideas(&known.terms, reading)
                    .into_keys()
                    .for_each(|idea| holders.entry((reading, idea)).or_default().push(index));
            }
        }
        Self { source, holders, sizes }
    }

    pub fn paraphrase(&self, passage: &Passage, sentence: &Sentence) -> Option<Leak<'a>> {
        let terms = passage.terms_of(sentence);
        // Synonyms are common words, and mean the same only in a sentence about work.
        let loose =
            || (!work_words(terms).is_empty()).then(|| self.nearest(terms, Reading::Loose))?;
        let (known, mut shared) = self.nearest(terms, Reading::Literal).or_else(loose)?;
        shared.sort_by_key(|span| span.start);
        let origin = &self.source.sentences[known].quotation;
        let message =
            format!("may restate {}: shares {}", origin.place(), listed(passage, &shared));
        Some(Leak {
            rule: LintRule::Paraphrase,
            span: sentence.span.clone(),
            message,
            origin: Some(origin),
        })
    }

    /// The skill's sentence that shares most with `terms`, if enough, and what it shares.
    fn nearest(&self, terms: &[Word], reading: Reading) -> Option<(usize, Vec<Range<usize>>)> {
        let (own, mut shared) = (ideas(terms, reading), BTreeMap::<usize, Vec<_>>::new());
        for (idea, span) in &own {
            for known in self.holders.get(&(reading, *idea)).into_iter().flatten() {
                shared.entry(*known).or_default().push(span.clone());
            }
        }
        let is_enough = |known: usize, count: usize| {
            count >= MIN_SHARED
                && 100 * count >= MIN_SHARED_PERCENT * own.len().min(self.sizes[known])
        };
        shared
            .into_iter()
            .rev()
            .filter(|(known, spans)| is_enough(*known, spans.len()))
            .max_by_key(|(_, spans)| spans.len())
    }

    /// Whether too many of `terms`, which stand in `passage`, are the skill's.
    pub fn vocabulary(&self, passage: &Passage, terms: &[Word]) -> Option<Leak<'a>> {
        let own = ideas(terms, Reading::Literal);
        let mut borrowed: Vec<_> = own
            .iter()
            .filter(|(idea, _)| self.holders.contains_key(&(Reading::Literal, **idea)))
            .map(|(_, span)| span.clone())
            .collect();
        borrowed.sort_by_key(|span| span.start);
        let is_too_many = borrowed.len() >= MIN_BORROWED
            && 100 * borrowed.len() > MAX_BORROWED_PERCENT * own.len();
        is_too_many.then(|| {
            Leak::new(
                LintRule::Vocabulary,
                borrowed[0].clone(),
                format!("borrows the skill's words: {}", listed(passage, &borrowed)),
            )
        })
    }
}

/// The different content terms, each with its first place. One Han character says little, so two count as one.
fn ideas(terms: &[Word], reading: Reading) -> BTreeMap<u64, Range<usize>> {
    static GROUPS: LazyLock<HashMap<u64, u64>> = LazyLock::new(|| {
        let groups = include_str!("../../../assets/placebo/lint/synonyms.txt")
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(words::of);
        groups
            .flat_map(|group| group.iter().map(|term| (term.key, group[0].key)).collect::<Vec<_>>())
            .collect()
    });
    let mut ideas = BTreeMap::new();
    for (index, term) in terms.iter().enumerate().filter(|(_, term)| term.is_content) {
        if term.weight == 2 {
            let group = GROUPS.get(&term.key).filter(|_| reading == Reading::Loose);
            ideas.entry(*group.unwrap_or(&term.key)).or_insert(term.span.clone());
        } else if let Some(pair @ [_, next]) = terms.get(index..index + 2)
            && next.weight == 1
            && next.is_content
            && next.span.start == term.span.end
            && !pair.iter().all(is_filler)
        {
            ideas.entry(key_of(pair)).or_insert(span_of(pair));
        }
    }
    ideas
}

fn listed(passage: &Passage, spans: &[Range<usize>]) -> String {
    let mut seen = BTreeSet::new();
    let words: Vec<&str> = spans
        .iter()
        .map(|span| &passage.text[span.clone()])
        .filter(|word| seen.insert(*word))
        .take(WORDS_SHOWN)
        .collect();
    words.join(", ") + if spans.len() > WORDS_SHOWN { ", ..." } else { "" }
}
