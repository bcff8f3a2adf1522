//! Committing exactly the given bytes, and nothing that the user has staged or changed besides.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use git2::{Index, IndexEntry, IndexTime, Oid, Repository, RepositoryState, Signature};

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
        let (author, committer) = self.signatures()?;
        let _committing = Committing::begin(&self.git)?;
        let head = self.head()?;
        let entries = files.iter().map(|(name, entry)| {
            stage(&self.git, format!("{}{name}", self.prefix).into_bytes(), entry)
        });
        let entries = entries.collect::<Result<Vec<_>>>()?;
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
        apply(&mut next)?;
        let tree = self.git.find_tree(next.write_tree_to(&self.git)?)?;
        // The user's index goes first: if HEAD moved alone, their next commit would undo this one.
        let mut staged = self.index()?;
        distrust_racy_entries(&mut staged)?;
        apply(&mut staged)?;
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
