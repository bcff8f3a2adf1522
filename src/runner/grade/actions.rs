//! `actions.jsonl`: an agent's tool calls, as its grader gets them.
//!
//! A call that loads or reads the arm is left out, by one rule for every arm, so that the grader cannot
//! tell the arms apart.

use serde::Serialize;

use crate::format::skill::MAIN_FILE;
use crate::format::study::Lock;
use crate::format::study::terms::Delivery;
use crate::format::transcript::{self, Event, SKILL_TOOLS, Subject};
use crate::runner::agent::{self, PLUGIN_FOLDER};
use crate::runner::shell_line;

#[derive(Default, Serialize)]
struct Action<'a> {
    tool: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
    /// What the agent was told when it stopped to ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    /// A tool without an exit code has 0, or 1 if it failed. A call that was cut off has none.
    exit_code: Option<i32>,
}

impl Action<'_> {
    fn line(&self) -> String {
        serde_json::to_string(self).expect("an action has only string keys") + "\n"
    }
}

/// The actions of a run.
pub fn of(lock: &Lock, events: &[Event]) -> String {
    let layout = agent::layout(lock.terms.agent.kind());
    let has_rules =
        lock.arms.iter().any(|arm| arm.delivery.unwrap_or(lock.terms.delivery) == Delivery::Rules);
    let mut arm_places = vec![layout.skills_folder, PLUGIN_FOLDER, MAIN_FILE];
    arm_places.extend(has_rules.then_some(layout.rules_file));
    listed(events, &arm_places)
}

/// A command or a path that holds one of `arm_places` is about the arm.
fn listed(events: &[Event], arm_places: &[&str]) -> String {
    let is_about_arm = |text: &str| arm_places.iter().any(|place| text.contains(place));
    let mut lines = String::new();
    for (index, event) in events.iter().enumerate() {
        let (tool, input) = match event {
            Event::ToolCall { tool, input } if !SKILL_TOOLS.contains(&tool.as_str()) => {
                (tool.as_str(), input)
            }
            Event::Reply { text } => {
                lines += &Action { tool: "reply", text: Some(text), ..Action::default() }.line();
                continue;
            }
            _ => continue,
        };
        let exit_code = match events.get(index + 1) {
            Some(Event::ToolResult { exit_code, failed, .. }) => {
                exit_code.or(Some(i32::from(*failed)))
            }
            _ => None,
        };
        let action = || Action { tool, exit_code, ..Action::default() };
        match transcript::subject(input) {
            Subject::Command(command) => {
                let rest = without_parts(command, is_about_arm);
                lines.extend(rest.map(|rest| Action { command: Some(rest), ..action() }.line()));
            }
            Subject::Paths(paths) => {
                let others = paths.iter().filter(|path| !is_about_arm(path));
                lines.extend(others.map(|path| Action { path: Some(path), ..action() }.line()));
            }
            Subject::None if is_about_arm(&input.to_string()) => {}
            Subject::None => lines += &action().line(),
        }
    }
    lines
}

/// The actions of a script, which counts as one command that succeeded.
pub fn of_script(script: String) -> String {
    Action { tool: "shell", command: Some(script), exit_code: Some(0), ..Action::default() }.line()
}

/// A shell line without the commands that `is_hidden` holds of, or `None` if none is left. Dropping
/// the whole line would hide the rest of it in just the arms that have a skill to read.
fn without_parts(line: &str, is_hidden: impl Fn(&str) -> bool) -> Option<String> {
    if !is_hidden(line) {
        return Some(line.to_owned());
    }
    let mut kept = shell_line::pipelines(line)
        .into_iter()
        .filter(|(_, part)| !is_hidden(part) && !part.trim().is_empty());
    let first = kept.next()?.1.to_owned();
    Some(kept.fold(first, |rest, (separator, part)| rest + separator + part).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn call(
        tool: &str,
        input: serde_json::Value,
        failed: bool,
        exit_code: Option<i32>,
    ) -> [Event; 2] {
        [
            Event::ToolCall { tool: tool.into(), input },
            Event::ToolResult { text: String::new(), failed, exit_code },
        ]
    }

    #[test]
    fn calls_and_replies_are_listed_in_order_without_those_that_read_the_arm() {
        let events = [
            call(SKILL_TOOLS[0], json!({"skill": "tidy"}), false, None),
            call("Read", json!({"file_path": "/app/.claude/skills/tidy/SKILL.md"}), false, None),
            call(
                "Bash",
                json!({"command": "cat .claude/skills/tidy/notes.md | head"}),
                false,
                Some(0),
            ),
            call(
                "Bash",
                json!({"command": "ls .claude/skills && git tag v1; make test"}),
                true,
                Some(2),
            ),
            call("Edit", json!({"file_path": "a.py"}), true, None),
        ];
        let mut events = events.concat();
        events.push(Event::Reply { text: "Go on.".into() });
        events
            .push(Event::ToolCall { tool: "Bash".into(), input: json!({"command": "sleep 999"}) });
        let expected = r#"{"tool":"Bash","command":"git tag v1; make test","exit_code":2}
{"tool":"Edit","path":"a.py","exit_code":1}
{"tool":"reply","text":"Go on.","exit_code":null}
{"tool":"Bash","command":"sleep 999","exit_code":null}
"#;
        assert_eq!(listed(&events, &[".claude/skills"]), expected);
    }
}
