//! From an agent's `session/update` notices to the events of a transcript.

use serde_json::{Map, Value, json};

use crate::base::json::Loose;
use crate::format::transcript::{self, Subject};
use crate::runner::agent::programs::reading::{self, Reading};

/// Where the agents put a command's exit code, for which the protocol has no place.
const EXIT_CODES: [&str; 5] = [
    "/rawOutput/exitCode",
    "/rawOutput/exit_code",
    "/rawOutput/contents/0/exitCode",
    "/rawOutput/metadata/exit",
    "/_meta/terminal_exit/exit_code",
];

#[derive(Default)]
pub struct Updates {
    /// The tool calls under way, in order. Their fields come in pieces, so each is recorded as it ends.
    calls: Vec<Value>,
    thought: String,
    has_called: bool,
}

impl Updates {
    pub fn take(&mut self, update: &Value, reading: &mut Reading) {
        let text = update.text("/content/text");
        match update.text("/sessionUpdate") {
            "agent_thought_chunk" => self.thought += text,
            "agent_message_chunk" if !text.is_empty() => {
                self.end_thought(reading);
                reading.say_more(text);
            }
            "tool_call" | "tool_call_update" if !reading.has_call(update.text("/toolCallId")) => {
                self.end_thought(reading);
                let place = self.describe(update);
                if matches!(update.text("/status"), "completed" | "failed") {
                    record(&self.calls.remove(place), reading);
                }
            }
            _ => {}
        }
    }

    /// Adds what a message says of a tool call, and returns that call's place.
    pub fn describe(&mut self, part: &Value) -> usize {
        self.has_called = true;
        let known = self.calls.iter().position(|call| call["toolCallId"] == part["toolCallId"]);
        let place = known.unwrap_or_else(|| {
            self.calls.push(json!({}));
            self.calls.len() - 1
        });
        for (key, value) in part.fields().filter(|(_, value)| !value.is_null()) {
            self.calls[place][key] = value.clone();
        }
        place
    }

    pub fn has_called(&self) -> bool {
        self.has_called
    }

    /// Records what is unfinished at the end of a turn.
    pub fn flush(&mut self, reading: &mut Reading) {
        self.end_thought(reading);
        self.calls.drain(..).for_each(|call| record(&call, reading));
    }

    fn end_thought(&mut self, reading: &mut Reading) {
        if !self.thought.is_empty() {
            reading.keep(&json!({"type": "thinking", "text": std::mem::take(&mut self.thought)}));
        }
    }
}

fn record(call: &Value, reading: &mut Reading) {
    let (id, status) = (call.text("/toolCallId"), call.text("/status"));
    reading.call(id, tool(call), &input(call));
    if matches!(status, "completed" | "failed") {
        let exit_code = EXIT_CODES.iter().find_map(|at| reading::exit_code(call.pointer(at)?));
        let failed = status == "failed" || exit_code.is_some_and(|code| code != 0);
        reading.answer(id, &output(call), failed, exit_code);
    }
}

/// The tool's name where the agent tells it, and else the protocol's kind, such as `execute`.
fn tool(call: &Value) -> &str {
    if call["rawInput"]["skill"].is_string() || call["title"] == "skill" {
        return "skill";
    }
    let names = ["/name", "/_meta/toolName", "/kind"].map(|at| call.text(at));
    names.into_iter().find(|name| !name.is_empty()).unwrap_or("other")
}

/// The call's own input, with its command or path where graders of actions look for one.
fn input(call: &Value) -> Value {
    let mut input = match &call["rawInput"] {
        own @ Value::Object(_) => own.clone(),
        Value::Null => Map::new().into(),
        other => json!({"input": other}),
    };
    if transcript::subject(&input) == Subject::None {
        let paths = call["locations"].items().iter().map(|place| json!({"path": place["path"]}));
        match call["locations"].items() {
            _ if call["kind"] == "execute" => input["command"] = call["title"].clone(),
            [] => {}
            [only] => input["path"] = only["path"].clone(),
            _ => input["changes"] = paths.collect(),
        }
    }
    input
}

fn output(call: &Value) -> String {
    let parts = call["content"].items().iter().map(|part| part.text("/content/text"));
    let shown: Vec<&str> = parts.filter(|text| !text.is_empty()).collect();
    if !shown.is_empty() {
        return shown.join("\n");
    }
    let raw = ["", "/content", "/output"].map(|at| call["rawOutput"].text(at));
    raw.into_iter().find(|text| !text.is_empty()).unwrap_or_default().to_owned()
}
