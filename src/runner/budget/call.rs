//! One paid call, from the room that it is given to what it cost.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::ledger::Ledger;
use super::{Budget, Purpose, ROUNDING_USD, Shared, State};
use crate::error::Result;
use crate::format::log::Run;
use crate::format::log::journal::Entry;
use crate::format::pricing;
use crate::format::study::schedule;
use crate::format::transcript::{Ending, Outage};
use crate::runner::proxy::{Account, Allowance};

thread_local! {
/// The calls that this thread has begun, innermost last.
static BEGUN: RefCell<Vec<(Weak<Shared>, u64)>> = const { RefCell::new(Vec::new()) };
}

/// What the proxy may spend on a session of `model`. It is charged to the call that this thread has
/// under way, so that no caller can start one past the budget by leaving an argument out.
pub fn allowance(model: &str) -> Option<Allowance> {
    let (shared, call) = BEGUN.with_borrow(|begun| begun.last().cloned())?;
    let budget = Budget(shared.upgrade()?);
    budget.cap_usd()?;
    let price = budget.state().prices.get(model).copied().or_else(|| pricing::built_in(model))?;
    Some(Allowance { price, account: Arc::new(Meter { budget, call, seen_usd: Mutex::new(0.0) }) })
}

/// A call that is under way. One that is journalled and never settled counts as the dearest of its kind.
pub struct Call {
    budget: Budget,
    number: u64,
    purpose: Purpose,
    /// Its id in the journal, until it is settled.
    id: Option<String>,
}

/// What the budget knows of a call that is under way.
pub(super) struct InFlight {
    purpose: Purpose,
    has_own_room: bool,
    /// What its requests have cost, as far as a [`Meter`] saw them.
    metered_usd: f64,
}

impl InFlight {
    /// What to hold back for it.
    pub fn most_usd(&self, ledger: &Ledger) -> f64 {
        let room = if self.has_own_room { ledger.dearest_usd(self.purpose) } else { 0.0 };
        room.max(self.metered_usd)
    }
}

impl Call {
    pub(super) fn begin(budget: &Budget, state: &mut State, purpose: Purpose, room: bool) -> Self {
        state.calls_begun += 1;
        let in_flight = InFlight { purpose, has_own_room: room, metered_usd: 0.0 };
        state.in_flight.insert(state.calls_begun, in_flight);
        BEGUN.with_borrow_mut(|begun| begun.push((Arc::downgrade(&budget.0), state.calls_begun)));
        Self { budget: budget.clone(), number: state.calls_begun, purpose, id: None }
    }

    pub(super) fn journalled(mut self) -> Result<Self> {
        let id = format!("{:08x}{:08x}", schedule::fresh_seed()?, schedule::fresh_seed()?);
        self.budget.note(&Entry::Call { call: id.clone(), on: self.purpose })?;
        self.id = Some(id);
        Ok(self)
    }

    /// Journals what a session cost. One that was cut off before it could tell stays unsettled.
    pub fn settle(self, usd: Option<f64>, ending: &Ending) -> Result<()> {
        let was_cut_off =
            matches!(ending, Ending::TimedOut | Ending::Void { cause: Outage::Interrupted, .. });
        if usd.is_none() && was_cut_off { Ok(()) } else { self.settle_at(usd) }
    }

    /// Journals what it cost, which may be unknown.
    pub fn settle_at(mut self, usd: Option<f64>) -> Result<()> {
        if let Some(call) = self.id.clone() {
            self.budget.note(&Entry::Settled { call, usd })?;
        }
        self.id = None;
        let purpose = self.purpose;
        self.end(|ledger| ledger.add_call(purpose, usd));
        Ok(())
    }

    /// Counts the run that this room was for.
    pub fn record(self, run: &Run) {
        self.end(|ledger| ledger.add_run(run));
    }

    /// Gives the room back and counts the cost in one step, so that no thread sees both or neither.
    fn end(&self, count: impl FnOnce(&mut Ledger)) {
        let mut state = self.budget.state();
        if state.in_flight.remove(&self.number).is_some() {
            count(&mut state.ledger);
        }
        self.budget.0.settled.notify_all();
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let is_this = |shared: &Weak<Shared>| shared.as_ptr() == Arc::as_ptr(&self.budget.0);
        BEGUN.with_borrow_mut(|begun| {
            begun.retain(|(shared, number)| !is_this(shared) || *number != self.number)
        });
        self.end(|ledger| self.id.iter().for_each(|_| ledger.add_cut_off(self.purpose)));
    }
}

/// Tells the budget what a session costs while it runs.
struct Meter {
    budget: Budget,
    call: u64,
    seen_usd: Mutex<f64>,
}

impl Account for Meter {
    /// Notes that the session has cost `usd` so far. Returns what would be left of the cap if each
    /// call under way made one more request, as dear as the dearest so far.
    fn left_after(&self, usd: f64) -> f64 {
        let mut seen = self.seen_usd.lock().unwrap_or_else(PoisonError::into_inner);
        let request_usd = (usd - *seen).max(0.0);
        *seen += request_usd;
        let mut state = self.budget.state();
        state.dearest_request_usd = state.dearest_request_usd.max(request_usd);
        if let Some(own) = state.in_flight.get_mut(&self.call) {
            own.metered_usd += request_usd;
        }
        let metered: f64 = state.in_flight.values().map(|call| call.metered_usd).sum();
        let asking = state.in_flight.values().filter(|call| call.has_own_room).count().max(1);
        let held_back = asking as f64 * state.dearest_request_usd;
        self.budget.0.limit_usd - state.ledger.total_usd() - metered - held_back + ROUNDING_USD
    }
}
