//! Codex.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::reading::{self, Output, Reading};
use super::{ChatGpt, Driver, Package, Run, Server, Stop, no_key};
use crate::base::json::{Loose, content_text};
use crate::error::{Error, Result};
use crate::format::pricing::Tokens;
use crate::format::study::terms::{AgentSpec, Program};
use crate::format::transcript::Ending;
use crate::runner::agent::conversation::Turn;
use crate::runner::agent::endpoint::Endpoint;
use crate::runner::agent::grants::{Grants, variable};
use crate::runner::agent::{HookOutput, PLUGIN_FOLDER, ending, plugin};
use crate::runner::proxy::Provider;
use crate::runner::sandbox::Process;

const KEY: &str = "CODEX_API_KEY";
const SUBSCRIPTION: &str = "CODEX_ACCESS_TOKEN";
const SUBSCRIPTION_HOSTS: [&str; 3] = ["chatgpt.com", "auth.openai.com", "api.openai.com"];
const API: &str = "https://api.openai.com/v1";
const LOGS: &str = ".codex/sessions";
/// Its own sandbox cannot start inside ours.
const ARGS: &str = "--json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox";

pub struct Codex {
    endpoint: Option<Endpoint>,
    provider: Option<Provider>,
    chatgpt: Option<ChatGpt>,
}

impl Codex {
    fn settings(&self, run: &Run) -> Value {
        let spec = run.spec;
        let mut settings = json!({
            "check_for_update_on_startup": false,
            "web_search": "disabled",
            "allow_login_shell": false,
            "analytics": {"enabled": false},
            "skills": {"bundled": {"enabled": false}},
            "shell_environment_policy": {"exclude": [KEY, SUBSCRIPTION]},
            "features": {
                "unbounded_connection_retries": false,
                "apps": false,
                "plugins": run.job.plugin.is_some(),
                "omit_skill_descriptions": spec.program == Program::Codex { skill_descriptions: false },
            },
        });
        if self.provider.is_some() {
            settings["model_provider"] = "gateway".into();
            settings["model_providers"]["gateway"] =
                json!({"name": "gateway", "base_url": run.proxy.url(), "env_key": KEY});
        }
        if let Some(effort) = spec.effort {
            settings["model_reasoning_effort"] = effort.as_str().into();
        }
        if spec.subagents == Some(false) {
            settings["agents"]["enabled"] = false.into();
        }
        if let Some(files) = run.job.plugin {
            settings["plugins"][plugin::name(files) + "@local"]["enabled"] = true.into();
            settings["features"]["remote_plugin"] = false.into();
            settings["features"]["tool_suggest"] = false.into();
        }
        for (name, server) in &run.servers {
            settings["mcp_servers"][name] = match server {
                Server::Url(url) => json!({"url": url, "required": true}),
                Server::Command(args) => json!({
                    "command": Server::SHELL, "args": args, "env_vars": spec.env, "required": true,
                }),
            };
        }
        settings
    }
}

impl Driver for Codex {
    const PACKAGE: Package = Package {
        program: "codex",
        npm_name: "@openai/codex",
        tested: "0.177.3",
        keys: &[KEY, SUBSCRIPTION, "OPENAI_API_KEY"],
        sign_in: "set CODEX_API_KEY or OPENAI_API_KEY, or for a ChatGPT plan run `codex login`",
    };
    const SESSION_KEY: &str = "thread_id";

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let endpoint = Endpoint::find(spec, "OPENAI_BASE_URL")?;
        if variable(KEY).is_none() && variable(SUBSCRIPTION).is_some() {
            if endpoint.is_some() {
                return Err(for_no_other_endpoint(SUBSCRIPTION));
            }
            grants.keep(SUBSCRIPTION, &SUBSCRIPTION_HOSTS)?;
            return Ok(Self { endpoint, provider: None, chatgpt: None });
        }
        let Some((_, key)) = grants.hold(&[KEY, "OPENAI_API_KEY"]) else {
            let chatgpt = Some(use_chatgpt(endpoint.as_ref(), grants)?);
            return Ok(Self { endpoint, provider: None, chatgpt });
        };
        let api = endpoint.as_ref().map_or(API.into(), Endpoint::versioned);
        Ok(Self { endpoint, provider: Some(Provider::new(&api, Some(key))), chatgpt: None })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    fn provider<'a>(&'a self, model: &'a str) -> Option<(&'a Provider, &'a str)> {
        Some((self.provider.as_ref()?, model))
    }

    fn install(&self, run: &Run) -> Result<()> {
        if let Some(files) = run.job.plugin {
            // Where `codex plugin add` puts it: by marketplace, name and version.
            let folder = format!(".codex/{PLUGIN_FOLDER}/{}/local", plugin::name(files));
            files.write(&run.home().join(folder))?;
        }
        if let Some(chatgpt) = &self.chatgpt {
            run.write_in_home(".codex/auth.json", &chatgpt.for_a_run())?;
        }
        let settings = toml::to_string(&self.settings(run)).expect("the settings hold no null");
        run.write_in_home(".codex/config.toml", &settings)
    }

    fn prepare(&self, process: Process, run: &Run, _: &Turn, resumed: Option<&str>) -> Process {
        process
            .args(["exec"])
            .args(resumed.into_iter().flat_map(|id| ["resume", id]))
            .args(ARGS.split(' '))
            .args(run.job.plugin.map(|_| "--dangerously-bypass-hook-trust"))
            .args([&format!("--model={}", run.job.model), "-"])
            .envs(self.provider.iter().map(|_| (KEY, run.proxy.stand_in())))
            .env("CODEX_HOME", run.home_inside().join(".codex"))
    }

    /// Enforces `max_turns` where the proxy cannot. After a finished tool, another request would follow.
    fn watcher(&self, run: &Run, _: &Turn) -> impl FnMut(&Value) -> Option<Stop> {
        move |line| {
            let limit = run.spec.max_turns.filter(|_| run.proxy.gateway().is_none())? as usize;
            let is_over = line["type"] == "item.completed"
                && as_call(&line["item"]).is_some()
                && requests(&reading::logs(run.home(), LOGS)).len() >= limit;
            is_over.then_some(Stop::Ends(Ending::TurnLimit))
        }
    }

    fn read(reading: &mut Reading, output: &Output) {
        for line in &output.lines {
            match line.text("/type") {
                "item.started" | "item.updated" => reading.retrying = None,
                "item.completed" => take_item(reading, line),
                kind => {
                    reading.keep(line);
                    if kind == "error" {
                        reading.retrying = Some(ending::of_api_error(None, line.text("/message")));
                    } else if kind == "turn.failed" {
                        reading.ending =
                            Some(ending::of_api_error(None, line.text("/error/message")));
                    } else if kind == "turn.completed" {
                        reading.ending = Some(Ending::Finished);
                        reading.session.summary.tokens = line.get("usage").map(tokens);
                    }
                }
            }
        }
        // Only its logs have subagents, hooks, and the tokens of a run that failed or was cut off.
        let logs = reading::logs(output.home, LOGS);
        reading.requests = requests(&logs);
        reading.session.summary.tokens =
            reading.total_of_requests().or(reading.session.summary.tokens);
        for log in &logs {
            match log.first().is_some_and(|start| start["payload"]["thread_source"] == "subagent") {
                true => take_subagent(reading, log),
                false => take_hooks(reading, log),
            }
        }
    }
}

/// Grants the user's ChatGPT sign-in, for want of a key.
fn use_chatgpt(endpoint: Option<&Endpoint>, grants: &mut Grants) -> Result<ChatGpt> {
    let chatgpt = ChatGpt::read().ok_or_else(|| no_key(Codex::PACKAGE))?;
    if endpoint.is_some() {
        return Err(for_no_other_endpoint(ChatGpt::NAME));
    }
    if chatgpt.has_expired() {
        return Err(Error::new(format!("the access token of {} has expired", ChatGpt::NAME))
            .help("run `codex login`, or use `codex` once, which renews it"));
    }
    grants.keep(ChatGpt::NAME, &["chatgpt.com"])?;
    grants.add_secret("ACCESS_TOKEN", &chatgpt.access_token);
    Ok(chatgpt)
}

fn for_no_other_endpoint(credential: &str) -> Error {
    Error::new(format!("`codex` sends {credential} to no other endpoint"))
        .help(format!("set {KEY} to that endpoint's key, or remove the base URL"))
}

fn take_item(reading: &mut Reading, line: &Value) {
    let item = &line["item"];
    reading.retrying = None;
    if item["type"] == "agent_message" {
        reading.say(item.text("/text"));
    } else if !take_call(reading, item) {
        reading.keep(line);
    }
}

/// Records an item if it is a tool call, and tells whether it is.
fn take_call(reading: &mut Reading, item: &Value) -> bool {
    let Some((tool, input)) = as_call(item) else { return false };
    let (id, exit_code) = (item.text("/id"), reading::exit_code(&item["exit_code"]));
    let text = (item["aggregated_output"].as_str().map(String::from))
        .or(item.pointer("/result/content").map(content_text))
        .unwrap_or(item.text("/status").into());
    let failed = exit_code.map_or(item["status"] != "completed", |code| code != 0);
    reading.call(id, &tool, &input);
    reading.answer(id, &text, failed, exit_code);
    true
}

/// An item's tool and input. The stream and the logs spell the same kinds differently.
fn as_call(item: &Value) -> Option<(String, Value)> {
    Some(match item.text("/type") {
        "command_execution" | "CommandExecution" => {
            ("shell".into(), json!({"command": unwrapped(&item["command"])}))
        }
        "file_change" | "FileChange" => ("apply_patch".into(), json!({"changes": item["changes"]})),
        "mcp_tool_call" | "McpToolCall" => {
            let tool = format!("mcp__{}__{}", item.text("/server"), item.text("/tool"));
            (tool, item["arguments"].clone())
        }
        "collab_tool_call" => (item.text("/tool").into(), json!({"prompt": item["prompt"]})),
        _ => return None,
    })
}

/// A command as the model wrote it, without the `bash -c` that Codex puts around it.
fn unwrapped(command: &Value) -> String {
    let listed = || command.items().iter().map(|word| word.text("").to_owned()).collect();
    let words: Vec<String> = command.as_str().and_then(shlex::split).unwrap_or_else(listed);
    match &words[..] {
        [shell, flag, line] if shell.ends_with("sh") && (flag == "-c" || flag == "-lc") => {
            line.clone()
        }
        _ => command.as_str().map_or(words.join(" "), String::from),
    }
}

fn take_subagent(reading: &mut Reading, log: &[Value]) {
    // A forked subagent's log starts with a copy of its parent's.
    let own = &log[0]["payload"]["id"];
    for event in log.iter().map(|record| &record["payload"]) {
        let is_own = event["type"] == "item_completed" && event["thread_id"] == *own;
        if is_own && !reading.has_call(event.text("/item/id")) {
            take_call(reading, &event["item"]);
        }
    }
}

fn take_hooks(reading: &mut Reading, log: &[Value]) {
    const KIND: &str = "/internal_chat_message_metadata_passthrough/content_item_kinds/0";
    let messages = log.iter().map(|record| &record["payload"]);
    let from_hooks = messages.filter(|message| message.text(KIND).starts_with("hooks."));
    for message in from_hooks.skip(reading.session.hook_outputs.len()) {
        let stdout = content_text(&message["content"]);
        reading.keep(&json!({"type": "hook", "text": stdout}));
        reading.session.hook_outputs.push(HookOutput { event: None, stdout });
    }
}

fn requests(logs: &[Vec<Value>]) -> BTreeMap<String, Tokens> {
    let records = logs.iter().flatten().filter(|record| record["type"] == "token_usage_record");
    // A gateway may give every response the same id.
    let id = |record: &Value| {
        ["/response_id", "/thread_id", "/thread_token_usage"]
            .map(|key| record.pointer(key).map(Value::to_string).unwrap_or_default())
            .concat()
    };
    records.map(|record| (id(&record["payload"]), tokens(&record["payload"]["usage"]))).collect()
}

fn tokens(usage: &Value) -> Tokens {
    Tokens::from_gross(
        usage.count("/input_tokens"),
        usage.count("/cached_input_tokens"),
        usage.count("/cache_write_input_tokens"),
        usage.count("/output_tokens"),
    )
}
