//! A plugin's hooks, and the text that they put before the model.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::files::{self, Tree};
use crate::error::{Error, Result};

pub const HOOKS_FILE: &str = "hooks/hooks.json";
/// Tells a hook where its plugin is installed.
pub const ROOT_VARIABLE: &str = "CLAUDE_PLUGIN_ROOT";

/// The events at which plain output reaches the model. At the others it has to be JSON.
const SPEAKING_EVENTS: [&str; 2] = ["SessionStart", "UserPromptSubmit"];

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// The plugin's file that declares it.
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    pub event: String,
    #[serde(skip)]
    pub matcher: Option<String>,
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// A line for the shell, or a program if there are `args`. A hook that asks a model or a server has none.
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    /// In seconds.
    pub timeout: Option<f64>,
    #[serde(default, rename = "async")]
    is_async: bool,
    #[serde(default)]
    async_rewake: bool,
}

/// What one hook put before the model when the study was registered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HookText {
    pub event: String,
    /// Empty if it gave none.
    pub text: String,
    /// Whether it came as `additionalContext`, which the agent introduces in other words than plain output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_json: bool,
}

impl Hook {
    /// Whether the agent goes on without waiting for it.
    pub fn is_in_background(&self) -> bool {
        self.is_async || self.async_rewake
    }

    /// Whether it fires before the agent has done anything, so that there is nothing for it to block.
    pub fn opens_a_turn(&self) -> bool {
        SPEAKING_EVENTS.contains(&self.event.as_str())
    }

    /// The plugin's files that its command names.
    fn named_files(&self) -> impl Iterator<Item = &str> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = format!(r#"\$\{{?{ROOT_VARIABLE}\}}?"?/([\w./-]+)(?:["'\s]|$)"#);
            Regex::new(&pattern).expect("a valid pattern")
        });
        let words = self.command.iter().chain(self.args.iter().flatten());
        // A command that looks before it runs a file, or writes one, may rightly name one that is absent.
        let plain = words.filter(|line| !line.contains(['>', '[', '|', ';']));
        plain.flat_map(|line| PATH.captures_iter(line)).map(|found| found.extract::<1>().1[0])
    }
}

impl HookText {
    /// The part of a hook's output that reaches the model.
    pub fn of(event: &str, stdout: &str) -> Self {
        let json: Option<Map<String, Value>> = serde_json::from_str(stdout).ok();
        let text = match &json {
            Some(json) => {
                json.get("hookSpecificOutput").and_then(|own| own["additionalContext"].as_str())
            }
            None => SPEAKING_EVENTS.contains(&event).then_some(stdout.trim()),
        };
        let text = text.unwrap_or_default().to_owned();
        Self { event: event.to_owned(), is_json: json.is_some() && !text.is_empty(), text }
    }

    /// What a hook prints to give `text` in the way that this one gave its own.
    pub fn output_for(&self, text: &str) -> String {
        let own = json!({"hookEventName": self.event, "additionalContext": text});
        if self.is_json {
            files::json::pretty(&json!({"hookSpecificOutput": own}))
        } else {
            text.into()
        }
    }

    /// Whether the two are of much the same length: within a quarter, or 80 characters.
    pub fn is_about_as_long_as(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.text.chars().count(), other.text.chars().count());
        ours.abs_diff(theirs) <= (ours / 4).max(80)
    }
}

/// The hooks that `file` declares, from an object with a list for each event.
pub(super) fn read(file: &str, events: Map<String, Value>, files: &Tree) -> Result<Vec<Hook>> {
    #[derive(Deserialize)]
    struct Group {
        matcher: Option<String>,
        hooks: Vec<Hook>,
    }

    let mut hooks = Vec::new();
    for (event, groups) in events.into_iter().filter(|(key, _)| key.starts_with(char::is_uppercase))
    {
        let groups: Vec<Group> = serde_json::from_value(groups).map_err(|cause| {
            Error::new(format!("`{event}` is not a list of hooks: {cause}")).at(file).help(format!(
                r#"write `"{event}": [{{"hooks": [{{"type": "command", "command": "..."}}]}}]`"#
            ))
        })?;
        for Group { matcher, hooks: group } in groups {
            let place = |hook| Hook {
                file: file.into(),
                event: event.clone(),
                matcher: matcher.clone(),
                ..hook
            };
            hooks.extend(group.into_iter().map(place));
        }
    }
    for hook in &hooks {
        let is_absent = |path: &&str| {
            let path = files::normalise(Path::new(path)).to_string_lossy().into_owned();
            !path.is_empty() && files.get(&path).is_none() && files.below(&path).is_empty()
        };
        if let Some(path) = hook.named_files().find(is_absent) {
            return Err(Error::new(format!(
                "the {} hook runs `{path}`, which is not in the plugin",
                hook.event
            ))
            .at(file)
            .help("add that file, commit it if git ignores it, or fix the hook's command"));
        }
    }
    Ok(hooks)
}
