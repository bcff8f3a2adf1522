//! Keeping secrets out of logs.
//!
//! A redacted patch is what gets graded, so everything here errs towards leaving code alone unless
//! the text is known to be a secret.

mod environment;
mod passages;
mod person;
mod secrets;
mod spellings;

pub use environment::{find_secret, tokens_in};

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use crate::base::files::Tree;
use passages::Passages;
use person::Person;
use secrets::Secrets;

/// Stands for a passage that may not be copied.
const WITHHELD: &str = "[WITHHELD]";

/// A stretch of the input, and what stands in its place.
type Edit = (Range<usize>, &'static str);

pub struct Redacted<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Whether a withheld passage was blanked.
    pub blanked: bool,
}

#[derive(Clone)]
pub struct Redactor {
    secrets: Secrets,
    person: Person,
    passages: Passages,
}

impl Redactor {
    /// Redacts these exact values, the user's own keys, known shapes of keys, and the names of the
    /// user, their home and their machine.
    pub fn new(secrets: &[String]) -> Self {
        Self {
            secrets: Secrets::new(secrets).and_the_users(),
            person: Person::current(),
            passages: Passages::default(),
        }
    }

    /// Also blanks passages of these files, which may not be copied.
    pub fn withholding(mut self, trees: &[&Tree]) -> Self {
        let entries = trees.iter().flat_map(|tree| tree.iter());
        entries.for_each(|(_, entry)| self.passages.add(&entry.bytes));
        self
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        }
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.bytes_since(bytes, &[]).bytes
    }

    /// Redacts a changed file, but leaves what only looks private and was already in `original`,
    /// such as the made-up key in a task's fixture.
    pub fn bytes_since<'a>(&self, bytes: &'a [u8], original: &[u8]) -> Redacted<'a> {
        let mut edits = secrets::shapes(bytes);
        edits.extend(self.person.find(bytes));
        edits.extend(self.passages.find(bytes));
        if !original.is_empty() {
            let mut is_old = HashMap::new();
            edits.retain(|(range, _)| {
                let found = &bytes[range.clone()];
                !*is_old.entry(found).or_insert_with(|| holds(original, found))
            });
        }
        edits.extend(self.secrets.find(bytes));
        let blanked = edits.iter().any(|(_, replacement)| *replacement == WITHHELD);
        Redacted { bytes: apply(bytes, edits), blanked }
    }

    /// Redacts every string, keys included.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.text(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.json(field));
                if fields.keys().any(|key| matches!(self.text(key), Cow::Owned(_))) {
                    let old = std::mem::take(fields).into_iter();
                    fields.extend(old.map(|(key, field)| (self.text(&key).into_owned(), field)));
                }
            }
            _ => {}
        }
    }
}

/// The line of the first text that has the shape of a well-known key, whoever it belongs to.
pub fn line_with_a_key(bytes: &[u8]) -> Option<usize> {
    secrets::shapes(bytes).first().map(|(place, _)| line_at(bytes, place.start))
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    bytes[..offset].iter().filter(|byte| **byte == b'\n').count() + 1
}

fn holds(haystack: &[u8], needle: &[u8]) -> bool {
    haystack.windows(needle.len().max(1)).any(|window| window == needle)
}

/// Makes the edits. Those that overlap become one, so that no part of a secret is left.
fn apply(bytes: &[u8], mut edits: Vec<Edit>) -> Cow<'_, [u8]> {
    if edits.is_empty() {
        return bytes.into();
    }
    edits.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut redacted, mut done) = (Vec::with_capacity(bytes.len()), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            redacted.extend(&bytes[done..range.start]);
            redacted.extend(replacement.bytes());
        }
        // A blanked passage keeps its line breaks, so that `lines_added` stays right.
        if replacement == WITHHELD {
            let removed = &bytes[done.clamp(range.start, range.end)..range.end];
            redacted.extend(removed.iter().filter(|byte| **byte == b'\n'));
        }
        done = done.max(range.end);
    }
    redacted.extend(&bytes[done..]);
    redacted.into()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn is_whole_word(bytes: &[u8], range: &Range<usize>) -> bool {
    let neighbours = [bytes[..range.start].last(), bytes.get(range.end)];
    !neighbours.into_iter().flatten().any(|byte| is_word_byte(*byte))
}

#[cfg(test)]
mod tests;
