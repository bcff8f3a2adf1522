//! A task's starting files, from which every workspace is copied.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::dependencies::Dependencies;
use super::git_root::{GIT, StartingRepository};
use super::history::{self, Giveaway};
use super::ignores::Ignores;
use super::reuse::{Folder, Spares, WORK, locked};
use super::start::{self, Skills, Start};
use super::{Scratch, disk};
use crate::base::files::{self, Entry, Mode, Tree};
use crate::error::{IoContext, Result};
use crate::format::patch::name;
use crate::format::task::{Task, remove_skills};
use crate::runner::sandbox::{DEFAULT_WORKDIR, Sandbox, Stage};

pub struct Prepared {
    task: Task,
    /// The sandbox as setup.sh left it.
    sandbox: Sandbox,
    baseline: Baseline,
    folder: PathBuf,
    pub(super) dependencies: Dependencies,
    empty_folders: Vec<String>,
    pub(super) ignores: Ignores,
    pub(super) repository: StartingRepository,
    spares: Arc<Spares>,
    _scratch: Scratch,
}

enum Baseline {
    InMemory(Arc<Tree>),
    /// For files that the suite does not hold, so that a large suite fits in memory.
    OnDisk {
        /// Each file, without its bytes, and each link.
        names: Tree,
        loaded: Mutex<Weak<Tree>>,
    },
}

impl Prepared {
    pub fn new(task: &Task, sandbox: &Sandbox) -> Result<Self> {
        Self::try_new(task, sandbox)?
    }

    /// Builds the image, loads the source and runs setup.sh, as far as the task has them. The inner
    /// error is the task's fault, and the outer one this machine's.
    pub fn try_new(task: &Task, sandbox: &Sandbox) -> Result<Result<Self>> {
        Self::make(task, sandbox, Skills::Removed)
    }

    /// The same task with the skills that its image bakes in, if there are any.
    pub fn with_skills(&self) -> Result<Option<Self>> {
        let has_skills = |context: &Tree| !remove_skills(&mut context.clone()).is_empty();
        let task = Some(&self.task)
            .filter(|task| task.container.as_ref().is_some_and(|own| has_skills(&own.context)));
        task.map(|task| Self::make(task, &self.sandbox, Skills::Kept)?).transpose()
    }

    fn make(task: &Task, sandbox: &Sandbox, skills: Skills) -> Result<Result<Self>> {
        let (scratch, spares) = (Scratch::new()?, Spares::shared());
        let folder = scratch.path().join(WORK);
        let Start { task, sandbox, captured } = match start::make(task, sandbox, skills, &folder)? {
            Ok(start) => start,
            Err(fault) => return Ok(Err(fault)),
        };
        let dependencies = Dependencies::new(&folder, captured.generated, sandbox.remaps());
        let repository = match dependencies.has(GIT) {
            true => match StartingRepository::adopt(&folder, task.grader_input) {
                Ok(repository) => repository,
                Err(fault) => return Ok(Err(fault.at(&task.folder))),
            },
            false => StartingRepository::build(&captured.files, scratch.path(), task.grader_input)?,
        };
        let (ignores, files) = (Ignores::of(&captured.files), Arc::new(captured.files));
        let baseline = if task.source.is_some() || task.container.is_some() {
            spares.keep(&files);
            let name_only = |(path, entry): (&str, &Entry)| match entry.mode {
                Mode::Link => (path.to_owned(), entry.clone()),
                mode => (path.to_owned(), Entry { bytes: Arc::default(), mode }),
            };
            Baseline::OnDisk {
                names: files.iter().map(name_only).collect(),
                loaded: Arc::downgrade(&files).into(),
            }
        } else {
            Baseline::InMemory(files)
        };
        let empty_folders = captured.empty_folders;
        Ok(Ok(Self {
            task,
            sandbox,
            baseline,
            folder,
            dependencies,
            empty_folders,
            ignores,
            repository,
            spares,
            _scratch: scratch,
        }))
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// What the task's agents and graders run in.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The files that patches are made against: all but dependency and build folders.
    pub fn baseline(&self) -> Result<Arc<Tree>> {
        let (names, mut loaded) = match &self.baseline {
            Baseline::InMemory(files) => return Ok(files.clone()),
            Baseline::OnDisk { names, loaded } => (names, locked(loaded)),
        };
        if let Some(files) = loaded.upgrade() {
            return Ok(files);
        }
        let load = |(path, entry): (&str, &Entry)| {
            let on_disk = self.folder.join(name::to_path(path));
            let bytes = match entry.mode {
                Mode::Link => entry.bytes.clone(),
                _ => std::fs::read(&on_disk).cannot("read", &on_disk)?.into(),
            };
            Ok((path.to_owned(), Entry { bytes, mode: entry.mode }))
        };
        let files = Arc::new(names.iter().map(load).collect::<Result<Tree>>()?);
        self.spares.keep(&files);
        *loaded = Arc::downgrade(&files);
        Ok(files)
    }

    /// The starting files on disk, with their dependencies.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The commit that is checked out at the start, if the grader gets a repository.
    pub fn starting_commit(&self) -> Option<git2::Oid> {
        self.repository.refs.as_ref()?.commit
    }

    /// Looks for the files that an answer changes in a repository that setup.sh or the image made.
    pub fn find_in_history(&self, answer: &Tree) -> Result<Option<Giveaway>> {
        let own =
            self.dependencies.has(GIT).then(|| history::open_left(&self.folder.join(GIT)).ok());
        own.flatten().map_or(Ok(None), |own| history::find_answer(&own, answer, &*self.baseline()?))
    }

    /// The path at which a process sees the workspace at `root`.
    pub(super) fn seen_at(&self, root: &Path) -> PathBuf {
        self.sandbox.inside(root, self.task.workdir.as_deref().unwrap_or(DEFAULT_WORKDIR))
    }

    /// A folder of `files`, with the task's dependencies and empty folders. Those in `installed`,
    /// which an agent left, replace the task's.
    pub(super) fn write(
        &self,
        files: &Tree,
        stage: Stage,
        installed: Option<&Dependencies>,
    ) -> Result<Folder> {
        let (folder, baseline) = (self.spares.folder(files, stage)?, self.baseline()?);
        let root = &folder.path;
        // A patch may have put a file or a link where one of these was, or moved its parent away.
        let is_free = |path: &&String| {
            let path = path.trim_end_matches('/');
            disk::folders_above(path).chain([path]).all(|part| files.get(part).is_none())
                && files.below(path).is_empty()
        };
        let has_home = |path: &&String| {
            let parent = path.trim_end_matches('/').rsplit_once('/').map(|(parent, _)| parent);
            parent.is_none_or(|parent| {
                !files.below(parent).is_empty() || baseline.below(parent).is_empty()
            })
        };
        for empty in self.empty_folders.iter().filter(is_free).filter(has_home) {
            files::create_folder(&root.join(name::to_path(empty)))?;
        }
        let is_replaced = |path: &&String| installed.is_some_and(|installed| installed.has(path));
        for path in self
            .dependencies
            .folders
            .iter()
            .filter(is_free)
            .filter(has_home)
            .filter(|path| !is_replaced(path))
        {
            self.dependencies.copy(path, root).cannot("copy the task's dependencies to", root)?;
        }
        for (installed, path) in installed
            .iter()
            .flat_map(|all| all.folders.iter().filter(is_free).map(move |path| (all, path)))
        {
            // Short of a full disk, a folder that cannot be copied is the agent's own doing.
            let copied = installed.copy(path, root);
            if copied.as_ref().is_err_and(|cause| cause.kind() == std::io::ErrorKind::StorageFull) {
                copied.cannot("copy the agent's packages to", root)?;
            }
        }
        Ok(folder)
    }
}
