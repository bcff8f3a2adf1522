//! Which of one skill's studies make another one stricter.

use crate::error::Result;
use crate::format::study::StudyName;
use crate::provenance::history::{Commit, Graph};

/// A study with runs.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub study: StudyName,
    /// Each is `None` while it is only in the working tree.
    pub registered: Option<Commit>,
    pub first_run: Option<Commit>,
    /// The first state of the main line that held all its runs.
    pub merged: Option<Commit>,
    /// The attempts that its own lock counts.
    pub counted: Vec<StudyName>,
    /// Whether it ended in an admission: at its lock's number, until [`settle`] has counted.
    pub admitted: bool,
    pub withdrawn: Withdrawn,
}

#[derive(Clone, Copy, Debug)]
pub enum Withdrawn {
    No,
    Uncommitted,
    In(Commit),
}

impl Withdrawn {
    pub fn new(commit: Option<Commit>, is_in_working_tree: bool) -> Self {
        commit.map_or(if is_in_working_tree { Self::Uncommitted } else { Self::No }, Self::In)
    }
}

impl Attempt {
    /// The attempts that count against this one, oldest first. What came after it was merged does not.
    pub fn earlier(&self, all: &[Self], graph: &Graph) -> Vec<StudyName> {
        let counts = |other: &&Self| {
            let was_there = self
                .merged
                .is_none_or(|state| other.first_run.is_some_and(|run| graph.reaches(state, run)));
            // Two locks that each name the other excuse neither.
            let came_later = other.follows(self, graph) && !self.follows(other, graph);
            // Nor may two admissions each wipe the count for the other.
            let admitted_later = other.is_admission_at(self.merged, graph)
                && other.merge_order() > self.merge_order();
            other.study != self.study && was_there && !came_later && !admitted_later
        };
        since_last_admission(all.iter().filter(counts), self.merged, graph)
    }

    /// Whether this study was registered with `other`'s runs in view.
    fn follows(&self, other: &Self, graph: &Graph) -> bool {
        let in_order = other.first_run.zip(self.registered);
        self.counted.contains(&other.study)
            || in_order.is_some_and(|(ran, registered)| graph.reaches(registered, ran))
    }

    /// Whether it was an admission at `state`, or else is one now.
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
        (merged.is_none(), merged, ran.is_none(), ran, self.counted.len(), &self.study)
    }
}

/// Takes back each admission that fails at its true number, so that it counts like a rejection.
/// `admits_as` is given an attempt's index and that number.
pub fn revoke_failed_admissions(
    attempts: &mut [Attempt],
    graph: &Graph,
    mut admits_as: impl FnMut(usize, u32) -> Result<bool>,
) -> Result<()> {
    let mut judged_as = vec![0; attempts.len()];
    // Taking one back can raise the number of any other.
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for (index, judged_as) in judged_as.iter_mut().enumerate() {
            if !attempts[index].admitted {
                continue;
            }
            let number = attempts[index].earlier(attempts, graph).len() as u32 + 1;
            if std::mem::replace(judged_as, number) < number && !admits_as(index, number)? {
                (attempts[index].admitted, is_settled) = (false, false);
            }
        }
    }
    Ok(())
}

/// The attempts that no admission had wiped off at `state`, or else has now, oldest first.
pub fn since_last_admission<'a>(
    attempts: impl IntoIterator<Item = &'a Attempt>,
    state: Option<Commit>,
    graph: &Graph,
) -> Vec<StudyName> {
    let (admissions, mut others): (Vec<&Attempt>, Vec<&Attempt>) =
        attempts.into_iter().partition(|attempt| attempt.is_admission_at(state, graph));
    others.retain(|other| !admissions.iter().any(|admission| admission.follows(other, graph)));
    others.sort_by_key(|other| (other.first_run.is_none(), other.first_run));
    others.into_iter().map(|other| other.study.clone()).collect()
}
