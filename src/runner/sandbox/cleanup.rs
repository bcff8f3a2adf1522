//! Listing and removing folders in whatever state a confined process left them.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::base::files;
use crate::error::Result;

/// A folder that is removed in the end, however locked or deep its contents are.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        Ok(Self(super::scratch()?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.0);
    }
}

/// Removes as much of a folder as can be removed.
pub fn remove(root: &Path) {
    const LONG_PATH: usize = 512;
    let mut unvisited = vec![root.to_owned()];
    let mut emptied = Vec::new();
    while let Some(mut folder) = unvisited.pop() {
        // Moving a deep folder up keeps every path short enough to use.
        if folder.as_os_str().len() > root.as_os_str().len() + LONG_PATH {
            let near = root.join(format!("{}{}", files::DRAFT_PREFIX, emptied.len()));
            let _ = unlock(&folder);
            if fs::rename(&folder, &near).is_ok() {
                folder = near;
            }
        }
        for entry in list(&folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                unvisited.push(entry.path());
            } else if fs::remove_file(entry.path()).is_err() {
                let _ = unlock(&folder).and_then(|()| fs::remove_file(entry.path()));
            }
        }
        emptied.push(folder);
    }
    for folder in emptied.iter().rev() {
        if let (Err(_), Some(parent)) =
            (fs::remove_dir(folder), folder.parent().filter(|_| folder != root))
        {
            let _ = unlock(parent).and_then(|()| fs::remove_dir(folder));
        }
    }
}

/// Gives the owner back the permissions that reading or emptying it needs.
pub fn unlock(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    let wanted = if metadata.is_dir() { 0o700 } else { 0o400 };
    let mode = metadata.permissions().mode();
    if metadata.is_symlink() || mode & wanted == wanted {
        return Ok(());
    }
    fs::set_permissions(path, fs::Permissions::from_mode(mode | wanted))
}

/// Lists a real folder, whatever permissions it was left with.
pub fn list(folder: &Path) -> io::Result<fs::ReadDir> {
    // With a `/` at its end, a link would pass for the folder that it leads to.
    let folder = folder.components().as_path();
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    }
    if metadata.permissions().mode() & 0o500 != 0o500 {
        unlock(folder)?;
    }
    fs::read_dir(folder)
}
