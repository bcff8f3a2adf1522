//! Code for a wording: the facts of its topics as settings, such as `carrots.soil = "sandy loam"`.

use super::phrases::Phrases;
use super::skeleton::Subject;
use crate::placebo::bank::{FACTS, key};
use crate::placebo::filler::Language;
use crate::placebo::length::Size;

/// A longer line of the skill is made up for elsewhere.
const MOST_FACTS: isize = 36;
/// About what `soil="sandy loam",` takes.
const TOKENS_OF_A_FACT: isize = 5;

/// The way to write the facts from `subject` on that comes nearest to `want`, if one leaks nothing.
/// It may have several words only if it `stands_alone` on its line.
pub fn code(
    phrases: &mut Phrases,
    subject: Subject,
    want: Size,
    stands_alone: bool,
) -> Option<String> {
    let bank = phrases.bank(Language::English);
    let row = phrases.row(subject.topic, Language::English);
    let name = key(row[0]);
    let first = subject.column.max(1);
    let (label, fact) = (bank.labels[first], row[first]);
    let mut lines = match subject.column {
        0 => vec![name.clone()],
        _ if stands_alone => vec![format!("[{name}]")],
        _ => vec![fact.to_owned()],
    };
    lines.extend([format!("{name}.{label}"), format!("{name}.{label}=\"{fact}\"")]);
    if subject.column > 0 {
        lines.push(format!("{label}=\"{fact}\""));
    }
    if stands_alone {
        lines.extend([format!("{label} = \"{fact}\""), format!("{name}.{label} = \"{fact}\"")]);
    }
    let by_tokens = ((want.tokens - 2) / TOKENS_OF_A_FACT).min(MOST_FACTS);
    for count in (by_tokens..=by_tokens + 1).filter(|count| *count > 1) {
        let tables = |around_name: &str, equals: &str, space: &str| {
            let table = |(turn, columns): (usize, &[usize])| {
                let row = phrases.row(subject.topic + turn, Language::English);
                let pair = |column: &usize| {
                    format!("{}{equals}\"{}\"", bank.labels[*column], row[*column])
                };
                let pairs: Vec<String> = columns.iter().map(pair).collect();
                format!(
                    "{}{around_name}{{{space}{}{space}}}",
                    key(row[0]),
                    pairs.join(&format!(",{space}"))
                )
            };
            let columns: Vec<usize> = (first - 1..)
                .take(count.unsigned_abs())
                .map(|position| 1 + position % FACTS)
                .collect();
            columns
                .chunks(FACTS)
                .enumerate()
                .map(table)
                .collect::<Vec<_>>()
                .join(&format!(";{space}"))
        };
        lines.push(tables("=", "=", ""));
        if stands_alone || want.words > 2 {
            lines.extend([tables(" = ", "=", " "), tables(" = ", " = ", " ")]);
        }
    }
    lines.sort_by_cached_key(|line| (want - Size::of(line)).miss());
    lines.into_iter().find(|line| phrases.is_harmless(line))
}
