//! What an agent left that no log holds. Its grader gets this, and a regrade does not.

use std::path::Path;

use super::dependencies::Dependencies;
use super::reuse::Folder;
use super::{Prepared, disk, generated};
use crate::base::files::Tree;
use crate::format::patch::{self, name};
use crate::runner::sandbox::Sandbox;

#[derive(Default)]
pub struct Unlogged {
    /// The patch before redaction, if that changed it.
    pub patch: Option<Vec<u8>>,
    /// The packages that the agent installed, and the workspace that holds them.
    pub(super) packages: Option<(Dependencies, Folder)>,
    /// The redacted names of the folders that hold those packages.
    pub(super) package_folders: Vec<String>,
    /// The agent's container.
    pub(super) container: Option<Sandbox>,
}

impl Unlogged {
    /// Each part in words, for the run's record.
    pub fn parts(&self) -> Vec<String> {
        let packages = self.package_folders.iter();
        let others = [
            self.patch.as_ref().map(|_| "redacted text"),
            self.container.as_ref().map(|_| "the container's other files"),
        ];
        packages
            .map(|folder| format!("{folder}/"))
            .chain(others.into_iter().flatten().map(String::from))
            .collect()
    }
}

/// The folders into which an agent installed packages. `new` are the generated folders that it made,
/// and `changed` the paths in its patch.
pub fn packages(
    prepared: &Prepared,
    root: &Path,
    new: &[String],
    changed: &[String],
) -> Option<Dependencies> {
    let on_disk = |path: &str| root.join(name::to_path(path));
    let is_folder = |path: &str| on_disk(path).symlink_metadata().is_ok_and(|found| found.is_dir());
    // Harbor's graders get all that the agent left, its build output too.
    let takes_all = prepared.task().container.is_some();
    let is_taken = |folder: &&String| {
        disk::folders_above(folder).chain(["", folder]).all(is_folder)
            && !folder.rsplit('/').next().is_some_and(|name| Tree::is_litter(&name.to_lowercase()))
            && (takes_all || generated::holds_packages(&on_disk(folder)))
    };
    // An upgrade may add no file. An edit inside a package, with no such sign, is not work.
    let is_upgrade =
        changed.iter().any(|path| patch::is_lockfile(path) || path.ends_with("package.json"));
    let own = &prepared.dependencies;
    let grown = own
        .folders
        .iter()
        .filter(is_taken)
        .filter(|folder| is_upgrade || own.lacks_some_of(root, folder));
    let folders: Vec<String> = new.iter().filter(is_taken).chain(grown).cloned().collect();
    (!folders.is_empty()).then(|| {
        let mut packages = Dependencies::new(root, folders, prepared.sandbox().remaps());
        packages.are_agents = true;
        packages
    })
}
