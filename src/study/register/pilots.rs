//! Which of a study's pilot runs still speak of it.

use crate::base::files::{self, Digest};
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::{self, Run};
use crate::format::study::Lock;
use crate::format::versions::Version;

/// What a pilot run of `task` names in place of a lock, since it has none: the digest of all that
/// decides its result. In version 1 it names the lock as it was drafted.
pub fn setup(lock: &Lock, task: &str) -> Digest {
    if lock.version == Version::V1 {
        return lock.digest;
    }
    let terms = &lock.terms;
    let task = lock.suite.tasks.iter().find(|locked| locked.name == task).map(|task| task.digest);
    let agent =
        (&terms.agent.program, &terms.agent.base_url, terms.agent.max_turns, terms.timeout_s);
    Digest::of(files::json::pretty(&(task, agent, &terms.judge, &terms.scopes, &lock.background)))
}

/// The pilot runs that were made on today's tasks, by today's agent. Version 1 cannot tell, and gives all.
pub fn current(collection: &Collection, lock: &Lock) -> Result<Vec<Run>> {
    let mut runs = log::pilots(collection, &lock.study)?;
    runs.retain(|run| lock.version == Version::V1 || run.lock == setup(lock, &run.block.task));
    Ok(runs)
}
