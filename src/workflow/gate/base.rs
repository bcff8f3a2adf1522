//! The branch that the change would be merged into.

use std::path::Path;

use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::collection::POLICY;
use crate::format::policy::Policy;
use crate::provenance::history::{Commit, History, Objects};

pub struct Base {
    pub tip: Commit,
    /// Where the change branched off. There are several only after criss-cross merges.
    pub forks: Vec<Commit>,
    /// The states that it went through, oldest first.
    pub mainline: Vec<Commit>,
}

impl Base {
    /// Finds the branch by name, and adds its commits to the history.
    pub fn find(repo: &Repo, history: &mut History, name: &str) -> Result<Self> {
        let find =
            |name: &str| repo.git.revparse_single(name).and_then(|found| found.peel_to_commit());
        let id = find(name).map(|commit| commit.id()).map_err(|_| {
            let help = match find(&format!("origin/{name}")) {
                Ok(_) => format!("did you mean `origin/{name}`?"),
                Err(_) => {
                    "fetch it first; in GitHub Actions, give actions/checkout `fetch-depth: 0`"
                        .to_owned()
                }
            };
            Error::new(format!("`{name}` names no commit of this repository")).help(help)
        })?;
        let tip = history.add(repo, id)?;
        let forks = history.head.map(|head| history.graph.forks(head, tip)).unwrap_or_default();
        Ok(Self { tip, forks, mainline: history.graph.mainline(tip) })
    }

    pub fn fork(&self) -> Option<Commit> {
        self.forks.first().copied()
    }

    pub fn has(&self, history: &History, commit: Commit) -> bool {
        // The history holds nothing besides HEAD's commits and the base's.
        !history.is_in_head(commit)
            || self.forks.iter().any(|fork| history.graph.reaches(*fork, commit))
    }

    /// The first state of the base that held `commit`.
    pub fn merged(&self, history: &History, commit: Commit) -> Option<Commit> {
        history.graph.first_to_hold(&self.mainline, commit)
    }

    /// The base's policy. A base that is not a collection yet demands only a receipt.
    pub fn policy(&self, repo: &Repo, history: &History, name: &str) -> Result<Policy> {
        policy_at(repo, history, self.tip, &format!("{name}:{POLICY}"))
    }

    /// Whether the change itself made `own` differ, as opposed to the base moving on.
    pub fn policy_differs(&self, repo: &Repo, history: &History, own: &Policy) -> bool {
        let mut states = self.forks.iter().chain([&self.tip]);
        !states.any(|state| {
            policy_at(repo, history, *state, POLICY).is_ok_and(|policy| policy == *own)
        })
    }
}

pub fn policy_at(repo: &Repo, history: &History, commit: Commit, shown_as: &str) -> Result<Policy> {
    let bytes = history.file(&mut Objects::new(repo)?, commit, POLICY)?;
    Policy::parse(Path::new(shown_as), &bytes.unwrap_or_default())
}
