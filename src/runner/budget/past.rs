//! What earlier commands have spent on a study, and the cap that they were given.

use super::Purpose;
use super::ledger::{Ledger, Phase};
use crate::base::files::Digest;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::journal::Entry;
use crate::format::log::{self, JOURNAL, Journal, Logs, Run};
use crate::format::study::{Lock, StudyName};

/// The caps that a command knows of. Between the two stands the last cap that was given before.
#[derive(Clone, Copy, Default)]
pub struct Caps {
    /// `--budget`, which is remembered.
    pub given_usd: Option<f64>,
    /// The claim's `budget_usd`. An edit of it replaces a remembered cap.
    pub claimed_usd: Option<f64>,
}

impl Caps {
    /// The cap that holds, after what these journals remember.
    pub fn after(self, journals: [&Journal; 2]) -> Option<f64> {
        let given =
            journals.into_iter().flat_map(Journal::entries).filter_map(|entry| match entry {
                Entry::Budget { usd, claimed_usd, at } => Some((*at, *usd, *claimed_usd)),
                _ => None,
            });
        let is_unedited = |then: Option<f64>| self.claimed_usd.is_none_or(|now| then == Some(now));
        let last = given.max_by_key(|(at, ..)| *at);
        // Earlier releases noted neither the time nor the claim's cap.
        let remembered = last.filter(|(at, _, then)| at.is_none() || is_unedited(*then));
        self.given_usd.or(remembered.map(|(_, usd, _)| usd)).or(self.claimed_usd)
    }

    pub fn entry(self) -> Option<Entry> {
        let at = Some(jiff::Timestamp::now());
        self.given_usd.map(|usd| Entry::Budget { usd, claimed_usd: self.claimed_usd, at })
    }
}

/// What a study has cost so far, as its budget counts it.
#[derive(Clone, Copy, Default)]
pub struct Spending {
    pub total_usd: f64,
    /// Of one run.
    pub dearest_usd: f64,
    pub cap_usd: Option<f64>,
}

impl Spending {
    /// Reads it, and locks and writes nothing. The study need not have a claim.
    pub fn of(collection: &Collection, study: &StudyName, caps: Caps) -> Result<Self> {
        let past = Past::read(collection, study, &logs_if_any(collection, study)?, None)?;
        Ok(Self {
            total_usd: past.ledger.total_usd(),
            dearest_usd: past.ledger.dearest_usd(Purpose::Run),
            cap_usd: caps.after([&past.early, &past.registered]),
        })
    }
}

/// What earlier commands have journalled.
pub struct Past {
    pub ledger: Ledger,
    pub early: Journal,
    pub registered: Journal,
}

impl Past {
    /// Until the study has a run, its pilot on these `models` shows what one costs.
    pub fn read(
        collection: &Collection,
        study: &StudyName,
        logs: &Logs,
        models: Option<&[String]>,
    ) -> Result<Self> {
        let early = early_journal(collection, study)?;
        let pilots = log::pilots(collection, study)?;
        let mut ledger = Ledger::default();
        ledger.add_journal(Phase::Pilot, &early, &pilots);
        ledger.add_journal(Phase::Study, &logs.journal, &logs.runs);
        logs.runs.iter().for_each(|run| ledger.learn(run));
        if !ledger.knows(Purpose::Run) {
            let is_alike = |run: &&Run| models.is_none_or(|all| all.contains(&run.block.model));
            pilots.iter().filter(is_alike).for_each(|run| ledger.learn(run));
        }
        Ok(Self { ledger, early, registered: logs.journal.clone() })
    }
}

/// The journal of a study's drafts, pilots and probes. No verdict rests on it, so its faults stop nothing.
pub fn early_journal(collection: &Collection, study: &StudyName) -> Result<Journal> {
    let folder = collection.path(study.pilots_folder()).join(JOURNAL);
    Journal::stored(collection, &folder, Digest::of(study.as_str()), &mut Vec::new())
}

pub fn logs_if_any(collection: &Collection, study: &StudyName) -> Result<Logs> {
    match Lock::read(collection, study) {
        Ok(lock) => Ok(Logs::read_with_faults(collection, &lock)?.0),
        Err(_) => Ok(Logs::default()),
    }
}
