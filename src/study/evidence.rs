//! Committing what a study's runs have left.

use crate::base::files::{self, Entry, Tree};
use crate::error::Result;
use crate::format::collection::{Collection, EVIDENCE_GUARDS, PILOTS};
use crate::format::study::StudyName;

/// Commits the study's logs and its pilot, and nothing else.
pub fn commit_runs(collection: &Collection, study: &StudyName) -> Result<()> {
    let repo = collection.repo()?;
    let mut evidence = Tree::default();
    for folder in [study.logs_folder(), study.pilots_folder()] {
        let path = collection.path(&folder);
        if path.is_dir() {
            evidence.graft(&folder, &Tree::read(&path)?);
        }
    }
    if collection.path(study.pilots_folder()).is_dir() {
        collection.guard(PILOTS)?;
        for (name, _) in EVIDENCE_GUARDS {
            let guard = format!("{PILOTS}/{name}");
            evidence.insert(&guard, Entry::file(files::read(&collection.path(&guard))?));
        }
    }
    repo.check_can_commit()?;
    repo.commit(&evidence, &[], &format!("Log the runs of {}", study)).map(drop)
}
