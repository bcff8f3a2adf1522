//! Everything that a skill says, indexed so that an echo of it is found quickly.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::Leak;
use super::identifiers::{Identifiers, identifiers_of};
use crate::format::skill::{MAIN_FILE, Skill};
use crate::placebo::LintRule;
use crate::placebo::bundle::{Bundled, bundled};
use crate::placebo::description::{self, DESCRIBING_KEYS};
use crate::placebo::filler::is_filler;
use crate::placebo::markup::{LineKind, Style};
use crate::placebo::passage::{Passage, Sentence, content_weight, key_of, runs, span_of};
use crate::placebo::words::Word;

const PHRASE_TERMS: usize = 4;
/// These weights are in half terms.
const PHRASE_CONTENT: usize = 4;
const SHARED_CONTENT: usize = 6;
const MIN_SHUFFLE_CONTENT: usize = 16;
const MIN_DICE_PERCENT: usize = 60;

/// A sentence of the skill, or a line of a hidden test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Quotation {
    pub file: String,
    pub line: usize,
    pub text: String,
}

impl Quotation {
    /// Its place, for a message.
    pub fn place(&self) -> String {
        match self.file.as_str() {
            MAIN_FILE => format!("skill line {}", self.line),
            file => format!("the skill's {file} line {}", self.line),
        }
    }
}

/// One sentence of the skill.
pub struct Known {
    pub quotation: Quotation,
    pub terms: Vec<Word>,
    /// Whether it repeats or expands the description, and so is not part of the method.
    pub is_about_loading: bool,
    content_weight: usize,
}

/// A skill's sentences, and indexes whose values are positions in `sentences`.
pub struct SkillIndex {
    pub sentences: Vec<Known>,
    identifiers: Identifiers,
    index: Index,
}

#[derive(Default)]
struct Index {
    by_content: HashMap<u64, Vec<usize>>,
    by_key: HashMap<u64, usize>,
    /// The keys of the sentences in `by_content`, so that a repeated one is indexed once.
    indexed: HashSet<u64>,
    phrases: HashMap<u64, usize>,
    /// The length and key of each sentence or line with too little content for a phrase, by its opening.
    plain_sentences: HashMap<u64, Vec<(usize, u64, usize)>>,
    pairs: HashSet<u64>,
}

impl SkillIndex {
    pub fn new(skill: &Skill) -> Self {
        let mut texts = vec![(
            MAIN_FILE,
            skill.body_line(),
            Passage::new(skill.body(), Style::Markdown, &[]),
            false,
        )];
        for (path, entry) in bundled(skill.files()) {
            if let Bundled::Text { text, style } = Bundled::of(path, entry) {
                texts.push((path, 1, Passage::new(&text, style, &[]), false));
            }
        }
        for field in DESCRIBING_KEYS.iter().filter_map(|key| skill.frontmatter().field(key)) {
            let dropped =
                description::clauses(&field.value).into_iter().filter(|clause| !clause.is_kept);
            texts.extend(dropped.map(|clause| {
                (MAIN_FILE, field.line, Passage::of_clause(&field.value[clause.span]), true)
            }));
        }
        let (mut sentences, mut index, mut identifiers) =
            (Vec::new(), Index::default(), Vec::new());
        for (file, first_line, passage, is_description) in &texts {
            let (first, mut under_loading_heading) = (sentences.len(), false);
            for sentence in &passage.sentences {
                let text = &passage.text[sentence.span.clone()];
                if sentence.kind == LineKind::Heading {
                    let heading = text.to_lowercase();
                    under_loading_heading =
                        heading.starts_with("when to") || heading.contains("trigger");
                }
                let is_title = sentences.is_empty() && sentence.kind == LineKind::Heading;
                let line = first_line + passage.line_at(sentence.span.start);
                let terms = passage.terms_of(sentence);
                sentences.push(Known {
                    quotation: Quotation { file: (*file).to_owned(), line, text: text.to_owned() },
                    is_about_loading: *is_description
                        || is_title
                        || under_loading_heading
                        || description::is_trigger(text),
                    content_weight: distinct_content(terms).values().sum(),
                    terms: terms.to_vec(),
                });
            }
            index.add(passage, first);
            let telling = identifiers_of(passage)
                .into_iter()
                .filter(|(name, _)| ![MAIN_FILE, skill.name()].contains(name));
            identifiers.extend(
                telling
                    .filter(|_| !passage.sentences.is_empty())
                    .map(|(name, at)| (name, first + passage.sentence_at(at))),
            );
        }
        Self { identifiers: Identifiers::new(identifiers), sentences, index }
    }

    pub fn has(&self, term: &Word) -> bool {
        self.index.by_content.contains_key(&term.key)
    }

    /// Each longest stretch of terms that the skill has in the same order.
    pub fn phrases_in(&self, passage: &Passage) -> Vec<Leak<'_>> {
        let mut stretches: Vec<(std::ops::Range<usize>, usize)> = Vec::new();
        for (start, (key, run)) in runs(&passage.terms, PHRASE_TERMS).enumerate() {
            let plain = || {
                self.index.plain_sentences.get(&key)?.iter().find_map(|(length, whole, known)| {
                    let run = passage.terms.get(start..start + length)?;
                    (key_of(run) == *whole).then(|| (span_of(run), *known))
                })
            };
            let Some((span, known)) =
                self.index.phrases.get(&key).map(|known| (span_of(run), *known)).or_else(plain)
            else {
                continue;
            };
            match stretches.last_mut() {
                Some((last, earlier)) if *earlier == known && span.start < last.end => {
                    last.end = span.end.max(last.end)
                }
                _ => stretches.push((span, known)),
            }
        }
        let leak = |(span, known): (std::ops::Range<usize>, usize)| {
            let origin = &self.sentences[known].quotation;
            let message = format!(
                "repeats \"{}\" from {}",
                excerpt(&passage.text[span.clone()]),
                origin.place()
            );
            Leak { rule: LintRule::Phrase, span, message, origin: Some(origin) }
        };
        stretches.into_iter().map(leak).collect()
    }

    pub fn identifiers_in(&self, passage: &Passage) -> Vec<Leak<'_>> {
        let leak = |(span, identifier, known): (_, &str, usize)| {
            let origin = &self.sentences[known].quotation;
            Leak {
                rule: LintRule::Identifier,
                span,
                message: format!("holds `{identifier}` from {}", origin.place()),
                origin: Some(origin),
            }
        };
        self.identifiers.find(&passage.text).into_iter().map(leak).collect()
    }

    /// The sentence of the skill, among those that `counts`, that is much the same as this one in any order.
    pub fn twin_of(
        &self,
        passage: &Passage,
        sentence: &Sentence,
        counts: impl Fn(&Known) -> bool,
    ) -> Option<Leak<'_>> {
        let terms = passage.terms_of(sentence);
        let content = distinct_content(terms);
        let own_weight: usize = content.values().sum();
        let equal =
            self.index.by_key.get(&key_of(terms)).filter(|known| counts(&self.sentences[**known]));
        let says_something = own_weight >= PHRASE_CONTENT
            || terms.len() >= PHRASE_TERMS
            || (terms.len() == 3 && own_weight >= 2);
        let (percent, known) = match equal.filter(|_| says_something) {
            Some(known) => (100, *known),
            None => {
                let shared = self.sharing(&content).into_iter();
                let close = shared.filter(|(known, _)| counts(&self.sentences[*known]));
                let dice = close.map(|(known, shared)| {
                    (200 * shared / (own_weight + self.sentences[known].content_weight), known)
                });
                dice.filter(|(percent, _)| *percent >= MIN_DICE_PERCENT).max()?
            }
        };
        let origin = &self.sentences[known].quotation;
        let message = format!("is {percent}% the same as {}", origin.place());
        Some(Leak {
            rule: LintRule::Sentence,
            span: sentence.span.clone(),
            message,
            origin: Some(origin),
        })
    }

    /// Each sentence that has enough of `content` to be its twin, with the weight that it has.
    fn sharing(&self, content: &BTreeMap<u64, usize>) -> Vec<(usize, usize)> {
        let own: usize = content.values().sum();
        let least = (MIN_DICE_PERCENT * own).div_ceil(200 - MIN_DICE_PERCENT).max(SHARED_CONTENT);
        // A common term is in thousands of sentences, so each must cost no more than an addition.
        let (mut shared, mut enough) = (vec![0_u32; self.sentences.len()], Vec::new());
        for (key, &weight) in content {
            for &known in self.index.by_content.get(key).map_or(&[][..], Vec::as_slice) {
                let before = shared[known] as usize;
                shared[known] += weight as u32;
                if before < least && before + weight >= least {
                    enough.push(known);
                }
            }
        }
        enough.into_iter().map(|known| (known, shared[known] as usize)).collect()
    }

    /// Whether a passage is the skill's words out of order, as opposed to prose.
    pub fn is_shuffled_in(&self, passage: &Passage) -> bool {
        let (mut borrowed, mut filler, mut other, mut pairs, mut kept_pairs) = (0, 0, 0, 0, 0);
        for sentence in passage.sentences.iter().filter(|sentence| sentence.kind != LineKind::Code)
        {
            let mut words = passage.terms_of(sentence).to_vec();
            words.retain(|term| !passage.is_in_name(term));
            for term in words.iter().filter(|term| term.is_content) {
                *(if self.has(term) {
                    &mut borrowed
                } else if is_filler(term) {
                    &mut filler
                } else {
                    &mut other
                }) += term.weight;
            }
            words.retain(|term| !term.is_content || self.has(term) || !is_filler(term));
            for (key, _) in runs(&words, 2) {
                pairs += 1;
                kept_pairs += usize::from(self.index.pairs.contains(&key));
            }
        }
        // Without the second test, filler with one reworded rule in it would pass for a shuffle.
        borrowed >= MIN_SHUFFLE_CONTENT
            && 3 * borrowed >= 2 * filler
            && borrowed >= 4 * other
            && 2 * kept_pairs <= pairs
    }
}

impl Index {
    /// Adds a passage whose first sentence has the number `first`.
    fn add(&mut self, passage: &Passage, first: usize) {
        let known_at = |run: &[Word]| first + passage.sentence_at(run[0].span.start);
        self.pairs.extend(runs(&passage.terms, 2).map(|(key, _)| key));
        for (key, run) in runs(&passage.terms, PHRASE_TERMS)
            .filter(|(_, run)| content_weight(*run) >= PHRASE_CONTENT)
        {
            self.phrases.entry(key).or_insert_with(|| known_at(run));
        }
        for (offset, sentence) in passage.sentences.iter().enumerate() {
            let terms = passage.terms_of(sentence);
            // Copied without its `#`, a numbered heading reads as a list item, whose number is not a term.
            if let [number, title @ ..] = terms
                && number.word.bytes().all(|byte| byte.is_ascii_digit())
            {
                self.by_key.entry(key_of(title)).or_insert(first + offset);
            }
            self.by_key.entry(key_of(terms)).or_insert(first + offset);
            if self.indexed.insert(key_of(terms)) {
                distinct_content(terms)
                    .into_keys()
                    .for_each(|key| self.by_content.entry(key).or_default().push(first + offset));
            }
        }
        let lines =
            passage.terms.chunk_by(|a, b| !passage.text[a.span.end..b.span.start].contains('\n'));
        for terms in
            passage.sentences.iter().map(|sentence| passage.terms_of(sentence)).chain(lines)
        {
            let has_phrase =
                runs(terms, PHRASE_TERMS).any(|(key, _)| self.phrases.contains_key(&key));
            if let Some((opening, _)) = runs(terms, PHRASE_TERMS).next().filter(|_| !has_phrase) {
                let alike = self.plain_sentences.entry(opening).or_default();
                if alike.iter().all(|(_, key, _)| *key != key_of(terms)) {
                    alike.push((terms.len(), key_of(terms), known_at(terms)));
                }
            }
        }
    }
}

/// The weight of each different content term.
fn distinct_content(terms: &[Word]) -> BTreeMap<u64, usize> {
    terms.iter().filter(|term| term.is_content).map(|term| (term.key, term.weight)).collect()
}

fn excerpt(text: &str) -> String {
    const MAX_CHARACTERS: usize = 60;
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.char_indices()
        .nth(MAX_CHARACTERS)
        .map_or(line.clone(), |(end, _)| format!("{}...", &line[..end]))
}
