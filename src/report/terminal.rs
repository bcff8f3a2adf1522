//! What every command prints with: styles, tables, wrapping, warnings and errors.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::base::text;
use crate::error::Error;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

const WRAP_COLUMN: usize = 96;

/// Styles are dropped again where the output is no terminal, or `NO_COLOR` is set.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Prints a result, ending it with a newline. A closed pipe is the reader's choice, and no error.
pub fn print(result: impl AsRef<str>) {
    let _ = writeln!(anstream::stdout(), "{}", result.as_ref().trim_end_matches('\n'));
}

pub fn print_json(result: &impl serde::Serialize) {
    let _ = std::io::stdout().write_all(crate::base::files::json::pretty(result).as_bytes());
}

/// Prints progress, which belongs on standard error.
pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(anstream::stderr(), "{}", line.as_ref());
}

/// Wrapped for a person, and left on one line for a log that someone will search.
pub fn warn(warning: impl Display) {
    let (label, warning) = (format!("{} ", paint(CAUTION, "warning:")), warning.to_string());
    let warning = text::visible(&warning);
    note(if std::io::stderr().is_terminal() { wrap(&label, &warning) } else { label + &warning });
}

pub fn error(error: &Error) {
    note(format!("{} {}", paint(BAD, "error:"), text::visible(&error.to_string())));
    if let Some(help) = &error.help {
        note(format!("  {} {}", paint(STRONG, "help:"), text::visible(help)));
    }
}

/// A paragraph with `first` before its first line, and as many spaces before the others.
pub fn wrap(first: &str, paragraph: &str) -> String {
    let rest = " ".repeat(width(first));
    let options = textwrap::Options::new(WRAP_COLUMN)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(paragraph, options.initial_indent(first).subsequent_indent(&rest))
}

/// Rows of a label and a user's text, which is wrapped beside it.
pub fn labelled(rows: &[(&str, String)]) -> String {
    let rows =
        rows.iter().map(|(label, value)| wrap(&format!("  {label:9}"), &text::one_line(value)));
    rows.collect::<Vec<_>>().join("\n")
}

fn width(styled: &str) -> usize {
    anstream::adapter::strip_str(styled).map(UnicodeWidthStr::width).sum()
}

/// Aligned columns, indented by two. Pass a user's text through `text::one_line` first.
pub struct Table {
    right_aligned: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A heading that starts with `>` aligns its column to the right.
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let column = |heading: &str| {
            (heading.starts_with('>'), paint(FAINT, heading.trim_start_matches('>')))
        };
        let (right_aligned, headings) =
            headings.into_iter().map(|heading| column(heading.as_ref())).unzip();
        Self { right_aligned, rows: vec![headings] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let widest = |column| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &String| width(cell))
                .max()
        };
        let widths: Vec<usize> =
            (0..self.right_aligned.len()).map(|column| widest(column).unwrap_or(0)).collect();
        for row in &self.rows {
            let mut line = String::new();
            for ((cell, full), right) in row.iter().zip(&widths).zip(&self.right_aligned) {
                let padding = " ".repeat(full - width(cell));
                line += &if *right {
                    format!("  {padding}{cell}")
                } else {
                    format!("  {cell}{padding}")
                };
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
