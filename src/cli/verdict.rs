//! `sugarpill verdict`.

use super::Format;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::receipt::verdict::{self, Verdict};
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
    /// Show every table, task, failed check and remark
    #[arg(long)]
    pub all: bool,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Output {
    pub fn print(&self, verdict: &Verdict) {
        match self.format {
            Format::Json => terminal::print_json(verdict),
            Format::Text if self.all => terminal::print(report::verdict::render_all(verdict)),
            Format::Text => terminal::print(report::verdict::render(verdict)),
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let verdict = verdict::read(&collection, &collection.study(&args.study)?)?;
    args.output.print(&verdict);
    report::verdict::next_step(&verdict).into_iter().for_each(terminal::note);
    Ok(verdict.exit())
}
