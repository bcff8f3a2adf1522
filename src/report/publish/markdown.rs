//! GitHub's Markdown, in which a user's text stays text.

use super::document::{Cell, Line, Part, Table, Tone, Weight, pieces};
use crate::base::text::one_line;

/// `plot` is the image that stands for [`Part::Plot`], and `root` leads from the page to the collection.
pub fn parts(parts: &[Part], root: &str, plot: &str) -> String {
    let part = |part: &Part| match part {
        Part::Heading(title) => format!("## {}", sentence(title)),
        Part::Paragraph(text) => sentence(text),
        Part::Warning(text) => format!("> [!WARNING]\n> {}", sentence(text)),
        Part::List(items) => list(items.iter().map(|item| sentence(item))),
        Part::Table(rows) => table(rows, root),
        Part::Facts(facts) => {
            list(facts.iter().map(|(name, fact)| format!("**{name}:** {}", line(fact, root))))
        }
        Part::Plot => plot.to_owned(),
    };
    parts.iter().map(part).collect::<Vec<_>>().join("\n\n")
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

pub fn table(table: &Table, root: &str) -> String {
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let cell =
        |lines: &Cell| lines.iter().map(|text| line(text, root)).collect::<Vec<_>>().join("<br>");
    let mut rows = vec![
        row(table.headings.iter().map(|heading| sentence(heading)).collect()),
        row(vec![":--".into(); table.headings.len()]),
    ];
    rows.extend(table.rows.iter().map(|cells| row(cells.iter().map(cell).collect())));
    rows.join("\n")
}

pub fn line(line: &Line, root: &str) -> String {
    let mut text = inline(&line.text);
    if let Some(path) = &line.link {
        text = format!("[{text}]({root}{})", url_path(path));
    }
    let mark = match line.tone {
        Some(Tone::Good) => "✅&nbsp;",
        Some(Tone::Bad) => "❌&nbsp;",
        Some(Tone::Caution) => "⚠️&nbsp;",
        Some(Tone::Neutral) => "⚪&nbsp;",
        None => "",
    };
    match line.weight {
        Weight::Plain => format!("{mark}{text}"),
        Weight::Strong => format!("{mark}**{text}**"),
        Weight::Small => format!("<sub>{mark}{text}</sub>"),
    }
}

/// Text that may start a line, where more characters have a meaning.
pub fn sentence(text: &str) -> String {
    let mut text = inline(text);
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let rest = &text[digits..];
    if digits == 0 && rest.starts_with(['-', '+', '=']) {
        text.insert(0, '\\');
    } else if digits > 0 && rest.starts_with(['.', ')']) {
        text.insert(digits, '\\');
    }
    text
}

fn inline(text: &str) -> String {
    let text = one_line(text);
    // Two dollar signs would enclose a formula.
    let has_formula = text.matches('$').count() > 1;
    let piece = |(is_code, piece)| match is_code {
        true => format!("`{piece}`"),
        false => escape(piece, has_formula),
    };
    pieces(text.trim()).into_iter().map(piece).collect()
}

fn escape(text: &str, has_formula: bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let acts = match c {
            '\\' | '`' | '*' | '[' | ']' | '~' | '#' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '$' => has_formula,
            // GitHub makes links of bare addresses.
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www"),
            _ => false,
        };
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '|' => escaped += "&#124;",
            _ => escaped.extend(acts.then_some('\\').into_iter().chain([c])),
        }
    }
    escaped
}

pub fn url_path(path: &str) -> String {
    let byte = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(byte).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::super::document::plain;
    use super::*;

    /// What a reader sees, with whatever else the parser made of it spelt out.
    fn read(markdown: &str) -> String {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        let seen = |event| match event {
            Event::Text(text) => text.to_string(),
            Event::Code(code) => format!("`{code}`"),
            Event::Start(Tag::TableCell) => "¦".into(),
            Event::Start(Tag::Paragraph | Tag::Table(_) | Tag::TableHead | Tag::TableRow)
            | Event::End(_) => String::new(),
            other => format!("{other:?}"),
        };
        Parser::new_ext(markdown, options).map(seen).collect()
    }

    #[test]
    fn plain_names_stay_readable_in_the_source() {
        assert_eq!(
            sentence("`pass` and lines_added cost $0.10"),
            "`pass` and lines_added cost $0.10"
        );
        assert_eq!(sentence("`<b>` at https://x"), "\\`&lt;b&gt;\\` at https\\://x");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_reads_as_itself(text in "([ -/:-@\\[-`{-~\n\t\u{1b}]|[a1é`_ ]|amp;|<b>){1,12}") {
            let shown = one_line(&text);
            prop_assert_eq!(read(&sentence(&text)), shown.trim());
            let row = Table { headings: vec!["a".into(), "b".into()], rows: vec![vec![vec![plain(&text)], vec![plain("z")]]] };
            prop_assert_eq!(read(&table(&row, "")), format!("¦a¦b¦{}¦z", shown.trim()));
        }
    }
}
