//! Does an update rest on studies that are sound, and that meet today's policy?

use super::labels::Labels;
use super::{Review, StudyCheck, policy_checks};
use crate::error::Result;
use crate::format::study::Lock;
use crate::history::attempts::Attempt;
use crate::history::order::Objects;
use crate::receipt::update;
use crate::receipt::verify::{self, Finding, Promise};

impl Review<'_> {
    /// Why an update can let no skill in, whatever its own runs show.
    pub(super) fn unmet_basis(
        &self,
        check: &StudyCheck,
        labels: &Labels,
        objects: &mut Objects,
    ) -> Result<Vec<Finding>> {
        let Some(lock) = check.receipt.lock.as_ref().filter(|_| check.receipt.faults.is_empty())
        else {
            return Ok(Vec::new());
        };
        let Some((update, admitted)) = lock.update.as_ref().zip(lock.terms.updates.as_ref()) else {
            return Ok(Vec::new());
        };
        let mut basis = vec![update.full.clone(), admitted.clone()];
        basis.dedup();
        let mut faults = Vec::new();
        for receipt in self.verifier.receipts_for(self, &basis)? {
            let earlier = self.study_alone(receipt, labels, false, objects)?;
            let study = &earlier.receipt.study;
            faults.extend(
                self.unfit(&earlier).into_iter().map(|why| format!("it rests on `{study}`, {why}")),
            );
        }
        faults.extend(self.outdated_previous(check, lock)?);
        let finding = |fault| {
            let help =
                "run `sugarpill test` on the skill again, which starts the study that it needs";
            Promise::Policy.finding(fault).at(lock.study.claim_file()).help(help)
        };
        Ok(faults.into_iter().map(finding).collect())
    }

    /// Why no update may rest on a study.
    fn unfit(&self, StudyCheck { receipt, unmet, .. }: &StudyCheck) -> Vec<String> {
        let Some(lock) = receipt
            .lock
            .as_ref()
            .filter(|_| receipt.was_admitted() && receipt.retirement().is_none())
        else {
            return vec!["which admits nothing".into()];
        };
        let excused = self.policy.refusals(lock).into_iter().filter(update::is_excused_in_basis);
        let excused: Vec<String> =
            excused.map(|it| policy_checks::finding(&it, lock).message).collect();
        let today = update::refusals_as_basis(self.policy, receipt, lock);
        let today = today.iter().map(|refusal| policy_checks::finding(refusal, lock));
        let mut faults: Vec<String> =
            unmet.iter().cloned().chain(today).map(|it| it.message).collect();
        faults.retain(|fault| !excused.contains(fault));
        faults.sort();
        faults.dedup();
        faults.iter().map(|fault| format!("which does not meet today's policy: {fault}")).collect()
    }

    /// Whether another version of the skill was admitted before this update was registered, and after its `previous`.
    fn outdated_previous(&self, check: &StudyCheck, lock: &Lock) -> Result<Option<String>> {
        let Some(skill) = verify::tested_skill(lock, self.collection) else { return Ok(None) };
        let came_before = |it: &&Attempt| match (check.receipt.commits.registered, it.first_run) {
            _ if it.study == lock.study => false,
            (Some(registered), Some(ran)) => self.history.graph.reaches(registered, ran),
            (registered, _) => registered.is_none(),
        };
        let attempts = self.verifier.attempts()?.at(&skill, lock.version);
        let last =
            update::last_admission(self.collection, attempts.iter().filter(came_before), &skill);
        Ok(update::check_is_latest(lock, last).err().map(|error| error.message))
    }
}
