//! `sugarpill schema`.

use crate::error::{Exit, Result};
use crate::format::{policy, study};
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// preregistrations/<study>.yaml
    Preregistration,
    /// sugarpill.yaml
    Policy,
}

pub fn run(args: Args) -> Result<Exit> {
    terminal::print_json(&match args.file {
        File::Preregistration => study::schema(),
        File::Policy => policy::schema(),
    });
    Ok(Exit::Fine)
}
