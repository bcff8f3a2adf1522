//! The versions of the format, a file each. Other code asks a version for a field, and never which it is.

mod definition;
mod v1;
mod v2;
mod v3;

pub use definition::{AttemptMatching, Definition, GraderInput, RuleVersion, Seeds};

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::base::files::yaml::{self, Document};
use crate::error::{Error, Result};

/// Oldest first.
const ALL: [Version; 3] =
    [Version(&v1::DEFINITION), Version(&v2::DEFINITION), Version(&v3::DEFINITION)];

/// The version of a claim, of a lock or of a policy. It cannot be compared: ask it for a field.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Version(&'static Definition);

impl Version {
    pub const CURRENT: Self = ALL[ALL.len() - 1];

    /// The version of a lock's terms that name none.
    pub(super) fn of_unmarked_terms() -> Self {
        ALL[0]
    }

    /// The version that a claim or a policy names, or else the current one. It is read before
    /// the rest, since a newer format would otherwise be reported as a heap of unknown keys.
    pub fn named_in(document: &Document) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            #[serde(deserialize_with = "yaml::number")]
            version: u32,
        }

        // Any other fault is reported when the whole file is parsed.
        let Ok(Header { version }) = document.parse() else { return Ok(Self::CURRENT) };
        Self::try_from(version).map_err(|fault| {
            let fix = format!("write `version: {}`, or upgrade sugarpill", Self::CURRENT);
            document.blame(&["version"], Error::new(fault).help(fix))
        })
    }

    pub const fn definition(self) -> &'static Definition {
        self.0
    }

    /// Whether it is the one that new studies have.
    pub fn is_current(self) -> bool {
        self.last_release.is_none()
    }
}

impl Deref for Version {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        self.definition()
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        let known = ALL.into_iter().find(|version| version.number == number);
        known.ok_or_else(|| {
            format!("this release reads versions 1 to {}, not {number}", Self::CURRENT)
        })
    }
}

impl From<Version> for u32 {
    fn from(version: Version) -> Self {
        version.number
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.number.fmt(f)
    }
}
