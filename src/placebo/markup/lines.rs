//! What each line of a file is, and where its own text starts.

use std::ops::Range;

/// How a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    Markdown,
    Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// Nothing, or only markers: a rule, a table's divider, an empty quote.
    Bare,
    Heading,
    ListItem,
    Paragraph,
    TableRow,
    /// Opens or closes a fence. Its text is the language.
    Fence,
    Code,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub kind: LineKind,
    /// With its line end.
    pub span: Range<usize>,
    /// Without indentation, markers and trailing space.
    pub content: Range<usize>,
}

pub fn lines(text: &str, style: Style) -> Vec<Line> {
    let (mut reader, mut start) = (Reader::default(), 0);
    let read = |line: &str| {
        let trimmed = line.trim_end();
        let (kind, content) = match style {
            Style::Markdown => reader.read(trimmed),
            Style::Code if trimmed.is_empty() => (LineKind::Bare, ""),
            Style::Code => (LineKind::Code, trimmed.trim_start()),
        };
        let (span, end) = (start..start + line.len(), start + trimmed.len());
        start = span.end;
        Line { kind, span, content: end - content.len()..end }
    };
    text.split_inclusive('\n').map(read).collect()
}

#[derive(Default)]
struct Reader {
    /// The open fence's marker, and whether it stands in a quote.
    fence: Option<(String, bool)>,
    in_list: bool,
    /// An indented line cannot be code directly below a paragraph.
    in_paragraph: bool,
}

impl Reader {
    /// The line's kind, and its end from where the markers stop.
    fn read<'a>(&mut self, line: &'a str) -> (LineKind, &'a str) {
        if let Some((marker, is_quoted)) = &self.fence {
            let code =
                line.trim_start_matches(|c: char| c.is_whitespace() || (*is_quoted && c == '>'));
            if code.starts_with(marker) && code.chars().all(|c| marker.starts_with(c)) {
                self.fence = None;
                return (LineKind::Fence, "");
            }
            return (if code.is_empty() { LineKind::Bare } else { LineKind::Code }, code);
        }
        let (rest, is_item) = strip_containers(line);
        let is_indented = line.starts_with("    ") || line.starts_with('\t');
        self.in_list = is_item
            || (self.in_list
                && (line.is_empty() || line.starts_with(char::is_whitespace) || self.in_paragraph));
        let heading = rest.trim_start_matches('#');
        let read = if let Some(marker) = fence_marker(rest) {
            self.fence = Some((marker.to_owned(), line.trim_start().starts_with('>')));
            (LineKind::Fence, rest[marker.len()..].trim_start())
        } else if rest.chars().all(|c| "-=*_|: \t".contains(c)) {
            (LineKind::Bare, "")
        } else if is_indented && !self.in_list && !self.in_paragraph {
            (LineKind::Code, line.trim_start())
        } else if (1..=6).contains(&(rest.len() - heading.len()))
            && heading.starts_with([' ', '\t'])
        {
            (LineKind::Heading, heading.trim_start())
        } else if rest.starts_with('|') {
            (LineKind::TableRow, rest)
        } else {
            (if is_item { LineKind::ListItem } else { LineKind::Paragraph }, rest)
        };
        self.in_paragraph = matches!(read.0, LineKind::ListItem | LineKind::Paragraph);
        read
    }
}

/// The line without its quote and list markers, and whether it had a list marker.
fn strip_containers(line: &str) -> (&str, bool) {
    let (mut rest, mut is_item) = (line, false);
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let after_marker = match rest.len() - after_digits.len() {
            0 => rest.strip_prefix(['-', '*', '+', '•']),
            1..=3 if !is_item => after_digits.strip_prefix(['.', ')']),
            _ => None,
        };
        let checkbox = || {
            ["[ ]", "[x]", "[X]"]
                .iter()
                .find_map(|mark| rest.strip_prefix(mark))
                .filter(|_| is_item)
        };
        match after_marker
            .or_else(checkbox)
            .filter(|after| after.is_empty() || after.starts_with([' ', '\t']))
        {
            Some(after) => (rest, is_item) = (after, true),
            None => return (rest, is_item),
        }
    }
}

fn fence_marker(text: &str) -> Option<&str> {
    let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = text.trim_start_matches(mark);
    let marker = &text[..text.len() - info.len()];
    (marker.len() >= 3 && !info.contains(mark)).then_some(marker)
}
