//! `sugarpill status`.

use super::Format;
use crate::error::{Exit, Result};
use crate::report::{status, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// List every skill, however many there are
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = super::collection_to_read()?;
    let statuses = status::list(&collection, &super::report::survey(&collection)?)?;
    match args.format {
        Format::Json => terminal::print_json(&status::to_json(&statuses)),
        Format::Text => terminal::print(status::render(&statuses, args.all)),
    }
    Ok(Exit::Fine)
}
