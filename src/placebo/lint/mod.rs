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

pub(super) use finding::Severity;
use holdout::Holdout;
use rewording::Rewording;

use super::bundle::{self, Bundled, OwnFiles, bundled};
use super::filler::is_filler;
use super::leaks::{Leak, LeakDetector};
use super::markup::{LineKind, Style};
use super::passage::{Passage, Sentence, content_weight};
use super::{Context, LintRule, bank, language};
use crate::base::files::Tree;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::task::Task;

struct Linter<'a> {
    skill: &'a Skill,
    context: &'a Context<'a>,
    detector: &'a LeakDetector,
    rewording: Rewording<'a>,
    holdout: Holdout,
    /// The languages besides English that the skill has sentences in.
    languages: BTreeSet<&'static str>,
}

/// Checks one placebo. The findings list failures first, then go by file and line.
pub fn lint(skill: &Skill, placebo: &Tree, context: &Context, tasks: &[Task]) -> Vec<LintFinding> {
    match skill.plugin(context.agent) {
        Ok(Some(plugin)) => super::plugin::lint(&plugin, placebo, context, tasks),
        _ => of_skill(skill, placebo, context, tasks),
    }
}

pub(super) fn of_skill(
    skill: &Skill,
    placebo: &Tree,
    context: &Context,
    tasks: &[Task],
) -> Vec<LintFinding> {
    let placebo = match Skill::from_tree(placebo.clone(), skill.name()) {
        Ok(placebo) => placebo,
        Err(error) => {
            return vec![LintFinding::about_file(
                Severity::Error,
                LintRule::Length,
                MAIN_FILE,
                format!("cannot be measured: {error}"),
            )];
        }
    };
    let detector = LeakDetector::new(skill, context.mechanism);
    let linter = Linter {
        skill,
        context,
        detector: &detector,
        rewording: Rewording::new(&detector.source),
        holdout: Holdout::new(
            tasks,
            &format!("{} {}", skill.name(), skill.description().unwrap_or_default()),
        ),
        languages: detector
            .source
            .sentences
            .iter()
            .filter_map(|known| language::other_than_english(&known.terms))
            .collect(),
    };
    let mut findings: Vec<LintFinding> = shape::length(skill, &placebo)
        .into_iter()
        .chain(shape::skeleton(skill, &placebo))
        .collect();
    findings.extend(linter.header(&placebo));
    findings.extend(linter.files(&placebo));
    findings.extend(linter.holdout_in_skill());
    for found in findings.iter_mut().filter(|_| context.allows_orders) {
        if matches!(found.rule, LintRule::Directive | LintRule::Practice | LintRule::Advice) {
            found.severity = Severity::Warning;
        }
    }
    let mut seen = HashSet::new();
    findings.retain(|found| seen.insert((found.file.clone(), found.line, found.message.clone())));
    findings.sort_by(|a, b| {
        (a.severity, a.file != MAIN_FILE, &a.file, a.line).cmp(&(
            b.severity,
            b.file != MAIN_FILE,
            &b.file,
            b.line,
        ))
    });
    findings
}

impl Linter<'_> {
    /// The findings in the body and in each bundled file, its name included.
    fn files(&self, placebo: &Skill) -> Vec<LintFinding> {
        let own_files =
            OwnFiles::new(bundled(placebo.files()).map(|(path, _)| path), self.skill.files());
        let read = |text: &str, style| Passage::new(text, style, &own_files.mentions(text));
        let mut findings =
            self.findings(&read(placebo.body(), Style::Markdown), MAIN_FILE, placebo.body_line());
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
            findings.extend(self.findings(&read(&text, style), path, 1));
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

    fn findings(&self, passage: &Passage, file: &str, first_line: usize) -> Vec<LintFinding> {
        self.leaks(passage)
            .into_iter()
            .map(|leak| LintFinding::of_leak(leak, passage, file, first_line))
            .collect()
    }

    fn leaks(&self, passage: &Passage) -> Vec<Leak<'_>> {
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
        let written: Vec<_> = passage.sentences.iter().filter(|one| !is_the_banks(one)).collect();
        for sentence in written.iter().filter(|one| self.is_prose(passage, one, is_shuffle)) {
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
