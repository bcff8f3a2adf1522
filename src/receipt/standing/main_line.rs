//! The branch whose studies are published, as the judge of which admissions start a count again.

use std::path::Path;

use super::label;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::POLICY;
use crate::format::policy::{Policy, Refusal};
use crate::format::study::Lock;
use crate::history::order::{Commit, History, Objects};
use crate::receipt::verify::{Destination, Receipt};

pub struct MainLine<'a> {
    pub repo: &'a Repo,
    pub history: &'a History,
    pub policy: &'a Policy,
}

impl MainLine<'_> {
    /// The demand on who ran a study. One that was `merged` keeps its standing if it met the policy of that time.
    pub fn unmet_origin(
        &self,
        receipt: &Receipt,
        lock: &Lock,
        merged: Option<Commit>,
    ) -> Option<Refusal> {
        let unmet = receipt.refused_by_runners(self.policy)?;
        let Some(merge) = merged else { return Some(unmet) };
        let then = match self.history.graph[merge].parents.first() {
            Some(before) => policy_at(self.repo, self.history, *before).ok(),
            None => Some(Policy::default()),
        };
        let was_met = then.is_some_and(|then| {
            receipt.refused_by_runners(&then).or_else(|| then.refused_private_suite(lock)).is_none()
        });
        (!was_met).then_some(unmet)
    }
}

impl Destination for MainLine<'_> {
    fn merged_at(&self, receipt: &Receipt, _: &Lock) -> Result<Option<Commit>> {
        Ok(receipt.commits.last_run.and_then(|run| self.history.arrival(run)))
    }

    fn takes(&self, receipt: &Receipt, lock: &Lock, number: u32) -> Result<bool> {
        let merged = self.merged_at(receipt, lock)?;
        Ok(label::refusals(receipt, self.policy).is_empty()
            && self.policy.refused_attempt(number).is_none()
            && self.unmet_origin(receipt, lock, merged).is_none())
    }
}

pub fn policy_at(repo: &Repo, history: &History, commit: Commit) -> Result<Policy> {
    let bytes = history.file(&mut Objects::new(repo)?, commit, POLICY)?;
    Policy::parse(Path::new(POLICY), &bytes.unwrap_or_default())
}
