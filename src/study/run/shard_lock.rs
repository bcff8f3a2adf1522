//! Two workers never have the same block. The locks are the kernel's, so a crash leaves none behind.

use std::fs::{File, TryLockError};

use crate::base::files;
use crate::error::{Error, Exit, IoContext, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::study::StudyName;
use crate::format::study::schedule::Shard;

/// Holds a shard of a study until the file is dropped. Shards of one split may be held side by side.
pub fn acquire(collection: &Collection, study: &StudyName, shard: Shard) -> Result<File> {
    let folder = collection.local_state(LocalState::Workers)?.join(study.as_str());
    files::create_folder(&folder)?;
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
    for other in files::names_in(&folder)?.iter().filter(|name| !name.ends_with(&split)) {
        busy |= is_held(&open(other)?);
    }
    if busy {
        return Err(Error::new(format!("another `sugarpill run` is working on `{study}`"))
            .help("wait for it; to work in parallel use `--jobs N`, or give each worker its own `--shard I/N`")
            .exit(Exit::Incomplete));
    }
    Ok(own)
}
