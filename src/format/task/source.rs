//! `[source]`: starting files that are named by a commit, and not copied into the task.

use crate::base::files::{Digest, Tree};
use crate::format::skill::MAIN_FILE;

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// A URL, or a path from the task's folder. `None` is the repository that holds the task.
    pub repository: Option<String>,
    /// As it was written. It is checked when the files are loaded.
    pub commit: String,
    /// The digest that a lock gives its files.
    pub pinned: Option<Digest>,
}

impl Source {
    /// Harbor's own `source` is a line of text, which names no files.
    pub(super) fn of(value: &toml::Value) -> Option<Self> {
        let text =
            |key| value.get(key).map(|text| text.as_str().map_or(text.to_string(), str::to_owned));
        let (repository, commit) = (text("repository"), text("commit"));
        (repository.is_some() || commit.is_some()).then(|| Self {
            repository,
            commit: commit.unwrap_or_default().to_lowercase(),
            pinned: None,
        })
    }
}

/// Removes every skill below the top of `files`, and returns their folders.
///
/// A skill in a repository or a build context would reach every arm.
pub fn remove_skills(files: &mut Tree) -> Vec<String> {
    let folder_of = |path: &str| {
        let (folder, name) = path.rsplit_once('/')?;
        name.eq_ignore_ascii_case(MAIN_FILE).then(|| format!("{folder}/"))
    };
    let folders: Vec<String> = files.iter().filter_map(|(path, _)| folder_of(path)).collect();
    files.retain(|path, _| !folders.iter().any(|folder| path.starts_with(folder)));
    folders
}
