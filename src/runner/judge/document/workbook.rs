//! A workbook's cells, a row on each line. They are read one by one, as a sheet may be vast and sparse.

use std::fmt::Write;
use std::io::Cursor;

use calamine::{Data, Reader, SheetType, Xlsx};

use super::{Extracted, MAX_CHARACTERS};

/// A long sheet of data must not hide the summary after it.
const MAX_ROWS: usize = 300;

pub fn text(bytes: &[u8]) -> Extracted {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let mut text = String::new();
    for sheet in workbook.sheets_metadata().to_owned() {
        write!(text, "## Sheet: {}", sheet.name)?;
        let mut rows = 0;
        if sheet.typ == SheetType::WorkSheet {
            let mut cells = workbook.worksheet_cells_reader(&sheet.name)?;
            let mut last_row = None;
            while let Some(cell) = cells.next_cell_with_formula()? {
                let (row, column) = cell.pos;
                let content = content(cell.value.into(), cell.formula);
                if content.is_empty() {
                    continue;
                }
                let starts_row = last_row.replace(row) != Some(row);
                rows += usize::from(starts_row);
                if rows <= MAX_ROWS && text.len() < MAX_CHARACTERS {
                    let separator = if starts_row { "\n" } else { " | " };
                    write!(
                        text,
                        "{separator}{}{}: {content}",
                        letters(column),
                        u64::from(row) + 1
                    )?;
                }
            }
        }
        if rows > MAX_ROWS {
            write!(text, "\n[{} more rows are not shown]", rows - MAX_ROWS)?;
        }
        text += "\n\n";
    }
    Ok(text)
}

/// A cell's value and formula. A file that a script wrote has formulas without values.
fn content(value: Data, formula: Option<String>) -> String {
    let value = match value {
        Data::DateTime(moment) if moment.is_datetime() => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        other => other.to_string(),
    };
    match formula.filter(|formula| !formula.is_empty()) {
        Some(formula) if value.is_empty() => format!("={formula}"),
        Some(formula) => format!("{value} (={formula})"),
        None => value,
    }
}

/// The name of a column that is counted from 0.
fn letters(column: u32) -> String {
    let before = (column / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}
