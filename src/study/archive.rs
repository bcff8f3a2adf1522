//! Moves old logs out of the working tree, since the history keeps them, and brings them back.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};
use walkdir::WalkDir;

use crate::base::files::{self, Tree};
use crate::base::git::trees;
use crate::error::{IoContext, Result};
use crate::format::collection::{Collection, LOGS, PILOTS};
use crate::format::log::{Archive, storage};
use crate::format::study::StudyName;
use crate::history::order::{History, Objects};
use crate::receipt::verify::{Options, Receipt, Standing, Verifier};

#[derive(Default)]
pub struct Archived {
    pub moved: Vec<StudyName>,
    /// The studies that were due to move, each with the reason why it stays.
    pub kept: Vec<(StudyName, &'static str)>,
}

/// Archives the oldest studies, until the logs and pilots in the working tree take `most_bytes`.
pub fn move_oldest(collection: &Collection, most_bytes: u64) -> Result<Archived> {
    let repo = collection.repo()?;
    let history = History::read_whole(repo)?;
    let mut objects = Objects::new(repo)?;
    let mut studies = Vec::new();
    for study in collection.studies()? {
        let bytes = bytes_on_disk(collection, &study)?;
        let last_run = history.runs(&mut objects, &study, |_| true)?.last();
        studies.extend(last_run.filter(|_| bytes > 0).map(|commit| (commit, study, bytes)));
    }
    studies.sort();
    let mut total: u64 = studies.iter().map(|(.., bytes)| bytes).sum();
    let options = Options::default();
    let verifier = Verifier::new(collection, &history, &options);
    let mut archived = Archived::default();
    for (_, study, bytes) in studies {
        if total <= most_bytes {
            break;
        }
        let receipts = verifier.receipts(std::slice::from_ref(&study))?;
        if let Some(reason) = receipts.iter().find_map(reason_to_stay) {
            archived.kept.push((study, reason));
        } else if move_out(collection, &study)? {
            archived.moved.push(study);
            total -= bytes;
        } else {
            archived.kept.push((study, "it has files that are not committed"));
        }
    }
    Ok(archived)
}

fn reason_to_stay(receipt: &Receipt) -> Option<&'static str> {
    // Dropping such a file from the history would change the id by which its folder is found.
    let has_blanked = receipt.withdrawal.as_ref().is_some_and(|it| !it.blanked.is_empty());
    match receipt.standing {
        Standing::Unfinished => Some("it is unfinished"),
        Standing::Invalid => Some("it fails `verify`"),
        _ if has_blanked => Some("it has a blanked file"),
        Standing::Valid | Standing::Stale | Standing::Withdrawn => None,
    }
}

/// Removes a study's folders if git has every byte of them, and tells whether it did.
fn move_out(collection: &Collection, study: &StudyName) -> Result<bool> {
    let repo = collection.repo()?;
    let earlier = Archive::read(collection, study)?;
    let Some(archive) = earlier.or(Archive::of_head(repo, study)?) else { return Ok(false) };
    archive.check_is_fetched(repo, study)?;
    for (top, id) in archive.folders() {
        let folder = folder_in(collection, top, study);
        let blobs = trees::blobs(&repo.git, id)?.into_iter();
        let committed: HashMap<PathBuf, Oid> =
            blobs.map(|(name, _, blob)| (folder.join(name), blob)).collect();
        for file in files_below(&folder)? {
            if committed.get(&file) != Some(&Oid::hash_file(ObjectType::Blob, &file)?) {
                return Ok(false);
            }
        }
    }
    // The record goes first, so that a crash leaves no run unexplained.
    archive.write(collection, study)?;
    for (top, _) in archive.folders() {
        files::remove_folder(&folder_in(collection, top, study))?;
    }
    Ok(true)
}

/// Writes an archived study's files into the working tree again, and tells whether it was archived.
pub fn bring_back(collection: &Collection, study: &StudyName) -> Result<bool> {
    let Some(archive) = Archive::read(collection, study)? else { return Ok(false) };
    let repo = collection.repo()?;
    archive.check_is_fetched(repo, study)?;
    for (top, id) in archive.folders() {
        for (name, ..) in trees::blobs(&repo.git, id)? {
            let path = collection.path_inside(&format!("{top}/{study}/{name}"))?;
            files::write_atomically(&path, storage::read(collection, &path)?)?;
        }
    }
    let record = collection.path(Archive::file(study));
    std::fs::remove_file(&record).cannot("remove", &record)?;
    Ok(true)
}

fn folder_in(collection: &Collection, top: &str, study: &StudyName) -> PathBuf {
    collection.path(top).join(study.as_str())
}

fn bytes_on_disk(collection: &Collection, study: &StudyName) -> Result<u64> {
    let mut bytes = 0;
    for top in [LOGS, PILOTS] {
        for file in files_below(&folder_in(collection, top, study))? {
            bytes += file.symlink_metadata().cannot("read", &file)?.len();
        }
    }
    Ok(bytes)
}

/// The files and links below a folder, which may not be there.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if !folder.exists() {
        return Ok(found);
    }
    for entry in WalkDir::new(folder) {
        let entry = entry.map_err(std::io::Error::from).cannot("list", folder)?;
        if !entry.file_type().is_dir() && !Tree::is_litter(&entry.file_name().to_string_lossy()) {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}
