//! What this machine remembers of a study between two commands.

use serde::{Deserialize, Serialize};
use serde_yaml::Mapping;

use crate::base::files::{self, Digest};
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::study::StudyName;
use crate::format::task::DraftFrom;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The keys that the user chose by flags, which a repeat need not give again.
    pub chosen: Mapping,
    /// Present until the study's tasks have been drafted.
    pub drafting: Option<Drafting>,
    /// Whether tasks that passed without the skill have had their one replacement.
    pub has_replaced: bool,
    /// A digest of each thing that the user said yes to.
    pub agreed: Vec<Digest>,
}

#[derive(Serialize, Deserialize)]
pub struct Drafting {
    /// As the claim names it.
    pub suite: String,
    pub from: DraftFrom,
}

impl Notes {
    /// Notes that cannot be read count as none: at worst a question is asked again.
    pub fn read(collection: &Collection, study: &StudyName) -> Self {
        let text = files::read_text(&collection.local_path(LocalState::Notes).join(study.as_str()));
        text.ok().and_then(|text| serde_yaml::from_str(&text).ok()).unwrap_or_default()
    }

    pub fn update(
        collection: &Collection,
        study: &StudyName,
        change: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let mut notes = Self::read(collection, study);
        change(&mut notes);
        let text = serde_yaml::to_string(&notes).map_err(|cause| Error::new(cause.to_string()))?;
        let folder = collection.local_state(LocalState::Notes)?;
        files::write_atomically(&folder.join(study.as_str()), text)
    }
}
