//! Temporary folders with random names, which reveal neither the task nor the arm.
//!
//! Each sugarpill keeps them in a folder of its own, and holds a lock on that. The kernel frees the
//! lock when the process dies, however it dies.

use std::fs::{self, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use tempfile::TempDir;

use crate::error::{Error, IoContext, Result};

/// Starts the name of a folder that its sugarpill locks. Earlier releases lock none of theirs.
const LOCKED: &str = "_";
/// Names are short, since the path of a Unix socket may have only about 100 bytes.
const NAME_BYTES: usize = 8;
/// Where macOS puts `TMPDIR`. Its path leaves no room for such a socket.
const MACOS_TEMPORARY: &str = "/private/var/folders";

static OWN: OnceLock<Result<(PathBuf, File)>> = OnceLock::new();

/// A new, randomly named folder that no confined process sees unless it is given it.
pub fn scratch() -> Result<TempDir> {
    random_folder("", own_folder()?)
}

/// The folder that holds all of this process's scratch folders. It is made on first use.
pub(super) fn own_folder() -> Result<&'static Path> {
    let own = OWN.get_or_init(|| {
        let parent = parent().ok_or_else(|| {
            Error::new("there is no temporary folder outside your home and any git repository")
                .help("set TMPDIR to one that you can write to")
        })?;
        super::sweep::start_sweeper()?;
        loop {
            let folder = random_folder(LOCKED, parent)?.keep();
            let lock = File::open(&folder).and_then(|file| file.lock().map(|()| file));
            // Another sugarpill may have swept it away before it was locked.
            if folder.exists() {
                let lock = lock.cannot("lock", &folder)?;
                return Ok((folder, lock));
            }
        }
    });
    own.as_ref().map(|(folder, _)| folder.as_path()).map_err(Error::clone)
}

/// That folder, if it has been made.
pub(super) fn used_folder() -> Option<&'static Path> {
    OWN.get()?.as_ref().ok().map(|(folder, _)| folder.as_path())
}

/// The folder of each sugarpill that has died, with its lock.
pub(super) fn abandoned() -> impl Iterator<Item = (PathBuf, File)> {
    let parents = candidates().filter(|folder| is_private(folder));
    let entries = parents.flat_map(fs::read_dir).flatten().flatten();
    let locked = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(LOCKED));
    locked.filter_map(|entry| {
        let lock = File::open(entry.path()).ok()?;
        lock.try_lock().ok().map(|()| (entry.path(), lock))
    })
}

fn random_folder(prefix: &str, parent: &Path) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix).rand_bytes(NAME_BYTES).tempdir_in(parent).cannot("write", parent)
}

/// All scratch folders share one parent, so that hiding it hides every other run.
pub(super) fn parent() -> Option<&'static Path> {
    static PARENT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let create = |folder: &PathBuf| drop(fs::DirBuilder::new().mode(0o700).create(folder));
        candidates().inspect(create).find(|folder| is_private(folder))
    });
    PARENT.as_deref()
}

fn candidates() -> impl Iterator<Item = PathBuf> {
    let shared = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    let real = shared.into_iter().filter_map(|folder| folder.canonicalize().ok());
    let name = format!("sugarpill-{}", nix::unistd::geteuid());
    let usable = real.filter(|folder| is_neutral(folder) && !folder.starts_with(MACOS_TEMPORARY));
    usable.map(move |folder| folder.join(&name))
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
