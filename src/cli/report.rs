//! `sugarpill report`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Format;
use crate::base::text::{count, one_line};
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::receipt::standing::{Label, Survey};
use crate::report::publish::{self, Change};
use crate::report::run::coloured_diff;
use crate::report::terminal::{self, BAD, paint};
use crate::study::archive::{self, Archived};

/// More files than this are counted and not listed, and their diffs are left out.
const FILES_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// Write nothing: show how README.md and receipts/ differ from the logs, and exit 1 if they do
    #[arg(long)]
    check: bool,
    /// Write a static site to this folder instead: every study, plot, transcript and diff
    #[arg(long, value_name = "DIR", conflicts_with = "check")]
    html: Option<PathBuf>,
    /// First move the oldest committed logs out of the tree, until it holds this many megabytes of
    /// them. The history keeps them. Use it only on the main branch
    #[arg(long, value_name = "MB", num_args = 0..=1, default_missing_value = "20")]
    #[arg(conflicts_with_all = ["check", "html"])]
    archive: Option<u32>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection =
        if args.html.is_some() { super::collection_to_read()? } else { Collection::find()? };
    if let Some(megabytes) = args.archive {
        archive_logs(&collection, megabytes, args.format)?;
    }
    let survey = survey(&collection)?;
    for study in survey.studies.iter().filter(|study| study.label == Label::Invalid) {
        let name = study.name();
        terminal::warn(format!(
            "`{name}` is listed as invalid; `sugarpill verify {name}` says why"
        ));
    }
    if let Some(folder) = &args.html {
        return write_site(&collection, &survey, folder, args.format);
    }
    let changes = publish::drift(&collection, &survey)?;
    if !args.check {
        changes.iter().try_for_each(Change::apply)?;
    }
    let name = |change: &Change| {
        change.path.strip_prefix(collection.root()).unwrap_or(&change.path).display().to_string()
    };
    // The README is written last, and shown first.
    let changes: Vec<(String, &Change)> =
        changes.iter().rev().map(|change| (name(change), change)).collect();
    match args.format {
        Format::Json => print_json(&survey, &changes, args.check),
        Format::Text if changes.is_empty() => {
            terminal::print(format!(
                "The README and the receipts are up to date. {}",
                publish::tally_of_studies(&survey)
            ));
        }
        Format::Text if args.check => print_drift(&changes),
        Format::Text => print_written(&survey, &changes),
    }
    Ok(Exit::fine_if(!args.check || changes.is_empty()))
}

fn archive_logs(collection: &Collection, megabytes: u32, format: Format) -> Result<()> {
    let Archived { moved, kept } =
        archive::move_oldest(collection, u64::from(megabytes) * 1_000_000)?;
    for (study, reason) in kept {
        terminal::warn(format!("the logs of `{study}` stay in the tree, since {reason}"));
    }
    for study in moved.iter().filter(|_| matches!(format, Format::Text)) {
        terminal::print(format!("Archived {}", study.logs_folder()));
    }
    Ok(())
}

pub(super) fn survey(collection: &Collection) -> Result<Survey> {
    let survey = Survey::of(collection)?;
    if survey.is_shallow {
        terminal::warn(
            "this clone is shallow, so what only the history shows was taken from receipts/ and not checked; `git fetch --unshallow` gets it",
        );
    }
    Ok(survey)
}

fn write_site(
    collection: &Collection,
    survey: &Survey,
    folder: &Path,
    format: Format,
) -> Result<Exit> {
    let pages = publish::site::write(collection, survey, folder)?;
    let index = folder.join(publish::site::INDEX).display().to_string();
    match format {
        Format::Json => terminal::print_json(&json!({"index": index, "pages": pages})),
        Format::Text => terminal::print(format!(
            "Wrote {}. Open {} in a browser.",
            count(pages, "page"),
            one_line(&index)
        )),
    }
    Ok(Exit::Fine)
}

fn print_json(survey: &Survey, changes: &[(String, &Change)], check: bool) {
    let studies = survey.studies.iter().map(
        |study| json!({"study": study.name(), "label": study.label, "audit": study.is_audit()}),
    );
    let changes =
        changes.iter().map(|(name, change)| json!({"path": name, "diff": change.diff(name)}));
    terminal::print_json(&json!({
        "studies": studies.collect::<Vec<_>>(),
        if check { "drift" } else { "changed" }: changes.collect::<Vec<_>>(),
    }));
}

fn print_drift(changes: &[(String, &Change)]) {
    for (index, (name, change)) in changes.iter().enumerate() {
        terminal::print(match (&change.old, &change.new) {
            (None, _) => format!("{name} is missing."),
            (_, None) => format!("{name} is left over from a study or results that are gone."),
            _ if index >= FILES_SHOWN || name.ends_with(".svg") => format!("{name} differs."),
            _ => coloured_diff(&change.diff(name)),
        });
    }
    let drift = format!("{} out of date.", count(changes.len(), "file"));
    terminal::print(format!(
        "\n{} Run `sugarpill report`, and commit what it writes.",
        paint(BAD, drift)
    ));
}

fn print_written(survey: &Survey, changes: &[(String, &Change)]) {
    for (name, change) in changes.iter().take(FILES_SHOWN) {
        terminal::print(format!(
            "{} {name}",
            if change.new.is_some() { "Wrote" } else { "Removed" }
        ));
    }
    if changes.len() > FILES_SHOWN {
        terminal::print(format!("and {} more", changes.len() - FILES_SHOWN));
    }
    terminal::print(publish::tally_of_studies(survey));
}
