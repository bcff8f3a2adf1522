//! The journal: hash-chained starts and ends of runs, a file for each worker.
//!
//! A worker is one `sugarpill run`. Only it writes its file, so the files of many machines merge
//! without conflict. Each file opens with the last line it saw of every other, so none can be
//! dropped unnoticed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Ranked;
use crate::base::files::{self, Digest};
use crate::error::{Error, IoContext, Result};
use crate::format::trial::Block;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    Open {
        version: u32,
        sugarpill: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        shard: Option<String>,
        /// The digest of the last line of each journal that was there.
        after: BTreeMap<String, Digest>,
    },
    /// A block's sampling seed, drawn when it first runs. Version 1 takes its seeds from the lock.
    Seed {
        #[serde(flatten)]
        block: Block,
        seed: u64,
    },
    /// Written before the agent starts, so that no attempt can vanish.
    Start {
        run: String,
        #[serde(flatten)]
        block: Block,
        arm: String,
        #[serde(rename = "attempt")]
        try_number: u32,
    },
    End {
        run: String,
        /// The digest of its `run.json`.
        record: Digest,
    },
    /// `run --budget` set a new cap.
    Budget {
        usd: f64,
    },
    /// `run --accept-change` went on after the agent's version or the served model changed.
    ChangeAccepted {
        to: Vec<String>,
    },
    Ranked(Ranked),
    /// Money that went on no run: a probe, or a ranking that an outage cut short.
    Spent {
        usd: f64,
        on: String,
    },
    /// An event from a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct Line<E> {
    #[serde(flatten)]
    entry: E,
    /// The digest of the line before, or of the lock.
    previous: Digest,
}

/// One worker's file.
#[derive(Clone, Debug)]
pub struct Worker {
    pub file_name: String,
    pub entries: Vec<Entry>,
    /// The digest of each entry's line.
    pub digests: Vec<Digest>,
}

/// Every worker's file, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub workers: Vec<Worker>,
}

impl Journal {
    /// Reads all that can be read, and lists in `faults` where a chain is broken.
    pub fn read(folder: &Path, lock: Digest, faults: &mut Vec<Error>) -> Result<Self> {
        let mut workers = Vec::new();
        for file_name in files::names_in(folder)? {
            let path = folder.join(&file_name);
            workers.push(Worker::parse(file_name, &files::read(&path)?, lock, |fault| {
                faults.push(fault.at(&path))
            }));
        }
        let journal = Self { workers };
        for worker in &journal.workers {
            let Some(Entry::Open { after, .. }) = worker.entries.first() else {
                continue;
            };
            for (name, head) in after {
                let earlier = journal.workers.binary_search_by(|other| other.file_name.cmp(name));
                if !earlier.is_ok_and(|index| {
                    journal.workers[index].digests.iter().rev().any(|line| line == head)
                }) {
                    let fault = format!(
                        "this journal was deleted, cut short or rewritten after {} saw it",
                        worker.file_name
                    );
                    faults.push(Error::new(fault).at(folder.join(name)));
                }
            }
        }
        Ok(journal)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.workers.iter().flat_map(|worker| &worker.entries)
    }

    /// The cap that `run --budget` last set.
    pub fn budget_usd(&self) -> Option<f64> {
        self.entries()
            .filter_map(|entry| if let Entry::Budget { usd } = entry { Some(*usd) } else { None })
            .last()
    }

    pub fn seeds(&self) -> impl Iterator<Item = (&Block, u64)> {
        self.entries().filter_map(|entry| {
            if let Entry::Seed { block, seed } = entry { Some((block, *seed)) } else { None }
        })
    }

    pub fn ranked(&self) -> impl Iterator<Item = &Ranked> {
        self.entries()
            .filter_map(|entry| if let Entry::Ranked(ranked) = entry { Some(ranked) } else { None })
    }
}

impl Worker {
    fn parse(file_name: String, bytes: &[u8], lock: Digest, mut report: impl FnMut(Error)) -> Self {
        let mut worker = Self { file_name, entries: Vec::new(), digests: Vec::new() };
        let mut previous = lock;
        // A line without its newline was cut off by a crash, so nothing that it records has happened.
        let lines = bytes
            .split_inclusive(|byte| *byte == b'\n')
            .filter_map(|line| line.strip_suffix(b"\n"));
        for (index, line) in lines.enumerate() {
            let mut fault = |message: &str| report(Error::new(message).line(index + 1));
            let digest = Digest::of(line);
            match serde_json::from_slice::<Line<Entry>>(line) {
                Ok(parsed) => {
                    match (index, &parsed.entry) {
                        (0, Entry::Open { version, .. }) if *version > VERSION => {
                            fault("this journal is from a later release of sugarpill")
                        }
                        (0, _) if parsed.previous != previous => fault(
                            "this journal was opened for another lock, or lost its first line",
                        ),
                        _ if parsed.previous != previous => fault(
                            "the journal's hash chain is broken: a line was edited, added or removed",
                        ),
                        _ => {}
                    }
                    worker.entries.push(parsed.entry);
                    worker.digests.push(digest);
                }
                Err(cause) => fault(&format!("is not a journal entry: {cause}")),
            }
            previous = digest;
        }
        worker
    }
}

/// Appends to a new worker's file.
pub struct Writer {
    path: PathBuf,
    /// `None` after a failed write, since nothing may follow a torn line.
    file: Option<File>,
    previous: Digest,
}

impl Writer {
    pub fn create(
        folder: &Path,
        lock: Digest,
        seen: &Journal,
        shard: Option<String>,
    ) -> Result<Self> {
        files::create_folder(folder)?;
        let draft = tempfile::Builder::new()
            .prefix(&format!("{:04}-", seen.workers.len() + 1))
            .rand_bytes(8)
            .suffix(".jsonl")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))
            .tempfile_in(folder);
        let (file, path) = draft
            .and_then(|draft| draft.keep().map_err(|failure| failure.error))
            .cannot("write", folder)?;
        let heads = seen
            .workers
            .iter()
            .filter_map(|worker| Some((worker.file_name.clone(), *worker.digests.last()?)));
        let mut writer = Self { path, file: Some(file), previous: lock };
        let sugarpill = env!("CARGO_PKG_VERSION").to_owned();
        writer.append(&Entry::Open {
            version: VERSION,
            sugarpill,
            shard,
            after: heads.collect(),
        })?;
        Ok(writer)
    }

    /// Appends an entry, and returns once it is on the disk.
    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        let line = serde_json::to_string(&Line { entry, previous: self.previous })
            .expect("an entry has only string keys");
        let mut file =
            self.file.take().ok_or_else(|| Error::new("an earlier write failed").at(&self.path))?;
        file.write_all(format!("{line}\n").as_bytes())
            .and_then(|()| file.sync_data())
            .cannot("write", &self.path)?;
        (self.file, self.previous) = (Some(file), Digest::of(line));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The faults in two workers' journals after `tamper` has had the first one's text.
    fn faults_after(tamper: impl Fn(String) -> String) -> Vec<String> {
        let (folder, lock) = (tempfile::tempdir().unwrap(), Digest::of("lock"));
        let read = |faults: &mut _| Journal::read(folder.path(), lock, faults).unwrap();
        let mut first = Writer::create(folder.path(), lock, &Journal::default(), None).unwrap();
        for usd in [1.0, 2.0] {
            first.append(&Entry::Budget { usd }).unwrap();
        }
        Writer::create(folder.path(), lock, &read(&mut Vec::new()), None).unwrap();
        std::fs::write(&first.path, tamper(std::fs::read_to_string(&first.path).unwrap())).unwrap();
        let mut faults = Vec::new();
        read(&mut faults);
        faults.into_iter().map(|fault| fault.message).collect()
    }

    #[test]
    fn a_line_torn_by_a_crash_is_not_a_fault() {
        assert_eq!(faults_after(|text| text + "{\"event\":\"en"), [""; 0]);
    }

    #[test]
    fn an_edited_line_breaks_the_chain() {
        assert!(
            faults_after(|text| text.replace("\"usd\":1.0", "\"usd\":9.0"))[0]
                .contains("chain is broken")
        );
    }

    #[test]
    fn a_later_worker_notices_a_dropped_last_line() {
        let faults = faults_after(|text| text.split_inclusive('\n').take(2).collect());
        assert!(faults[0].contains("cut short"));
    }
}
