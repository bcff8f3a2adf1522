//! The files in a suite's folder that git ignores. A suite is published, so they are not part of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Suite;
use crate::base::files::{self, Tree};
use crate::base::git::Repo;
use crate::base::git::ignores::{Ignores, literal};
use crate::error::Result;
use crate::format::collection::POLICY;

/// In this file at the top of a suite, a line `!/PATH` keeps that file whatever other rules say.
const KEPT: &str = ".gitignore";

impl Suite {
    /// Reads a suite's folder, and gives the names that were left out because git ignores them.
    /// A suite outside any collection is never published, and is read whole.
    pub fn files_in(folder: &Path) -> Result<(Tree, Vec<String>)> {
        let Some((repo, real)) = in_collection(folder) else {
            return Ok((Tree::read(folder)?, Vec::new()));
        };
        let (mut ignores, kept) = (Ignores::of(&repo), kept_in(folder));
        let (mut index, mut left_out) = (None, Vec::new());
        let files = Tree::read_without(folder, |path| {
            let name = path.strip_prefix(folder).unwrap_or(path);
            let path = real.join(name);
            let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
            if name == Path::new(KEPT) || !ignores.cover(&path, is_folder) {
                return false;
            }
            let slash = if is_folder { "/" } else { "" };
            let name = format!("{}{slash}", name.to_string_lossy());
            let line = format!("!{}", literal(&name));
            let is_kept = (kept.range(line.clone()..).next())
                .is_some_and(|next| *next == line || (is_folder && next.starts_with(&line)));
            // The index is large, so it is read only once a rule matches.
            let index = index.get_or_insert_with(|| repo.index().ok()).as_ref();
            let from_top = path.strip_prefix(repo.top()).unwrap_or(&path);
            let is_tracked = index.is_some_and(|index| match is_folder {
                true => index.find_prefix(format!("{}/", from_top.to_string_lossy())).is_ok(),
                false => index.get_path(from_top, 0).is_some(),
            });
            let is_left_out = !is_kept && !is_tracked;
            left_out.extend(is_left_out.then_some(name));
            is_left_out
        })?;
        left_out.sort();
        Ok((files, left_out))
    }

    /// Keeps every file of a task that sugarpill has written to `task`, such as a made-up `.env`
    /// or a `.log` that the project's rules would leave out.
    pub fn keep_whole(task: &Path, written: &Tree) -> Result<()> {
        let found = in_collection(task);
        let Some(((repo, real), folder)) = found.zip(task.parent()) else { return Ok(()) };
        let (mut ignores, kept) = (Ignores::of(&repo), kept_in(folder));
        let own_name = real.file_name().unwrap_or_default().to_string_lossy();
        let ignored = written.iter().filter(|(name, _)| ignores.cover(&real.join(name), false));
        let lines = ignored.map(|(name, _)| format!("!{}", literal(&format!("{own_name}/{name}"))));
        let lines: Vec<String> = lines.filter(|line| !kept.contains(line)).collect();
        files::append_lines(&folder.join(KEPT), &lines)
    }
}

/// The repository of the collection that holds a folder, and the folder with no link in its path.
fn in_collection(folder: &Path) -> Option<(Repo, PathBuf)> {
    let real = folder.canonicalize().ok()?;
    let root = real.ancestors().find(|above| above.join(POLICY).is_file())?;
    Some((Repo::open(root).ok()?, real))
}

fn kept_in(folder: &Path) -> BTreeSet<String> {
    let text = files::read_text(&folder.join(KEPT)).unwrap_or_default();
    text.lines().filter(|line| line.starts_with("!/")).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::Entry;
    use crate::base::git::ignores::OWN_RULES;

    fn tree(names: &[&str]) -> Tree {
        names.iter().map(|name| (*name, Entry::file(""))).collect()
    }

    fn collection(rules: &str) -> (tempfile::TempDir, PathBuf) {
        let root = tempfile::tempdir().unwrap();
        Repo::create(root.path()).unwrap();
        let mut files = tree(&[POLICY]);
        files.insert(".gitignore", Entry::file(rules));
        files.insert("holdout/.gitignore", Entry::file(format!("{OWN_RULES}\n!*\n")));
        files.write(root.path()).unwrap();
        let suite = root.path().join("holdout/visits");
        (root, suite)
    }

    #[test]
    fn ignored_files_are_left_out_even_below_the_guard_of_an_earlier_release() {
        let (_root, suite) = collection(".env\r\nbuild/\n*.log\n!kept.log\n");
        tree(&[".env", "a/build/x", "a/instruction.md", "a/kept.log"]).write(&suite).unwrap();

        let left_out = vec![".env".to_owned(), "a/build/".to_owned()];
        let expected = (tree(&["a/instruction.md", "a/kept.log"]), left_out);
        assert_eq!(Suite::files_in(&suite).unwrap(), expected);
    }

    #[test]
    fn a_task_that_sugarpill_wrote_stays_whole_and_later_files_of_the_user_do_not_join_it() {
        let (_root, suite) = collection("holdout/\n");
        let written = tree(&["environment/app [1].log", "instruction.md"]);
        written.write(&suite.join("a")).unwrap();
        Suite::keep_whole(&suite.join("a"), &written).unwrap();
        tree(&["a/environment/.env"]).write(&suite).unwrap();

        assert_eq!(Suite::files_in(&suite).unwrap().0.below("a"), written);
    }
}
