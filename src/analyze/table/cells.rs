//! Numbers and yes-or-no answers, as they are written in cells.

use unicode_normalization::UnicodeNormalization;

use crate::base::text::keywords;
use crate::error::{Error, Result};

const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "null", "none", "-", "\u{2013}", "\u{2014}"];
/// What a spreadsheet saves for a formula that has no value.
const FORMULA_ERRORS: [&str; 6] = ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"];
const YES: [&str; 8] = ["true", "yes", "y", "t", "pass", "passed", "\u{2713}", "\u{2705}"];
const NO: [&str; 8] = ["false", "no", "n", "f", "fail", "failed", "\u{2717}", "\u{274c}"];

keywords! {
    pub enum DecimalMark {
        Point = "point",
        Comma = "comma",
    }
}

impl DecimalMark {
    /// The decimal mark, and the thousands separator that goes with it.
    fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }

    fn read(self, text: &str) -> Option<f64> {
        let (decimal, grouping) = self.marks();
        let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
        let groups: Vec<&str> =
            whole.trim_start_matches(['-', '+']).split([grouping, ' ', '\'', '\u{2019}']).collect();
        let in_thousands = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        if groups.len() > 1 && !in_thousands {
            return None;
        }
        let sign = if whole.starts_with('-') { "-" } else { "" };
        let point = if text.contains(decimal) { "." } else { "" };
        format!("{sign}{}{point}{fraction}", groups.concat())
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }
}

/// The decimal marks of a file's cells that can be read in only one way.
#[derive(Default)]
pub struct MarksSeen {
    points: bool,
    commas: bool,
}

impl MarksSeen {
    pub fn has_points(&self) -> bool {
        self.points
    }

    pub fn add(&mut self, cell: &str) {
        if (!self.points && cell.contains('.')) || cell.contains(',') {
            let [with_point, with_comma] = readings(cell);
            self.points |= with_point.is_some() && with_comma.is_none();
            self.commas |= with_comma.is_some() && with_point.is_none();
        }
    }
}

/// How one file writes its numbers.
#[derive(Clone, Copy)]
pub struct Numbers {
    /// The decimal mark, or `None` if the file does not show which it is.
    mark: Option<DecimalMark>,
    /// Whether a lone `1.234` may be taken at face value.
    trusts_points: bool,
}

impl Numbers {
    pub fn with_points() -> Self {
        Self { mark: Some(DecimalMark::Point), trusts_points: true }
    }

    /// Takes the `given` decimal mark, or else the one that the cells showed.
    pub fn new(given: Option<DecimalMark>, separator: u8, seen: MarksSeen) -> Self {
        let MarksSeen { points, commas } = seen;
        let found = (points != commas).then_some(if points {
            DecimalMark::Point
        } else {
            DecimalMark::Comma
        });
        // Spreadsheets separate by semicolons where the comma is the decimal mark.
        Self { mark: given.or(found), trusts_points: separator != b';' && !commas }
    }

    /// Reads a cell as a number. A missing value is `None`.
    pub fn parse(self, cell: &str) -> Result<Option<f64>> {
        if let Ok(whole) = cell.parse::<i32>() {
            return Ok(Some(f64::from(whole)));
        }
        let takes_points = self.mark.map_or(self.trusts_points, |mark| mark == DecimalMark::Point);
        match cell.parse::<f64>() {
            Ok(plain) if takes_points && plain.is_finite() => Ok(Some(plain)),
            _ => self.parse_any(cell),
        }
    }

    /// Reads a cell in any of the ways that people write numbers, which takes far longer.
    fn parse_any(self, cell: &str) -> Result<Option<f64>> {
        match (readings(cell), self.mark) {
            ([Some(point), Some(comma)], None)
                if point != comma && (cell.contains(',') || !self.trusts_points) =>
            {
                Err(Error::new(format!("`{cell}` could be {point} or {comma}"))
                    .help("add `--decimal-mark point` or `--decimal-mark comma`"))
            }
            ([_, Some(value)], Some(DecimalMark::Comma))
            | ([Some(value), _], _)
            | ([_, Some(value)], _) => Ok(Some(value)),
            ([None, None], _) => match cell.to_lowercase().as_str() {
                word if MISSING.contains(&word) || FORMULA_ERRORS.contains(&word) => Ok(None),
                word if YES.contains(&word) => Ok(Some(1.0)),
                word if NO.contains(&word) => Ok(Some(0.0)),
                _ => Err(Error::new(format!("`{cell}` is not a number"))
                    .help("write a plain number, or leave the cell empty if nothing was measured")),
            },
        }
    }
}

/// The cell's value with a decimal point, and with a decimal comma.
fn readings(cell: &str) -> [Option<f64>; 2] {
    let text = if cell.is_ascii() { cell.to_owned() } else { cell.nfkc().collect() };
    let text = text.replace('\u{2212}', "-").replace('$', "");
    let (text, divisor) = text.strip_suffix('%').map_or((text.as_str(), 1.0), |text| (text, 100.0));
    [DecimalMark::Point, DecimalMark::Comma].map(|mark| Some(mark.read(text.trim())? / divisor))
}

/// Reads a cell as a pass or a failure. A run without a grade is `None`.
pub fn passed(cell: &str, numbers: Numbers) -> Result<Option<bool>> {
    match numbers.parse(cell) {
        Ok(value @ (None | Some(0.0 | 1.0))) => Ok(value.map(|value| value == 1.0)),
        _ => Err(Error::new(format!("`{cell}` is neither a pass nor a failure")).help(
            "write 1 or 0, true or false, in `pass`; for a share of checks, where 1 is a pass, \
             add `--column score=HEADING`",
        )),
    }
}

/// Reads a cell as a score, of which 1 is a pass.
pub fn has_full_score(cell: &str, numbers: Numbers) -> Result<Option<bool>> {
    match numbers.parse(cell)? {
        Some(score) if !(0.0..=1.0).contains(&score) => {
            Err(Error::new(format!("`{cell}` is not a score between 0 and 1"))
                .help("write 85% or 0.85, or add a column `pass` with 1 or 0"))
        }
        score => Ok(score.map(|score| score == 1.0)),
    }
}

/// Removes the quotes that a CSV reader leaves on a cell when a space follows the separator.
pub fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inner| !inner.contains('"'))
        .unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(separator: u8, cells: &[&str]) -> Result<Vec<Option<f64>>> {
        let mut seen = MarksSeen::default();
        cells.iter().for_each(|cell| seen.add(cell));
        let numbers = Numbers::new(None, separator, seen);
        cells.iter().map(|cell| numbers.parse(cell)).collect()
    }

    #[test]
    fn numbers_are_read_as_spreadsheets_write_them() {
        let cells = ["$1,234.50", "75%", "\u{2212}2", "1.5E-3", "12 000", "TRUE", "N/A"];
        let values =
            [Some(1234.5), Some(0.75), Some(-2.0), Some(0.0015), Some(12000.0), Some(1.0), None];
        assert_eq!(read(b',', &cells).unwrap(), values);
    }

    #[test]
    fn one_clear_cell_settles_the_decimal_mark_for_the_file() {
        assert_eq!(
            read(b';', &["1,234", "0,5", "1.234"]).unwrap(),
            [Some(1.234), Some(0.5), Some(1234.0)]
        );
        assert_eq!(
            read(b';', &["1,234", "0.5", "1.234"]).unwrap(),
            [Some(1234.0), Some(0.5), Some(1.234)]
        );
    }

    #[test]
    fn a_number_with_two_readings_is_refused() {
        assert_eq!(read(b',', &["1,234"]).unwrap_err().message, "`1,234` could be 1234 or 1.234");
        assert!(read(b';', &["1.234"]).is_err());
        assert_eq!(read(b',', &["1.234"]).unwrap(), [Some(1.234)]);
    }

    #[test]
    fn what_is_not_a_finite_number_is_refused() {
        for cell in ["NaN", "inf", "1e999", "12 lines", "1,2,3", "."] {
            assert!(read(b',', &[cell]).is_err(), "{cell}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_quick_reading_agrees_with_the_general_one(
            cell in "[-+]?[0-9]{0,4}[.,]?[0-9]{0,4}(e-?[0-9]{1,3})?",
            separator in prop::sample::select(&b",;"[..]),
            [points, commas] in any::<[bool; 2]>(),
        ) {
            let numbers = Numbers::new(None, separator, MarksSeen { points, commas });
            prop_assert_eq!(numbers.parse(&cell).ok(), numbers.parse_any(&cell).ok());
        }
    }
}
