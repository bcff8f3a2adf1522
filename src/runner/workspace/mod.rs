//! The folder that an agent works in, what it did there, and the copy of that which its grader gets.

mod arm;
mod capture;
mod dependencies;
mod disk;
mod entrypoint;
mod generated;
mod git_root;
mod history;
pub mod ignores;
mod prepared;
mod reuse;
mod rules_file;
mod script;
pub mod source;
mod start;
#[cfg(test)]
mod tests;
mod unlogged;

pub use crate::runner::sandbox::Scratch;
pub use disk::read_left_file;
pub use history::Giveaway;
pub use prepared::Prepared;
pub use script::{Ended, Script, last_words};
pub use unlogged::Unlogged;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use crate::base::files::{self, Entry, Mode, Tree};
use crate::error::{IoContext, Result};
use crate::format::log::git::GitRecord;
use crate::format::patch::{self, name};
use crate::format::versions::GraderInput;
use crate::runner::redact::Redactor;
use crate::runner::sandbox::{Sandbox, Stage};
use arm::Installed;
use git_root::GIT;
use reuse::Folder;

pub struct Workspace<'a> {
    prepared: &'a Prepared,
    baseline: Arc<Tree>,
    arm: Installed,
    sandbox: Sandbox,
    folder: Folder,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Already redacted.
    pub patch: Vec<u8>,
    /// Whether a passage of a withheld skill was blanked in it.
    pub blanked: bool,
    /// Paths in the patch that the task's starting ignore files cover.
    pub ignored: Vec<String>,
    /// New dependency and build folders.
    pub left_out: Vec<String>,
}

/// All that an agent left.
#[derive(Default)]
pub struct Left {
    pub changes: Changes,
    /// The bytes of `git.json`, already redacted.
    pub git: Vec<u8>,
    pub unlogged: Unlogged,
}

/// A workspace's files without the arm.
struct Files {
    own: Tree,
    redacted: Tree,
    blanked: bool,
    generated: Vec<String>,
}

impl<'a> Workspace<'a> {
    /// A fresh copy of the task with the arm's files, which no commit holds and git does not list.
    pub fn create(prepared: &'a Prepared, arm_files: &Tree) -> Result<Self> {
        let baseline = prepared.baseline()?;
        let mut files = Tree::clone(&baseline);
        let arm = Installed::add(arm_files, &mut files)
            .map_err(|error| error.at(&prepared.task().folder))?;
        let folder = prepared.write(&files, Stage::Agent, None)?;
        prepared.repository.write(&folder.path)?;
        git_root::hide_arm(&arm, &baseline, &folder.path)?;
        Ok(Self {
            prepared,
            baseline,
            arm,
            sandbox: prepared.sandbox().fork(Stage::Agent)?,
            folder,
        })
    }

    /// A workspace for a grader, with an agent's `files` and the commits in its `git.json`. The inner
    /// error says why those commits cannot be made again.
    pub fn to_grade(
        prepared: &'a Prepared,
        files: &Tree,
        git: &[u8],
        unlogged: &Unlogged,
    ) -> Result<Result<Self>> {
        let (baseline, packages) =
            (prepared.baseline()?, unlogged.packages.as_ref().map(|(packages, _)| packages));
        let folder = prepared.write(files, Stage::Grader, packages)?;
        if prepared.task().grader_input == GraderInput::WholeWork {
            prepared.repository.write(&folder.path)?;
            mark_as_new(files, &baseline, &folder.path)?;
        }
        if !git.is_empty() {
            let replay =
                |record| history::replay(&record, &folder.path.join(GIT), &baseline, files);
            if let Err(fault) = GitRecord::parse(git).and_then(replay) {
                return Ok(Err(fault));
            }
        }
        let sandbox =
            unlogged.container.as_ref().unwrap_or(prepared.sandbox()).fork(Stage::Grader)?;
        Ok(Ok(Self { prepared, baseline, arm: Installed::default(), sandbox, folder }))
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    /// What every process in this workspace must run in.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// What the agent has changed so far, or `None` if that is more than a run may keep.
    pub fn changes(&self, redactor: &Redactor) -> Result<Option<Changes>> {
        self.files(redactor)?.map_or(Ok(None), |files| self.changes_in(&files))
    }

    /// Ends the agent's work. `None` if it left more than a run may keep.
    pub fn finish(self, redactor: &Redactor) -> Result<Option<Left>> {
        let Some(files) = self.files(redactor)? else { return Ok(None) };
        let Some(changes) = self.changes_in(&files)? else { return Ok(None) };
        let prepared = self.prepared;
        let record = |start| {
            let recorder = history::Recorder {
                start,
                baseline: &self.baseline,
                work: &files.redacted,
                arm: &self.arm,
                redactor,
                is_generated: &|folder| {
                    prepared.dependencies.has(folder)
                        || files.generated.iter().any(|new| new == folder)
                },
                size: 0,
            };
            recorder.record(&self.path().join(GIT))
        };
        let Some(git) = prepared.repository.refs.as_ref().map_or(Some(Vec::new()), record) else {
            return Ok(None);
        };
        let changed: Vec<String> =
            patch::changes(&changes.patch)?.into_iter().map(|change| change.path).collect();
        // Text that may not be copied stays blanked, since the grader could print it in a form of its own.
        let is_restored = files.own != files.redacted && !files.blanked;
        let packages = unlogged::packages(prepared, self.path(), &files.generated, &changed);
        let folders = packages.iter().flat_map(|packages| &packages.folders);
        let unlogged = Unlogged {
            package_folders: folders.map(|folder| redactor.text(folder).into_owned()).collect(),
            patch: is_restored.then(|| patch::diff(&self.baseline, &files.own)),
            container: self.sandbox.image().map(|_| self.sandbox.clone()),
            packages: packages.map(|packages| (packages, self.folder)),
        };
        Ok(Some(Left { changes, git, unlogged }))
    }

    fn files(&self, redactor: &Redactor) -> Result<Option<Files>> {
        let captured = capture::work(self.prepared, &self.baseline, &self.arm, self.path())?;
        Ok(captured.map(|capture::Captured { files: mut own, generated, .. }| {
            self.arm.take_out(&mut own, &self.baseline);
            let (redacted, blanked) = redacted(&own, &self.baseline, redactor);
            Files { own, redacted, blanked, generated }
        }))
    }

    fn changes_in(&self, files: &Files) -> Result<Option<Changes>> {
        let patch = patch::diff(&self.baseline, &files.redacted);
        if patch.len() > patch::MAX_BYTES {
            return Ok(None);
        }
        let paths = patch::changes(&patch)?.into_iter().map(|change| change.path);
        // As in git, a file that was there at the start is never ignored.
        let ignored = paths
            .filter(|path| self.baseline.get(path).is_none() && self.prepared.ignores.cover(path));
        let mut left_out = files.generated.clone();
        left_out.retain(|path| !path.rsplit('/').next().is_some_and(Tree::is_litter));
        Ok(Some(Changes { ignored: ignored.collect(), patch, blanked: files.blanked, left_out }))
    }
}

/// Dates changed files after the build output that setup.sh left, so that `make` and `cargo` build them.
fn mark_as_new(files: &Tree, baseline: &Tree, root: &Path) -> Result<()> {
    let changed = files
        .iter()
        .filter(|(path, entry)| entry.mode != Mode::Link && baseline.get(path) != Some(entry));
    changed.map(|(path, _)| root.join(name::to_path(path))).try_for_each(|path| {
        File::open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .cannot("write", &path)
    })
}

/// Redacts before the diff is made, so that the patch still applies and binary files are covered.
fn redacted(files: &Tree, baseline: &Tree, redactor: &Redactor) -> (Tree, bool) {
    let mut blanked = false;
    let redact = |(path, entry): (&str, &Entry)| {
        let old = baseline.get(path);
        let bytes = match old {
            Some(old) if old.bytes == entry.bytes => entry.bytes.clone(),
            _ => {
                let new = redactor.bytes_since(&entry.bytes, old.map_or(&[], |old| &old.bytes));
                blanked |= new.blanked;
                new.bytes.as_ref().into()
            }
        };
        let name = if old.is_some() { path.into() } else { redactor.text(path) };
        (name.into_owned(), Entry { bytes, mode: entry.mode })
    };
    let mut files: Tree = files.iter().map(redact).collect();
    // Redaction can give two names one spelling, which must not make the patch invalid.
    let all = files.clone();
    files.retain(|path, _| {
        files::stays_inside(path)
            && disk::folders_above(path).all(|folder| all.get(folder).is_none())
    });
    (files, blanked)
}
