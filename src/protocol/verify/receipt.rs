//! What `verify` found of one study.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Finding;
use crate::analysis::decision::Decision;
use crate::analysis::verdict::Verdict;
use crate::base::text::keywords;
use crate::format::log::{Outcome, Run, SandboxKind};
use crate::format::study::{Lock, StudyName};
use crate::format::withdrawal::{Retirement, Withdrawal};
use crate::provenance::attempts::count::{Attempt, Withdrawn};
use crate::provenance::history::{Commit, History};

keywords! {
    pub enum Standing {
        /// The verdict follows from the registered files and the raw logs.
        Valid = "valid",
        /// It does, but the skill in `skills/` or a task has changed since.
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
    /// Its true attempt number, where it admits only at the lower one in its lock.
    pub fails_as_attempt: Option<u32>,
    pub withdrawal: Option<Withdrawal>,
    pub runs: Conduct,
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
    /// Every attempt.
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
    pub(super) fn new(study: &StudyName) -> Self {
        Self {
            study: study.clone(),
            standing: Standing::Invalid,
            lock: None,
            verdict: None,
            fails_as_attempt: None,
            withdrawal: None,
            runs: Conduct::default(),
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

    /// Whether it ended in an admission that still stands.
    pub fn admits(&self) -> bool {
        self.passed() && self.retirement().is_none() && self.fails_as_attempt.is_none()
    }

    fn passed(&self) -> bool {
        self.decision() == Some(Decision::Admit)
            && self.lock.as_ref().is_some_and(|lock| !lock.terms.is_audit())
    }

    /// `None` for a study that has no runs.
    pub fn as_attempt(&self, history: &History) -> Option<Attempt> {
        let lock = self.lock.as_ref()?;
        let Commits { registered, first_run, last_run, withdrawn } = self.commits;
        (first_run.is_some() || self.runs.logged > 0).then(|| Attempt {
            study: self.study.clone(),
            registered,
            first_run,
            merged: last_run.and_then(|run| history.arrival(run)),
            counted: lock.earlier_attempts.clone(),
            admitted: self.passed(),
            withdrawn: Withdrawn::new(withdrawn, self.retirement().is_some()),
        })
    }
}

/// The numbers are `sugarpill verdict`'s to print.
fn decision_only<S: serde::Serializer>(
    verdict: &Option<Verdict>,
    to: S,
) -> Result<S::Ok, S::Error> {
    verdict.as_ref().map(|verdict| verdict.decision).serialize(to)
}
