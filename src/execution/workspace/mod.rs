//! The folder that an agent works in, and the patch of what it did there.

mod arm;
mod capture;
mod disk;
mod generated;
mod git_root;
pub mod ignores;
mod prepared;
mod rules_file;
mod script;
#[cfg(test)]
mod tests;

pub use crate::execution::sandbox::Scratch;
pub use disk::read_left_file;
pub use prepared::Prepared;
pub use script::{Ended, Script, last_words};

use std::path::{Path, PathBuf};

use crate::base::files::{self, Entry, Tree};
use crate::error::Result;
use crate::execution::redact::Redactor;
use crate::format::patch;
use arm::Installed;

pub struct Workspace<'a> {
    prepared: &'a Prepared,
    arm: Installed,
    path: PathBuf,
    _scratch: Scratch,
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

impl<'a> Workspace<'a> {
    /// A fresh copy of the task with the arm's files, which no commit holds and git does not list.
    pub fn create(prepared: &'a Prepared, arm_files: &Tree) -> Result<Self> {
        let mut files = prepared.baseline().clone();
        let arm = Installed::add(arm_files, &mut files)
            .map_err(|error| error.at(&prepared.task().folder))?;
        let scratch = Scratch::new()?;
        let path = scratch.path().join(prepared::WORK);
        prepared.write(&files, &path)?;
        git_root::write(prepared, &arm, &path)?;
        Ok(Self { prepared, arm, path, _scratch: scratch })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the agent changed, or `None` if that is more than a run may keep.
    pub fn changes(&self, redactor: &Redactor) -> Result<Option<Changes>> {
        let baseline = self.prepared.baseline();
        let Some(capture::Captured { mut files, generated: mut left_out, .. }) =
            capture::work(self.prepared, &self.arm, &self.path)?
        else {
            return Ok(None);
        };
        self.arm.take_out(&mut files, baseline);
        let (files, blanked) = redacted(&files, baseline, redactor);
        let patch = patch::diff(baseline, &files);
        if patch.len() > patch::MAX_BYTES {
            return Ok(None);
        }
        let paths = patch::changes(&patch)?.into_iter().map(|change| change.path);
        // As in git, a file that was there at the start is never ignored.
        let ignored = paths
            .filter(|path| baseline.get(path).is_none() && self.prepared.ignores().cover(path));
        left_out.retain(|path| !path.rsplit('/').next().is_some_and(Tree::is_litter));
        Ok(Some(Changes { ignored: ignored.collect(), patch, blanked, left_out }))
    }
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
        let name = Some(redactor.text(path)).filter(|_| old.is_none()).unwrap_or(path.into());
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
