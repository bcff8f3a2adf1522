//! Reading an agent's repository into a [`GitRecord`], redacted and without the arm.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use git2::{Delta, Diff, Index, Oid, Repository, Signature, Sort};

use super::{Refs, open_left};
use crate::base::files::{Digest, Entry, Mode, Tree};
use crate::error::{Error, Result};
use crate::format::log::VERSION;
use crate::format::log::git::{
    Changes, Commit, Content, File, FileMode, GitRecord, Person, StartingCommit, Tag, Version,
};
use crate::format::patch::{self, name};
use crate::runner::redact::Redactor;
use crate::runner::workspace::arm::Installed;
use crate::runner::workspace::{disk, redacted};

pub struct Recorder<'a> {
    pub start: &'a Refs,
    pub baseline: &'a Tree,
    /// The agent's files as they are logged.
    pub work: &'a Tree,
    pub arm: &'a Installed,
    pub redactor: &'a Redactor,
    /// Whether a folder holds dependencies or build output. Its committed files are recorded empty.
    pub is_generated: &'a dyn Fn(&str) -> bool,
    /// The bytes recorded so far.
    pub size: usize,
}

impl Recorder<'_> {
    /// The bytes of `git.json`, or `None` if that is more than a run may keep. It alters `git`.
    pub fn record(mut self, git: &Path) -> Option<Vec<u8>> {
        let record = match self.read(git) {
            _ if self.size > patch::MAX_BYTES => return None,
            Ok(record) => record,
            Err(_) => GitRecord { lost: true, ..GitRecord::default() },
        };
        Some(GitRecord { version: VERSION, ..record }.to_bytes())
    }

    fn read(&mut self, git: &Path) -> Result<GitRecord> {
        // The agent's settings could include any file of this machine.
        if git.symlink_metadata().is_ok_and(|git| git.is_dir()) {
            let _ = std::fs::remove_file(git.join("config"));
        }
        let repository = open_left(git)?;
        let (now, start) = (Refs::of(&repository)?, self.start);
        let mut record = GitRecord {
            head: (now.head != start.head).then(|| self.text(now.head.as_bytes())),
            ..GitRecord::default()
        };
        let mut named: BTreeSet<Oid> =
            now.commit.filter(|_| record.head.is_some()).into_iter().collect();
        for name in start.targets.keys().filter(|name| !now.targets.contains_key(*name)) {
            record.refs.insert(name.clone(), None);
        }
        for (name, id) in
            now.targets.iter().filter(|(name, id)| start.targets.get(*name) != Some(id))
        {
            record.refs.insert(self.text(name.as_bytes()), Some(id.to_string()));
            let commit = repository.find_object(*id, None)?.peel_to_commit()?;
            named.insert(commit.id());
            if let Ok(tag) = repository.find_tag(*id) {
                record.tags.push(Tag {
                    id: id.to_string(),
                    name: self.text(tag.name_bytes()),
                    commit: commit.id().to_string(),
                    tagger: self.person(&tag.tagger().unwrap_or(commit.committer())),
                    message: self.text(tag.message_bytes().unwrap_or_default()),
                });
            }
        }

        let mut walk = repository.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        named.iter().try_for_each(|id| walk.push(*id))?;
        // The agent may have pruned a commit that it started with.
        start.tips().for_each(|id| drop(walk.hide(id)));
        let mut made = HashSet::new();
        for id in walk {
            let commit = repository.find_commit(id?)?;
            made.insert(commit.id());
            named.extend(commit.parent_ids());
            record.commits.push(self.commit(&repository, &commit)?);
        }
        for id in named.into_iter().filter(|id| !made.contains(id)) {
            record.start.insert(id.to_string(), describe(&repository.find_commit(id)?));
        }

        let head = now.commit.map(|id| repository.find_commit(id)?.tree()).transpose()?;
        // libgit2 cannot read a split or sparse index, which is no reason to lose the commits.
        if let Ok(index) = Index::open(&git.join("index")) {
            let staged = repository.diff_tree_to_index(head.as_ref(), Some(&index), None)?;
            record.staged = self.changes(&repository, &staged)?;
        }
        Ok(record)
    }

    fn commit(&mut self, repository: &Repository, commit: &git2::Commit) -> Result<Commit> {
        self.count(commit.raw_header_bytes().len() + commit.message_raw_bytes().len())?;
        let before = commit.parents().next().map(|parent| parent.tree()).transpose()?;
        let diff = repository.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), None)?;
        Ok(Commit {
            id: commit.id().to_string(),
            parents: commit.parent_ids().map(|id| id.to_string()).collect(),
            author: self.person(&commit.author()),
            committer: self.person(&commit.committer()),
            message: self.text(commit.message_raw_bytes()),
            files: self.changes(repository, &diff)?,
        })
    }

    fn changes(&mut self, repository: &Repository, diff: &Diff) -> Result<Changes> {
        let (mut changes, mut files, objects) =
            (Changes::new(), Tree::default(), repository.odb()?);
        for delta in diff.deltas().filter(|delta| delta.status() != Delta::Conflicted) {
            let file = delta.new_file();
            let path = name::from_bytes(file.path_bytes().unwrap_or_default());
            if disk::folders_above(&path).chain([&*path]).any(|part| self.arm.owns(part)) {
                continue;
            }
            self.count(path.len())?;
            // Each path counts as deleted, unless a file is left for it below.
            let shown = if self.baseline.get(&path).is_some() {
                path.clone()
            } else {
                self.text(path.as_bytes())
            };
            changes.insert(shown, None);
            let mode = match file.mode() {
                git2::FileMode::Blob | git2::FileMode::BlobGroupWritable => Mode::File,
                git2::FileMode::BlobExecutable => Mode::Executable,
                git2::FileMode::Link => Mode::Link,
                _ => continue,
            };
            if disk::folders_above(&path).any(self.is_generated) {
                files.insert(path, Entry::file(""));
                continue;
            }
            let (size, _) = objects.read_header(file.id())?;
            if size > patch::MAX_BYTES + self.baseline.get(&path).map_or(0, |old| old.bytes.len()) {
                self.count(size)?;
            }
            files.insert(
                path,
                Entry { bytes: repository.find_blob(file.id())?.content().into(), mode },
            );
        }
        let had_arm: Vec<&str> =
            self.arm.rules_files().filter(|path| files.get(path).is_some()).collect();
        self.arm.take_out(&mut files, self.baseline);
        changes.retain(|path, _| !had_arm.contains(&path.as_str()));
        for (path, entry) in redacted(&files, self.baseline, self.redactor).0.iter() {
            changes.insert(path.to_owned(), Some(self.file(path, entry)?));
        }
        Ok(changes)
    }

    fn file(&mut self, path: &str, entry: &Entry) -> Result<File> {
        let is_in = |files: &Tree| files.get(path).is_some_and(|same| same.bytes == entry.bytes);
        let content = if is_in(self.baseline) {
            Content::SameAs(Version::Start)
        } else if is_in(self.work) {
            Content::SameAs(Version::Work)
        } else {
            self.count(entry.bytes.len())?;
            let text = entry.text().map(|text| Content::Text(text.to_owned()));
            text.unwrap_or_else(|| Content::Base64(BASE64_STANDARD.encode(&entry.bytes)))
        };
        let mode = match entry.mode {
            Mode::File => FileMode::File,
            Mode::Executable => FileMode::Executable,
            Mode::Link => FileMode::Link,
        };
        Ok(File { mode, content })
    }

    fn person(&self, signature: &Signature) -> Person {
        Person {
            name: self.text(signature.name_bytes()),
            email: self.text(signature.email_bytes()),
            time: signature.when().seconds(),
            offset_minutes: signature.when().offset_minutes(),
        }
    }

    fn text(&self, bytes: &[u8]) -> String {
        self.redactor.text(&String::from_utf8_lossy(bytes)).into_owned()
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.size = self.size.saturating_add(bytes);
        if self.size > patch::MAX_BYTES {
            Err(Error::new("the commits are too large"))
        } else {
            Ok(())
        }
    }
}

pub(super) fn describe(commit: &git2::Commit) -> StartingCommit {
    StartingCommit {
        tree: commit.tree_id().to_string(),
        message: Digest::of(commit.message_raw_bytes()),
    }
}
