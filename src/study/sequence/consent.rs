//! Remembers what the user said yes to, so that a repeat asks nothing twice.

use super::{Question, Sequence, User};
use crate::base::files::{self, Digest};
use crate::error::Result;
use crate::format::study::{Lock, Preregistration};
use crate::study::prepare::Notes;
use crate::study::register;

impl Sequence<'_> {
    /// Stands for all that the user is told before any spending: the skill, the agent and the cap.
    pub(super) fn spending_terms(&self) -> Result<Digest> {
        let claim = Preregistration::read(self.collection, self.study)?;
        let skill = register::skill_of(self.collection, &claim)?.identity();
        let cap_usd = self.spending(&claim.terms)?.cap_usd;
        Ok(Digest::of(files::json::pretty(&(skill, &claim.terms.agent, cap_usd))))
    }

    /// Stands for the study that the user is shown, and is the same once that is registered.
    pub(super) fn study_terms(&self, lock: &Lock) -> Result<Digest> {
        let tasks: Vec<Digest> = lock.suite.tasks.iter().map(|task| task.digest).collect();
        let cap_usd = self.spending(&lock.terms)?.cap_usd;
        let terms = (lock.preregistration, lock.skill.identity, tasks, cap_usd);
        Ok(Digest::of(files::json::pretty(&terms)))
    }

    pub(super) fn has_agreed(&self, terms: Digest) -> bool {
        Notes::read(self.collection, self.study).agreed.contains(&terms)
    }

    /// Asks, unless the user has agreed to these terms before. `--yes` holds only for its own command.
    pub(super) fn agrees(
        &self,
        question: Question,
        terms: Digest,
        user: &dyn User,
    ) -> Result<bool> {
        if user.agrees_to_all() || self.has_agreed(terms) {
            return Ok(true);
        }
        let agrees = user.agrees(question);
        if agrees {
            Notes::update(self.collection, self.study, |notes| notes.agreed.push(terms))?;
        }
        Ok(agrees)
    }
}
