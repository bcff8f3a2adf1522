//! Reads what lies in `logs/` and `pilots/`, wherever it is stored.
//!
//! A file is read from the working tree. If it is not there and its study has an [`Archive`], it is
//! read from the history. Any other path is read from the disk alone.

use std::path::Path;

use super::Archive;
use crate::base::files;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::{Collection, LOGS, PILOTS};
use crate::format::study::StudyName;
use crate::format::withdrawal::Withdrawal;

/// Like [`files::read`]. A blanked file is empty, whatever the history has.
pub fn read(collection: &Collection, path: &Path) -> Result<Vec<u8>> {
    let not_on_disk = match files::read(path) {
        Err(error) if !path.exists() => error,
        read => return read,
    };
    let Some(place) = Archived::at(collection, path)? else { return Err(not_on_disk) };
    if place.is_blanked(collection)? {
        return Ok(Vec::new());
    }
    place.ask(Archive::bytes)?.ok_or(not_on_disk)
}

/// Like [`files::names_in`].
pub fn names_in(collection: &Collection, folder: &Path) -> Result<Vec<String>> {
    let mut names = files::names_in(folder)?;
    if let Some(place) = Archived::at(collection, folder)? {
        names.extend(place.ask(Archive::names_in)?);
        names.sort();
        names.dedup();
    }
    Ok(names)
}

/// Whether there is a file or folder at `path`.
pub fn has(collection: &Collection, path: &Path) -> Result<bool> {
    if path.exists() {
        return Ok(true);
    }
    let Some(place) = Archived::at(collection, path)? else { return Ok(false) };
    Ok(place.ask(Archive::entry)?.is_some())
}

/// A path in the folders of an archived study.
struct Archived<'a> {
    repo: &'a Repo,
    archive: Archive,
    /// `logs` or `pilots`.
    top: &'static str,
    study: StudyName,
    inside: &'a Path,
}

impl<'a> Archived<'a> {
    fn at(collection: &'a Collection, path: &'a Path) -> Result<Option<Self>> {
        let split = |top| {
            let mut parts = path.strip_prefix(collection.path(top)).ok()?.components();
            let study: StudyName = parts.next()?.as_os_str().to_str()?.parse().ok()?;
            Some((top, study, parts.as_path()))
        };
        let Some((top, study, inside)) = [LOGS, PILOTS].into_iter().find_map(split) else {
            return Ok(None);
        };
        let Some(archive) = Archive::read(collection, &study)? else { return Ok(None) };
        Ok(Some(Self { repo: collection.repo()?, archive, top, study, inside }))
    }

    /// Git fails where it lacks an object, so its error gives way to one that says how to get it.
    fn ask<T>(&self, ask: fn(&Archive, &Repo, &str, &Path) -> Result<T>) -> Result<T> {
        ask(&self.archive, self.repo, self.top, self.inside)
            .map_err(|_| Archive::not_here(self.repo, &self.study))
    }

    fn is_blanked(&self, collection: &Collection) -> Result<bool> {
        let path = format!("{}/{}/{}", self.top, self.study, self.inside.display());
        let withdrawal = Withdrawal::read(collection, &self.study)?;
        Ok(withdrawal.is_some_and(|withdrawal| withdrawal.blanked.contains_key(&path)))
    }
}
