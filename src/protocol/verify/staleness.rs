//! Finds the tasks and the skill that have changed since a study was registered.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::study::Check;
use super::{Finding, Promise};
use crate::base::files::{Digest, Tree};
use crate::error::Result;
use crate::format::collection::{Collection, SKILLS};
use crate::format::study::Lock;
use crate::format::task::{INSTRUCTION, Task};
use crate::provenance::gated_skills::GatedSkills;

/// Each task's digest, by name.
pub type TaskDigests = BTreeMap<String, Digest>;

/// The working tree's suites and skills, each read once for all studies.
#[derive(Default)]
pub struct WorkingTreeCache {
    suites: Mutex<HashMap<String, Arc<OnceLock<TaskDigests>>>>,
    gated: OnceLock<Result<SkillIndex>>,
}

/// The working tree's skills, by the name that a study would give them and by their path.
type SkillIndex = HashMap<String, Vec<(String, Digest)>>;

impl WorkingTreeCache {
    fn changed_tasks(&self, collection: &Collection, lock: &Lock, suite: &str) -> Vec<Finding> {
        let cell = Arc::clone(
            self.suites
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(suite.to_owned())
                .or_default(),
        );
        let read = || collection.path_inside(suite).and_then(|folder| Tree::read(&folder));
        changed_tasks(lock, suite, cell.get_or_init(|| task_digests(&read().unwrap_or_default())))
    }
}

/// The digest of each task in a suite. A broken task is left out, so it spoils no other's receipt.
pub fn task_digests(suite: &Tree) -> TaskDigests {
    let names = suite
        .iter()
        .filter_map(|(path, _)| path.split_once('/'))
        .filter(|(_, file)| *file == INSTRUCTION);
    let tasks = names
        .filter(|(name, _)| !name.starts_with(['.', '_']))
        .filter_map(|(name, _)| task(suite, name, Path::new("")));
    tasks.map(|task| (task.name.clone(), task.digest())).collect()
}

pub fn task(suite: &Tree, name: &str, shown_in: &Path) -> Option<Task> {
    Task::from_files(name, &suite.below(name), suite, &shown_in.join(name)).ok()
}

/// The registered tasks that a version of their suite no longer has.
pub fn changed_tasks(lock: &Lock, suite: &str, now: &TaskDigests) -> Vec<Finding> {
    let changed = lock.suite.tasks.iter().filter(|task| now.get(&task.name) != Some(&task.digest));
    let finding = |name: &String| {
        let how = if now.contains_key(name) { "has changed" } else { "was removed or broken" };
        Promise::Registration
            .finding(format!("this task {how} since the study was registered"))
            .at(format!("{suite}/{name}"))
    };
    changed.map(|task| finding(&task.name)).collect()
}

impl Check<'_> {
    pub fn staleness(&mut self) -> Result<()> {
        match &self.lock.suite.path {
            Some(suite) => {
                self.receipt.stale =
                    self.verifier.working_tree.changed_tasks(self.collection, self.lock, suite)
            }
            None => self.receipt.unchecked.push(Promise::Registration.finding(
                "the suite is private, so whether its tasks have changed since was not checked",
            )),
        }
        self.changed_skill()
    }

    fn changed_skill(&mut self) -> Result<()> {
        let (Some(source), skill) = (self.lock.terms.skill.folder(), &self.lock.skill) else {
            return Ok(());
        };
        let index = match self
            .verifier
            .working_tree
            .gated
            .get_or_init(|| GatedSkills::on_disk(self.repo, self.collection).map(index))
        {
            Ok(index) => index,
            Err(error) => {
                self.receipt
                    .unchecked
                    .push(Promise::Receipt.broken_by(error.clone(), self.collection));
                return Ok(());
            }
        };
        let candidates: Vec<_> =
            [source, &skill.name].into_iter().filter_map(|key| index.get(key)).flatten().collect();
        if candidates.iter().any(|(_, digest)| *digest == skill.identity) {
            return Ok(());
        }
        for (name, now) in candidates {
            // While an update is studied, `skills/` rightly holds the version before it.
            let registered =
                self.receipt.commits.registered.map(|commit| &self.history.graph[commit]);
            let then = registered
                .map(|node| GatedSkills::digest_in_commit(self.repo, node.top, &node.prefix, name));
            if then.transpose()?.flatten() != Some(*now) {
                let change = Promise::Receipt
                    .finding("the skill has changed since the study was registered");
                self.receipt.stale.push(change.at(format!("{SKILLS}/{name}")));
                break;
            }
        }
        Ok(())
    }
}

fn index(gated: GatedSkills) -> SkillIndex {
    let mut index = SkillIndex::new();
    for (name, gated_skill) in gated.skills {
        for key in gated_skill
            .skill
            .iter()
            .map(|skill| skill.name().to_owned())
            .chain([format!("{SKILLS}/{name}")])
        {
            index.entry(key).or_default().push((name.clone(), gated_skill.digest));
        }
    }
    index
}
