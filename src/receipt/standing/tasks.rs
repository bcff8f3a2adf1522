//! Whose tasks a study ran on.
//!
//! Whoever writes the tasks can make any skill pass them. So they are the collection's only where
//! the history shows that they were on the main branch before the change that brought the study.

use std::collections::HashMap;

use git2::Oid;

use crate::base::files::Digest;
use crate::base::git::Repo;
use crate::base::text::keywords;
use crate::error::Result;
use crate::format::policy::Allowed;
use crate::format::study::{Lock, StudyName};
use crate::format::task::DraftFrom;
use crate::history::order::{Commit, History, Objects};
use crate::receipt::verify::{self, Receipt, TaskDigests};

keywords! {
    /// Who chose a study's tasks.
    pub enum TaskOwner {
        /// The maintainers merged them first.
        Collection = "collection",
        /// The same, and a model drafted them from the skill's description alone.
        Described = "drafted_from_description",
        /// They came with the study, or nothing shows that they did not.
        Author = "author",
        /// A model drafted some of them from the skill's text, or nothing shows that it did not.
        Drafted = "drafted",
    }
}

impl TaskOwner {
    /// Whose the tasks are, given whether the main branch had them first.
    pub fn of(lock: &Lock, were_merged_first: bool) -> Self {
        let mut drafts = lock.suite.tasks.iter().filter(|task| task.written_by.is_some());
        let has_drafts = drafts.clone().next().is_some();
        // A task.toml cannot prove what its drafter saw, so it is believed only of merged tasks.
        let saw_no_text = drafts.all(|task| task.drafted_from == Some(DraftFrom::Description));
        match (has_drafts, were_merged_first) {
            (false, true) => Self::Collection,
            (false, false) => Self::Author,
            (true, true) if saw_no_text => Self::Described,
            (true, _) => Self::Drafted,
        }
    }

    /// Whether neither the author nor the skill's text can have shaped them.
    pub fn is_independent(self) -> bool {
        matches!(self, Self::Collection | Self::Described)
    }
}

/// One of the ways by which studies are known to be of the same skill.
#[derive(PartialEq, Eq, Hash)]
enum SkillKey {
    Name(String),
    Path(String),
    TestedBy(StudyName),
}

impl SkillKey {
    fn of(lock: &Lock) -> impl Iterator<Item = Self> {
        let path = lock.terms.skill.folder().map(|path| Self::Path(path.to_owned()));
        [Self::Name(lock.skill.name.clone()), Self::TestedBy(lock.study.clone())]
            .into_iter()
            .chain(path)
    }
}

/// Reads from one branch's history whose tasks each study ran on.
pub struct TaskOwners<'a> {
    repo: &'a Repo,
    history: &'a History,
    objects: Objects<'a>,
    /// The states of the main branch, oldest first.
    mainline: Vec<Commit>,
    /// Whether the studies that the main branch lacks are about to be merged into it.
    is_base: bool,
    /// The first registration of each skill on each set of tasks.
    first_use: HashMap<Vec<Digest>, HashMap<SkillKey, Commit>>,
    suites: HashMap<Oid, TaskDigests>,
}

impl<'a> TaskOwners<'a> {
    /// `base` is the branch that HEAD is to be merged into. Without one, HEAD is the main branch.
    pub fn new<'r>(
        repo: &'a Repo,
        history: &'a History,
        base: Option<Commit>,
        receipts: impl IntoIterator<Item = &'r Receipt>,
    ) -> Result<Self> {
        let mut first_use: HashMap<_, HashMap<SkillKey, Commit>> = HashMap::new();
        for receipt in receipts {
            if let Some((lock, registered)) = receipt.lock.as_ref().zip(receipt.commits.registered)
            {
                let users = first_use.entry(task_set(lock)).or_default();
                for key in SkillKey::of(lock) {
                    let first = users.entry(key).or_insert(registered);
                    *first = registered.min(*first);
                }
            }
        }
        let tip = base.or(history.head);
        Ok(Self {
            repo,
            history,
            objects: Objects::new(repo)?,
            mainline: tip.map(|tip| history.graph.mainline(tip)).unwrap_or_default(),
            is_base: base.is_some(),
            first_use,
            suites: HashMap::new(),
        })
    }

    pub fn of(&mut self, receipt: &Receipt) -> Result<TaskOwner> {
        let Some(lock) = &receipt.lock else { return Ok(TaskOwner::Author) };
        // An author's tasks stay the author's when the skill is tested on them again, even renamed.
        let attempts = receipt.attempts.earlier.iter().chain(&receipt.attempts.others);
        let keys = SkillKey::of(lock).chain(attempts.cloned().map(SkillKey::TestedBy));
        let users = self.first_use.get(&task_set(lock));
        let registered = keys.filter_map(|key| users?.get(&key).copied()).min();
        let were_merged_first = match self.state_before(registered)? {
            Some(state) => self.had_suite(state, lock)?,
            None => false,
        };
        Ok(TaskOwner::of(lock, were_merged_first))
    }

    /// The last state of the main branch that cannot be part of the change with this commit.
    fn state_before(&mut self, registered: Option<Commit>) -> Result<Option<Commit>> {
        let graph = &self.history.graph;
        let arrival = registered.and_then(|commit| graph.first_to_hold(&self.mainline, commit));
        if arrival.is_none() && self.is_base {
            return Ok(self.mainline.last().copied());
        }
        let is_merge = |state: &Commit| graph[*state].parents.len() > 1;
        let end = self.mainline.iter().position(|state| Some(*state) == arrival);
        let earlier = &self.mainline[..end.unwrap_or(self.mainline.len())];
        let Some(&previous) = earlier.last() else { return Ok(None) };
        if arrival.as_ref().is_some_and(is_merge) {
            return Ok(Some(previous));
        }
        // A rebased change does not show where it began, unless the gate refused tasks of its own.
        let last_merge = earlier.iter().copied().rfind(is_merge);
        Ok(if self.demanded_merged_suites(previous)? { Some(previous) } else { last_merge })
    }

    fn demanded_merged_suites(&mut self, state: Commit) -> Result<bool> {
        let policy = self.history.policy_at(&mut self.objects, state)?;
        Ok(policy.is_some_and(|policy| policy.require.suites != Allowed::Any))
    }

    /// Whether the tasks are the whole suite as it was then, so that none was added or picked.
    fn had_suite(&mut self, state: Commit, lock: &Lock) -> Result<bool> {
        let Some(path) = &lock.suite.path else { return Ok(false) };
        let Some(id) = self.objects.folder(self.history.graph[state].root, path)? else {
            return Ok(false);
        };
        if !self.suites.contains_key(&id) {
            self.suites.insert(id, verify::task_digests(&self.repo.tree(id)?));
        }
        let tasks = &self.suites[&id];
        Ok(tasks.len() == lock.suite.tasks.len()
            && verify::changed_tasks(lock, path, tasks).is_empty())
    }
}

fn task_set(lock: &Lock) -> Vec<Digest> {
    lock.suite.tasks.iter().map(|task| task.digest).collect()
}
