//! A table with a row for each run, as people and spreadsheets save it.

mod cells;
mod header;
mod runs;

pub use cells::DecimalMark;
pub use header::{Mapping, check_mappings};

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;

use self::cells::{MarksSeen, Numbers};
use self::runs::Runs;
use super::batch::Batch;
use super::{Selection, Wanted};
use crate::base::json::Loose;
use crate::error::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The most lines of titles and notes that may stand above the header.
const LINES_ABOVE_HEADER: usize = 50;
const MAX_COLUMNS: usize = 1000;
/// The most separators on a line, counting those in quotes.
const MAX_SEPARATORS: usize = 100 * MAX_COLUMNS;

pub struct Row {
    line: Option<usize>,
    cells: csv::StringRecord,
}

pub fn read(text: &str, wanted: Wanted) -> Result<Batch> {
    let is_too_wide = |line: &str| {
        let mut separators = line.bytes().filter(|byte| SEPARATORS.contains(byte));
        line.len() > MAX_SEPARATORS && separators.nth(MAX_SEPARATORS).is_some()
    };
    if let Some(index) = text.lines().position(is_too_wide) {
        return Err(too_wide().line(index + 1));
    }
    let Some((lines_above, start, separator)) = find_header(text, wanted.selection) else {
        return Ok(Batch::default());
    };
    let table = &without_prose(&text[start..], separator);
    let mut seen = MarksSeen::default();
    let may_have_commas = table.contains('"') || (separator != b',' && table.contains(','));
    if wanted.selection.decimal_mark.is_none() && (may_have_commas || table.contains('.')) {
        let mut rows = Rows::new(table, separator, lines_above);
        // Where no cell has a comma, the first decimal point settles it.
        while (may_have_commas || !seen.has_points())
            && let Some(row) = rows.next()?
        {
            row.cells.iter().for_each(|cell| seen.add(cell));
        }
    }
    let numbers = Numbers::new(wanted.selection.decimal_mark, separator, seen);
    let mut rows = Rows::new(table, separator, lines_above);
    let Some(header) = rows.next()? else { return Ok(Batch::default()) };
    let mut runs = Runs::under(header, wanted, numbers)?;
    while !runs.is_past_limit()
        && let Some(row) = rows.next()?
    {
        runs.add(row)?;
    }
    Ok(runs.into_batch())
}

/// A table's rows, one at a time in one buffer, since together they take many times the memory of its text.
struct Rows<'a> {
    table: &'a str,
    reader: csv::Reader<&'a [u8]>,
    row: Row,
    /// The line of the last row, and the byte at which it begins.
    line: usize,
    begins: usize,
}

impl<'a> Rows<'a> {
    fn new(table: &'a str, separator: u8, lines_above: usize) -> Self {
        let row = Row { line: None, cells: csv::StringRecord::new() };
        Self { table, reader: reader(table, separator), row, line: lines_above + 1, begins: 0 }
    }

    fn next(&mut self) -> Result<Option<&Row>> {
        let cells = &mut self.row.cells;
        let unreadable =
            |cause: csv::Error| Error::new(cause.to_string()).help("save it again as CSV");
        if !self.reader.read_record(cells).map_err(unreadable)? {
            return Ok(None);
        }
        // The reader's position is before the empty lines that it skipped.
        let position = cells.position().map_or(0, |position| position.byte() as usize);
        let begins = self.table.len() - self.table[position..].trim_start_matches('\n').len();
        self.line += self.table[self.begins..begins].bytes().filter(|byte| *byte == b'\n').count();
        self.begins = begins;
        self.row.line = Some(self.line);
        // Trimming copies the row, and most rows have no space in them.
        if !cells.as_slice().bytes().all(|byte| byte.is_ascii_graphic()) {
            cells.trim();
        }
        Ok(Some(&self.row))
    }
}

fn too_wide() -> Error {
    Error::new(format!("has more than the limit of {MAX_COLUMNS} columns"))
        .help("give each run a row")
}

/// Reads a list of objects, whose keys are the columns. `--column` may name a nested one, as `a.b`.
pub fn from_json(objects: &[Value], wanted: Wanted) -> Result<Batch> {
    let mut keys: Vec<&str> = Vec::new();
    for (key, _) in objects.iter().flat_map(Loose::fields) {
        if keys.len() <= MAX_COLUMNS && !keys.contains(&key) {
            keys.push(key);
        }
    }
    let mapped = wanted.selection.columns.iter().map(|mapping| mapping.theirs.as_str());
    let is_nested = |path: &&str| objects.iter().any(|object| nested(object, path).is_some());
    let paths: Vec<&str> = mapped.filter(|path| !keys.contains(path)).filter(is_nested).collect();
    keys.extend(BTreeSet::from_iter(paths));
    let cell = |value: &Value| match value {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let row = |object: &Value| {
        keys.iter()
            .map(|key| {
                object
                    .get(key)
                    .or_else(|| nested(object, key))
                    .filter(|value| !value.is_null())
                    .map(cell)
                    .unwrap_or_default()
            })
            .collect()
    };
    if objects.is_empty() {
        return Ok(Batch::default());
    }
    let header = Row { line: None, cells: keys.clone().into() };
    let mut runs = Runs::under(&header, wanted, Numbers::with_points())?;
    for object in objects {
        if !runs.is_past_limit() {
            runs.add(&Row { line: None, cells: row(object) })?;
        }
    }
    Ok(runs.into_batch())
}

fn nested<'a>(object: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(object, |value, key| value.get(key))
}

/// Empties the lines of prose that follow a Markdown table. Later rows stay, so no run is dropped.
fn without_prose(table: &str, separator: u8) -> Cow<'_, str> {
    let is_rule = |line: &str| line.contains('-') && line.chars().all(|c| "|-: \t".contains(c));
    if separator != b'|' || !table.lines().nth(1).is_some_and(is_rule) {
        return table.into();
    }
    let is_framed = |line: &str| line.trim_start().starts_with('|');
    let is_row = |line: &str| if is_framed(table) { is_framed(line) } else { line.contains('|') };
    let mut has_ended = false;
    let lines = table.lines().map(|line| {
        has_ended |= line.trim().is_empty();
        if has_ended && !is_row(line) { "" } else { line }
    });
    lines.collect::<Vec<_>>().join("\n").into()
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes())
}

/// The first line that names the most of our columns: the lines and bytes above it, and its separator.
fn find_header(text: &str, selection: &Selection) -> Option<(usize, usize, u8)> {
    let mut start = 0;
    let mut best = None;
    for (number, line) in text.split_inclusive('\n').take(LINES_ABOVE_HEADER + 1).enumerate() {
        for separator in SEPARATORS {
            let mut rows = Rows::new(line, separator, number);
            let Ok(Some(Row { cells, .. })) = rows.next() else { continue };
            let fit = (header::names_known(cells, selection), cells.len() > 1);
            if best.is_none_or(|(best, _)| fit > best) {
                best = Some((fit, (number, start, separator)));
            }
        }
        start += line.len();
    }
    best.map(|(_, place)| place)
}
