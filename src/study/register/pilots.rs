//! Which of a study's pilot runs still speak of it.

use crate::base::files::{self, Digest};
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::{self, Run};
use crate::format::study::Lock;

/// What a pilot run of `task` names in place of a lock, since it has none: the digest of all that
/// decides its result.
pub fn setup(lock: &Lock, task: &str) -> Digest {
    let terms = &lock.terms;
    let task = lock.suite.tasks.iter().find(|locked| locked.name == task).map(|task| task.digest);
    let agent =
        (&terms.agent.program, &terms.agent.base_url, terms.agent.max_turns, terms.timeout_s);
    Digest::of(files::json::pretty(&(task, agent, &terms.judge, &terms.scopes, &lock.background)))
}

/// The pilot runs that were made on today's tasks, by today's agent.
pub fn current(collection: &Collection, lock: &Lock) -> Result<Vec<Run>> {
    let mut runs = log::pilots(collection, &lock.study)?;
    runs.retain(|run| run.lock == setup(lock, &run.block.task));
    Ok(runs)
}
