//! Committing what a study's runs have left, and nothing of the user's.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::files::{self, Entry};
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LOGS, PILOTS};
use crate::format::log::{JOURNAL, RECORD, Run};
use crate::format::study::StudyName;
use crate::receipt::standing::Marks;
use crate::runner::redact;

/// The folders beside the runs whose `.jsonl` files are evidence.
const BESIDE_RUNS: [&str; 3] = [JOURNAL, "probes", "triggers"];

/// Fails, before any money is spent, where the study's evidence could not be committed or would be lost.
pub fn check_can_commit(collection: &Collection, study: &StudyName) -> Result<()> {
    let repo = collection.repo()?;
    // Reading it finds an index that libgit2 cannot write.
    repo.index()?;
    if repo.git.head_detached()? {
        return Err(Error::new("HEAD is detached, so no branch would keep the paid runs")
            .at(collection.root())
            .help("start a branch with `git switch -c NAME`, then repeat the command"));
    }
    let logs = collection.path(study.logs_folder());
    let names = files::names_in(&logs)?.into_iter().filter(|name| name != JOURNAL);
    if let Some(stray) = names.map(|name| logs.join(name)).find(|it| !it.join(RECORD).exists()) {
        return Err(Error::new(format!("is not a run, but lies among the runs of `{study}`"))
            .at(stray)
            .help("move it elsewhere, or give the study another name with `--study`"));
    }
    Marks::check_page_is_ours(collection, study)
}

/// Commits the study's logs and its pilot, a file at a time, unless one holds a secret.
pub fn commit_runs(collection: &Collection, study: &StudyName) -> Result<()> {
    let repo = collection.repo()?;
    repo.check_can_commit()?;
    let mut entries = Vec::new();
    for top in [LOGS, PILOTS] {
        for name in evidence_in(collection, top, study)? {
            let path = collection.path(&name);
            let bytes = files::read(&path)?;
            refuse_secret(&bytes, study).map_err(|error| error.at(&path))?;
            entries.push(repo.stage(&name, &Entry::file(bytes))?);
        }
    }
    let message = format!("Log the runs of {study}");
    repo.commit_staged(&entries, &[], |_| false, &message).map(drop)
}

fn refuse_secret(bytes: &[u8], study: &StudyName) -> Result<()> {
    let Some(leak) = redact::find_secret(bytes) else { return Ok(()) };
    let fault = format!("holds the value of your `{}`, so no run was committed", leak.variable);
    Err(Error::new(fault).line(leak.line).help(format!(
        "blank it with `sugarpill withdraw {study} --file PATH --reason TEXT`, then repeat the command"
    )))
}

/// The files that sugarpill wrote for a study in `logs/` or `pilots/`, relative to the collection.
fn evidence_in(collection: &Collection, top: &str, study: &StudyName) -> Result<Vec<String>> {
    let folder = format!("{top}/{study}");
    if !collection.path(&folder).is_dir() {
        return Ok(Vec::new());
    }
    let mut names = vec![format!("{top}/.gitattributes"), format!("{folder}/.gitignore")];
    for name in files::names_in(&collection.path(&folder))? {
        let below = format!("{folder}/{name}");
        let record = collection.path(&below).join(RECORD);
        if BESIDE_RUNS.contains(&name.as_str()) {
            let found = walkdir::WalkDir::new(collection.path(&below)).into_iter().flatten();
            names.extend(found.filter_map(|file| {
                let name = file.path().strip_prefix(collection.root()).ok()?.to_str()?;
                name.ends_with(".jsonl").then(|| name.to_owned())
            }));
        } else if record.is_file() {
            let run = Run::parse(&files::read(&record)?).map_err(|error| error.at(&record))?;
            let own = run.files.keys().map(String::as_str).chain([RECORD]);
            names.extend(own.map(|file| format!("{below}/{file}")));
        }
    }
    // A private suite's files are elsewhere, and a link could lead to any file of this machine.
    let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
    names.retain(|name| files::stays_inside(name) && is_file(&collection.path(name)));
    Ok(names)
}

/// Whether the working tree has runs of a study that HEAD lacks.
pub fn has_uncommitted_runs(collection: &Collection, study: &StudyName) -> Result<bool> {
    let (repo, folder) = (collection.repo()?, study.logs_folder());
    let entry = repo.head()?.map(|head| repo.entry(&head, &folder)).transpose()?.flatten();
    let tree = entry.and_then(|entry| repo.git.find_tree(entry.id()).ok());
    let committed: BTreeSet<Vec<u8>> =
        tree.iter().flatten().map(|run| run.name_bytes().to_vec()).collect();
    let present = files::names_in(&collection.path(&folder))?;
    Ok(present.iter().any(|name| name != JOURNAL && !committed.contains(name.as_bytes())))
}
