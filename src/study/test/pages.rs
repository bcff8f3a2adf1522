//! Commits the pages that `test` publishes.

use std::path::Path;

use crate::base::files::{Entry, Tree};
use crate::error::Result;
use crate::format::collection::{Collection, RECEIPTS};
use crate::study::evidence;

/// Commits published files, each given as its path, its present bytes and its new ones.
///
/// A README that holds uncommitted work of the user's is left out. So is whatever speaks of runs that
/// are not committed, since no clone could check it.
pub fn commit_pages<'a>(
    collection: &Collection,
    pages: impl Iterator<Item = (&'a Path, Option<&'a [u8]>, &'a [u8])>,
    message: &str,
) -> Result<()> {
    let repo = collection.repo()?;
    let mut uncommitted = Vec::new();
    for study in collection.studies()? {
        if evidence::has_uncommitted_runs(collection, &study)? {
            uncommitted.push(format!("{RECEIPTS}/{study}."));
        }
    }
    let mut files = Tree::default();
    for (path, old, new) in pages {
        let Some(name) = path.strip_prefix(collection.root()).ok().and_then(Path::to_str) else {
            continue;
        };
        let may_commit = if Path::new(name).parent() == Some(Path::new(RECEIPTS)) {
            !uncommitted.iter().any(|start| name.starts_with(start))
        } else if Path::new(name).starts_with(RECEIPTS) {
            uncommitted.is_empty()
        } else {
            let committed = repo.head()?.map(|head| repo.file(&head, name)).transpose()?.flatten();
            uncommitted.is_empty() && old == committed.as_deref() && !repo.has_staged(name)?
        };
        if may_commit {
            files.insert(name, Entry::file(new));
        }
    }
    if files.is_empty() { Ok(()) } else { repo.commit(&files, &[], message).map(drop) }
}
