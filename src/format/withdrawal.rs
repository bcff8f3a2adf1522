//! `<study>.withdrawn`: the public record of a retired study, or of files blanked after a leak.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::files::{self, Digest};
use crate::error::Result;
use crate::format::collection::{Collection, PREREGISTRATIONS};
use crate::format::study::StudyName;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withdrawal {
    version: u32,
    /// A retired study admits nothing, for good. One that only has blanked files keeps its receipt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retired: Option<Retirement>,
    /// Files that were emptied, by their path in the collection.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub blanked: BTreeMap<String, Blanked>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retirement {
    pub reason: String,
    /// Kept here so that the attempt counts even if its logs are never committed.
    pub had_runs: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blanked {
    /// The digest of the bytes that were there.
    pub digest: Digest,
    pub reason: String,
}

impl Default for Withdrawal {
    fn default() -> Self {
        Self { version: VERSION, retired: None, blanked: BTreeMap::new() }
    }
}

impl Withdrawal {
    /// The record's path in the collection.
    pub fn file(study: &StudyName) -> String {
        format!("{PREREGISTRATIONS}/{study}.withdrawn")
    }

    pub fn read(collection: &Collection, study: &StudyName) -> Result<Option<Self>> {
        let path = collection.path(Self::file(study));
        if !path.exists() {
            return Ok(None);
        }
        Self::parse(&files::read(&path)?).map(Some).map_err(|error| error.at(path))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        files::json::parse_versioned(bytes, "withdrawal", VERSION)
    }

    pub fn write(&self, collection: &Collection, study: &StudyName) -> Result<()> {
        collection.guard(PREREGISTRATIONS)?;
        files::write_atomically(&collection.path(Self::file(study)), files::json::pretty(self))
    }
}
