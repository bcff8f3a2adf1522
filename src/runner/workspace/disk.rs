//! Reading and writing an untrusted process's folders, without following links or waiting on pipes.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use crate::base::files::{self, Mode, Tree};
use crate::error::{IoContext, Result};
use crate::format::patch::name;
use crate::runner::sandbox::unlock;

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
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    if metadata.len() > limit as u64 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes files into a new folder.
pub fn write_new(files: &Tree, root: &Path) -> Result<()> {
    fs::create_dir(root).cannot("create the folder", root)?;
    write_into(files, root, None)
}

/// Writes files into a folder from an image, in place of any file or link in their way.
pub fn write_over(files: &Tree, root: &Path) -> Result<()> {
    for part in files.iter().flat_map(|(path, _)| folders_above(path).chain([path])) {
        // This fails for a folder, which stays.
        let _ = fs::remove_file(root.join(name::to_path(part)));
    }
    write_into(files, root, None)
}

/// Adds files to a folder that has no link on their paths, dated `at` if that is given. Links come
/// last, so that nothing is written through one.
pub fn write_into(files: &Tree, root: &Path, at: Option<SystemTime>) -> Result<()> {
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
                file.and_then(|mut file| {
                    file.write_all(&entry.bytes)?;
                    at.map_or(Ok(()), |at| file.set_modified(at))
                })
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
