//! Which runs get a reply when the agent stops to ask, and what it says.

use crate::error::Result;
use crate::format::patch;
use crate::format::study::Replies;
use crate::format::task::{Grader, Task};
use crate::runner::grade;
use crate::runner::redact::Redactor;
use crate::runner::workspace::{Prepared, Workspace};

/// The text that a task's runs get, or `None` if they get no reply.
pub fn text<'a>(replies: &'a Replies, task: &'a Task) -> Option<&'a str> {
    let text = task.reply.as_deref().unwrap_or(&replies.text).trim();
    (replies.at_most > 0 && !text.is_empty()).then_some(text)
}

/// Whether the agent's message is the whole of the work, so that a closing question is part of its
/// answer. The reference solution shows that by changing no file. A task with none must have no files.
pub fn is_graded_on_reply_alone(prepared: &Prepared) -> Result<bool> {
    let task = prepared.task();
    if task.reply.is_some() || !(task.grader == Grader::Judge || task.reads_reply()) {
        return Ok(false);
    }
    Ok(match grade::solve(prepared)? {
        Ok(reference) => reference.left.changes.patch.is_empty() && !reference.reply.is_empty(),
        Err(_) => prepared.baseline()?.is_empty(),
    })
}

/// Whether the agent has so far written at most plans and notes. After real work, a closing
/// question buys no more.
pub fn changed_only_markdown(workspace: &Workspace, redactor: &Redactor) -> Result<bool> {
    let Some(changes) = workspace.changes(redactor)? else { return Ok(false) };
    let is_markdown =
        |path: &str| [".md", ".markdown"].iter().any(|end| path.to_lowercase().ends_with(end));
    let changed = patch::changes(&changes.patch)?;
    Ok(changed.iter().all(|file| is_markdown(&file.path) || changes.ignored.contains(&file.path)))
}
