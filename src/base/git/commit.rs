//! Committing exactly the given bytes, and nothing that the user has staged or changed besides.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use git2::{
    Index, IndexEntry, IndexEntryExtendedFlag, IndexTime, Oid, Repository, RepositoryState,
    Signature,
};

use super::Repo;
use super::recovery::Committing;
use crate::base::files::{Entry, Mode, Tree};
use crate::error::{Error, Result};

impl Repo {
    /// Fails where [`Repo::commit`] would, so that a command can stop before it writes anything.
    pub fn check_can_commit(&self) -> Result<()> {
        if self.git.state() != RepositoryState::Clean || self.index()?.has_conflicts() {
            return Err(Error::new("a merge or rebase is in progress")
                .at(&self.root)
                .help("finish or abort it first"));
        }
        self.signatures().map(drop)
    }

    pub fn has_identity(&self) -> bool {
        self.signatures().is_ok()
    }

    fn signatures(&self) -> Result<(Signature<'static>, Signature<'static>)> {
        let config = self.git.config()?;
        let signature = |role: &str| {
            let part = |part: &str| {
                let variable = std::env::var(format!("GIT_{role}_{part}").to_uppercase()).ok();
                variable.or_else(|| {
                    [role, "user"]
                        .iter()
                        .find_map(|section| config.get_string(&format!("{section}.{part}")).ok())
                })
            };
            Signature::now(&part("name")?, &part("email").or_else(|| std::env::var("EMAIL").ok())?)
                .ok()
        };
        signature("author").zip(signature("committer")).ok_or_else(|| {
            Error::new("git has no identity to commit as: user.name or user.email is not set")
                .at(&self.root)
                .help("run `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`")
        })
    }

    /// Commits `files` on top of HEAD, dropping whatever else HEAD has in the `replaced` folders.
    /// No filter or ignore file applies. Returns `None` if HEAD already is that.
    pub fn commit(&self, files: &Tree, replaced: &[String], message: &str) -> Result<Option<Oid>> {
        let entries = files.iter().map(|(name, entry)| self.stage(name, entry));
        self.commit_staged(&entries.collect::<Result<Vec<_>>>()?, replaced, |_| false, message)
    }

    /// Stores a file's bytes, for [`Repo::commit_staged`].
    pub fn stage(&self, name: &str, entry: &Entry) -> Result<IndexEntry> {
        stage(&self.git, format!("{}{name}", self.prefix).into_bytes(), entry)
    }

    /// Whether the index has another version of a file than HEAD.
    pub fn has_staged(&self, name: &str) -> Result<bool> {
        let committed = self.head()?.map(|head| self.entry(&head, name)).transpose()?.flatten();
        let staged = self.index()?.get_path(Path::new(&self.path_from_top(name)), 0);
        Ok(staged.map(|entry| entry.id) != committed.map(|entry| entry.id()))
    }

    /// Like [`Repo::commit`], for files that are stored already. What the user has staged of a file
    /// for which `is_users` holds stays staged, since it may exist nowhere else.
    pub fn commit_staged(
        &self,
        entries: &[IndexEntry],
        replaced: &[String],
        is_users: impl Fn(&str) -> bool,
        message: &str,
    ) -> Result<Option<Oid>> {
        let (author, committer) = self.signatures()?;
        let _committing = Committing::begin(&self.git)?;
        let head = self.head()?;
        let apply = |index: &mut Index| -> Result<()> {
            for folder in replaced {
                index.remove_dir(Path::new(&format!("{}{folder}", self.prefix)), 0)?;
            }
            Ok(entries.iter().try_for_each(|entry| index.add(entry))?)
        };
        let mut next = Index::new()?;
        if let Some(head) = &head {
            next.read_tree(&head.tree()?)?;
        }
        let mut staged = self.index()?;
        distrust_racy_entries(&mut staged)?;
        let is_users_work = |entry: &IndexEntry| {
            let path = String::from_utf8_lossy(&entry.path);
            let is_committed =
                || next.get_path(Path::new(&*path), 0).is_some_and(|it| it.id == entry.id);
            let is_only_announced =
                entry.flags_extended & IndexEntryExtendedFlag::INTENT_TO_ADD.bits() != 0;
            path.strip_prefix(&self.prefix).is_some_and(&is_users)
                && !is_only_announced
                && !is_committed()
        };
        let users_work: Vec<IndexEntry> = staged.iter().filter(is_users_work).collect();
        apply(&mut next)?;
        let tree = self.git.find_tree(next.write_tree_to(&self.git)?)?;
        // The user's index goes first: if HEAD moved alone, their next commit would undo this one.
        apply(&mut staged)?;
        users_work.iter().try_for_each(|entry| staged.add(entry))?;
        staged.write()?;
        if head.as_ref().is_some_and(|head| head.tree_id() == tree.id()) {
            return Ok(None);
        }
        let parents: Vec<_> = head.iter().collect();
        Ok(Some(self.git.commit(
            Some("HEAD"),
            &author,
            &committer,
            &format!("{}\n", message.trim_end()),
            &tree,
            &parents,
        )?))
    }
}

/// Marks the entries that git must read again, with a size of 0 as git itself does. Git distrusts a
/// file from the second in which the index was written, and libgit2's rewrite would lose that doubt.
fn distrust_racy_entries(index: &mut Index) -> Result<()> {
    let Some(written) = index.path().and_then(|path| path.metadata().ok()) else { return Ok(()) };
    let is_racy = |entry: &IndexEntry| i64::from(entry.mtime.seconds()) >= written.mtime();
    for entry in index.iter().filter(is_racy).collect::<Vec<_>>() {
        index.add(&IndexEntry { file_size: 0, ..entry })?;
    }
    Ok(())
}

/// Stores a file's bytes, and gives the entry that stages them under `path`.
pub fn stage(git: &Repository, path: Vec<u8>, entry: &Entry) -> Result<IndexEntry> {
    let never = IndexTime::new(0, 0);
    Ok(IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode: match entry.mode {
            Mode::File => 0o100_644,
            Mode::Executable => 0o100_755,
            Mode::Link => 0o120_000,
        },
        uid: 0,
        gid: 0,
        file_size: 0,
        id: git.blob(&entry.bytes)?,
        flags: 0,
        flags_extended: 0,
        path,
    })
}
