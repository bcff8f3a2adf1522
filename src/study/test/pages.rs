//! Commits the pages that `test` publishes.

use std::path::Path;

use crate::base::files::{Entry, Tree};
use crate::error::Result;
use crate::format::collection::{Collection, RECEIPTS};

/// Commits published files, each given as its path, its present bytes and its new ones. A README that
/// holds uncommitted work of the user's is left out.
pub fn commit_pages<'a>(
    collection: &Collection,
    pages: impl Iterator<Item = (&'a Path, Option<&'a [u8]>, &'a [u8])>,
    message: &str,
) -> Result<()> {
    let (repo, mut files) = (collection.repo()?, Tree::default());
    for (path, old, new) in pages {
        let Some(name) = path.strip_prefix(collection.root()).ok().and_then(Path::to_str) else {
            continue;
        };
        let committed = repo.head()?.map(|head| repo.file(&head, name)).transpose()?.flatten();
        if Path::new(name).starts_with(RECEIPTS) || old == committed.as_deref() {
            files.insert(name, Entry::file(new));
        }
    }
    if files.is_empty() { Ok(()) } else { repo.commit(&files, &[], message).map(drop) }
}
