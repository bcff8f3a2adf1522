//! Where a collection keeps each thing.

mod guards;

pub use guards::guards_of;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use thread_local::ThreadLocal;

use crate::base::files;
use crate::base::git::Repo;
use crate::base::text::{self, keywords};
use crate::error::{Error, IoContext, Result, shown};
use crate::format::policy::Policy;
use crate::format::study::StudyName;

pub const POLICY: &str = "sugarpill.yaml";
pub const SKILLS: &str = "skills";
/// Holds skills that are being studied, which are not gated.
pub const CANDIDATES: &str = "candidates";
pub const PREREGISTRATIONS: &str = "preregistrations";
pub const PLACEBOS: &str = "placebos";
pub const HOLDOUT: &str = "holdout";
pub const LOGS: &str = "logs";
pub const PILOTS: &str = "pilots";
pub const RECEIPTS: &str = "receipts";
/// What stays on this machine: runs in progress, and text that may not be published.
pub const LOCAL_STATE: &str = ".sugarpill";

keywords! {
    /// The folders of [`LOCAL_STATE`].
    pub enum LocalState {
        /// Runs whose end the journal does not have yet.
        Staging = "staging",
        /// The transcripts and patches of a private suite's runs.
        Private = "private",
        /// The placebos of skills that may not be copied.
        Placebos = "placebos",
        /// The journals of paid work that belongs to no study.
        Journals = "journals",
        /// The file locks that keep two commands off one study or shard.
        Workers = "workers",
        /// Job scripts and their output.
        Slurm = "slurm",
        /// Audited skills, by digest.
        Upstream = "upstream",
        /// The digest of each claim as `test` or `audit` wrote it, which tells their text from the user's.
        Scaffolded = "scaffolded",
        /// What the user has chosen and agreed to, by study.
        Notes = "notes",
        /// Each answer that drafting paid for, and the drafts that were not kept.
        Drafts = "drafts",
        /// The tasks, runs and page of `try`, by skill.
        Tries = "tries",
        /// A mark for each task that `try` has run.
        Tried = "tried",
        /// The results of the tasks that passed `register`'s checks.
        Checked = "checked",
    }
}

/// How far below the top of its repository a collection's policy is looked for.
const MAX_DEPTH: usize = 6;

/// The folders whose every byte is evidence.
pub const EVIDENCE: [&str; 5] = [PREREGISTRATIONS, PLACEBOS, HOLDOUT, LOGS, PILOTS];

/// Where a study's files are, relative to the collection.
impl StudyName {
    pub fn claim_file(&self) -> String {
        format!("{PREREGISTRATIONS}/{self}.yaml")
    }

    pub fn lock_file(&self) -> String {
        format!("{PREREGISTRATIONS}/{self}.lock")
    }

    /// The licence notice of an audited skill.
    pub fn notice_file(&self) -> String {
        format!("{PREREGISTRATIONS}/{self}.notice")
    }

    /// Holds the skill and the comparison arms as they were registered, a folder each.
    pub fn copies_folder(&self) -> String {
        format!("{PREREGISTRATIONS}/{self}")
    }

    pub fn placebos_folder(&self) -> String {
        format!("{PLACEBOS}/{self}")
    }

    pub fn logs_folder(&self) -> String {
        format!("{LOGS}/{self}")
    }

    pub fn pilots_folder(&self) -> String {
        format!("{PILOTS}/{self}")
    }

    pub fn receipt_page(&self) -> String {
        format!("{RECEIPTS}/{self}.md")
    }
}

/// A folder with a `sugarpill.yaml`, at the top of a git repository or anywhere in one.
///
/// It opens its repository and reads its policy once, and its clones share them.
#[derive(Clone)]
pub struct Collection {
    root: PathBuf,
    /// A repository cannot be shared between threads, so each has its own.
    repo: Arc<ThreadLocal<Repo>>,
    policy: Arc<OnceLock<Policy>>,
}

impl Collection {
    /// The collection that the current folder is in, or else the one that its repository holds.
    pub fn find() -> Result<Self> {
        Self::around(&std::env::current_dir().cannot("find", ".")?)?.ok_or_else(|| {
            Error::new(format!("this is not inside a collection: there is no {POLICY} here, above, or in this repository"))
                .help("run `sugarpill init` in a git repository, or change to a collection's folder")
        })
    }

    /// The collection that a folder is in, or else the one that its repository holds, if any.
    pub fn around(folder: &Path) -> Result<Option<Self>> {
        if let Some(root) = folder.ancestors().find(|folder| folder.join(POLICY).is_file()) {
            return Self::at(root).map(Some);
        }
        let Ok(repo) = Repo::open(folder) else { return Ok(None) };
        let top = repo.git.workdir().unwrap_or(folder);
        // A collection is seldom deep, and one that is not committed yet is not in the index.
        let walk = ignore::WalkBuilder::new(top)
            .hidden(false)
            .max_depth(Some(MAX_DEPTH))
            .filter_entry(|found| {
                found.file_name() != ".git" && !found.path().join(".git").exists()
            })
            .build();
        let mut policies: Vec<_> = walk.flatten().filter(|it| it.file_name() == POLICY).collect();
        policies.sort_by_key(|policy| (policy.depth(), policy.path().to_owned()));
        let root = |policy: &ignore::DirEntry| policy.path().with_file_name("");
        match policies.as_slice() {
            [] => Ok(None),
            [one, other, ..] if one.depth() == other.depth() => {
                let [one, other] = [one, other].map(|it| shown(&root(it)).display().to_string());
                Err(Error::new(format!(
                    "this repository has collections in both {one} and {other}"
                ))
                .help("change to the folder of the one that you mean"))
            }
            [nearest, ..] => Self::at(&root(nearest)).map(Some),
        }
    }

    /// Where the user's personal collection lies, or would.
    pub fn personal_root() -> Option<PathBuf> {
        Some(files::data_folder()?.join("sugarpill/collection"))
    }

    /// The collection of the studies that the user has made of skills outside any other.
    pub fn personal() -> Result<Option<Self>> {
        let root = Self::personal_root().filter(|root| root.join(POLICY).is_file());
        root.map(|root| Self::at(&root)).transpose()
    }

    pub fn is_personal(&self) -> bool {
        Self::personal().is_ok_and(|own| own.is_some_and(|own| own.root == self.root))
    }

    pub fn at(root: &Path) -> Result<Self> {
        let root = root.canonicalize().cannot("open", root)?;
        Ok(Self::planned(root))
    }

    /// The collection at a folder that need not exist yet. `root` is absolute, and has no link in it.
    pub fn planned(root: PathBuf) -> Self {
        Self { root, repo: Arc::default(), policy: Arc::default() }
    }

    /// The git repository that holds it.
    pub fn repo(&self) -> Result<&Repo> {
        self.repo.get_or_try(|| Repo::open(&self.root))
    }

    /// The policy in the working tree.
    pub fn policy(&self) -> Result<&Policy> {
        if let Some(policy) = self.policy.get() {
            return Ok(policy);
        }
        let path = self.path(POLICY);
        let policy = Policy::parse(&path, &files::read(&path)?)?;
        Ok(self.policy.get_or_init(|| policy))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The absolute form of a path that is relative to the collection.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// Like [`Collection::path`] for a path that a study gives, which may not lead outside, even by a link.
    pub fn path_inside(&self, relative: &str) -> Result<PathBuf> {
        let path = files::normalise(&self.path(relative));
        let real = path.ancestors().find_map(|known| known.canonicalize().ok());
        if path.starts_with(&self.root) && real.is_some_and(|real| real.starts_with(&self.root)) {
            return Ok(path);
        }
        Err(Error::new(format!("`{relative}` leads outside the collection"))
            .help("copy it into the collection, and name the copy"))
    }

    /// Like [`Collection::path_inside`] for a skill, which may lie anywhere in the repository.
    pub fn path_in_repository(&self, relative: &str) -> Result<PathBuf> {
        let (Err(_), Ok(repo)) = (self.path_inside(relative), self.repo()) else {
            return self.path_inside(relative);
        };
        let path = files::normalise(&self.path(relative));
        let real = path.ancestors().find_map(|known| known.canonicalize().ok()).unwrap_or_default();
        let is_kept = |path: &Path| {
            path.strip_prefix(repo.top()).is_ok_and(|it| files::stays_inside(&it.to_string_lossy()))
        };
        if is_kept(&path) && (is_kept(&real) || real == repo.top()) {
            Ok(path)
        } else {
            self.path_inside(relative)
        }
    }

    /// A folder that git never sees, created on first use.
    pub fn local_state(&self, folder: LocalState) -> Result<PathBuf> {
        let ignore = self.path(LOCAL_STATE).join(".gitignore");
        if !ignore.exists() {
            files::write_atomically(&ignore, "*\n")?;
        }
        let folder = self.local_path(folder);
        files::create_folder(&folder)?;
        Ok(folder)
    }

    /// Where [`Collection::local_state`] would be, for readers.
    pub fn local_path(&self, folder: LocalState) -> PathBuf {
        self.path(LOCAL_STATE).join(folder.as_str())
    }

    /// Every study that has a claim or a lock, by name.
    pub fn studies(&self) -> Result<Vec<StudyName>> {
        let names = files::names_in(&self.path(PREREGISTRATIONS))?;
        let stems = names
            .iter()
            .filter_map(|name| name.strip_suffix(".yaml").or(name.strip_suffix(".lock")));
        let mut studies: Vec<StudyName> = stems.filter_map(|stem| stem.parse().ok()).collect();
        studies.sort();
        studies.dedup();
        Ok(studies)
    }

    /// The study that the user means by a name, or by the path of its claim, lock or logs.
    pub fn study(&self, typed: &str) -> Result<StudyName> {
        let last = typed.trim_end_matches('/').rsplit('/').next().unwrap_or(typed);
        let stem = [".yaml", ".yml", ".lock"]
            .iter()
            .find_map(|end| last.strip_suffix(end))
            .unwrap_or(last);
        let studies = self.studies()?;
        if let Some(study) = studies.iter().find(|study| study.as_str() == stem) {
            return Ok(study.clone());
        }
        let help = if self.path(PREREGISTRATIONS).join(format!("{stem}.yml")).exists() {
            format!("rename {stem}.yml to {stem}.yaml")
        } else if let Some(near) = text::nearest(stem, studies.iter().map(StudyName::as_str)) {
            format!("did you mean `{near}`?")
        } else {
            format!("start it with `sugarpill new {} --skill PATH`", text::slug(stem))
        };
        Err(Error::new(format!("there is no study `{stem}`"))
            .at(self.path(PREREGISTRATIONS).join(format!("{stem}.yaml")))
            .help(help))
    }
}
