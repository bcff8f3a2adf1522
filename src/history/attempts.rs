//! The studies of one skill, and which of them make the next one stricter.

use std::collections::BTreeSet;

use super::{Commit, Graph, History, Objects, has_runs_now};
use crate::collection::Collection;
use crate::error::Result;
use crate::files::Tree;
use crate::git::Repo;
use crate::log::Logs;
use crate::skill::Skill;
use crate::study::{Lock, StudyName};
use crate::trial::Role;
use crate::verdict;
use crate::withdrawal::Withdrawal;

/// A study with runs.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub study: StudyName,
    /// Each is `None` while it is only in the working tree.
    pub registered: Option<Commit>,
    pub first_run: Option<Commit>,
    /// The attempts that its own lock counts.
    pub counted: Vec<StudyName>,
    /// Whether it ended in an admission that still stands.
    pub admitted: bool,
}

impl Attempt {
    /// Whether this study was registered with `other`'s runs in view.
    pub fn follows(&self, other: &Self, graph: &Graph) -> bool {
        let in_order = other.first_run.zip(self.registered);
        self.counted.contains(&other.study)
            || in_order.is_some_and(|(ran, registered)| graph.reaches(registered, ran))
    }
}

/// The attempts that no admission has wiped off, oldest first.
pub fn since_last_admission(attempts: &[&Attempt], graph: &Graph) -> Vec<StudyName> {
    let (admissions, mut others): (Vec<&Attempt>, Vec<&Attempt>) =
        attempts.iter().partition(|attempt| attempt.admitted);
    others.retain(|other| !admissions.iter().any(|admission| admission.follows(other, graph)));
    others.sort_by_key(|other| (other.first_run.is_none(), other.first_run));
    others.into_iter().map(|other| other.study.clone()).collect()
}

/// The studies that count against a new registration of `skill` as `study`.
pub fn earlier_attempts(
    collection: &Collection,
    study: &StudyName,
    skill: &Skill,
) -> Result<Vec<StudyName>> {
    let repo = Repo::open(collection.root())?;
    let history = History::read(&repo)?;
    let found = history.attempts_at(collection, &repo, skill)?;
    let others: Vec<_> = found
        .iter()
        .map(|(attempt, _)| attempt)
        .filter(|attempt| attempt.study != *study)
        .collect();
    Ok(since_last_admission(&others, &history.graph))
}

impl History {
    /// Every study of this skill that has or had runs, deleted ones too, with its lock.
    pub fn attempts_at(
        &self,
        collection: &Collection,
        repo: &Repo,
        skill: &Skill,
    ) -> Result<Vec<(Attempt, Lock)>> {
        let mut names: BTreeSet<StudyName> = collection.studies()?.into_iter().collect();
        names.extend(self.studies.keys().cloned());
        let (mut objects, mut attempts) = (Objects::new(repo)?, Vec::new());
        let identity = skill.identity();
        for study in names {
            let mut matching = None;
            for (registered, lock) in self.locks_in_force(collection, &mut objects, &study)? {
                let same = lock.skill.name.eq_ignore_ascii_case(skill.name())
                    || lock.skill.identity == identity
                    || self
                        .registered_copy(collection, repo, &lock, registered)?
                        .is_some_and(|copy| copy.resembles(skill));
                if same {
                    matching = Some((registered, lock));
                    break;
                }
            }
            let Some((registered, lock)) = matching else { continue };
            let first_run = self.runs(&mut objects, &study, |_| true)?.first();
            let retired = self.retirement(&objects, &study, |_| true)?;
            let began = retired
                .as_ref()
                .filter(|(_, record)| record.retired.as_ref().is_some_and(|it| it.had_runs));
            let first_run = first_run.or(began.map(|(commit, _)| *commit));
            if first_run.is_some() || has_runs_now(collection, &study)? {
                let admitted = retired.is_none() && admits(collection, &lock);
                let counted = lock.earlier_attempts.clone();
                attempts.push((Attempt { study, registered, first_run, counted, admitted }, lock));
            }
        }
        Ok(attempts)
    }

    /// The locks that runs may have been made under: not those replaced before the first run.
    fn locks_in_force(
        &self,
        collection: &Collection,
        objects: &mut Objects,
        study: &StudyName,
    ) -> Result<Vec<(Option<Commit>, Lock)>> {
        let mut versions = self.of(study).locks.clone();
        if versions.len() > 1 {
            let first_run = self.runs(objects, study, |_| true)?.first().or(self.head);
            let replaced = |old: Commit| {
                self.of(study).locks.iter().any(|new| {
                    self.graph.is_before(old, new.commit)
                        && first_run.is_some_and(|run| self.graph.reaches(run, new.commit))
                })
            };
            versions.retain(|version| !replaced(version.commit));
        }
        let mut locks = Vec::new();
        for version in versions {
            let lock = Lock::parse(&objects.bytes(version.id)?).ok();
            locks.extend(lock.map(|lock| (Some(version.commit), lock)));
        }
        if locks.is_empty() {
            locks.extend(Lock::read(collection, study).ok().map(|lock| (None, lock)));
        }
        Ok(locks)
    }

    /// A study's copy of its skill. An audit may have none.
    pub fn registered_copy(
        &self,
        collection: &Collection,
        repo: &Repo,
        lock: &Lock,
        registered: Option<Commit>,
    ) -> Result<Option<Skill>> {
        let on = lock.arms.iter().find(|arm| arm.role == Role::On);
        let Some(folder) = on.and_then(|arm| arm.folder.as_ref()) else { return Ok(None) };
        let on_disk = collection.path_inside(&folder.path).and_then(|path| Tree::read(&path)).ok();
        let files = match (on_disk.filter(|files| files.digest() == folder.digest), registered) {
            (None, Some(commit)) => self.folder(repo, commit, &folder.path)?,
            (files, _) => files,
        };
        Ok(files.and_then(|files| Skill::from_tree(files, &lock.skill.name).ok()))
    }
}

/// Logs that are damaged, or not in this working tree, admit nothing. Nor does an audit.
fn admits(collection: &Collection, lock: &Lock) -> bool {
    let retired = Withdrawal::read(collection, &lock.study)
        .map_or(true, |record| record.is_some_and(|record| record.retired.is_some()));
    let verdict = || verdict::of_study(lock, &Logs::read(collection, lock)?.runs);
    !retired
        && !lock.terms.is_audit()
        && verdict().is_ok_and(|verdict| verdict.decision == verdict::Decision::Admit)
}
