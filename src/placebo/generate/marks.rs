//! Code spans, links and emphasis: read from the skill's text, and put on a wording's own words.

use std::ops::Range;

use super::skeleton::Form;
use crate::placebo::markup::{self, Role};
use crate::placebo::words::{self, Word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    Code,
    /// A link, with the new path of the bundled file that it leads to, if it does.
    Link(Option<String>),
    /// A bundled file that is named outside a link, by its new path.
    Path(String),
    Bold,
}

impl Mark {
    /// The marks of a gap's text. `paths` has the place and new path of each bundled file that it names.
    pub fn all_in(text: &str, form: Form, paths: &[(Range<usize>, String)]) -> Vec<Self> {
        let mut unlinked: Vec<_> = paths.iter().collect();
        let mut marks = Vec::new();
        let has_markup = !matches!(form, Form::CodeLine | Form::Span | Form::Tag)
            && text.contains(['`', ']', '*']);
        for piece in if has_markup { markup::pieces(text) } else { Vec::new() } {
            let overlaps =
                |span: &Range<usize>| span.start < piece.span.end && piece.span.start < span.end;
            let is_target = piece.role == Role::Hidden && text[..piece.span.start].ends_with("](");
            if is_target {
                let named = unlinked.iter().position(|(span, _)| overlaps(span));
                marks.push(Self::Link(named.map(|index| unlinked.remove(index).1.clone())));
            } else if piece.role == Role::Code && !paths.iter().any(|(span, _)| overlaps(span)) {
                marks.push(Self::Code);
            }
        }
        let bold = if has_markup { text.matches("**").count() / 2 } else { 0 };
        marks.extend(std::iter::repeat_n(Self::Bold, bold));
        marks.extend(unlinked.into_iter().map(|(_, path)| Self::Path(path.clone())));
        marks
    }

    /// The mark around some words. A link that leads to no bundled file leads to `anchor`.
    pub fn around(&self, words: &str, anchor: &str) -> String {
        match self {
            Self::Code => format!("`{words}`"),
            Self::Link(Some(path)) => format!("[{words}]({path})"),
            Self::Link(None) => format!("[{words}](#{anchor})"),
            Self::Path(path) => format!("`{path}`"),
            Self::Bold => format!("**{words}**"),
        }
    }
}

/// The places in a sentence that name a thing, and so can bear a mark: the topic's `facts`, and nouns.
pub fn things_in(sentence: &str, facts: &[&str]) -> Vec<Range<usize>> {
    const DETERMINERS: [&str; 9] = ["the", "a", "an", "your", "our", "of", "each", "every", "its"];
    let (lower, terms) = (sentence.to_ascii_lowercase(), words::of(sentence));
    let is_whole = |span: &Range<usize>| {
        let is_joined = |c: char| c.is_ascii_alphabetic() || "-'".contains(c);
        !lower[..span.start].ends_with(is_joined) && !lower[span.end..].starts_with(is_joined)
    };
    let named = facts.iter().filter_map(|fact| {
        let fact = fact.trim_start_matches("the ").to_ascii_lowercase();
        lower.find(&fact).map(|start| start..start + fact.len())
    });
    let is_noun = |index: usize, term: &Word| {
        let follows_determiner = |distance| {
            index
                .checked_sub(distance)
                .is_some_and(|at: usize| DETERMINERS.contains(&&*terms[at].word))
        };
        let ends_clause = index + 1 == terms.len() || sentence[term.span.end..].starts_with(',');
        let is_last_noun = ends_clause || !terms[index + 1].is_content;
        term.is_content
            && is_last_noun
            && (follows_determiner(1)
                || (follows_determiner(2) && ends_clause && !term.word.ends_with("ly")))
    };
    let nouns = terms.iter().enumerate().filter(|(index, term)| is_noun(*index, term));
    let mut things: Vec<Range<usize>> = Vec::new();
    for span in named.chain(nouns.map(|(_, term)| term.span.clone())).filter(is_whole) {
        // Two marks that touched would read as one.
        if things.iter().all(|other| span.end < other.start || other.end < span.start) {
            things.push(span);
        }
    }
    things
}
