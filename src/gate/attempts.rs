//! The gate's own count of the attempts at a skill.

use super::merging::Merged;
use super::{Context, StudyCheck};
use crate::error::Result;
use crate::history::Objects;
use crate::history::attempts::{Attempt, since_last_admission};
use crate::log::Logs;
use crate::study::Lock;
use crate::{verdict, verify};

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
        let (graph, own) = (&self.history.graph, check.receipt.as_attempt());
        let mut others = Vec::new();
        for (attempt, other) in self.history.attempts_at(self.collection, self.repo, &skill)? {
            // Otherwise a sham study on easy terms would wipe the count.
            let admitted = attempt.admitted
                && self.unmet_terms(&other, self.holds(objects, &other)?)?.is_empty();
            others.extend((attempt.study != lock.study).then_some(Attempt { admitted, ..attempt }));
        }
        let counts = |other: &&Attempt| {
            let was_there = merged
                .all_runs
                .is_none_or(|state| other.first_run.is_some_and(|run| graph.reaches(state, run)));
            // Two locks that each name the other excuse neither.
            let came_later = own
                .as_ref()
                .is_some_and(|own| other.follows(own, graph) && !own.follows(other, graph));
            was_there && !came_later
        };
        let earlier =
            since_last_admission(&others.iter().filter(counts).collect::<Vec<_>>(), graph);
        if earlier.len() >= lock.attempt as usize {
            (check.attempt, check.earlier_attempts) = (earlier.len() as u32 + 1, earlier);
            let stricter = Lock { attempt: check.attempt, ..lock.clone() };
            check.judged =
                Some(verdict::of_study(&stricter, &Logs::read(self.collection, lock)?.runs)?);
        }
        check.other_studies = others
            .into_iter()
            .map(|other| other.study)
            .filter(|study| !check.earlier_attempts.contains(study))
            .collect();
        Ok(())
    }
}
