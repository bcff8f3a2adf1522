//! A plugin's hooks, and the text that they put before the model.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::files::{self, Tree};
use crate::error::{Error, Result};
use crate::format::study::terms::AgentKind;

pub const HOOKS_FILE: &str = "hooks/hooks.json";
/// Tells a hook where its plugin is installed.
pub const ROOT_VARIABLE: &str = "CLAUDE_PLUGIN_ROOT";

/// The longest text of a hook that the model gets whole: in characters for Claude Code, and in bytes
/// for Codex, which reckons four to each of 2,500 tokens.
pub const LONGEST_SHOWN: usize = 10_000;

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
            _ if Self::why_dropped(event, stdout, AgentKind::ClaudeCode).is_some() => None,
            Some(json) => {
                json.get("hookSpecificOutput").and_then(|own| own["additionalContext"].as_str())
            }
            None => SPEAKING_EVENTS.contains(&event).then_some(stdout.trim()),
        };
        let text = text.unwrap_or_default().to_owned();
        Self { event: event.to_owned(), is_json: json.is_some() && !text.is_empty(), text }
    }

    /// Why an agent would throw a hook's output away as faulty, if it would.
    pub fn why_dropped(event: &str, stdout: &str, agent: AgentKind) -> Option<String> {
        let stdout = stdout.trim();
        let cause = match serde_json::from_str::<Map<String, Value>>(stdout) {
            Ok(json) => {
                let is_for_another = json.get("hookSpecificOutput")?["hookEventName"] != event;
                return is_for_another
                    .then(|| format!("JSON whose `hookEventName` is not \"{event}\""));
            }
            Err(cause) => cause,
        };
        let is_taken_for_json = if agent == AgentKind::Codex {
            stdout.starts_with(['{', '['])
        } else {
            let mut values = serde_json::Deserializer::from_str(stdout).into_iter::<Value>();
            stdout.starts_with('{') && stdout.ends_with('}') && values.any(|value| value.is_err())
        };
        is_taken_for_json
            .then(|| format!("what looks like JSON and is not a valid object ({cause})"))
    }

    /// Whether an agent shows the model only part of a hook's text, and saves the rest to a file.
    pub fn is_cut_short(text: &str, agent: AgentKind) -> bool {
        let length =
            if agent == AgentKind::Codex { text.len() } else { text.encode_utf16().count() };
        length > LONGEST_SHOWN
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

    /// Whether placebos of this text are a match for one that a hook `gave` in a run: that is within
    /// a quarter of its length, or 80 characters. Nothing is a match for a text where this has none.
    pub fn matches(&self, gave: &str) -> bool {
        let (ours, theirs) = (self.text.chars().count(), gave.chars().count());
        ours.abs_diff(theirs) <= if ours == 0 { 0 } else { (ours / 4).max(80) }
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
