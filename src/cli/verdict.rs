//! `sugarpill verdict`.

use super::Format;
use crate::collection::Collection;
use crate::error::{Exit, Result};
use crate::log::Logs;
use crate::report::{self, terminal};
use crate::study::Lock;
use crate::verdict::{self, Verdict};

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
            Format::Text if self.all => terminal::print(report::verdict::render_in_full(verdict)),
            Format::Text => terminal::print(report::verdict::render(verdict)),
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let lock = Lock::read(&collection, &collection.study(&args.study)?)?;
    let verdict = verdict::of_study(&lock, &Logs::read(&collection, &lock)?.runs)?;
    args.output.print(&verdict);
    if verdict.runs.graded < verdict.runs.due {
        terminal::note(format!(
            "\n`sugarpill run {}` makes the runs that are missing.",
            lock.study
        ));
    }
    Ok(verdict.exit())
}
