//! Which parts of a plugin each agent loads. A plugin is a folder in Claude Code's format.

use serde_json::Value;

use crate::base::files::Tree;
use crate::base::json::Loose;
use crate::format::skill::plugin::HookText;

/// Part of the path of a plugin's files. They are in the run's home, at one path for all arms.
pub const PLUGIN_FOLDER: &str = "plugins/cache/local";

/// What one of a plugin's hooks printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookOutput {
    /// Such as `SessionStart`. Codex does not tell it.
    pub event: Option<String>,
    pub stdout: String,
}

impl HookOutput {
    /// The text that it put before the model. Codex logs only that, and Claude Code all that was printed.
    pub fn text(&self) -> String {
        match &self.event {
            Some(event) => HookText::of(event, &self.stdout).text,
            None => self.stdout.trim().to_owned(),
        }
    }

    /// Whether it has text for the model, and is not only a decision in JSON.
    pub fn has_text(&self) -> bool {
        !self.text().is_empty()
    }
}

/// The name that comes before its skills' names, as in `name:skill`. It is safe as a folder's name.
pub(super) fn name(files: &Tree) -> String {
    let manifest = files.get(".claude-plugin/plugin.json").and_then(|entry| entry.text());
    let manifest = manifest.map(|text| text.trim_start_matches('\u{feff}'));
    let manifest: Value = serde_json::from_str(manifest.unwrap_or_default()).unwrap_or_default();
    let is_plain = |name: &String| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    manifest["name"].label().filter(is_plain).unwrap_or("plugin".into())
}
