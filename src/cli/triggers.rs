//! `sugarpill triggers`.

use super::Format;
use super::run::SessionFlags;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::report::progress::Progress;
use crate::report::{self, terminal};
use crate::study::run::triggers;

#[derive(clap::Args)]
pub struct Args {
    study: String,
    #[command(flatten)]
    session: SessionFlags,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let study = collection.study(&args.study)?;
    let rates =
        triggers::triggers(&collection, &study, &args.session.options(), &Progress::default())?;
    match args.format {
        Format::Json => terminal::print_json(&serde_json::json!({"study": study, "rates": rates})),
        Format::Text => terminal::print(report::triggers::render(&rates)),
    }
    Ok(Exit::Fine)
}
