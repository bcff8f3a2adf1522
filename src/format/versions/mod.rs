//! The versions of the format, a file each. Other code asks a version for a field, and never which it is.

mod definition;
mod v1;
mod v2;

pub use definition::{AttemptMatching, Definition, GraderInput, RuleVersion, Seeds};

use std::fmt;
use std::ops::Deref;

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
    pub const CURRENT: Self = Self::V2;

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
        match self {
            Self::V1 => &v1::DEFINITION,
            Self::V2 => &v2::DEFINITION,
        }
    }

    /// Whether it is the one that new studies have.
    pub fn is_current(self) -> bool {
        self.last_release.is_none()
    }

    pub fn is_first(&self) -> bool {
        *self == Self::V1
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
