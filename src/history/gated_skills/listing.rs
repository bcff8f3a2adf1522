//! Lists the files of a commit or of the working tree without opening any, so that only the skills
//! that changed need to be read.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use git2::{Index, IndexEntry, Oid};

use super::Scope;
use super::walk::join;
use crate::base::files::{Mode, Tree};
use crate::base::git::Repo;
use crate::base::git::trees::Kind;
use crate::error::{Error, IoContext, Result};
use crate::history::order::Objects;

const MAX_ENTRIES: usize = 2_000_000;

/// A file, link or submodule.
#[derive(Clone, Copy, PartialEq)]
pub struct Node {
    pub kind: Kind,
    /// Its git object. A file in the working tree has one only from [`Listing::add_ids`].
    pub id: Option<Oid>,
}

/// All that lies below a folder, but for exempt folders, by path from the top of the repository.
pub struct Listing(BTreeMap<String, Node>);

impl Listing {
    /// Lists the git tree `tree`, which is at the path `folder`.
    pub fn of_tree(objects: &mut Objects, scope: &Scope, folder: &str, tree: Oid) -> Result<Self> {
        let (mut nodes, mut folders, mut entries) =
            (Vec::new(), vec![(folder.to_owned(), tree)], 0);
        while let Some((folder, id)) = folders.pop() {
            for item in objects.listing(Some(id))?.items() {
                entries = counted(entries)?;
                let path = join(&folder, &String::from_utf8_lossy(item.name));
                match item.kind {
                    Kind::Folder if scope.is_exempt_folder(&path) => {}
                    Kind::Folder => folders.push((path, item.id)),
                    kind => nodes.push((path, Node { kind, id: Some(item.id) })),
                }
            }
        }
        Ok(Self(nodes.into_iter().collect()))
    }

    /// Lists what `git add` would take from a folder of the working tree. No file has its id yet.
    pub fn of_folder(repo: &Repo, scope: &Scope, folder: &str) -> Result<Self> {
        // Most of the index is evidence, so it is read only if an entry depends on it.
        let index = LazyCell::new(|| repo.index());
        let index = || index.as_ref().map_err(Error::clone);
        let is_ignored = |path: &str| repo.git.is_path_ignored(path) == Ok(true);
        let (mut nodes, mut folders, mut entries) = (Vec::new(), vec![folder.to_owned()], 0);
        while let Some(folder) = folders.pop() {
            let absolute = repo.top().join(&folder);
            for found in std::fs::read_dir(&absolute).cannot("list", &absolute)? {
                entries = counted(entries)?;
                let found = found.cannot("list", &absolute)?;
                let name = found.file_name();
                let (name, kind) =
                    (name.to_string_lossy(), found.file_type().cannot("read", &absolute)?);
                let path = join(&folder, &name);
                if Tree::is_litter(&name) || scope.is_exempt_folder(&path) {
                    continue;
                } else if kind.is_dir() {
                    // A nested repository is committed as a submodule, and is judged as one.
                    let inside = format!("{path}/");
                    let is_plain = !is_ignored(&inside) && !found.path().join(".git").exists();
                    if is_plain || index()?.find_prefix(&inside).is_ok() {
                        folders.push(path);
                    }
                } else if (kind.is_file() || kind.is_symlink())
                    && (!is_ignored(&path) || entry_at(index()?, &path).is_some())
                {
                    let mode = if kind.is_symlink() { Mode::Link } else { Mode::File };
                    nodes.push((path, Node { kind: Kind::Blob(mode), id: None }));
                }
            }
        }
        Ok(Self(nodes.into_iter().collect()))
    }

    /// Gives each file of the working tree its id from the index, if it is as git last saw it.
    pub fn add_ids(&mut self, repo: &Repo) -> Result<()> {
        let index = repo.index()?;
        let written = index.path().and_then(|path| path.metadata().ok());
        let written = written.map_or((0, 0), |file| (file.mtime(), file.mtime_nsec()));
        for (path, node) in &mut self.0 {
            let now = repo.top().join(path).symlink_metadata();
            let is_clean = |entry: &IndexEntry| now.is_ok_and(|now| is_clean(entry, &now, written));
            node.id = entry_at(&index, path).filter(is_clean).map(|entry| entry.id);
        }
        Ok(())
    }

    /// Each entry below a folder, by its path within it.
    pub fn below<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, Node)> + use<'a> {
        let prefix = join(folder, "");
        let nodes = self.0.range(prefix.clone()..);
        nodes.map_while(move |(path, node)| Some((path.strip_prefix(&prefix)?, *node)))
    }

    pub fn get(&self, path: &str) -> Option<Node> {
        self.0.get(path).copied()
    }
}

fn entry_at(index: &Index, path: &str) -> Option<IndexEntry> {
    index.get_path(Path::new(path), 0).filter(|entry| entry.path == path.as_bytes())
}

/// Whether a file is as the index has it. As in git, a file that is no older than the index, which
/// was `written` at that time, may have changed unseen.
fn is_clean(entry: &IndexEntry, now: &std::fs::Metadata, written: (i64, i64)) -> bool {
    let time = |time: git2::IndexTime| (i64::from(time.seconds()), i64::from(time.nanoseconds()));
    let modified = (now.mtime(), now.mtime_nsec());
    u64::from(entry.file_size) == now.len()
        && time(entry.mtime) == modified
        && time(entry.ctime) == (now.ctime(), now.ctime_nsec())
        && modified < written
}

fn counted(entries: usize) -> Result<usize> {
    if entries < MAX_ENTRIES {
        return Ok(entries + 1);
    }
    Err(Error::new("the repository holds more than the limit of 2,000,000 files and folders")
        .help("leave out dependencies and build output"))
}
