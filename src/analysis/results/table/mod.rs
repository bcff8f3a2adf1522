//! A table with a row for each run, as people and spreadsheets save it.

mod cells;
mod header;

pub use cells::DecimalMark;

use std::borrow::Cow;

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use self::cells::Numbers;
use self::header::Columns;
use super::Wanted;
use super::json::{self, Loose};
use super::record::{Batch, Grade, Record};
use crate::base::text::count;
use crate::error::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The most lines of titles and notes that may stand above the header.
const LINES_ABOVE_HEADER: usize = 50;
const MAX_COLUMNS: usize = 1000;

struct Row {
    line: Option<usize>,
    cells: csv::StringRecord,
}

pub fn read(text: &str, wanted: Wanted) -> Result<Batch> {
    let Some((lines_above, start, separator)) = find_header(text) else {
        return Ok(Batch::default());
    };
    let mut rows = Vec::new();
    let (mut counted_to, mut line) = (0, lines_above + 1);
    let table = &without_prose(&text[start..], separator);
    for cells in reader(table, separator).into_records() {
        let cells =
            cells.map_err(|cause| Error::new(cause.to_string()).help("save it again as CSV"))?;
        // The reader's position is before the empty lines that it skipped.
        let position = cells.position().map_or(0, |position| position.byte() as usize);
        let begins = table.len() - table[position..].trim_start_matches('\n').len();
        line += table[counted_to..begins].matches('\n').count();
        counted_to = begins;
        rows.push(Row { line: Some(line), cells });
    }
    let cells = rows.iter().flat_map(|row| &row.cells);
    let numbers = Numbers::new(wanted.request.decimal_mark, separator, cells);
    records(&rows, wanted, numbers)
}

/// A list of objects, whose keys are the columns.
pub fn from_json(objects: &[Value], wanted: Wanted) -> Result<Batch> {
    let mut keys: Vec<&str> = Vec::new();
    for (key, _) in objects.iter().flat_map(Loose::fields) {
        if keys.len() <= MAX_COLUMNS && !keys.contains(&key) {
            keys.push(key);
        }
    }
    let cell = |value: &Value| match value {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let row = |object: &Value| {
        keys.iter()
            .map(|key| {
                object.get(key).filter(|value| !value.is_null()).map(cell).unwrap_or_default()
            })
            .collect()
    };
    let rows = [csv::StringRecord::from(keys.clone())].into_iter().chain(objects.iter().map(row));
    let rows: Vec<Row> = rows.map(|cells| Row { line: None, cells }).collect();
    if objects.is_empty() {
        Ok(Batch::default())
    } else {
        records(&rows, wanted, Numbers::with_points())
    }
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
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    builder.from_reader(text.as_bytes())
}

/// The first line that names the most of our columns: the lines and bytes above it, and its separator.
fn find_header(text: &str) -> Option<(usize, usize, u8)> {
    let (mut start, mut best) = (0, None);
    for (number, line) in text.split_inclusive('\n').take(LINES_ABOVE_HEADER + 1).enumerate() {
        for separator in SEPARATORS {
            let Some(Ok(cells)) = reader(line, separator).into_records().next() else { continue };
            let fit = (header::names_known(&cells), cells.len() > 1);
            if best.is_none_or(|(best, _)| fit > best) {
                best = Some((fit, (number, start, separator)));
            }
        }
        start += line.len();
    }
    best.map(|(_, place)| place)
}

/// Reads the runs from `rows`, of which the first is the header.
fn records(rows: &[Row], wanted: Wanted, numbers: Numbers) -> Result<Batch> {
    let Some((header, rows)) = rows.split_first() else { return Ok(Batch::default()) };
    if header.cells.len() > MAX_COLUMNS {
        return Err(Error::new(format!("has more than the limit of {MAX_COLUMNS} columns"))
            .line(header.line)
            .help("give each run a row"));
    }
    let columns = Columns::new(&header.cells, wanted).map_err(|error| error.line(header.line))?;
    let is_run = |row: &&Row| {
        let is_rule = row.cells.iter().all(|cell| cell.chars().all(|c| "-:=`".contains(c)));
        let is_comment = row.cells.get(0).is_some_and(|first| first.starts_with('#'))
            && row.cells.len() < columns.width;
        !is_rule && !is_comment && row.cells != header.cells
    };
    let parse = |row: &Row| {
        let record = record(&row.cells, &columns, numbers).map_err(|error| error.line(row.line))?;
        Ok(Record { line: row.line, ..record })
    };
    rows.iter().filter(is_run).map(parse).collect::<Result<_>>().map(Batch::of)
}

fn record(row: &csv::StringRecord, columns: &Columns, numbers: Numbers) -> Result<Record> {
    // A stray separator shifts every later cell, so that numbers land under the wrong heading.
    if row.len() < columns.width || row.iter().skip(columns.width).any(|cell| !cell.is_empty()) {
        return Err(Error::new(format!("this row has {}, and the header has {}", count(row.len(), "cell"), columns.width))
            .help("keep only runs below the header, with a cell for each column, and put quotes around a cell that holds the separator"));
    }
    let cell = |column: usize| cells::unquoted(row[column].trim_end_matches('\0'));
    let name = |column: usize, what: &str| match cell(column) {
        "" => Err(Error::new(format!("this row has no {what}"))
            .help("fill it in on every row, or remove the row if it is not a run")),
        name => Ok(name.nfc().collect::<String>()),
    };
    let (task, arm) = (name(columns.task, "task")?, name(columns.arm, "arm")?);
    let model = columns.model.and_then(|column| name(column, "model").ok());
    let trial = match columns.trial.map(|column| name(column, "trial")).transpose()? {
        None => 1,
        Some(text) => {
            numbers.parse(&text).ok().flatten().and_then(json::whole).ok_or_else(|| {
                Error::new(format!("`{text}` is not a trial number"))
                    .help("number the repeats of a task 1, 2, 3")
            })?
        }
    };
    let grade = match columns.status.map(|column| cell(column).to_lowercase()).as_deref() {
        Some("void") => Grade::Void,
        Some("ungraded") => Grade::Ungraded,
        _ => Grade::of(cells::passed(cell(columns.pass), numbers)?),
    };
    let mut record = Record::new(model.as_deref(), &task, Some(trial), &arm, grade);
    for metric in &columns.metrics {
        let value = match numbers.parse(cell(metric.column)) {
            Ok(value) => value,
            Err(_) if !metric.is_wanted => None,
            Err(error) => {
                return Err(Error {
                    message: format!("in `{}`, {}", metric.name, error.message),
                    ..error
                });
            }
        };
        record.metrics.insert(metric.name.clone(), value);
    }
    Ok(record)
}
