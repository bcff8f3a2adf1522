//! Finds the studies of one skill.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::count::{Attempt, Withdrawn};
use crate::base::files::{Digest, Tree};
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::part::Part;
use crate::format::skill::Skill;
use crate::format::skill::likeness::{TripleIndex, Triples};
use crate::format::study::{Lock, StudyName};
use crate::format::trial::Role;
use crate::format::versions::{AttemptMatching, Version};
use crate::format::withdrawal::Withdrawal;
use crate::history::order::{Commit, History, Objects, has_runs_now};

/// Every study that has or had runs, deleted ones too, indexed by its skill's name, bytes and text.
#[derive(Default)]
pub struct AttemptIndex {
    /// Sorted by study. A study has one entry for each lock that was in force.
    attempts: Vec<Attempt>,
    by_name: HashMap<String, Vec<usize>>,
    by_identity: HashMap<Digest, Vec<usize>>,
    by_body: TripleIndex,
    by_all_text: TripleIndex,
    /// Whether a name says nothing, as among the skills that one person has from many places.
    ignores_names: bool,
}

impl AttemptIndex {
    pub fn read(collection: &Collection, repo: &Repo, history: &History) -> Result<Self> {
        let mut names: BTreeSet<StudyName> = collection.studies()?.into_iter().collect();
        names.extend(history.studies().map(|(name, _)| name.clone()));
        let mut objects = Objects::new(repo)?;
        let mut index = Self { ignores_names: collection.is_personal(), ..Self::default() };
        for study in names {
            let runs = history.runs(&mut objects, &study, |_| true)?;
            let retired = history.retirement(&objects, &study, |_| true)?;
            let began = retired
                .as_ref()
                .filter(|(_, record)| record.retired.as_ref().is_some_and(|it| it.had_runs));
            let first_run = runs.first().or(began.map(|(commit, _)| *commit));
            if first_run.is_none() && !has_runs_now(collection, &study)? {
                continue;
            }
            let withdrawn = match (retired, Withdrawal::read(collection, &study)) {
                (Some((commit, _)), _) => Withdrawn::In(commit),
                (None, Ok(None | Some(Withdrawal { retired: None, .. }))) => Withdrawn::No,
                _ => Withdrawn::Uncommitted,
            };
            for (registered, lock) in history.locks_in_force(collection, &mut objects, &study)? {
                let copy = history.registered_copy(collection, repo, &lock, registered)?;
                let attempt = Attempt {
                    study: study.clone(),
                    lock: Arc::new(lock),
                    registered,
                    first_run,
                    merged: runs.last().and_then(|run| history.arrival(run)),
                    admitted: false,
                    withdrawn,
                };
                index.insert(attempt, copy.as_ref());
            }
        }
        Ok(index)
    }

    fn insert(&mut self, attempt: Attempt, copy: Option<&Skill>) {
        let (key, skill) = (self.attempts.len(), &attempt.lock.skill);
        for name in names_in(&attempt.lock).filter(|_| !self.ignores_names) {
            self.by_name.entry(name.to_lowercase()).or_default().push(key);
        }
        self.by_identity.entry(skill.identity).or_default().push(key);
        if let Some(copy) = copy {
            self.by_body.insert(key, &Triples::of_body(copy));
            self.by_all_text.insert(key, &Triples::of_all(copy));
        }
        self.attempts.push(attempt);
    }

    /// The attempts at a skill: studies of its name, of its bytes, or of mostly its text.
    pub fn at(&self, skill: &Skill, version: Version) -> Vec<Attempt> {
        let has_members = version.attempts == AttemptMatching::AllText;
        let plugin = skill.plugin(None).ok().flatten().filter(|_| has_members);
        let members = plugin.iter().flat_map(|plugin| plugin.members_of(Part::Skills));
        let names = members.map(|member| member.skill.name()).chain([skill.name()]);
        self.matching(names, skill.identity(), Some(skill), version)
    }

    /// The attempts at a study's skill, of which an audit may have no `copy`.
    pub fn at_skill_of(&self, lock: &Lock, copy: Option<&Skill>, version: Version) -> Vec<Attempt> {
        self.matching(names_in(lock), lock.skill.identity, copy, version)
    }

    fn matching<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
        identity: Digest,
        skill: Option<&Skill>,
        version: Version,
    ) -> Vec<Attempt> {
        let alike = skill.map(|skill| self.by_body.resembling(&Triples::of_body(skill)));
        let mut keys = alike.unwrap_or_default();
        if let Some(skill) = skill.filter(|_| version.attempts == AttemptMatching::AllText) {
            keys.extend(self.by_all_text.resembling(&Triples::of_all(skill)));
        }
        let named = names.filter_map(|name| self.by_name.get(&name.to_lowercase()));
        keys.extend(named.chain(self.by_identity.get(&identity)).flatten());
        let mut attempts: Vec<_> = keys.iter().map(|key| self.attempts[*key].clone()).collect();
        attempts.dedup_by(|later, first| later.study == first.study);
        attempts
    }
}

/// The name of a study's subject and of each skill in it, since a plugin's study is an attempt at each.
fn names_in(lock: &Lock) -> impl Iterator<Item = &str> {
    let members = lock.skill.plugin.iter().flat_map(|plugin| &plugin.skills);
    members.chain([&lock.skill.name]).map(String::as_str)
}

impl History {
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
        let files = match (
            on_disk
                .map(|files| folder.restore(files))
                .filter(|files| files.digest() == folder.digest),
            registered,
        ) {
            (None, Some(commit)) => self.folder(repo, commit, &folder.path)?,
            (files, _) => files,
        };
        Ok(files.and_then(|files| Skill::from_tree(files, &lock.skill.name).ok()))
    }
}
