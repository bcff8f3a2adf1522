//! `marketplace.json`, which lists a repository's plugins.

use std::path::Path;

use serde_json::Value;

use crate::base::files;
use crate::base::json::Loose;

pub const FILE: &str = ".claude-plugin/marketplace.json";
/// The keys of an entry that name its parts, or hold them.
const PARTS: [&str; 5] = ["skills", "commands", "agents", "hooks", "mcpServers"];

/// One of the marketplace's plugins.
pub struct Listed {
    pub entry: Value,
    /// The folder that its paths start from, if it lies in this repository.
    pub source: Option<String>,
}

/// The plugins in the file's text. A broken file lists none, since the skills can still be found.
pub fn plugins(text: &str) -> Vec<Listed> {
    let marketplace: Value = serde_json::from_str(text).unwrap_or_default();
    let source = |written: &str| match written.starts_with('.') {
        true => joined("", written),
        false => joined(marketplace.text("/metadata/pluginRoot"), written),
    };
    let listed = |entry: &Value| Listed {
        entry: entry.clone(),
        source: entry["source"].as_str().map(source),
    };
    marketplace["plugins"].items().iter().map(listed).collect()
}

impl Listed {
    pub fn parts(&self) -> Vec<(&str, &Value)> {
        self.entry.fields().filter(|(key, _)| PARTS.contains(key)).collect()
    }

    /// The files and folders that its parts name.
    pub fn paths(&self) -> Vec<&str> {
        let values = self.parts().into_iter().flat_map(|(_, it)| it.items().iter().chain([it]));
        values.filter_map(Value::as_str).collect()
    }
}

/// A path that a manifest gives from `folder`, without its `.` and `..`.
pub fn joined(folder: &str, path: &str) -> String {
    files::normalise(&Path::new(folder).join(path)).to_string_lossy().into_owned()
}
