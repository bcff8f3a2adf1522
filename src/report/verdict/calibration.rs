//! The calibration's tables.

use super::section;
use crate::analysis::calibrate::{ATTEMPTS, Calibration, Measured, Truth};
use crate::report::terminal::{self, BAD, GOOD, Table, paint};

pub fn render(calibration: &Calibration) -> String {
    let groups = [
        (Truth::Null, "no better than a control"),
        (Truth::Limit, "limits of the promise"),
        (Truth::Gain, "a real gain"),
    ];
    let first = &calibration.scenarios[0];
    let sizes = first.sizes.iter().map(|size| format!(">{} x {}", size.tasks, size.trials));
    let mut fixed = Table::new(["tasks x trials".to_owned()].into_iter().chain(sizes));
    let mut stopping = Table::new(["scenario", ">1 look", ">3 looks", ">runs used"]);
    for (truth, title) in groups {
        fixed.row([paint(terminal::STRONG, title)]);
        stopping.row([paint(terminal::STRONG, title)]);
        for measured in calibration.scenarios.iter().filter(|measured| measured.truth == truth) {
            let Measured { name, sizes, early_stopping: early, .. } = measured;
            let rates = sizes.iter().map(|size| {
                format!(
                    "{} / {:>3.0}",
                    percent(size.admitted),
                    size.admitted_by_bare_medians * 100.0
                )
            });
            fixed.row([format!("  {name}")].into_iter().chain(rates));
            let shares =
                [early.admitted_with_one_look, early.admitted_with_three_looks, early.runs_used];
            stopping.row([format!("  {name}")].into_iter().chain(shares.map(percent)));
        }
    }
    let early = &first.early_stopping;
    [
        section("Admitted, in %: this rule / bare medians", fixed),
        section(
            &format!("Admitted, in %, at {} x {} with early stopping", early.tasks, early.trials),
            stopping,
        ),
        conclusion(calibration),
    ]
    .join("\n\n")
}

fn conclusion(calibration: &Calibration) -> String {
    let nulls = calibration.scenarios.iter().filter(|measured| measured.truth == Truth::Null);
    let outcome = if calibration.holds {
        paint(GOOD, "The promise holds.")
    } else {
        paint(BAD, "The promise is broken.")
    };
    let facts = format!(
        "Over {} studies a cell (seed {}), the highest false-admit rate is {:.2}%. The promise is 2.5%, and simulation error allows {:.2}%. {ATTEMPTS} attempts at the worst null together admit {:.2}%, against a promise of 5%.",
        calibration.studies,
        calibration.seed,
        nulls.map(Measured::highest_rate).fold(0.0, f64::max) * 100.0,
        calibration.allowed * 100.0,
        calibration.admitted_in_five_attempts * 100.0,
    );
    format!("{outcome}\n{}", terminal::wrap("", &facts))
}

fn percent(share: f64) -> String {
    format!("{:.1}", share * 100.0)
}
