//! `sugarpill doctor`.

use super::Format;
use crate::base::text;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::report::terminal::{self, BAD, CAUTION, GOOD, STRONG, paint};
use crate::runner::agent::doctor::{Capability, Checkup};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find().ok();
    let checkup = Checkup::of_this_machine(collection.as_ref().map(Collection::root))?;
    match args.format {
        Format::Json => terminal::print_json(&checkup),
        Format::Text => terminal::print(render(&checkup)),
    }
    Ok(Exit::fine_if(checkup.can_run_studies()))
}

fn render(checkup: &Checkup) -> String {
    let mut lines = Vec::new();
    for (heading, findings) in
        [("Sandbox", &checkup.sandboxes), ("Git", &checkup.git), ("Agents", &checkup.agents)]
    {
        lines.push(paint(STRONG, heading));
        lines.extend(findings.iter().flat_map(rows));
        lines.push(String::new());
    }
    lines.push(match checkup.sandboxes.iter().find(|found| found.usable) {
        Some(sandbox) => {
            format!("Studies run in {}. No key was tried, and no model called.", sandbox.name)
        }
        None => paint(BAD, "No sandbox starts, so `run` needs `--no-sandbox`."),
    });
    lines.join("\n")
}

fn rows(finding: &Capability) -> impl Iterator<Item = String> {
    let mark = if finding.usable { paint(GOOD, "ok") } else { paint(CAUTION, "no") };
    let found = terminal::wrap(
        &format!("  {mark}  {:<13}", finding.name),
        &text::one_line(&finding.detail),
    );
    let fix = finding.fix.iter().map(|fix| terminal::wrap(&format!("{:19}fix: ", ""), fix));
    [found].into_iter().chain(fix)
}
