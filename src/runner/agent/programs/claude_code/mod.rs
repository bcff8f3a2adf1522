//! Claude Code.

mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::reading::{Output, Reading};
use super::{Driver, Package, Run, Server, Stop, clouds, no_key};
use crate::base::files;
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::log::SandboxKind;
use crate::format::skill::Skill;
use crate::format::study::terms::{AgentKind, AgentSpec};
use crate::format::transcript::Outage;
use crate::runner::agent::conversation::Turn;
use crate::runner::agent::endpoint::Endpoint;
use crate::runner::agent::grants::{Grants, variable};
use crate::runner::agent::{Job, PLUGIN_FOLDER, QUESTION_ROLE, ending, layout, plugin};
use crate::runner::proxy::{self, Provider};
use crate::runner::sandbox::Process;

const ARGS: &str =
    "-p --output-format stream-json --verbose --include-partial-messages --setting-sources project";
/// The tools that it always gets, which leave out the web and scheduling.
const TOOLS: &str = "Bash,Read,Edit,Write,Glob,Grep,Skill";
const VARIABLES: [(&str, &str); 6] = [
    // Otherwise it sends a newer model's name in place of an old one's.
    ("CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP", "1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "3"),
    ("ENABLE_CLAUDEAI_MCP_SERVERS", "false"),
];
const API: &str = "https://api.anthropic.com";
/// In the order in which it prefers them.
const KEYS: [&str; 2] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"];
const SUBSCRIPTION: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// The variables that choose the model of a subagent, a side request, or a skill that names a family.
const OTHER_MODELS: [&str; 3] = [
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
];
const RULES_ABOVE: [&str; 4] = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**"];

pub struct ClaudeCode {
    endpoint: Option<Endpoint>,
    /// The variable that gets the stand-in, and the API behind the proxy.
    proxied: Option<(&'static str, Provider)>,
    /// The skills that ignore `CLAUDE_CODE_DISABLE_BUNDLED_SKILLS`. A newer version may show more.
    bundled: Mutex<BTreeSet<String>>,
}

impl ClaudeCode {
    fn bundled(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.bundled.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn settings(&self, job: &Job) -> Value {
        let mut off = self.bundled().clone();
        off.retain(|name| !job.installed_skills.contains(name));
        let off: BTreeMap<String, &str> = off.into_iter().map(|name| (name, "off")).collect();
        let above = job.workspace.ancestors().skip(1);
        let above = above.flat_map(|folder| RULES_ABOVE.map(|name| folder.join(name)));
        let above: Vec<String> = above.map(|path| path.display().to_string()).collect();
        json!({
            "skillOverrides": off,
            "claudeMdExcludes": above,
            "disabledMcpjsonServers": servers_of_task(job.workspace),
        })
    }
}

impl Driver for ClaudeCode {
    const PACKAGE: Package = Package {
        program: "claude",
        npm_name: "@anthropic-ai/claude-code",
        tested: "2.1.358",
        keys: &[KEYS[0], KEYS[1], SUBSCRIPTION],
        sign_in: "set ANTHROPIC_API_KEY, or for a subscription CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
    };
    const SESSION_KEY: &str = "session_id";

    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let endpoint = Endpoint::find(spec, "ANTHROPIC_BASE_URL")?;
        let mut proxied = None;
        if let Some((cloud, hosts)) = cloud(grants) {
            grants.keep(cloud, &hosts)?;
        } else if let Some((name, key)) = grants.hold(&KEYS) {
            let is_listed = grants.variables.contains_key(HEADERS);
            let headers = is_listed.then(|| grants.hold(&[HEADERS])).flatten().unwrap_or_default();
            let provider = Provider::new(endpoint.as_ref().map_or(API, unversioned), Some(key));
            proxied = Some((name, provider.with_headers(&headers.1)));
        } else if variable(SUBSCRIPTION).is_some() {
            grants.keep(SUBSCRIPTION, &["api.anthropic.com"])?;
        } else {
            return Err(no_key(Self::PACKAGE));
        }
        Ok(Self {
            endpoint,
            proxied,
            bundled: Mutex::new(["doctor", "plugin-authoring"].map(String::from).into()),
        })
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    fn provider<'a>(&'a self, model: &'a str) -> Option<(&'a Provider, &'a str)> {
        self.proxied.as_ref().map(|(_, provider)| (provider, model))
    }

    fn install(&self, run: &Run) -> Result<()> {
        let Some(files) = run.job.plugin else { return Ok(()) };
        files.write(&run.home().join(PLUGIN_FOLDER).join(plugin::name(files)))
    }

    fn prepare(&self, process: Process, run: &Run, turn: &Turn, resumed: Option<&str>) -> Process {
        let (job, home) = (run.job, run.home_inside());
        let has_subagents = run.spec.subagents == Some(true);
        let tools = match job.is_question {
            true => String::new(),
            false => format!("{TOOLS}{}", if has_subagents { ",Agent" } else { "" }),
        };
        // Every token is priced as the study's model, so subagents must use that model.
        let subagent_model =
            [("CLAUDE_CODE_SUBAGENT_MODEL", job.model), ("CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1")];
        let process = match &self.proxied {
            Some((key, _)) => {
                let others = OTHER_MODELS.into_iter().filter(|_| !proxy::is_alias(job.model));
                (process.envs(others.map(|name| (name, job.model))))
                    .env("ANTHROPIC_BASE_URL", run.proxy.url())
                    .env(key, run.proxy.stand_in())
            }
            None => {
                process.envs(self.endpoint.iter().map(|it| ("ANTHROPIC_BASE_URL", unversioned(it))))
            }
        };
        let process = process
            .args(ARGS.split(' '))
            .args([format!("--model={}", job.model), format!("--tools={tools}")])
            .args(["--settings", &self.settings(job).to_string()])
            .args(job.is_question.then(|| format!("--system-prompt={QUESTION_ROLE}")))
            .args(mcp_config(run).map(|config| format!("--mcp-config={config}")))
            .args(run.spec.effort.map(|effort| format!("--effort={effort}")))
            .args(turn.max_requests.map(|turns| format!("--max-turns={turns}")))
            .args(resumed.map(|id| format!("--resume={id}")))
            .envs(VARIABLES)
            .envs(subagent_model.into_iter().filter(|_| has_subagents))
            .env("CLAUDE_CONFIG_DIR", home.join(".claude"))
            .env("CLAUDE_CODE_TMPDIR", &home);
        let process = match job.plugin {
            Some(files) => process
                .args(["--include-hook-events", "--plugin-dir"])
                .args([home.join(PLUGIN_FOLDER).join(plugin::name(files))]),
            // This flag would keep out a plugin's servers too.
            None => process.args(["--strict-mcp-config"]),
        };
        match job.sandbox.kind() {
            // It lets root skip permissions only in a sandbox.
            SandboxKind::None => {
                let servers = run.servers.iter().map(|(name, _)| format!(",mcp__{name}"));
                process.args([format!("--allowedTools={tools}{}", servers.collect::<String>())])
            }
            _ => process.args(["--dangerously-skip-permissions"]).env("IS_SANDBOX", "1"),
        }
    }

    /// Checks, as it starts, that it has loaded the arm and no skill of its own.
    fn watcher(&self, run: &Run, turn: &Turn) -> impl FnMut(&Value) -> Option<Stop> {
        let job = run.job;
        let folder = job.workspace.join(layout(AgentKind::ClaudeCode).skills_folder);
        let present = files::names_in(&folder).unwrap_or_default();
        let mut checked = turn.number > 1;
        let mut due = job.installed_skills.to_vec();
        due.retain(|name| !checked && Skill::read(&folder.join(name)).is_ok_and(|s| is_listed(&s)));
        let prefix = job.plugin.map(|files| plugin::name(files) + ":");
        move |line| {
            if checked || line["subtype"] != "init" || !line["skills"].is_array() {
                return None;
            }
            checked = true;
            if let Some(fault) = not_loaded(line, &due, job) {
                let fault = format!("Claude Code did not load {fault}");
                return Some(Stop::Ends(ending::void(Outage::Setup, &fault)));
            }
            let mut strays: Vec<String> =
                line["skills"].items().iter().filter_map(Loose::label).collect();
            strays.retain(|name| {
                !present.contains(name) && !prefix.iter().any(|prefix| name.starts_with(prefix))
            });
            let fault = format!("Claude Code keeps loading its own skill `{}`", strays.first()?);
            self.bundled().extend(strays);
            Some(Stop::StartsOver(ending::void(Outage::Setup, &fault)))
        }
    }

    fn read(reading: &mut Reading, output: &Output) {
        stream::read(reading, output);
    }
}

/// Its own client adds the version.
fn unversioned(endpoint: &Endpoint) -> &str {
    endpoint.url.trim_end_matches("/v1")
}

/// The variable under `env` that chooses a cloud, with that cloud's hosts.
fn cloud(grants: &Grants) -> Option<(&'static str, Vec<String>)> {
    let clouds = [
        ("CLAUDE_CODE_USE_BEDROCK", clouds::bedrock(grants)),
        ("CLAUDE_CODE_USE_VERTEX", clouds::vertex(grants)),
        ("CLAUDE_CODE_USE_FOUNDRY", clouds::foundry(grants)),
    ];
    clouds.into_iter().find(|(name, _)| grants.variables.contains_key(*name))
}

/// Whether its `init` event names a skill that it has loaded. It names those that users can call.
fn is_listed(skill: &Skill) -> bool {
    let frontmatter = skill.frontmatter();
    let is_for_users = frontmatter.get("user-invocable").is_none_or(|value| value == "true");
    skill.description().is_some() && is_for_users && frontmatter.get("paths").is_none()
}

/// The first thing that the `init` event should have and does not.
fn not_loaded(init: &Value, skills: &[String], job: &Job) -> Option<String> {
    let skill = skills.iter().find(|name| !init["skills"].items().iter().any(|seen| seen == *name));
    let server = init["mcp_servers"].items().iter().find(|server| server["status"] == "failed");
    let plugin = job.plugin.map(plugin::name).filter(|name| {
        let is_loaded = init["plugins"].items().iter().any(|seen| seen["name"] == **name);
        !is_loaded || !init["plugin_errors"].items().is_empty()
    });
    let why = init.text("/plugin_errors/0/message");
    (skill.map(|name| format!("the skill `{name}`")))
        .or(plugin.map(|name| format!("the plugin `{name}`. {why}")))
        .or(server.map(|server| format!("the MCP server `{}`", server.text("/name"))))
}

fn mcp_config(run: &Run) -> Option<Value> {
    let servers = run.servers.iter().map(|(name, server)| match server {
        Server::Url(url) => (*name, json!({"type": "http", "url": url})),
        Server::Command(args) => (*name, json!({"command": Server::SHELL, "args": args})),
    });
    (!run.servers.is_empty()).then(|| json!({"mcpServers": servers.collect::<Value>()}))
}

/// The names in the task's own `.mcp.json`, which no arm gets.
fn servers_of_task(workspace: &Path) -> Vec<String> {
    let path = workspace.join(".mcp.json");
    let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
    let text = is_file.then(|| files::read_text(&path).ok()).flatten().unwrap_or_default();
    let config: Value = serde_json::from_str(&text).unwrap_or_default();
    config["mcpServers"].fields().map(|(name, _)| name.to_owned()).collect()
}
