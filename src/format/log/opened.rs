//! A run with its files opened, or with the reason why each cannot be.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::folder::{FileFault, RunFolder, private_folder};
use super::storage;
use super::store::read_run;
use crate::base::files;
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, PILOTS};
use crate::format::log::{
    Archive, GRADE_LOG, Grading, JUDGEMENTS, Judged, Logs, PATCH, RECORD, Ranking, Run, TRANSCRIPT,
};
use crate::format::study::Lock;
use crate::format::transcript::Transcript;
use crate::format::withdrawal::Withdrawal;

keywords! {
    /// Why a file that the record lists is not shown.
    pub enum Absence {
        Private = "private",
        Blanked = "blanked",
        /// It is not what was logged.
        Damaged = "damaged",
    }
}

#[derive(Debug, Serialize)]
pub struct Absent {
    pub file: &'static str,
    pub why: Absence,
    pub explanation: String,
}

pub struct Logged {
    pub run: Run,
    pub is_pilot: bool,
    /// Its files were read from where a private suite keeps them.
    pub is_private: bool,
    pub transcript: Option<Transcript>,
    pub patch: Option<String>,
    pub grading: Option<Grading>,
    pub judged: Option<Judged>,
    /// The judges' choices between this run and the others of its block.
    pub rankings: Vec<Ranking>,
    pub absent: Vec<Absent>,
}

/// Where a run's files are, and what is known of those that are not.
pub struct Source<'a> {
    pub collection: &'a Collection,
    pub folder: PathBuf,
    pub suite_is_private: bool,
    pub withdrawal: Option<&'a Withdrawal>,
}

impl Logged {
    /// Opens a run for its owner, who may see a private suite's files.
    pub fn open(collection: &Collection, folder: &Path) -> Result<Self> {
        let (mut run, _) = read_run(collection, folder)?;
        let is_pilot = folder.starts_with(collection.path(PILOTS));
        let lock = Lock::read(collection, &run.study).ok().filter(|_| !is_pilot);
        let suite_is_private = match &lock {
            Some(lock) => lock.is_private(),
            None => storage::names_in(collection, folder)? == [RECORD],
        };
        let kept = private_folder(collection, &run.study).join(&run.id);
        let is_private =
            suite_is_private && !is_pilot && files::stays_inside(&run.id) && kept.is_dir();
        let mut rankings = Vec::new();
        if let Some(lock) = lock.filter(|lock| lock.terms.judge.is_some() && run.passed().is_some())
        {
            let (logs, _) = Logs::read_with_faults(collection, &lock)?;
            rankings = rankings_of(&logs, &run);
            // The logs add the judges' preference to the metrics.
            run = logs.runs.into_iter().find(|logged| logged.id == run.id).unwrap_or(run);
        }
        if let Some(archive) = Archive::read(collection, &run.study)? {
            archive.check_is_fetched(collection.repo()?, &run.study)?;
        }
        let withdrawal = Withdrawal::read(collection, &run.study)?;
        let source = Source {
            collection,
            folder: if is_private { kept } else { folder.to_owned() },
            suite_is_private,
            withdrawal: withdrawal.as_ref().filter(|_| !is_pilot),
        };
        Ok(Self { is_pilot, is_private, rankings, ..Self::read(run, &source) })
    }

    pub fn read(run: Run, source: &Source) -> Self {
        let mut reader = Reader { run: &run, source, absent: Vec::new() };
        let judged = |bytes: &[u8]| {
            serde_json::from_slice(bytes).map_err(|cause| Error::new(cause.to_string()))
        };
        Self {
            transcript: reader.file(TRANSCRIPT, Transcript::parse),
            patch: reader.file(PATCH, |bytes| Ok(String::from_utf8_lossy(bytes).into_owned())),
            grading: reader.file(GRADE_LOG, Grading::parse),
            judged: reader.file(JUDGEMENTS, judged),
            absent: reader.absent,
            rankings: Vec::new(),
            is_pilot: false,
            is_private: false,
            run,
        }
    }

    pub fn is_damaged(&self) -> bool {
        self.absent.iter().any(|absent| absent.why == Absence::Damaged)
    }

    /// The record's own keys, and after them what its files hold.
    pub fn to_json(&self) -> Value {
        let mut all = json!(self.run);
        let transcript = self.transcript.as_ref().map(|transcript| {
            json!({"prompt": transcript.prompt, "events": transcript.events, "summary": transcript.summary})
        });
        for (key, value) in [
            ("pilot", json!(self.is_pilot)),
            ("private", json!(self.is_private)),
            ("transcript", json!(transcript)),
            ("patch", json!(self.patch)),
            ("grade_log", json!(self.grading.as_ref().map(|grading| &grading.output))),
            ("judgements", json!(self.judged.as_ref().map(|judged| &judged.judgements))),
            ("rankings", json!(self.rankings)),
            ("absent", json!(self.absent)),
        ] {
            all[key] = value;
        }
        all
    }
}

pub fn rankings_of(logs: &Logs, run: &Run) -> Vec<Ranking> {
    let of_block = logs.journal.ranked().filter(|ranked| ranked.block == run.block);
    let rankings = of_block.flat_map(|ranked| &ranked.rankings);
    rankings
        .filter(|ranking| ranking.first == run.arm || ranking.second == run.arm)
        .cloned()
        .collect()
}

struct Reader<'a> {
    run: &'a Run,
    source: &'a Source<'a>,
    absent: Vec<Absent>,
}

impl Reader<'_> {
    /// Reads and parses one file if it has the recorded digest, or else notes why it is absent.
    fn file<T>(&mut self, file: &'static str, parse: impl Fn(&[u8]) -> Result<T>) -> Option<T> {
        let (Run { study, id, .. }, digest) = (self.run, self.run.files.get(file)?);
        let blanked = self.source.withdrawal.and_then(|withdrawal| {
            withdrawal.blanked.get(&format!("{}/{id}/{file}", study.logs_folder()))
        });
        let damaged = |how: &str| {
            (Absence::Damaged, format!("{how}; `sugarpill verify {study}` says what to do"))
        };
        let Source { collection, folder, .. } = self.source;
        let folder = RunFolder { collection, path: folder.clone(), run: self.run };
        let (why, reason) = match (blanked, folder.read(file)) {
            (Some(blanked), _) => (Absence::Blanked, format!("was blanked: {}", blanked.reason)),
            (_, Ok(bytes)) => match parse(&bytes) {
                Ok(content) => return Some(content),
                Err(error) => damaged(&format!("cannot be read ({})", error.message)),
            },
            (_, Err(FileFault::Edited | FileFault::LineEnds)) => {
                damaged("was changed after the run, and is not shown")
            }
            (_, Err(_)) if self.source.suite_is_private => {
                (Absence::Private, "is not published, because the suite is private".into())
            }
            (_, Err(_)) => damaged("is missing"),
        };
        let explanation = format!("{file} (SHA-256 {}) {reason}", digest.short());
        self.absent.push(Absent { file, why, explanation });
        None
    }
}
