//! Counts a skill's earlier attempts. Each halves alpha.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use crate::error::Result;
use crate::format::study::{Lock, StudyName};
use crate::history::order::{Commit, Graph};

/// A study with runs.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub study: StudyName,
    pub lock: Arc<Lock>,
    /// The commit of its lock. Like `first_run`, it is `None` until that is committed.
    pub registered: Option<Commit>,
    pub first_run: Option<Commit>,
    /// The first state of the main line that held all its runs.
    pub merged: Option<Commit>,
    /// Whether it is an admission at its true number. [`Count::of`] sets this.
    pub admitted: bool,
    pub withdrawn: Withdrawn,
}

#[derive(Clone, Copy, Debug)]
pub enum Withdrawn {
    No,
    Uncommitted,
    In(Commit),
}

impl Attempt {
    /// The attempts that count against this one, oldest first. What came after it was merged does not.
    pub fn earlier(&self, all: &[Self], graph: &Graph) -> Vec<StudyName> {
        let counts = |other: &&Self| {
            let was_there = self
                .merged
                .is_none_or(|state| other.first_run.is_some_and(|run| graph.reaches(state, run)));
            // If two locks each name the other, both count.
            let came_later = other.follows(self, graph) && !self.follows(other, graph);
            // Of two admissions, only the one that was merged first resets the count for the other.
            let admitted_later = other.is_admission_at(self.merged, graph)
                && other.merge_order() > self.merge_order();
            other.study != self.study && was_there && !came_later && !admitted_later
        };
        since_last_admission(all.iter().filter(counts), self.merged, graph)
    }

    /// Whether this study was registered with `other`'s runs in view.
    fn follows(&self, other: &Self, graph: &Graph) -> bool {
        let in_order = other.first_run.zip(self.registered);
        self.lock.earlier_attempts.contains(&other.study)
            || in_order.is_some_and(|(ran, registered)| graph.reaches(registered, ran))
    }

    /// Whether it counts as an admission at the commit `state`. `None` means now.
    fn is_admission_at(&self, state: Option<Commit>, graph: &Graph) -> bool {
        self.admitted
            && match self.withdrawn {
                Withdrawn::No => true,
                Withdrawn::Uncommitted => state.is_some(),
                Withdrawn::In(commit) => state.is_some_and(|state| !graph.reaches(state, commit)),
            }
    }

    /// Its place in the order of merging.
    fn merge_order(&self) -> impl Ord {
        let (merged, ran) = (self.merged, self.first_run);
        (
            merged.is_none(),
            merged,
            ran.is_none(),
            ran,
            self.lock.earlier_attempts.len(),
            &self.study,
        )
    }
}

/// One skill's attempts, once it is settled which of them are admissions.
pub struct Count {
    pub attempts: Vec<Attempt>,
    /// The admissions that fail at their true number. They count like rejections.
    pub revoked: HashSet<StudyName>,
}

impl Count {
    /// Judges each attempt at its true number. `admits_as` says whether a study admits at a number.
    /// It is asked first with the lock's number, and then with higher ones for as long as it agrees.
    pub fn of(
        mut attempts: Vec<Attempt>,
        graph: &Graph,
        mut admits_as: impl FnMut(&Lock, u32) -> Result<bool>,
    ) -> Result<Self> {
        let mut judged_as: Vec<u32> = attempts.iter().map(|it| it.lock.attempt).collect();
        for attempt in &mut attempts {
            attempt.admitted = admits_as(&attempt.lock, attempt.lock.attempt)?;
        }
        // Revoking one admission can raise the number of any other.
        let mut revoked = HashSet::new();
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for (index, judged_as) in judged_as.iter_mut().enumerate() {
                let attempt = &attempts[index];
                if !attempt.admitted {
                    continue;
                }
                let number = attempt.earlier(&attempts, graph).len() as u32 + 1;
                if number > *judged_as && !admits_as(&attempt.lock, number)? {
                    revoked.insert(attempt.study.clone());
                    attempts[index].admitted = false;
                    is_settled = false;
                }
                *judged_as = number.max(*judged_as);
            }
        }
        Ok(Self { attempts, revoked })
    }
}

/// The attempts that no admission has followed at the commit `state`, oldest first. `None` means now.
pub fn since_last_admission<'a>(
    attempts: impl IntoIterator<Item = &'a Attempt>,
    state: Option<Commit>,
    graph: &Graph,
) -> Vec<StudyName> {
    let (mut admissions, mut others): (Vec<&Attempt>, Vec<&Attempt>) =
        attempts.into_iter().partition(|attempt| attempt.is_admission_at(state, graph));
    // The latest admission follows most attempts, so the search below ends early.
    admissions.sort_by_key(|admission| Reverse(admission.registered));
    others.retain(|other| !admissions.iter().any(|admission| admission.follows(other, graph)));
    others.sort_by_key(|other| (other.first_run.is_none(), other.first_run));
    others.into_iter().map(|other| other.study.clone()).collect()
}
