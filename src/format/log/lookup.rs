//! The run that a user means by an id, `study/id`, a path or the start of an id.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::files;
use crate::base::text::{count, nearest};
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LOGS, PILOTS};
use crate::format::log::{Archive, RECORD, storage};
use crate::format::study::StudyName;

const CANDIDATES_SHOWN: usize = 8;

/// The run's folder. A whole id wins over a prefix, and a study's own run over a pilot.
pub fn folder(collection: &Collection, typed: &str) -> Result<PathBuf> {
    let path = Path::new(typed);
    let as_path = [Some(path), path.parent().filter(|_| path.is_file())].into_iter().flatten();
    for folder in as_path.filter(|folder| folder.join(RECORD).is_file()) {
        if let Ok(folder) = folder.join(".").canonicalize() {
            return Ok(folder);
        }
    }
    let wanted = typed.trim_start_matches("./");
    let runs = all_runs(collection, wanted)?;
    let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<&String> {
        let found = runs.iter().filter(|run| spellings(run).any(is_match));
        let (logged, pilots): (Vec<_>, Vec<_>) = found
            .filter(|run| storage::has(collection, &collection.path(run).join(RECORD)) != Ok(false))
            .partition(|run| run.starts_with(LOGS));
        if logged.is_empty() { pilots } else { logged }
    };
    let whole = matching(&|name| {
        wanted.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    });
    let found = if whole.is_empty() { matching(&|name| name.starts_with(wanted)) } else { whole };
    match found[..] {
        [run] => Ok(collection.path(run)),
        [] => Err(no_such_run(typed, &runs)),
        _ => {
            let name =
                |run: &&String| format!("\n    {}", run.strip_prefix("logs/").unwrap_or(run));
            let names: String = found.iter().take(CANDIDATES_SHOWN).map(name).collect();
            let more = if found.len() > CANDIDATES_SHOWN { "\n    ..." } else { "" };
            Err(Error::new(format!("`{typed}` could be any of {}", count(found.len(), "run")))
                .help(format!("name one of them:{names}{more}")))
        }
    }
}

/// The names by which a run can be typed: `logs/study/id`, `study/id` and `id`.
fn spellings(run: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(run), |name| Some(name.split_once('/')?.1))
}

/// The path of everything that lies where a run would. If `wanted` names its study, no other study's
/// archive is opened, since a shallow clone lacks it.
fn all_runs(collection: &Collection, wanted: &str) -> Result<Vec<String>> {
    let mut studies = collection.studies()?;
    let is_named = |study: &StudyName| wanted.rsplit('/').skip(1).any(|it| it == study.as_str());
    if studies.iter().any(is_named) {
        studies.retain(is_named);
    }
    studies.retain(|study| Archive::exists(collection, study));
    let archived: BTreeSet<String> = studies.iter().map(StudyName::to_string).collect();
    let mut runs = Vec::new();
    for top in [LOGS, PILOTS] {
        let mut names = archived.clone();
        names.extend(files::names_in(&collection.path(top))?);
        for study in names {
            let folder = collection.path(top).join(&study);
            let ids = match archived.contains(&study) {
                true => storage::names_in(collection, &folder)?,
                false if folder.is_dir() => files::names_in(&folder)?,
                false => Vec::new(),
            };
            runs.extend(ids.iter().map(|id| format!("{top}/{study}/{id}")));
        }
    }
    Ok(runs)
}

fn no_such_run(typed: &str, runs: &[String]) -> Error {
    let depth = typed.trim_end_matches('/').matches('/').count().min(2);
    let alike = runs.iter().filter_map(|run| spellings(run).nth(2 - depth));
    let help = match nearest(typed, alike) {
        Some(run) if run == typed => {
            format!("its folder has no {RECORD}; `sugarpill verify` lists what is damaged")
        }
        Some(run) => format!("did you mean `{run}`?"),
        None if runs.is_empty() => "there are no runs yet: `sugarpill run STUDY` makes them".into(),
        None => "runs are the folders in logs/STUDY/, named TASK.tTRIAL.ARM".into(),
    };
    Error::new(format!("there is no run `{typed}`")).help(help)
}
