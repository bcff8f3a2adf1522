//! Writing runs so that a crash at any moment loses nothing that was finished.
//!
//! The journal gets the start; the agent's work is staged; the grade and the record are staged; the
//! journal gets the end; one rename publishes the folder. The next worker goes on from whichever
//! step was reached.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::work::{AgentOutput, RunKey, RunMetadata};
use crate::base::files::{self, Digest, Tree};
use crate::base::signature::{PublicKey, SigningKey};
use crate::error::{Error, Exit, IoContext, Result};
use crate::format::collection::{Collection, LOGS};
use crate::format::log::journal::{Entry, Writer};
use crate::format::log::{self, FileFault, Grading, Journal, Logs, Run, RunFolder};
use crate::format::study::Lock;
use crate::format::study::schedule::{Planned, Shard};
use crate::runner::budget::Budget;

/// Written last, so it marks staged work as complete.
const PENDING: &str = "pending.json";
/// The namespace of the signatures by which a worker knows the staged work of its own key.
const STAGED: &str = "sugarpill-staged";

pub struct Recorder<'a> {
    collection: &'a Collection,
    lock: &'a Lock,
    /// It writes the journal.
    budget: Budget,
    signer: Option<SigningKey>,
}

/// What a worker that died left of a run.
pub enum Recovered {
    Nothing,
    AgentOutput(Box<AgentOutput>),
    /// It was graded, and the first grade stands.
    Record,
}

impl<'a> Recorder<'a> {
    pub fn open(
        collection: &'a Collection,
        lock: &'a Lock,
        budget: &Budget,
        seen: &Journal,
        shard: Option<Shard>,
        signer: Option<SigningKey>,
    ) -> Result<Self> {
        collection.guard_runs(LOGS, &lock.study)?;
        let folder = collection.path(lock.study.logs_folder()).join(log::JOURNAL);
        let shard = shard.map(|shard| shard.to_string());
        let writer = Writer::create(&folder, lock.digest, seen, shard, signer.clone())?;
        budget.go_on_in(writer)?;
        Ok(Self { collection, lock, budget: budget.clone(), signer })
    }

    pub fn note(&self, entry: &Entry) -> Result<()> {
        self.budget.note(entry)
    }

    fn staged(&self, key: &RunKey) -> PathBuf {
        log::staging_folder(self.collection, &self.lock.study).join(key.id(self.lock))
    }

    pub fn start(&self, key: &RunKey) -> Result<()> {
        // Whatever is staged without a start belongs to logs that were since removed.
        files::remove_folder(&self.staged(key))?;
        self.note(&key.start(self.lock))
    }

    pub fn stage(&self, key: &RunKey, work: &AgentOutput) -> Result<()> {
        let folder = self.staged(key);
        write_each(&work.files(), &folder)?;
        self.sign_staged(key, PENDING, work_digest(work))?;
        files::write_atomically(&folder.join(PENDING), files::json::pretty(&work.metadata))
    }

    /// What is signed for a staged step: the study, the run, the step's file, and what it stands for.
    fn staged_message(&self, key: &RunKey, step: &str, content: Digest) -> String {
        format!("{} {} {step} {content}", self.lock.digest, key.id(self.lock))
    }

    fn sign_staged(&self, key: &RunKey, step: &str, content: Digest) -> Result<()> {
        let Some(signer) = &self.signer else { return Ok(()) };
        let signature = signer.sign(STAGED, self.staged_message(key, step, content).as_bytes());
        files::write_atomically(&self.staged(key).join(format!("{step}.sig")), signature)
    }

    /// Fails if this worker would sign work that its key did not stage. Anyone can plant such files.
    fn check_staged(&self, key: &RunKey, step: &str, content: Digest) -> Result<()> {
        let Some(signer) = &self.signer else { return Ok(()) };
        let (folder, message) = (self.staged(key), self.staged_message(key, step, content));
        let signature = files::read_text(&folder.join(format!("{step}.sig"))).unwrap_or_default();
        if PublicKey::that_signed(STAGED, message.as_bytes(), &signature) == Some(signer.public()) {
            return Ok(());
        }
        Err(Error::new("holds a run that this key did not make, so it cannot sign it").at(folder).help(
            "go on with the key that began it, or with none; or remove this folder, which voids the run",
        ))
    }

    pub fn left(&self, key: &RunKey) -> Result<Recovered> {
        let folder = self.staged(key);
        if folder.join(log::RECORD).exists() {
            self.check_staged(
                key,
                log::RECORD,
                Digest::of(files::read(&folder.join(log::RECORD))?),
            )?;
            return Ok(Recovered::Record);
        }
        match std::fs::read(folder.join(PENDING))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            Some(metadata) => {
                let has = |name: &str| folder.join(name).exists();
                let work = AgentOutput::read(has, |name| files::read(&folder.join(name)), metadata);
                let mut work = work.map_err(|error| error.at(&folder))?;
                self.check_staged(key, PENDING, work_digest(&work))?;
                if !work.metadata.unlogged.is_empty() {
                    work.void_as_incomplete()?;
                    self.stage(key, &work)?;
                }
                Ok(Recovered::AgentOutput(Box::new(work)))
            }
            None => Ok(Recovered::Nothing),
        }
    }

    pub fn finish(&self, key: &RunKey, run: &Run, mut beside: Tree) -> Result<Run> {
        let folder = self.staged(key);
        if self.lock.is_private() {
            write_each(&beside, &RunFolder::of(self.collection, self.lock, run).path)?;
        } else {
            if folder.join(PENDING).exists() {
                beside.retain(|name, _| ![log::TRANSCRIPT, log::PATCH].contains(&name));
            }
            write_each(&beside, &folder)?;
        }
        let record = files::json::pretty(run);
        self.sign_staged(key, log::RECORD, Digest::of(&record))?;
        files::write_atomically(&folder.join(log::RECORD), record)?;
        self.end(key)
    }

    /// Journals and publishes a run whose record is staged.
    pub fn end(&self, key: &RunKey) -> Result<Run> {
        let folder = self.staged(key);
        let bytes = files::read(&folder.join(log::RECORD))?;
        let run = Run::parse(&bytes)?;
        self.note(&Entry::End { run: run.id.clone(), record: Digest::of(bytes) })?;
        publish(self.collection, self.lock, &run, &folder)?;
        Ok(run)
    }

    /// The hidden tests' grade of a run that only the judges left ungraded.
    pub fn standing_grade(&self, run: &Run) -> Option<Grading> {
        let log = RunFolder::of(self.collection, self.lock, run).read(log::GRADE_LOG).ok()?;
        Grading::parse(&log).ok().filter(|grading| grading.result.is_ok())
    }

    /// The work of a logged run, to be graded again or ranked.
    pub fn work_of(&self, run: &Run) -> Result<AgentOutput> {
        let folder = RunFolder::of(self.collection, self.lock, run);
        let read = |name: &str| {
            folder.read(name).map_err(|fault| match fault {
                FileFault::Missing(error) | FileFault::Unreadable(error) => error.help(
                    "a private suite's transcripts stay on the machine that made them: go on there",
                ),
                FileFault::LineEnds | FileFault::Edited => Error::new("was edited after its run")
                    .at(folder.path.join(name))
                    .help("restore it with `git restore`")
                    .exit(Exit::Failed),
            })
        };
        AgentOutput::read(|name| run.files.contains_key(name), read, RunMetadata::regrading(run))
            .map_err(|error| error.at(folder.path.join(log::TRANSCRIPT)))
    }
}

/// Publishes the runs of these blocks that a worker journalled just before it died.
pub fn publish_ended(
    collection: &Collection,
    lock: &Lock,
    logs: &Logs,
    blocks: &[&Planned],
) -> Result<()> {
    let staging = log::staging_folder(collection, &lock.study);
    let staged = files::names_in(&staging)?;
    let own: HashSet<_> = blocks.iter().map(|planned| &planned.block).collect();
    let published = |run: &Run| collection.path(lock.study.logs_folder()).join(&run.id).exists();
    let mut ended = logs
        .runs
        .iter()
        .filter(|run| staged.contains(&run.id) && own.contains(&run.block) && !published(run));
    ended.try_for_each(|run| publish(collection, lock, run, &staging.join(&run.id)))
}

fn publish(collection: &Collection, lock: &Lock, run: &Run, staged: &Path) -> Result<()> {
    for entry in std::fs::read_dir(staged).cannot("list", staged)? {
        let path = entry.cannot("list", staged)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name != log::RECORD && (lock.is_private() || !run.files.contains_key(&*name)) {
            std::fs::remove_file(&path).cannot("remove", &path)?;
        }
    }
    let folder = collection.path(lock.study.logs_folder()).join(&run.id);
    std::fs::rename(staged, &folder).cannot("write", &folder)
}

fn work_digest(work: &AgentOutput) -> Digest {
    Digest::of(format!("{}{}", work.files().digest(), files::json::pretty(&work.metadata)))
}

fn write_each(files: &Tree, folder: &Path) -> Result<()> {
    files
        .iter()
        .try_for_each(|(name, entry)| files::write_atomically(&folder.join(name), &entry.bytes))
}
