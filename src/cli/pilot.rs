//! `sugarpill pilot`.

use std::num::NonZeroUsize;

use super::Format;
use super::run::SessionFlags;
use crate::collection::Collection;
use crate::error::{Exit, Result};
use crate::report::progress::Progress;
use crate::report::terminal::{self, Table};
use crate::run::pilot;
use crate::text;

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
    let mut table = Table::new(["model", "task", ">passed", ">cost"]);
    for tally in &tallies {
        let cost = tally.cost_usd.map_or("unknown".into(), |usd| format!("${usd:.3}"));
        table.row([
            text::one_line(&tally.model),
            text::one_line(&tally.task),
            format!("{}/{}", tally.passed, tally.runs),
            cost,
        ]);
    }
    terminal::print(format!(
        "Pilot of {study}, without the skill. These runs never count.\n\n{table}"
    ));
    terminal::note(format!("\nNext: `sugarpill plan {study}`."));
    Ok(Exit::Fine)
}
