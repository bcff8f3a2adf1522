//! A collection that is made once and copied into each test that needs it.

use std::fs;
use std::path::PathBuf;

use super::Collection;

pub struct Snapshot(Vec<(PathBuf, Option<Vec<u8>>)>);

impl Snapshot {
    pub fn of(collection: &Collection) -> Self {
        let entries = walkdir::WalkDir::new(&collection.root).into_iter().map(Result::unwrap);
        let relative =
            |path: &std::path::Path| path.strip_prefix(&collection.root).unwrap().to_owned();
        Self(entries.map(|entry| (relative(entry.path()), fs::read(entry.path()).ok())).collect())
    }

    pub fn restore(&self) -> Collection {
        let collection = Collection::bare_folder().with_quickest_sandbox();
        for (path, bytes) in &self.0 {
            match bytes {
                Some(bytes) => collection.write(path, bytes),
                None => fs::create_dir_all(collection.path(path)).unwrap(),
            }
        }
        collection
    }
}
