//! JSON that other tools wrote: unknown fields are ignored, and a missing number is never 0.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::base::files;
use crate::base::json::Loose;
use crate::error::{Error, Result};

/// A parsed value takes about 100 bytes, however short it is in the file.
const MAX_VALUES: usize = 16_000_000;

/// Every document in the text: one, or one a line.
pub fn parse(text: &str) -> Result<Vec<Value>> {
    if has_more_values(text, MAX_VALUES) {
        return Err(Error::new("holds more than the limit of 16,000,000 values")
            .help("split it by model, or save the runs as CSV"));
    }
    let documents =
        |text: &str| serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>();
    documents(text).or_else(|_| documents(&without_python_numbers(text))).map_err(|cause| {
        Error::new(format!("is not valid JSON: {cause}"))
            .line(cause.line())
            .help("export the results again")
    })
}

/// Whether JSON has more than `limit` values, by the commas and brackets outside its strings.
fn has_more_values(text: &str, limit: usize) -> bool {
    let mut values = 0;
    let mut in_string = false;
    let mut bytes = text.bytes();
    while text.len() > limit && values <= limit {
        match bytes.next() {
            None => break,
            Some(b'\\') => _ = bytes.next(),
            Some(b'"') => in_string = !in_string,
            Some(b',' | b'[' | b'{') if !in_string => values += 1,
            Some(_) => {}
        }
    }
    values > limit
}

/// The first document in a file.
pub fn read(path: &Path) -> Result<Value> {
    let documents = parse(&files::read_text(path)?).map_err(|error| error.at(path))?;
    let empty = || Error::new("is empty").at(path).help("export the results again");
    documents.into_iter().next().ok_or_else(empty)
}

/// Replaces with null the `NaN` and `Infinity` that Python writes for statistics that do not exist.
fn without_python_numbers(text: &str) -> String {
    static STRING_OR_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|NaN|-?Infinity"#).expect("a valid pattern")
    });
    let replaced = |found: &Captures| {
        if found[0].starts_with('"') { found[0].to_owned() } else { "null".to_owned() }
    };
    STRING_OR_NUMBER.replace_all(text, replaced).into_owned()
}

pub fn trial(value: &Value) -> Option<u32> {
    value.number().and_then(whole)
}

pub fn whole(number: f64) -> Option<u32> {
    (f64::from(number as u32) == number).then_some(number as u32)
}

/// The text of a field that no run can do without.
pub fn required(object: &Value, key: &str, owner: &str) -> Result<String> {
    object[key].label().ok_or_else(|| {
        Error::new(format!("{owner} has no `{key}`")).help("export the results again")
    })
}

/// Gives each task a name of its own, though two may have the same title.
#[derive(Default)]
pub struct TaskNames {
    by_key: HashMap<String, String>,
    taken: HashSet<String>,
}

impl TaskNames {
    pub fn of(&mut self, key: String, title: String) -> &str {
        self.by_key.entry(key).or_insert_with(|| {
            let mut name = title;
            while !self.taken.insert(name.clone()) {
                name = format!("{name} #{}", self.taken.len() + 1);
            }
            name
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_in_strings_are_not_values() {
        assert!(super::has_more_values("[1, 2, 3, 4]", 3));
        assert!(!super::has_more_values(r#"["a, \", b, c, d", 2, 3]"#, 3));
    }
}
