//! Reading, writing and hashing files.

mod digest;
mod draft;
pub mod json;
pub mod links;
mod tree;
pub mod yaml;

pub use digest::Digest;
pub use draft::DRAFT_PREFIX;
pub use tree::{Entry, Mode, Tree};

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, IoContext, Result};

/// The largest file that is read whole.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let file = fs::File::open(path).cannot("read", path)?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = Vec::new();
    if size <= MAX_FILE_BYTES {
        bytes.reserve(size as usize + 1);
        // Stopping at a known size spares the call that finds the end. A pipe has no size.
        let most = if size > 0 { size } else { MAX_FILE_BYTES + 1 };
        file.take(most).read_to_end(&mut bytes).cannot("read", path)?;
    }
    if size.max(bytes.len() as u64) > MAX_FILE_BYTES {
        return Err(too_large(path));
    }
    Ok(bytes)
}

fn too_large(path: &Path) -> Error {
    Error::new("is larger than the limit of 256 MiB").at(path).help("split it")
}

/// Reads a text file, without its byte-order mark and with `\n` line ends.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&read(path)?).map_err(|error| error.at(path))
}

/// Decodes bytes as [`read_text`] does. UTF-16 is read if it has a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let line = text.lines().position(|line| line.contains('\u{fffd}')).map(|index| index + 1);
        return Err(Error::new("is not UTF-8 text").line(line).help("save it as UTF-8"));
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}

/// Replaces a file in one step, so that a crash leaves the old bytes or the new, never a part.
pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let folder = parent(path);
    create_folder(folder)?;
    let permissions =
        fs::metadata(path).map_or(fs::Permissions::from_mode(0o644), |old| old.permissions());
    let make =
        |draft: &mut tempfile::Builder| draft.permissions(permissions.clone()).tempfile_in(folder);
    let (mut draft, _held) = draft::locked(folder, make).cannot("write", path)?;
    draft
        .write_all(bytes.as_ref())
        .and_then(|()| draft.as_file().sync_data())
        .cannot("write", path)?;
    draft.persist(path).map(drop).map_err(|failure| failure.error).cannot("write", path)
}

/// Adds lines to the end of a text file, which is made if there is something to add.
pub fn append_lines(path: &Path, lines: &[impl AsRef<str>]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let mut bytes = if path.exists() { read(path)? } else { Vec::new() };
    if bytes.last().is_some_and(|last| *last != b'\n') {
        bytes.push(b'\n');
    }
    bytes.extend(lines.iter().flat_map(|line| line.as_ref().bytes().chain([b'\n'])));
    write_atomically(path, bytes)
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).cannot("create the folder", path)
}

/// Removes a folder with all it holds. A folder that is not there is not an error.
pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => other.cannot("remove", path),
    }
}

/// The names in a folder, sorted, without hidden ones. A folder that is not there is empty.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.cannot("list", folder)?,
    };
    let mut names = Vec::new();
    for entry in entries {
        names.push(entry.cannot("list", folder)?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

/// Whether a `/`-separated path stays below the folder it is joined to, and clear of `.git`.
pub fn stays_inside(path: &str) -> bool {
    !path.contains('\0')
        && path
            .split('/')
            .all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}

/// Resolves `.` and `..` without touching the disk.
pub fn normalise(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// A path as the user typed it, with a leading `~` replaced by their home folder.
pub fn expand_home(typed: &str) -> PathBuf {
    match (Path::new(typed).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => typed.into(),
    }
}

/// A path as people write it, with `~` for their home folder.
pub fn from_home(path: &Path) -> String {
    let below = std::env::home_dir().and_then(|home| path.strip_prefix(home).ok());
    below.map_or_else(|| path.display().to_string(), |below| format!("~/{}", below.display()))
}

/// The user's folder for data: `$XDG_DATA_HOME` if that is absolute, or else `~/.local/share`.
pub fn data_folder() -> Option<PathBuf> {
    user_folder("XDG_DATA_HOME", ".local/share")
}

/// The user's folder for caches: `$XDG_CACHE_HOME` if that is absolute, or else `~/.cache`.
pub fn cache_folder() -> Option<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

fn user_folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = std::env::var(variable).ok().map(|path| expand_home(&path));
    named.filter(|path| path.is_absolute()).or_else(|| Some(std::env::home_dir()?.join(usual)))
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
