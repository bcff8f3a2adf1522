//! Checks that the history has the logs that have left the working tree.

use super::{Finding, Promise};
use crate::base::git::{Repo, trees};
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::Archive;
use crate::format::study::StudyName;
use crate::history::order::History;

/// Why a study's archived logs are not those of its record. An error means that this clone cannot tell.
pub fn fault(
    collection: &Collection,
    repo: &Repo,
    history: &History,
    study: &StudyName,
) -> Result<Option<Finding>> {
    let archive = match Archive::read(collection, study) {
        Ok(Some(archive)) => archive,
        Ok(None) => return Ok(None),
        Err(error) => return Ok(Some(Promise::Runs.broken_by(error, collection))),
    };
    // Git keeps the objects of dropped commits for a while, so having them proves nothing.
    let is_in_history = history.commits_with(study, &archive).any(|it| history.is_in_head(it));
    let is_cut_off = repo.git.is_shallow() || (is_in_history && trees::is_partial_clone(&repo.git));
    let fault = match archive.check_is_fetched(repo, study) {
        Err(error) if is_cut_off => return Err(error),
        Ok(()) if is_in_history || is_cut_off => {
            if archive.has_its_journals(repo)? {
                return Ok(None);
            }
            "the archived logs do not have the journals that this record gives"
        }
        _ => "the logs were archived, and the history does not have them",
    };
    let help = format!(
        "restore this record; or delete it, and bring the logs back with `git restore --source \
         COMMIT {}`, from the last commit that had them",
        study.logs_folder()
    );
    Ok(Some(Promise::Runs.finding(fault).at(Archive::file(study)).help(help)))
}
