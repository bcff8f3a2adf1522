//! Clearing the lock files that git is left with when sugarpill is killed in the middle of a commit.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use crate::error::{IoContext, Result};

/// A lock file made later than this after our mark is some other program's.
const LONGEST_COMMIT: Duration = Duration::from_secs(5);

/// Marks a commit in progress. The file is empty unless one is under way or was killed.
pub struct Committing(File);

impl Committing {
    pub fn begin(git: &git2::Repository) -> Result<Self> {
        let path = git.path().join("sugarpill-committing");
        let mark = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(&path)
            .cannot("write", &path)?;
        // Waits for another sugarpill's commit. On a file system without locks, git's lock files still do.
        let _ = mark.lock();
        let killed_at = mark
            .metadata()
            .ok()
            .filter(|mark| mark.len() > 0)
            .and_then(|mark| mark.modified().ok());
        if let Some(killed_at) = killed_at {
            for lock in lock_files(git) {
                let age = fs::metadata(&lock)
                    .and_then(|lock| lock.modified())
                    .ok()
                    .and_then(|made| made.duration_since(killed_at).ok());
                if age.is_some_and(|age| age < LONGEST_COMMIT) {
                    fs::remove_file(&lock).cannot("remove", &lock)?;
                }
            }
        }
        mark.set_len(0).and_then(|()| mark.set_len(1)).cannot("write", &path)?;
        Ok(Self(mark))
    }
}

impl Drop for Committing {
    fn drop(&mut self) {
        let _ = self.0.set_len(0);
    }
}

fn lock_files(git: &git2::Repository) -> Vec<PathBuf> {
    let head = git.find_reference("HEAD").ok();
    let branch = head
        .and_then(|head| Some(String::from_utf8_lossy(head.symbolic_target_bytes()?).into_owned()));
    let own = ["index.lock", "HEAD.lock"].map(|name| git.path().join(name));
    own.into_iter()
        .chain(branch.map(|branch| git.commondir().join(format!("{branch}.lock"))))
        .collect()
}
