//! `sugarpill show`.

use serde_json::json;

use super::Format;
use crate::base::text;
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::{Logged, Logs, Run, lookup};
use crate::format::study::{Lock, StudyName};
use crate::report::{run, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A study, to list its runs; or one run: STUDY/RUN, its folder, or the start of either
    #[arg(value_name = "STUDY_OR_RUN")]
    name: String,
    /// List only the runs with the skill (on), without it (off), or of another arm
    #[arg(long, value_name = "NAME")]
    arm: Option<String>,
    /// List only the runs that failed
    #[arg(long)]
    failed: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = super::collection_to_read()?;
    let is_list = args.arm.is_some() || args.failed;
    let studies = collection.studies()?;
    let named = studies.iter().find(|study| study.as_str() == args.name.trim_end_matches('/'));
    match named.filter(|study| collection.path(study.lock_file()).exists()) {
        Some(study) => list(&collection, study, &args),
        None if is_list => list(&collection, &collection.study(&args.name)?, &args),
        None => one(&collection, &args),
    }
}

fn one(collection: &Collection, args: &Args) -> Result<Exit> {
    let logged = Logged::open(collection, &lookup::folder(collection, &args.name)?)?;
    match args.format {
        Format::Json => terminal::print_json(&logged.to_json()),
        Format::Text => terminal::print(run::render(&logged)),
    }
    Ok(Exit::fine_if(!logged.is_damaged()))
}

fn list(collection: &Collection, study: &StudyName, args: &Args) -> Result<Exit> {
    let lock = Lock::read(collection, study)?;
    let arms = args.arm.as_deref().map(|typed| arms_named(&lock, typed)).transpose()?;
    let logs = Logs::read(collection, &lock)?;
    let mut runs: Vec<&Run> = logs.runs.iter().collect();
    runs.retain(|run| arms.as_ref().is_none_or(|arms| arms.contains(&run.arm.as_str())));
    runs.retain(|run| !args.failed || run.passed() == Some(false));
    runs.sort_by_cached_key(|run| (text::natural(&run.block.task), run.block.trial));
    match args.format {
        Format::Json => terminal::print_json(&json!({"study": study, "runs": runs})),
        Format::Text => terminal::print(run::list::render(study, &runs)),
    }
    Ok(Exit::Fine)
}

/// The arm of that name, or all those of that role, such as `placebo`.
fn arms_named<'a>(lock: &'a Lock, typed: &str) -> Result<Vec<&'a str>> {
    let named = lock.arms.iter().filter(|arm| arm.name == typed || arm.role.as_str() == typed);
    let named: Vec<&str> = named.map(|arm| arm.name.as_str()).collect();
    if named.is_empty() {
        let all: Vec<&str> = lock.arms.iter().map(|arm| arm.name.as_str()).collect();
        let fault = Error::new(format!("`{}` has no arm `{typed}`", lock.study));
        return Err(fault.help(text::suggest(typed, &all)));
    }
    Ok(named)
}
