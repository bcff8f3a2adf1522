//! Checks that the run records, the journal and the lock agree.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::journal::Entry;
use super::{JOURNAL, Logs, Outcome, PATCH, RECORD, Run, Stored, TRANSCRIPT, run_id, storage};
use crate::base::files::Digest;
use crate::error::Error;
use crate::format::collection::Collection;
use crate::format::study::Lock;

/// What the journal says of one run.
#[derive(Default)]
struct Journalled {
    starts: usize,
    ends: Vec<Digest>,
}

/// Every disagreement among the records in `folder`, the journal and the lock.
pub fn faults(collection: &Collection, lock: &Lock, logs: &Logs, folder: &Path) -> Vec<Error> {
    let mut journalled: BTreeMap<&str, Journalled> = BTreeMap::new();
    for entry in logs.journal.entries() {
        match entry {
            Entry::Start { run, .. } => journalled.entry(run).or_default().starts += 1,
            Entry::End { run, record } => journalled.entry(run).or_default().ends.push(*record),
            _ => {}
        }
    }
    let tasks: HashSet<&str> = lock.suite.tasks.iter().map(|task| task.name.as_str()).collect();
    let mut faults = Vec::new();
    for (run, stored) in logs.runs.iter().zip(&logs.stored) {
        let journal = journalled.remove(stored.folder_name.as_str()).unwrap_or_default();
        let fault =
            misplaced(lock, &tasks, run, stored).or_else(|| unlike_journal(&journal, stored));
        faults.extend(
            fault.map(|fault| Error::new(fault).at(folder.join(&stored.folder_name).join(RECORD))),
        );
    }
    let is_gone = |id: &str| storage::has(collection, &folder.join(id).join(RECORD)) == Ok(false);
    let deleted = journalled.iter().filter(|(id, journal)| !journal.ends.is_empty() && is_gone(id));
    faults.extend(deleted.map(|(id, _)| {
        Error::new("this run is missing: the journal has its end, so it was deleted")
            .at(folder.join(id))
    }));
    faults.extend(
        rolled_again(&logs.runs).map(|(run, fault)| Error::new(fault).at(folder.join(&run.id))),
    );
    let mut ranked = HashSet::new();
    if logs.journal.ranked().any(|entry| !ranked.insert(&entry.block)) {
        faults.push(
            Error::new("a block was rolled again: the judges ranked it twice")
                .at(folder.join(JOURNAL)),
        );
    }
    faults
}

/// Why a record does not belong in this study or this folder, if it does not.
fn misplaced(lock: &Lock, tasks: &HashSet<&str>, run: &Run, stored: &Stored) -> Option<String> {
    let planned = lock.terms.agent.models.contains(&run.block.model)
        && tasks.contains(run.block.task.as_str())
        && (1..=lock.terms.trials).contains(&run.block.trial)
        && lock.arm(&run.arm).is_some()
        && run.try_number >= 1;
    if run.study != lock.study {
        Some(format!("this run was copied from the study `{}`", run.study))
    } else if run.lock != lock.digest {
        Some("this run was made under another lock: the lock changed after it".into())
    } else if !planned {
        Some("this run was added or relabelled: the registration plans no such model, task, trial or arm".into())
    } else if run.id != stored.folder_name {
        Some(format!("this run was copied or moved from `{}`", run.id))
    } else if run.id != run_id(lock, &run.block, &run.arm, run.try_number) {
        Some(
            "this run was relabelled: its model, task, trial, arm or attempt is not its folder's"
                .into(),
        )
    } else {
        None
    }
}

/// How a record differs from what the journal says of it, if it does.
fn unlike_journal(journal: &Journalled, stored: &Stored) -> Option<String> {
    let fault = match (journal.starts, journal.ends.as_slice()) {
        (1, [record]) if *record == stored.record => return None,
        (1, [_]) => "this run was edited: its digest is not the one in the journal",
        (0, _) | (_, []) => "this run was added: the journal does not have its start and end",
        _ => "this run was rolled again: the journal has it more than once",
    };
    Some(fault.into())
}

/// Finds runs that were repeated without cause. The agent may run again only after an outage, and
/// the grader only after it failed.
fn rolled_again(runs: &[Run]) -> impl Iterator<Item = (&Run, String)> {
    let mut sorted: Vec<&Run> = runs.iter().collect();
    sorted.sort_by(|a, b| (&a.block, &a.arm, a.try_number).cmp(&(&b.block, &b.arm, b.try_number)));
    (0..sorted.len()).filter_map(move |index| {
        let run = sorted[index];
        let before = sorted[..index]
            .last()
            .filter(|before| before.block == run.block && before.arm == run.arm);
        let same_work = |before: &Run| {
            [TRANSCRIPT, PATCH, super::GIT_RECORD, super::ACTIONS]
                .iter()
                .all(|name| before.files.get(*name) == run.files.get(*name))
        };
        let fault = match before.map(|before| (before, &before.outcome)) {
            Some((before, Outcome::Graded { .. })) => {
                format!("this run was rolled again: `{}` was already graded", before.id)
            }
            _ if before.map_or(0, |before| before.try_number).saturating_add(1)
                != run.try_number =>
            {
                "an earlier attempt at this run is missing".into()
            }
            Some((before, Outcome::Ungraded { .. }))
                if run.regrade_of.is_none() || !same_work(before) =>
            {
                format!(
                    "this run was rolled again: only the grader had to run again for `{}`",
                    before.id
                )
            }
            None | Some((_, Outcome::Void { .. })) if run.regrade_of.is_some() => {
                "this regrade follows no ungraded run".into()
            }
            _ => return None,
        };
        Some((run, fault))
    })
}
