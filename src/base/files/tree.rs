//! A folder held in memory, so that what was hashed is what is used.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use super::{DRAFT_PREFIX, Digest};
use crate::error::{Error, IoContext, Result};

const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 1 << 30;
const MAX_DEPTH: usize = 64;

/// Names that tools drop into a folder, and that no study depends on.
const LITTER: [&str; 4] = [".git", ".DS_Store", "Thumbs.db", "__pycache__"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    /// The entry's bytes are the link's target.
    Link,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub bytes: Arc<[u8]>,
    pub mode: Mode,
}

impl Entry {
    pub fn file(bytes: impl AsRef<[u8]>) -> Self {
        Self { bytes: bytes.as_ref().into(), mode: Mode::File }
    }

    /// Whether it is a link that, under this name, could lead out of its tree.
    pub fn leads_outside(&self, name: &str) -> bool {
        check_entry(name, self).is_err()
    }

    /// The entry as it is stored, if it is a text file in UTF-8.
    pub fn text(&self) -> Option<&str> {
        let text = std::str::from_utf8(&self.bytes).ok()?;
        (self.mode != Mode::Link && !text.contains('\0')).then_some(text)
    }

    /// The entry as text to search: see [`super::decode`]. Links and binary files have none.
    pub fn decoded(&self) -> Option<String> {
        let text = super::decode(&self.bytes).ok();
        text.filter(|text| self.mode != Mode::Link && !text.contains('\0'))
    }
}

/// Files by their `/`-separated relative path. Cloning shares the bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(BTreeMap<String, Entry>);

impl Tree {
    /// Reads a folder. Links are kept as links, and refused if they lead out of it.
    pub fn read(folder: &Path) -> Result<Self> {
        Self::read_without(folder, |_| false)
    }

    /// Like [`Tree::read`], but never opens a file or folder for whose path `skips` is true.
    pub fn read_without(folder: &Path, mut skips: impl FnMut(&Path) -> bool) -> Result<Self> {
        // The sizes are summed first, so that a folder past the limits costs no memory.
        let (mut listed, mut total) = (Vec::new(), 0);
        let walk = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
        for found in walk.filter_entry(|found| {
            !Self::is_litter(&found.file_name().to_string_lossy()) && !skips(found.path())
        }) {
            let found = found.map_err(std::io::Error::from).cannot("read", folder)?;
            let path = found.path();
            if found.depth() > MAX_DEPTH {
                return Err(Error::new(format!("nests more than {MAX_DEPTH} folders deep"))
                    .at(folder)
                    .help("flatten it"));
            }
            if found.file_type().is_dir() {
                continue;
            }
            let size = found.metadata().map_or(0, |metadata| metadata.len());
            if size > super::MAX_FILE_BYTES {
                return Err(super::too_large(path));
            }
            total += size;
            listed.push(found);
            if listed.len() > MAX_FILES || total > MAX_BYTES {
                return Err(Error::new("holds more than the limit of 100,000 files or 1 GiB")
                    .at(folder)
                    .help("leave out dependencies and build output; a task can install them in setup.sh"));
            }
        }
        let read = |found: &walkdir::DirEntry| {
            let path = found.path();
            let name = path.strip_prefix(folder).ok().and_then(Path::to_str);
            let name =
                name.ok_or_else(|| Error::new("its name is not UTF-8").at(path).help("rename it"))?;
            let entry = read_entry(path, found.file_type())?;
            check_entry(name, &entry).map_err(|error| error.at(path))?;
            Ok((name.to_owned(), entry))
        };
        listed.iter().map(read).collect()
    }

    /// Whether [`Tree::read`] passes over a file or folder of this name.
    pub fn is_litter(name: &str) -> bool {
        LITTER.contains(&name) || name.starts_with(DRAFT_PREFIX)
    }

    /// Writes the files below `folder`, over any of the same name.
    pub fn write(&self, folder: &Path) -> Result<()> {
        super::create_folder(folder)?;
        for (name, entry) in self.iter() {
            let path = folder.join(name);
            check_entry(name, entry).map_err(|error| error.at(&path))?;
            if name.contains('/') {
                super::create_folder(super::parent(&path))?;
            }
            write_entry(&path, entry).cannot("write", &path)?;
        }
        Ok(())
    }

    /// Makes `folder` hold exactly these files. A crash never leaves a part of them there.
    pub fn replace(&self, folder: &Path) -> Result<()> {
        let parent = super::parent(folder);
        super::create_folder(parent)?;
        let (draft, _held) = super::draft::locked(parent, |draft| draft.tempdir_in(parent))
            .cannot("write", folder)?;
        self.write(&draft.path().join("new"))?;
        if folder.symlink_metadata().is_ok() {
            fs::rename(folder, draft.path().join("old")).cannot("replace", folder)?;
        }
        fs::rename(draft.path().join("new"), folder).cannot("write", folder)
    }

    /// The digest of one line `<digest>  <path>` per file, in path order, with `@` before a link's.
    ///
    /// The executable bit is left out, since some clones cannot keep it.
    pub fn digest(&self) -> Digest {
        let mut listing = String::new();
        for (name, entry) in self.iter() {
            let link = if entry.mode == Mode::Link { "@" } else { "" };
            let name = name.replace('\\', "\\\\").replace('\n', "\\n");
            let _ = writeln!(listing, "{link}{}  {name}", Digest::of(&entry.bytes));
        }
        Digest::of(listing)
    }

    pub fn file_digests(&self) -> BTreeMap<String, Digest> {
        self.iter().map(|(name, entry)| (name.to_owned(), Digest::of(&entry.bytes))).collect()
    }

    /// The same files with `\n` line ends, which git's `autocrlf` may have changed either way.
    pub fn with_unix_line_ends(&self) -> Self {
        let mut tree = self.clone();
        for entry in tree.0.values_mut() {
            if let Some(text) = entry.text().filter(|text| text.contains("\r\n")) {
                entry.bytes = text.replace("\r\n", "\n").as_bytes().into();
            }
        }
        tree
    }

    /// The files below `folder`, relative to it.
    pub fn below(&self, folder: &str) -> Self {
        let prefix = format!("{folder}/");
        let inside = self
            .0
            .range(prefix.clone()..)
            .map_while(|(name, entry)| Some((name.strip_prefix(&prefix)?, entry)));
        inside.map(|(name, entry)| (name.to_owned(), entry.clone())).collect()
    }

    /// Adds the files of `other` below `folder`.
    pub fn graft(&mut self, folder: &str, other: &Self) {
        self.0
            .extend(other.iter().map(|(name, entry)| (format!("{folder}/{name}"), entry.clone())));
    }

    pub fn insert(&mut self, name: impl Into<String>, entry: Entry) {
        self.0.insert(name.into(), entry);
    }

    pub fn remove(&mut self, name: &str) -> Option<Entry> {
        self.0.remove(name)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &Entry) -> bool) {
        self.0.retain(|name, entry| keep(name, entry));
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.0.iter().map(|(name, entry)| (name.as_str(), entry))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<Name: Into<String>> FromIterator<(Name, Entry)> for Tree {
    fn from_iter<I: IntoIterator<Item = (Name, Entry)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(name, entry)| (name.into(), entry)).collect())
    }
}

fn read_entry(path: &Path, kind: walkdir::FileType) -> Result<Entry> {
    if kind.is_symlink() {
        let target = fs::read_link(path).cannot("read", path)?;
        return Ok(Entry { bytes: target.into_os_string().into_vec().into(), mode: Mode::Link });
    }
    if !kind.is_file() {
        return Err(Error::new("is a pipe, socket or device, which git cannot store")
            .at(path)
            .help("remove it"));
    }
    let executable = fs::metadata(path).cannot("read", path)?.permissions().mode() & 0o100 != 0;
    Ok(Entry {
        bytes: super::read(path)?.into(),
        mode: if executable { Mode::Executable } else { Mode::File },
    })
}

fn write_entry(path: &Path, entry: &Entry) -> std::io::Result<()> {
    // Removing first means that nothing is ever written through an existing link.
    let _ = fs::remove_file(path);
    let mode = match entry.mode {
        Mode::Link => {
            return std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(&entry.bytes), path);
        }
        Mode::Executable => 0o755,
        Mode::File => 0o644,
    };
    fs::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?
        .write_all(&entry.bytes)
}

fn check_entry(name: &str, entry: &Entry) -> Result<()> {
    if !super::stays_inside(name) {
        return Err(Error::new("this path leads out of its folder").help("rename it"));
    }
    if entry.mode != Mode::Link {
        return Ok(());
    }
    // With `..` allowed only at the start, no chain of such links can leave the tree either.
    let target = String::from_utf8_lossy(&entry.bytes);
    let parts: Vec<&str> = target.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let climbs = parts.iter().take_while(|part| **part == "..").count();
    if target.starts_with('/')
        || climbs > name.matches('/').count()
        || parts[climbs..].contains(&"..")
    {
        return Err(Error::new(format!("is a link to `{target}`, outside its folder"))
            .help("replace the link with a copy"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(name: &str, target: &str) -> Result<()> {
        check_entry(name, &Entry { bytes: target.as_bytes().into(), mode: Mode::Link })
    }

    #[test]
    fn a_digest_is_that_of_the_sha256sum_listing() {
        let tree = Tree::from_iter([("b/c", Entry::file("2")), ("a", Entry::file("1"))]);
        let listing = format!("{}  a\n{}  b/c\n", Digest::of("1"), Digest::of("2"));
        assert_eq!(tree.digest(), Digest::of(listing));
    }

    #[test]
    fn a_link_may_not_leave_its_tree() {
        assert!(link("docs/a", "../b").is_ok());
        for target in ["/etc", "../../b", "here/../../b"] {
            assert!(link("docs/a", target).is_err(), "{target}");
        }
    }

    #[test]
    fn a_folder_is_not_confused_with_a_longer_name() {
        let tree = Tree::from_iter([("a/x", Entry::file("")), ("ab/y", Entry::file(""))]);
        assert_eq!(tree.below("a"), Tree::from_iter([("x", Entry::file(""))]));
    }
}
