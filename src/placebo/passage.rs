//! A text cut into sentences and terms, ready to be compared.

use std::ops::Range;

use super::markup::{self, Line, LineKind, Style};
use super::words::{self, Word};

/// The language of every fence that a generator writes.
pub const FENCE_LANGUAGE: &str = "text";

pub struct Passage {
    /// The text, with spaces in place of what says nothing: see [`Passage::new`].
    pub text: String,
    pub lines: Vec<Line>,
    pub terms: Vec<Word>,
    pub sentences: Vec<Sentence>,
}

pub struct Sentence {
    pub kind: LineKind,
    pub span: Range<usize>,
    /// Its place in [`Passage::terms`].
    pub terms: Range<usize>,
}

impl Passage {
    /// Reads a text, but for the `ignored` bytes, a plain `#!` line, and the language `text` of a fence.
    pub fn new(text: &str, style: Style, ignored: &[Range<usize>]) -> Self {
        let lines = markup::lines(text, style);
        let plain_fences = lines.iter().filter(|line| {
            line.kind == LineKind::Fence && &text[line.content.clone()] == FENCE_LANGUAGE
        });
        let shebang = shebang(text).filter(|_| style == Style::Code).map(|line| 0..line.len());
        let mut bytes = text.as_bytes().to_vec();
        for span in ignored
            .iter()
            .cloned()
            .chain(plain_fences.map(|line| line.content.clone()))
            .chain(shebang)
        {
            bytes[span].fill(b' ');
        }
        let text = String::from_utf8(bytes).expect("spans cover whole characters");
        let (mut all, mut sentences) = (Vec::new(), Vec::new());
        for markup::Sentence { kind, span } in markup::sentences(&text, &lines) {
            let first = all.len();
            let place = |term: Word| Word {
                span: span.start + term.span.start..span.start + term.span.end,
                ..term
            };
            all.extend(words::of(&text[span.clone()]).into_iter().map(place));
            sentences.push(Sentence { kind, span, terms: first..all.len() });
        }
        Self { text, lines, terms: all, sentences }
    }

    /// A short text taken as one sentence, whatever marks it holds.
    pub fn of_clause(text: &str) -> Self {
        let (terms, span) = (words::of(text), 0..text.len());
        let sentence =
            Sentence { kind: LineKind::Paragraph, span: span.clone(), terms: 0..terms.len() };
        let line = Line { kind: LineKind::Paragraph, span: span.clone(), content: span };
        Self { text: text.to_owned(), lines: vec![line], terms, sentences: vec![sentence] }
    }

    pub fn terms_of(&self, sentence: &Sentence) -> &[Word] {
        &self.terms[sentence.terms.clone()]
    }

    /// The line of a byte, counted from 0.
    pub fn line_at(&self, at: usize) -> usize {
        self.lines.partition_point(|line| line.span.end <= at)
    }

    /// The index of the sentence that holds a byte, or else of the one before it.
    pub fn sentence_at(&self, at: usize) -> usize {
        self.sentences.partition_point(|sentence| sentence.span.start <= at).saturating_sub(1)
    }

    /// Whether a term is part of a name such as `pond_ridge`, or stands against a backtick.
    pub fn is_in_name(&self, term: &Word) -> bool {
        self.text[..term.span.start].ends_with(['_', '`'])
            || self.text[term.span.end..].starts_with(['_', '`'])
    }
}

/// A first line that names an interpreter and nothing else.
pub fn shebang(text: &str) -> Option<&str> {
    let line = text.lines().next()?;
    let program = ["#!/usr/bin/env ", "#!/usr/bin/", "#!/bin/"]
        .iter()
        .find_map(|start| line.strip_prefix(start))?;
    (program.len() <= 10 && program.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        .then_some(line)
}

/// The bytes from the first term to the last.
pub fn span_of(terms: &[Word]) -> Range<usize> {
    terms.first().map_or(0, |first| first.span.start)..terms.last().map_or(0, |last| last.span.end)
}

/// Each shortest run of terms that is `length` whole terms long, with its key.
pub fn runs(terms: &[Word], length: usize) -> impl Iterator<Item = (u64, &[Word])> {
    (0..terms.len()).map_while(move |start| {
        let mut weight = 0;
        let last = terms[start..].iter().position(|term| {
            weight += term.weight;
            weight >= 2 * length
        })?;
        let run = &terms[start..=start + last];
        Some((key_of(run), run))
    })
}

pub fn key_of(terms: &[Word]) -> u64 {
    words::combine(terms.iter().map(|term| term.key))
}

/// How much of the terms is content, in half terms.
pub fn content_weight<'a>(terms: impl IntoIterator<Item = &'a Word>) -> usize {
    terms.into_iter().filter(|term| term.is_content).map(|term| term.weight).sum()
}
