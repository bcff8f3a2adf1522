//! A workspace's own repository, which stops agents from looking above it for rules and skills.
//!
//! It holds one commit of the starting files, the same in every arm, so `git diff` shows an agent its work.

use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use git2::{Index, IndexEntryFlag, Odb, Repository, Signature, Time};

use super::arm::Installed;
use super::{Prepared, Scratch, disk};
use crate::base::files::{self, Entry, Tree};
use crate::error::{IoContext, Result};
use crate::format::patch::name;

const AUTHOR: (&str, &str) = ("Developer", "developer@example.com");
const COMMITTED_AT: i64 = 1_700_000_000;

/// Writes `.git` into a workspace, set up so that git does not list the arm's files.
pub fn write(prepared: &Prepared, arm: &Installed, workspace: &Path) -> Result<()> {
    let git = workspace.join(".git");
    let mut excluded = String::new();
    for path in arm.paths() {
        let escaped: String = path
            .chars()
            .flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]))
            .collect();
        let _ = writeln!(excluded, "/{escaped}");
    }
    if !prepared.is_dependency(".git") {
        let mut files = prepared.git_files()?.clone();
        files.insert("info/exclude", Entry::file(excluded));
        disk::write_new(&files, &git)?;
    } else if git.symlink_metadata().is_ok_and(|git| git.is_dir()) && !git.join("info").is_symlink()
    {
        let path = git.join("info/exclude");
        let own = disk::read_left_file(&path, 1 << 20).unwrap_or_default();
        let _ = fs::remove_file(&path);
        files::write_atomically(&path, [&own, &b"\n"[..], excluded.as_bytes()].concat())?;
    }
    // Otherwise the arm's text would show as an uncommitted change, which `git restore .` removes.
    for path in arm.rules_files().filter(|path| prepared.baseline().get(path).is_some()) {
        let Ok(mut index) = Index::open(&git.join("index")) else { continue };
        if let Some(mut entry) = index.get_path(Path::new(path), 0) {
            entry.flags |= IndexEntryFlag::EXTENDED.bits();
            entry.flags_extended |= git2::IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
            index.add(&entry).and_then(|()| index.write())?;
        }
    }
    Ok(())
}

/// The files of a `.git` folder. One pack keeps them few, whatever the task's size.
pub fn build(baseline: &Tree) -> Result<Tree> {
    let scratch = Scratch::new()?;
    let objects = Odb::new()?;
    objects.add_new_mempack_backend(1)?;
    let repository = Repository::from_odb(objects)?;
    let mut index = Index::open(&scratch.path().join("index"))?;
    for (path, entry) in baseline.iter() {
        // A name that git refuses is left untracked.
        let _ = index.add(&crate::base::git::stage(&repository, name::to_bytes(path), entry)?);
    }
    let tree = repository.find_tree(index.write_tree_to(&repository)?)?;
    index.write()?;
    let author = Signature::new(AUTHOR.0, AUTHOR.1, &Time::new(COMMITTED_AT, 0))?;
    let commit = repository.commit(None, &author, &author, "Initial commit\n", &tree, &[])?;
    let packs = scratch.path().join("objects/pack");
    fs::create_dir_all(&packs).cannot("create the folder", &packs)?;
    let mut pack = repository.packbuilder()?;
    pack.insert_commit(commit)?;
    pack.write(&packs, 0o644)?;

    let mut files = Tree::read(scratch.path())?;
    let config = format!(
        "[core]\n\trepositoryformatversion = 0\n[user]\n\tname = {}\n\temail = {}\n",
        AUTHOR.0, AUTHOR.1
    );
    files.insert("config", Entry::file(config));
    files.insert("HEAD", Entry::file("ref: refs/heads/main\n"));
    files.insert("refs/heads/main", Entry::file(format!("{commit}\n")));
    Ok(files)
}
