//! `sugarpill verdict`.

use serde::Serialize;

use super::Format;
use crate::analysis::verdict::{self, Verdict};
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::Logs;
use crate::format::study::Lock;
use crate::format::withdrawal::{Retirement, Withdrawal};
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

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    verdict: &'a Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    withdrawn: Option<&'a Retirement>,
}

impl Output {
    pub fn print(&self, verdict: &Verdict, withdrawn: Option<&Retirement>) {
        match self.format {
            Format::Json => terminal::print_json(&Printed { verdict, withdrawn }),
            Format::Text => {
                terminal::print(report::verdict::render_as(verdict, withdrawn, self.all))
            }
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let lock = Lock::read(&collection, &collection.study(&args.study)?)?;
    let verdict = verdict::of_study(&lock, &Logs::read(&collection, &lock)?.runs)?;
    let withdrawn = Withdrawal::read(&collection, &lock.study)?.and_then(|record| record.retired);
    args.output.print(&verdict, withdrawn.as_ref());
    if withdrawn.is_some() {
        return Ok(Exit::Failed);
    }
    if verdict.runs.graded < verdict.runs.due {
        terminal::note(format!(
            "\n`sugarpill run {}` makes the runs that are missing.",
            lock.study
        ));
    }
    Ok(verdict.exit())
}
