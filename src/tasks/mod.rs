//! Checking, drafting, importing and mining tasks.

pub mod check;
pub mod generate;
pub mod import;
pub mod mine;
pub mod starter;

use std::collections::BTreeSet;

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::base::files::{Entry, Tree};
use crate::format::task::DraftFrom;

/// The part of task.toml that sugarpill writes.
#[derive(Default, Serialize)]
struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<AgentSettings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<TaskOrigin>,
    metadata: Metadata,
}

#[derive(Serialize)]
struct TaskOrigin {
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<String>,
    commit: String,
}

#[derive(Serialize)]
struct AgentSettings {
    timeout_sec: f64,
}

#[derive(Default, Serialize)]
struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    written_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drafted_from: Option<DraftFrom>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    imported_from: Option<String>,
    /// The commit that a mined task was made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    mined_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    written: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    assertions: Vec<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    keep_folders: BTreeSet<String>,
    /// Marks a Dockerfile as a file for the agent to work on, and not as the task's container.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    plain_environment: bool,
}

impl Settings {
    /// Adds task.toml to a task's other files.
    fn add_to(mut self, files: &mut Tree) {
        self.metadata.plain_environment = crate::format::task::container_file(files).is_some();
        let text =
            toml::to_string_pretty(&self).expect("tables of strings and numbers are valid TOML");
        files.insert(crate::format::task::CONFIG, Entry::file(text));
    }
}

/// Makes a folder name from a task's title. Gives `fallback` if no usable name is left.
fn task_name(title: &str, fallback: &str) -> String {
    const MAX_BYTES: usize = 60;
    let slug = crate::base::text::slug(&without_accents(title));
    match slug[..slug.len().min(MAX_BYTES)].trim_end_matches('-') {
        "" | crate::format::task::TESTS => fallback.to_owned(),
        name => name.to_owned(),
    }
}

/// Writes `Crème` as `creme`, and spells out the Latin letters that are more than an accent.
fn without_accents(title: &str) -> String {
    const LETTERS: [(char, &str); 9] = [
        ('ß', "ss"),
        ('æ', "ae"),
        ('œ', "oe"),
        ('ø', "o"),
        ('ł', "l"),
        ('đ', "d"),
        ('ð', "d"),
        ('þ', "th"),
        ('ı', "i"),
    ];
    let plain: String = title.to_lowercase().nfkd().filter(|c| !is_combining_mark(*c)).collect();
    LETTERS.iter().fold(plain, |text, (letter, spelt)| text.replace(*letter, spelt))
}
