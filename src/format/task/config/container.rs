//! The keys of task.toml that say what a task runs in. A value that cannot be read gets a note.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::expand;
use crate::format::task::{ContainerSettings, Resources};
use crate::format::versions::Version;

/// The settings, with a note for each one that has no effect.
pub fn settings(
    file: &Table,
    version: Version,
    is_offline: bool,
    notes: &mut Vec<String>,
) -> ContainerSettings {
    let mut keys = Keys { file, notes };
    let user = |value: &Value| match value {
        Value::String(name) => Some(name.clone()),
        other => Some(other.as_integer()?.to_string()),
    };
    ContainerSettings {
        cpus: keys.read("environment", "cpus", "2", positive),
        agent_user: keys.read("agent", "user", "\"root\"", user),
        grader_user: keys.read("verifier", "user", "\"root\"", user),
        is_offline,
        follows_harbor: version.follows_harbor,
        variables: keys.variables("environment"),
        solution_variables: keys.variables("solution"),
    }
}

pub fn resources(
    file: &Table,
    version: Version,
    has_container: bool,
    notes: &mut Vec<String>,
) -> Resources {
    let mut keys = Keys { file, notes };
    let mut size = |name: &str, is_read: bool| {
        if !is_read {
            return None;
        }
        let number = |value: &Value| Some(positive(value)? as u64);
        let megabytes = keys.read("environment", &format!("{name}_mb"), "2048", number);
        megabytes.or(keys.read("environment", name, "\"2G\"", size_mb))
    };
    Resources {
        memory_mb: size("memory", has_container || version.follows_harbor),
        storage_mb: size("storage", version.follows_harbor),
    }
}

/// A setting of Harbor's that changes what the grader sees, and that sugarpill cannot honour.
pub fn unhonoured(file: &Table) -> Option<&'static str> {
    let get = |table: &str, key: &str| file.get(table)?.get(key);
    let is = |table, key, word: &str| {
        get(table, key).and_then(Value::as_str).is_some_and(|text| text.eq_ignore_ascii_case(word))
    };
    let collects =
        get("verifier", "collect").and_then(Value::as_array).is_some_and(|all| !all.is_empty());
    let settings = [
        (
            get("environment", "healthcheck").is_some(),
            "a server that runs throughout (`environment.healthcheck`)",
        ),
        (get("verifier", "environment").is_some(), "a separate verifier (`verifier.environment`)"),
        (
            is("verifier", "environment_mode", "separate"),
            "a separate verifier (`verifier.environment_mode`)",
        ),
        (collects, "commands before the grader (`verifier.collect`)"),
        (is("environment", "os", "windows"), "Windows (`environment.os`)"),
        (get("environment", "tpu").is_some(), "a TPU (`environment.tpu`)"),
    ];
    settings.into_iter().find(|(is_set, _)| *is_set).map(|(_, setting)| setting)
}

struct Keys<'a> {
    file: &'a Table,
    notes: &'a mut Vec<String>,
}

impl Keys<'_> {
    fn read<T>(
        &mut self,
        table: &str,
        key: &str,
        example: &str,
        parse: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let parsed = parse(self.file.get(table)?.get(key)?);
        if parsed.is_none() {
            self.notes
                .push(format!("`{table}.{key}` is not read: write a value such as {example}"));
        }
        parsed
    }

    fn variables(&mut self, table: &str) -> BTreeMap<String, String> {
        let given =
            self.read(table, "env", "{NAME = \"value\"}", |value| value.as_table().cloned());
        let mut variables = BTreeMap::new();
        for (name, value) in given.unwrap_or_default() {
            match expand(&value.as_str().map_or(value.to_string(), str::to_owned)) {
                Some(value) => drop(variables.insert(name, value)),
                None => self.notes.push(unset(table, &name)),
            }
        }
        variables
    }
}

/// The note for a variable that asks for one of the user's.
pub fn unset(table: &str, name: &str) -> String {
    format!("`{table}.env.{name}` is left unset, since a task gets none of your variables")
}

fn positive(value: &Value) -> Option<f64> {
    let number = value.as_float().or(value.as_integer().map(|whole| whole as f64))?;
    (number > 0.0 && number.is_finite()).then_some(number)
}

/// A size such as `2G` or `512m`.
fn size_mb(value: &Value) -> Option<u64> {
    let text = value.as_str()?.trim().to_uppercase();
    let text = text.trim_end_matches(['B', 'I']);
    let (number, factor) =
        text.strip_suffix('G').zip(Some(1024.0)).or(text.strip_suffix('M').zip(Some(1.0)))?;
    Some((positive(&Value::Float(number.trim().parse().ok()?))? * factor) as u64)
}
