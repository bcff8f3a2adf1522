//! Making a [`GitRecord`]'s commits, tags and refs again in a copy of the starting repository.
//!
//! A commit gets the id that it had, unless it held the arm, a secret or a signature.

use std::collections::HashMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use git2::{Index, Oid, Repository, Signature, Time};

use super::Refs;
use super::record::describe;
use crate::base::files::{Entry, Mode, Tree};
use crate::base::git::stage;
use crate::error::{Error, Result};
use crate::format::log::git::{
    Changes, Content, FileMode, GitRecord, Person, StartingCommit, Version,
};
use crate::format::patch::name;

struct Replay<'a> {
    repository: Repository,
    baseline: &'a Tree,
    work: &'a Tree,
    /// The new id for each of the record's.
    ids: HashMap<&'a str, Oid>,
}

/// Applies a record to the `.git` folder at `git`. `work` is the agent's final files.
pub fn replay(record: &GitRecord, git: &Path, baseline: &Tree, work: &Tree) -> Result<()> {
    let mut replay =
        Replay { repository: Repository::open_bare(git)?, baseline, work, ids: HashMap::new() };
    for (id, described) in &record.start {
        replay.ids.insert(id, replay.starting_commit(id, described)?);
    }
    replay.objects(record)?;
    replay.refs(record)?;
    let mut index = Index::open(&git.join("index"))?;
    replay.fill(&mut index, Refs::of(&replay.repository)?.commit, &record.staged)?;
    Ok(index.write()?)
}

impl<'a> Replay<'a> {
    fn starting_commit(&self, id: &str, described: &StartingCommit) -> Result<Oid> {
        if let Ok(commit) = self.repository.find_commit(Oid::from_str(id)?) {
            return Ok(commit.id());
        }
        let mut walk = self.repository.revwalk()?;
        Refs::of(&self.repository)?.tips().try_for_each(|tip| walk.push(tip))?;
        let all: Vec<git2::Commit> =
            walk.flatten().flat_map(|id| self.repository.find_commit(id)).collect();
        // A reference solution's one commit has another tree, if its image has skills in the workspace.
        let is_it = |commit: &&git2::Commit| {
            let own = describe(commit);
            own.message == described.message && (own.tree == described.tree || all.len() == 1)
        };
        let found = all.iter().find(is_it).map(git2::Commit::id);
        found.ok_or_else(|| Error::new(format!("setup.sh no longer makes the commit {id}")))
    }

    fn objects(&mut self, record: &'a GitRecord) -> Result<()> {
        for commit in &record.commits {
            let mut parents = Vec::new();
            for id in &commit.parents {
                parents.push(self.repository.find_commit(self.id(id)?)?);
            }
            let mut index = Index::new()?;
            self.fill(&mut index, parents.first().map(git2::Commit::id), &commit.files)?;
            let tree = self.repository.find_tree(index.write_tree_to(&self.repository)?)?;
            let (author, committer) = (signature(&commit.author)?, signature(&commit.committer)?);
            let parents: Vec<&git2::Commit> = parents.iter().collect();
            let id = self.repository.commit(
                None,
                &author,
                &committer,
                &commit.message,
                &tree,
                &parents,
            )?;
            self.ids.insert(&commit.id, id);
        }
        for tag in &record.tags {
            let commit = self.repository.find_object(self.id(&tag.commit)?, None)?;
            let id = self.repository.tag_annotation_create(
                &tag.name,
                &commit,
                &signature(&tag.tagger)?,
                &tag.message,
            )?;
            self.ids.insert(&tag.id, id);
        }
        Ok(())
    }

    fn refs(&self, record: &GitRecord) -> Result<()> {
        let repository = &self.repository;
        // Deleting comes first, since `a` may have made way for `a/b`.
        for name in Refs::of(repository)?.targets.keys() {
            if record.lost || record.refs.get(name) == Some(&None) {
                repository.find_reference(name)?.delete()?;
            }
        }
        for (name, id) in &record.refs {
            if let Some(id) = id {
                repository.reference(&valid_ref(name), self.id(id)?, true, "")?;
            }
        }
        match record.head.as_deref().or(record.lost.then_some("refs/heads/main")) {
            Some(branch) if branch.starts_with("refs/") => {
                repository.reference_symbolic("HEAD", &valid_ref(branch), true, "")?;
            }
            Some(commit) => repository.set_head_detached(self.id(commit)?)?,
            None => {}
        }
        Ok(())
    }

    /// Makes `index` hold the files of `commit` with `changes`.
    fn fill(&self, index: &mut Index, commit: Option<Oid>, changes: &Changes) -> Result<()> {
        index.clear()?;
        if let Some(commit) = commit {
            index.read_tree(&self.repository.find_commit(commit)?.tree()?)?;
        }
        for path in changes.keys() {
            let _ = index.remove(&name::to_path(path), 0);
        }
        for (path, file) in changes.iter().filter_map(|(path, file)| Some((path, file.as_ref()?))) {
            let same_as = |files: &Tree| {
                files.get(path).map_or_else(Default::default, |entry| entry.bytes.clone())
            };
            let bytes = match &file.content {
                Content::Text(text) => text.as_bytes().into(),
                Content::Base64(code) => BASE64_STANDARD
                    .decode(code)
                    .map_err(|cause| Error::new(cause.to_string()))?
                    .into(),
                Content::SameAs(Version::Start) => same_as(self.baseline),
                Content::SameAs(Version::Work) => same_as(self.work),
            };
            let mode = match file.mode {
                FileMode::File => Mode::File,
                FileMode::Executable => Mode::Executable,
                FileMode::Link => Mode::Link,
            };
            // A name that git refuses is left out.
            let _ =
                index.add(&stage(&self.repository, name::to_bytes(path), &Entry { bytes, mode })?);
        }
        Ok(())
    }

    fn id(&self, recorded: &str) -> Result<Oid> {
        let unknown =
            || Error::new(format!("it names the object {recorded}, which it does not hold"));
        self.ids.get(recorded).copied().ok_or_else(unknown)
    }
}

/// Redaction writes brackets and `~`, which git does not allow in a ref.
fn valid_ref(name: &str) -> String {
    name.replace(['[', ']', '~'], "_")
}

fn signature(person: &Person) -> Result<Signature<'static>> {
    let time = Time::new(person.time, person.offset_minutes);
    // Git takes an empty address, and libgit2 does not.
    let signed = Signature::new(&person.name, &person.email, &time);
    Ok(signed
        .or_else(|_| Signature::new(&person.name, "unknown", &time))
        .or_else(|_| Signature::new("unknown", "unknown", &time))?)
}
