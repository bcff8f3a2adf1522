//! `sugarpill withdraw`.

use std::path::PathBuf;

use crate::base::text::{count, one_line};
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::Archive;
use crate::format::withdrawal::Withdrawal;
use crate::report::terminal;
use crate::study::withdraw::{Withdrawn, withdraw};

#[derive(clap::Args)]
pub struct Args {
    study: String,
    /// Why, in a sentence. It is published
    #[arg(long, short = 'm')]
    reason: String,
    /// Keep the study and its receipt, and only empty this file, keeping its digest
    #[arg(long, value_name = "PATH", num_args = 1..)]
    file: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let Withdrawn { study, record, blanked, in_history, brought_back } =
        withdraw(&Collection::find()?, &args.study, &args.reason, &args.file)?;
    match record.retired.filter(|_| blanked.is_empty()) {
        Some(retired) => {
            let counts = if retired.had_runs { ", and still counts as an attempt" } else { "" };
            terminal::print(format!(
                "Withdrew {study}: {}\nIt admits nothing from now on{counts}.",
                one_line(&retired.reason)
            ));
        }
        None => terminal::print(format!(
            "Blanked {} of {study}, keeping each digest.",
            count(blanked.len(), "file")
        )),
    }
    if brought_back {
        terminal::print(format!(
            "Its archived logs are back in {}: commit them too, and the removal of {}.",
            study.logs_folder(),
            Archive::file(&study)
        ));
    }
    terminal::print(format!(
        "Next, commit {}{}.",
        Withdrawal::file(&study),
        if blanked.is_empty() { "" } else { " with the blanked files" }
    ));
    if in_history {
        terminal::warn(
            "earlier commits still hold the old bytes. Revoke any key that was in them; a \
                history rewritten to drop those files still verifies",
        );
    }
    Ok(Exit::Fine)
}
