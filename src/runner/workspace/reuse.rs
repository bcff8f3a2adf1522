//! Folders and trees that are kept from one run for the next, since large ones are slow to make.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::SystemTime;

use super::{Scratch, disk};
use crate::base::files::{Entry, Mode, Tree};
use crate::error::{IoContext, Result};
use crate::format::patch::name;
use crate::runner::sandbox::{Stage, unlock};

/// The name of a workspace in its scratch folder.
pub const WORK: &str = "work";

/// Fewer files are written as quickly as they are compared.
const MIN_FILES: usize = 50;
const TREES_KEPT: usize = 4;

/// What all the tasks of one command share.
pub struct Spares {
    /// A grader's folder may hold hidden tests, so it never becomes an agent's.
    folders: Mutex<Vec<(Stage, Scratch)>>,
    trees: Mutex<VecDeque<Arc<Tree>>>,
    /// The time of change of every file in a folder that may be reused, so that none looks newer.
    written_at: SystemTime,
}

/// A folder of files, which is removed or kept as a spare when it is dropped.
pub struct Folder {
    pub path: PathBuf,
    scratch: Option<Scratch>,
    returns_to: Option<(Arc<Spares>, Stage)>,
}

impl Spares {
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Spares>> = Mutex::new(Weak::new());
        let mut shared = locked(&SHARED);
        let spares = shared.upgrade().unwrap_or_else(|| {
            Arc::new(Self {
                folders: Mutex::default(),
                trees: Mutex::default(),
                written_at: SystemTime::now(),
            })
        });
        *shared = Arc::downgrade(&spares);
        spares
    }

    /// Keeps a tree in memory until a few others have been loaded.
    pub fn keep(&self, tree: &Arc<Tree>) {
        let mut trees = locked(&self.trees);
        trees.push_front(tree.clone());
        trees.truncate(TREES_KEPT);
    }

    /// A folder that holds `files` and nothing else.
    pub fn folder(self: &Arc<Self>, files: &Tree, stage: Stage) -> Result<Folder> {
        let scratch = Scratch::new()?;
        let path = scratch.path().join(WORK);
        // Only on Linux is it certain that no process of the last run is left in a folder.
        if files.len() < MIN_FILES || !cfg!(target_os = "linux") {
            disk::write_new(files, &path)?;
            return Ok(Folder { path, scratch: Some(scratch), returns_to: None });
        }
        let spare = locked(&self.folders).extract_if(.., |(kind, _)| *kind == stage).next();
        let mut missing = spare.and_then(|(_, spare)| {
            let missing = self.prune(spare.path(), files).ok()?;
            fs::rename(spare.path().join(WORK), &path).ok().map(|()| missing)
        });
        if missing.is_none() {
            fs::create_dir(&path).cannot("create the folder", &path)?;
        }
        disk::write_into(
            missing.get_or_insert_with(|| files.clone()),
            &path,
            Some(self.written_at),
        )?;
        Ok(Folder { path, scratch: Some(scratch), returns_to: Some((self.clone(), stage)) })
    }

    /// Moves out of a spare's folder all that is not exactly one of `files`, and returns those it lacks.
    fn prune(&self, spare: &Path, files: &Tree) -> io::Result<Tree> {
        let root = spare.join(WORK);
        if !is_plain_folder(&root.symlink_metadata()?) {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let wanted: HashSet<&str> =
            files.iter().flat_map(|(path, _)| disk::folders_above(path)).collect();
        let (mut intact, mut folders, mut removed) = (HashSet::new(), vec![String::new()], 0);
        while let Some(folder) = folders.pop() {
            for found in fs::read_dir(root.join(name::to_path(&folder)))? {
                let found = found?;
                let path = format!("{folder}{}", name::from_bytes(found.file_name().as_bytes()));
                let (metadata, on_disk) = (found.metadata()?, found.path());
                if is_plain_folder(&metadata) && wanted.contains(&*path) {
                    folders.push(path + "/");
                } else if files
                    .get(&path)
                    .is_some_and(|entry| self.is_intact(&on_disk, &metadata, entry))
                {
                    intact.insert(path);
                } else {
                    removed += 1;
                    unlock(&on_disk)?;
                    fs::rename(on_disk, spare.join(removed.to_string()))?;
                }
            }
        }
        let missing = files.iter().filter(|(path, _)| !intact.contains(*path));
        Ok(missing.map(|(path, entry)| (path, entry.clone())).collect())
    }

    /// The bytes are compared too, since a process can set a file's time back.
    fn is_intact(&self, path: &Path, found: &fs::Metadata, entry: &Entry) -> bool {
        let permissions = if entry.mode == Mode::Executable { 0o755 } else { 0o644 };
        entry.mode != Mode::Link
            && found.is_file()
            && (found.mode() & 0o7777, found.nlink()) == (permissions, 1)
            && found.modified().is_ok_and(|at| at == self.written_at)
            && disk::read_left_file(path, entry.bytes.len())
                .is_ok_and(|bytes| *bytes == *entry.bytes)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if let (Some((spares, stage)), Some(scratch)) = (&self.returns_to, self.scratch.take()) {
            locked(&spares.folders).push((*stage, scratch));
        }
    }
}

fn is_plain_folder(found: &fs::Metadata) -> bool {
    found.is_dir() && matches!(found.mode() & 0o7777, 0o755 | 0o775)
}

pub fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
