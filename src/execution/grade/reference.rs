//! The reference solution, run as an agent would be.

use std::time::Duration;

use crate::base::files::Tree;
use crate::error::Result;
use crate::execution::redact::Redactor;
use crate::execution::sandbox::Sandbox;
use crate::execution::workspace::{Prepared, Script, Workspace, last_words};
use crate::format::task::{SOLUTION, SOLVER};

const TIME_LIMIT: Duration = Duration::from_secs(600);

pub struct Reference {
    pub patch: Vec<u8>,
    pub reply: String,
    /// Dependency and build folders that it made, which the grader does not get.
    pub left_out: Vec<String>,
}

/// Runs the reference solution, or says why it gave no work. The work is redacted like an agent's, to
/// show whether a right answer survives that.
pub fn solve(prepared: &Prepared, sandbox: &Sandbox) -> Result<Result<Reference, String>> {
    let task = prepared.task();
    if !task.has_reference() {
        return Ok(Err(format!("there is no {SOLUTION}/{SOLVER}")));
    }
    let workspace = Workspace::create(prepared, &Tree::default())?;
    let script = Script::new(task, sandbox, (SOLUTION, &task.solution, SOLVER), workspace.path())?;
    let ended = script.online().run(task.agent_timeout.unwrap_or(TIME_LIMIT))?;
    if !ended.succeeded() {
        return Ok(Err(format!("{SOLVER} {}{}", ended.how(), last_words(&ended.output()))));
    }
    let redactor = Redactor::new(&[]);
    let reply = redactor.text(ended.stdout.trim_end()).into_owned();
    let changes = workspace.changes(&redactor)?;
    Ok(changes
        .map(|changes| Reference { patch: changes.patch, reply, left_out: changes.left_out })
        .ok_or_else(|| format!("{SOLVER} changes more than the 16 MiB that a run may keep")))
}
