//! Lays a text of the skill out as slots, deciding what stays, what moves and what is filled.

use std::ops::Range;

use super::draft::{Draft, Kind};
use super::renaming::Renaming;
use crate::base::text::is_han_or_kana;
use crate::placebo::filler::Language;
use crate::placebo::length;
use crate::placebo::markup::{self, LineKind, Piece, Role, Style};
use crate::placebo::passage::{FENCE_LANGUAGE, shebang};
use crate::placebo::words::{Mechanism, is_invisible};

pub struct Outliner<'a, 'f> {
    pub draft: &'a mut Draft<'f>,
    /// Whether the skill's words are kept, to be shuffled.
    pub keeps_words: bool,
    /// The language of the Han characters.
    pub han: Language,
    pub declared: &'a Mechanism,
    pub renaming: &'a Renaming,
    /// The skill's file that the text is from.
    pub path: &'a str,
}

impl Outliner<'_, '_> {
    pub fn markdown(&mut self, text: &str) {
        for line in markup::lines(text, Style::Markdown) {
            let content = &text[line.content.clone()];
            self.draft.push(Kind::Fixed, &text[line.span.start..line.content.start]);
            match line.kind {
                LineKind::Fence if !content.is_empty() => {
                    self.draft.push(Kind::Fixed, FENCE_LANGUAGE)
                }
                LineKind::Code => self.mask(content),
                _ => self.prose(content),
            }
            self.draft.push(Kind::Fixed, &text[line.content.end..line.span.end]);
        }
    }

    /// Lines of names, each behind `comment`.
    pub fn code(&mut self, text: &str, comment: &str) {
        let shebang = shebang(text).unwrap_or_default();
        self.draft.push(Kind::Fixed, shebang);
        let text = &text[shebang.len()..];
        for line in markup::lines(text, Style::Code) {
            if line.kind == LineKind::Code {
                self.draft.push(Kind::Fixed, &text[line.span.start..line.content.start]);
                self.draft.push(Kind::Fixed, comment);
                self.mask(&text[line.content]);
            }
            self.draft.push(Kind::Fixed, if text[line.span].ends_with('\n') { "\n" } else { "" });
        }
    }

    pub fn prose(&mut self, line: &str) {
        let mut is_declared = vec![false; line.len()];
        self.declared.find(line).into_iter().for_each(|(_, span)| is_declared[span].fill(true));
        let is_declared = |span: &Range<usize>| is_declared[span.clone()].contains(&true);
        let (pieces, mut index, mut starts_sentence) = (markup::pieces(line), 0, true);
        while let Some(Piece { role, span }) = pieces.get(index) {
            let text = &line[span.clone()];
            index += 1;
            match (role, self.language_of(*role, text)) {
                (Role::Mark, _) if is_declared(span) && text != " " => {
                    self.draft.push(Kind::Marks, text)
                }
                (Role::Mark, _) => {
                    let mark = self.calm(text, &line[span.end..]);
                    starts_sentence |= mark == ".";
                    self.draft.push(Kind::Fixed, mark);
                    continue;
                }
                (Role::Symbol, _) if text.starts_with(is_invisible) => continue,
                (Role::Symbol, _) => {
                    self.draft.push(Kind::Marks, text);
                    continue;
                }
                (Role::Word, Some(language)) if self.keeps_words && !is_declared(span) => {
                    self.draft
                        .push(Kind::Own(language), &text.replace(is_invisible, "").to_lowercase());
                }
                (Role::Han, Some(language)) if self.keeps_words => {
                    let mut start = span.start;
                    for token in length::split_by_token(text) {
                        let is_masked = is_declared(&(start..start + token.len()));
                        self.draft.push(
                            if is_masked {
                                Kind::Prose { language, is_capital: false }
                            } else {
                                Kind::Own(language)
                            },
                            token,
                        );
                        start += token.len();
                    }
                }
                (_, Some(language)) if !self.keeps_words => {
                    let mut end = span.end;
                    while let [space, next, ..] = &pieces[index..]
                        && &line[space.span.clone()] == " "
                        && self.language_of(next.role, &line[next.span.clone()]) == Some(language)
                    {
                        (end, index) = (next.span.end, index + 2);
                    }
                    let is_capital = starts_sentence && !text.starts_with(char::is_lowercase);
                    self.draft.push(Kind::Prose { language, is_capital }, &line[span.start..end]);
                }
                (Role::Quoted, _) if !self.keeps_words => self.prose(text),
                _ => self.mask(text),
            }
            starts_sentence = false;
        }
    }

    /// The language of the prose that can stand for a piece. A number reads as a word; code has none.
    fn language_of(&self, role: Role, text: &str) -> Option<Language> {
        match role {
            Role::Han => Some(self.han),
            Role::Word => Some(Language::of_word(text)),
            Role::Literal if !text.contains(|c: char| c.is_ascii_punctuation()) => {
                Some(Language::of_word(text))
            }
            _ => None,
        }
    }

    /// Turns `!` and `?` into full stops: filler asks nothing, and Claude Code runs a code span after `!`.
    fn calm<'t>(&self, mark: &'t str, after: &str) -> &'t str {
        match mark {
            "!" if after.starts_with('`') => ".",
            "!" if after.starts_with('[') => mark,
            "!" | "?" if !self.keeps_words => ".",
            "！" | "？" if !self.keeps_words => "。",
            _ => mark,
        }
    }

    /// Neutral names, except that a path to a bundled file follows its renaming.
    fn mask(&mut self, text: &str) {
        let mut start = 0;
        for (span, path) in self.renaming.links_in(text, self.path) {
            self.mask_plainly(&text[start..span.start]);
            self.draft.push(Kind::Fixed, &path);
            start = span.end;
        }
        self.mask_plainly(&text[start..]);
    }

    fn mask_plainly(&mut self, mut text: &str) {
        while let Some(first) = text.chars().next() {
            let is_han = is_han_or_kana(first);
            let (run, rest) =
                text.split_at(text.find(|c| is_han_or_kana(c) != is_han).unwrap_or(text.len()));
            let (inner, kind) = match run.trim() {
                inner if is_han => (inner, Kind::Prose { language: self.han, is_capital: false }),
                inner if length::words(inner) > 0 => (inner, Kind::Names),
                inner @ ("，" | "。" | "、" | "：") => (inner, Kind::Fixed),
                inner => (inner, Kind::Marks),
            };
            self.draft
                .push(Kind::Fixed, if run.starts_with(char::is_whitespace) { " " } else { "" });
            self.draft.push(kind, inner);
            self.draft.push(
                Kind::Fixed,
                if run.ends_with(char::is_whitespace) && !inner.is_empty() { " " } else { "" },
            );
            text = rest;
        }
    }
}
