//! Temporary folders with random names, which reveal neither the task nor the arm.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::error::{Error, IoContext, Result};

/// A new, randomly named folder that no confined process sees unless it is given it.
pub fn scratch() -> Result<TempDir> {
    let parent = parent().ok_or_else(|| {
        Error::new("there is no temporary folder outside your home and any git repository")
            .help("set TMPDIR to one that you can write to")
    })?;
    tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(parent).cannot("write", parent)
}

/// All scratch folders share one parent, so that hiding it hides every other run.
pub(super) fn parent() -> Option<&'static Path> {
    static PARENT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let create = |folder: &PathBuf| drop(fs::DirBuilder::new().mode(0o700).create(folder));
        candidates().inspect(create).find(|folder| is_private(folder))
    });
    PARENT.as_deref()
}

/// The parents that earlier commands have made. None is created.
pub(super) fn existing_parents() -> impl Iterator<Item = PathBuf> {
    candidates().filter(|folder| is_private(folder))
}

fn candidates() -> impl Iterator<Item = PathBuf> {
    let shared = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    let real = shared.into_iter().filter_map(|folder| folder.canonicalize().ok());
    let name = format!("sugarpill-{}", nix::unistd::geteuid());
    real.filter(|folder| is_neutral(folder)).map(move |folder| folder.join(&name))
}

/// Whether a folder is outside the home and any repository, where agents would find rules and skills.
fn is_neutral(folder: &Path) -> bool {
    !super::view::home().is_some_and(|home| folder.starts_with(home))
        && !folder.ancestors().any(|above| above != Path::new("/") && above.join(".git").exists())
}

/// Whether only this user can enter a folder. Another user may have made it first.
fn is_private(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|found| {
        found.is_dir()
            && found.uid() == nix::unistd::geteuid().as_raw()
            && found.mode() & 0o077 == 0
    })
}
