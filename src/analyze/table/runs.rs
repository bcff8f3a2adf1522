//! Reads the rows below a header as runs.

use std::borrow::Cow;
use std::num::NonZeroU32;

use csv::StringRecord;
use unicode_normalization::UnicodeNormalization;

use super::cells::{self, Numbers};
use super::header::{Columns, Pass};
use super::{MAX_COLUMNS, Row, too_wide};
use crate::analyze::batch::Batch;
use crate::analyze::names::{Name, Names};
use crate::analyze::record::{Grade, Record, UNNAMED_MODEL};
use crate::analyze::tools::Tool;
use crate::analyze::{Wanted, json, plain_name};
use crate::base::text::count;
use crate::error::{Error, Result};
use crate::format::study::lock::MAX_RUNS;
use crate::format::trial::Block;

/// How a spreadsheet labels a row that sums up the others.
const TOTALS: [&str; 6] = ["total", "grand_total", "subtotal", "sum", "average", "mean"];

/// The runs of a table, as far as it has been read.
pub struct Runs {
    header: StringRecord,
    columns: Columns,
    numbers: Numbers,
    names: Names,
    batch: Batch,
}

impl Runs {
    pub fn under(header: &Row, wanted: Wanted, numbers: Numbers) -> Result<Self> {
        if header.cells.len() > MAX_COLUMNS {
            return Err(too_wide().line(header.line));
        }
        Ok(Self {
            header: header.cells.clone(),
            columns: Columns::new(&header.cells, wanted)
                .map_err(|error| error.line(header.line))?,
            numbers,
            names: Names::default(),
            batch: Batch::of(Tool::Table, Vec::new()),
        })
    }

    /// Whether it has one run past the limit, which is enough for the caller to refuse the file.
    pub fn is_past_limit(&self) -> bool {
        self.batch.records.len() > MAX_RUNS
    }

    pub fn add(&mut self, Row { line, cells }: &Row) -> Result<()> {
        let is_rule = cells.as_slice().bytes().all(|byte| b"-:=`".contains(&byte));
        let is_comment = cells.len() < self.columns.width
            && cells.get(0).is_some_and(|first| first.starts_with('#'));
        if is_rule || is_comment || *cells == self.header {
            return Ok(());
        }
        let is_first = self.batch.records.is_empty() && self.batch.left_out.is_empty();
        if let Some((line, what)) = line.zip(annotation(cells, &self.columns, is_first)) {
            self.batch.left_out.push(format!("Line {line}, which holds {what}."));
        } else {
            let mut record = self.record(cells).map_err(|error| error.line(*line))?;
            record.line = line.and_then(|line| NonZeroU32::new(line.try_into().ok()?));
            self.batch.records.push(record);
        }
        Ok(())
    }

    pub fn into_batch(self) -> Batch {
        let is_by_score = matches!(self.columns.pass, Pass::FullScore(_));
        self.batch.remark(is_by_score, "A pass is a run with a score of 1.")
    }

    fn record(&mut self, row: &StringRecord) -> Result<Record> {
        let (columns, numbers) = (&self.columns, self.numbers);
        check_width(row, columns.width)?;
        let task = required(row, columns.task, "task")?;
        let arm = columns.arm.map(|column| required(row, column, "arm")).transpose()?;
        let model = columns.model.map(|column| normal(cell(row, column)));
        let model = model.as_deref().filter(|name| !name.is_empty()).unwrap_or(UNNAMED_MODEL);
        let trial = match columns.trial.map(|column| required(row, column, "trial")).transpose()? {
            None => 1,
            Some(text) => {
                numbers.parse(&text).ok().flatten().and_then(json::whole).ok_or_else(|| {
                    Error::new(format!("`{text}` is not a trial number"))
                        .help("number the repeats of a task 1, 2, 3")
                })?
            }
        };
        let grade = match columns.status.map(|column| cell(row, column)) {
            Some(status) if status.eq_ignore_ascii_case("void") => Grade::Void,
            Some(status) if status.eq_ignore_ascii_case("ungraded") => Grade::Ungraded,
            _ => Grade::of(match columns.pass {
                Pass::Stated(column) => cells::passed(cell(row, column), numbers)?,
                Pass::FullScore(column) => cells::has_full_score(cell(row, column), numbers)?,
            }),
        };
        let block =
            Block { model: self.names.shared(model), task: self.names.shared(&task), trial };
        let arm = self.names.shared(&arm.unwrap_or_default());
        Ok(Record { metrics: self.metrics(row)?, ..Record::in_block(block, arm, grade) })
    }

    fn metrics(&mut self, row: &StringRecord) -> Result<Box<[(Name, f64)]>> {
        let mut metrics = Vec::with_capacity(self.columns.metrics.len());
        for metric in &self.columns.metrics {
            match self.numbers.parse(cell(row, metric.column)) {
                Ok(Some(value)) => metrics.push((self.names.shared(&metric.name), value)),
                Err(error) if metric.is_wanted => {
                    let message = format!("in `{}`, {}", metric.name, error.message);
                    return Err(Error { message, ..error });
                }
                Ok(None) | Err(_) => {}
            }
        }
        Ok(metrics.into())
    }
}

/// What a row holds if it has no arm, and is a spreadsheet's totals or its units below the header.
fn annotation(row: &StringRecord, columns: &Columns, is_first: bool) -> Option<&'static str> {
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

/// A stray separator shifts every later cell, so that numbers land under the wrong heading.
fn check_width(row: &StringRecord, width: usize) -> Result<()> {
    if row.len() >= width && (width..row.len()).all(|column| row[column].is_empty()) {
        return Ok(());
    }
    let cells = count(row.len(), "cell");
    Err(Error::new(format!("this row has {cells}, and the header has {width}")).help(
        "keep only runs below the header, with a cell for each column, and put quotes around \
         a cell that holds the separator",
    ))
}

fn cell(row: &StringRecord, column: usize) -> &str {
    cells::unquoted(row[column].trim_end_matches('\0'))
}

/// A cell that no run can do without.
fn required<'a>(row: &'a StringRecord, column: usize, what: &str) -> Result<Cow<'a, str>> {
    match cell(row, column) {
        "" => Err(Error::new(format!("this row has no {what}"))
            .help("fill it in on every row, or remove the row if it is not a run")),
        text => Ok(normal(text)),
    }
}

fn normal(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}
