//! The calibration's tables.

use super::section;
use crate::report::terminal::{self, BAD, GOOD, Table, paint};
use crate::rule::calibrate::{ATTEMPTS, Calibration, Measured, Sequential, Truth};

const GROUPS: [(Truth, &str); 3] = [
    (Truth::Null, "no better than a control"),
    (Truth::Limit, "limits of the promise"),
    (Truth::Gain, "a real gain"),
];

pub fn render(calibration: &Calibration) -> String {
    [both_rules(calibration), uneven(calibration), one_look(calibration), conclusion(calibration)]
        .join("\n\n")
}

fn both_rules(calibration: &Calibration) -> String {
    let first = &calibration.scenarios[0];
    let (tasks, trials) = (first.early_stopping.tasks, first.early_stopping.trials);
    let mut headings = vec!["scenario".to_owned()];
    headings.extend(first.rule_2.iter().rev().map(|size| format!(">{} trials", size.trials)));
    headings.extend([">rule 1".into(), ">3 looks".into()]);
    let cap = (4 * tasks * trials as usize) as f64;
    let table = grouped(calibration, headings, |measured| {
        let early = &measured.early_stopping;
        let rule_1 = [
            cell(early.admitted_with_one_look, cap),
            cell(early.admitted_with_three_looks, early.runs_used * cap),
        ];
        measured.rule_2.iter().rev().map(sequential).chain(rule_1).collect()
    });
    section(
        &format!(
            "Admitted in % / mean runs, on {tasks} tasks: rule 2, then rule 1 with {trials} trials"
        ),
        table,
    )
}

fn uneven(calibration: &Calibration) -> String {
    let mut table = Table::new(["scenario", ">rule 2", ">rule 1"]);
    for found in &calibration.uneven {
        table.row([
            found.name.into(),
            sequential(&found.rule_2),
            percent(found.admitted_by_rule_1),
        ]);
    }
    let Sequential { tasks, trials, .. } = calibration.uneven[0].rule_2;
    section(&format!("With second tries or unloaded placebos, at {tasks} x {trials}"), table)
}

fn one_look(calibration: &Calibration) -> String {
    let sizes = calibration.scenarios[0]
        .sizes
        .iter()
        .map(|size| format!(">{} x {}", size.tasks, size.trials));
    let headings = ["tasks x trials".to_owned()].into_iter().chain(sizes).collect();
    let table = grouped(calibration, headings, |measured| {
        measured
            .sizes
            .iter()
            .map(|size| cell(size.admitted, size.admitted_by_bare_medians * 100.0))
            .collect()
    });
    section("Admitted in % at one look: rule 1 / bare medians", table)
}

/// A row of `cells` for each scenario, under the heading of its truth.
fn grouped(
    calibration: &Calibration,
    headings: Vec<String>,
    cells: impl Fn(&Measured) -> Vec<String>,
) -> Table {
    let mut table = Table::new(headings);
    for (truth, title) in GROUPS {
        table.row([paint(terminal::STRONG, title)]);
        for measured in calibration.scenarios.iter().filter(|measured| measured.truth == truth) {
            table.row([format!("  {}", measured.name)].into_iter().chain(cells(measured)));
        }
    }
    table
}

fn sequential(size: &Sequential) -> String {
    cell(size.admitted, size.runs)
}

fn cell(admitted: f64, beside: f64) -> String {
    format!("{} / {beside:>3.0}", percent(admitted))
}

fn conclusion(calibration: &Calibration) -> String {
    let outcome = if calibration.holds {
        paint(GOOD, "The promise holds.")
    } else {
        paint(BAD, "The promise is broken.")
    };
    let facts = format!(
        "Over {} studies a cell (seed {}), the highest false-admit rate is {:.2}%. The promise is 2.5%, \
         and simulation error allows {:.2}%. {ATTEMPTS} attempts at the worst null together admit {:.2}% \
         ({:.2}% under rule 1), against a promise of 5%.",
        calibration.studies,
        calibration.seed,
        calibration.highest_false_rate() * 100.0,
        calibration.allowed * 100.0,
        calibration.admitted_in_five_attempts_by_rule_2 * 100.0,
        calibration.admitted_in_five_attempts * 100.0,
    );
    format!("{outcome}\n{}", terminal::wrap("", &facts))
}

fn percent(share: f64) -> String {
    format!("{:.1}", share * 100.0)
}
