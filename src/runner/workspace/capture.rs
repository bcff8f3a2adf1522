//! Reading a workspace after setup.sh or an agent has had it.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::arm::Installed;
use super::{Prepared, disk, generated};
use crate::base::files::{Entry, Mode, Tree};
use crate::error::{IoContext, Result};
use crate::format::patch::{self, name};
use crate::format::task::Task;

const MAX_NEW_ENTRIES: usize = 100_000;
const MAX_PATH_BYTES: usize = 768;

pub struct Capture<'a> {
    pub task: &'a Task,
    pub root: &'a Path,
    /// What was there before. A folder that holds one of these files is never taken for build output.
    pub start: &'a Tree,
    /// How many bytes may be added.
    pub room: usize,
    /// Paths to pass over.
    pub skips: &'a dyn Fn(&str) -> bool,
    /// The root as the process saw it.
    pub seen_at: &'a Path,
}

#[derive(Default)]
pub struct Captured {
    pub files: Tree,
    /// Dependency and build folders, and whatever is called `.git`.
    pub generated: Vec<String>,
    pub empty_folders: Vec<String>,
}

/// The files that an agent left, or `None` if they are past the limits.
pub fn work(
    prepared: &Prepared,
    baseline: &Tree,
    arm: &Installed,
    root: &Path,
) -> Result<Option<Captured>> {
    let capture = Capture {
        task: prepared.task(),
        root,
        start: baseline,
        room: patch::MAX_BYTES + arm.rules_bytes(),
        skips: &|path| arm.owns(path) || prepared.dependencies.has(path),
        seen_at: &prepared.seen_at(root),
    };
    capture.read()
}

impl Capture<'_> {
    /// Reads the folder, or returns `None` past the limits. Pipes, sockets and devices are passed over, as git does.
    pub fn read(mut self) -> Result<Option<Captured>> {
        match self.walk() {
            Err(cause) if cause.kind() == ErrorKind::FileTooLarge => Ok(None),
            other => other.map(Some).cannot("read the workspace", self.root),
        }
    }

    fn walk(&mut self) -> io::Result<Captured> {
        let (mut found, mut folders) = (Captured::default(), vec![String::new()]);
        let mut entries_left = MAX_NEW_ENTRIES + 2 * self.start.len();
        while let Some(folder) = folders.pop() {
            let mut is_empty = true;
            for entry in
                unless_gone(crate::runner::sandbox::list(&self.root.join(name::to_path(&folder))))?
                    .into_iter()
                    .flatten()
            {
                let entry = entry?;
                let own_name = name::from_bytes(entry.file_name().as_bytes());
                let path = format!("{folder}{own_name}");
                is_empty = false;
                entries_left = entries_left
                    .checked_sub(1)
                    .filter(|_| path.len() <= MAX_PATH_BYTES)
                    .ok_or(ErrorKind::FileTooLarge)?;
                if (self.skips)(&path) {
                    continue;
                }
                let is_folder = entry.file_type()?.is_dir();
                if own_name.eq_ignore_ascii_case(".git")
                    || (is_folder && self.is_generated(&path, &entry.path()))
                {
                    found.generated.push(path);
                } else if is_folder {
                    folders.push(path + "/");
                } else if let Some(file) = unless_gone(self.file(&path, &entry))?.flatten() {
                    found.files.insert(path, file);
                }
            }
            if is_empty && !folder.is_empty() {
                found.empty_folders.push(folder);
            }
        }
        Ok(found)
    }

    fn is_generated(&self, path: &str, on_disk: &Path) -> bool {
        let is_kept =
            |kept: &String| kept == path || disk::folders_above(kept).any(|above| above == path);
        // An image's working folder is often its user's home.
        let is_home = self.task.container.is_some() && generated::is_home(self.seen_at);
        (generated::is_generated(on_disk) || is_home && generated::IN_HOME.contains(&path))
            && !self.task.kept_folders.iter().any(is_kept)
            && self.start.below(path).is_empty()
    }

    fn file(&mut self, path: &str, entry: &fs::DirEntry) -> io::Result<Option<Entry>> {
        let (metadata, old) = (entry.metadata()?, self.start.get(path));
        let old_size = old.map_or(0, |old| old.bytes.len());
        let (bytes, mode) = if metadata.is_symlink() {
            (
                self.portable(path, fs::read_link(entry.path())?).into_os_string().into_vec(),
                Mode::Link,
            )
        } else if metadata.is_file() {
            let is_executable = metadata.permissions().mode() & 0o100 != 0;
            (
                disk::read_left_file(&entry.path(), self.room + old_size)?,
                if is_executable { Mode::Executable } else { Mode::File },
            )
        } else {
            return Ok(None);
        };
        self.room = self.room.saturating_sub(bytes.len().saturating_sub(old_size));
        let unchanged = old.filter(|old| *old.bytes == *bytes).map(|old| old.bytes.clone());
        Ok(Some(Entry { bytes: unchanged.unwrap_or_else(|| bytes.into()), mode }))
    }

    /// Makes an absolute link into the workspace relative, so that it works in any copy.
    fn portable(&self, path: &str, target: PathBuf) -> PathBuf {
        match target.strip_prefix(self.seen_at) {
            Ok(inside) if inside.as_os_str().is_empty() => {
                Path::new(&"../".repeat(path.matches('/').count())).join(".")
            }
            Ok(inside) => Path::new(&"../".repeat(path.matches('/').count())).join(inside),
            Err(_) => target,
        }
    }
}

/// Turns the error for a path that was removed, or replaced by a link, into `None`.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
