//! The gate's own count of the attempts at a skill.

use super::merging::Merged;
use super::{Context, StudyCheck};
use crate::analysis::decision::Decision;
use crate::analysis::verdict::{self};
use crate::error::Result;
use crate::format::log::Logs;
use crate::format::study::Lock;
use crate::protocol::verify::{self, Receipt};
use crate::provenance::attempts::count::{Attempt, revoke_failed_admissions, since_last_admission};
use crate::provenance::attempts::still_admits;
use crate::provenance::history::Objects;

impl Context<'_> {
    /// A new receipt is counted against all that the base and the change hold. A merged one keeps
    /// the number that it had when it was merged, whether or not its skill came with it.
    pub(super) fn recount(
        &self,
        check: &mut StudyCheck,
        lock: &Lock,
        merged: &Merged,
        objects: &mut Objects,
    ) -> Result<()> {
        let Some(skill) = verify::registered_skill(&check.receipt, self.collection) else {
            return Ok(());
        };
        let (mut attempts, mut admissions) = (Vec::new(), Vec::new());
        for (attempt, other) in self.history.attempts_at(self.collection, self.repo, &skill)? {
            if attempt.study != lock.study {
                let admission = self.admission(&attempt, other, objects)?;
                let merged = admission.as_ref().and_then(|admission| admission.merged.all_runs);
                attempts.push(Attempt { merged, admitted: admission.is_some(), ..attempt });
                admissions.push(admission);
            }
        }
        let own = check.receipt.as_attempt(self.history);
        let own = own.map(|own| Attempt { merged: merged.all_runs, ..own });
        attempts.extend(own.clone());

        let graph = &self.history.graph;
        revoke_failed_admissions(&mut attempts, graph, |index, number| {
            match admissions.get(index) {
                Some(Some(admission)) => self.could_admit(admission, number),
                // This study itself, which is judged below.
                _ => Ok(true),
            }
        })?;
        let earlier = match &own {
            Some(own) => own.earlier(&attempts, graph),
            None => since_last_admission(&attempts, None, graph),
        };
        if earlier.len() >= lock.attempt as usize {
            (check.attempt, check.earlier_attempts) = (earlier.len() as u32 + 1, earlier);
            let stricter = Lock { attempt: check.attempt, ..lock.clone() };
            let judged = verdict::of_study(&stricter, &Logs::read(self.collection, lock)?.runs)?;
            let fails = check.receipt.admits() && judged.decision != Decision::Admit;
            check.receipt.fails_as_attempt = fails.then_some(check.attempt);
            check.judged = Some(judged);
        }
        check.other_studies = attempts
            .into_iter()
            .map(|other| other.study)
            .filter(|study| *study != lock.study && !check.earlier_attempts.contains(study))
            .collect();
        Ok(())
    }

    /// `None` unless the attempt verifies, and admits at its lock's number.
    fn admission(
        &self,
        attempt: &Attempt,
        lock: Lock,
        objects: &mut Objects,
    ) -> Result<Option<Admission>> {
        if !attempt.admitted {
            return Ok(None);
        }
        let receipt = self.verifier.receipts(std::slice::from_ref(&attempt.study))?.pop();
        let Some(receipt) = receipt.filter(|receipt| receipt.faults.is_empty()) else {
            return Ok(None);
        };
        let runs = self.history.runs(objects, &attempt.study, |_| true)?;
        let merged = self.merged(objects, &receipt, &lock, &runs)?;
        Ok(Some(Admission { receipt, lock, merged }))
    }

    /// Only a study that could let its skill in may wipe the count, or a sham on easy terms would.
    fn could_admit(&self, admission: &Admission, number: u32) -> Result<bool> {
        let Admission { receipt, lock, merged } = admission;
        let (number, state) = (number.max(lock.attempt), merged.all_runs.unwrap_or(self.base.tip));
        Ok(still_admits(self.collection, lock, number)
            && self.unmet_demands(receipt, number, lock, merged, state)?.is_empty())
    }
}

/// Another study of the skill, which may have started the count again.
struct Admission {
    receipt: Receipt,
    lock: Lock,
    merged: Merged,
}
