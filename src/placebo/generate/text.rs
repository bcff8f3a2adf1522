//! The files of one of the eight texts, under that text's own names for the bundled files.

use std::ops::Range;

use super::Generator;
use super::composer::Composer;
use super::draft::Draft;
use super::outline::Outliner;
use super::phrases::Phrases;
use super::renaming::Renaming;
use super::skeleton::{Form, Skeleton};
use super::{shuffle, wording};
use crate::base::rng::Rng;
use crate::placebo::bank::Register;
use crate::placebo::bundle::OwnFiles;
use crate::placebo::filler::Language;
use crate::placebo::length::{Length, Size, is_within};
use crate::placebo::markup::Style;
use crate::placebo::passage::Passage;

/// Fewer words than this are readable in any order.
const MIN_SHUFFLED_WORDS: usize = 30;
/// How often leaks are repaired and the length is corrected, since each can undo a little of the other.
const FINISHING_ROUNDS: usize = 3;
/// How often a wording is begun anew if it misses its length. A long one seldom misses by chance.
const ATTEMPTS: usize = 4;
const LONG_WORDS: usize = 600;

/// A text of the skill, and the length that its placebo should have.
pub struct Original<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub target: Length,
}

pub struct TextWriter<'a> {
    pub generator: &'a Generator<'a>,
    /// The text's folder.
    pub name: &'a str,
    pub renaming: &'a Renaming,
    pub own_files: OwnFiles,
}

impl<'a> TextWriter<'a> {
    pub fn new(generator: &'a Generator<'a>, name: &'a str, renaming: &'a Renaming) -> Self {
        let own_files = OwnFiles::new(renaming.new_paths(), generator.skill.files());
        Self { generator, name, renaming, own_files }
    }

    /// A Markdown text from the bank of `register`, unless none has the length and passes the lint.
    pub fn wording(&self, original: &Original, register: Register) -> Option<String> {
        let Generator { linter, han, context, .. } = self.generator;
        let mut skeleton = Skeleton::read(original.text, original.path, *han, self.renaming);
        let Length { words, tokens } = original.target;
        // Two wordings of one register could be the same, if there were room for little but its opening.
        if words < MIN_SHUFFLED_WORDS
            && !context.texts().iter().take(Register::COUNT).any(|name| name == self.name)
        {
            let openings = skeleton.gaps.iter_mut().filter(|gap| gap.form == Form::Opening);
            openings.for_each(|gap| gap.form = Form::Sentences);
        }
        let characters = original.text.chars().count().cast_signed();
        let target = Size { words: words.cast_signed(), tokens: tokens.cast_signed(), characters };
        let language = Language::of_text(original.text, *han);
        let cast = Rng::new(context.seed, &["placebo", "cast", self.name]).below(1 << 32);
        let leaks = |text: &str| self.lint(text, Style::Markdown);
        let mut tolerable = None;
        for attempt in 0..if words > LONG_WORDS { ATTEMPTS / 2 } else { ATTEMPTS } {
            let rng = Rng::new(
                context.seed,
                &["placebo", self.name, original.path, &attempt.to_string()],
            );
            let composer = Composer::new(Phrases::new(register, language, linter, cast, rng));
            let Some(text) = wording::write(&skeleton, composer, target, leaks) else { continue };
            let own = Length::of(&text);
            if own.matches(original.target) {
                return Some(text);
            }
            if own.is_tolerable(original.target) {
                tolerable.get_or_insert(text);
            } else if !is_within(own.tokens, tokens, 25, 12) {
                // No choice of sentences closes such a gap.
                break;
            }
        }
        tolerable
    }

    /// The words of a Markdown text in random order, unless no order hides what they say.
    pub fn shuffle(&self, original: &Original) -> Option<String> {
        let mut draft = self.generator.draft(&[self.name, original.path]);
        self.outliner(&mut draft, original.path, true).markdown(original.text);
        if shuffle::own_words(&draft) < MIN_SHUFFLED_WORDS {
            return None;
        }
        shuffle::deal(&mut draft);
        let text = self.finish(draft, original, Style::Markdown);
        // A text of very few different words keeps its pairs in any order.
        let passage = self.passage(&text, Style::Markdown);
        let is_shuffled = self.generator.detector.source.is_shuffled_in(&passage);
        (is_shuffled && self.generator.linter.leaks(&passage).is_empty()).then_some(text)
    }

    /// A Markdown text of landscape and names, which can have any length.
    pub fn landscape(&self, original: &Original) -> String {
        let mut draft = self.generator.draft(&[self.name, "landscape", original.path]);
        self.outliner(&mut draft, original.path, false).markdown(original.text);
        self.finish(draft, original, Style::Markdown)
    }

    /// A script or a data file, as lines of names behind `comment`.
    pub fn inert(&self, original: &Original, comment: &str) -> String {
        let mut draft = self.generator.draft(&["inert", original.path]);
        self.outliner(&mut draft, original.path, false).code(original.text, comment);
        self.finish(draft, original, Style::Code)
    }

    fn finish(&self, mut draft: Draft, original: &Original, style: Style) -> String {
        let echoes = |text: &str| {
            let leaks = self.generator.detector.leaks(&self.passage(text, style));
            leaks.into_iter().map(|leak| leak.span).collect()
        };
        draft.fill();
        draft.settle(original.target);
        for _ in 0..FINISHING_ROUNDS {
            if !shuffle::repair(&mut draft, echoes) || !draft.settle(original.target) {
                return draft.text();
            }
        }
        shuffle::repair(&mut draft, echoes);
        draft.text()
    }

    /// The places at which the lint would fail a text.
    fn lint(&self, text: &str, style: Style) -> Vec<Range<usize>> {
        let leaks = self.generator.linter.leaks(&self.passage(text, style));
        leaks.into_iter().map(|leak| leak.span).collect()
    }

    fn passage(&self, text: &str, style: Style) -> Passage {
        Passage::new(text, style, &self.own_files.mentions(text))
    }

    fn outliner<'o>(
        &'o self,
        draft: &'o mut Draft<'a>,
        path: &'o str,
        keeps_words: bool,
    ) -> Outliner<'o, 'a> {
        let Generator { han, detector, .. } = self.generator;
        Outliner {
            draft,
            keeps_words,
            han: *han,
            declared: &detector.declared,
            renaming: self.renaming,
            path,
        }
    }
}
