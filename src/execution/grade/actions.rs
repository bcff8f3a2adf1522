//! `actions.jsonl`: an agent's tool calls, as its grader gets them.
//!
//! A call that loads or reads the arm is left out, by one rule for every arm, so that the grader cannot
//! tell the arms apart.

use serde::Serialize;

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

/// The actions of a script, which counts as one command that succeeded.
pub fn of_script(script: String) -> String {
    Action { tool: "shell", command: Some(script), exit_code: Some(0), ..Action::default() }.line()
}
