//! The results of tasks that passed their checks on this machine, so that `register` need not repeat them.

use std::path::Path;

use serde::Serialize;

use super::{CheckedTask, TaskFinding};
use crate::base::files::{self, Digest};
use crate::error::Result;

/// Gives the result that `check` gave earlier for the same `inputs`, or else runs it. A failure is never
/// kept, since its cause may lie in the machine. Without a `cache` folder, `check` is always run.
pub fn remembered(
    cache: Option<&Path>,
    inputs: &impl Serialize,
    check: impl FnOnce() -> Result<CheckedTask>,
) -> Result<CheckedTask> {
    let Some(cache) = cache else { return check() };
    let key = Digest::of(files::json::pretty(&(env!("CARGO_PKG_VERSION"), inputs)));
    let path = cache.join(format!("{key}.json"));
    if let Some(known) =
        files::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
    {
        return Ok(known);
    }
    let checked = check()?;
    if !checked.findings.iter().any(TaskFinding::fails) {
        files::write_atomically(&path, files::json::pretty(&checked))?;
    }
    Ok(checked)
}
