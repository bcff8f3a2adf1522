//! The gate's own count of the attempts at a skill.

use std::collections::HashMap;

use super::merging::Merged;
use super::{Context, StudyCheck};
use crate::error::Result;
use crate::format::log::Logs;
use crate::format::study::Lock;
use crate::history::attempts::{Count, admits_as, since_last_admission};
use crate::history::order::Objects;
use crate::receipt::verdict;
use crate::receipt::verify::{self, Receipt};
use crate::rule::decision::Decision;

impl Context<'_> {
    /// Counts a study's earlier attempts, and judges it again if its lock counts too few.
    ///
    /// A new receipt is counted against all that the base and the change hold. A merged one keeps
    /// the number that it had when it was merged, whether or not its skill came with it.
    pub(super) fn recount(
        &self,
        check: &mut StudyCheck,
        lock: &Lock,
        merged: &Merged,
        objects: &mut Objects,
    ) -> Result<()> {
        let skill = verify::registered_skill(&check.receipt, self.collection);
        let mut attempts = self.attempts()?.at_skill_of(lock, skill.as_ref(), lock.version);
        let mut admissions = HashMap::new();
        for attempt in &mut attempts {
            if attempt.study == lock.study {
                attempt.merged = merged.all_runs;
            } else if let Some((receipt, merged)) = self.admission(&attempt.lock, objects)? {
                attempt.merged = merged.all_runs;
                admissions.insert(attempt.study.clone(), (receipt, merged));
            }
        }
        // Only a study that meets the policy resets the count, or a sham on easy terms could.
        let admits = |other: &Lock, number| {
            let Some((receipt, merged)) = admissions.get(&other.study) else {
                // This study's own number is judged below.
                return Ok(other.study == lock.study && check.receipt.was_admitted());
            };
            let state = merged.all_runs.unwrap_or(self.base.tip);
            Ok((number == other.attempt || admits_as(self.collection, other, number))
                && self.unmet_demands(receipt, number, other, merged, state)?.is_empty())
        };
        let graph = &self.history.graph;
        let attempts = Count::of(attempts, graph, admits)?.attempts;
        let earlier = match attempts.iter().find(|attempt| attempt.study == lock.study) {
            Some(own) => own.earlier(&attempts, graph),
            None => since_last_admission(&attempts, None, graph),
        };
        if earlier.len() >= lock.attempt as usize {
            (check.attempt, check.earlier_attempts) = (earlier.len() as u32 + 1, earlier);
            let stricter = Lock { attempt: check.attempt, ..lock.clone() };
            let judged = verdict::of_study(&stricter, &Logs::read(self.collection, lock)?.runs)?;
            let fails = check.receipt.was_admitted() && judged.decision != Decision::Admit;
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

    /// Another study's receipt and when it was merged, if it verifies and admits at its lock's number.
    fn admission(&self, lock: &Lock, objects: &mut Objects) -> Result<Option<(Receipt, Merged)>> {
        let receipt = self.verifier.receipts(std::slice::from_ref(&lock.study))?.pop();
        let Some(receipt) = receipt.filter(Receipt::was_admitted) else { return Ok(None) };
        let runs = self.history.runs(objects, &lock.study, |_| true)?;
        let merged = self.merged(objects, &receipt, lock, &runs)?;
        Ok(Some((receipt, merged)))
    }
}
