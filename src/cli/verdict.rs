//! `sugarpill verdict`.

use super::Format;
use crate::analysis::verdict::{self, Verdict};
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::report::{self, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The study's name
    study: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Output {
    /// List every task and every failed check, however many there are
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Output {
    pub fn print(&self, verdict: &Verdict) {
        match self.format {
            Format::Json => terminal::print_json(verdict),
            Format::Text => terminal::print(report::verdict::render_as(verdict, self.all)),
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let verdict = verdict::read(&collection, &collection.study(&args.study)?)?;
    args.output.print(&verdict);
    if verdict.withdrawn.is_none() && verdict.runs.graded < verdict.runs.due {
        terminal::note(format!(
            "\n`sugarpill run {}` makes the runs that are missing.",
            verdict.study
        ));
    }
    Ok(verdict.exit())
}
