//! How a study stores an arm: with no file named `SKILL.md`.
//!
//! Installers such as `npx skills` search a whole repository for that name, and would offer a
//! placebo under the name of the real skill.

use super::MAIN_FILE;
use crate::base::files::Tree;

pub const STORED_MAIN_FILE: &str = "SKILL.arm.md";

/// An arm's files as a study stores them.
pub fn stored(files: &Tree) -> Tree {
    renamed(files.clone(), MAIN_FILE, STORED_MAIN_FILE)
}

/// Undoes [`stored`].
pub fn restored(files: Tree) -> Tree {
    renamed(files, STORED_MAIN_FILE, MAIN_FILE)
}

/// Renames each file called `old`, in any folder, unless that would replace another.
fn renamed(mut files: Tree, old: &str, new: &str) -> Tree {
    let folders = files.iter().filter_map(|(path, _)| path.strip_suffix(old));
    let folders: Vec<String> = folders
        .filter(|folder| folder.is_empty() || folder.ends_with('/'))
        .map(String::from)
        .collect();
    for folder in folders {
        let path = format!("{folder}{new}");
        if files.get(&path).is_none()
            && let Some(entry) = files.remove(&format!("{folder}{old}"))
        {
            files.insert(path, entry);
        }
    }
    files
}
