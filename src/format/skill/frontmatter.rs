//! The YAML at the top of `SKILL.md`, and the ways in which real files depart from it.

use std::ops::Range;
use std::path::Path;

use serde_yaml::Value;

use crate::base::files::yaml::Document;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Absent,
    Valid,
    /// Not YAML only because a value with `: ` in it has no quotes, which every agent forgives.
    UnquotedColon,
    /// Not YAML for another reason, such as an unclosed quote. Some agents drop the skill.
    Invalid,
}

/// A top-level key and everything indented below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub key: String,
    /// The value as text. A list or a mapping is given as it was written.
    pub value: String,
    /// The key's line in the file, counted from 1.
    pub line: usize,
    /// Where the value is written, from just after the colon.
    pub written: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frontmatter {
    pub syntax: Syntax,
    /// Whether the file opens with a byte-order mark, with or without frontmatter after it.
    pub has_bom: bool,
    pub fields: Vec<Field>,
    /// Its bytes in the text, with both `---` lines.
    pub length: usize,
}

impl Frontmatter {
    /// Reads the frontmatter of `text`, which has `\n` line ends and no byte-order mark.
    pub fn parse(text: &str, has_bom: bool) -> Self {
        let Some((yaml, length)) = locate(text) else {
            return Self { syntax: Syntax::Absent, has_bom, fields: Vec::new(), length: 0 };
        };
        let mut fields = split_fields(text, yaml.clone());
        let whole = parse(&text[yaml]).filter(|value| value.is_mapping() || value.is_null());
        let mut syntax = match whole {
            Some(_) => Syntax::Valid,
            None => Syntax::Invalid,
        };
        let mut faults = Vec::new();
        for field in &mut fields {
            let written = &text[field.written.clone()];
            let alone = || Some(parse(&format!("key:{written}\n"))?.get("key")?.clone());
            field.value = match whole
                .as_ref()
                .and_then(|whole| whole.get(&field.key).cloned())
                .or_else(alone)
            {
                Some(Value::String(value)) => value.trim().to_owned(),
                Some(Value::Null) => String::new(),
                Some(Value::Bool(value)) => value.to_string(),
                Some(_) => written.trim().to_owned(),
                None => {
                    let raw = written.split_whitespace().collect::<Vec<_>>().join(" ");
                    faults.push(
                        raw.starts_with(char::is_alphanumeric)
                            && (raw.contains(": ") || raw.ends_with(':')),
                    );
                    raw
                }
            };
        }
        if whole.is_none() && !faults.is_empty() && faults.iter().all(|is_colon| *is_colon) {
            syntax = Syntax::UnquotedColon;
        }
        Self { syntax, has_bom, fields, length }
    }

    /// The value of a top-level key, unless it is empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.field(key).map(|field| field.value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.key == key)
    }
}

fn parse(yaml: &str) -> Option<Value> {
    Document { path: Path::new(super::MAIN_FILE), text: yaml }.parse().ok()
}

/// The YAML between two `---` lines at the very top, and where the body starts.
fn locate(text: &str) -> Option<(Range<usize>, usize)> {
    let mut lines = text.split_inclusive('\n');
    let start = lines.next().filter(|line| line.trim_end() == "---")?.len();
    let mut end = start;
    for line in lines {
        if line.trim_end() == "---" {
            return Some((start..end, end + line.len()));
        }
        end += line.len();
    }
    None
}

fn split_fields(text: &str, yaml: Range<usize>) -> Vec<Field> {
    let (mut fields, mut start) = (Vec::<Field>::new(), yaml.start);
    for (index, line) in text[yaml].split_inclusive('\n').enumerate() {
        let end = start + line.trim_end().len();
        let key = line
            .split_once(':')
            .filter(|(key, rest)| is_key(key) && rest.starts_with(char::is_whitespace));
        match (key, fields.last_mut()) {
            (Some((key, _)), _) => fields.push(Field {
                key: key.trim_matches(['"', '\'', ' ']).to_owned(),
                value: String::new(),
                line: index + 2,
                written: start + key.len() + 1..end,
            }),
            (None, Some(field)) if end > start && !line.starts_with('#') => field.written.end = end,
            (None, _) => {}
        }
        start += line.len();
    }
    fields
}

fn is_key(text: &str) -> bool {
    let key = text.trim_end().trim_matches(['"', '\'']);
    key.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}
