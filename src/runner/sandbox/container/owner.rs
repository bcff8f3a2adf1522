//! Removing the containers of a sugarpill that was killed.
//!
//! A process labels its containers and snapshots, and holds a lock on a file named for that label.
//! The kernel frees the lock when the process dies, however it dies.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::Engine;
use crate::base::files;
use crate::error::{IoContext, Result};
use crate::runner::sandbox::scratch;

const LABEL: &str = "sugarpill.owner";
/// The folder of the lock files, beside the scratch folders. Each file holds its engine's path.
const LOCKS: &str = "containers";

/// This process, for as long as it has a container.
pub struct Owner {
    pub engine: &'static Engine,
    path: PathBuf,
    _lock: File,
}

impl Owner {
    pub fn current(engine: &'static Engine) -> Result<Arc<Self>> {
        static CURRENT: Mutex<Weak<Owner>> = Mutex::new(Weak::new());
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(owner) = current.upgrade() {
            return Ok(owner);
        }
        let random = scratch()?;
        let folder = random.path().with_file_name(LOCKS);
        let path = folder.join(random.path().file_name().unwrap_or_default());
        files::create_folder(&folder)?;
        // The file is locked before it gets its name, so that it never looks abandoned.
        let draft = random.path().join(LOCKS);
        let mut lock = File::create(&draft).cannot("write", &draft)?;
        lock.lock()
            .and_then(|()| lock.write_all(engine.program.as_os_str().as_bytes()))
            .and_then(|()| fs::rename(&draft, &path))
            .cannot("write", &path)?;
        let owner = Arc::new(Self { engine, path, _lock: lock });
        *current = Arc::downgrade(&owner);
        Ok(owner)
    }

    pub fn label(&self) -> String {
        label(&self.path)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = remove_all(self.engine, &self.path);
    }
}

/// Removes the containers and snapshots of every sugarpill that has died.
pub fn remove_abandoned_containers() {
    let folders = scratch::existing_parents().filter_map(|it| fs::read_dir(it.join(LOCKS)).ok());
    for path in folders.flatten().flatten().map(|entry| entry.path()) {
        if let Ok(lock) = File::open(&path)
            && lock.try_lock().is_ok()
            && let Ok(program) = fs::read(&path)
        {
            // If the engine is down, the file stays and the next command tries again.
            let _ = remove_all(&Engine::at(OsString::from_vec(program).into()), &path);
        }
    }
}

fn label(lock: &Path) -> String {
    format!("{LABEL}={}", lock.file_name().unwrap_or_default().display())
}

fn remove_all(engine: &Engine, lock: &Path) -> Result<()> {
    let filter = format!("--filter=label={}", label(lock));
    let kinds: [(&str, &[&str]); 2] =
        [("ps", &["rm", "--force", "--volumes"]), ("images", &["rmi", "--force", "--no-prune"])];
    for (list, remove) in kinds {
        let found = engine.ask([list, "--all", "--quiet", &filter])?;
        if !found.is_empty() {
            engine.ask(remove.iter().copied().chain(found.lines()))?;
        }
    }
    fs::remove_file(lock).cannot("remove", lock)
}
