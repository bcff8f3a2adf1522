//! Finds the tasks and the skill that have changed since a study was registered.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::Serialize;

use super::study::Check;
use super::{Finding, Promise, Receipt};
use crate::base::files::{Digest, Tree};
use crate::error::Result;
use crate::format::collection::{Collection, SKILLS};
use crate::format::policy::Share;
use crate::format::skill::Skill;
use crate::format::skill::edit::{Edit, NotMinor};
use crate::format::study::Lock;
use crate::format::task::Suite;
use crate::format::task::{INSTRUCTION, Task};
use crate::format::trial::ON;
use crate::history::gated_skills::{self, GatedPlugin, GatedSkill, GatedSkills, Scope};
use crate::history::order::Objects;

/// Each task's digest, by name.
pub type TaskDigests = BTreeMap<String, Digest>;

/// The working tree's suites and skills, each read once for all studies.
#[derive(Default)]
pub struct WorkingTreeCache {
    suites: Mutex<HashMap<String, Arc<OnceLock<TaskDigests>>>>,
    skills: OnceLock<Result<SkillIndex>>,
}

/// The gated skills, by path, by name and by description.
type SkillIndex = HashMap<String, Vec<Arc<GatedSkill>>>;

/// A gated skill that differs from the tested one by a minor edit.
#[derive(Clone, Debug, Serialize)]
pub struct Edited {
    /// The skill's path from the top of the repository.
    pub path: String,
    #[serde(flatten)]
    pub edit: Edit,
}

impl WorkingTreeCache {
    fn changed_tasks(&self, collection: &Collection, lock: &Lock, suite: &str) -> Vec<Finding> {
        let cell = Arc::clone(
            self.suites
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(suite.to_owned())
                .or_default(),
        );
        let read = || collection.path_inside(suite).and_then(|folder| Suite::files_in(&folder));
        changed_tasks(lock, suite, cell.get_or_init(|| task_digests(&read().unwrap_or_default().0)))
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
        let compared = self
            .changed_plugin()
            .and_then(|found| if found { Ok(()) } else { self.changed_skill() });
        if let Err(error) = compared {
            self.receipt.unchecked.push(Promise::Receipt.broken_by(error, self.collection));
        }
        Ok(())
    }

    /// Compares a tested plugin or list with its copies in the working tree. Says whether there are any.
    fn changed_plugin(&mut self) -> Result<bool> {
        let (lock, repo) = (self.lock, self.repo);
        if lock.skill.plugin.is_none() {
            return Ok(false);
        }
        let policy = self.collection.policy()?;
        let scope = Scope::new(policy, &[&repo.prefix]);
        let copies = GatedSkills::on_disk(repo, &scope)?.plugins_of(lock)?;
        let Some(tested) = tested_skill(lock, self.collection).filter(|_| !copies.is_empty())
        else {
            return Ok(false);
        };
        let edits = copies.iter().filter_map(|GatedPlugin { whole, .. }| {
            Some((whole, edit_since(lock, &tested, whole, policy.minor_edits).ok()?))
        });
        if let Some((now, edit)) = edits.min_by_key(|(_, edit)| edit.diff.len()) {
            self.note_in_collection(now, edit);
            return Ok(true);
        }
        // While an update is studied, the collection rightly holds the version before it.
        let registered =
            self.receipt.commits.registered.map(|commit| self.history.graph[commit].top);
        let then =
            registered.map(|top| GatedSkills::in_commit(repo, &scope, top)?.plugins_of(lock));
        let then = then.transpose()?.unwrap_or_default();
        let is_new =
            |now: &&GatedPlugin| then.iter().all(|then| then.whole.digest != now.whole.digest);
        self.note_changed(copies.iter().find(is_new).map(|now| &now.whole.path));
        Ok(true)
    }

    fn note_in_collection(&mut self, now: &GatedSkill, edit: Edit) {
        self.receipt.edited =
            (!edit.diff.is_empty()).then(|| Edited { path: now.path.clone(), edit });
        self.receipt.is_in_collection = true;
    }

    fn note_changed(&mut self, path: Option<&String>) {
        let change =
            Promise::Receipt.finding("the skill has changed since the study was registered");
        self.receipt.stale.extend(path.map(|path| change.at(self.repo.path_from_collection(path))));
    }

    /// Compares the tested skill with the gated ones that have its path or its name.
    fn changed_skill(&mut self) -> Result<()> {
        let (lock, repo, cache) = (self.lock, self.repo, &self.verifier.working_tree);
        let Some(source) = lock.terms.skill.folder().map(|path| repo.path_from_top(path)) else {
            return Ok(());
        };
        let policy = self.collection.policy()?;
        let scope = Scope::new(policy, &[&repo.prefix]);
        let is_tested = |now: &GatedSkill| now.digest == lock.skill.identity;
        // The usual places come first, which spares reading every other skill.
        for path in [&source, &format!("{}{SKILLS}/{}", repo.prefix, lock.skill.name)] {
            if scope.covers(path)
                && gated_skills::one(repo, &scope, None, path)?.is_some_and(|now| is_tested(&now))
            {
                self.receipt.is_in_collection = true;
                return Ok(());
            }
        }
        let index =
            cache.skills.get_or_init(|| gated_skills::all(self.collection, repo).map(index));
        let index = index.as_ref().map_err(Clone::clone)?;
        let found = |key: &str| index.get(key).into_iter().flatten();
        let tested = tested_skill(lock, self.collection);
        let named = || found(&source).chain(found(&lock.skill.name));
        let is_kept_up = |now: &GatedSkill| {
            tested.as_ref().is_some_and(|tested| edit_since(lock, tested, now, None).is_ok())
        };
        if named().any(|now| is_tested(now) || is_kept_up(now)) {
            self.receipt.is_in_collection = true;
            return Ok(());
        }
        let edit_in =
            |now: &GatedSkill| edit_since(lock, tested.as_ref()?, now, policy.minor_edits).ok();
        // A skill that was renamed keeps its description. Many may share one, so the bodies are
        // compared first, and the history is read last.
        let may_be_it = |now: &&Arc<GatedSkill>| {
            policy.minor_edits.is_some()
                || now.whole().map(Skill::body) == tested.as_ref().map(Skill::body)
        };
        let described = tested.iter().filter_map(Skill::description).flat_map(found);
        let mut renamed: Vec<_> =
            described.filter(may_be_it).filter(|now| edit_in(now).is_some()).collect();
        let registered = self.receipt.commits.registered.map(|commit| &self.history.graph[commit]);
        // A rename makes a new folder, so those come first.
        let (mut objects, top) = (Objects::new(repo)?, registered.map(|node| node.top));
        renamed.sort_by_cached_key(|now| matches!(objects.folder(top, &now.path), Ok(Some(_))));
        let renamed = renamed.into_iter().map(|now| (now, false));
        let mut changed = None;
        for (now, is_named) in named().map(|now| (now, true)).chain(renamed) {
            // While an update is studied, the collection rightly holds the version before it.
            if let Some(node) = registered {
                let inside = now
                    .path
                    .strip_prefix(&repo.prefix)
                    .map(|path| format!("{}{path}", node.prefix));
                let then = gated_skills::one(
                    repo,
                    &scope,
                    Some(node.top),
                    inside.as_ref().unwrap_or(&now.path),
                )?;
                if then.is_some_and(|then| then.digest == now.digest) {
                    continue;
                }
            }
            if let Some(edit) = edit_in(now) {
                self.note_in_collection(now, edit);
                return Ok(());
            }
            changed = changed.or(is_named.then_some(&now.path));
        }
        self.note_changed(changed);
        Ok(())
    }
}

/// The study's copy of its skill, where it has one.
pub fn registered_skill(receipt: &Receipt, collection: &Collection) -> Option<Skill> {
    tested_skill(receipt.lock.as_ref()?, collection)
}

/// The skill as a study's `on` arm held it.
pub fn tested_skill(lock: &Lock, collection: &Collection) -> Option<Skill> {
    let folder = collection.path_inside(&lock.arm(ON)?.folder.as_ref()?.path).ok()?;
    Skill::from_tree(Tree::read(&folder).ok()?, &lock.skill.name).ok()
}

/// How a gated skill differs from the one that a study `tested`, if that is by a move, upkeep and a minor edit.
pub fn edit_since(
    lock: &Lock,
    tested: &Skill,
    now: &GatedSkill,
    limit: Option<Share>,
) -> Result<Edit, NotMinor> {
    let whole = now.whole().ok_or(NotMinor::ListOfFiles)?.before_rename(now.folder_name(), tested);
    whole.edit_since(lock, tested, limit)
}

/// Whether a skill is the one that a study tested, but for its version, its licence and its evals.
pub fn is_as_tested(lock: &Lock, collection: &Collection, skill: &Skill) -> bool {
    let is_upkeep = |tested: Skill| skill.edit_since(lock, &tested, None).is_ok();
    skill.identity() == lock.skill.identity
        || (skill.name() == lock.skill.name
            && tested_skill(lock, collection).is_some_and(is_upkeep))
}

fn index(skills: Vec<GatedSkill>) -> SkillIndex {
    let mut index = SkillIndex::new();
    for gated in skills.into_iter().map(Arc::new) {
        let own = gated.skill.iter().flat_map(|skill| [Some(skill.name()), skill.description()]);
        for key in own.flatten().chain([gated.path.as_str()]) {
            index.entry(key.to_owned()).or_default().push(Arc::clone(&gated));
        }
    }
    index
}
