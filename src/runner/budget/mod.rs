//! The one way to pay for a call to a model: the budget makes room for it, and the journal gets it first.
//!
//! A registered study's calls are in `logs/STUDY/journal`. Those that have no lock to be chained to,
//! such as drafts, pilots and probes, are in `pilots/STUDY/journal`. The budget counts both.

mod call;
mod destination;
mod ledger;
mod past;
mod study_lock;
#[cfg(test)]
mod tests;

pub use crate::format::log::journal::Purpose;
pub use call::{Call, allowance};
pub use past::{Caps, Spending, early_journal};
pub use study_lock::StudyLock;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::base::text::dollars;
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::journal::{Entry, Writer};
use crate::format::log::{Logs, Run};
use crate::format::pricing::Price;
use crate::format::study::schedule::Shard;
use crate::format::study::{Lock, StudyName};
use destination::Destination;
use ledger::Ledger;
use past::{Past, logs_if_any};

/// Allows for rounding, so that a cap which exactly covers the work lets it finish.
const ROUNDING_USD: f64 = 1e-9;

/// Lets a call start only while the cap can cover it. Its clones share all, and it holds the study's lock.
#[derive(Clone)]
pub struct Budget(Arc<Shared>);

struct Shared {
    caps: Caps,
    cap_usd: Option<f64>,
    /// What the total may reach in this worker: the cap, or for a shard its part of what is left.
    limit_usd: f64,
    state: Mutex<State>,
    settled: Condvar,
    journal: Mutex<Destination>,
    _lock: StudyLock,
}

#[derive(Default)]
struct State {
    ledger: Ledger,
    /// By the number of each call.
    in_flight: HashMap<u64, call::InFlight>,
    calls_begun: u64,
    /// By model. One that is not here has its list price.
    prices: BTreeMap<String, Price>,
    /// The most that one request to a model has cost.
    dearest_request_usd: f64,
}

impl Budget {
    /// The budget of a study that may have only a name. Open it again after any other has spent.
    pub fn open(collection: &Collection, study: &StudyName, caps: Caps) -> Result<Self> {
        let lock = StudyLock::acquire(collection, study)?;
        let past = Past::read(collection, study, &logs_if_any(collection, study)?, None)?;
        Self::new(Destination::early(collection, study), past, caps, 1.0, lock)
    }

    /// The budget for the pilot or the trigger prompts of a study, registered or not.
    pub fn of_lock(collection: &Collection, lock: &Lock, given_usd: Option<f64>) -> Result<Self> {
        let _held = StudyLock::acquire(collection, &lock.study)?;
        let logs = logs_if_any(collection, &lock.study)?;
        Self::of_shard(collection, lock, &logs, given_usd, (Shard::WHOLE, 1.0))
    }

    /// The budget of one worker, with its part of the runs that are due. Workers on other machines
    /// cannot be seen, so each keeps to that part of what is left.
    pub fn of_shard(
        collection: &Collection,
        lock: &Lock,
        logs: &Logs,
        given_usd: Option<f64>,
        (shard, share): (Shard, f64),
    ) -> Result<Self> {
        let held = StudyLock::of_shard(collection, &lock.study, shard)?;
        let past = Past::read(collection, &lock.study, logs, Some(&lock.terms.agent.models))?;
        let caps = Caps { given_usd, claimed_usd: lock.terms.budget_usd };
        let budget =
            Self::new(Destination::early(collection, &lock.study), past, caps, share, held)?;
        Ok(lock
            .prices
            .iter()
            .fold(budget, |budget, (model, price)| budget.with_price(model, *price)))
    }

    /// A cap on one command, for work that belongs to no study. Its journal stays on this machine.
    pub fn apart(collection: &Collection, name: &StudyName, cap_usd: Option<f64>) -> Result<Self> {
        let lock = StudyLock::acquire(collection, name)?;
        let destination = Destination::apart(collection, name)?;
        let (ledger, early, registered) = Default::default();
        let caps = Caps { given_usd: None, claimed_usd: cap_usd };
        Self::new(destination, Past { ledger, early, registered }, caps, 1.0, lock)
    }

    fn new(to: Destination, past: Past, caps: Caps, share: f64, lock: StudyLock) -> Result<Self> {
        let journals = [&past.early, &past.registered];
        let cap_usd = caps.after(journals);
        let is_new = cap_usd != Caps { given_usd: None, ..caps }.after(journals);
        let left = |cap: f64| (cap - past.ledger.total_usd()).max(0.0);
        let limit_usd = cap_usd.map_or(f64::INFINITY, |cap| cap - left(cap) * (1.0 - share));
        let budget = Self(Arc::new(Shared {
            caps,
            cap_usd,
            limit_usd,
            state: Mutex::new(State { ledger: past.ledger, ..State::default() }),
            settled: Condvar::new(),
            journal: Mutex::new(to),
            _lock: lock,
        }));
        caps.entry().filter(|_| is_new).iter().try_for_each(|entry| budget.note(entry))?;
        Ok(budget)
    }

    /// Sets the price at which the proxy meters a model.
    pub fn with_price(self, model: &str, price: Price) -> Self {
        self.state().prices.insert(model.to_owned(), price);
        self
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Appends an entry to the journal.
    pub fn note(&self, entry: &Entry) -> Result<()> {
        self.0.journal.lock().unwrap_or_else(PoisonError::into_inner).append(entry)
    }

    /// Goes on in a registered study's journal. That gets the cap and the calls so far, since
    /// `logs/STUDY` may be all that reaches another machine.
    pub fn go_on_in(&self, writer: Writer) -> Result<()> {
        let mut journal = self.0.journal.lock().unwrap_or_else(PoisonError::into_inner);
        journal.go_on_in(writer, self.0.caps.entry())
    }

    /// Waits for room, then journals a call. [`Call::settle`] it when it has ended.
    pub fn call(&self, purpose: Purpose) -> Result<Call> {
        self.reserve(purpose)?.journalled()
    }

    /// Journals a call whose room is reserved already, as a judge's is with its run.
    pub fn call_within(&self, purpose: Purpose) -> Result<Call> {
        let call = Call::begin(self, &mut self.state(), purpose, false);
        call.journalled()
    }

    /// Waits until the cap covers one more call, if it and all in flight cost as much as the dearest
    /// of their kind. It is for a run, whose start its caller journals.
    pub fn reserve(&self, purpose: Purpose) -> Result<Call> {
        let mut state = self.state();
        while let Some(cap) = self.0.cap_usd {
            let (ledger, is_alone) = (&state.ledger, state.in_flight.is_empty());
            let in_flight = state.in_flight.values().map(|call| call.most_usd(ledger));
            let left =
                in_flight.fold(self.0.limit_usd - ledger.total_usd(), |left, usd| left - usd);
            let fits = ledger.dearest_usd(purpose) <= left + ROUNDING_USD;
            // Until one call has shown what its kind costs, they go one at a time.
            if fits && (ledger.knows(purpose) || (is_alone && left > 0.0)) {
                break;
            } else if is_alone {
                return Err(self.exhausted(cap, purpose, ledger));
            }
            state = self.0.settled.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        Ok(Call::begin(self, &mut state, purpose, true))
    }

    fn exhausted(&self, cap: f64, purpose: Purpose, ledger: &Ledger) -> Error {
        let whose =
            if self.0.limit_usd < cap { "this shard's part of the budget" } else { "the budget" };
        let what = if purpose == Purpose::Run { "run" } else { "call" };
        let [cap, spent, dearest] =
            [cap, ledger.total_usd(), ledger.dearest_usd(purpose)].map(|usd| dollars(Some(usd)));
        Error::new(format!(
            "{whose} of {cap} cannot cover another {what}: \
            up to {spent} is spent, and the dearest {what} cost {dearest}"
        ))
        .help("nothing is lost: repeat the command with a higher `--budget`, which is logged")
        .exit(Exit::Incomplete)
    }

    /// Counts a run that an earlier command began, or that was graded again.
    pub fn record(&self, run: &Run) {
        self.state().ledger.add_run(run);
    }

    pub fn cap_usd(&self) -> Option<f64> {
        self.0.cap_usd
    }

    /// What the calls that told their cost have cost.
    pub fn spent_usd(&self) -> Option<f64> {
        self.state().ledger.known_usd
    }

    /// Whether there is a cap, and runs have ended without any cost to hold against it.
    pub fn is_blind(&self) -> bool {
        let ledger = &self.state().ledger;
        self.0.cap_usd.is_some() && ledger.knows(Purpose::Run) && ledger.known_usd.is_none()
    }
}
