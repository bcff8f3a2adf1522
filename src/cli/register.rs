//! `sugarpill register`.

use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::report::{registration, terminal};
use crate::study::register;

#[derive(clap::Args)]
pub struct Args {
    study: String,
    /// Check the tasks without a sandbox, on a machine where none can start
    #[arg(long)]
    no_sandbox: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let study = collection.study(&args.study)?;
    let exit = registration::print(&register::register(&collection, &study, args.no_sandbox)?);
    if exit == Exit::Fine {
        terminal::note(format!("\nNext: `sugarpill run {study}`."));
    }
    Ok(exit)
}
