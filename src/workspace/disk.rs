//! Touching folders that an untrusted process had: no link is followed and no pipe is waited for.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::files::{self, Mode, Tree};
use crate::patch::name;
use crate::sandbox;

/// A folder that is removed in the end, however locked or deep its contents are.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        Ok(Self(sandbox::scratch()?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        const LONG_PATH: usize = 512;
        let (mut unvisited, mut emptied) = (vec![self.0.clone()], Vec::new());
        while let Some(mut folder) = unvisited.pop() {
            // Moving a deep folder up keeps every path short enough to use.
            if folder.as_os_str().len() > self.0.as_os_str().len() + LONG_PATH {
                let near = self.0.join(format!("{}{}", files::DRAFT_PREFIX, emptied.len()));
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
                (fs::remove_dir(folder), folder.parent().filter(|_| *folder != self.0))
            {
                let _ = unlock(parent).and_then(|()| fs::remove_dir(folder));
            }
        }
    }
}

fn unlock(path: &Path) -> io::Result<()> {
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

/// Reads a regular file that a process left. One past `limit` bytes is `FileTooLarge`.
pub fn read_left_file(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let open = || {
        fs::OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(path)
    };
    let file = match open() {
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            unlock(path).and_then(|()| open())?
        }
        other => other?,
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is no regular file"));
    }
    if metadata.len() > limit as u64 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes files into a new folder. Links come last, so that nothing is written through one.
pub fn write_new(files: &Tree, root: &Path) -> Result<()> {
    fs::create_dir(root).cannot("create the folder", root)?;
    let mut made = "";
    for (name, _) in files.iter() {
        if let Some((folder, _)) = name.rsplit_once('/').filter(|(folder, _)| *folder != made) {
            files::create_folder(&root.join(name::to_path(folder)))?;
            made = folder;
        }
    }
    let (links, others): (Vec<_>, Vec<_>) =
        files.iter().partition(|(_, entry)| entry.mode == Mode::Link);
    for (name, entry) in others.into_iter().chain(links) {
        let path = root.join(name::to_path(name));
        let written = match entry.mode {
            Mode::Link => std::os::unix::fs::symlink(OsStr::from_bytes(&entry.bytes), &path),
            mode => {
                let permissions = if mode == Mode::Executable { 0o755 } else { 0o644 };
                let file = fs::OpenOptions::new()
                    .write(true)
                    .create_new(true)
                    .mode(permissions)
                    .open(&path);
                file.and_then(|mut file| file.write_all(&entry.bytes))
            }
        };
        written.cannot("write", &path)?;
    }
    Ok(())
}

/// `a` and `a/b`, for `a/b/c`.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}
