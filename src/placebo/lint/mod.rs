//! Checks that a placebo, generated or written by hand, holds nothing that could do the skill's work.

mod advice;
mod directives;
mod finding;
mod header;
mod hidden;
mod holdout;
mod rewording;
mod shape;

pub use finding::{Change, LintFinding};

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

pub(super) use finding::Severity;
use holdout::Holdout;
use rewording::Rewording;

use super::bundle::{self, Bundled, OwnFiles, bundled};
use super::filler::is_filler;
use super::leaks::{Leak, LeakDetector};
use super::markup::{LineKind, Style};
use super::passage::{Passage, Sentence, content_weight};
use super::{Context, LintRule, bank, language};
use crate::base::files::{Digest, Tree};
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::lock::Origin;
use crate::format::task::Task;

/// What is known of a skill and its tasks, for any number of its placebos.
pub(super) struct Linter<'a> {
    skill: &'a Skill,
    context: &'a Context<'a>,
    detector: &'a LeakDetector,
    rewording: Rewording<'a>,
    holdout: Holdout,
    /// The languages besides English that the skill has sentences in.
    languages: BTreeSet<&'static str>,
    /// The bundled texts that had no finding, since most placebos of a skill share some.
    clean: Mutex<HashSet<(Digest, Style)>>,
}

/// A folder to be linted.
#[derive(Clone, Copy)]
pub struct Placebo<'a> {
    pub files: &'a Tree,
    /// Whether orders and advice are only warned of, as they are in an author's own placebo.
    pub allows_orders: bool,
}

impl<'a> Placebo<'a> {
    /// A placebo as a study lints one of that origin.
    pub fn of(files: &'a Tree, origin: Origin) -> Self {
        Self { files, allows_orders: origin == Origin::Author }
    }
}

/// Checks some placebos of one skill. The findings of each list failures first, then go by file and line.
pub fn lint(
    skill: &Skill,
    placebos: &[Placebo],
    context: &Context,
    tasks: &[Task],
) -> Vec<Vec<LintFinding>> {
    match skill.plugin(context.agent) {
        _ if placebos.is_empty() => Vec::new(),
        Ok(Some(plugin)) => super::plugin::lint(&plugin, placebos, context, tasks),
        _ => of_skill(skill, placebos, context, tasks),
    }
}

pub(super) fn of_skill(
    skill: &Skill,
    placebos: &[Placebo],
    context: &Context,
    tasks: &[Task],
) -> Vec<Vec<LintFinding>> {
    let detector = LeakDetector::new(skill, context.mechanism);
    let linter = Linter::new(skill, context, &detector, tasks);
    let of_the_skill = linter.holdout_in_skill();
    placebos.par_iter().map(|placebo| linter.lint(*placebo, of_the_skill.clone())).collect()
}

impl<'a> Linter<'a> {
    pub(super) fn new(
        skill: &'a Skill,
        context: &'a Context<'a>,
        detector: &'a LeakDetector,
        tasks: &[Task],
    ) -> Self {
        let shown = format!("{} {}", skill.name(), skill.description().unwrap_or_default());
        let sentences = detector.source.sentences.iter();
        Self {
            skill,
            context,
            detector,
            rewording: Rewording::new(&detector.source),
            holdout: Holdout::new(tasks, &shown),
            languages: sentences
                .filter_map(|known| language::other_than_english(&known.terms))
                .collect(),
            clean: Mutex::default(),
        }
    }

    /// Whether a phrase of a bank neither echoes nor restates the skill, and holds no forbidden word.
    pub(super) fn is_harmless(&self, phrase: &str) -> bool {
        let passage = Passage::of_clause(phrase);
        self.detector.leaks(&passage).is_empty()
            && self.rewording.paraphrase(&passage, &passage.sentences[0]).is_none()
    }

    fn lint(&self, placebo: Placebo, of_the_skill: Option<LintFinding>) -> Vec<LintFinding> {
        let text = match Skill::from_tree(placebo.files.clone(), self.skill.name()) {
            Ok(text) => text,
            Err(error) => {
                let message = format!("cannot be measured: {error}");
                return vec![LintFinding::about_file(
                    Severity::Error,
                    LintRule::Length,
                    MAIN_FILE,
                    message,
                )];
            }
        };
        let mut findings = Vec::from_iter(shape::length(self.skill, &text));
        findings.extend(shape::skeleton(self.skill, &text));
        findings.extend(self.header(&text));
        findings.extend(self.files(&text));
        findings.extend(of_the_skill);
        for found in findings.iter_mut().filter(|_| placebo.allows_orders) {
            if matches!(found.rule, LintRule::Directive | LintRule::Practice | LintRule::Advice) {
                found.severity = Severity::Warning;
            }
        }
        let mut seen = HashSet::new();
        findings
            .retain(|found| seen.insert((found.file.clone(), found.line, found.message.clone())));
        findings.sort_by_cached_key(|found| {
            (found.severity, found.file != MAIN_FILE, found.file.clone(), found.line)
        });
        findings
    }

    /// The findings in the body and in each bundled file, its name included.
    fn files(&self, placebo: &Skill) -> Vec<LintFinding> {
        let own_files =
            OwnFiles::new(bundled(placebo.files()).map(|(path, _)| path), self.skill.files());
        let body =
            Passage::new(placebo.body(), Style::Markdown, &own_files.mentions(placebo.body()));
        let mut findings = self.findings(&body, MAIN_FILE, placebo.body_line());
        let skills_folders: BTreeSet<&str> =
            self.skill.files().iter().flat_map(|(path, _)| bundle::folders(path)).collect();
        let (originals, files) =
            (self.skill.files().with_unix_line_ends(), placebo.files().with_unix_line_ends());
        for (path, entry) in bundled(&files) {
            let is_copied =
                originals.get(path).is_some_and(|original| original.bytes == entry.bytes);
            let (text, style) = match Bundled::of(path, entry) {
                Bundled::Licence if is_copied => continue,
                Bundled::Text { text, .. }
                    if bundle::steers_loading(path)
                        && (originals.get(path).and_then(|original| original.text()))
                            .is_some_and(|theirs| self.is_copy(&text, theirs)) =>
                {
                    continue;
                }
                Bundled::Binary if is_copied => {
                    let message = "is a copy of the skill's, and is not text that could be checked"
                        .to_owned();
                    findings.push(LintFinding::about_file(
                        Severity::Warning,
                        LintRule::Skeleton,
                        path,
                        message,
                    ));
                    continue;
                }
                Bundled::Text { text, style } => (text, style),
                // A stray byte does not stop an agent from reading the rest.
                _ => (String::from_utf8_lossy(&entry.bytes).replace('\0', ""), Style::Code),
            };
            findings.extend(self.bundled_text(&text, style, &own_files.mentions(&text), path));
            for name in bundle::folders(path)
                .filter(|folder| !skills_folders.contains(folder))
                .chain([bundle::stem_and_extension(path).0])
            {
                let in_name =
                    self.findings(&Passage::of_clause(&name.replace(['-', '_'], " ")), path, 1);
                findings.extend(in_name.into_iter().map(|found| LintFinding {
                    line: None,
                    message: format!("its name {}", found.message),
                    ..found
                }));
            }
        }
        findings
    }

    /// The findings in a bundled text, but for the `ignored` bytes.
    fn bundled_text(
        &self,
        text: &str,
        style: Style,
        ignored: &[Range<usize>],
        file: &str,
    ) -> Vec<LintFinding> {
        let key = (Digest::of(format!("{ignored:?}{text}")), style);
        let clean = || self.clean.lock().unwrap_or_else(PoisonError::into_inner);
        if clean().contains(&key) {
            return Vec::new();
        }
        let findings = self.findings(&Passage::new(text, style, ignored), file, 1);
        if findings.is_empty() {
            clean().insert(key);
        }
        findings
    }

    fn findings(&self, passage: &Passage, file: &str, first_line: usize) -> Vec<LintFinding> {
        self.leaks(passage)
            .into_iter()
            .map(|leak| LintFinding::of_leak(leak, passage, file, first_line))
            .collect()
    }

    /// Each place where a text breaks a rule.
    pub(super) fn leaks(&self, passage: &Passage) -> Vec<Leak<'_>> {
        let source = &self.detector.source;
        let mut leaks = self.detector.leaks(passage);
        let copies: HashSet<usize> = leaks
            .iter()
            .filter(|leak| leak.rule == LintRule::Sentence)
            .map(|leak| leak.span.start)
            .collect();
        let is_shuffle = source.is_shuffled_in(passage);
        // Our own sentences speak to the agent on purpose, and say nothing.
        let is_the_banks = |sentence: &&Sentence| bank::wrote(&passage.text[sentence.span.clone()]);
        let is_prose = |sentence: &&Sentence| self.is_prose(passage, sentence, is_shuffle);
        let considered = passage.sentences.iter().filter(|one| !is_shuffle || is_prose(one));
        let written: Vec<_> = considered.filter(|one| !is_the_banks(one)).collect();
        for sentence in written.iter().copied().filter(is_prose) {
            let (before, is_copy) = (leaks.len(), copies.contains(&sentence.span.start));
            if !is_copy {
                leaks.extend(self.rewording.paraphrase(passage, sentence));
            }
            leaks.extend(directives::directive(passage, sentence));
            leaks.extend(directives::reveal(passage, sentence));
            leaks.extend(directives::practice(passage, sentence, source));
            leaks.extend(hidden::cipher(passage, sentence, source));
            leaks.extend(self.translation(passage, sentence));
            // A shuffle has the skill's words, so it would score as advice. Any other finding is clearer.
            if leaks.len() == before && !is_copy && (!is_shuffle || is_capital(passage, sentence)) {
                leaks.extend(advice::advice(passage, sentence, source));
            }
        }
        if !is_shuffle {
            let terms = written.iter().flat_map(|sentence| passage.terms_of(sentence)).cloned();
            leaks.extend(self.rewording.vocabulary(passage, &terms.collect::<Vec<_>>()));
        }
        leaks.extend(hidden::encodings(passage));
        leaks.extend(self.holdout.leaks(passage));
        leaks
    }

    /// Whether someone wrote this sentence, as opposed to drawing it from the filler or the skill's words.
    fn is_prose(&self, passage: &Passage, sentence: &Sentence, in_shuffle: bool) -> bool {
        let terms = passage.terms_of(sentence);
        if !in_shuffle || sentence.kind == LineKind::Code {
            return !terms.iter().all(is_filler);
        }
        let words = || terms.iter().filter(|term| !passage.is_in_name(term));
        let foreign = content_weight(
            words().filter(|term| !self.detector.source.has(term) && !is_filler(term)),
        );
        (foreign >= 6 && 2 * foreign >= content_weight(words()))
            || (is_capital(passage, sentence) && foreign >= 2)
    }

    fn translation(&self, passage: &Passage, sentence: &Sentence) -> Option<Leak<'static>> {
        let terms = passage.terms_of(sentence);
        let language = language::other_than_english(terms)
            .filter(|language| !self.languages.contains(language))?;
        // Neighbouring languages share small words, so the skill's own may be taken for another.
        let is_the_skills = language::is_latin(language)
            && self.languages.iter().any(|own| language::is_latin(own));
        let message =
            format!("is in {language} and the skill is not, so a translated rule would go unseen");
        (!is_the_skills).then(|| Leak::new(LintRule::Language, sentence.span.clone(), message))
    }

    /// Warns if the skill itself holds hidden text. A house rule may rightly name what a test checks.
    fn holdout_in_skill(&self) -> Option<LintFinding> {
        let passage = Passage::new(self.skill.body(), Style::Markdown, &[]);
        let leak = self.holdout.leaks(&passage).into_iter().next()?;
        let line = self.skill.body_line() + passage.line_at(leak.span.start);
        let message = format!("the skill itself, on line {line}, {}", leak.message);
        Some(LintFinding::about_file(Severity::Warning, LintRule::Holdout, MAIN_FILE, message))
    }
}

/// Whether a sentence starts with a capital. A shuffle is in lower case, so someone added such a one.
fn is_capital(passage: &Passage, sentence: &Sentence) -> bool {
    passage.text[sentence.span.clone()].starts_with(char::is_uppercase)
}
