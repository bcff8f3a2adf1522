//! A Markdown text of the skill, split into the markup that `matched` keeps and the gaps that it fills.

use std::sync::LazyLock;

use regex::Regex;

use super::composer::Form;
use super::renaming::Renaming;
use crate::base::text::is_han_or_kana;
use crate::placebo::filler::{Language, is_hangul};
use crate::placebo::length::{self, Size};
use crate::placebo::markup::{self, Line, LineKind, Style};
use crate::placebo::passage::FENCE_LANGUAGE;

/// A table's cell of more words than this holds a sentence.
const LABEL_WORDS: usize = 3;

/// A place where the skill says something.
pub struct Gap {
    /// The markup between the gap before and this one.
    pub before: String,
    pub form: Form,
    pub language: Language,
    /// The size of the skill's own text here.
    pub size: Size,
    /// What stands between its lines, if it is wrapped.
    pub line_breaks: Vec<String>,
}

pub struct Skeleton {
    pub gaps: Vec<Gap>,
    /// The markup after the last gap.
    pub end: String,
}

pub struct SkeletonReader<'a> {
    /// The language of the Han characters.
    pub han: Language,
    pub renaming: &'a Renaming,
    /// The skill's file that the text is from.
    pub path: &'a str,
}

impl SkeletonReader<'_> {
    pub fn read(&self, text: &str) -> Skeleton {
        let mut skeleton = Skeleton { gaps: Vec::new(), end: String::new() };
        let lines = markup::lines(text, Style::Markdown);
        for wrapped in lines.chunk_by(|line, next| is_wrapped(text, line, next)) {
            let (first, last) = (&wrapped[0], &wrapped[wrapped.len() - 1]);
            let content = &text[first.content.start..last.content.end];
            skeleton.end += &text[first.span.start..first.content.start];
            match first.kind {
                _ if content.is_empty() => {}
                LineKind::Fence => skeleton.end += FENCE_LANGUAGE,
                LineKind::Code => self.add(&mut skeleton, Form::Code, content),
                LineKind::Heading => self.heading(&mut skeleton, content),
                LineKind::TableRow => self.row(&mut skeleton, content),
                _ => {
                    let earlier = skeleton.gaps.len();
                    self.paragraph(&mut skeleton, content);
                    let between = |pair: &[Line]| pair[0].content.end..pair[1].content.start;
                    if let Some(gap) = skeleton.gaps[earlier..].last_mut() {
                        gap.line_breaks =
                            wrapped.windows(2).map(|pair| text[between(pair)].to_owned()).collect();
                    }
                }
            }
            skeleton.end += &text[last.content.end..last.span.end];
        }
        skeleton
    }

    fn heading(&self, skeleton: &mut Skeleton, text: &str) {
        static NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[0-9]{1,3}[0-9.]{0,6} ").expect("a valid pattern"));
        let (number, title) = text.split_at(NUMBER.find(text).map_or(0, |found| found.end()));
        skeleton.end += number;
        self.add(skeleton, Form::Title, title);
    }

    fn row(&self, skeleton: &mut Skeleton, text: &str) {
        for (index, cell) in text.replace("\\|", "/").split('|').enumerate() {
            let content = cell.trim();
            skeleton.end += if index > 0 { "|" } else { "" };
            skeleton.end += &cell[..cell.len() - cell.trim_start().len()];
            if !content.is_empty() {
                let is_label = length::words(content) <= LABEL_WORDS;
                self.inline(
                    skeleton,
                    if is_label { Form::Title } else { Form::Sentences },
                    content,
                );
                skeleton.end += &cell[cell.trim_end().len()..];
            }
        }
    }

    /// Keeps a bold opening, as in "**Label:** text".
    fn paragraph(&self, skeleton: &mut Skeleton, text: &str) {
        let Some((bold, rest)) = text.strip_prefix("**").and_then(|text| text.split_once("**"))
        else {
            return self.inline(skeleton, Form::Sentences, text);
        };
        let has_rest = length::words(rest) > 0;
        skeleton.end += "**";
        self.add(skeleton, if has_rest { Form::Title } else { Form::Sentences }, bold);
        skeleton.end += if has_rest { ":** " } else { "**" };
        if has_rest {
            self.inline(skeleton, Form::Sentences, rest.trim_start_matches([':', '：', ' ']));
        }
    }

    /// Text that is all one short code span or tag becomes a code span.
    fn inline(&self, skeleton: &mut Skeleton, form: Form, text: &str) {
        let inside = |opening, closing| {
            let inside = text.strip_prefix(opening)?.strip_suffix(closing)?;
            (!inside.contains([opening, '\n'])).then_some(inside)
        };
        let is_short = |code: &&str| (1..=LABEL_WORDS).contains(&length::words(code));
        match inside('`', '`').or(inside('<', '>')).filter(is_short) {
            Some(code) => {
                skeleton.end.push('`');
                self.add(skeleton, Form::Code, code);
                skeleton.end.push('`');
            }
            None => self.add(skeleton, form, text),
        }
    }

    /// Adds a gap for `text`, and then the new path of each bundled file that it names.
    fn add(&self, skeleton: &mut Skeleton, form: Form, text: &str) {
        let (links, mut own) = (self.renaming.links_in(text, self.path), text.to_owned());
        links.iter().rev().for_each(|(span, _)| own.replace_range(span.clone(), ""));
        let has_words = length::words(&own) > 0;
        if has_words {
            let (before, language) = (std::mem::take(&mut skeleton.end), self.language_of(&own));
            let (size, line_breaks) = (Size::of(&own), Vec::new());
            skeleton.gaps.push(Gap { before, form, language, size, line_breaks });
        } else if links.is_empty() {
            let is_bracket = text.chars().all(|c| "{}[](),; ".contains(c));
            skeleton.end += if is_bracket { text } else { "…" };
        }
        let tick = if form == Form::Code { "" } else { "`" };
        for (index, (_, path)) in links.iter().enumerate() {
            let space = if has_words || index > 0 { " " } else { "" };
            skeleton.end.extend([space, tick, path, tick]);
        }
    }

    /// A text with a few English names in it is still in its own language.
    fn language_of(&self, text: &str) -> Language {
        let words = length::words(text);
        let han = text.chars().filter(|c| is_han_or_kana(*c)).count();
        let korean = text.split_whitespace().filter(|word| word.contains(is_hangul)).count();
        match () {
            () if 3 * han > words => self.han,
            () if 4 * korean > words => Language::Korean,
            () => Language::English,
        }
    }
}

/// Whether `next` only goes on with a sentence that was too long for `line`.
fn is_wrapped(text: &str, line: &Line, next: &Line) -> bool {
    let (this, following) = (&text[line.content.clone()], &text[next.content.clone()]);
    matches!(line.kind, LineKind::Paragraph | LineKind::ListItem)
        && next.kind == LineKind::Paragraph
        && this.ends_with(|c: char| !is_han_or_kana(c) && !".!?:>*。！？：".contains(c))
        && !following.starts_with(['*', '<'])
}
