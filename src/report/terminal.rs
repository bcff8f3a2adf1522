//! What every command prints with: styles, tables, wrapping, warnings and errors.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use regex::Regex;
use unicode_width::UnicodeWidthStr;

use crate::base::text;
use crate::error::Error;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

const MAX_LINE_BYTES: usize = 2000;
const WRAP_COLUMN: usize = 96;
/// The usual width of a terminal. Output that goes to a file or a log may be wider.
const TERMINAL_COLUMNS: usize = 80;

/// Styles are dropped again where the output is no terminal, or `NO_COLOR` is set.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Prints a result, ending it with a newline. A closed pipe is the reader's choice, and no error.
pub fn print(result: impl AsRef<str>) {
    print_verbatim(inert(result.as_ref()));
}

/// Like [`print`], for what a program is meant to act on, such as a script or annotations.
pub fn print_verbatim(result: impl AsRef<str>) {
    let _ = writeln!(anstream::stdout(), "{}", result.as_ref().trim_end_matches('\n'));
}

pub fn print_json(result: &impl serde::Serialize) {
    let json = crate::base::files::json::pretty(result).replace("##[", "#\\u0023[");
    let _ = std::io::stdout().write_all(json.as_bytes());
}

/// Prints progress, which belongs on standard error.
pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(anstream::stderr(), "{}", inert(line.as_ref()));
}

/// Breaks, with a backslash, what a CI runner would take for a command in a user's text: `::` at
/// the start of a line, and `##[` or `##vso[` anywhere.
fn inert(text: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(^(?:\s|\x1b\[[0-9;]*m)*)(::)|(##(?:vso)?)(\[)").expect("a valid pattern")
    });
    if !text.contains("::") && !text.contains("##") {
        return text.into();
    }
    COMMAND.replace_all(text, r"$1$3\$2$4")
}

/// A message with each overlong line cut short. It may quote whatever a program printed.
fn readable(message: &str) -> String {
    let lines = message.split('\n').map(|line| text::elided(line, MAX_LINE_BYTES));
    text::visible(&lines.collect::<Vec<_>>().join("\n")).into_owned()
}

/// Wrapped for a person, and left on one line for a log that someone will search.
pub fn warn(warning: impl Display) {
    let (label, warning) = (format!("{} ", paint(CAUTION, "warning:")), warning.to_string());
    let warning = readable(&warning);
    note(if std::io::stderr().is_terminal() { wrap(&label, &warning) } else { label + &warning });
}

pub fn error(error: &Error) {
    note(format!("{} {}", paint(BAD, "error:"), readable(&error.to_string())));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_is_a_command_to_a_ci_runner() {
        let styled = format!("a::b\n  {}\nsee ##[group]", paint(BAD, "::error::x"));
        let plain = anstream::adapter::strip_str(&inert(&styled)).to_string();
        assert_eq!(plain, "a::b\n  \\::error::x\nsee ##\\[group]");
    }

    #[test]
    fn a_huge_line_in_a_message_keeps_only_its_ends() {
        let shown = readable(&format!("the hook failed: {} the end\nnext", "é".repeat(450_000)));
        assert!(shown.starts_with("the hook failed") && shown.ends_with("the end\nnext"));
        assert!(shown.len() < 2 * MAX_LINE_BYTES);
    }
}
