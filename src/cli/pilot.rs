//! `sugarpill pilot`.

use std::num::NonZeroUsize;

use super::Format;
use super::run::SessionFlags;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::report::progress::Progress;
use crate::report::{self, terminal};
use crate::study::run::pilot;

#[derive(clap::Args)]
pub struct Args {
    study: String,
    /// Runs of each task; two or more show how much runs of one task differ
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=100))]
    trials: u32,
    /// The most tasks to try, drawn by the study's seed
    #[arg(long, value_name = "N", default_value = "8")]
    tasks: NonZeroUsize,
    #[command(flatten)]
    session: SessionFlags,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let study = collection.study(&args.study)?;
    let size = pilot::Size { trials: args.trials, tasks: args.tasks };
    let tallies =
        pilot::pilot(&collection, &study, size, &args.session.options(), &Progress::default())?;
    if args.format == Format::Json {
        terminal::print_json(&serde_json::json!({"study": study, "tasks": tallies}));
        return Ok(Exit::Fine);
    }
    terminal::print(report::pilot::render(&study, &tallies));
    terminal::note(format!("\nNext: `sugarpill plan {study}`."));
    Ok(Exit::Fine)
}
