//! Which admissions the published branch takes, and so which start a count of attempts again.

use super::{Destination, Receipt};
use crate::base::git::Repo;
use crate::base::text::count;
use crate::error::Result;
use crate::format::policy::{Policy, Refusal};
use crate::format::study::{Lock, Terms};
use crate::history::order::{Commit, History, Objects};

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
            Some(before) => Objects::new(self.repo)
                .and_then(|mut objects| self.history.policy_at(&mut objects, *before))
                .unwrap_or_default(),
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
        Ok(receipt.refusals(self.policy).is_empty()
            && self.policy.refused_attempt(number).is_none()
            && self.unmet_origin(receipt, lock, merged).is_none())
    }
}

impl Receipt {
    /// What a policy refuses in the study's terms and runs, if it is attempt `number`. `on_base` are
    /// the terms of the merged registrations.
    pub fn refused_by(&self, policy: &Policy, number: u32, on_base: &[&Terms]) -> Vec<Refusal> {
        let Some(lock) = &self.lock else { return Vec::new() };
        let mut refusals = policy.refused_terms(lock, on_base);
        refusals.extend(policy.refused_attempt(number));
        let addresses =
            self.runs.endpoints.iter().map(String::as_str).chain(lock.terms.base_urls());
        refusals.extend(policy.refused_hosts(addresses));
        if policy.require.sandbox && self.runs.unconfined > 0 {
            let fault = format!("{} had no sandbox", count(self.runs.unconfined, "run"));
            refusals.push(Refusal::new("require.sandbox", fault));
        }
        refusals
    }

    /// Why a policy takes no admission from it, however long ago it was merged.
    pub fn refusals(&self, policy: &Policy) -> Vec<Refusal> {
        let own = Vec::from_iter(self.lock.iter().map(|lock| &lock.terms));
        let mut refusals = self.refused_by(policy, self.attempts.number, &own);
        let objections = self.verdict.iter().flat_map(|verdict| &verdict.objections);
        refusals.extend(objections.map(|objection| Refusal {
            key: None,
            message: format!("its arms were not treated alike (`{}`)", objection.reason),
        }));
        refusals
    }
}
