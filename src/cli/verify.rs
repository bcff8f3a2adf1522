//! `sugarpill verify`.

use std::sync::Arc;

use super::Format;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::receipt::standing::Verification;
use crate::receipt::verify::Options;
use crate::report::{findings, terminal};
use crate::study::regrade::LocalRegrader;
use crate::study::upstream;

#[derive(clap::Args)]
pub struct Args {
    /// The study to check, always thoroughly [default: all]
    study: Option<String>,
    /// Also make the placebos again, lint them, and search each transcript for hidden text
    #[arg(long)]
    thorough: bool,
    /// Also apply each logged patch and run the hidden tests again, in the sandbox
    #[arg(long)]
    regrade: bool,
    /// Also get each audited skill from its source, and compare it with what was run
    #[arg(long)]
    fetch: bool,
    /// Regrade with no sandbox, which runs the study's code with all your rights
    #[arg(long, requires = "regrade")]
    no_sandbox: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(Args { study, thorough, regrade, fetch, no_sandbox, format }: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let thorough = thorough || regrade || fetch || study.is_some();
    let options = Options {
        thorough,
        as_new: false,
        fetch: fetch.then_some(upstream::skill),
        regrader: regrade.then(|| Arc::new(LocalRegrader { no_sandbox }) as _),
    };
    let verification = Verification::of(&collection, study.as_deref(), &options)?;
    match format {
        Format::Text => terminal::print(findings::verify::render(&verification, &options)),
        Format::Json => terminal::print_json(&verification),
    }
    Ok(verification.exit())
}
