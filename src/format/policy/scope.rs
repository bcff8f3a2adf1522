//! The policy's `skills` and `minor_edits`: which skills are gated, and how far they may be edited.

use std::fmt;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Deserializer};

use crate::base::files::yaml;
use crate::format::collection::SKILLS;
use crate::format::skill::MAIN_FILE;

/// One line of `skills`: a glob from the top of the repository, which excludes if it starts with `!`.
#[derive(Clone, Debug)]
pub struct SkillGlob {
    written: String,
    matcher: GlobMatcher,
    /// Whether it starts at the collection's folder instead, wherever that lies.
    starts_at_collection: bool,
}

impl SkillGlob {
    /// The collection's own `skills/`.
    pub(super) fn own_folder() -> Self {
        Self { starts_at_collection: true, ..SKILLS.parse().expect("a plain name is a glob") }
    }

    /// The glob from the top of the repository, for a collection at `Repo::prefix`.
    pub fn for_collection(&self, prefix: &str) -> Self {
        if !self.starts_at_collection {
            return self.clone();
        }
        let written = format!("./{}{}", globset::escape(prefix), self.written);
        written.parse().unwrap_or_else(|_| self.clone())
    }

    pub fn excludes(&self) -> bool {
        self.written.starts_with('!')
    }

    /// Whether it matches a skill's path, its `SKILL.md`, or a folder above it.
    pub fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let main_file =
            if path.is_empty() { MAIN_FILE.into() } else { format!("{path}/{MAIN_FILE}") };
        folders.chain([path, &main_file]).any(|path| self.matcher.is_match(path))
    }

    /// Whether it asks for this lone file by its ending, as `rules/*.md` does.
    pub fn names_file(&self, path: &str) -> bool {
        let ending = path.rfind('.').map(|dot| &path[dot..]);
        ending.is_some_and(|ending| self.written.ends_with(ending)) && self.matcher.is_match(path)
    }
}

impl FromStr for SkillGlob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let written = text.trim().to_owned();
        let glob = written.strip_prefix('!').unwrap_or(&written);
        let glob = glob.trim_start_matches("./").trim_matches('/');
        if glob.is_empty() || glob.split('/').any(|part| part == "..") {
            return Err(format!(
                "`{text}` is not a path in the repository; write a glob from its top, in quotes, \
                 such as \"plugins/*/skills/*\" or \"!**/fixtures/**\""
            ));
        }
        // Some systems ignore letter case, so another spelling must not escape the gate.
        let built = GlobBuilder::new(if glob == "." { MAIN_FILE } else { glob })
            .literal_separator(true)
            .case_insensitive(!written.starts_with('!'))
            .build()
            .map_err(|cause| {
                format!("`{text}` is not a glob: {}; write one such as \"skills/*\"", cause.kind())
            })?;
        Ok(Self { matcher: built.compile_matcher(), written, starts_at_collection: false })
    }
}

impl PartialEq for SkillGlob {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written && self.starts_at_collection == other.starts_at_collection
    }
}

impl fmt::Display for SkillGlob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl<'de> Deserialize<'de> for SkillGlob {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        yaml::from_scalar(from)
    }
}

/// A share of a file's words, in per cent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share(f64);

impl Share {
    /// The most that an edit can be. Beyond it, the skill is replaced.
    pub const HALF: Self = Self(50.0);

    /// How many of a file's words may differ.
    pub fn of(self, words: usize) -> usize {
        (words as f64 * self.0 / 100.0 + 1e-9) as usize
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
        number.filter(|number| (0.0..=Self::HALF.0).contains(number)).map(Self).ok_or_else(|| {
            format!("`{text}` is not a share from 0% to 50%; write it with its sign, as in `2%`")
        })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

impl<'de> Deserialize<'de> for Share {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        yaml::from_scalar(from)
    }
}
