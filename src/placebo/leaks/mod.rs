//! The rules that look for the skill's own text, and for stock phrases.
//!
//! The generators repair whatever these find, so a change here changes their output.

mod identifiers;
mod phrases;
mod skill_index;

pub use identifiers::{Identifiers, names_in};
pub use phrases::PhraseList;
pub use skill_index::{Quotation, SkillIndex};

use std::ops::Range;

use super::LintRule;
use super::passage::{Passage, Sentence};
use super::words::Mechanism;
use crate::format::skill::Skill;

/// One place where a passage breaks a rule.
pub struct Leak<'a> {
    pub rule: LintRule,
    pub span: Range<usize>,
    pub message: String,
    /// The text that it echoes.
    pub origin: Option<&'a Quotation>,
}

impl Leak<'_> {
    pub fn new(rule: LintRule, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { rule, span, message: message.into(), origin: None }
    }
}

pub struct LeakDetector {
    pub source: SkillIndex,
    pub declared: Mechanism,
    coaching: PhraseList,
    reveal: PhraseList,
}

impl LeakDetector {
    pub fn new(skill: &Skill, mechanism: &[String]) -> Self {
        Self {
            source: SkillIndex::new(skill),
            declared: Mechanism::new(mechanism),
            coaching: PhraseList::new(include_str!("../../../assets/placebo/coaching.txt")),
            reveal: PhraseList::new(include_str!("../../../assets/placebo/reveal.txt")),
        }
    }

    /// `term`, `phrase`, `sentence`, `identifier`, `coaching` and `reveal`.
    pub fn leaks(&self, passage: &Passage) -> Vec<Leak<'_>> {
        let mut leaks = self.source.phrases_in(passage);
        leaks.extend(self.source.identifiers_in(passage));
        for sentence in &passage.sentences {
            leaks.extend(self.source.twin_of(passage, sentence, |_| true));
            leaks.extend(self.forbidden_words(passage, sentence));
        }
        leaks
    }

    /// What even a clause that only says when to load the skill may not hold.
    pub fn leaks_in_trigger(&self, clause: &Passage) -> Vec<Leak<'_>> {
        let of_sentence = |sentence| {
            let twin = self.source.twin_of(clause, sentence, |known| !known.is_about_loading);
            self.forbidden_words(clause, sentence).into_iter().chain(twin)
        };
        clause.sentences.iter().flat_map(of_sentence).collect()
    }

    /// `term`, `coaching` and `reveal`.
    pub fn forbidden_words(&self, passage: &Passage, sentence: &Sentence) -> Vec<Leak<'static>> {
        let (start, terms) = (sentence.span.start, passage.terms_of(sentence));
        let declared = self.declared.find(&passage.text[sentence.span.clone()]).into_iter();
        let declared = declared.map(|(term, at)| {
            Leak::new(
                LintRule::Term,
                start + at.start..start + at.end,
                format!("holds the declared term \"{term}\""),
            )
        });
        let coaching = self.coaching.find(terms).map(|(phrase, span)| {
            Leak::new(LintRule::Coaching, span, format!("\"{phrase}\" can move a metric by itself"))
        });
        let reveal = self.reveal.find(terms).map(|(phrase, span)| {
            Leak::new(
                LintRule::Reveal,
                span,
                format!("\"{phrase}\" tells the agent that this is a control"),
            )
        });
        declared.chain(coaching).chain(reveal).collect()
    }
}
