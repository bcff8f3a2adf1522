//! The commit graph, numbered so that most questions of ancestry take one comparison.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use git2::Oid;

use super::trees::Objects;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::POLICY;

/// A commit's place in the graph. Its ancestors all come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Commit(usize);

pub struct Node {
    pub id: Oid,
    pub parents: Vec<Commit>,
    /// The repository's whole tree.
    pub top: Oid,
    /// Where the collection was, as `Repo::prefix`. It is followed when it moves.
    pub prefix: Arc<str>,
    /// The collection's own tree.
    pub root: Option<Oid>,
    has_policy: bool,
    /// Every commit from this one up to the node's own is its ancestor.
    reaches_from: Commit,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    places: HashMap<Oid, Commit>,
}

impl std::ops::Index<Commit> for Graph {
    type Output = Node;

    fn index(&self, commit: Commit) -> &Node {
        &self.nodes[commit.0]
    }
}

impl Graph {
    /// Adds `tip` and its ancestors, depth first, and tells `added` of each after its parents.
    pub(super) fn extend(
        &mut self,
        repo: &Repo,
        objects: &mut Objects,
        tip: Oid,
        mut added: impl FnMut(&Self, &mut Objects, Commit) -> Result<()>,
    ) -> Result<Commit> {
        let mut path = Vec::new();
        if !self.places.contains_key(&tip) {
            path.push(self.enter(repo, objects, tip, self.nodes.last())?);
        }
        while let Some((mut node, parents)) = path.pop() {
            match parents.iter().copied().find(|parent| !self.places.contains_key(parent)) {
                Some(parent) => {
                    let next = self.enter(repo, objects, parent, Some(&node))?;
                    path.extend([(node, parents), next]);
                }
                None => {
                    let commit = Commit(self.nodes.len());
                    node.parents = parents.iter().map(|parent| self.places[parent]).collect();
                    self.places.insert(node.id, commit);
                    self.nodes.push(node);
                    added(self, objects, commit)?;
                }
            }
        }
        Ok(self.places[&tip])
    }

    fn enter(
        &self,
        repo: &Repo,
        objects: &mut Objects,
        id: Oid,
        later: Option<&Node>,
    ) -> Result<(Node, Vec<Oid>)> {
        let commit = repo.git.find_commit(id)?;
        let top = commit.tree_id();
        let mut prefix =
            later.map_or_else(|| repo.prefix.as_str().into(), |later| later.prefix.clone());
        let mut root = objects.folder(Some(top), &prefix)?;
        let mut has_policy = objects.listing(root)?.get(POLICY).is_some();
        if let Some(later) = later.filter(|later| later.has_policy && !has_policy)
            && let Some((from, folder)) = moved_from(objects, top, later.top)?
        {
            (prefix, root, has_policy) = (from.into(), Some(folder), true);
        }
        let reaches_from = Commit(self.nodes.len());
        let node = Node { id, parents: Vec::new(), top, prefix, root, has_policy, reaches_from };
        Ok((node, commit.parent_ids().collect()))
    }

    /// Whether `earlier` is `later` or one of its ancestors.
    pub fn reaches(&self, later: Commit, earlier: Commit) -> bool {
        let (mut open, mut seen) = (vec![later], HashSet::new());
        while let Some(commit) = open.pop() {
            if commit < earlier {
                continue;
            }
            if self[commit].reaches_from <= earlier {
                return true;
            }
            open.extend(self[commit].parents.iter().rev().filter(|parent| seen.insert(**parent)));
        }
        false
    }

    pub fn is_before(&self, earlier: Commit, later: Commit) -> bool {
        earlier != later && self.reaches(later, earlier)
    }

    /// The states that the branch at `tip` went through, oldest first.
    pub fn mainline(&self, tip: Commit) -> Vec<Commit> {
        let first_parent = |commit: &Commit| self[*commit].parents.first().copied();
        let mut line: Vec<_> = std::iter::successors(Some(tip), first_parent).collect();
        line.reverse();
        line
    }

    /// The first state of a [`Graph::mainline`] that held `commit`.
    pub fn first_to_hold(&self, mainline: &[Commit], commit: Commit) -> Option<Commit> {
        mainline.get(mainline.partition_point(|state| !self.reaches(*state, commit))).copied()
    }

    /// `last` and every commit numbered before it, latest first.
    pub fn back_from(&self, last: Commit) -> impl Iterator<Item = Commit> + use<> {
        (0..=last.0).rev().map(Commit)
    }

    /// The latest ancestors that `other` shares with `first`, the tip that the graph began with.
    pub fn forks(&self, first: Commit, other: Commit) -> Vec<Commit> {
        let (mut open, mut seen, mut shared) = (vec![other], HashSet::new(), Vec::new());
        while let Some(commit) = open.pop() {
            if commit <= first {
                shared.push(commit);
            } else {
                open.extend(self[commit].parents.iter().filter(|parent| seen.insert(**parent)));
            }
        }
        let is_latest =
            |commit: &&Commit| !shared.iter().any(|later| self.is_before(**commit, *later));
        shared.iter().filter(is_latest).copied().collect()
    }

    /// The commit's id, for people.
    pub fn short(&self, commit: Commit) -> String {
        format!("{:.10}", self[commit].id.to_string())
    }
}

/// The folder of `top` that holds a policy which `later` no longer has there.
fn moved_from(objects: &mut Objects, top: Oid, later: Oid) -> Result<Option<(String, Oid)>> {
    let mut open = vec![(String::new(), top, Some(later))];
    while let Some((prefix, folder, later)) = open.pop() {
        let (listing, later) = (objects.listing(Some(folder))?, objects.listing(later)?);
        if listing.get(POLICY).is_some() && later.get(POLICY).is_none() {
            return Ok(Some((prefix, folder)));
        }
        for (then, now) in listing.differences(&later) {
            open.extend(then.filter(|item| item.is_folder).map(|item| {
                let name = String::from_utf8_lossy(item.name);
                (format!("{prefix}{name}/"), item.id, now.map(|item| item.id))
            }));
        }
    }
    Ok(None)
}
