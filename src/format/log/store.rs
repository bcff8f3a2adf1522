//! Reading a study's logs.

use std::collections::HashMap;
use std::path::Path;

use super::journal::Entry;
use super::{JOURNAL, Journal, RECORD, Run, consistency, staging_folder, storage};
use crate::base::files::{self, Digest};
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::pricing;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::{ON, metric};

/// Where a run was found.
#[derive(Clone, Debug)]
pub struct Stored {
    pub folder_name: String,
    /// The digest of its `run.json`.
    pub record: Digest,
}

#[derive(Clone, Debug, Default)]
pub struct Logs {
    /// Every attempt, in the order of the folders' names, with the judges' preference among its metrics.
    /// What ranking a block cost is added to the judges' cost of its `on` run.
    pub runs: Vec<Run>,
    /// One for each of `runs`.
    pub stored: Vec<Stored>,
    pub journal: Journal,
}

impl Logs {
    /// Reads the records, and fails unless they agree with the journal and the lock. A run's other
    /// files are not opened.
    pub fn read(collection: &Collection, lock: &Lock) -> Result<Self> {
        let (logs, faults) = Self::read_with_faults(collection, lock)?;
        match faults.into_iter().next() {
            None => Ok(logs),
            Some(fault) => {
                let help = format!(
                    "restore the logs with `git restore`; `sugarpill verify {}` lists every fault",
                    lock.study
                );
                Err(fault.help(help).exit(Exit::Failed))
            }
        }
    }

    /// All that can be read, and every disagreement among the records, the journal and the lock.
    pub fn read_with_faults(collection: &Collection, lock: &Lock) -> Result<(Self, Vec<Error>)> {
        let folder = collection.path(lock.study.logs_folder());
        let (mut logs, mut faults) = (Self::default(), Vec::new());
        let names = storage::names_in(collection, &folder)?;
        for folder_name in names.iter().filter(|name| *name != JOURNAL).cloned() {
            match read_run(collection, &folder.join(&folder_name)) {
                Ok((run, record)) => {
                    logs.runs.push(run);
                    logs.stored.push(Stored { folder_name, record });
                }
                Err(fault) => faults.push(fault),
            }
        }
        // A run's end is journalled before its folder appears, so in this order no folder lacks an end.
        logs.journal =
            Journal::stored(collection, &folder.join(JOURNAL), lock.digest, &mut faults)?;
        let staging = staging_folder(collection, &lock.study);
        for entry in logs.journal.workers.iter().flat_map(|worker| &worker.entries) {
            let Entry::End { run: id, record } = entry else {
                continue;
            };
            if names.binary_search(id).is_ok() || !files::stays_inside(id) {
                continue;
            }
            let arriving = [&staging, &folder]
                .into_iter()
                .find_map(|place| read_run(collection, &place.join(id)).ok());
            if let Some((run, _)) = arriving.filter(|(_, digest)| digest == record) {
                logs.runs.push(run);
                logs.stored.push(Stored { folder_name: id.clone(), record: *record });
            }
        }
        faults.extend(consistency::faults(collection, lock, &logs, &folder));
        logs.add_preferences();
        Ok((logs, faults))
    }

    fn add_preferences(&mut self) {
        let ranked: HashMap<_, _> =
            self.journal.ranked().map(|ranked| (&ranked.block, ranked)).collect();
        for run in self.runs.iter_mut().filter(|run| run.passed().is_some()) {
            if let Some(ranked) = ranked.get(&run.block) {
                if run.arm == ON {
                    run.judge_cost_usd = pricing::total([run.judge_cost_usd, ranked.cost_usd]);
                }
                run.metrics.insert(metric::PREFERENCE.into(), ranked.preference(&run.arm));
                run.metrics.extend(
                    ranked
                        .agreement()
                        .map(|share| (metric::PREFERENCE_AGREEMENT.into(), Some(share))),
                );
            }
        }
    }
}

/// The runs that `pilot` has made for a study.
pub fn pilots(collection: &Collection, study: &StudyName) -> Result<Vec<Run>> {
    let folder = collection.path(study.pilots_folder());
    let mut runs = Vec::new();
    for name in storage::names_in(collection, &folder)? {
        if storage::has(collection, &folder.join(&name).join(RECORD))? {
            runs.push(read_run(collection, &folder.join(name))?.0);
        }
    }
    Ok(runs)
}

pub(super) fn read_run(collection: &Collection, folder: &Path) -> Result<(Run, Digest)> {
    let path = folder.join(RECORD);
    let explained = |error| match storage::has(collection, &path) {
        Ok(false) => Error::new(format!("is among the runs, but has no {RECORD}")).at(folder),
        _ => error,
    };
    let bytes = storage::read(collection, &path).map_err(explained)?;
    Ok((Run::parse(&bytes).map_err(|error| error.at(&path))?, Digest::of(&bytes)))
}
