//! The folder that holds a run's files, which are read only if they have the recorded digests.

use std::path::PathBuf;

use super::{Run, storage};
use crate::base::files::Digest;
use crate::error::Error;
use crate::format::collection::{Collection, LocalState};
use crate::format::study::{Lock, StudyName};

pub struct RunFolder<'a> {
    pub collection: &'a Collection,
    pub path: PathBuf,
    pub run: &'a Run,
}

/// Why a file is not the one that its run recorded.
pub enum FileFault {
    Missing(Error),
    Unreadable(Error),
    /// Only its line ends differ, as after a checkout that converts them.
    LineEnds,
    Edited,
}

impl<'a> RunFolder<'a> {
    /// Where a run's files belong: in the logs, or on this machine alone if the suite is private.
    pub fn of(collection: &'a Collection, lock: &Lock, run: &'a Run) -> Self {
        let runs = if lock.is_private() {
            private_folder(collection, &lock.study)
        } else {
            collection.path(lock.study.logs_folder())
        };
        Self { collection, path: runs.join(&run.id), run }
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, FileFault> {
        let path = self.path.join(name);
        let bytes = storage::read(self.collection, &path).map_err(|error| {
            match storage::has(self.collection, &path) {
                Ok(false) => FileFault::Missing(error),
                _ => FileFault::Unreadable(error),
            }
        })?;
        let is_recorded = |bytes: &[u8]| self.run.files.get(name) == Some(&Digest::of(bytes));
        if is_recorded(&bytes) {
            Ok(bytes)
        } else if is_recorded(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").as_bytes()) {
            Err(FileFault::LineEnds)
        } else {
            Err(FileFault::Edited)
        }
    }
}

/// Where a study's runs wait, out of git's sight, until the journal has their end.
pub fn staging_folder(collection: &Collection, study: &StudyName) -> PathBuf {
    collection.local_path(LocalState::Staging).join(study.as_str())
}

/// Where a private suite's runs keep the files that are not published, a folder for each run.
pub(super) fn private_folder(collection: &Collection, study: &StudyName) -> PathBuf {
    collection.local_path(LocalState::Private).join(study.as_str())
}
