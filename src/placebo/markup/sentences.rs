//! Sentences, which may run over wrapped lines. Headings, table rows, code lines and comments count too.

use std::ops::Range;

use super::{Line, LineKind};

const ABBREVIATIONS: [&str; 5] = ["e.g", "i.e", " vs", " cf", " St"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sentence {
    /// The kind of the line that its block starts on.
    pub kind: LineKind,
    pub span: Range<usize>,
}

pub fn sentences(text: &str, lines: &[Line]) -> Vec<Sentence> {
    let mut blocks: Vec<Sentence> = Vec::new();
    let mut is_open = false;
    for line in lines {
        match blocks.last_mut() {
            Some(block) if is_open && line.kind == LineKind::Paragraph => {
                block.span.end = line.content.end
            }
            _ if line.content.is_empty() => {}
            _ => blocks.push(Sentence { kind: line.kind, span: line.content.clone() }),
        }
        is_open = matches!(line.kind, LineKind::Paragraph | LineKind::ListItem);
    }
    let mut sentences = Vec::new();
    for Sentence { kind, span } in blocks {
        let is_prose = matches!(kind, LineKind::Paragraph | LineKind::ListItem);
        let ends = if is_prose { sentence_ends(&text[span.clone()]) } else { Vec::new() };
        let mut start = span.start;
        for end in ends.into_iter().map(|end| span.start + end).chain([span.end]) {
            let piece =
                text[start..end].trim_start_matches(|c: char| c.is_whitespace() || c == '>');
            if !piece.is_empty() {
                sentences.push(Sentence {
                    kind,
                    span: end - piece.len()..end - piece.len() + piece.trim_end().len(),
                });
            }
            start = end;
        }
    }
    sentences
}

/// Where each sentence of a paragraph ends, after any closing quote or emphasis.
pub fn sentence_ends(text: &str) -> Vec<usize> {
    let (mut ends, mut in_code) = (Vec::new(), false);
    for (at, c) in text.char_indices() {
        let after = &text[at + c.len_utf8()..];
        let closed = || after.trim_start_matches(['"', '\'', '”', '’', ')', '）', '」', '*', '_']);
        let remainder = match c {
            '`' | '\n' => {
                in_code = c == '`' && !in_code;
                continue;
            }
            _ if in_code => continue,
            '<' if after.starts_with("!--") => &text[at..],
            '>' if text[..at].ends_with("--") => after,
            '。' | '！' | '？' => closed(),
            '.' if ABBREVIATIONS.iter().any(|short| text[..at].ends_with(short)) => continue,
            '.' | '!' | '?'
                if closed().starts_with(|next: char| {
                    next.is_whitespace() || crate::base::text::is_han_or_kana(next)
                }) =>
            {
                closed()
            }
            _ => continue,
        };
        ends.push(text.len() - remainder.len());
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::super::{Style, lines};
    use super::*;

    #[test]
    fn a_sentence_runs_over_a_wrapped_line_but_not_into_the_next_item() {
        let text = "# Title\n- One `a. b`, e.g. this\n  wraps. **Two.** <!-- three -->\n- 四。五\n";
        let found: Vec<&str> = sentences(text, &lines(text, Style::Markdown))
            .into_iter()
            .map(|sentence| &text[sentence.span])
            .collect();
        assert_eq!(
            found,
            [
                "Title",
                "One `a. b`, e.g. this\n  wraps.",
                "**Two.**",
                "<!-- three -->",
                "四。",
                "五"
            ]
        );
    }
}
