//! Tells a skill that has left the collection from one that has not entered it yet.

use std::collections::HashMap;

use super::PLUGINS;
use super::StudyStanding;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::SKILLS;
use crate::format::policy::Policy;
use crate::history::gated_skills::Scope;
use crate::history::order::{Commit, History, Objects};

pub struct Removals<'a> {
    repo: &'a Repo,
    history: &'a History,
    scope: Scope,
    objects: Objects<'a>,
    /// For each folder, the last state of the branch that had each of its entries.
    last_seen: HashMap<String, HashMap<Vec<u8>, Commit>>,
}

impl<'a> Removals<'a> {
    pub fn new(repo: &'a Repo, history: &'a History, policy: &Policy) -> Result<Self> {
        let scope = Scope::new(policy, &[&repo.prefix]);
        Ok(Self { repo, history, scope, objects: Objects::new(repo)?, last_seen: HashMap::new() })
    }

    /// Whether a skill that is not in the collection has been there since its `last` study.
    pub fn was_removed(&mut self, last: &StudyStanding) -> Result<bool> {
        let Some(lock) = last.lock().filter(|_| !last.is_audit()) else { return Ok(false) };
        if last.marks.is_removed {
            return Ok(true);
        }
        let usual = [SKILLS, PLUGINS].map(|folder| format!("{folder}/{}", lock.skill.name));
        for path in usual.iter().map(String::as_str).chain(lock.terms.skill.folder()) {
            let path = self.repo.path_from_top(path);
            if self.scope.covers(&path)
                && !self.repo.top().join(&path).exists()
                && self.last_state_with(&path)? >= last.receipt.commits.registered
                && last.receipt.commits.registered.is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn last_state_with(&mut self, path: &str) -> Result<Option<Commit>> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if !self.last_seen.contains_key(folder) {
            let entries = self.entries_ever_in(folder)?;
            self.last_seen.insert(folder.to_owned(), entries);
        }
        Ok(self.last_seen[folder].get(name.as_bytes()).copied())
    }

    fn entries_ever_in(&mut self, folder: &str) -> Result<HashMap<Vec<u8>, Commit>> {
        let graph = &self.history.graph;
        let states = self.history.head.map(|head| graph.mainline(head)).unwrap_or_default();
        let mut entries = HashMap::new();
        let mut later = self.objects.listing(None)?;
        for state in states.into_iter().rev() {
            let id = self.objects.folder(Some(graph[state].top), folder)?;
            let listing = self.objects.listing(id)?;
            for item in listing.differences(&later).into_iter().filter_map(|(then, _)| then) {
                entries.entry(item.name.to_vec()).or_insert(state);
            }
            later = listing;
        }
        Ok(entries)
    }
}
