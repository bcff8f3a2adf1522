//! The cap on spending, across resumes, jobs and shards.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::journal::Entry;
use crate::format::log::{self, Logs, Run};
use crate::format::pricing;
use crate::format::study::Lock;
use crate::format::transcript::{Ending, Outage};
use crate::receipt::verdict::figures::dollars;

/// Lets a run start only while the cap can cover it.
pub struct Budget {
    cap_usd: Option<f64>,
    /// What the total may reach in this worker: the cap, or for a shard its part of what is left.
    limit_usd: f64,
    ledger: Mutex<Ledger>,
    settled: Condvar,
}

#[derive(Default)]
struct Ledger {
    known_usd: Option<f64>,
    /// Runs that were cut off before they could say what they cost. Each is charged as the most expensive run.
    unpriced: usize,
    /// The most that one run has cost. `None` until a run has ended.
    dearest_usd: Option<f64>,
    in_flight: usize,
}

impl Ledger {
    /// What a study has spent. Since version 2 that includes its pilot.
    fn of(collection: &Collection, lock: &Lock, logs: &Logs) -> Result<Self> {
        let mut ledger = Self::default();
        logs.runs.iter().for_each(|run| ledger.add(run));
        for entry in logs.journal.entries() {
            if let Entry::Spent { usd, .. } = entry {
                ledger.spend(Some(*usd));
            }
        }
        let has_no_run = ledger.dearest_usd.is_none();
        for run in log::pilots(collection, &lock.study)? {
            ledger.spend(run.spent_usd());
            if has_no_run && lock.terms.agent.models.contains(&run.block.model) {
                ledger.learn(&run);
            }
        }
        Ok(ledger)
    }

    fn spend(&mut self, usd: Option<f64>) {
        self.known_usd = pricing::total([self.known_usd, usd]);
    }

    fn add(&mut self, run: &Run) {
        self.spend(run.spent_usd());
        let refused =
            matches!(run.ending, Ending::Void { cause, .. } if cause != Outage::Interrupted);
        self.unpriced +=
            usize::from(run.spent_usd().is_none() && run.regrade_of.is_none() && !refused);
        self.learn(run);
    }

    fn learn(&mut self, run: &Run) {
        if run.spent_usd().is_some_and(|usd| usd > 0.0)
            || !matches!(run.ending, Ending::Void { .. })
        {
            self.expect(run.spent_usd().unwrap_or(0.0));
        }
    }

    fn expect(&mut self, usd: f64) {
        self.dearest_usd = Some(self.dearest_usd.unwrap_or(0.0).max(usd));
    }

    /// The total if `more` runs cost as much as the dearest so far.
    fn after(&self, more: usize) -> f64 {
        self.known_usd.unwrap_or(0.0)
            + (self.unpriced + more) as f64 * self.dearest_usd.unwrap_or(0.0)
    }
}

/// What a study has cost so far, as its budget counts it.
#[derive(Clone, Copy, Default)]
pub struct Spending {
    pub total_usd: f64,
    pub dearest_usd: f64,
}

impl Spending {
    pub fn of(collection: &Collection, lock: &Lock) -> Result<Self> {
        let ledger = Ledger::of(collection, lock, &Logs::read(collection, lock)?)?;
        Ok(Self { total_usd: ledger.after(0), dearest_usd: ledger.dearest_usd.unwrap_or(0.0) })
    }
}

/// Room for one run, given back when it is dropped.
pub struct Reservation<'a>(&'a Budget);

impl Budget {
    /// The study's budget, less what its logs have spent. `share` is this worker's part of the runs that
    /// are due: workers on other machines cannot be seen, so each keeps to that part of what is left.
    pub fn new(
        collection: &Collection,
        lock: &Lock,
        logs: &Logs,
        raised_usd: Option<f64>,
        share: f64,
    ) -> Result<Self> {
        let ledger = Ledger::of(collection, lock, logs)?;
        let cap_usd = raised_usd.or(logs.journal.budget_usd()).or(lock.terms.budget_usd);
        let limit_usd = cap_usd
            .map_or(f64::INFINITY, |cap| cap - (cap - ledger.after(0)).max(0.0) * (1.0 - share));
        Ok(Self { cap_usd, limit_usd, ledger: Mutex::new(ledger), settled: Condvar::new() })
    }

    /// The study's budget, less what its earlier pilots have spent. In version 1 each pilot has all of it.
    pub fn of_pilot(collection: &Collection, lock: &Lock, raised_usd: Option<f64>) -> Result<Self> {
        Self::new(collection, lock, &Logs::default(), raised_usd, 1.0)
    }

    /// A cap for work outside the study's own runs.
    pub fn apart(cap_usd: Option<f64>) -> Self {
        Self {
            cap_usd,
            limit_usd: cap_usd.unwrap_or(f64::INFINITY),
            ledger: Mutex::default(),
            settled: Condvar::new(),
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until the cap covers one more run, if it and all in flight cost as much as the dearest so far.
    pub fn reserve(&self) -> Result<Reservation<'_>> {
        let mut ledger = self.ledger();
        while let Some(cap) = self.cap_usd {
            // Until one run has shown what a run costs, they go one at a time.
            let informed = ledger.dearest_usd.is_some() || ledger.in_flight == 0;
            if informed && ledger.after(ledger.in_flight + 1) <= self.limit_usd + 1e-9 {
                break;
            }
            if ledger.in_flight == 0 {
                return Err(self.exhausted(cap, &ledger));
            }
            ledger = self.settled.wait(ledger).unwrap_or_else(PoisonError::into_inner);
        }
        ledger.in_flight += 1;
        Ok(Reservation(self))
    }

    fn exhausted(&self, cap: f64, ledger: &Ledger) -> Error {
        let whose =
            if self.limit_usd < cap { "this shard's part of the budget" } else { "the budget" };
        let [cap, spent, dearest] =
            [cap, ledger.after(0), ledger.dearest_usd.unwrap_or(0.0)].map(|usd| dollars(Some(usd)));
        Error::new(format!(
            "{whose} of {cap} cannot cover another run: \
            up to {spent} is spent, and the dearest run cost {dearest}"
        ))
        .help("nothing is lost: repeat the command with a higher `--budget`, which is logged")
        .exit(Exit::Incomplete)
    }

    pub fn record(&self, run: &Run) {
        self.ledger().add(run);
    }

    /// Counts money that went on something smaller than a run.
    pub fn spend(&self, usd: Option<f64>) {
        self.ledger().spend(usd);
    }

    /// Counts a session that is not logged as a run, but shows what the next may cost.
    pub fn spend_on_session(&self, usd: Option<f64>) {
        let mut ledger = self.ledger();
        ledger.spend(usd);
        ledger.expect(usd.unwrap_or(0.0));
    }

    pub fn spent_usd(&self) -> Option<f64> {
        self.ledger().known_usd
    }

    /// Whether there is a cap, and runs have ended without any cost to hold against it.
    pub fn is_blind(&self) -> bool {
        let ledger = self.ledger();
        self.cap_usd.is_some() && ledger.dearest_usd.is_some() && ledger.known_usd.is_none()
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.ledger().in_flight -= 1;
        self.0.settled.notify_all();
    }
}
