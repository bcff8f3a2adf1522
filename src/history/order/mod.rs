//! What the commit graph says of each study. It is read in one pass, which opens only changed folders.

mod graph;
mod runs;
mod trees;

pub use graph::{Commit, Graph};
pub use runs::RunHistory;
pub use trees::Objects;

use std::collections::BTreeMap;

use git2::Oid;

use crate::base::files::{self, Digest, Tree};
use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LOGS, PLACEBOS, POLICY, PREREGISTRATIONS};
use crate::format::log::{Archive, RECORD};
use crate::format::policy::Policy;
use crate::format::study::StudyName;
use crate::format::withdrawal::Withdrawal;

/// A file or folder as one commit introduced it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub commit: Commit,
    pub id: Oid,
}

/// What happened to one study. Each list has ancestors first.
#[derive(Debug, Default)]
pub struct StudyHistory {
    pub locks: Vec<Version>,
    pub withdrawals: Vec<Version>,
    /// Each version of its logs folder, with what the commit's parents had there.
    logs: Vec<(Version, Vec<Option<Oid>>)>,
    /// The commits that changed or removed any of its files.
    pub touched: Vec<Commit>,
}

static NO_HISTORY: StudyHistory = StudyHistory {
    locks: Vec::new(),
    withdrawals: Vec::new(),
    logs: Vec::new(),
    touched: Vec::new(),
};

#[derive(Default)]
pub struct History {
    pub graph: Graph,
    /// HEAD, or `None` before the first commit. Its ancestors are exactly the commits numbered before it.
    pub head: Option<Commit>,
    /// The states that HEAD went through, oldest first.
    mainline: Vec<Commit>,
    studies: BTreeMap<StudyName, StudyHistory>,
}

impl History {
    /// The history of HEAD.
    pub fn read(repo: &Repo) -> Result<Self> {
        trees::tune_for_one_pass();
        let mut history = Self::default();
        history.head = repo.head()?.map(|head| history.add(repo, head.id())).transpose()?;
        history.mainline =
            history.head.map(|head| history.graph.mainline(head)).unwrap_or_default();
        Ok(history)
    }

    /// Like [`History::read`], for a caller that must see every commit.
    pub fn read_whole(repo: &Repo) -> Result<Self> {
        if repo.git.is_shallow() {
            return Err(Error::new(
                "this is a shallow clone, which hides whether each claim was committed before its runs",
            )
            .help("run `git fetch --unshallow`; in GitHub Actions, give actions/checkout `fetch-depth: 0`"));
        }
        Self::read(repo)
    }

    /// Adds another branch.
    pub fn add(&mut self, repo: &Repo, tip: Oid) -> Result<Commit> {
        let studies = &mut self.studies;
        self.graph.extend(repo, &mut Objects::new(repo)?, tip, |graph, objects, commit| {
            record(studies, graph, objects, commit)
        })
    }

    /// Every study that any commit had a file of.
    pub fn studies(&self) -> impl Iterator<Item = (&StudyName, &StudyHistory)> {
        self.studies.iter()
    }

    pub fn of(&self, study: &StudyName) -> &StudyHistory {
        self.studies.get(study).unwrap_or(&NO_HISTORY)
    }

    /// Whether a study has begun: now, or ever in HEAD's history.
    pub fn has_runs(&self, collection: &Collection, study: &StudyName) -> Result<bool> {
        let repo = collection.repo()?;
        let committed = self.runs(&mut Objects::new(repo)?, study, |_| true)?;
        Ok(committed.first().is_some() || has_runs_now(collection, study)?)
    }

    pub fn is_in_head(&self, commit: Commit) -> bool {
        Some(commit) <= self.head
    }

    /// The first state of HEAD's branch that held `commit`.
    pub fn arrival(&self, commit: Commit) -> Option<Commit> {
        self.graph.first_to_hold(&self.mainline, commit)
    }

    /// The commits that introduced the lock with this digest.
    pub fn registrations(
        &self,
        objects: &Objects,
        study: &StudyName,
        lock: Digest,
    ) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        for version in &self.of(study).locks {
            if Digest::of(objects.bytes(version.id)?) == lock {
                commits.push(version.commit);
            }
        }
        Ok(commits)
    }

    /// The commits that gave a study's logs the form in which they were archived.
    pub fn commits_with(
        &self,
        study: &StudyName,
        archive: &Archive,
    ) -> impl Iterator<Item = Commit> {
        let versions = self.of(study).logs.iter().map(|(version, _)| version);
        versions.filter(|version| version.id == archive.logs_id()).map(|version| version.commit)
    }

    /// The first commit, among those `within`, whose record retires the study.
    pub fn retirement(
        &self,
        objects: &Objects,
        study: &StudyName,
        within: impl Fn(Commit) -> bool,
    ) -> Result<Option<(Commit, Withdrawal)>> {
        for version in self.of(study).withdrawals.iter().filter(|version| within(version.commit)) {
            let record = Withdrawal::parse(&objects.bytes(version.id)?).ok();
            if let Some(record) = record.filter(|record| record.retired.is_some()) {
                return Ok(Some((version.commit, record)));
            }
        }
        Ok(None)
    }

    /// The bytes of a file of the collection in a commit.
    pub fn file(
        &self,
        objects: &mut Objects,
        commit: Commit,
        path: &str,
    ) -> Result<Option<Vec<u8>>> {
        let file = self.entry(objects, commit, path)?.filter(|(_, is_folder)| !is_folder);
        file.map(|(id, _)| objects.bytes(id)).transpose()
    }

    /// The policy in a commit, unless it is broken. A commit without one has the default.
    pub fn policy_at(&self, objects: &mut Objects, commit: Commit) -> Result<Option<Policy>> {
        let bytes = self.file(objects, commit, POLICY)?.unwrap_or_default();
        Ok(Policy::parse(POLICY.as_ref(), &bytes).ok())
    }

    /// The git id of a file or folder in a commit. Its path is from the collection, and may climb out.
    pub fn id(&self, objects: &mut Objects, commit: Commit, path: &str) -> Result<Option<Oid>> {
        Ok(self.entry(objects, commit, path)?.map(|(id, _)| id))
    }

    /// Like [`History::id`], and also whether it is a folder.
    fn entry(
        &self,
        objects: &mut Objects,
        commit: Commit,
        path: &str,
    ) -> Result<Option<(Oid, bool)>> {
        let node = &self.graph[commit];
        let path = files::normalise(&std::path::Path::new(&*node.prefix).join(path));
        let path = path.to_string_lossy();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let folder = objects.folder(Some(node.top), folder)?;
        Ok(objects.listing(folder)?.get(name).map(|item| (item.id, item.is_folder)))
    }

    /// The files of a folder of the collection in a commit.
    pub fn folder(&self, repo: &Repo, commit: Commit, path: &str) -> Result<Option<Tree>> {
        let id = Objects::new(repo)?.folder(self.graph[commit].root, path)?;
        id.map(|id| repo.tree(id)).transpose()
    }

    /// The first answer that `ask` gives on the different versions of a folder in `commits`.
    pub fn search<T>(
        &self,
        repo: &Repo,
        commits: impl IntoIterator<Item = Commit>,
        path: &str,
        mut ask: impl FnMut(Tree) -> Option<T>,
    ) -> Result<Option<T>> {
        let (mut objects, mut seen) = (Objects::new(repo)?, std::collections::HashSet::new());
        for commit in commits {
            if let Some(id) = objects.folder(self.graph[commit].root, path)?
                && seen.insert(id)
                && let Some(answer) = ask(repo.tree(id)?)
            {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }
}

/// Notes what one commit did to each study.
fn record(
    studies: &mut BTreeMap<StudyName, StudyHistory>,
    graph: &Graph,
    objects: &mut Objects,
    commit: Commit,
) -> Result<()> {
    let root = objects.listing(graph[commit].root)?;
    let parents = graph[commit].parents.iter().map(|parent| objects.listing(graph[*parent].root));
    let parents = parents.collect::<Result<Vec<_>>>()?;
    for folder in [PREREGISTRATIONS, PLACEBOS, LOGS] {
        let before: Vec<_> = parents.iter().map(|parent| parent.folder(folder)).collect();
        for change in objects.introduced(root.folder(folder), &before)? {
            let (stem, extension) = match change.name.rsplit_once('.') {
                _ if change.is_folder => (change.name.as_str(), ""),
                Some((stem, end @ ("yaml" | "lock" | "withdrawn" | "archived")))
                    if folder == PREREGISTRATIONS =>
                {
                    (stem, end)
                }
                _ => continue,
            };
            let Ok(name) = stem.parse() else { continue };
            let study = studies.entry(name).or_default();
            study.touched.push(commit);
            let version = change.id.map(|id| Version { commit, id });
            match (folder, extension) {
                (LOGS, _) => study.logs.extend(version.map(|version| (version, change.before))),
                (_, "lock") => study.locks.extend(version),
                (_, "withdrawn") => study.withdrawals.extend(version),
                _ => {}
            }
        }
    }
    Ok(())
}

/// [`History::has_runs`], for a caller that has not read the history.
pub fn has_runs(collection: &Collection, study: &StudyName) -> Result<bool> {
    let committed = || History::read(collection.repo()?)?.has_runs(collection, study);
    Ok(has_runs_now(collection, study)? || committed()?)
}

/// Whether the working tree shows that a study has begun.
pub fn has_runs_now(collection: &Collection, study: &StudyName) -> Result<bool> {
    let folder = collection.path(study.logs_folder());
    let is_run = |name: &String| folder.join(name).join(RECORD).exists();
    let logged = folder.is_dir() && files::names_in(&folder)?.iter().any(is_run);
    let withdrawal = || Withdrawal::read(collection, study).ok().flatten()?.retired;
    Ok(logged
        || Archive::exists(collection, study)
        || withdrawal().is_some_and(|retired| retired.had_runs))
}
