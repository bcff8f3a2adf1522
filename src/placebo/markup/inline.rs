//! The pieces of one line of prose: words, what is more than a word, and the marks between them.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::base::text::is_han_or_kana;
use crate::placebo::words::is_invisible;

/// How far a closing mark is looked for, which keeps a line full of opening ones quick to read.
const REACH: usize = 600;
const PUNCTUATION: &str = "–—‘’“”«»…·→、。，：；！？（）「」『』【】《》・";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Spaces, punctuation and markup.
    Mark,
    /// A symbol that may mean something by itself, such as an emoji.
    Symbol,
    Word,
    /// A run of Han or kana characters.
    Han,
    /// A number, path, flag, URL or name from a program.
    Literal,
    /// What stands between backticks.
    Code,
    /// What stands inside a tag, or a link's target.
    Hidden,
    /// A few words between quotation marks.
    Quoted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub role: Role,
    pub span: Range<usize>,
}

/// Pieces that cover the whole of `line`.
pub fn pieces(line: &str) -> Vec<Piece> {
    let (mut pieces, mut at) = (Vec::new(), 0);
    while let Some(first) = line[at..].chars().next() {
        let rest = &line[at..];
        let follows_word = line[..at].ends_with(is_letter);
        let mut push = |role, length: usize| {
            pieces.extend((length > 0).then_some(Piece { role, span: at..at + length }));
            at += length;
        };
        if let Some(mark) = ["<!--", "-->"].iter().find(|mark| rest.starts_with(**mark)) {
            push(Role::Mark, mark.len());
        } else if let Some((role, [opening, inside, closing])) = enclosed(rest, follows_word) {
            push(Role::Mark, opening);
            push(role, inside);
            push(Role::Mark, closing);
        } else if is_han_or_kana(first) {
            push(Role::Han, rest.len() - rest.trim_start_matches(is_han_or_kana).len());
        } else if let Some(token) = token(rest, follows_word) {
            push(if is_plain_word(token) { Role::Word } else { Role::Literal }, token.len());
        } else if first == '`' {
            push(Role::Mark, rest.len() - rest.trim_start_matches('`').len());
        } else {
            let is_mark = first.is_ascii_punctuation()
                || first.is_whitespace()
                || PUNCTUATION.contains(first);
            push(if is_mark { Role::Mark } else { Role::Symbol }, first.len_utf8());
        }
    }
    pieces
}

/// The lengths of an opening mark, what it encloses and its closing mark, if `text` starts with one.
fn enclosed(text: &str, follows_word: bool) -> Option<(Role, [usize; 3])> {
    let ticks = &text[..text.len() - text.trim_start_matches('`').len()];
    let (role, opening, closing) = match text.chars().next()? {
        '`' => (Role::Code, ticks, ticks),
        ']' if text.starts_with("](") => (Role::Hidden, "](", ")"),
        '<' if text.starts_with("</") => (Role::Hidden, "</", ">"),
        '<' if text[1..].starts_with(is_letter) => (Role::Hidden, "<", ">"),
        '"' if !follows_word => (Role::Quoted, "\"", "\""),
        '“' => (Role::Quoted, "“", "”"),
        '「' => (Role::Quoted, "「", "」"),
        _ => return None,
    };
    let after = &text[opening.len()..];
    let reach = (0..=REACH.min(after.len())).rev().find(|end| after.is_char_boundary(*end))?;
    let inside = &after[..after[..reach].find(closing)?];
    let is_short_literal = || {
        inside.len() <= 40
            && inside.split(' ').count() <= 4
            && inside.trim() == inside
            && !inside.contains(['`', '|', '*'])
    };
    (role != Role::Quoted || is_short_literal())
        .then_some((role, [opening.len(), inside.len(), closing.len()]))
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_han_or_kana(c) && !is_invisible(c)
}

/// The word, number, path, flag or URL that `text` starts with.
fn token(text: &str, follows_word: bool) -> Option<&str> {
    let sigil = text
        .bytes()
        .take(4)
        .take_while(|byte| !follows_word && b"-/.~@$#&\\".contains(byte))
        .count();
    if !text[sigil..].starts_with(is_letter) || text.starts_with("...") || text.starts_with("~~") {
        return None;
    }
    let (mut end, mut is_url) = (sigil, false);
    for (at, c) in text.char_indices().skip(sigil) {
        is_url |= c == ':' && text[at..].starts_with("://");
        if is_letter(c) || (!c.is_ascii() && at == end && (is_combining_mark(c) || is_invisible(c)))
        {
            end = at + c.len_utf8();
        } else if at - end >= 3
            || !("_./\\:@=+#'’-".contains(c) || (is_url && "?&%~,;".contains(c)))
        {
            break;
        }
    }
    Some(&text[..end])
}

fn is_plain_word(token: &str) -> bool {
    token.starts_with(char::is_alphabetic)
        && token
            .chars()
            .all(|c| !c.is_numeric() && (!c.is_ascii_punctuation() || matches!(c, '\'' | '-')))
        && token.matches('-').count() <= 1
        && !is_camel_case(token)
}

pub fn is_camel_case(token: &str) -> bool {
    token
        .chars()
        .zip(token.chars().skip(1))
        .any(|(first, second)| first.is_lowercase() && second.is_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_role(line: &str, role: Role) -> Vec<&str> {
        pieces(line)
            .into_iter()
            .filter(|piece| piece.role == role)
            .map(|piece| &line[piece.span])
            .collect()
    }

    #[test]
    fn names_from_programs_are_told_from_words() {
        let line =
            "Don't run --force on ./src/a.rs, useState or https://a.io/b?c=1 (well-known, #fff).";
        assert_eq!(
            with_role(line, Role::Literal),
            ["--force", "./src/a.rs", "useState", "https://a.io/b?c=1", "#fff"]
        );
        assert_eq!(with_role(line, Role::Word), ["Don't", "run", "on", "or", "well-known"]);
    }

    #[test]
    fn enclosed_text_is_one_piece() {
        let line = "Say \"all done\" in ``a ` b``, see [this](x.md) <br/>";
        assert_eq!(with_role(line, Role::Quoted), ["all done"]);
        assert_eq!(with_role(line, Role::Code), ["a ` b"]);
        assert_eq!(with_role(line, Role::Hidden), ["x.md", "br/"]);
    }
}
