//! A study's name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::text;

/// A name that is safe in a path, a URL and a shell on every system.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct StudyName(String);

impl StudyName {
    /// A name for a study of `skill` that is not among those `taken`.
    pub fn free_for(skill: &str, taken: &[Self]) -> Self {
        let slug = text::slug(skill);
        let stem = if slug.is_empty() { "skill" } else { &slug[..slug.len().min(70)] };
        let is_taken = |name: &str| taken.iter().any(|study| study.0.eq_ignore_ascii_case(name));
        Self(text::free_name(stem, is_taken))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the two names would be one file where letter case is ignored.
    pub fn is_like(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

/// Whether a study or an arm may have this name.
pub(super) fn is_plain(name: &str) -> bool {
    name.len() <= 80
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && ![".", ".yaml", ".yml", ".lock", ".notice", ".withdrawn"]
            .iter()
            .any(|end| name.ends_with(end))
}

impl FromStr for StudyName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if is_plain(name) {
            return Ok(Self(name.to_owned()));
        }
        let example =
            Some(text::slug(name)).filter(|slug| is_plain(slug)).unwrap_or("release-notes".into());
        Err(format!(
            "`{name}` cannot name a study; use up to 80 letters, digits and hyphens, as in `{example}`"
        ))
    }
}

impl TryFrom<String> for StudyName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for StudyName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}
