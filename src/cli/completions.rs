//! `sugarpill completions`.

use clap::CommandFactory;

use crate::error::{Exit, Result};
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "sugarpill", &mut script);
    terminal::print_verbatim(String::from_utf8_lossy(&script));
    Ok(Exit::Fine)
}
