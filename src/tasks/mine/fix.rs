//! A commit that changes both code and tests.

use std::collections::HashSet;

use git2::{Commit, DiffFile, FileMode, Oid, Repository};
use similar::{ChangeTag, TextDiff};

use super::paths::Part;
use crate::base::files::{Entry, Mode, Tree};
use crate::error::Result;
use crate::format::patch;

pub struct Fix {
    pub id: Oid,
    pub parent: Oid,
    /// The files of its parent.
    pub start: Oid,
    pub date: jiff::Timestamp,
    pub message: String,
    /// The files that it changes, as its parent has them.
    pub before: Tree,
    pub after: Tree,
}

impl Fix {
    /// `None` for a merge or a first commit.
    pub fn of(git: &Repository, commit: &Commit) -> Result<Option<Self>> {
        let (1, Ok(parent)) = (commit.parent_count(), commit.parent(0)) else { return Ok(None) };
        let diff = git.diff_tree_to_tree(Some(&parent.tree()?), Some(&commit.tree()?), None)?;
        let path = |file: &DiffFile| {
            String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
        };
        let (mut before, mut after) = (Tree::default(), Tree::default());
        for delta in diff.deltas() {
            for (file, tree) in [(delta.old_file(), &mut before), (delta.new_file(), &mut after)] {
                let mode = match file.mode() {
                    FileMode::Blob | FileMode::BlobGroupWritable => Mode::File,
                    FileMode::BlobExecutable => Mode::Executable,
                    FileMode::Link => Mode::Link,
                    _ => continue,
                };
                tree.insert(
                    path(&file),
                    Entry { mode, bytes: git.find_blob(file.id())?.content().into() },
                );
            }
        }
        Ok(Some(Self {
            id: commit.id(),
            parent: parent.id(),
            start: parent.tree_id(),
            date: jiff::Timestamp::from_second(commit.time().seconds()).unwrap_or_default(),
            message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
            before,
            after,
        }))
    }

    pub fn short_id(&self) -> String {
        self.id.to_string()[..8].to_owned()
    }

    pub fn subject(&self) -> &str {
        self.message.trim().lines().next().unwrap_or_default()
    }

    /// What it does to these parts of the repository.
    pub fn patch(&self, parts: &[Part]) -> Vec<u8> {
        let only = |files: &Tree| {
            let mut files = files.clone();
            files.retain(|path, _| parts.contains(&Part::of(path)));
            files
        };
        patch::diff(&only(&self.before), &only(&self.after))
    }

    /// Each text file of a part, before and after.
    pub fn texts(&self, part: Part) -> impl Iterator<Item = (&str, &str)> {
        let changed = self.after.iter().filter(move |(path, _)| Part::of(path) == part);
        changed.filter_map(|(path, new)| {
            Some((self.before.get(path).and_then(Entry::text).unwrap_or_default(), new.text()?))
        })
    }

    /// Whether its code may hold new tests, as Rust's unit tests and any doctests do.
    pub fn may_add_tests_to_code(&self) -> bool {
        let signs = ["test]", "#[test", "::test(", "```", ">>>", "import.meta.vitest"];
        self.added(Part::Code).iter().any(|line| signs.iter().any(|sign| line.contains(sign)))
    }

    /// How many lines of a part it takes out or rewrites.
    pub fn removed(&self, part: Part) -> usize {
        let old = self.before.iter().filter(|(path, _)| Part::of(path) == part);
        let removed = old.filter_map(|(path, old)| {
            let new = self.after.get(path).and_then(Entry::text).unwrap_or_default();
            let kept: HashSet<&str> = new.lines().map(str::trim).collect();
            Some(old.text()?.lines().filter(|line| !kept.contains(line.trim())).count())
        });
        removed.sum()
    }

    /// The lines that it adds to a part.
    pub fn added(&self, part: Part) -> Vec<&str> {
        let added = |(old, new)| {
            let diff = TextDiff::from_lines::<&str, &str, str>(old, new);
            let inserted = diff.iter_all_changes().filter(|line| line.tag() == ChangeTag::Insert);
            let lines: Vec<&str> = str::lines(new).collect();
            inserted.filter_map(|line| lines.get(line.new_index()?).copied()).collect::<Vec<_>>()
        };
        self.texts(part).flat_map(added).collect()
    }
}
