//! An agent's commits, branches and tags: recorded after its run, and replayed for the grader.

mod record;
mod replay;
#[cfg(test)]
mod tests;

pub use record::Recorder;
pub use replay::replay;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;

use git2::{ObjectType, Oid, Repository};

use crate::base::files::Tree;
use crate::error::{IoContext, Result};
use crate::format::patch::name;
use crate::runner::sandbox::list;

/// Stashes, notes and other refs do not reach the grader.
const KINDS_OF_REF: [&str; 3] = ["refs/heads/", "refs/tags/", "refs/remotes/"];

/// Where a repository's refs point.
#[derive(Default)]
pub struct Refs {
    /// A branch's full name, or a commit's id.
    head: String,
    /// The commit that is checked out, if there is one yet.
    pub commit: Option<Oid>,
    targets: BTreeMap<String, Oid>,
}

impl Refs {
    pub fn of(repository: &Repository) -> Result<Self> {
        let mut targets = BTreeMap::new();
        for reference in repository.references()?.flatten() {
            let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
            if KINDS_OF_REF.iter().any(|kind| name.starts_with(kind))
                && reference.peel_to_commit().is_ok()
            {
                targets.extend(reference.target().map(|target| (name, target)));
            }
        }
        let head = repository.find_reference("HEAD")?;
        let commit = head.peel_to_commit().ok().map(|commit| commit.id());
        let branch =
            head.symbolic_target_bytes().map(|name| String::from_utf8_lossy(name).into_owned());
        let head = branch.or(commit.map(|id| id.to_string())).unwrap_or_default();
        Ok(Self { head, commit, targets })
    }

    fn tips(&self) -> impl Iterator<Item = Oid> {
        self.targets.values().copied().chain(self.commit)
    }
}

/// Opens a `.git` folder that a confined process made, after removing all in it that leads elsewhere.
pub fn open_left(git: &Path) -> Result<Repository> {
    remove_links(git).cannot("read", git)?;
    for pointer in ["commondir", "objects/info/alternates"] {
        let _ = fs::remove_file(git.join(pointer));
    }
    Ok(Repository::open_bare(git)?)
}

/// Removes links and pipes, except among the hooks, which are never read here.
fn remove_links(git: &Path) -> io::Result<()> {
    let mut folders = vec![git.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in list(&folder)? {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type()?);
            if kind.is_dir() && path != git.join("hooks") {
                folders.push(path);
            } else if !kind.is_dir() && !kind.is_file() {
                fs::remove_file(path)?;
            }
        }
    }
    Ok(())
}

/// How much of an answer a task's starting repository holds, beyond what is checked out.
#[derive(Debug, PartialEq, Eq)]
pub enum Giveaway {
    /// This file, exactly as the answer leaves it.
    File(String),
    /// A commit after the one that is checked out changes this file, as the answer does.
    LaterCommit(String),
}

/// Looks in a repository for the files that an answer changes.
pub fn find_answer(
    repository: &Repository,
    answer: &Tree,
    baseline: &Tree,
) -> Result<Option<Giveaway>> {
    // A short file, or a moved one, is there by chance.
    const MIN_BYTES: usize = 24;
    let objects = repository.odb()?;
    for (path, entry) in answer.iter().filter(|(_, entry)| entry.bytes.len() >= MIN_BYTES) {
        if objects.exists(Oid::hash_object(ObjectType::Blob, &entry.bytes)?)
            && baseline.iter().all(|(_, own)| own.bytes != entry.bytes)
        {
            return Ok(Some(Giveaway::File(path.to_owned())));
        }
    }
    let refs = Refs::of(repository)?;
    let Some(head) = refs.commit else { return Ok(None) };
    let file_at = |commit: Oid, path: &str| {
        let tree = repository.find_object(commit, None).ok()?.peel_to_tree().ok()?;
        Some(tree.get_path(&name::to_path(path)).ok()?.id())
    };
    let is_later = |tip: &Oid| {
        let commit = repository.find_object(*tip, None).and_then(|tip| tip.peel_to_commit());
        commit.and_then(|commit| repository.graph_descendant_of(commit.id(), head)).unwrap_or(false)
    };
    let changed = refs.tips().filter(is_later).find_map(|tip| {
        answer.iter().map(|(path, _)| path).find(|path| file_at(tip, path) != file_at(head, path))
    });
    Ok(changed.map(|path| Giveaway::LaterCommit(path.to_owned())))
}
