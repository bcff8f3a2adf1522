//! Loading the files that a task's `[source]` names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use git2::{Oid, Repository};

use crate::base::files::{self, Digest, Tree};
use crate::base::git::{self, Remote};
use crate::error::{Error, Result};
use crate::format::collection::{EVIDENCE, POLICY, RECEIPTS};
use crate::format::task::{CONFIG, Source, Task, remove_skills};

/// A commit, in a repository on this machine.
pub struct Found<'a> {
    task: &'a Task,
    source: &'a Source,
    repository: Repository,
    commit: Oid,
}

/// Finds a task's commit, and fetches it if need be. `None` for a task without a source.
pub fn find(task: &Task) -> Result<Option<Found<'_>>> {
    let Some(source) = &task.source else { return Ok(None) };
    let at_config = |error: Error| error.at(task.folder.join(CONFIG));
    let commit = Oid::from_str(&source.commit)
        .ok()
        .filter(|_| source.commit.len() == 40)
        .ok_or_else(|| {
            at_config(Error::new(format!("`{}` is not a full commit id", source.commit))).help(
                "under [source], set `commit` to all 40 hex digits, as `git rev-parse` prints them",
            )
        })?;
    let has_commit = |repository: &Repository| repository.find_commit(commit).is_ok();
    let repository = match local_repositories(task, source).find(has_commit) {
        Some(repository) => repository,
        None => fetch(source, commit).map_err(at_config)?,
    };
    Ok(Some(Found { task, source, repository, commit }))
}

/// The digest by which a lock pins a task's source.
pub fn digest(task: &Task) -> Result<Option<Digest>> {
    find(task)?.map(|found| Ok(found.files()?.digest())).transpose()
}

/// Whether any of these tasks starts from a repository that is neither `own` nor open to anyone.
pub fn has_private(tasks: &[Task], own: &Repository) -> Result<bool> {
    let is_own = |source: &&Source| {
        Oid::from_str(&source.commit).is_ok_and(|id| own.find_commit(id).is_ok())
    };
    let foreign =
        tasks.iter().filter_map(|task| task.source.as_ref()).filter(|source| !is_own(source));
    for place in BTreeSet::from_iter(foreign.filter_map(|source| source.repository.as_deref())) {
        if !place.contains("://") || !cached_remote(place)?.is_public()? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Found<'_> {
    /// The commit's files, without any skill or any collection's evidence.
    pub fn files(&self) -> Result<Tree> {
        let at_config = |error: Error| error.at(self.task.folder.join(CONFIG));
        let tree = self.repository.find_commit(self.commit)?.tree_id();
        let mut files = git::read_tree(&self.repository, tree).map_err(at_config)?;
        files.retain(|path, _| files::stays_inside(path));
        remove_skills(&mut files);
        remove_evidence(&mut files);
        if self.source.pinned.is_some_and(|pinned| pinned != files.digest()) {
            let fault =
                format!("the commit {} does not hold the files that were registered", self.commit);
            return Err(at_config(Error::new(fault).help("run `git fsck` in its repository")));
        }
        Ok(files)
    }

    /// The repository's folders, which hold later commits and so must be hidden.
    pub fn folders(&self) -> Vec<PathBuf> {
        git::folders(&self.repository)
    }
}

/// The repository that the source names, then those around the task and the current folder.
fn local_repositories(task: &Task, source: &Source) -> impl Iterator<Item = Repository> {
    let folder = std::path::absolute(&task.folder).unwrap_or(task.folder.clone());
    let named = source
        .repository
        .as_ref()
        .map(|path| files::normalise(&folder.join(files::expand_home(path))));
    let around = [folder.ancestors().find(|above| above.exists()), Some(Path::new("."))];
    let around = around.map(|folder| Repository::discover(folder?).ok());
    named
        .and_then(|path| Repository::open(path).ok())
        .into_iter()
        .chain(around.into_iter().flatten())
}

/// Fetches a commit into the user's cache, where later commands find it.
fn fetch(source: &Source, commit: Oid) -> Result<Repository> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let missing = |place: &str| Error::new(format!("{place} has no commit {commit}"));
    let url = match &source.repository {
        Some(url) if url.contains(':') => url,
        other => {
            return Err(missing(other.as_deref().unwrap_or("this repository")).help(
                "fetch it (`git fetch --unshallow` in a shallow clone), or set `repository` under [source] to a URL \
                 that has it",
            ));
        }
    };
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let remote = cached_remote(url)?;
    let cached = || remote.open().ok().filter(|repository| repository.find_commit(commit).is_ok());
    if let Some(repository) = cached() {
        return Ok(repository);
    }
    // With its history, a suite's other commits mostly come along. Not every server gives one by its id.
    if remote.fetch(&[], &[&format!("{commit}:refs/commits/{commit}")])?.is_err() {
        let everything = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
        remote.fetch(&[], &everything)??;
    }
    cached()
        .ok_or_else(|| missing(url).help("check the id; a force-push may have removed the commit"))
}

/// Fetches a repository's default branch into that same cache. Gives the repository and the branch's tip.
pub fn fetch_history(url: &str) -> Result<(Repository, Oid)> {
    const TIP: &str = "refs/default";
    let remote = cached_remote(url)?;
    remote.fetch(&[], &[&format!("+HEAD:{TIP}")])??;
    let repository = remote.open()?;
    let tip = repository.refname_to_id(TIP)?;
    Ok((repository, tip))
}

fn cached_remote(url: &str) -> Result<Remote> {
    let cache = files::cache_folder().unwrap_or_else(std::env::temp_dir);
    Remote::new(url, &cache.join("sugarpill/sources").join(Digest::of(url).short()))
}

/// A collection inside the repository holds hidden tests, arms and earlier runs.
fn remove_evidence(files: &mut Tree) {
    let roots = files.iter().filter_map(|(path, _)| path.strip_suffix(POLICY));
    let roots = roots.filter(|root| root.is_empty() || root.ends_with('/'));
    let folders: Vec<String> = roots
        .flat_map(|root| {
            EVIDENCE.iter().chain([&RECEIPTS]).map(move |folder| format!("{root}{folder}/"))
        })
        .collect();
    files.retain(|path, _| !folders.iter().any(|folder| path.starts_with(folder)));
}
