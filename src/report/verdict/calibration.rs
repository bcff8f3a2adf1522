//! The calibration's tables.

use super::section;
use crate::report::terminal::{self, BAD, GOOD, Table, paint};
use crate::rule::calibrate::{ATTEMPTS, Calibration, Measured, Rates, Size, Truth};

const GROUPS: [(Truth, &str); 4] = [
    (Truth::Text, "just another text"),
    (Truth::Null, "no better than a control"),
    (Truth::Limit, "limits of the promise"),
    (Truth::Gain, "a real gain"),
];

pub fn render(calibration: &Calibration) -> String {
    [
        scenarios(calibration),
        cases("With second tries or unloaded texts", &calibration.uneven),
        cases("Edits of an admitted skill", &calibration.edits),
        conclusion(calibration),
    ]
    .join("\n\n")
}

fn scenarios(calibration: &Calibration) -> String {
    let mut table = table(&calibration.scenarios);
    for (truth, title) in GROUPS {
        table.row([paint(terminal::STRONG, title)]);
        for measured in calibration.scenarios.iter().filter(|measured| measured.truth == truth) {
            table.row(row("  ", measured));
        }
    }
    let rule = u32::from(calibration.rule);
    section(&format!("Admitted in % / mean runs under rule {rule}, by tasks x trials"), table)
}

fn cases(title: &str, scenarios: &[Measured]) -> String {
    let mut table = table(scenarios);
    for measured in scenarios {
        table.row(row("", measured));
    }
    section(title, table)
}

/// An empty table, with a column for each size of these scenarios.
fn table(scenarios: &[Measured]) -> Table {
    let heading = |Size { tasks, trials }| format!(">{tasks} x {trials}");
    let widest = scenarios.iter().map(|measured| &measured.sizes).max_by_key(|sizes| sizes.len());
    let sizes = widest.into_iter().flatten().map(|rates| heading(rates.size));
    Table::new(["scenario".to_owned()].into_iter().chain(sizes))
}

fn row(indent: &str, measured: &Measured) -> Vec<String> {
    let cell = |rates: &Rates| format!("{:.1} / {:>3.0}", rates.admitted * 100.0, rates.runs);
    let name = format!("{indent}{}", measured.name);
    [name].into_iter().chain(measured.sizes.iter().map(cell)).collect()
}

fn conclusion(calibration: &Calibration) -> String {
    let outcome = if calibration.holds {
        paint(GOOD, "The promise holds.")
    } else {
        paint(BAD, "The promise is broken.")
    };
    let facts = format!(
        "Over {} studies a cell (seed {}), the highest false-admit rate is {:.2}%. The promise is 5%, \
         and simulation error allows {:.2}%. It is for one attempt: {ATTEMPTS} together admit {:.2}% of texts.",
        calibration.studies,
        calibration.seed,
        calibration.highest_false_rate() * 100.0,
        calibration.allowed * 100.0,
        calibration.admitted_in_five_attempts * 100.0,
    );
    format!("{outcome}\n{}", terminal::wrap("", &facts))
}
