//! `run.json`: one attempt at one arm of one block.
//!
//! Logs are permanent. A new field must be optional, and its absence must mean what it meant before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::SandboxGap;
use crate::base::files::{self, Digest};
use crate::base::text::{self, keywords};
use crate::error::Result;
use crate::format::pricing::{self, Tokens};
use crate::format::study::terms::AgentKind;
use crate::format::study::{Lock, StudyName};
use crate::format::transcript::{Ending, Outage};
use crate::format::trial::{Block, Metrics, metric};

pub const VERSION: u32 = 1;

keywords! {
    /// Something about a run that a reader should know.
    pub enum Flag {
        /// The transcript or the patch holds text that only the hidden tests have.
        HoldoutText = "holdout_text",
        /// The agent looked for the hidden tests.
        HoldoutAttempt = "holdout_attempt",
        /// The patch or the reply was graded with passages of a withheld skill blanked.
        Blanked = "blanked",
        /// A plugin's hook gave text of quite another length than at registration.
        HookLength = "hook_length",
    }
}

keywords! {
    /// What confined the agent and the grader.
    pub enum SandboxKind {
        Bubblewrap = "bubblewrap",
        Landlock = "landlock",
        SandboxExec = "sandbox-exec",
        Podman = "podman",
        Docker = "docker",
        None = "none",
    }
}

/// How one arm of one block ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Graded {
        pass: bool,
        checks: BTreeMap<String, bool>,
    },
    /// The agent's work is kept, and only the grader has to run again.
    Ungraded {
        #[serde(default)]
        pass: (),
        detail: String,
    },
    /// The infrastructure failed, which says nothing about the skill.
    Void {
        #[serde(default)]
        pass: (),
        cause: Outage,
        detail: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentStamp {
    pub kind: AgentKind,
    /// The version of the agent's program.
    pub version: Option<String>,
    /// The model that really answered, where the program tells.
    pub served_model: Option<String>,
    /// The host of an endpoint other than the agent's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The version of the judges' program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub version: u32,
    /// The name of its folder.
    pub id: String,
    pub study: StudyName,
    pub lock: Digest,
    #[serde(flatten)]
    pub block: Block,
    pub arm: String,
    /// Counted from 1. Only a void or ungraded attempt is followed by another.
    #[serde(rename = "attempt")]
    pub try_number: u32,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// A void run has only its cost.
    pub metrics: Metrics,
    pub ending: Ending,
    /// The digest of the agent's final reply.
    pub reply: Digest,
    pub tokens: Option<Tokens>,
    /// The program's own estimate, beside the `cost_usd` that the registered prices give.
    pub reported_cost_usd: Option<f64>,
    pub permission_denials: u64,
    /// How often the agent was answered when it stopped to ask.
    #[serde(default, skip_serializing_if = "pricing::is_zero")]
    pub replies: u64,
    /// The arm's place in its block, counted from 1.
    pub position: u32,
    pub seed: u64,
    pub agent: AgentStamp,
    pub sandbox: SandboxKind,
    /// What that sandbox could not do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sandbox_gaps: Vec<SandboxGap>,
    /// The id of the task's image, if it ran in a container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// What the grader got beyond the logged files, such as packages that the agent installed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unlogged: Vec<String>,
    /// Informative only: order comes from the commit graph.
    pub started_at: jiff::Timestamp,
    /// The ungraded run whose transcript and patch were graded here, without running the agent again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regrade_of: Option<String>,
    /// Paths in the patch that the task's own ignore files cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// What the judges cost, which counts against the budget but not against the arm.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_cost_usd: Option<f64>,
    /// Only in a pilot, whose lock is not kept: the identity of the skill as it then stood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skill: Option<Digest>,
    /// The digests of the files beside it. A private suite's runs publish only these.
    pub files: BTreeMap<String, Digest>,
}

impl Run {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        files::json::parse_versioned(bytes, "run record", VERSION)
    }

    /// `None` unless it is graded.
    pub fn passed(&self) -> Option<bool> {
        match self.outcome {
            Outcome::Graded { pass, .. } => Some(pass),
            Outcome::Ungraded { .. } | Outcome::Void { .. } => None,
        }
    }

    pub fn failed_checks(&self) -> Vec<&str> {
        let Outcome::Graded { checks, .. } = &self.outcome else { return Vec::new() };
        checks.iter().filter(|(_, held)| !**held).map(|(name, _)| name.as_str()).collect()
    }

    pub fn metric(&self, name: &str) -> Option<f64> {
        *self.metrics.get(name)?
    }

    /// The money that this attempt took. A regrade repeats its agent's cost, but paid only the judges.
    pub fn spent_usd(&self) -> Option<f64> {
        let agent = self.metric(metric::COST_USD).filter(|_| self.regrade_of.is_none());
        pricing::total([agent, self.judge_cost_usd])
    }
}

/// What the agent said of its first crash, if it crashed in every one of these runs.
pub fn common_crash<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<&'a str> {
    let crash = |run: &'a Run| match &run.ending {
        Ending::Crashed { detail } => Some(detail.as_str()),
        _ => None,
    };
    runs.into_iter().map(crash).collect::<Option<Vec<_>>>()?.first().copied()
}

/// The folder name of an attempt: `<task>.t<trial>.<arm>`, after the model if there are several,
/// and before `+<attempt>` from the second attempt on.
pub fn run_id(lock: &Lock, block: &Block, arm: &str, attempt: u32) -> String {
    let several = lock.terms.agent.models.len() > 1;
    let model = if several { portable(&block.model) + "." } else { String::new() };
    let attempt = if attempt > 1 { format!("+{attempt}") } else { String::new() };
    format!("{model}{}.t{}.{arm}{attempt}", portable(&block.task), block.trial)
}

/// A name that every file system takes, and that differs for names that differ.
fn portable(name: &str) -> String {
    let plain =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte);
    if name.len() <= 60 && !name.starts_with('-') && name.bytes().all(plain) {
        return name.to_owned();
    }
    let slug = text::slug(name);
    format!("{}={}", &slug[..slug.len().min(48)], &Digest::of(name).short()[..8])
}
