//! The journal: hash-chained starts and ends of runs, a file for each worker.
//!
//! A worker is one `sugarpill run`. Only it writes its file, so the files of many machines merge
//! without conflict. Each file opens with the last line it saw of every other, so none can be
//! dropped unnoticed.
//!
//! A worker with a key signs each line within that line, so no crash parts an entry from its
//! signature. Through the chain, the last signature covers the whole file and the lock.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Ranked, storage};
use crate::base::files::{self, Digest};
use crate::base::signature::{PublicKey, SigningKey};
use crate::base::text::keywords;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::Collection;
use crate::format::trial::Block;

pub const VERSION: u32 = 1;
/// What a line's signature is for, as `ssh-keygen -Y verify -n` takes it.
const NAMESPACE: &str = "sugarpill-journal";

keywords! {
    /// What a paid call is for.
    pub enum Purpose {
        /// A run of the study or of its pilot.
        Run = "run",
        Draft = "draft",
        Probe = "probe",
        /// The questions on one run.
        Judge = "judge",
        /// The comparisons within one block.
        Ranking = "ranking",
        Trigger = "trigger",
    }
}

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
    /// `--budget` set a new cap.
    Budget {
        usd: f64,
        /// The claim's own cap at that time.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        claimed_usd: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<jiff::Timestamp>,
    },
    /// Written before any paid call but a run, which has its `Start`.
    Call {
        call: String,
        on: Purpose,
    },
    /// That call has ended.
    Settled {
        call: String,
        usd: Option<f64>,
    },
    /// `run --accept-change` went on after the agent's version or the served model changed.
    ChangeAccepted {
        to: Vec<String>,
    },
    Ranked(Ranked),
    /// How earlier releases noted a probe, or a ranking that an outage cut short.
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
    /// Signs the line as it is without this key, which comes last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signature: Option<String>,
}

/// One worker's file.
#[derive(Clone, Debug)]
pub struct Worker {
    pub file_name: String,
    pub entries: Vec<Entry>,
    /// The digest of each entry's line.
    pub digests: Vec<Digest>,
    /// The key that signed the last line, and so all of them.
    pub signer: Option<PublicKey>,
}

/// Every worker's file, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub workers: Vec<Worker>,
}

impl Journal {
    /// Reads all that can be read of a study's journals, and lists in `faults` where a chain is broken.
    pub fn stored(
        collection: &Collection,
        folder: &Path,
        lock: Digest,
        faults: &mut Vec<Error>,
    ) -> Result<Self> {
        let names = storage::names_in(collection, folder)?;
        Self::of_files(folder, names, |path| storage::read(collection, path), lock, faults)
    }

    /// Like [`Journal::stored`], for a folder that is on the disk.
    pub fn read(folder: &Path, lock: Digest, faults: &mut Vec<Error>) -> Result<Self> {
        Self::of_files(folder, files::names_in(folder)?, files::read, lock, faults)
    }

    fn of_files(
        folder: &Path,
        names: Vec<String>,
        read: impl Fn(&Path) -> Result<Vec<u8>>,
        lock: Digest,
        faults: &mut Vec<Error>,
    ) -> Result<Self> {
        let mut workers = Vec::new();
        for file_name in names {
            let path = folder.join(&file_name);
            workers.push(Worker::parse(file_name, &read(&path)?, lock, |fault| {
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
    /// Whether it has more than notes on money, which cannot change a verdict.
    pub fn bears_on_result(&self) -> bool {
        self.entries.iter().any(|entry| {
            !matches!(
                entry,
                Entry::Open { .. }
                    | Entry::Budget { .. }
                    | Entry::Call { .. }
                    | Entry::Settled { .. }
                    | Entry::Spent { .. }
            )
        })
    }

    fn parse(file_name: String, bytes: &[u8], lock: Digest, mut report: impl FnMut(Error)) -> Self {
        let mut worker = Self { file_name, entries: Vec::new(), digests: Vec::new(), signer: None };
        let (mut previous, mut last_signed) = (lock, None);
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
                    match parsed.signature {
                        Some(signature) => last_signed = Some((index, line, signature)),
                        None if last_signed.take().is_some() => {
                            fault("this line was added to a signed journal without a signature")
                        }
                        None => {}
                    }
                    worker.entries.push(parsed.entry);
                    worker.digests.push(digest);
                }
                Err(cause) => fault(&format!("is not a journal entry: {cause}")),
            }
            previous = digest;
        }
        if let Some((index, line, signature)) = last_signed {
            worker.signer = signer(line, &signature);
            if worker.signer.is_none() {
                let fault =
                    "this signature is not valid: the journal was changed after it was signed";
                report(Error::new(fault).line(index + 1));
            }
        }
        worker
    }
}

/// The key that signed a line, if its signature is valid.
fn signer(line: &[u8], signature: &str) -> Option<PublicKey> {
    let end = format!(",\"signature\":{}}}", serde_json::Value::from(signature));
    let unsigned = [line.strip_suffix(end.as_bytes())?, b"}"].concat();
    PublicKey::that_signed(NAMESPACE, &unsigned, signature)
}

/// Appends to a new worker's file.
pub struct Writer {
    path: PathBuf,
    /// `None` after a failed write, since nothing may follow a torn line.
    file: Option<File>,
    previous: Digest,
    key: Option<SigningKey>,
}

impl Writer {
    pub fn create(
        folder: &Path,
        lock: Digest,
        seen: &Journal,
        shard: Option<String>,
        key: Option<SigningKey>,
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
        let mut writer = Self { path, file: Some(file), previous: lock, key };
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
        let text = |signature| {
            serde_json::to_string(&Line { entry, previous: self.previous, signature })
                .expect("an entry has only string keys")
        };
        let line = text(self.key.as_ref().map(|key| key.sign(NAMESPACE, text(None).as_bytes())));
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
    use crate::base::signature::tests::key;

    /// The faults in two workers' journals after `tamper` has had the first one's text.
    fn faults_after(tamper: impl Fn(String) -> String) -> Vec<String> {
        let (folder, lock) = (tempfile::tempdir().unwrap(), Digest::of("lock"));
        let read = |faults: &mut _| Journal::read(folder.path(), lock, faults).unwrap();
        let mut first =
            Writer::create(folder.path(), lock, &Journal::default(), None, None).unwrap();
        for usd in [1.0, 2.0] {
            first.append(&Entry::Budget { usd, claimed_usd: None, at: None }).unwrap();
        }
        Writer::create(folder.path(), lock, &read(&mut Vec::new()), None, None).unwrap();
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

    /// The signer and the faults of a signed journal after `tamper` has had its text.
    fn signed_after(tamper: impl Fn(String) -> String) -> (Option<PublicKey>, Vec<String>) {
        let (folder, lock) = (tempfile::tempdir().unwrap(), Digest::of("lock"));
        let mut writer =
            Writer::create(folder.path(), lock, &Journal::default(), None, Some(key(1))).unwrap();
        writer.append(&Entry::Spent { usd: 0.1, on: "\",\"signature\":\"é".into() }).unwrap();
        let text = tamper(std::fs::read_to_string(&writer.path).unwrap());
        let mut faults = Vec::new();
        let worker =
            Worker::parse(String::new(), text.as_bytes(), lock, |f| faults.push(f.message));
        (worker.signer, faults)
    }

    #[test]
    fn a_crash_at_any_byte_leaves_every_whole_line_signed() {
        for lost in (0..400).step_by(19) {
            let cut = |text: String| text[..text.floor_char_boundary(text.len() - lost)].to_owned();
            assert_eq!(signed_after(cut), (Some(key(1).public()), Vec::new()));
        }
    }

    #[test]
    fn a_signed_line_cannot_be_edited_though_no_line_follows_it() {
        let (signer, faults) = signed_after(|text| text.replace("\"usd\":0.1", "\"usd\":0.2"));
        assert!(signer.is_none() && faults[0].contains("signature is not valid"));
    }

    #[test]
    fn a_line_added_to_a_signed_journal_does_not_pass_as_signed() {
        let (signer, faults) = signed_after(|text| {
            let previous = Digest::of(text.lines().last().unwrap());
            format!("{text}{{\"event\":\"budget\",\"usd\":9.0,\"previous\":\"{previous}\"}}\n")
        });
        assert!(signer.is_none() && faults[0].contains("without a signature"));
    }

    #[test]
    fn a_later_worker_notices_a_dropped_last_line() {
        let faults = faults_after(|text| text.split_inclusive('\n').take(2).collect());
        assert!(faults[0].contains("cut short"));
    }
}
