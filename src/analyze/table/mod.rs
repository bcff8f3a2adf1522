//! A table with a row for each run, as people and spreadsheets save it.

mod cells;
mod header;

pub use cells::DecimalMark;
pub use header::{Mapping, check_mappings};

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use self::cells::{MarksSeen, Numbers};
use self::header::{Columns, Pass};
use super::record::{Batch, Grade, Record};
use super::tools::Tool;
use super::{Selection, Wanted, json, plain_name};
use crate::base::json::Loose;
use crate::base::text::count;
use crate::error::{Error, Result};
use crate::format::study::lock::MAX_RUNS;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The most lines of titles and notes that may stand above the header.
const LINES_ABOVE_HEADER: usize = 50;
const MAX_COLUMNS: usize = 1000;
/// The most separators on a line, counting those in quotes.
const MAX_SEPARATORS: usize = 100 * MAX_COLUMNS;
/// How a spreadsheet labels a row that sums up the others.
const TOTALS: [&str; 6] = ["total", "grand_total", "subtotal", "sum", "average", "mean"];

struct Row {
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
    let may_have_marks = table.contains(['.', '"']) || (separator != b',' && table.contains(','));
    if may_have_marks && wanted.selection.decimal_mark.is_none() {
        for row in rows(table, separator, lines_above) {
            row?.cells.iter().for_each(|cell| seen.add(cell));
        }
    }
    let numbers = Numbers::new(wanted.selection.decimal_mark, separator, seen);
    records(rows(table, separator, lines_above), wanted, numbers)
}

/// A table's rows, one at a time, since together they take many times the memory of its text.
fn rows(table: &str, separator: u8, lines_above: usize) -> impl Iterator<Item = Result<Row>> {
    let mut counted_to = 0;
    let mut line = lines_above + 1;
    reader(table, separator).into_records().map(move |cells| {
        let cells =
            cells.map_err(|cause| Error::new(cause.to_string()).help("save it again as CSV"))?;
        // The reader's position is before the empty lines that it skipped.
        let position = cells.position().map_or(0, |position| position.byte() as usize);
        let begins = table.len() - table[position..].trim_start_matches('\n').len();
        line += table[counted_to..begins].matches('\n').count();
        counted_to = begins;
        Ok(Row { line: Some(line), cells })
    })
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
    let rows = [csv::StringRecord::from(keys.clone())].into_iter().chain(objects.iter().map(row));
    let rows = rows.map(|cells| Ok(Row { line: None, cells }));
    if objects.is_empty() {
        Ok(Batch::default())
    } else {
        records(rows, wanted, Numbers::with_points())
    }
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
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    builder.from_reader(text.as_bytes())
}

/// The first line that names the most of our columns: the lines and bytes above it, and its separator.
fn find_header(text: &str, selection: &Selection) -> Option<(usize, usize, u8)> {
    let mut start = 0;
    let mut best = None;
    for (number, line) in text.split_inclusive('\n').take(LINES_ABOVE_HEADER + 1).enumerate() {
        for separator in SEPARATORS {
            let Some(Ok(cells)) = reader(line, separator).into_records().next() else { continue };
            let fit = (header::names_known(&cells, selection), cells.len() > 1);
            if best.is_none_or(|(best, _)| fit > best) {
                best = Some((fit, (number, start, separator)));
            }
        }
        start += line.len();
    }
    best.map(|(_, place)| place)
}

/// Reads the runs from `rows`, of which the first is the header.
fn records(
    mut rows: impl Iterator<Item = Result<Row>>,
    wanted: Wanted,
    numbers: Numbers,
) -> Result<Batch> {
    let Some(header) = rows.next().transpose()? else { return Ok(Batch::default()) };
    if header.cells.len() > MAX_COLUMNS {
        return Err(too_wide().line(header.line));
    }
    let columns = Columns::new(&header.cells, wanted).map_err(|error| error.line(header.line))?;
    let is_run = |row: &Row| {
        let is_rule = row.cells.iter().all(|cell| cell.chars().all(|c| "-:=`".contains(c)));
        let is_comment = row.cells.get(0).is_some_and(|first| first.starts_with('#'))
            && row.cells.len() < columns.width;
        !is_rule && !is_comment && row.cells != header.cells
    };
    let parse = |row: &Row| -> Result<Record> {
        let record = record(&row.cells, &columns, numbers).map_err(|error| error.line(row.line))?;
        Ok(Record { line: row.line, ..record })
    };
    let mut records = Vec::new();
    let mut left_out = Vec::new();
    let runs = rows.filter(|row| row.as_ref().map_or(true, is_run));
    for (index, row) in runs.enumerate() {
        // One run past the limit is enough for the caller to refuse the file.
        if records.len() > MAX_RUNS {
            break;
        }
        let row = &row?;
        match row.line.zip(annotation(&row.cells, &columns, index == 0)) {
            Some((line, what)) => left_out.push(format!("Line {line}, which holds {what}.")),
            None => records.push(parse(row)?),
        }
    }
    let is_by_score = matches!(columns.pass, Pass::FullScore(_));
    let batch = Batch { left_out, ..Batch::of(Tool::Table, records) };
    Ok(batch.remark(is_by_score, "A pass is a run with a score of 1."))
}

/// What a row holds if it has no arm, and is a spreadsheet's totals or its units below the header.
fn annotation(row: &csv::StringRecord, columns: &Columns, is_first: bool) -> Option<&'static str> {
    if !row.get(columns.arm?)?.is_empty() {
        return None;
    }
    let label = plain_name(row.iter().find(|cell| !cell.is_empty())?);
    if TOTALS.contains(&label.trim_end_matches([':', 's'])) {
        return Some("totals");
    }
    let has_values = row.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit()));
    (is_first && !has_values && row.get(columns.task)?.is_empty()).then_some("units")
}

fn record(row: &csv::StringRecord, columns: &Columns, numbers: Numbers) -> Result<Record> {
    // A stray separator shifts every later cell, so that numbers land under the wrong heading.
    if row.len() < columns.width || row.iter().skip(columns.width).any(|cell| !cell.is_empty()) {
        let cells = count(row.len(), "cell");
        let width = columns.width;
        return Err(Error::new(format!("this row has {cells}, and the header has {width}")).help(
            "keep only runs below the header, with a cell for each column, and put quotes around \
             a cell that holds the separator",
        ));
    }
    let cell = |column: usize| cells::unquoted(row[column].trim_end_matches('\0'));
    let name = |column: usize, what: &str| match cell(column) {
        "" => Err(Error::new(format!("this row has no {what}"))
            .help("fill it in on every row, or remove the row if it is not a run")),
        name if name.is_ascii() => Ok(name.to_owned()),
        name => Ok(name.nfc().collect::<String>()),
    };
    let task = name(columns.task, "task")?;
    let arm = columns.arm.map(|column| name(column, "arm")).transpose()?.unwrap_or_default();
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
        _ => Grade::of(match columns.pass {
            Pass::Stated(column) => cells::passed(cell(column), numbers)?,
            Pass::FullScore(column) => cells::has_full_score(cell(column), numbers)?,
        }),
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
