//! `<study>.archived`: the record of logs that have left the working tree, and that the history keeps.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{ErrorCode, ObjectType, Oid};
use serde::{Deserialize, Serialize};

use super::JOURNAL;
use crate::base::files::{self, Digest};
use crate::base::git::{Repo, trees};
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LOGS, PILOTS, PREREGISTRATIONS};
use crate::format::study::StudyName;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    version: u32,
    /// The study's folder in `logs/`.
    logs: TreeId,
    /// Its folder in `pilots/`, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pilots: Option<TreeId>,
    /// The digest of each journal, by file name. The journals in turn pin every run.
    journals: BTreeMap<String, Digest>,
}

/// Git's id of a folder. Unlike a commit's, it survives a rebase and a move of the collection.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct TreeId(Oid);

impl TryFrom<String> for TreeId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let id = text.parse::<Oid>().ok().filter(|id| id.to_string() == text);
        id.map(Self).ok_or_else(|| "a folder's id is not one of git's".to_owned())
    }
}

impl From<TreeId> for String {
    fn from(TreeId(id): TreeId) -> Self {
        id.to_string()
    }
}

impl Archive {
    /// The record's path in the collection.
    pub fn file(study: &StudyName) -> String {
        format!("{PREREGISTRATIONS}/{study}.archived")
    }

    pub fn exists(collection: &Collection, study: &StudyName) -> bool {
        collection.path(Self::file(study)).exists()
    }

    pub fn read(collection: &Collection, study: &StudyName) -> Result<Option<Self>> {
        if !Self::exists(collection, study) {
            return Ok(None);
        }
        let path = collection.path(Self::file(study));
        Self::parse(&files::read(&path)?).map(Some).map_err(|error| error.at(path))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        files::json::parse_versioned(bytes, "record of archived logs", VERSION)
    }

    /// The record of a study's logs as HEAD has them, if it has any.
    pub fn of_head(repo: &Repo, study: &StudyName) -> Result<Option<Self>> {
        let Some(head) = repo.head()? else { return Ok(None) };
        let folder = |path: String| -> Result<Option<TreeId>> {
            let entry = repo.entry(&head, &path)?.filter(|it| it.kind() == Some(ObjectType::Tree));
            Ok(entry.map(|entry| TreeId(entry.id())))
        };
        let Some(logs) = folder(study.logs_folder())? else { return Ok(None) };
        let pilots = folder(study.pilots_folder())?;
        let mut archive = Self { version: VERSION, logs, pilots, journals: BTreeMap::new() };
        archive.journals = archive.digest_journals(repo)?;
        Ok(Some(archive))
    }

    pub fn write(&self, collection: &Collection, study: &StudyName) -> Result<()> {
        collection.guard(PREREGISTRATIONS)?;
        files::write_atomically(&collection.path(Self::file(study)), files::json::pretty(self))
    }

    /// Git's id of the folder that was in `logs/`.
    pub fn logs_id(&self) -> Oid {
        self.logs.0
    }

    /// The id of each folder, with the name of the one that held it: `logs` or `pilots`.
    pub fn folders(&self) -> impl Iterator<Item = (&'static str, Oid)> {
        let folders = [(LOGS, Some(self.logs)), (PILOTS, self.pilots)];
        folders.into_iter().filter_map(|(top, id)| Some((top, id?.0)))
    }

    /// Fails unless this clone has every archived file. A shallow or partial one may not.
    pub fn check_is_fetched(&self, repo: &Repo, study: &StudyName) -> Result<()> {
        let store = repo.git.odb()?;
        for (_, id) in self.folders() {
            let blobs = trees::blobs(&repo.git, id);
            if !blobs.is_ok_and(|blobs| blobs.iter().all(|(.., blob)| store.exists(*blob))) {
                return Err(Self::not_here(repo, study));
            }
        }
        Ok(())
    }

    /// Says that the repository lacks a study's archived logs, and how to get them.
    pub(super) fn not_here(repo: &Repo, study: &StudyName) -> Error {
        let fault = format!("the logs of `{study}` are archived in the history");
        let (lack, help) = if repo.git.is_shallow() {
            (
                "which this shallow clone lacks",
                "run `git fetch --unshallow`; in GitHub Actions, give actions/checkout `fetch-depth: 0`".into(),
            )
        } else if trees::is_partial_clone(&repo.git) {
            ("which this partial clone lacks", "clone again without `--filter`".into())
        } else {
            ("which has lost them", format!("`sugarpill verify {study}` says what to do"))
        };
        Error::new(format!("{fault}, {lack}")).help(help)
    }

    /// Whether the archived journals are the ones whose digests are recorded.
    pub fn has_its_journals(&self, repo: &Repo) -> Result<bool> {
        Ok(self.digest_journals(repo)? == self.journals)
    }

    fn digest_journals(&self, repo: &Repo) -> Result<BTreeMap<String, Digest>> {
        let mut digests = BTreeMap::new();
        for name in self.names_in(repo, LOGS, Path::new(JOURNAL))? {
            let bytes = self.bytes(repo, LOGS, &Path::new(JOURNAL).join(&name))?;
            digests.extend(bytes.map(|bytes| (name, Digest::of(bytes))));
        }
        Ok(digests)
    }

    /// The bytes of the file at `path` in the study's folder of `top`, which is `logs` or `pilots`.
    pub fn bytes(&self, repo: &Repo, top: &str, path: &Path) -> Result<Option<Vec<u8>>> {
        self.folder(top).map_or(Ok(None), |id| repo.file_in(id, path))
    }

    fn folder(&self, top: &str) -> Option<Oid> {
        self.folders().find(|(name, _)| *name == top).map(|(_, id)| id)
    }

    /// Like [`files::names_in`], for a folder that is given as in [`Archive::bytes`].
    pub(super) fn names_in(&self, repo: &Repo, top: &str, path: &Path) -> Result<Vec<String>> {
        let Some((id, ObjectType::Tree)) = self.entry(repo, top, path)? else {
            return Ok(Vec::new());
        };
        let folder = repo.git.find_tree(id)?;
        let names = folder.iter().map(|it| String::from_utf8_lossy(it.name_bytes()).into_owned());
        Ok(names.filter(|name| !name.starts_with('.')).collect())
    }

    pub(super) fn entry(
        &self,
        repo: &Repo,
        top: &str,
        path: &Path,
    ) -> Result<Option<(Oid, ObjectType)>> {
        let Some(id) = self.folder(top) else { return Ok(None) };
        let folder = repo.git.find_tree(id)?;
        if path.as_os_str().is_empty() {
            return Ok(Some((id, ObjectType::Tree)));
        }
        match folder.get_path(path) {
            Ok(entry) => Ok(entry.kind().map(|kind| (entry.id(), kind))),
            Err(cause) if cause.code() == ErrorCode::NotFound => Ok(None),
            Err(cause) => Err(cause.into()),
        }
    }
}
