//! The versions of the format that this release reads.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::files::yaml::{self, Document};
use crate::error::{Error, Result};

/// The version of a claim, of its lock, or of a policy.
///
/// A study's version picks its rule, the derivation of its runs, its placebos and its schedule.
/// What a version means never changes once it is released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub enum Version {
    /// Also what a file means that names no version.
    #[default]
    V1 = 1,
    V2 = 2,
}

impl Version {
    pub const NEWEST: Self = Self::V2;

    /// The version that a claim or a policy names. It is read before the rest, since a newer
    /// format would otherwise be reported as a heap of unknown keys.
    pub fn of(document: &Document) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            #[serde(deserialize_with = "yaml::number")]
            version: u32,
        }

        // Any other fault is reported when the whole file is parsed.
        let Ok(Header { version }) = document.parse() else { return Ok(Self::V1) };
        Self::try_from(version).map_err(|fault| {
            let fix = format!("write `version: {}`, or upgrade sugarpill", Self::NEWEST);
            document.blame(&["version"], Error::new(fault).help(fix))
        })
    }

    /// The looks of a claim that names none.
    pub fn default_looks(self) -> u32 {
        if self == Self::V1 { 1 } else { self.most_looks() }
    }

    pub fn most_looks(self) -> u32 {
        if self == Self::V1 { 5 } else { 20 }
    }

    pub fn is_first(&self) -> bool {
        *self == Self::V1
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        match number {
            1 => Ok(Self::V1),
            2 => Ok(Self::V2),
            _ => Err(format!("this release reads versions 1 and 2, not {number}")),
        }
    }
}

impl From<Version> for u32 {
    fn from(version: Version) -> Self {
        version as Self
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        u32::from(*self).fmt(f)
    }
}
