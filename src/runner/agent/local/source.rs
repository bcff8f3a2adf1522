//! Where a model's files are: in a folder, or on the Hugging Face hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::DEFAULT_MODEL;
use super::hub::Hub;
use super::model::Config;
use crate::base::files::{self, Digest};
use crate::error::{Error, Result};

const DEFAULT_REVISION: &str = "a10cc1512eabd3dde888204e902eca88bddb4951";

pub const CONFIG: &str = "config.json";
pub const GENERATION_CONFIG: &str = "generation_config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub const CHAT_TEMPLATE: &str = "chat_template.jinja";
const WEIGHTS: &str = "model.safetensors";
const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

#[derive(Debug, PartialEq)]
pub enum ModelSource {
    Folder(PathBuf),
    Hub { id: String, revision: String },
}

impl ModelSource {
    /// A folder that exists wins over a hub id that is spelt the same.
    pub fn parse(model: &str, collection_root: &Path) -> Result<Self> {
        let folder = collection_root.join(files::expand_home(model));
        if folder.is_dir() {
            return Ok(Self::Folder(folder));
        }
        let usual = if model == DEFAULT_MODEL { DEFAULT_REVISION } else { "main" };
        let (id, revision) = model.split_once('@').unwrap_or((model, usual));
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if id.split('/').count() == 2 && id.split('/').chain(revision.split('/')).all(is_plain) {
            return Ok(Self::Hub { id: id.into(), revision: revision.into() });
        }
        Err(Error::new(format!("the model `{model}` is neither a folder nor a Hugging Face id"))
            .help(format!(
                "name a folder that holds {CONFIG} and {WEIGHTS}, or an id such as `{DEFAULT_MODEL}`"
            )))
    }

    pub fn files(&self) -> Result<ModelFiles> {
        match self {
            Self::Folder(folder) => ModelFiles::in_folder(folder),
            Self::Hub { id, revision } => {
                let hub = Hub::from_environment()?;
                let snapshot = hub.snapshot(id, revision, CONFIG)?;
                ModelFiles::gather(&snapshot.folder(), |name| snapshot.fetch(name))
            }
        }
    }

    /// The files that have exactly these digests.
    pub fn pinned_files(&self, pins: &BTreeMap<String, Digest>) -> Result<ModelFiles> {
        // The branch may have moved on since registration, while the cache still has what was pinned.
        if let Self::Hub { id, .. } = self {
            for folder in Hub::from_environment()?.cached_snapshots(id)? {
                let cached = ModelFiles::in_folder(&folder);
                if let Ok(files) = cached.and_then(|files| files.matching(pins)) {
                    return Ok(files);
                }
            }
        }
        self.files()?.matching(pins)
    }
}

/// Every file that decides what a model says.
pub struct ModelFiles {
    pub folder: PathBuf,
    names: BTreeSet<String>,
}

impl ModelFiles {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Self::gather(folder, |name| Ok(folder.join(name).is_file()))
    }

    /// `fetch` puts a file in the folder, and says whether the model has it.
    fn gather(folder: &Path, fetch: impl Fn(&str) -> Result<bool>) -> Result<Self> {
        let mut files = Self { folder: folder.to_owned(), names: BTreeSet::new() };
        let mut take = |name: &str| {
            let found = fetch(name)?;
            files.names.extend(found.then(|| name.to_owned()));
            Ok::<_, Error>(found)
        };
        let missing = |name: &str| {
            Error::new(format!("the model has no {name}"))
                .at(folder)
                .help("use a chat model in the Transformers format, with safetensors weights")
        };
        for name in [CONFIG, TOKENIZER_CONFIG, TOKENIZER] {
            take(name)?.then_some(()).ok_or_else(|| missing(name))?;
            if name == CONFIG {
                // Refused now, before gigabytes are downloaded for nothing.
                Config::read(folder)?;
            }
        }
        take(GENERATION_CONFIG)?;
        take(CHAT_TEMPLATE)?;
        if !take(WEIGHTS)? {
            take(WEIGHTS_INDEX)?.then_some(()).ok_or_else(|| missing(WEIGHTS))?;
            for shard in shards(&folder.join(WEIGHTS_INDEX))? {
                take(&shard)?.then_some(()).ok_or_else(|| missing(&shard))?;
            }
        }
        Ok(files)
    }

    /// The path of a file that not every model has.
    pub fn optional(&self, name: &str) -> Option<PathBuf> {
        self.names.contains(name).then(|| self.folder.join(name))
    }

    pub fn weights(&self) -> Vec<PathBuf> {
        let names = self.names.iter().filter(|name| name.ends_with(".safetensors"));
        names.map(|name| self.folder.join(name)).collect()
    }

    pub fn digests(&self) -> Result<BTreeMap<String, Digest>> {
        let digest = |name: &String| Ok((name.clone(), Digest::of_file(&self.folder.join(name))?));
        self.names.iter().map(digest).collect()
    }

    fn matching(self, pins: &BTreeMap<String, Digest>) -> Result<Self> {
        let digests = self.digests()?;
        let mut names = pins.keys().chain(digests.keys());
        match names.find(|name| pins.get(*name) != digests.get(*name)) {
            None => Ok(self),
            Some(name) => Err(Error::new(format!(
                "the model's {name} is not as it was when the study was registered"
            ))
            .at(&self.folder)
            .help(
                "restore the registered files (delete a damaged download to fetch it again), or register a new study",
            )),
        }
    }
}

fn shards(index: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }

    let shards: BTreeSet<String> = read_json::<Index>(index)?.weight_map.into_values().collect();
    let is_plain = |name: &String| {
        name.ends_with(".safetensors")
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match shards.iter().find(|name| !is_plain(name)) {
        Some(name) => Err(damaged(index, format!("`{name}` is no safetensors file beside it"))),
        None => Ok(shards),
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&files::read_text(path)?)
        .map_err(|cause| damaged(path, &cause).line(cause.line()))
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot be read as part of a model: {cause}"))
        .at(path)
        .help("download or export the model again")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(model: &str) -> Result<ModelSource> {
        ModelSource::parse(model, Path::new("/nonexistent"))
    }

    #[test]
    fn only_the_default_model_is_pinned_unless_a_revision_is_given() {
        let hub = |id: &str, revision: &str| ModelSource::Hub {
            id: id.into(),
            revision: revision.into(),
        };
        assert_eq!(parse(DEFAULT_MODEL), Ok(hub(DEFAULT_MODEL, DEFAULT_REVISION)));
        assert_eq!(parse("a/b"), Ok(hub("a/b", "main")));
        assert_eq!(parse("a/b@refs/pr/1"), Ok(hub("a/b", "refs/pr/1")));
    }

    #[test]
    fn an_id_cannot_lead_out_of_the_cache() {
        for model in ["../b", "a/b@../../c", "a/b@", "a/b/c", "a", "a/b?c"] {
            assert!(parse(model).is_err(), "{model}");
        }
    }
}
