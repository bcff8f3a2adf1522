//! `sugarpill man`.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::base::files;
use crate::error::{Exit, IoContext, Result};
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for every command to this folder, in place of printing the main one
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let command = super::Cli::command();
    if let Some(folder) = args.out {
        files::create_folder(&folder)?;
        clap_mangen::generate_to(command, &folder).cannot("write", &folder)?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page).cannot("write", "sugarpill.1")?;
        terminal::print_verbatim(String::from_utf8_lossy(&page));
    }
    Ok(Exit::Fine)
}
