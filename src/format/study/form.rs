//! The keys of a pre-registration. The doc comments become the JSON Schema that editors show.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::StudyName;
use super::rule::{Among, Direction, Margin, MinimumEffect, Unit};
use super::terms::{AgentKind, Delivery, Effort, Upstream};
pub(super) use super::values::{ArmForm, Arms, BUILT_IN_ARMS, Dollars, List, Secondary, Seconds};
use crate::base::files::yaml::{number, optional_number};
use crate::format::network::{Host, NetworkMode};
use crate::format::pricing::Price;

/// A claim about one skill, committed before any run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "keys such as `claim:` and `skill:`")]
#[schemars(title = "sugarpill pre-registration")]
pub struct Form {
    /// The version of the format that this file is written in. Default: the current one.
    #[serde(rename = "version", default, deserialize_with = "optional_number")]
    _version: Option<u32>,
    /// What the skill changes, in one sentence.
    pub claim: String,
    /// The folder of a skill or a plugin, a rules file, or a list of skills to test as one.
    pub skill: Option<List<String>>,
    /// In place of `skill`: a third party's skill, as `sugarpill audit` pinned it.
    pub source: Option<Upstream>,
    /// `skill`: the agent decides to load it. `forced`: the prompt says to. `rules`: always in context.
    pub delivery: Option<Delivery>,
    /// Terms that no placebo and no instruction may hold.
    #[serde(default)]
    pub mechanism: List<String>,
    /// Version 2: the generated placebos to run. Default `[matched, shuffled]`; `[matched]` makes three arms.
    pub placebos: Option<List<String>>,
    /// The suite's folder, or `starter`. A suite outside the collection is private.
    pub tasks: String,
    pub agent: AgentForm,
    /// The metrics that decide. All must be met.
    pub primary: List<PrimaryForm>,
    /// The most runs of each arm on each task.
    #[serde(deserialize_with = "number")]
    pub trials: u32,
    /// Metrics that are reported and never decide.
    #[serde(default)]
    pub secondary: List<Secondary>,
    /// Two-sided. Default 0.05.
    #[serde(default, deserialize_with = "optional_number")]
    pub alpha: Option<f64>,
    /// How far the pass rate may fall. Default `13 points`, or the policy's limit if that is smaller.
    pub accuracy_margin: Option<Margin>,
    /// The most times that the study may stop: 1 to 20, default 20.
    #[serde(default, deserialize_with = "optional_number")]
    pub looks: Option<u32>,
    /// `block` speaks of these tasks, `task` of tasks like them. Default `block`.
    pub unit: Option<Unit>,
    /// Ignored: `register` draws the seed of the placebos and of the order of the runs.
    #[serde(default, deserialize_with = "optional_number")]
    pub seed: Option<u64>,
    /// The agent's time for a task that sets none, as `90s` or `10m`. Default `10m`.
    pub timeout: Option<Seconds>,
    /// A cap on the study's spending, across resumes and workers.
    pub budget_usd: Option<Dollars>,
    /// The study that admitted the skill, if this one is an update of it. `sugarpill test` writes it.
    #[schemars(with = "Option<String>")]
    pub updates: Option<StudyName>,
    /// Extra arms that never decide, by name: a path, `{instruction: ...}` or a built-in arm.
    #[serde(default)]
    pub compare: Arms,
    /// Skills present in every arm.
    #[serde(default)]
    pub background: List<String>,
    /// Paths or globs in the skill that are not installed.
    #[serde(default)]
    pub exclude: List<String>,
    /// The placebos' description, where the skill's own gives the mechanism away.
    pub trigger: Option<String>,
    /// What each outcome (`admit`, `reject` or a reason) will be taken to mean.
    #[serde(default)]
    pub readings: BTreeMap<String, String>,
    /// Prices by model, over those of the collection and the built-in table.
    #[serde(default)]
    pub prices: BTreeMap<String, Price>,
    pub judge: Option<JudgeForm>,
    pub triggers: Option<TriggersForm>,
    /// What every arm is told when the agent stops to ask. Default: a go-ahead, at most twice.
    pub replies: Option<RepliesForm>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`kind:` and `models:`")]
pub struct AgentForm {
    pub kind: AgentKind,
    /// Each is judged on its own, and the skill must work on all.
    pub models: List<String>,
    /// `command`: the shell line.
    pub run: Option<String>,
    /// Names of your variables that the agent gets.
    #[serde(default)]
    pub env: List<String>,
    /// Files and folders that the sandbox lets it read.
    #[serde(default)]
    pub read: List<String>,
    /// What it may reach besides its model, such as `pypi.org`, `*.example.com` or `localhost:11434`.
    #[serde(default)]
    pub hosts: List<Host>,
    /// `public` gives it the whole network. Default: only its model and `hosts`.
    pub network_mode: Option<NetworkMode>,
    /// An endpoint other than the agent's own.
    pub base_url: Option<String>,
    /// The most requests that a run may make.
    #[serde(default, deserialize_with = "optional_number")]
    pub max_turns: Option<u32>,
    /// `openai` and `local`.
    #[serde(default, deserialize_with = "optional_number")]
    pub temperature: Option<f64>,
    /// `openai` and `local`: the longest reply.
    #[serde(default, deserialize_with = "optional_number")]
    pub max_tokens: Option<u32>,
    /// `codex`: whether the model sees each skill's description. Default true.
    pub skill_descriptions: Option<bool>,
    /// How much the model reasons. Default: the program's own choice.
    pub effort: Option<Effort>,
    /// Whether the program may start subagents. Default true.
    pub subagents: Option<bool>,
    /// MCP servers for every arm, by name: each an HTTP address, or a shell line that starts one.
    #[serde(default)]
    pub mcp: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`metric:`, `direction:` and `minimum_effect:`")]
pub struct PrimaryForm {
    /// A built-in metric such as `pass` or `lines_added`, or one that the grader reports.
    pub metric: String,
    pub direction: Direction,
    /// `15 points` of a rate, `10%` of the control, or a number in the metric's unit.
    pub minimum_effect: MinimumEffect,
    /// The blocks that count. Default `passed` for a saving, else `all`.
    pub among: Option<Among>,
    /// Globs of the files that `lines_added` or `files_created` counts.
    #[serde(default)]
    pub include: List<String>,
    /// Globs of the files that it skips.
    #[serde(default)]
    pub exclude: List<String>,
}

impl PrimaryForm {
    pub fn scope(&self) -> ScopeForm {
        ScopeForm {
            metric: self.metric.clone(),
            include: self.include.clone(),
            exclude: self.exclude.clone(),
        }
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScopeForm {
    pub metric: String,
    #[serde(default)]
    pub include: List<String>,
    #[serde(default)]
    pub exclude: List<String>,
}

/// Models that grade what tests cannot, without seeing the arm.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`agent:`, `assertions:` or `preference:`")]
pub struct JudgeForm {
    /// Each of its models is one judge. Default: the study's agent.
    pub agent: Option<AgentForm>,
    /// Statements judged for every task, besides each task's own.
    #[serde(default)]
    pub assertions: List<String>,
    /// The question by which two arms' work is ranked, for the metric `preference`.
    pub preference: Option<String>,
}

/// The answer to an agent that stops to ask a question or for approval.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`text:` or `at_most:`")]
pub struct RepliesForm {
    /// What it is told. A task's reply.md replaces this. Default: a go-ahead.
    pub text: Option<String>,
    /// The most replies in one run, from 0 to 10. Default 2.
    #[serde(default, deserialize_with = "optional_number")]
    pub at_most: Option<u32>,
}

/// Prompts for `sugarpill triggers`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`should:` and `should_not:`")]
pub struct TriggersForm {
    /// Prompts that should load the skill.
    #[serde(default)]
    pub should: List<String>,
    /// Prompts that should not.
    #[serde(default)]
    pub should_not: List<String>,
    /// Runs of each prompt. Default 3.
    #[serde(default, deserialize_with = "optional_number")]
    pub trials: Option<u32>,
}
