//! `git.json`: what an agent did to its repository, from which the grader's is made again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::text::keywords;
use crate::error::Result;

/// The ids in it are those of the agent's own repository.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GitRecord {
    pub version: u32,
    /// Whether the agent removed or ruined its repository. The grader then gets an empty one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
    /// The branch or the commit that is checked out, if that has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// Each ref that was made or moved, with its object, and each one deleted, with none.
    pub refs: BTreeMap<String, Option<String>>,
    /// The commits named here that the task started with.
    pub start: BTreeMap<String, StartingCommit>,
    /// Parents come before their children.
    pub commits: Vec<Commit>,
    /// The annotated tags.
    pub tags: Vec<Tag>,
    /// How the index differs from the commit that is checked out.
    pub staged: Changes,
}

/// Identifies a commit that setup.sh makes with another id each time, since the id covers the date.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StartingCommit {
    pub tree: String,
    /// The digest of its message.
    pub message: files::Digest,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub author: Person,
    pub committer: Person,
    pub message: String,
    /// How it differs from its first parent.
    pub files: Changes,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tag {
    pub id: String,
    pub name: String,
    pub commit: String,
    pub tagger: Person,
    pub message: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub name: String,
    pub email: String,
    pub time: i64,
    pub offset_minutes: i32,
}

/// Files by their path. A deleted file is `None`.
pub type Changes = BTreeMap<String, Option<File>>;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub mode: FileMode,
    #[serde(flatten)]
    pub content: Content,
}

keywords! {
    pub enum FileMode {
        File = "file",
        Executable = "executable",
        Link = "link",
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    Base64(String),
    SameAs(Version),
}

keywords! {
    /// A version of a file that the grader has anyway.
    pub enum Version {
        Start = "start",
        Work = "work",
    }
}

impl GitRecord {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        files::json::parse_versioned(bytes, "record of git", super::VERSION)
    }

    /// The file's bytes, which are empty if the agent did nothing to its repository.
    pub fn to_bytes(&self) -> Vec<u8> {
        let is_untouched = *self == Self { version: self.version, ..Self::default() };
        if is_untouched { Vec::new() } else { files::json::pretty(self).into() }
    }
}
