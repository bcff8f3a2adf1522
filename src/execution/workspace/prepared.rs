//! A task's starting files after setup.sh, from which every workspace is copied.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use walkdir::WalkDir;

use super::capture::{Capture, Captured};
use super::ignores::Ignores;
use super::{Scratch, Script, disk, git_root, last_words};
use crate::base::files::{self, Tree};
use crate::error::{Error, IoContext, Result};
use crate::execution::sandbox::{DEFAULT_WORKDIR, Sandbox};
use crate::format::patch::name;
use crate::format::task::{SETUP, Task};

/// The name of a workspace in its scratch folder.
pub const WORK: &str = "work";

const MAX_SETUP_BYTES: usize = 1 << 30;
const MAX_RELOCATED_BYTES: usize = 1 << 20;

pub struct Prepared {
    task: Task,
    start: Captured,
    folder: PathBuf,
    /// Where every workspace appears, if the sandbox can move folders.
    seen_at: Option<PathBuf>,
    /// Files in dependency folders that contain the path `folder`, as a virtualenv's scripts do.
    naming_folder: HashSet<PathBuf>,
    ignores: Ignores,
    git_files: OnceLock<Result<Tree>>,
    _scratch: Scratch,
}

impl Prepared {
    pub fn new(task: &Task, sandbox: &Sandbox) -> Result<Self> {
        Self::try_new(task, sandbox)?
    }

    /// Runs setup.sh. The inner error is the task's fault, and the outer one this machine's.
    pub fn try_new(task: &Task, sandbox: &Sandbox) -> Result<Result<Self>> {
        let scratch = Scratch::new()?;
        let folder = scratch.path().join(WORK);
        let seen_at = sandbox
            .remaps()
            .then(|| PathBuf::from(task.workdir.as_deref().unwrap_or(DEFAULT_WORKDIR)));
        disk::write_new(&task.environment, &folder)?;
        let start = match &task.setup {
            None => Captured { files: task.environment.clone(), ..Captured::default() },
            Some(setup) => {
                let files = Tree::from_iter([(SETUP, setup.clone())]);
                let script = Script::new(task, sandbox, ("setup", &files, SETUP), &folder)?;
                let ended = script.online().run(task.setup_timeout)?;
                let fault = |fault: &str| Error::new(format!("{SETUP} {fault}")).at(&task.folder);
                if !ended.succeeded() {
                    let fault = fault(&(ended.how() + &last_words(&ended.output())));
                    return Ok(Err(fault.help(
"fix it: it starts in a copy of environment/, with the network and without your home folder",
)));
                }
                let seen_at = seen_at.as_deref().unwrap_or(&folder);
                let capture = Capture {
                    task,
                    root: &folder,
                    start: &task.environment,
                    room: MAX_SETUP_BYTES,
                    skips: &|_| false,
                    seen_at,
                };
                let Some(captured) = capture.read()? else {
                    let fault = fault(
                        "leaves more than the limit of 100,000 files or 1 GiB outside dependency folders",
                    );
                    return Ok(Err(fault.help("make the task smaller")));
                };
                captured
            }
        };
        let naming_folder = if seen_at.is_none() {
            files_naming(&folder, &start.generated)
        } else {
            HashSet::new()
        };
        Ok(Ok(Self {
            task: task.clone(),
            ignores: Ignores::of(&start.files),
            start,
            folder,
            seen_at,
            naming_folder,
            git_files: OnceLock::new(),
            _scratch: scratch,
        }))
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The files that patches are made against: all but dependency and build folders.
    pub fn baseline(&self) -> &Tree {
        &self.start.files
    }

    /// The starting files on disk, with their dependencies.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn seen_at(&self) -> Option<&Path> {
        self.seen_at.as_deref()
    }

    pub(super) fn ignores(&self) -> &Ignores {
        &self.ignores
    }

    pub(super) fn is_dependency(&self, path: &str) -> bool {
        self.start.generated.iter().any(|folder| folder == path)
    }

    pub(super) fn git_files(&self) -> Result<&Tree> {
        self.git_files
            .get_or_init(|| git_root::build(self.baseline()))
            .as_ref()
            .map_err(Error::clone)
    }

    /// Makes a new folder of `files`, with the dependencies and empty folders that setup.sh left.
    pub fn write(&self, files: &Tree, root: &Path) -> Result<()> {
        disk::write_new(files, root)?;
        // A patch may have put a file or a link where one of these was, or moved its parent away.
        let is_free = |path: &&String| {
            let path = path.trim_end_matches('/');
            disk::folders_above(path).chain([path]).all(|part| files.get(part).is_none())
                && files.below(path).is_empty()
        };
        let has_home = |path: &&String| {
            let parent = path.trim_end_matches('/').rsplit_once('/').map(|(parent, _)| parent);
            parent.is_none_or(|parent| {
                !files.below(parent).is_empty() || self.baseline().below(parent).is_empty()
            })
        };
        for folder in self.start.empty_folders.iter().filter(is_free).filter(has_home) {
            files::create_folder(&root.join(name::to_path(folder)))?;
        }
        for folder in self.start.generated.iter().filter(is_free).filter(has_home) {
            self.copy(&name::to_path(folder), root)
                .cannot("copy the task's dependencies to", root)?;
        }
        Ok(())
    }

    fn copy(&self, dependency: &Path, root: &Path) -> io::Result<()> {
        fs::create_dir_all(root.join(dependency.parent().unwrap_or(dependency)))?;
        let old_root =
            AhoCorasick::new([self.folder.as_os_str().as_bytes()]).map_err(io::Error::other)?;
        let moved =
            |bytes: &[u8]| old_root.replace_all_bytes(bytes, &[root.as_os_str().as_bytes()]);
        for found in WalkDir::new(self.folder.join(dependency)).follow_root_links(false) {
            let found = found?;
            let (from, kind) = (found.path(), found.file_type());
            let to = root.join(from.strip_prefix(&self.folder).map_err(io::Error::other)?);
            if kind.is_dir() {
                fs::create_dir(to)?;
            } else if kind.is_symlink() {
                let target = moved(fs::read_link(from)?.as_os_str().as_bytes());
                std::os::unix::fs::symlink(OsString::from_vec(target), to)?;
            } else if self.naming_folder.contains(from) {
                fs::write(&to, moved(&fs::read(from)?))?;
                fs::set_permissions(to, from.metadata()?.permissions())?;
            } else if kind.is_file() {
                fs::copy(from, to)?;
            }
        }
        Ok(())
    }
}

fn files_naming(folder: &Path, dependencies: &[String]) -> HashSet<PathBuf> {
    let name = folder.to_string_lossy();
    let walks = dependencies
        .iter()
        .flat_map(|path| WalkDir::new(folder.join(name::to_path(path))).follow_root_links(false));
    let names_it = |path: &PathBuf| {
        let bytes = disk::read_left_file(path, MAX_RELOCATED_BYTES).unwrap_or_default();
        str::from_utf8(&bytes).is_ok_and(|text| text.contains(&*name))
    };
    walks
        .flatten()
        .filter(|found| found.file_type().is_file())
        .map(|found| found.path().to_owned())
        .filter(names_it)
        .collect()
}
