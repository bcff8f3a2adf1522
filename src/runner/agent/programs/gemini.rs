//! Gemini CLI.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::reading::{self, Output, Reading};
use super::{Driver, Package, Run, Server, Stop, clouds, no_key};
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::pricing::Tokens;
use crate::format::study::terms::AgentSpec;
use crate::format::transcript::Ending;
use crate::runner::agent::conversation::Turn;
use crate::runner::agent::ending;
use crate::runner::agent::endpoint::Endpoint;
use crate::runner::agent::grants::Grants;
use crate::runner::proxy::Provider;
use crate::runner::sandbox::{Process, Termination};

const KEY: &str = "GEMINI_API_KEY";
const URL: &str = "GOOGLE_GEMINI_BASE_URL";
const API: &str = "https://generativelanguage.googleapis.com";
const VERTEX: &str = "GOOGLE_GENAI_USE_VERTEXAI";
const WEB_TOOLS: [&str; 2] = ["google_web_search", "web_fetch"];
/// The tool that starts a subagent. It is offered even when there are none, unless it is denied.
const SUBAGENT_TOOL: &str = "invoke_agent";

pub struct Gemini {
    endpoint: Option<Endpoint>,
    /// `None` on Vertex.
    provider: Option<Provider>,
}

impl Gemini {
    fn settings(&self, run: &Run) -> Value {
        let spec = run.spec;
        let sign_in = if self.provider.is_none() { "vertex-ai" } else { "gemini-api-key" };
        let mut settings = json!({
            "security": {"auth": {"selectedType": sign_in}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 3},
            "model": {"maxSessionTurns": spec.max_turns.map_or(-1, i64::from)},
            "skills": {"disabled": ["skill-creator", "antigravity-support"]},
            // The arm is kept out of git, and its references must still be readable.
            "context": {"fileFiltering": {"respectGitIgnore": false}},
        });
        if let Some(effort) = spec.effort {
            let thinking = json!({"thinkingLevel": effort.as_str().to_uppercase()});
            settings["modelConfigs"]["customOverrides"] = json!([{
                "match": {"model": run.job.model},
                "modelConfig": {"generateContentConfig": {"thinkingConfig": thinking}},
            }]);
        }
        if spec.subagents == Some(false) {
            settings["experimental"]["enableAgents"] = false.into();
        }
        let variables: Value = spec.env.iter().map(|name| (name, format!("${name}"))).collect();
        for (name, server) in &run.servers {
            settings["mcpServers"][name] = match server {
                Server::Url(url) => json!({"httpUrl": url}),
                Server::Command(args) => {
                    json!({"command": Server::SHELL, "args": args, "env": variables})
                }
            };
        }
        settings
    }
}

impl Driver for Gemini {
    const PACKAGE: Package = Package {
        program: "gemini",
        npm_name: "@google/gemini-cli",
        tested: "0.72.0",
        keys: &[KEY, "GOOGLE_API_KEY"],
        sign_in: "set GEMINI_API_KEY to a key from Google AI Studio; a Google sign-in cannot be used",
    };
    const SESSION_KEY: &str = "session_id";
    const MCP_FAULT: Option<&str> = Some("MCP issues detected");

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let endpoint = Endpoint::find(spec, URL)?;
        if grants.variables.contains_key(VERTEX) {
            grants.keep(VERTEX, &clouds::vertex(grants))?;
            return Ok(Self { endpoint, provider: None });
        }
        let (_, key) = grants.hold(Self::PACKAGE.keys).ok_or_else(|| no_key(Self::PACKAGE))?;
        let provider = Provider::new(endpoint.as_ref().map_or(API, |it| &it.url), Some(key));
        Ok(Self { endpoint, provider: Some(provider) })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    fn provider<'a>(&'a self, model: &'a str) -> Option<(&'a Provider, &'a str)> {
        Some((self.provider.as_ref()?, model.trim_start_matches("models/")))
    }

    fn install(&self, run: &Run) -> Result<()> {
        run.write_in_home(".gemini/settings.json", &self.settings(run).to_string())?;
        let mut denied = WEB_TOOLS.to_vec();
        denied.extend((run.spec.subagents == Some(false)).then_some(SUBAGENT_TOOL));
        let rule = format!(
            "[[rule]]\ntoolName = {}\ndecision = \"deny\"\npriority = 999\n",
            json!(denied)
        );
        run.write_in_home(".gemini/policies/denied.toml", &rule)
    }

    fn prepare(&self, process: Process, run: &Run, _: &Turn, resumed: Option<&str>) -> Process {
        let process = match &self.provider {
            Some(_) => process.env(URL, run.proxy.url()).env(KEY, run.proxy.stand_in()),
            None => process.envs(self.endpoint.iter().map(|endpoint| (URL, &endpoint.url))),
        };
        process
            .args(["--output-format=stream-json", "--approval-mode=yolo"])
            .args([format!("--model={}", run.job.model)])
            .args(resumed.map(|id| format!("--resume={id}")))
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
            // Otherwise it starts a second copy of itself, only to raise its memory limit.
            .env("GEMINI_CLI_NO_RELAUNCH", "true")
    }

    /// Enforces `max_turns` after a reply, where the program's own count starts again.
    fn watcher(&self, _: &Run, turn: &Turn) -> impl FnMut(&Value) -> Option<Stop> {
        let limit = turn.max_requests.filter(|_| turn.number > 1);
        let mut responses = Responses::default();
        move |line| {
            responses.take(line);
            let is_over = line["type"] == "tool_result" && responses.count >= limit?.into();
            is_over.then_some(Stop::Ends(Ending::TurnLimit))
        }
    }

    fn read(reading: &mut Reading, output: &Output) {
        // Only its logs have subagents, exit codes, and results as the model got them.
        let logs = reading::logs(output.home, ".gemini/tmp");
        let logged: BTreeMap<&str, &Value> =
            logs.iter().flat_map(|log| calls(log)).map(|call| (call.text("/id"), call)).collect();
        let mut responses = Responses::default();
        for line in &output.lines {
            responses.take(line);
            let id = line.text("/tool_id");
            match line.text("/type") {
                "message" if line["role"] == "assistant" => reading.say_more(line.text("/content")),
                "message" => {}
                "tool_use" => reading.call(id, line.text("/tool_name"), &line["parameters"]),
                "tool_result" => take_tool_result(reading, id, line, logged.get(id).copied()),
                "result" => take_result(reading, line, output.exit),
                _ => reading.keep(line),
            }
        }
        for message in logs.iter().flatten().filter(|message| message["tokens"].is_object()) {
            let counts = ["/tokens/input", "/tokens/cached", "/tokens/total"];
            let tokens = tokens(counts.map(|key| message.count(key)));
            reading.requests.insert(message.text("/id").into(), tokens);
        }
        let summary = &mut reading.session.summary;
        summary.turns = Some(summary.turns.unwrap_or(0) + responses.count);
        if reading.ending.is_none() {
            take_unfinished(reading, output);
        }
        let of_subagents =
            logs.iter().filter(|log| log.first().is_some_and(|start| start["kind"] == "subagent"));
        for call in of_subagents.flat_map(|log| calls(log)) {
            let id = call.text("/id");
            if !reading.has_call(id) {
                reading.call(id, call.text("/name"), &call["args"]);
                take_tool_result(reading, id, call, Some(call));
            }
        }
    }
}

/// Counts the requests in a stream, which does not mark them. Each follows the prompt or a tool.
#[derive(Default)]
struct Responses {
    count: u64,
    is_open: bool,
}

impl Responses {
    fn take(&mut self, line: &Value) {
        if line["type"] == "tool_use" || line["role"] == "assistant" {
            self.count += u64::from(!std::mem::replace(&mut self.is_open, true));
        }
        self.is_open &= line["type"] != "tool_result";
    }
}

/// The finished tool calls in a log.
fn calls(log: &[Value]) -> impl Iterator<Item = &Value> {
    let calls = log.iter().flat_map(|message| message["toolCalls"].items());
    calls.filter(|call| call["result"].is_array())
}

fn take_tool_result(reading: &mut Reading, id: &str, line: &Value, logged: Option<&Value>) {
    let sent = logged.and_then(|call| call.pointer("/result/0/functionResponse/response/output"));
    let text = sent.unwrap_or(&line["output"]).as_str().unwrap_or(line.text("/error/message"));
    // It states a command's exit code unless that is 0.
    let stated = text.lines().rev().take(4).find_map(|line| line.strip_prefix("Exit Code: "));
    let is_shell = sent.is_some() && logged.is_some_and(|call| call["name"] == "run_shell_command");
    let exit_code = stated.unwrap_or("0").parse().ok().filter(|_| is_shell);
    let failed = line["status"] != "success" || exit_code.is_some_and(|code| code != 0);
    reading.answer(id, text, failed, exit_code);
    let is_denied = line["error"]["type"] == "policy_violation";
    reading.session.summary.permission_denials += u64::from(is_denied);
}

/// Output is taken from the total, since its own count leaves out reasoning, which is billed.
fn tokens([input, cached, total]: [u64; 3]) -> Tokens {
    Tokens::from_gross(input, cached, 0, total.saturating_sub(input))
}

fn take_result(reading: &mut Reading, line: &Value, exit: Termination) {
    reading.keep(line);
    let (stats, summary) = (&line["stats"], &mut reading.session.summary);
    let turn = tokens(["/input_tokens", "/cached", "/total_tokens"].map(|key| stats.count(key)));
    let turn = Some(turn).filter(|tokens| *tokens != Tokens::default());
    summary.tokens = Tokens::total(summary.tokens.into_iter().chain(turn));
    // The main model answers first. Those after it may be subagents'.
    let mut models = stats["models"].fields().filter(|(_, used)| used.count("/total_tokens") > 0);
    summary.served_model = summary.served_model.take().or(models.next().map(|(id, _)| id.into()));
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

/// Reads a turn that was cut off: its tokens from the logs, and its retries from standard error.
fn take_unfinished(reading: &mut Reading, output: &Output) {
    reading.session.summary.tokens = reading.total_of_requests();
    let retry = output.log.lines().rfind(|line| line.starts_with("Attempt "));
    let retry = retry.filter(|_| !reading.is_in_a_tool());
    reading.retrying = retry.map(|line| ending::of_api_error(None, line));
}
