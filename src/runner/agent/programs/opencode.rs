//! OpenCode.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::reading::{self, Output, Reading};
use super::{Driver, Package, Run, Server, Stop, clouds};
use crate::base::json::Loose;
use crate::error::{Error, Result};
use crate::format::pricing::{self, Tokens};
use crate::format::study::terms::AgentSpec;
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::conversation::Turn;
use crate::runner::agent::ending;
use crate::runner::agent::endpoint::Endpoint;
use crate::runner::agent::grants::{Grants, variable};
use crate::runner::proxy::Provider;
use crate::runner::sandbox::{Process, Termination};

/// Without a title it asks another model for one, and reports no tokens for that.
const ARGS: &str = "run --format json --auto --pure --title run --print-logs";
const DISABLED: [&str; 4] = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
/// Selects its subagents' tool calls and requests, which the stream leaves out.
const PARTS_OF_SUBAGENTS: &str = "select json_set(data, '$.id', part.id) from part \
    join session on session.id = session_id where parent_id is not null \
    and json_extract(data, '$.type') in ('tool', 'step-finish') order by part.id";
/// The providers that do not speak the chat completions dialect.
const OWN_DIALECT: [&str; 3] = ["anthropic", "openai", "google"];
/// The providers that the proxy serves with no base URL.
const APIS: [(&str, &str); 8] = [
    ("anthropic", "https://api.anthropic.com/v1"),
    ("openai", "https://api.openai.com/v1"),
    ("google", "https://generativelanguage.googleapis.com/v1beta"),
    ("openrouter", "https://openrouter.ai/api/v1"),
    ("cerebras", "https://api.cerebras.ai/v1"),
    ("deepseek", "https://api.deepseek.com"),
    ("groq", "https://api.groq.com/openai/v1"),
    ("xai", "https://api.x.ai/v1"),
];

pub struct Opencode {
    /// By provider.
    endpoints: BTreeMap<String, Endpoint>,
    /// Those that the proxy serves.
    providers: BTreeMap<String, Provider>,
    has_subagents: bool,
}

impl Opencode {
    fn settings(&self, run: &Run) -> Value {
        let (provider, model) = run.job.model.split_once('/').unwrap_or_default();
        // Naming the model lets it run one that is newer than its catalogue.
        let mut entry = json!({"models": {model: {}}});
        if self.providers.contains_key(provider) {
            entry["options"] = json!({"baseURL": run.proxy.url(), "apiKey": run.proxy.stand_in()});
        }
        if self.endpoints.contains_key(provider) && !OWN_DIALECT.contains(&provider) {
            entry["npm"] = "@ai-sdk/openai-compatible".into();
        }
        let skills = json!({"*": "allow", "customize-opencode": "deny"});
        let mut settings = json!({
            "share": "disabled",
            "snapshot": false,
            "permission": {"webfetch": "deny", "websearch": "deny", "skill": skills},
            "enabled_providers": [provider],
            "provider": {provider: entry},
        });
        if !self.has_subagents {
            settings["permission"]["task"] = "deny".into();
        }
        for (name, server) in &run.servers {
            settings["mcp"][name] = match server {
                Server::Url(url) => json!({"type": "remote", "url": url}),
                Server::Command([flag, line]) => {
                    json!({"type": "local", "command": [Server::SHELL, flag, line]})
                }
            };
        }
        settings
    }
}

impl Driver for Opencode {
    const PACKAGE: Package = Package {
        program: "opencode",
        npm_name: "opencode-ai",
        tested: "1.19.5",
        keys: &["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"],
        sign_in: "set your provider's key, such as ANTHROPIC_API_KEY; a sign-in from `opencode auth` cannot be used",
    };
    const SESSION_KEY: &str = "sessionID";
    const MCP_FAULT: Option<&str> = Some("server unavailable");

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let mut endpoints = BTreeMap::new();
        let mut providers = BTreeMap::new();
        for model in &spec.models {
            let (provider, _) = model.split_once('/').ok_or_else(|| {
                Error::new(format!("the model `{model}` names no provider, which `opencode` needs"))
                    .help(format!("write it as in `anthropic/{model}`"))
            })?;
            let name = key_name(provider);
            let mut names = vec![name.as_str()];
            names.extend((provider == "google").then_some("GEMINI_API_KEY"));
            let endpoint = Endpoint::find(spec, &name.replace("_API_KEY", "_BASE_URL"))?;
            let needs_no_key = endpoint.is_some() || !spec.env.is_empty();
            let has_key = names.iter().any(|name| variable(name).is_some());
            if !has_key && (OWN_DIALECT.contains(&provider) || !needs_no_key) {
                return Err(Error::new(format!("`opencode` has no key for `{provider}`")).help(
                    format!("set {name}, or list the provider's own variables under `env`"),
                ));
            }
            let known = APIS.iter().find(|(known, _)| *known == provider && has_key);
            match endpoint.as_ref().map(Endpoint::versioned).or(known.map(|it| it.1.into())) {
                Some(api) => {
                    let key = grants.hold(&names).map(|(_, key)| key);
                    providers.insert(provider.to_owned(), Provider::new(&api, key));
                }
                None => grants.keep(&name, &cloud_hosts(provider, grants))?,
            }
            endpoints.extend(endpoint.map(|endpoint| (provider.to_owned(), endpoint)));
        }
        which::which("rg").map_err(|_| {
            Error::new("`opencode` cannot load a skill without `rg`, which is not on PATH")
                .help("install ripgrep")
        })?;
        Ok(Self { endpoints, providers, has_subagents: spec.subagents == Some(true) })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoints.values().next()
    }

    fn provider<'a>(&'a self, model: &'a str) -> Option<(&'a Provider, &'a str)> {
        let (provider, model) = model.split_once('/')?;
        Some((self.providers.get(provider)?, model))
    }

    /// It would download its package for plugins on each start, unless that seems to be installed.
    fn install(&self, run: &Run) -> Result<()> {
        let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
        run.write_in_home(".config/opencode/node_modules/.keep", "")?;
        run.write_in_home(".config/opencode/package-lock.json", &lock.to_string())
    }

    fn prepare(&self, process: Process, run: &Run, _: &Turn, resumed: Option<&str>) -> Process {
        // Its retries show only in its log, and so does a server that did not start, as a warning.
        let log_level = if run.servers.is_empty() { "ERROR" } else { "WARN" };
        process
            .args(ARGS.split(' '))
            .args(["--log-level", log_level, &format!("--model={}", run.job.model)])
            .args(run.spec.effort.map(|effort| format!("--variant={effort}")))
            .args(resumed.map(|id| format!("--session={id}")))
            .envs(DISABLED.map(|part| (format!("OPENCODE_DISABLE_{part}"), "1")))
            .env("OPENCODE_CONFIG_CONTENT", self.settings(run).to_string())
    }

    /// Enforces `max_turns`, since OpenCode's own limit on steps is only advice to the model.
    fn watcher(&self, _: &Run, turn: &Turn) -> impl FnMut(&Value) -> Option<Stop> {
        let (mut steps, limit) = (0, turn.max_requests);
        move |line| {
            steps += u32::from(line["type"] == "step_finish");
            let is_over = line["part"]["reason"] == "tool-calls" && steps >= limit?;
            is_over.then_some(Stop::Ends(Ending::TurnLimit))
        }
    }

    /// Asks for its subagents' work. A subagent that was cut off has left no line in the stream.
    fn query(&self, output: &Output) -> Option<[&'static str; 3]> {
        let delegated = output.lines.iter().any(|line| line["part"]["tool"] == "task");
        let was_cut_off = output.exit == Termination::TimedOut && !output.lines.is_empty();
        (self.has_subagents && (delegated || was_cut_off)).then_some([
            "db",
            "--format=tsv",
            PARTS_OF_SUBAGENTS,
        ])
    }

    fn read(reading: &mut Reading, output: &Output) {
        let (mut broken_tool, mut between_steps) = (None, true);
        for line in &output.lines {
            let part = &line["part"];
            match line.text("/type") {
                "step_start" => (reading.ending, between_steps) = (None, false),
                "text" => reading.say(part.text("/text")),
                "tool_use" => broken_tool = take_tool(reading, part).or(broken_tool),
                "step_finish" => {
                    reading.keep(line);
                    take_step(reading, part);
                    between_steps = true;
                    reading.ending = match part.text("/reason") {
                        "tool-calls" => None,
                        "length" => Some(Ending::TurnLimit),
                        _ => Some(Ending::Finished),
                    };
                }
                "error" => reading.ending = Some(take_error(reading, &line["error"])),
                _ => reading.keep(line),
            }
        }
        for part in output.queried.iter().flatten() {
            if part["type"] == "step-finish" {
                take_step(reading, part);
            } else if !reading.has_call(part.text("/id")) {
                broken_tool = take_tool(reading, part).or(broken_tool);
            }
        }
        // Without them the run would look cheaper than it was.
        let uncounted = (output.queried.is_none() && reading.ending == Some(Ending::Finished))
            .then(|| ending::void(Outage::Setup, "`opencode db` did not list its subagents' work"));
        reading.ending = broken_tool.or(uncounted).or(reading.ending.take());
        let retry = output.log.lines().rfind(|line| between_steps && line.contains("stream error"));
        reading.retrying = retry.map(|line| ending::of_api_error(None, line));
        reading.session.summary.turns = Some(reading.requests.len() as u64);
        reading.session.summary.tokens = reading.total_of_requests();
    }
}

/// For any other provider, the study lists the hosts.
fn cloud_hosts(provider: &str, grants: &Grants) -> Vec<String> {
    match provider {
        "amazon-bedrock" => clouds::bedrock(grants),
        _ if provider.starts_with("google-vertex") => clouds::vertex(grants),
        _ => Vec::new(),
    }
}

fn key_name(provider: &str) -> String {
    match provider {
        "google" => "GOOGLE_GENERATIVE_AI_API_KEY".into(),
        _ => format!("{}_API_KEY", provider.to_uppercase().replace('-', "_")),
    }
}

fn take_step(reading: &mut Reading, step: &Value) {
    let tokens = Tokens {
        fresh_input: step.count("/tokens/input"),
        cache_read: step.count("/tokens/cache/read"),
        cache_write: step.count("/tokens/cache/write"),
        output: step.count("/tokens/output").saturating_add(step.count("/tokens/reasoning")),
        ..Tokens::default()
    };
    let is_new = reading.requests.insert(step.text("/id").into(), tokens).is_none();
    // It reports 0 for a model whose price it does not know.
    let cost = step["cost"].as_f64().filter(|cost| is_new && *cost > 0.0);
    let summary = &mut reading.session.summary;
    summary.reported_cost_usd = pricing::total([summary.reported_cost_usd, cost]);
}

/// Records a tool call. Returns an ending if the program failed to load a skill for the model.
fn take_tool(reading: &mut Reading, part: &Value) -> Option<Ending> {
    let (id, state) = (part.text("/id"), &part["state"]);
    let (error, exit_code) = (state.text("/error"), reading::exit_code(&state["metadata"]["exit"]));
    let failed = state["status"] != "completed" || exit_code.is_some_and(|code| code != 0);
    reading.call(id, part.text("/tool"), &state["input"]);
    reading.answer(id, state["output"].as_str().unwrap_or(error), failed, exit_code);
    let is_denied = error.contains("prevents you from using");
    reading.session.summary.permission_denials += u64::from(is_denied);
    (part["tool"] == "skill" && error.contains("ripgrep"))
        .then(|| ending::void(Outage::Setup, &format!("its `skill` tool failed: {error}")))
}

/// Records an API error without its response headers, which name the account.
fn take_error(reading: &mut Reading, error: &Value) -> Ending {
    let (status, body) = (error["data"]["statusCode"].as_u64(), error.text("/data/responseBody"));
    let message = format!("{}: {} {body}", error.text("/name"), error.text("/data/message"));
    reading.keep(&json!({"type": "error", "status": status, "message": message}));
    ending::of_api_error(status, &message)
}
