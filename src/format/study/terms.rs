//! A pre-registration with every default filled in, as the lock stores it.

use std::collections::BTreeMap;

use globset::{Glob, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rule::Rule;
use super::wordings::{generated_arm_of, text_names};
use super::{Replies, StudyName};
use crate::base::files::{self, Digest};
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::network::Network;
use crate::format::part::Part;
use crate::format::pricing::Price;
use crate::format::trial::{GENERATED_PLACEBOS, OFF, ON, PREVIOUS, Role};
use crate::format::versions::Version;

/// The value of `tasks` that names the suite shipped in the binary.
pub const STARTER_SUITE: &str = "starter";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    #[serde(default = "Version::of_unmarked_terms")]
    pub version: Version,
    pub claim: String,
    pub skill: SkillSource,
    pub delivery: Delivery,
    /// Terms that no placebo may hold.
    pub mechanism: Vec<String>,
    /// The generated placebos that are run, in the order of [`GENERATED_PLACEBOS`].
    #[serde(default = "every_placebo", skip_serializing_if = "is_every_placebo")]
    pub placebos: Vec<String>,
    /// The suite's folder, relative to the collection. A suite outside it is private.
    pub tasks: String,
    pub agent: AgentSpec,
    pub rule: Rule,
    pub trials: u32,
    pub seed: u64,
    /// The agent's time for a task whose task.toml sets none.
    pub timeout_s: f64,
    pub budget_usd: Option<f64>,
    /// The admission that this study follows with fewer arms. A full study has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub updates: Option<StudyName>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub compare: BTreeMap<String, Comparison>,
    /// Paths of skills that every arm has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<String>,
    /// Paths or globs in the skill that are not installed. `evals/` never is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    /// The placebos' description, where the skill's own gives the mechanism away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// What each outcome will be taken to mean.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub readings: BTreeMap<String, String>,
    /// The files that `lines_added` and `files_created` count, by metric.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scopes: BTreeMap<String, Scope>,
    /// The study's own prices, by model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub prices: BTreeMap<String, Price>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<JudgeSpec>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub triggers: Option<TriggerPrompts>,
    /// `None` in version 1, where nobody answers the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replies: Option<Replies>,
}

/// Terms are equal if a lock would store them alike.
impl PartialEq for Terms {
    fn eq(&self, other: &Self) -> bool {
        files::json::pretty(self) == files::json::pretty(other)
    }
}

pub fn every_placebo() -> Vec<String> {
    GENERATED_PLACEBOS.map(String::from).into()
}

fn is_every_placebo(placebos: &[String]) -> bool {
    placebos == GENERATED_PLACEBOS
}

/// The name and role of each arm that a claim gives, in the lock's order. An author's own placebos are further arms.
pub fn arms_of(terms: &Terms) -> Vec<(String, Role)> {
    let placebos =
        if terms.version.rule.deals_texts() { terms.texts() } else { terms.placebos.clone() };
    let role = |name: &str| if name == PREVIOUS { Role::Previous } else { Role::Comparison };
    let mut arms = vec![(OFF.to_owned(), Role::Off)];
    arms.extend(placebos.into_iter().map(|name| (name, Role::Placebo)));
    arms.push((ON.to_owned(), Role::On));
    arms.extend(terms.compare.keys().map(|name| (name.clone(), role(name))));
    arms
}

impl Terms {
    /// Whether a placebo is run: every one of the author's own, and the generated ones that the claim lists.
    pub fn runs_placebo(&self, name: &str) -> bool {
        generated_arm_of(name, self.version).is_none() || self.texts().iter().any(|own| own == name)
    }

    /// The folder names of the generated texts, in the order in which they are dealt.
    pub fn texts(&self) -> Vec<String> {
        text_names(&self.placebos, self.version)
    }

    /// The most looks that it may take. Rule 1 looks only after a round of trials.
    pub fn most_looks(version: Version, trials: u32) -> u32 {
        let most = version.rule.most_looks();
        if version.rule.looks_after_rounds() { most.min(trials) } else { most }
    }

    /// Whether the agent is given that part of a plugin.
    pub fn loads(&self, part: Part) -> bool {
        let kind = self.agent.kind();
        match part {
            _ if self.delivery == Delivery::Rules => part == Part::Skills,
            Part::Skills => kind.has_tools(),
            Part::Hooks | Part::McpServers => kind.takes_plugins(),
            Part::Commands => kind == AgentKind::ClaudeCode,
            Part::Subagents => kind == AgentKind::ClaudeCode && self.agent.subagents == Some(true),
        }
    }

    /// An audit studies someone else's skill, and admits nothing to the collection.
    pub fn is_audit(&self) -> bool {
        matches!(self.skill, SkillSource::Audit(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkillSource {
    /// The folder of a skill or a plugin, or a rules file, relative to the collection or absolute.
    Path(String),
    /// The folders of several skills that are tested as one.
    List(Vec<String>),
    Audit(Upstream),
}

impl SkillSource {
    /// The skill's folder or rules file, also where the claim names its `SKILL.md`. An audit has none.
    pub fn folder(&self) -> Option<&str> {
        let Self::Path(path) = self else { return None };
        Some(path.strip_suffix("/SKILL.md").unwrap_or(path))
    }
}

/// A third party's skill, pinned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    /// The git repository that it came from.
    pub url: String,
    /// The full commit id. A plain folder has none.
    pub commit: Option<String>,
    /// The folder of the skill or the plugin, or the rules file, in that repository.
    pub path: String,
    /// The digest of the skill's files.
    pub digest: Digest,
    /// The licence's SPDX id, if one was recognised.
    pub licence: Option<String>,
    /// Whether the licence lets the collection hold a copy.
    pub may_copy: bool,
    /// What its users install with it, and this study does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
}

keywords! {
    /// How an arm reaches the agent.
    pub enum Delivery {
        /// Installed, and the agent decides to load it.
        Skill = "skill",
        /// Installed, and the prompt says to use it.
        Forced = "forced",
        /// Its body is always in context.
        Rules = "rules",
    }
}

keywords! {
    pub enum AgentKind {
        ClaudeCode = "claude-code",
        Codex = "codex",
        Gemini = "gemini",
        Opencode = "opencode",
        Copilot = "copilot",
        Qwen = "qwen",
        Acp = "acp",
        Openai = "openai",
        Local = "local",
        Command = "command",
    }
}

impl AgentKind {
    /// Whether it can read and change files. Without tools, its reply is all of its work.
    pub fn has_tools(self) -> bool {
        self != Self::Local
    }

    /// Whether it installs a plugin whole. The others get only its skills.
    pub fn takes_plugins(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex)
    }

    /// Whether it is whatever the claim's `run` starts, so that its models are only labels.
    pub fn is_shell_line(self) -> bool {
        matches!(self, Self::Command | Self::Acp)
    }

    pub fn is_free(self) -> bool {
        self == Self::Local
    }

    /// Whether its own figure for cost is taken. Other programs guess for a model that they do not know.
    pub fn reports_cost(self) -> bool {
        self == Self::Command
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentSpec {
    #[serde(flatten)]
    pub program: Program,
    /// Never empty, and never pooled.
    pub models: Vec<String>,
    /// Names of the user's variables that the agent gets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// Files and folders that the sandbox lets it read, besides the system's and those on `PATH`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// An endpoint other than the agent's own. Its usual variable is the other way to give one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u32>,
    /// `None` leaves it to the program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// `None` in version 1, where Codex and Gemini CLI have subagents and the others do not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagents: Option<bool>,
    /// MCP servers by name: each an HTTP address, or a shell line that starts one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp: BTreeMap<String, String>,
    #[serde(flatten)]
    pub network: Network,
}

keywords! {
    /// How much the model reasons before it answers.
    pub enum Effort {
        None = "none",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        ExtraHigh = "xhigh",
        Max = "max",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Program {
    ClaudeCode,
    Codex {
        /// Whether the model sees each skill's description, which Codex hides by default.
        skill_descriptions: bool,
    },
    Gemini,
    Opencode,
    Copilot,
    Qwen,
    Acp {
        run: String,
    },
    Openai {
        temperature: Option<f64>,
        max_tokens: Option<u32>,
    },
    Local {
        /// 0 is greedy; anything higher samples by the block's seed.
        temperature: f64,
        max_tokens: u32,
    },
    Command {
        run: String,
    },
}

impl AgentSpec {
    pub fn kind(&self) -> AgentKind {
        match self.program {
            Program::ClaudeCode => AgentKind::ClaudeCode,
            Program::Codex { .. } => AgentKind::Codex,
            Program::Gemini => AgentKind::Gemini,
            Program::Opencode => AgentKind::Opencode,
            Program::Copilot => AgentKind::Copilot,
            Program::Qwen => AgentKind::Qwen,
            Program::Acp { .. } => AgentKind::Acp,
            Program::Openai { .. } => AgentKind::Openai,
            Program::Local { .. } => AgentKind::Local,
            Program::Command { .. } => AgentKind::Command,
        }
    }
}

/// What a comparison arm is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    /// Another skill or rules file: a rival, a compact version, or the previous one.
    Path(String),
    /// One plain sentence in the agent's rules file.
    Instruction(String),
    /// The skill's sentences in random order.
    Reordered,
    /// The bundled scripts without the prose.
    ScriptsOnly,
    /// The agent first writes its own skill from the task.
    SelfWritten,
    /// The skill itself, with the prompt telling the agent to use it.
    Forced,
}

/// Globs over a patch's paths. An empty `include` takes every file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

impl Scope {
    /// Tells whether a path counts. A glob that names a folder covers all that is in it.
    pub fn matcher(&self) -> Result<impl Fn(&str) -> bool + use<>> {
        if let Some(glob) =
            self.include.iter().chain(&self.exclude).find(|glob| glob.starts_with('!'))
        {
            return Err(Error::new(format!("`{glob}` starts with `!`, which a glob here cannot"))
                .help("list what counts under `include`, and what does not under `exclude`"));
        }
        let compile = |globs: &[String]| {
            let mut set = GlobSet::builder();
            for glob in globs.iter().map(|glob| glob.trim_start_matches("./").trim_matches('/')) {
                set.add(Glob::new(glob)?).add(Glob::new(&format!("{glob}/**"))?);
            }
            set.build()
        };
        let explain = |cause: globset::Error| {
            Error::new(cause.to_string()).help("write a glob such as `src/**` or `*.py`")
        };
        let include = compile(&self.include).map_err(explain)?;
        let exclude = compile(&self.exclude).map_err(explain)?;
        Ok(move |path: &str| {
            (include.is_empty() || include.is_match(path)) && !exclude.is_match(path)
        })
    }
}

/// Models that grade what tests cannot. Each of the agent's models is one judge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgeSpec {
    pub agent: AgentSpec,
    /// Statements judged for every task, besides each task's own.
    pub assertions: Vec<String>,
    /// The question by which two arms' work is ranked, for the metric `preference`.
    pub preference: Option<String>,
}

/// Prompts that test when the skill is loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriggerPrompts {
    pub should: Vec<String>,
    pub should_not: Vec<String>,
    pub trials: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(include: &str, exclude: &str) -> Scope {
        Scope { include: vec![include.into()], exclude: vec![exclude.into()] }
    }

    #[test]
    fn a_glob_may_start_at_the_top_as_in_an_ignore_file() {
        let counts = scope("/src/**", "/src/tests").matcher().unwrap();
        assert_eq!(["src/a.py", "src/tests/a.py", "b.py"].map(counts), [true, false, false]);
    }

    #[test]
    fn a_negated_glob_is_refused() {
        assert!(scope("src", "!src/a.py").matcher().is_err());
    }
}
