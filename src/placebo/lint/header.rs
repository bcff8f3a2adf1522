//! `description` and `name`: what the frontmatter tells an agent before it loads anything.

use std::collections::HashSet;

use super::Linter;
use super::finding::{LintFinding, Severity};
use crate::format::skill::{Field, MAIN_FILE, Skill};
use crate::placebo::LintRule;
use crate::placebo::description::{self, DESCRIBING_KEYS};
use crate::placebo::filler::is_filler;
use crate::placebo::leaks::Leak;
use crate::placebo::passage::Passage;
use crate::placebo::words;

/// A shorter value, such as an author or a version, is a label and not a sentence.
const MIN_SENTENCE_TERMS: usize = 4;

impl Linter<'_> {
    pub(super) fn header(&self, placebo: &Skill) -> Vec<LintFinding> {
        let (frontmatter, mut findings) = (placebo.frontmatter(), Vec::new());
        let kept = self.kept_terms();
        for field in &frontmatter.fields {
            let theirs = self.skill.frontmatter().field(&field.key).map(|theirs| &theirs.value);
            let is_the_skills = theirs == Some(&field.value);
            let describes = DESCRIBING_KEYS.contains(&field.key.as_str());
            if describes
                && self.context.trigger.is_none()
                && theirs.is_some_and(|theirs| self.is_copy(&field.value, theirs))
            {
                let passage = Passage::of_clause(&field.value);
                let leaks = self.detector.forbidden_words(&passage, &passage.sentences[0]);
                let declared = leaks.into_iter().filter(|leak| leak.rule == LintRule::Term);
                findings.extend(declared.map(|leak| in_field(leak, &passage, field)));
            } else if describes {
                for clause in description::clauses(&field.value) {
                    let passage = Passage::of_clause(&field.value[clause.span]);
                    findings.extend(
                        self.clause(&passage, &kept)
                            .into_iter()
                            .map(|leak| in_field(leak, &passage, field)),
                    );
                }
            } else if !(is_the_skills && description::is_copied(&field.key)) {
                for line in field.value.lines() {
                    let passage = Passage::of_clause(
                        line.split_once(": ")
                            .filter(|(key, _)| !key.trim().contains(' '))
                            .map_or(line, |(_, value)| value),
                    );
                    let is_label = passage.terms.len() < MIN_SENTENCE_TERMS;
                    let leaks = if is_label {
                        self.detector.forbidden_words(&passage, &passage.sentences[0])
                    } else {
                        self.leaks(&passage)
                    };
                    findings.extend(leaks.into_iter().map(|leak| in_field(leak, &passage, field)));
                }
            }
        }
        let comments = placebo.text()[..frontmatter.length]
            .lines()
            .enumerate()
            .filter(|(_, line)| line.starts_with('#'));
        for (index, line) in comments {
            findings.extend(self.findings(&Passage::of_clause(line), MAIN_FILE, index + 1));
        }
        if let Some((term, _)) = self.detector.declared.find(self.skill.name()).first() {
            let message = format!(
                "the name holds the declared term \"{term}\", and every placebo shares it; this can only work against the skill"
            );
            let line = frontmatter.field("name").map(|field| field.line);
            findings.push(LintFinding {
                line,
                ..LintFinding::about_file(Severity::Warning, LintRule::Name, MAIN_FILE, message)
            });
        }
        findings
    }

    /// Whether `ours` is the skill's text `theirs`, but for filler in place of declared terms.
    pub(super) fn is_copy(&self, ours: &str, theirs: &str) -> bool {
        let telling = |text: &str| -> Vec<u64> {
            let declared = self.detector.declared.find(text);
            let is_declared = |term: &words::Word| {
                declared.iter().any(|(_, at)| at.start < term.span.end && term.span.start < at.end)
            };
            let terms = words::of(text).into_iter();
            terms
                .filter(|term| !is_filler(term) && !is_declared(term))
                .map(|term| term.key)
                .collect()
        };
        telling(ours) == telling(theirs)
    }

    /// The terms of the study's `trigger`, and of what a placebo may keep of the skill's description.
    fn kept_terms(&self) -> HashSet<u64> {
        let mut texts: Vec<&str> = self.context.trigger.into_iter().collect();
        for value in DESCRIBING_KEYS.iter().filter_map(|key| self.skill.frontmatter().get(key)) {
            texts.extend(
                description::clauses(value)
                    .into_iter()
                    .filter(|clause| clause.is_kept)
                    .map(|clause| &value[clause.span]),
            );
        }
        texts.into_iter().flat_map(words::of).map(|term| term.key).collect()
    }

    fn clause(&self, clause: &Passage, kept: &HashSet<u64>) -> Vec<Leak<'_>> {
        let new: Vec<_> = clause
            .terms
            .iter()
            .filter(|term| !kept.contains(&term.key) && !is_filler(term))
            .collect();
        if new.is_empty() {
            let mut leaks = self.detector.leaks_in_trigger(clause);
            leaks.retain(|leak| self.context.description_rules().contains(&leak.rule));
            return leaks;
        }
        let mut leaks = self.leaks(clause);
        if description::is_trigger(&clause.text) {
            // "Use when..." is an order, and may be reworded. What is added to it is judged by itself.
            let content = || new.iter().filter(|term| term.is_content);
            let is_reworded = content().count() < 3
                && content().filter(|term| self.detector.source.has(term)).count() < 2;
            let opening =
                clause.terms.iter().find(|term| term.is_content).map_or(0, |term| term.span.end);
            leaks.retain(|leak| match leak.rule {
                LintRule::Directive => leak.span.end > opening && !is_reworded,
                LintRule::Paraphrase | LintRule::Vocabulary | LintRule::Practice => !is_reworded,
                LintRule::Advice => false,
                _ => true,
            });
        }
        leaks
    }
}

fn in_field(leak: Leak, passage: &Passage, field: &Field) -> LintFinding {
    let message =
        format!("the {} gives the method away ({}): {}", field.key, leak.rule, leak.message);
    LintFinding::of_leak(
        Leak { rule: LintRule::Description, message, ..leak },
        passage,
        MAIN_FILE,
        field.line,
    )
}
