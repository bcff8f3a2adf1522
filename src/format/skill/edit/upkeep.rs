//! The values that may change freely: a skill's or a plugin's version and its licence.
//!
//! An agent that opens the file reads them too. So only a value that is short enough to be a version
//! or a licence is free.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::format::skill::{Field, Frontmatter, Syntax};

const METADATA: &str = "metadata";
const FREE_KEYS: [&str; 3] = ["version", "license", "licence"];
const MAX_VERSION_BYTES: usize = 40;
const MAX_LICENCE_BYTES: usize = 80;
/// The files in which agents and installers look for a version.
const MANIFESTS: [&str; 5] =
    ["plugin.json", "marketplace.json", "gemini-extension.json", "package.json", "metadata.json"];

/// A key and its value within `metadata`, whether that is a block or is written in braces.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"[\s{,]["']?(version|licen[sc]e)["']?: *("[^"\n]*"|'[^'\n]*'|[^,}#\n]*)"#;
    Regex::new(pattern).expect("a valid pattern")
});

fn is_free(key: &str, value: &str) -> bool {
    let value = value.trim();
    match key {
        "version" => value.len() <= MAX_VERSION_BYTES && !value.contains(char::is_whitespace),
        _ => FREE_KEYS.contains(&key) && value.len() <= MAX_LICENCE_BYTES && !value.contains('\n'),
    }
}

/// A file's frontmatter without its version and licence.
pub struct Head {
    pub fixed: Fixed,
    /// What is written under `metadata`.
    pub metadata: String,
}

/// The part of a frontmatter that no minor edit changes.
#[derive(PartialEq)]
pub struct Fixed {
    text: String,
    /// How an agent reads it. A stray quote in a free value can change that.
    values: Vec<String>,
    syntax: Syntax,
}

impl Head {
    /// Splits a text into its frontmatter and its body.
    pub fn split(text: &str) -> (Self, &str) {
        let Frontmatter { syntax, fields, length, .. } = Frontmatter::parse(text, false);
        let mut fixed = Fixed { text: String::new(), values: Vec::new(), syntax };
        let mut metadata = String::new();
        let mut copied = 0;
        for Field { key, value, written, .. } in fields {
            let as_written = &text[written.clone()];
            // A comment after the value stays.
            let (own, comment) = match as_written.split_once(" #") {
                Some(parts) if key != METADATA => parts,
                _ => (as_written, ""),
            };
            if key == METADATA {
                metadata += &ENTRY.replace_all(own, |found: &regex::Captures| {
                    if is_free(&found[1], &found[2]) { " " } else { &found[0] }.to_owned()
                });
            } else if !is_free(&key, own) {
                fixed.values.push(value);
                continue;
            }
            let line_start = text[..written.start].rfind('\n').map_or(0, |end| end + 1);
            fixed.text += &text[copied..line_start];
            fixed.text += comment;
            copied = text[written.end..].find('\n').map_or(length, |end| written.end + end + 1);
        }
        fixed.text += &text[copied..length];
        (Self { fixed, metadata }, &text[length..])
    }

    pub fn metadata_words(&self) -> Vec<&str> {
        let words = self.metadata.split(|c: char| c.is_whitespace() || "{},".contains(c));
        words.filter(|word| !word.is_empty()).collect()
    }
}

/// Whether a file is a manifest, of which two texts differ only in versions and licences.
pub fn is_same_manifest(path: &str, old: &str, new: &str) -> bool {
    let parse = |text| serde_json::from_str(text).ok().map(without_free_values);
    MANIFESTS.contains(&path.rsplit('/').next().unwrap_or(path))
        && parse(old).is_some_and(|old| Some(old) == parse(new))
}

fn without_free_values(mut manifest: Value) -> Value {
    let Some(fields) = manifest.as_object_mut() else { return manifest };
    fields.retain(|key, value| !value.as_str().is_some_and(|value| is_free(key, value)));
    for (key, value) in fields {
        match (key.as_str(), value) {
            (METADATA, value) => *value = without_free_values(value.take()),
            ("plugins", Value::Array(plugins)) => {
                plugins.iter_mut().for_each(|it| *it = without_free_values(it.take()));
            }
            _ => {}
        }
    }
    manifest
}
