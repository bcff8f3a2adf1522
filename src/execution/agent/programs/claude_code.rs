//! Claude Code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::reading::{Output, Reading};
use super::{Driver, Home, Package, Stop, no_key};
use crate::base::files;
use crate::base::json::{Loose, content_text};
use crate::error::Result;
use crate::execution::agent::endpoint::Endpoint;
use crate::execution::agent::grants::Grants;
use crate::execution::agent::{Job, ending, layout};
use crate::execution::sandbox::Process;
use crate::format::log::SandboxKind;
use crate::format::pricing::Tokens;
use crate::format::skill::Skill;
use crate::format::study::terms::{AgentKind, AgentSpec};
use crate::format::transcript::{Ending, Outage};

const ARGS: &str = "-p --output-format stream-json --verbose --include-partial-messages \
    --no-session-persistence --setting-sources project --strict-mcp-config";
/// The tools that it gets, which leave out the web, scheduling and subagents.
const TOOLS: &str = "Bash,Read,Edit,Write,Glob,Grep,Skill";
const VARIABLES: [(&str, &str); 4] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "3"),
];
/// A study lists one of these under `env`, with that cloud's own credentials.
const CLOUDS: [&str; 3] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
const RULES_ABOVE: [&str; 4] = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**"];

pub struct ClaudeCode {
    endpoint: Option<Endpoint>,
    max_turns: Option<u32>,
    /// The skills that ignore `CLAUDE_CODE_DISABLE_BUNDLED_SKILLS`. A newer version may show more.
    bundled: Mutex<BTreeSet<String>>,
}

impl ClaudeCode {
    fn bundled(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.bundled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Driver for ClaudeCode {
    const PACKAGE: Package = Package {
        program: "claude",
        npm_name: "@anthropic-ai/claude-code",
        tested: "2.1.358",
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        sign_in: "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
    };

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let in_cloud = CLOUDS.iter().any(|cloud| grants.variables.contains_key(*cloud));
        if !in_cloud && !grants.pass(Self::PACKAGE.keys) {
            return Err(no_key(Self::PACKAGE));
        }
        Ok(Self {
            endpoint: Endpoint::find(spec, "ANTHROPIC_BASE_URL")?,
            max_turns: spec.max_turns,
            bundled: Mutex::new(["doctor", "plugin-authoring"].map(String::from).into()),
        })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    fn prepare(&self, process: Process, job: &Job, home: &Home) -> Result<Process> {
        let mut off = self.bundled().clone();
        off.retain(|name| !job.installed_skills.contains(name));
        let off: BTreeMap<String, &str> = off.into_iter().map(|name| (name, "off")).collect();
        let above = job.workspace.ancestors().skip(1);
        let above = above.flat_map(|folder| RULES_ABOVE.map(|name| folder.join(name)));
        let above: Vec<String> = above.map(|path| path.display().to_string()).collect();
        let settings = json!({"skillOverrides": off, "claudeMdExcludes": above}).to_string();
        // Its own client adds the version.
        let url = self.endpoint.iter().map(|endpoint| endpoint.url.trim_end_matches("/v1"));
        let process = process
            .args(ARGS.split(' '))
            .args([format!("--model={}", job.model), format!("--tools={TOOLS}")])
            .args(["--settings", &settings])
            .args(self.max_turns.map(|turns| format!("--max-turns={turns}")))
            .envs(VARIABLES)
            .envs(url.map(|url| ("ANTHROPIC_BASE_URL", url)))
            .env("CLAUDE_CONFIG_DIR", home.inside.join(".claude"))
            .env("CLAUDE_CODE_TMPDIR", &home.inside);
        Ok(match job.sandbox.kind() {
            // It lets root skip permissions only in a sandbox.
            SandboxKind::None => process.args([format!("--allowedTools={TOOLS}")]),
            _ => process.args(["--dangerously-skip-permissions"]).env("IS_SANDBOX", "1"),
        })
    }

    fn watcher(&self, job: &Job, _: &Home) -> impl FnMut(&Value) -> Option<Stop> {
        let folder = job.workspace.join(layout(AgentKind::ClaudeCode).skills_folder);
        let present = files::names_in(&folder).unwrap_or_default();
        let mut due = job.installed_skills.to_vec();
        due.retain(|name| Skill::read(&folder.join(name)).is_ok_and(|s| s.description().is_some()));
        let mut checked = false;
        move |line| {
            if checked || line["subtype"] != "init" || !line["skills"].is_array() {
                return None;
            }
            checked = true;
            let seen: Vec<&str> = line["skills"].items().iter().map(|name| name.text("")).collect();
            if let Some(missing) = due.iter().find(|name| !seen.contains(&name.as_str())) {
                let fault = format!("Claude Code did not load the skill `{missing}`");
                return Some(Stop::Ends(ending::void(Outage::Setup, &fault)));
            }
            let mut strays: Vec<String> = seen.into_iter().map(String::from).collect();
            strays.retain(|name| !present.contains(name));
            let fault = format!("Claude Code keeps loading its own skill `{}`", strays.first()?);
            self.bundled().extend(strays);
            Some(Stop::StartsOver(ending::void(Outage::Setup, &fault)))
        }
    }

    fn read(output: &Output) -> Reading {
        let mut stream = Stream::default();
        output.lines.iter().for_each(|line| stream.take(line, output));
        let Stream { mut reading, requests, .. } = stream;
        reading.summary.turns = Some(requests.len() as u64);
        // A run that was cut off has no totals, but its requests so far were paid for.
        reading.summary.tokens = reading.summary.tokens.or(Tokens::total(requests.into_values()));
        reading
    }
}

#[derive(Default)]
struct Stream<'a> {
    reading: Reading,
    /// By message id, which each block of one response repeats.
    requests: BTreeMap<&'a str, Tokens>,
    latest: &'a str,
    calls: BTreeMap<&'a str, &'a Value>,
    /// The program's own name for the error that it ended on.
    error: &'a str,
    limit_reached: bool,
}

impl<'a> Stream<'a> {
    fn take(&mut self, line: &'a Value, output: &Output) {
        match (line.text("/type"), line.text("/event/type")) {
            ("stream_event", "message_start") => self.request(&line["event"]["message"]),
            ("stream_event", "message_delta") => {
                if let Some(tokens) = self.requests.get_mut(self.latest) {
                    tokens.output = line.count("/event/usage/output_tokens");
                }
            }
            ("stream_event", _) => {}
            ("assistant", _) if line["message"]["model"] != "<synthetic>" => self.assistant(line),
            ("user", _) => self.user(line, output),
            _ => self.other(line),
        }
    }

    fn request(&mut self, message: &'a Value) {
        self.latest = message.text("/id");
        self.requests.entry(self.latest).or_insert(Tokens {
            fresh_input: message.count("/usage/input_tokens"),
            cache_read: message.count("/usage/cache_read_input_tokens"),
            cache_write: message.count("/usage/cache_creation_input_tokens"),
            output: message.count("/usage/output_tokens"),
        });
        self.reading.summary.served_model = message["model"].as_str().map(String::from);
        self.reading.retrying = None;
    }

    fn assistant(&mut self, line: &'a Value) {
        self.request(&line["message"]);
        for block in line["message"]["content"].items() {
            match block.text("/type") {
                "text" => self.reading.say(block.text("/text")),
                "tool_use" => {
                    self.calls.insert(block.text("/id"), block);
                    self.reading.call(block.text("/name"), &block["input"]);
                }
                _ => self.reading.keep(&json!({"type": block["type"], "text": block["thinking"]})),
            }
        }
    }

    fn user(&mut self, line: &Value, output: &Output) {
        for block in line["message"]["content"].items() {
            if block["type"] != "tool_result" {
                self.reading.answer(block.text("/text"), false);
                continue;
            }
            let failed = block["is_error"] == true;
            self.reading.answer(&content_text(&block["content"]), failed);
            if let Some(call) = self.calls.get(block.text("/tool_use_id")).filter(|_| !failed) {
                self.reading.used(output, &call["input"]);
                self.reading.loaded_skill |=
                    call["name"] == "Skill" && output.is_skill(call.text("/input/skill"));
            }
        }
    }

    fn other(&mut self, line: &'a Value) {
        self.reading.keep(line);
        match line.text("/type") {
            "assistant" => self.error = line.text("/error"),
            "rate_limit_event" => {
                self.limit_reached = line["rate_limit_info"]["status"] == "rejected"
            }
            "system" if line["subtype"] == "api_retry" => {
                let status = line["error_status"].as_u64();
                let error = status.map_or("no connection", |_| line.text("/error"));
                self.reading.retrying = Some(ending::of_api_error(status, error));
            }
            "result" => self.result(line),
            _ => {}
        }
    }

    fn result(&mut self, line: &Value) {
        let summary = &mut self.reading.summary;
        summary.tokens = Tokens::total(line["modelUsage"].fields().map(|(_, usage)| Tokens {
            fresh_input: usage.count("/inputTokens"),
            cache_read: usage.count("/cacheReadInputTokens"),
            cache_write: usage.count("/cacheCreationInputTokens"),
            output: usage.count("/outputTokens"),
        }));
        summary.reported_cost_usd = line["total_cost_usd"].as_f64();
        summary.permission_denials = line["permission_denials"].items().len() as u64;
        let said = line["result"].as_str().unwrap_or(line.text("/errors/0"));
        let reason = line.text("/terminal_reason");
        self.reading.ending = Some(match self.error {
            _ if line["is_error"] != true && line["subtype"] == "success" => Ending::Finished,
            _ if line.text("/subtype").starts_with("error_max") => Ending::TurnLimit,
            _ if reason == "prompt_too_long" => Ending::TurnLimit,
            "max_output_tokens" => Ending::TurnLimit,
            "authentication_failed" => ending::void(Outage::SignIn, said),
            "billing_error" => ending::void(Outage::UsageLimit, said),
            "rate_limit" if self.limit_reached => ending::void(Outage::UsageLimit, said),
            "model_not_found" => ending::void(Outage::UnknownModel, said),
            "" if reason != "api_error" && !self.requests.is_empty() => ending::crashed(said),
            _ => ending::of_api_error(line["api_error_status"].as_u64(), said),
        });
    }
}
