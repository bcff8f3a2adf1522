//! `sugarpill show`.

use super::Format;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::{Logged, lookup};
use crate::report::run::{self};
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A run's id, STUDY/ID, its folder, or the start of any of these. Pilots are found too
    run: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let logged = Logged::open(&collection, &lookup::folder(&collection, &args.run)?)?;
    match args.format {
        Format::Json => terminal::print_json(&logged.to_json()),
        Format::Text => terminal::print(run::render(&logged)),
    }
    Ok(Exit::fine_if(!logged.is_damaged()))
}
