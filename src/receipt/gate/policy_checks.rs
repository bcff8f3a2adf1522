//! Does a study meet the base's policy?

use super::Review;
use super::merging::Merged;
use crate::error::Result;
use crate::format::collection::PREREGISTRATIONS;
use crate::format::policy::{Allowed, Refusal};
use crate::format::study::Lock;
use crate::format::study::Terms;
use crate::format::study::lock::Exposure;
use crate::format::task::Suite;
use crate::history::exposure;
use crate::history::gated_skills;
use crate::history::order::{Commit, Objects};
use crate::receipt::verify::{self, Destination, Finding, MainLine, Promise, Receipt};

const SUITES: &str = "require.suites";

impl Destination for Review<'_> {
    fn merged_at(&self, receipt: &Receipt, lock: &Lock) -> Result<Option<Commit>> {
        Ok(self.merged(receipt, lock)?.all_runs)
    }

    fn takes(&self, receipt: &Receipt, lock: &Lock, number: u32) -> Result<bool> {
        let merged = self.merged(receipt, lock)?;
        let state = merged.all_runs.unwrap_or(self.base.tip);
        Ok(self.unmet_demands(receipt, number, lock, &merged, state)?.is_empty())
    }
}

impl Review<'_> {
    /// The demands that a study fails. `state` is the commit of the base whose suites the study must have used.
    pub(super) fn unmet_demands(
        &self,
        receipt: &Receipt,
        attempt: u32,
        lock: &Lock,
        merged: &Merged,
        state: Commit,
    ) -> Result<Vec<Finding>> {
        let policy = self.policy;
        let demands = &policy.require;
        let needs_base = demands.metrics == Allowed::OnBase || demands.commands == Allowed::OnBase;
        let on_base = match merged.lock {
            None if needs_base => self.terms_on_base()?,
            _ => vec![lock.terms.clone()],
        };
        let mut unmet = receipt.refused_by(policy, attempt, &Vec::from_iter(&on_base));
        if demands.suites != Allowed::Any && !unmet.iter().any(|it| it.key == Some(SUITES)) {
            unmet.extend(self.unmet_suite(lock, merged, state)?);
        }
        let in_order =
            merged.lock.is_some_and(|lock| merged.first_run.is_none_or(|run| lock < run));
        if demands.registration_first && receipt.runs.logged > 0 && !in_order {
            let fault = "the registration was not merged before its runs";
            unmet.push(Refusal::new("require.registration_first", fault));
        }
        if demands.clean_tasks {
            unmet.extend(policy.refused_exposure(self.exposed_tasks(receipt, lock)?));
        }
        unmet.extend(self.unmet_origin(receipt, lock, merged));
        Ok(unmet.iter().map(|refusal| finding(refusal, lock)).collect())
    }

    /// The demand on who ran a study.
    pub(super) fn unmet_origin(
        &self,
        receipt: &Receipt,
        lock: &Lock,
        merged: &Merged,
    ) -> Option<Refusal> {
        let line = MainLine { repo: self.repo, history: self.history, policy: self.policy };
        line.unmet_origin(receipt, lock, merged.all_runs)
    }

    /// Why the tasks are not a suite of the base, as it is at `state`.
    fn unmet_suite(&self, lock: &Lock, merged: &Merged, state: Commit) -> Result<Option<Refusal>> {
        let suite = lock.suite.path.as_deref().unwrap_or(&lock.terms.tasks);
        let fault = if lock.suite.path.is_none() && merged.lock.is_some() {
            return Ok(None);
        } else if !self.base_had_suite(lock)? {
            format!("the tasks are not the suite `{suite}` as the base has it")
        } else if !verify::changed_tasks(lock, suite, &self.tasks_at(Some(state), suite)?)
            .is_empty()
        {
            format!("the tasks are an old version of the suite `{suite}`")
        } else {
            return Ok(None);
        };
        Ok(Some(Refusal::new(SUITES, fault)))
    }

    /// Whether the tasks are all of some version that the base had, so that none was added or picked.
    pub(super) fn base_had_suite(&self, lock: &Lock) -> Result<bool> {
        let Some(path) = &lock.suite.path else { return Ok(false) };
        let is_whole = |suite| {
            let tasks = verify::task_digests(&suite);
            (tasks.len() == lock.suite.tasks.len()
                && verify::changed_tasks(lock, path, &tasks).is_empty())
            .then_some(())
        };
        let states = self.base.mainline.iter().rev().copied();
        Ok(self.history.search(self.repo, states, path, is_whole)?.is_some())
    }

    fn terms_on_base(&self) -> Result<Vec<Terms>> {
        let mut objects = Objects::new(self.repo)?;
        let folder = objects.folder(self.history.graph[self.base.tip].root, PREREGISTRATIONS)?;
        let mut terms = Vec::new();
        for item in objects
            .listing(folder)?
            .items()
            .filter(|item| !item.is_folder && item.name.ends_with(b".lock"))
        {
            terms.extend(Lock::parse(&objects.bytes(item.id)?).ok().map(|lock| lock.terms));
        }
        Ok(terms)
    }

    /// The lock's word is the contributor's, so the history is asked again.
    fn exposed_tasks(&self, receipt: &Receipt, lock: &Lock) -> Result<usize> {
        let suite = lock
            .suite
            .path
            .as_ref()
            .and_then(|path| Suite::read(&self.collection.path_inside(path).ok()?).ok());
        let tasks = suite.map(|suite| suite.tasks).unwrap_or_default();
        let found = match (
            receipt.commits.registered,
            verify::registered_skill(receipt, self.collection),
        ) {
            (Some(commit), Some(installed)) => {
                let mut gated = gated_skills::all(self.collection, self.repo)?.into_iter();
                let whole =
                    gated.find(|it| it.digest == lock.skill.identity).and_then(|it| it.skill.ok());
                exposure::at_registration(
                    self.collection,
                    self.repo,
                    self.history,
                    (lock, commit),
                    &whole.unwrap_or(installed),
                    &tasks,
                )?
            }
            _ => Vec::new(),
        };
        let is_exposed = |name: &str| {
            tasks
                .iter()
                .zip(&found)
                .any(|(task, found)| task.name == name && *found != Exposure::Clean)
        };
        Ok(lock
            .suite
            .tasks
            .iter()
            .filter(|task| task.exposure != Some(Exposure::Clean) || is_exposed(&task.name))
            .count())
    }
}

pub(super) fn finding(refusal: &Refusal, lock: &Lock) -> Finding {
    Promise::Policy.finding(refusal.to_string()).at(lock.study.claim_file())
}
