//! Codex.

use std::path::Path;

use serde_json::{Value, json};

use super::reading::{Output, Reading};
use super::{Driver, Home, Package, Stop, no_key};
use crate::base::json::Loose;
use crate::error::Result;
use crate::execution::agent::endpoint::Endpoint;
use crate::execution::agent::grants::{Grants, variable};
use crate::execution::agent::{Job, ending};
use crate::execution::sandbox::Process;
use crate::format::pricing::Tokens;
use crate::format::study::terms::{AgentSpec, Program};
use crate::format::transcript::Ending;

const KEY: &str = "CODEX_API_KEY";
/// Its own sandbox cannot start inside ours.
const ARGS: &str = "exec --json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox";
const SETTINGS: &str = r#"check_for_update_on_startup = false
web_search = "disabled"
allow_login_shell = false
analytics.enabled = false
skills.bundled.enabled = false
shell_environment_policy.exclude = ["CODEX_API_KEY", "CODEX_ACCESS_TOKEN"]
features.unbounded_connection_retries = false
features.plugins = false
features.apps = false
"#;

pub struct Codex {
    endpoint: Option<Endpoint>,
    max_turns: Option<u32>,
    settings: String,
}

impl Driver for Codex {
    const PACKAGE: Package = Package {
        program: "codex",
        npm_name: "@openai/codex",
        tested: "0.177.3",
        keys: &[KEY, "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"],
        sign_in: "set CODEX_API_KEY or OPENAI_API_KEY, or a business plan's CODEX_ACCESS_TOKEN",
    };

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        if !grants.pass(&[KEY, "CODEX_ACCESS_TOKEN"]) {
            let key = variable("OPENAI_API_KEY").ok_or_else(|| no_key(Self::PACKAGE))?;
            grants.variables.insert(KEY.into(), key);
        }
        let endpoint = Endpoint::find(spec, "OPENAI_BASE_URL")?;
        let omit = spec.program == Program::Codex { skill_descriptions: false };
        let mut settings = format!("{SETTINGS}features.omit_skill_descriptions = {omit}\n");
        if let Some(endpoint) = &endpoint {
            let url = toml::Value::from(endpoint.versioned());
            settings += &format!(
                "model_provider = \"gateway\"\n[model_providers.gateway]\n\
                 name = \"gateway\"\nbase_url = {url}\nenv_key = \"{KEY}\"\n"
            );
        }
        Ok(Self { endpoint, max_turns: spec.max_turns, settings })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    fn prepare(&self, process: Process, job: &Job, home: &Home) -> Result<Process> {
        home.write(".codex/config.toml", &self.settings)?;
        Ok(process
            .args(ARGS.split(' '))
            .args([&format!("--model={}", job.model), "-"])
            .env("CODEX_HOME", home.inside.join(".codex")))
    }

    /// Enforces `max_turns`, which Codex lacks. After a finished tool, another request would follow.
    fn watcher(&self, _: &Job, home: &Home) -> impl FnMut(&Value) -> Option<Stop> {
        move |line| {
            let limit = self.max_turns? as usize;
            let is_tool = matches!(line.text("/item/type"), "command_execution" | "file_change");
            let is_over =
                is_tool && line["type"] == "item.completed" && requests(home.path()).len() >= limit;
            is_over.then_some(Stop::Ends(Ending::TurnLimit))
        }
    }

    fn read(output: &Output) -> Reading {
        let mut reading = Reading::default();
        for line in &output.lines {
            match line.text("/type") {
                "item.started" | "item.updated" => reading.retrying = None,
                "item.completed" => take_item(&mut reading, line, output),
                kind => {
                    reading.keep(line);
                    if kind == "error" {
                        reading.retrying = Some(ending::of_api_error(None, line.text("/message")));
                    } else if kind == "turn.failed" {
                        reading.ending =
                            Some(ending::of_api_error(None, line.text("/error/message")));
                    } else if kind == "turn.completed" {
                        reading.ending = Some(Ending::Finished);
                        reading.summary.tokens = line.get("usage").map(tokens);
                    }
                }
            }
        }
        // Only its log counts requests, and has the tokens of a run that failed or was cut off.
        let requests = requests(output.home);
        requests.iter().for_each(|usage| reading.keep(&json!({"type": "request", "usage": usage})));
        reading.summary.turns = (!requests.is_empty()).then_some(requests.len() as u64);
        reading.summary.tokens =
            reading.summary.tokens.or(Tokens::total(requests.iter().map(tokens)));
        reading
    }
}

fn take_item(reading: &mut Reading, line: &Value, output: &Output) {
    let item = &line["item"];
    reading.retrying = None;
    match item.text("/type") {
        "agent_message" => reading.say(item.text("/text")),
        "command_execution" => {
            let (input, printed) =
                (json!({"command": item["command"]}), item.text("/aggregated_output"));
            reading.call("shell", &input);
            reading.answer(printed, item["exit_code"] != 0);
            // One command line may read the skill and then fail at something else.
            if item["exit_code"] == 0 || printed.contains("description:") {
                reading.used(output, &input);
            }
        }
        "file_change" => {
            reading.call("apply_patch", &json!({"changes": item["changes"]}));
            reading.answer(item.text("/status"), item["status"] != "completed");
        }
        _ => reading.keep(line),
    }
}

fn requests(home: &Path) -> Vec<Value> {
    let records = Output::logged(home, ".codex/sessions").into_iter();
    let records = records.filter(|record| record["type"] == "token_usage_record");
    records.map(|record| record["payload"]["usage"].clone()).collect()
}

fn tokens(usage: &Value) -> Tokens {
    Tokens::from_gross(
        usage.count("/input_tokens"),
        usage.count("/cached_input_tokens"),
        usage.count("/cache_write_input_tokens"),
        usage.count("/output_tokens"),
    )
}
