//! Retires a study or blanks a leaked file, and publishes the reason.

use std::path::{Path, PathBuf};

use super::archive;
use crate::base::files::{self, Digest};
use crate::error::{Error, IoContext, Result};
use crate::format::collection::Collection;
use crate::format::log::{RECORD, Run, storage};
use crate::format::study::StudyName;
use crate::format::withdrawal::{Blanked, Retirement, Withdrawal};
use crate::history::order::{self, History};
use crate::receipt::verify::{Options, Verifier};

pub struct Withdrawn {
    pub study: StudyName,
    pub record: Withdrawal,
    /// The files that were just blanked, relative to the collection.
    pub blanked: Vec<String>,
    /// Whether the history still holds the bytes of any of them.
    pub in_history: bool,
    /// Whether the logs were archived, and are back in the working tree.
    pub brought_back: bool,
}

/// Retires the study, or with `leaked` files blanks those. Nothing is written unless all of it can be.
pub fn withdraw(
    collection: &Collection,
    typed: &str,
    reason: &str,
    leaked: &[PathBuf],
) -> Result<Withdrawn> {
    let reason = reason.trim().to_owned();
    if reason.is_empty() {
        return Err(Error::new("a withdrawal needs a reason, which is published")
            .help("give one with `--reason`"));
    }
    let repo = collection.repo()?;
    let study =
        Verifier::new(collection, &History::read(repo)?, &Options::default()).find(typed)?;
    let mut record = Withdrawal::read(collection, &study)?.unwrap_or_default();
    if leaked.is_empty() && record.retired.is_none() {
        record.retired = Some(Retirement {
            reason: reason.clone(),
            had_runs: order::has_runs(collection, &study)?,
        });
    }
    let (mut blanked, mut in_history) = (Vec::new(), false);
    for typed in leaked {
        let path = locate(collection, &study, typed)?;
        let digest = match collection.path(&path) {
            file if file.exists() => Digest::of_file(&file)?,
            archived => Digest::of(storage::read(collection, &archived)?),
        };
        if record.retired.is_none() && !record.blanked.contains_key(&path) {
            check_spares_receipt(collection, &study, &path, digest)
                .map_err(|error| error.at(typed))?;
        }
        in_history |=
            repo.head()?.map(|head| repo.entry(&head, &path)).transpose()?.flatten().is_some();
        record.blanked.entry(path.clone()).or_insert(Blanked { digest, reason: reason.clone() });
        blanked.push(path);
    }
    let brought_back = !blanked.is_empty() && archive::bring_back(collection, &study)?;
    // The record goes first, so that a crash leaves no blank file unexplained.
    record.write(collection, &study)?;
    blanked.iter().try_for_each(|path| files::write_atomically(&collection.path(path), ""))?;
    Ok(Withdrawn { study, record, blanked, in_history: in_history || brought_back, brought_back })
}

/// Finds a file of the study by a path from the current folder, the collection or the study's logs.
fn locate(collection: &Collection, study: &StudyName, typed: &Path) -> Result<String> {
    let places = [
        std::path::absolute(typed).cannot("find", typed)?,
        collection.path(typed),
        collection.path(study.logs_folder()).join(typed),
    ];
    let mut found = &places[0];
    for place in places.iter().rev() {
        if storage::has(collection, &files::normalise(place))? {
            found = place;
        }
    }
    let plain = files::normalise(found);
    let is_archived = !found.exists() && storage::read(collection, &plain).is_ok();
    let real = if is_archived { plain } else { found.canonicalize().cannot("find", typed)? };
    let folders = [
        study.logs_folder(),
        study.pilots_folder(),
        study.copies_folder(),
        study.placebos_folder(),
    ];
    let relative = real.strip_prefix(collection.root()).ok().filter(|path| {
        (is_archived || real.is_file()) && folders.iter().any(|folder| path.starts_with(folder))
    });
    relative.and_then(Path::to_str).map(str::to_owned).ok_or_else(|| {
        Error::new(format!("is not a file of the study `{study}`"))
            .at(typed)
            .help(format!("name a file below {}", folders.join(", ")))
    })
}

/// Refuses to blank a file that the receipt needs: any whose digest is not in its run's record.
fn check_spares_receipt(
    collection: &Collection,
    study: &StudyName,
    path: &str,
    digest: Digest,
) -> Result<()> {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let is_logged = [study.logs_folder(), study.pilots_folder()]
        .iter()
        .any(|logs| Path::new(folder).starts_with(logs));
    let run = storage::read(collection, &collection.path(folder).join(RECORD))
        .and_then(|bytes| Run::parse(&bytes))
        .ok()
        .filter(|_| is_logged);
    match run.as_ref().and_then(|run| run.files.get(name)) {
        Some(logged) if *logged == digest => Ok(()),
        Some(_) => Err(Error::new("was edited after its run, so its digest is not the logged one")
            .help("restore it with `git restore`, then blank it")),
        None => Err(Error::new("no receipt can stand without this file").help(format!(
            "first retire the study with `sugarpill withdraw {study} --reason ...`, then blank it"
        ))),
    }
}
