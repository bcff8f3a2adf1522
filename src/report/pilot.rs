//! A pilot's passes and costs, for the terminal.

use super::terminal::Table;
use crate::analysis::verdict::figures;
use crate::base::text;
use crate::format::study::StudyName;
use crate::protocol::run::pilot::Tally;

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
