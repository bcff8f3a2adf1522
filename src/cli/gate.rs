//! `sugarpill gate`.

use std::io::Write;
use std::path::PathBuf;

use super::Format;
use crate::error::{Error, Exit, IoContext, Result};
use crate::format::collection::Collection;
use crate::receipt::gate::{self, Waive};
use crate::receipt::standing::Survey;
use crate::report::findings::{self, github};
use crate::report::{publish, terminal};
use crate::study::test::Offer;

#[derive(clap::Args)]
pub struct Args {
    /// The branch or commit that the change would be merged into. Its policy is the one that holds
    #[arg(long, value_name = "REF")]
    base: String,
    /// Let this skill through with no receipt, in this check alone. Give its folder from the top of the repository
    #[arg(long, value_name = "PATH", requires = "reason")]
    waive: Vec<String>,
    /// Why the skill is waived: once for all, or once for each --waive
    #[arg(long, value_name = "TEXT", requires = "waive")]
    reason: Vec<String>,
    /// Append a Markdown summary to this file
    #[arg(long, value_name = "FILE", env = "GITHUB_STEP_SUMMARY", hide_env_values = true)]
    summary: Option<PathBuf>,
    /// The pull request's newest commit. The summary then offers a maintainer's comments
    #[arg(long, value_name = "COMMIT", hide = true)]
    offer_comments: Option<String>,
    /// Also print GitHub annotations
    #[arg(long, env = "GITHUB_ACTIONS", hide_env_values = true, value_parser = clap::builder::FalseyValueParser::new())]
    annotations: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    if args.reason.iter().any(|it| it.trim().is_empty())
        || ![1, args.waive.len()].contains(&args.reason.len())
    {
        return Err(Error::new("a waiver needs a reason")
            .help("give one `--reason` for all, or one for each `--waive`"));
    }
    let waivers = args.waive.iter().cloned().zip(args.reason.iter().cloned().cycle());
    let waivers: Vec<Waive> = waivers.map(|(path, reason)| Waive { path, reason }).collect();
    let mut gate = gate::gate(&collection, &args.base, &waivers)?;
    if !gate.edited_pages.is_empty() {
        gate.compare_pages(&collection, outdated_pages(&collection));
    }
    match args.format {
        Format::Json => terminal::print_json(&gate),
        Format::Text if args.annotations => {
            terminal::print_verbatim(format!(
                "{}\n{}",
                github::disarmed(&findings::gate::render(&gate)),
                github::annotations(&gate)
            ));
        }
        Format::Text => terminal::print(findings::gate::render(&gate)),
    }
    if let Some(path) = &args.summary {
        let commit = args.offer_comments.iter();
        let offers = Vec::from_iter(commit.flat_map(|it| Offer::all(&collection, &gate, it)));
        let file = std::fs::OpenOptions::new().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(github::summary(&gate, &offers).as_bytes()))
            .cannot("write", path)?;
    }
    Ok(Exit::fine_if(gate.passed))
}

fn outdated_pages(collection: &Collection) -> Result<Vec<PathBuf>> {
    let changes = publish::drift(collection, &Survey::of(collection)?)?;
    Ok(changes.into_iter().map(|change| change.path).collect())
}
