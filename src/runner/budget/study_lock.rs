//! Two commands never pay for the same thing. The locks are the kernel's, so a crash leaves none behind.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::base::files;
use crate::error::{Error, Exit, IoContext, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::study::StudyName;
use crate::format::study::schedule::Shard;

/// The sole right to spend on a study, until it is dropped. A process may take what it already holds.
pub struct StudyLock {
    _file: Arc<File>,
}

impl StudyLock {
    /// Takes the whole study, which needs no more than a name.
    pub fn acquire(collection: &Collection, study: &StudyName) -> Result<Self> {
        Self::of_shard(collection, study, Shard::WHOLE)
    }

    /// Takes one shard. Shards of one split may be held side by side.
    pub fn of_shard(collection: &Collection, study: &StudyName, shard: Shard) -> Result<Self> {
        static HELD: Mutex<BTreeMap<(PathBuf, String), Weak<File>>> = Mutex::new(BTreeMap::new());
        let folder = collection.local_state(LocalState::Workers)?.join(study.as_str());
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        let own = held.entry((folder.clone(), shard.to_string())).or_default();
        let file = own.upgrade().map_or_else(|| lock(&folder, study, shard).map(Arc::new), Ok)?;
        *own = Arc::downgrade(&file);
        Ok(Self { _file: file })
    }
}

fn lock(folder: &Path, study: &StudyName, shard: Shard) -> Result<File> {
    files::create_folder(folder)?;
    let open = |name: &str| {
        let path = folder.join(name);
        File::options().create(true).append(true).read(true).open(&path).cannot("open", &path)
    };
    // Some cluster file systems have no locks. There the journal still shows a run made twice.
    let is_held = |file: &File| matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    let turnstile = open(".turnstile")?;
    let _ = turnstile.lock();
    let split = format!("-of-{}", shard.count());
    let own = open(&format!("{}{split}", shard.index()))?;
    let mut busy = is_held(&own);
    for other in files::names_in(folder)?.iter().filter(|name| !name.ends_with(&split)) {
        busy |= is_held(&open(other)?);
    }
    if busy {
        return Err(Error::new(format!("another `sugarpill` command is working on `{study}`"))
            .help("wait for it; to work in parallel use `--jobs N`, or give each worker its own `--shard I/N`")
            .exit(Exit::Incomplete));
    }
    Ok(own)
}
