//! Lenient reading of an eval's keys, which remembers what was read so that the rest can be named.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use crate::base::files;
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::skill::evals;

/// A JSON or YAML document.
pub struct Parsed {
    value: Value,
    /// The addresses of the values that were read.
    read: RefCell<HashSet<*const Value>>,
}

/// A value in a document. It is blank where a key is missing.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    value: &'a Value,
    document: &'a Parsed,
}

impl Parsed {
    pub fn new(value: Value) -> Self {
        Self { value, read: RefCell::default() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        evals::parse(path, &files::read_text(path)?).map(Self::new)
    }

    pub fn root(&self) -> Node<'_> {
        Node { value: &self.value, document: self }
    }
}

impl<'a> Node<'a> {
    /// The value of a key, in any letter case.
    pub fn get(self, key: &str) -> Self {
        self.to(evals::field(self.value, key))
    }

    /// The first of these keys that has a value.
    pub fn any(self, keys: &[&str]) -> Self {
        let mut values = keys.iter().map(|key| self.get(key));
        values.find(|node| node.exists()).unwrap_or(self.to(&Value::Null))
    }

    /// This value, or `other` if it is blank.
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// The node of another value of the same document.
    pub fn to(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    pub fn exists(self) -> bool {
        !evals::is_blank(self.value)
    }

    /// The value, which does not count as read.
    pub fn peek(self) -> &'a Value {
        self.value
    }

    /// The value, which counts as read with all that is in it.
    pub fn take(self) -> &'a Value {
        self.document.read.borrow_mut().insert(self.value);
        self.value
    }

    /// A text that is not empty, or a number as text.
    pub fn text(self) -> Option<String> {
        let text = match self.value {
            Value::String(text) if !text.is_empty() => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        self.take();
        Some(text)
    }

    pub fn number(self) -> Option<f64> {
        self.value.number().inspect(|_| _ = self.take())
    }

    pub fn flag(self) -> Option<bool> {
        let spelt = || self.value.as_str()?.to_lowercase().parse().ok();
        self.value.as_bool().or_else(spelt).inspect(|_| _ = self.take())
    }

    /// The items of a list. Any other value is a list of one.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = self.value.as_array().map_or(std::slice::from_ref(self.value), Vec::as_slice);
        items.iter().map(move |item| self.to(item)).filter(|item| item.exists())
    }

    pub fn texts(self) -> Vec<String> {
        self.items().filter_map(Self::text).collect()
    }

    pub fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.value.fields().map(move |(key, value)| (key, self.to(value)))
    }

    /// Its `type`, in lower case and with hyphens between the words.
    pub fn kind(self) -> String {
        self.get("type").text().unwrap_or_default().trim().to_lowercase().replace(['_', ' '], "-")
    }

    /// The keys below it that have a value and were not read, such as `setup.env`.
    pub fn unread(self) -> Vec<String> {
        let mut keys = Vec::new();
        self.collect_unread("", &mut keys);
        let mut seen = HashSet::new();
        keys.retain(|key| !key.is_empty() && seen.insert(key.clone()));
        keys
    }

    /// Gives whether any of it was read. Of a key that was not read at all, only that is named.
    fn collect_unread(self, path: &str, keys: &mut Vec<String>) -> bool {
        if self.document.read.borrow().contains(&std::ptr::from_ref(self.value)) {
            return true;
        }
        let before = keys.len();
        let mut is_read = false;
        for item in self.value.items().iter().filter(|item| !evals::is_blank(item)) {
            is_read |= self.to(item).collect_unread(path, keys);
        }
        for (key, value) in self.fields().filter(|(_, value)| value.exists()) {
            let path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            is_read |= value.collect_unread(&path, keys);
        }
        if !is_read && !path.is_empty() {
            keys.truncate(before);
            keys.push(path.to_owned());
        }
        is_read
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_was_not_read_is_named_at_its_outermost_key() {
        let document = Parsed::new(json!({
            "Expected-Output": "a",
            "setup": {"files": [{"path": "a", "mode": 1}, {"path": "b", "mode": 1}], "env": {"A": 1}},
            "timeout": {"soft": 1},
            "tags": [],
        }));
        let root = document.root();
        assert_eq!(root.get("expected_output").text().unwrap(), "a");
        assert_eq!(root.get("timeout").number(), None);
        let files = root.get("setup").get("files").items();
        assert_eq!(files.filter_map(|file| file.get("path").text()).count(), 2);

        assert_eq!(root.unread(), ["setup.files.mode", "setup.env", "timeout"]);
    }
}
