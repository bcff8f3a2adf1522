//! A pilot's passes and costs, for the terminal.

use super::terminal::Table;
use crate::run::pilot::Tally;
use crate::study::StudyName;
use crate::text;
use crate::verdict::figures;

pub fn render(study: &StudyName, tallies: &[Tally]) -> String {
    let mut table = Table::new(["model", "task", ">passed", ">cost"]);
    for tally in tallies {
        table.row([
            text::one_line(&tally.model),
            text::one_line(&tally.task),
            format!("{}/{}", tally.passed, tally.runs),
            figures::dollars(tally.cost_usd),
        ]);
    }
    format!("Pilot of {study}, without the skill. These runs never count.\n\n{table}")
}
