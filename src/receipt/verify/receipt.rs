//! What `verify` found of one study.

use std::collections::BTreeSet;

use serde::Serialize;

use super::signatures::Signatures;
use super::{Attempts, Edited, Finding};
use crate::base::text::keywords;
use crate::format::log::{Outcome, Run, SandboxKind};
use crate::format::study::{Lock, StudyName};
use crate::format::withdrawal::{Retirement, Withdrawal};
use crate::history::order::Commit;
use crate::receipt::verdict::Verdict;
use crate::rule::decision::Decision;

keywords! {
    /// Whether a receipt can be relied on, whatever its verdict. Its `Label` says what it shows.
    pub enum Standing {
        /// The verdict follows from the registered files and the raw logs.
        Valid = "valid",
        /// It does, but the gated skill or a task has changed since.
        Stale = "stale",
        /// Registered, with runs still due.
        Unfinished = "unfinished",
        /// Retired. It admits nothing, and still counts as an attempt.
        Withdrawn = "withdrawn",
        /// A promise is broken.
        Invalid = "invalid",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Receipt {
    pub study: StudyName,
    pub standing: Standing,
    /// `None` where it is missing or damaged.
    #[serde(skip)]
    pub lock: Option<Lock>,
    /// `None` where any promise is broken, so that no doubtful number is published.
    #[serde(serialize_with = "decision_only")]
    pub verdict: Option<Verdict>,
    #[serde(skip)]
    pub attempts: Attempts,
    /// Its true attempt number, where it admits only at the lower one in its lock.
    pub fails_as_attempt: Option<u32>,
    /// The minor edit that its skill has had since it was tested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<Edited>,
    /// Whether a gated skill has the tested bytes, or a minor edit of them.
    #[serde(skip)]
    pub is_in_collection: bool,
    pub withdrawal: Option<Withdrawal>,
    /// Whether its logs have left the working tree, and are read from the history.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_archived: bool,
    pub runs: Conduct,
    pub signatures: Signatures,
    /// Broken promises. They make a study invalid once it has runs, unless it is withdrawn.
    pub faults: Vec<Finding>,
    /// What has changed since the registration.
    pub stale: Vec<Finding>,
    pub warnings: Vec<Finding>,
    /// Promises that could not be checked here.
    pub unchecked: Vec<Finding>,
    #[serde(skip)]
    pub commits: Commits,
}

/// Where HEAD's history has the study. Each is `None` until it is committed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Commits {
    pub registered: Option<Commit>,
    pub first_run: Option<Commit>,
    pub last_run: Option<Commit>,
    pub withdrawn: Option<Commit>,
}

/// How the runs were made.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Conduct {
    /// Every run, void ones too.
    pub logged: usize,
    pub graded: usize,
    pub void: usize,
    pub uncommitted: usize,
    pub unconfined: usize,
    /// Those whose hidden tests this verification ran again.
    pub regraded: usize,
    /// Hosts other than the agent's own.
    pub endpoints: BTreeSet<String>,
    /// Models that answered in place of a registered name.
    pub served_models: BTreeSet<String>,
}

impl Conduct {
    pub(super) fn of(runs: &[Run]) -> Self {
        let count = |holds: fn(&Run) -> bool| runs.iter().filter(|run| holds(run)).count();
        let substitute = |run: &Run| {
            run.agent.served_model.clone().filter(|served| !served.starts_with(&run.block.model))
        };
        Self {
            logged: runs.len(),
            graded: count(|run| run.passed().is_some()),
            void: count(|run| matches!(run.outcome, Outcome::Void { .. })),
            unconfined: count(|run| run.sandbox == SandboxKind::None),
            endpoints: runs.iter().filter_map(|run| run.agent.endpoint.clone()).collect(),
            served_models: runs.iter().filter_map(substitute).collect(),
            ..Self::default()
        }
    }
}

impl Receipt {
    /// Whether its agent crashed in every run, so that it is no attempt at its skill.
    pub fn had_broken_agent(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.crash.is_some())
    }

    pub(super) fn new(study: &StudyName) -> Self {
        Self {
            study: study.clone(),
            standing: Standing::Invalid,
            lock: None,
            verdict: None,
            attempts: Attempts::FIRST,
            fails_as_attempt: None,
            edited: None,
            is_in_collection: false,
            withdrawal: None,
            is_archived: false,
            runs: Conduct::default(),
            signatures: Signatures::default(),
            faults: Vec::new(),
            stale: Vec::new(),
            warnings: Vec::new(),
            unchecked: Vec::new(),
            commits: Commits::default(),
        }
    }

    /// Sets the standing, once everything has been checked.
    pub(super) fn conclude(&mut self, has_runs: bool) {
        if !self.faults.is_empty() {
            self.verdict = None;
        }
        self.standing = match self.decision() {
            _ if self.retirement().is_some() => Standing::Withdrawn,
            None if has_runs => Standing::Invalid,
            None | Some(Decision::Incomplete) => Standing::Unfinished,
            Some(_) if self.stale.is_empty() => Standing::Valid,
            Some(_) => Standing::Stale,
        };
    }

    pub fn decision(&self) -> Option<Decision> {
        self.verdict.as_ref().map(|verdict| verdict.decision)
    }

    pub fn retirement(&self) -> Option<&Retirement> {
        self.withdrawal.as_ref()?.retired.as_ref()
    }

    /// Whether its verdict admitted the skill at its true attempt number, whatever happened since.
    pub fn was_admitted(&self) -> bool {
        self.decision() == Some(Decision::Admit)
            && !self.is_audit()
            && self.fails_as_attempt.is_none()
    }

    pub fn is_audit(&self) -> bool {
        self.lock.as_ref().is_some_and(|lock| lock.terms.is_audit())
    }
}

/// Serialises only a verdict's decision. `sugarpill verdict` prints the numbers.
fn decision_only<S: serde::Serializer>(
    verdict: &Option<Verdict>,
    to: S,
) -> Result<S::Ok, S::Error> {
    verdict.as_ref().map(|verdict| verdict.decision).serialize(to)
}
