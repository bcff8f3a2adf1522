//! The results of tasks that passed their checks on this machine, so that `register` need not repeat them.

use std::path::Path;

use serde::Serialize;

use super::{CheckedTask, TaskFinding};
use crate::base::files::{self, Digest};
use crate::error::{IoContext, Result};

#[derive(Clone, Copy)]
pub enum Cache<'a> {
    None,
    /// A result in this folder is replaced, and never used.
    Renewed(&'a Path),
    Trusted(&'a Path),
}

impl Cache<'_> {
    /// Gives the trusted result of an earlier `check` of the same `inputs`, or else runs it. A failure
    /// is never kept, since its cause may lie in the machine.
    pub fn remembered(
        self,
        inputs: &impl Serialize,
        check: impl FnOnce() -> Result<CheckedTask>,
    ) -> Result<CheckedTask> {
        let (Self::Renewed(folder) | Self::Trusted(folder)) = self else { return check() };
        let key = Digest::of(files::json::pretty(&(env!("CARGO_PKG_VERSION"), inputs)));
        let path = folder.join(format!("{key}.json"));
        if let Self::Trusted(_) = self
            && let Ok(bytes) = files::read(&path)
            && let Ok(known) = serde_json::from_slice(&bytes)
        {
            return Ok(known);
        }
        let checked = check()?;
        if !checked.findings.iter().any(TaskFinding::fails) {
            files::write_atomically(&path, files::json::pretty(&checked))?;
        } else if path.exists() {
            std::fs::remove_file(&path).cannot("remove", &path)?;
        }
        Ok(checked)
    }
}
