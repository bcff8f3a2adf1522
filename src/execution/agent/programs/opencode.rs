//! OpenCode.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::reading::{Output, Reading};
use super::{Driver, Home, Package, Stop};
use crate::base::json::Loose;
use crate::error::{Error, Result};
use crate::execution::agent::endpoint::Endpoint;
use crate::execution::agent::grants::{Grants, variable};
use crate::execution::agent::{Job, ending};
use crate::execution::sandbox::Process;
use crate::format::pricing::Tokens;
use crate::format::study::terms::AgentSpec;
use crate::format::transcript::{Ending, Outage};

/// Without a title it asks another model for one, and reports no tokens for that. Its retries
/// show only in its log.
const ARGS: &str = "run --format json --auto --pure --title run --print-logs --log-level ERROR";
const DISABLED: [&str; 4] = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
/// The providers that do not speak the chat completions dialect.
const OWN_DIALECT: [&str; 3] = ["anthropic", "openai", "google"];

pub struct Opencode {
    /// By provider.
    endpoints: BTreeMap<String, Endpoint>,
    max_turns: Option<u32>,
}

impl Driver for Opencode {
    const PACKAGE: Package = Package {
        program: "opencode",
        npm_name: "opencode-ai",
        tested: "1.19.5",
        keys: &["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"],
        sign_in: "set your provider's key, such as ANTHROPIC_API_KEY",
    };

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let mut endpoints = BTreeMap::new();
        for model in &spec.models {
            let (provider, _) = model.split_once('/').ok_or_else(|| {
                Error::new(format!("the model `{model}` names no provider, which `opencode` needs"))
                    .help(format!("write it as in `anthropic/{model}`"))
            })?;
            let key = key_name(provider);
            let other_name = variable("GEMINI_API_KEY").filter(|_| provider == "google");
            grants
                .variables
                .extend(variable(&key).or(other_name).map(|value| (key.clone(), value)));
            let endpoint = Endpoint::find(spec, &key.replace("_API_KEY", "_BASE_URL"))?;
            let needs_no_key = endpoint.is_some() || !spec.env.is_empty();
            if !grants.variables.contains_key(&key)
                && (OWN_DIALECT.contains(&provider) || !needs_no_key)
            {
                return Err(Error::new(format!("`opencode` has no key for `{provider}`"))
                    .help(format!("set {key}, or list the provider's own variables under `env`")));
            }
            endpoints.extend(endpoint.map(|endpoint| (provider.to_owned(), endpoint)));
        }
        which::which("rg").map_err(|_| {
            Error::new("`opencode` cannot load a skill without `rg`, which is not on PATH")
                .help("install ripgrep")
        })?;
        Ok(Self { endpoints, max_turns: spec.max_turns })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoints.values().next()
    }

    fn prepare(&self, process: Process, job: &Job, _: &Home) -> Result<Process> {
        let (provider, model) = job.model.split_once('/').unwrap_or_default();
        // Naming the model lets it run one that is newer than its catalogue.
        let mut entry = json!({"models": {model: {}}});
        if let Some(endpoint) = self.endpoints.get(provider) {
            entry["options"] = json!({"baseURL": endpoint.versioned()});
            if !OWN_DIALECT.contains(&provider) {
                entry["npm"] = "@ai-sdk/openai-compatible".into();
                entry["env"] = json!([key_name(provider)]);
            }
        }
        let skills = json!({"*": "allow", "customize-opencode": "deny"});
        let settings = json!({
            "share": "disabled",
            "snapshot": false,
            // The stream reports none of a subagent's tokens.
            "permission": {"webfetch": "deny", "websearch": "deny", "task": "deny", "skill": skills},
            "enabled_providers": [provider],
            "provider": {provider: entry},
        });
        Ok(process
            .args(ARGS.split(' '))
            .args([format!("--model={}", job.model)])
            .envs(DISABLED.map(|part| (format!("OPENCODE_DISABLE_{part}"), "1")))
            .env("OPENCODE_CONFIG_CONTENT", settings.to_string()))
    }

    /// Enforces `max_turns`, since OpenCode's own limit on steps is only advice to the model.
    fn watcher(&self, _: &Job, _: &Home) -> impl FnMut(&Value) -> Option<Stop> {
        let mut steps = 0;
        move |line| {
            steps += u32::from(line["type"] == "step_finish");
            let is_over = line["part"]["reason"] == "tool-calls" && steps >= self.max_turns?;
            is_over.then_some(Stop::Ends(Ending::TurnLimit))
        }
    }

    fn read(output: &Output) -> Reading {
        let (mut reading, mut steps) = (Reading::default(), Vec::new());
        let (mut broken_tool, mut between_steps) = (None, true);
        for line in &output.lines {
            let part = &line["part"];
            match line.text("/type") {
                "step_start" => (reading.ending, between_steps) = (None, false),
                "text" => reading.say(part.text("/text")),
                "tool_use" => broken_tool = take_tool(&mut reading, part, output).or(broken_tool),
                "step_finish" => {
                    reading.keep(line);
                    steps.push(part);
                    between_steps = true;
                    reading.ending = match part.text("/reason") {
                        "tool-calls" => None,
                        "length" => Some(Ending::TurnLimit),
                        _ => Some(Ending::Finished),
                    };
                }
                "error" => reading.ending = Some(take_error(&mut reading, &line["error"])),
                _ => reading.keep(line),
            }
        }
        reading.ending = broken_tool.or(reading.ending);
        let retry = output.log.lines().rfind(|line| between_steps && line.contains("stream error"));
        reading.retrying = retry.map(|line| ending::of_api_error(None, line));
        reading.summary.turns = Some(steps.len() as u64);
        reading.summary.tokens = Tokens::total(steps.iter().map(|step| Tokens {
            fresh_input: step.count("/tokens/input"),
            cache_read: step.count("/tokens/cache/read"),
            cache_write: step.count("/tokens/cache/write"),
            output: step.count("/tokens/output").saturating_add(step.count("/tokens/reasoning")),
        }));
        // It reports 0 for a model whose price it does not know.
        let cost = steps.iter().filter_map(|step| step["cost"].as_f64()).sum();
        reading.summary.reported_cost_usd = Some(cost).filter(|cost| *cost > 0.0);
        reading
    }
}

fn key_name(provider: &str) -> String {
    match provider {
        "google" => "GOOGLE_GENERATIVE_AI_API_KEY".into(),
        _ => format!("{}_API_KEY", provider.to_uppercase().replace('-', "_")),
    }
}

/// Records a tool call. Returns an ending if the program failed to load a skill for the model.
fn take_tool(reading: &mut Reading, part: &Value, output: &Output) -> Option<Ending> {
    let (state, is_skill) = (&part["state"], part["tool"] == "skill");
    let (failed, error) = (state["status"] != "completed", state.text("/error"));
    reading.call(part.text("/tool"), &state["input"]);
    reading.answer(if failed { error } else { state.text("/output") }, failed);
    reading.summary.permission_denials += u64::from(error.contains("prevents you from using"));
    if !failed {
        reading.used(output, &state["input"]);
        reading.loaded_skill |= is_skill && output.is_skill(state.text("/input/name"));
    }
    (is_skill && error.contains("ripgrep"))
        .then(|| ending::void(Outage::Setup, &format!("its `skill` tool failed: {error}")))
}

/// Records an API error without its response headers, which name the account.
fn take_error(reading: &mut Reading, error: &Value) -> Ending {
    let (status, body) = (error["data"]["statusCode"].as_u64(), error.text("/data/responseBody"));
    let message = format!("{}: {} {body}", error.text("/name"), error.text("/data/message"));
    reading.keep(&json!({"type": "error", "status": status, "message": message}));
    ending::of_api_error(status, &message)
}
