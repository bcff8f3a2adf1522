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
/// The usual width of a terminal. Output that goes to a file or a log may be wider.
const TERMINAL_COLUMNS: usize = 80;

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
    let columns = if std::io::stdout().is_terminal() { TERMINAL_COLUMNS } else { WRAP_COLUMN };
    let options = textwrap::Options::new(columns)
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
/// A heading that starts with `>` aligns its column to the right.
pub type Table = super::table::Table<String>;

impl Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let faint = |heading: &String| paint(FAINT, heading.trim_start_matches('>'));
        let headings: Vec<String> = self.headings.iter().map(faint).collect();
        let rows = || std::iter::once(&headings).chain(&self.rows);
        let widest = |column| {
            let cells = rows().filter_map(|row| row.get(column));
            cells.map(|cell: &String| width(cell)).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..headings.len()).map(widest).collect();
        for row in rows() {
            let mut line = String::new();
            for ((cell, full), heading) in row.iter().zip(&widths).zip(&self.headings) {
                let padding = " ".repeat(full - width(cell));
                line += &if heading.starts_with('>') {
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
