//! The branch that the change would be merged into.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::Oid;

use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::collection::POLICY;
use crate::format::policy::Policy;
use crate::history::order::{Commit, History, Objects};

/// The default of `merge.renameLimit`.
const GIT_RENAME_LIMIT: u32 = 7000;

pub struct Base {
    pub tip: Commit,
    /// Where the change branched off. There are several only after criss-cross merges.
    pub forks: Vec<Commit>,
    /// The states that it went through, oldest first.
    pub mainline: Vec<Commit>,
    /// Where it keeps the collection, as `Repo::prefix`.
    pub prefix: String,
}

impl Base {
    /// Finds the branch by name, and adds its commits to the history.
    pub fn find(repo: &Repo, history: &mut History, name: &str) -> Result<Self> {
        let find =
            |name: &str| repo.git.revparse_single(name).and_then(|found| found.peel_to_commit());
        let id = find(name).map(|commit| commit.id()).map_err(|_| {
            let help = match find(&format!("origin/{name}")) {
                Ok(_) => format!("did you mean `origin/{name}`?"),
                Err(_) => {
                    "fetch it first; in GitHub Actions, give actions/checkout `fetch-depth: 0`"
                        .to_owned()
                }
            };
            Error::new(format!("`{name}` names no commit of this repository")).help(help)
        })?;
        let tip = history.add(repo, id)?;
        let forks = history.head.map(|head| history.graph.forks(head, tip)).unwrap_or_default();
        let node = &history.graph[tip];
        let below = policy_below(&mut Objects::new(repo)?, node.root)?;
        let prefix = format!("{}{}", node.prefix, below.unwrap_or_default());
        Ok(Self { tip, forks, mainline: history.graph.mainline(tip), prefix })
    }

    pub fn fork(&self) -> Option<Commit> {
        self.forks.first().copied()
    }

    pub fn has(&self, history: &History, commit: Commit) -> bool {
        // The history holds nothing besides HEAD's commits and the base's.
        !history.is_in_head(commit)
            || self.forks.iter().any(|fork| history.graph.reaches(*fork, commit))
    }

    /// The first state of the base that held `commit`.
    pub fn merged(&self, history: &History, commit: Commit) -> Option<Commit> {
        history.graph.first_to_hold(&self.mainline, commit)
    }

    /// The base's policy. A base that is not a collection yet demands only a receipt.
    pub fn policy(&self, repo: &Repo, history: &History, name: &str) -> Result<Policy> {
        let path = format!("{}{POLICY}", &self.prefix[history.graph[self.tip].prefix.len()..]);
        let bytes = history.file(&mut Objects::new(repo)?, self.tip, &path)?;
        Policy::parse(Path::new(&format!("{name}:{path}")), &bytes.unwrap_or_default())
    }

    /// The tree that merging HEAD would give, and the paths that conflict, which keep HEAD's version.
    /// Git follows renames when it merges, so a merge can change a file that neither side seems to.
    pub fn merge(&self, repo: &Repo, history: &History) -> Result<(Oid, Vec<String>)> {
        let (head, tip) =
            (&history.graph[history.head.unwrap_or(self.tip)], &history.graph[self.tip]);
        if head.id == tip.id || self.forks == [self.tip] {
            return Ok((head.top, Vec::new()));
        }
        // What the merge writes stays in memory.
        repo.git.odb()?.add_new_mempack_backend(i32::MAX)?;
        let (ours, theirs) = (repo.git.find_commit(head.id)?, repo.git.find_commit(tip.id)?);
        let mut options = git2::MergeOptions::new();
        options.find_renames(true).target_limit(GIT_RENAME_LIMIT);
        let mut index = repo.git.merge_commits(&ours, &theirs, Some(&options))?;
        let (conflicts, mut paths) =
            (index.conflicts()?.collect::<Result<Vec<_>, _>>()?, Vec::new());
        for conflict in conflicts {
            for entry in [&conflict.ancestor, &conflict.our, &conflict.their].into_iter().flatten()
            {
                index.remove_path(Path::new(OsStr::from_bytes(&entry.path)))?;
                paths.push(String::from_utf8_lossy(&entry.path).into_owned());
            }
            conflict
                .our
                .map(|ours| index.add(&git2::IndexEntry { flags: 0, ..ours }))
                .transpose()?;
        }
        paths.dedup();
        Ok((index.write_tree_to(&repo.git)?, paths))
    }

    /// Whether the change itself made `own` differ, as opposed to the base moving on.
    pub fn policy_differs(&self, repo: &Repo, history: &History, own: &Policy) -> bool {
        let mut states = self.forks.iter().chain([&self.tip]);
        let policy_at = |state| history.policy_at(&mut Objects::new(repo)?, state);
        !states.any(|state| policy_at(*state).is_ok_and(|policy| policy.as_ref() == Some(own)))
    }
}

/// The nearest folder at or below `root` that holds a policy, so that a new policy above the
/// collection cannot hide it. It ends in `/`, unless it is `root` itself.
fn policy_below(objects: &mut Objects, root: Option<Oid>) -> Result<Option<String>> {
    let (mut open, mut seen) =
        (VecDeque::from([(String::new(), root)]), std::collections::HashSet::new());
    while let Some((folder, id)) = open.pop_front() {
        let listing = objects.listing(id)?;
        if listing.get(POLICY).is_some() {
            return Ok(Some(folder));
        }
        let folders = listing.items().filter(|item| item.is_folder && seen.insert(item.id));
        open.extend(folders.map(|item| {
            (format!("{folder}{}/", String::from_utf8_lossy(item.name)), Some(item.id))
        }));
    }
    Ok(None)
}
