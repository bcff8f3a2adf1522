//! The reference solution, run as an agent would be.

use std::time::Duration;

use super::{Work, actions};
use crate::base::files::{Entry, Tree};
use crate::error::Result;
use crate::format::log::ACTIONS;
use crate::format::task::{SOLUTION, SOLVER};
use crate::runner::redact::Redactor;
use crate::runner::workspace::{Left, Prepared, Script, Workspace, last_words};

const TIME_LIMIT: Duration = Duration::from_secs(600);

pub struct Reference {
    pub left: Left,
    pub reply: String,
    actions: String,
}

impl Reference {
    pub fn work(&self) -> Work<'_> {
        Work {
            patch: &self.left.changes.patch,
            reply: &self.reply,
            git: &self.left.git,
            actions: self.actions.as_bytes(),
            unlogged: Some(&self.left.unlogged),
        }
    }
}

/// Runs the reference solution, or says why it gave no work. The work is redacted like an agent's, to
/// show whether a right answer survives that.
pub fn solve(prepared: &Prepared) -> Result<Result<Reference, String>> {
    let task = prepared.task();
    if !task.has_reference() {
        return Ok(Err(format!("there is no {SOLUTION}/{SOLVER}")));
    }
    let with_skills = prepared.with_skills()?;
    let workspace = Workspace::create(with_skills.as_ref().unwrap_or(prepared), &Tree::default())?;
    let script = Script::new(
        task,
        workspace.sandbox(),
        (SOLUTION, &task.solution, SOLVER),
        workspace.path(),
    )?;
    let variables =
        task.container.iter().flat_map(|container| &container.settings.solution_variables);
    let ended =
        script.online().variables(variables).run(task.agent_timeout.unwrap_or(TIME_LIMIT))?;
    if !ended.succeeded() {
        return Ok(Err(format!("{SOLVER} {}{}", ended.how(), last_words(&ended.output()))));
    }
    let redactor = Redactor::new(&[]);
    let reply = redactor.text(ended.stdout.trim_end()).into_owned();
    let text_of = |name| task.solution.get(name).and_then(Entry::decoded);
    let actions =
        text_of(ACTIONS).unwrap_or_else(|| actions::of_script(text_of(SOLVER).unwrap_or_default()));
    Ok(workspace
        .finish(&redactor)?
        .map(|left| Reference { left, reply, actions })
        .ok_or_else(|| format!("{SOLVER} changes more than the 16 MiB that a run may keep")))
}
