//! The Hugging Face hub, and the cache that its other clients share.

mod download;
mod remote;

use std::path::PathBuf;

use crate::base::files;
use crate::error::{Error, IoContext, Result};
use remote::Remote;

pub struct Hub {
    cache: PathBuf,
    /// `None` under `HF_HUB_OFFLINE`.
    remote: Option<Remote>,
}

/// One commit of one model.
pub struct Snapshot<'a> {
    hub: &'a Hub,
    id: &'a str,
    commit: String,
    /// `None` if the hub is not to be asked, or could not be reached.
    remote: Option<&'a Remote>,
}

impl Hub {
    pub fn from_environment() -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let folder = |name| variable(name).map(|path| files::expand_home(&path));
        let home = folder("HF_HOME").or_else(|| Some(files::cache_folder()?.join("huggingface")));
        let cache =
            folder("HF_HUB_CACHE").or_else(|| Some(home?.join("hub"))).ok_or_else(|| {
                Error::new("there is no home folder to keep the model in").help("set HF_HOME")
            })?;
        let offline = variable("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        let remote = (!offline).then(|| Remote::new(variable("HF_ENDPOINT"), variable("HF_TOKEN")));
        Ok(Self { cache, remote })
    }

    /// The commit that `revision` names. `witness` is a file that every model has.
    pub fn snapshot<'a>(
        &'a self,
        id: &'a str,
        revision: &str,
        witness: &str,
    ) -> Result<Snapshot<'a>> {
        let at = |commit, remote| Snapshot { hub: self, id, commit, remote };
        let reference = self.repository(id).join("refs").join(revision);
        let cached = Some(revision.to_owned())
            .filter(|revision| remote::is_commit(revision))
            .or_else(|| Some(files::read_text(&reference).ok()?.trim().to_owned()))
            .filter(|commit| remote::is_commit(commit))
            .filter(|commit| at(commit.clone(), None).folder().join(witness).is_file());
        let Some(remote) = &self.remote else {
            return cached.map(|commit| at(commit, None)).ok_or_else(|| {
                Error::new(format!(
                    "the model `{id}` is not in the cache, and HF_HUB_OFFLINE is set"
                ))
                .at(&self.cache)
                .help("unset HF_HUB_OFFLINE to download it")
            });
        };
        if cached.as_deref() == Some(revision) {
            return Ok(at(revision.to_owned(), Some(remote)));
        }
        match (remote.describe(id, revision, witness), cached) {
            (Ok(Ok(file)), _) => {
                if file.commit != revision {
                    files::write_atomically(&reference, &file.commit)?;
                }
                Ok(at(file.commit, Some(remote)))
            }
            (Ok(Err(_)), _) => Err(Error::new(format!(
                "the hub has no model `{id}` with a {witness} at `{revision}`"
            ))
            .help(
                "check the spelling; a model in a folder is named by its path from the collection",
            )),
            (Err(_), Some(commit)) => Ok(at(commit, None)),
            (Err(error), None) => Err(error),
        }
    }

    pub fn cached_snapshots(&self, id: &str) -> Result<Vec<PathBuf>> {
        let snapshots = self.repository(id).join("snapshots");
        Ok(files::names_in(&snapshots)?.iter().map(|commit| snapshots.join(commit)).collect())
    }

    fn repository(&self, id: &str) -> PathBuf {
        self.cache.join(folder_name(id))
    }
}

fn folder_name(id: &str) -> String {
    format!("models--{}", id.replace('/', "--"))
}

impl Snapshot<'_> {
    pub fn folder(&self) -> PathBuf {
        self.hub.repository(self.id).join("snapshots").join(&self.commit)
    }

    /// Puts a file in [`Snapshot::folder`], and says whether the model has it.
    pub fn fetch(&self, name: &str) -> Result<bool> {
        let (repository, link) = (self.hub.repository(self.id), self.folder().join(name));
        let known_absent = repository.join(".no_exist").join(&self.commit).join(name);
        let Some(remote) = self.remote.filter(|_| !link.is_file() && !known_absent.exists()) else {
            return Ok(link.is_file());
        };
        let file = match remote.describe(self.id, &self.commit, name)? {
            Ok(file) => file,
            Err(absent) if absent.is_certain => {
                return files::write_atomically(&known_absent, "").map(|()| false);
            }
            Err(_) => return Ok(false),
        };

        let locks = self.hub.cache.join(".locks").join(folder_name(self.id));
        for folder in [&locks, &repository.join("blobs"), &self.folder()] {
            files::create_folder(folder)?;
        }
        // The shards of one study start together, and only one of them should download.
        let lock_path = locks.join(format!("{}.lock", file.checksum));
        let lock = std::fs::File::create(&lock_path).cannot("write", &lock_path)?;
        lock.lock().cannot("lock", &lock_path)?;
        let blob = repository.join("blobs").join(&file.checksum);
        if !blob.is_file() {
            download::save(remote, &file, &blob)?;
        }
        if !link.is_file() {
            let _ = std::fs::remove_file(&link);
            std::os::unix::fs::symlink(format!("../../blobs/{}", file.checksum), &link)
                .cannot("write", &link)?;
        }
        Ok(true)
    }
}
