//! Gemini CLI.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::reading::{Output, Reading};
use super::{Driver, Home, Package, no_key};
use crate::base::json::Loose;
use crate::error::Result;
use crate::execution::agent::endpoint::Endpoint;
use crate::execution::agent::grants::{Grants, variable};
use crate::execution::agent::{Job, ending};
use crate::execution::sandbox::{Process, Termination};
use crate::format::pricing::Tokens;
use crate::format::study::terms::AgentSpec;
use crate::format::transcript::{Ending, Event};

const KEY: &str = "GEMINI_API_KEY";
const URL: &str = "GOOGLE_GEMINI_BASE_URL";
const NO_WEB: &str = r#"[[rule]]
toolName = ["google_web_search", "web_fetch"]
decision = "deny"
priority = 999
"#;

pub struct Gemini {
    endpoint: Option<Endpoint>,
    settings: Value,
}

impl Driver for Gemini {
    const PACKAGE: Package = Package {
        program: "gemini",
        npm_name: "@google/gemini-cli",
        tested: "0.72.0",
        keys: &[KEY, "GOOGLE_API_KEY"],
        sign_in: "set GEMINI_API_KEY",
    };

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let on_vertex = grants.variables.contains_key("GOOGLE_GENAI_USE_VERTEXAI");
        if !on_vertex && !grants.pass(&[KEY]) {
            let key = variable("GOOGLE_API_KEY").ok_or_else(|| no_key(Self::PACKAGE))?;
            grants.variables.insert(KEY.into(), key);
        }
        let settings = json!({
            "security": {"auth": {"selectedType": if on_vertex { "vertex-ai" } else { "gemini-api-key" }}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 3},
            "model": {"maxSessionTurns": spec.max_turns.map_or(-1, i64::from)},
            "skills": {"disabled": ["skill-creator", "antigravity-support"]},
            // The arm is kept out of git, and its references must still be readable.
            "context": {"fileFiltering": {"respectGitIgnore": false}},
        });
        Ok(Self { endpoint: Endpoint::find(spec, URL)?, settings })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    fn prepare(&self, process: Process, job: &Job, home: &Home) -> Result<Process> {
        home.write(".gemini/settings.json", &self.settings.to_string())?;
        home.write(".gemini/policies/web.toml", NO_WEB)?;
        Ok(process
            .args(["--output-format=stream-json", "--approval-mode=yolo"])
            .args([format!("--model={}", job.model)])
            .envs(self.endpoint.iter().map(|endpoint| (URL, &endpoint.url)))
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
            // Otherwise it starts a second copy of itself, only to raise its memory limit.
            .env("GEMINI_CLI_NO_RELAUNCH", "true"))
    }

    fn read(output: &Output) -> Reading {
        let (mut reading, mut calls) = (Reading::default(), BTreeMap::new());
        // It counts no requests, but each response follows the prompt or a tool's result.
        let (mut turns, mut responding) = (0, false);
        for line in &output.lines {
            let kind = line.text("/type");
            if kind == "tool_use" || line["role"] == "assistant" {
                turns += u64::from(!std::mem::replace(&mut responding, true));
            }
            match kind {
                "message" if line["role"] == "assistant" => {
                    let unfinished =
                        reading.events.pop_if(|last| matches!(last, Event::Message { .. }));
                    let start = unfinished.map(|_| std::mem::take(&mut reading.summary.reply));
                    reading.say(&(start.unwrap_or_default() + line.text("/content")));
                }
                "message" => {}
                "tool_use" => {
                    calls.insert(line.text("/tool_id"), line);
                    reading.call(line.text("/tool_name"), &line["parameters"]);
                }
                "tool_result" => {
                    responding = false;
                    take_tool_result(&mut reading, line, calls.get(line.text("/tool_id")), output);
                }
                "result" => take_result(&mut reading, line, output.exit),
                _ => reading.keep(line),
            }
        }
        reading.summary.turns = Some(turns);
        if reading.ending.is_none() {
            take_unfinished(&mut reading, output);
        }
        reading
    }
}

fn take_tool_result(reading: &mut Reading, line: &Value, call: Option<&&Value>, output: &Output) {
    let failed = line["status"] != "success";
    reading.answer(line["output"].as_str().unwrap_or(line.text("/error/message")), failed);
    reading.summary.permission_denials += u64::from(line["error"]["type"] == "policy_violation");
    if let Some(call) = call.filter(|_| !failed) {
        reading.used(output, &call["parameters"]);
        reading.loaded_skill |=
            call["tool_name"] == "activate_skill" && output.is_skill(call.text("/parameters/name"));
    }
}

fn take_result(reading: &mut Reading, line: &Value, exit: Termination) {
    reading.keep(line);
    let stats = &line["stats"];
    let (input, total) = (stats.count("/input_tokens"), stats.count("/total_tokens"));
    // Its `output_tokens` leaves out reasoning, which is billed.
    let tokens = Tokens::from_gross(input, stats.count("/cached"), 0, total.saturating_sub(input));
    reading.summary.tokens = (total > 0).then_some(tokens);
    let used = stats["models"].fields().map(|(model, usage)| (usage.count("/total_tokens"), model));
    reading.summary.served_model =
        used.filter(|(used, _)| *used > 0).max().map(|most| most.1.to_owned());
    // It exits with the HTTP status, of which only the low byte survives.
    let status = match exit {
        Termination::Code(code @ 144..) => Some(code as u64 + 256),
        Termination::Code(17) => Some(529),
        _ => None,
    };
    let message = line.text("/error/message");
    reading.ending = Some(match line.text("/error/type") {
        _ if line["status"] == "success" => Ending::Finished,
        "FatalTurnLimitedError" => Ending::TurnLimit,
        "FatalToolExecutionError" => ending::crashed(message),
        _ => ending::of_api_error(status, message),
    });
}

/// Reads a run that was cut off: its tokens from the log, and its retries from standard error.
fn take_unfinished(reading: &mut Reading, output: &Output) {
    let logged = Output::logged(output.home, ".gemini/tmp");
    let responses = logged.iter().filter(|message| message["tokens"].is_object());
    let by_id: BTreeMap<&str, &Value> =
        responses.map(|one| (one.text("/id"), &one["tokens"])).collect();
    reading.summary.tokens = Tokens::total(by_id.into_values().map(|usage| {
        let input = usage.count("/input");
        Tokens::from_gross(
            input,
            usage.count("/cached"),
            0,
            usage.count("/total").saturating_sub(input),
        )
    }));
    let in_a_tool = matches!(reading.events.last(), Some(Event::ToolCall { .. }));
    let retry = output.log.lines().rfind(|line| line.starts_with("Attempt ") && !in_a_tool);
    reading.retrying = retry.map(|line| ending::of_api_error(None, line));
}
