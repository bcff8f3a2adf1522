//! Finds the studies of one skill.

use std::collections::BTreeSet;

use super::count::{self, Attempt, Withdrawn};
use crate::analysis::decision::Decision;
use crate::analysis::verdict;
use crate::base::files::Tree;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::Logs;
use crate::format::skill::Skill;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::Role;
use crate::format::withdrawal::Withdrawal;
use crate::provenance::history::{Commit, History, Objects, has_runs_now};

/// The studies that count against a new registration of `skill` as `study`.
pub fn earlier_attempts(
    collection: &Collection,
    study: &StudyName,
    skill: &Skill,
) -> Result<Vec<StudyName>> {
    let repo = Repo::open(collection.root())?;
    let history = History::read(&repo)?;
    let mut found = history.attempts_at(collection, &repo, skill)?;
    found.retain(|(attempt, _)| attempt.study != *study);
    let (mut attempts, locks): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    // A shallow clone hides which came first, and the gate counts again anyway.
    if !repo.git.is_shallow() {
        count::revoke_failed_admissions(&mut attempts, &history.graph, |index, number| {
            Ok(still_admits(collection, &locks[index], number))
        })?;
    }
    Ok(count::since_last_admission(&attempts, None, &history.graph))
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
        names.extend(self.studies().map(|(name, _)| name.clone()));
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
            let runs = self.runs(&mut objects, &study, |_| true)?;
            let retired = self.retirement(&objects, &study, |_| true)?;
            let began = retired
                .as_ref()
                .filter(|(_, record)| record.retired.as_ref().is_some_and(|it| it.had_runs));
            let first_run = runs.first().or(began.map(|(commit, _)| *commit));
            if first_run.is_some() || has_runs_now(collection, &study)? {
                let is_retired_here = Withdrawal::read(collection, &study)
                    .map_or(true, |record| record.is_some_and(|record| record.retired.is_some()));
                let attempt = Attempt {
                    study,
                    registered,
                    first_run,
                    merged: runs.last().and_then(|run| self.arrival(run)),
                    counted: lock.earlier_attempts.clone(),
                    admitted: admits(collection, &lock),
                    withdrawn: Withdrawn::new(retired.map(|(commit, _)| commit), is_retired_here),
                };
                attempts.push((attempt, lock));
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

/// Whether a study that admits at its lock's number also does as attempt `number`.
pub fn still_admits(collection: &Collection, lock: &Lock, number: u32) -> bool {
    number <= lock.attempt || admits(collection, &Lock { attempt: number, ..lock.clone() })
}

/// Logs that are damaged, or not in this working tree, admit nothing. Nor does an audit.
fn admits(collection: &Collection, lock: &Lock) -> bool {
    let verdict = || verdict::of_study(lock, &Logs::read(collection, lock)?.runs);
    !lock.terms.is_audit() && verdict().is_ok_and(|verdict| verdict.decision == Decision::Admit)
}
