//! A run's requests to the model: whether another may start, what they used, and how the run ended.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::answer::Answer;
use super::{Limits, note_once};
use crate::format::pricing::{Price, Tokens};
use crate::format::transcript::{Ending, Outage, Summary};
use crate::runner::agent::ending;

/// For the budget alone, where a provider has not given its count.
const BYTES_PER_TOKEN: usize = 4;

/// The budget, as one paid call sees it.
pub trait Account: Send + Sync {
    /// Notes that this call has cost `usd` so far, and returns what is left of the cap after all
    /// calls, those under way included.
    fn left_after(&self, usd: f64) -> f64;
}

#[derive(Clone)]
pub struct Allowance {
    pub price: Price,
    pub account: Arc<dyn Account>,
}

/// One request and what has come of it.
pub struct Exchange {
    /// Whether it is part of the agent's work, and not a side request.
    pub offers_tools: bool,
    pub is_streamed: bool,
    pub sent_bytes: usize,
    pub received_bytes: usize,
    pub answer: Answer,
    /// Whether the provider may still send more.
    pub is_open: bool,
    pub last_heard: Instant,
}

impl Exchange {
    pub fn new(offers_tools: bool, is_streamed: bool, sent_bytes: usize) -> Self {
        Self {
            offers_tools,
            is_streamed,
            sent_bytes,
            received_bytes: 0,
            answer: Answer::default(),
            is_open: true,
            last_heard: Instant::now(),
        }
    }

    fn is_pending(&self) -> bool {
        self.is_open && self.answer.ending.is_none()
    }

    fn has_begun(&self) -> bool {
        self.received_bytes > 0 || self.answer.ending.is_some()
    }

    fn cost(&self, price: &Price) -> f64 {
        let guess = self.answer.is_whole().then(|| self.tokens_by_size());
        self.answer.tokens.or(guess).map_or(0.0, |tokens| price.cost(&tokens, &[tokens]))
    }

    fn tokens_by_size(&self) -> Tokens {
        let count = |bytes: usize| (bytes / BYTES_PER_TOKEN) as u64;
        Tokens::from_gross(count(self.sent_bytes), 0, 0, count(self.received_bytes))
    }
}

#[derive(Default)]
pub struct Ledger {
    /// In the order in which they started.
    pub exchanges: Vec<Exchange>,
    /// The ending of a run that may make no more requests.
    pub stop: Option<Ending>,
    blocked: Vec<String>,
}

impl Ledger {
    /// Takes a request on and gives its place, unless the turns or the money are used up.
    pub fn admit(&mut self, exchange: Exchange, limits: &Limits) -> Option<usize> {
        let taken = self.exchanges.iter().filter(|it| it.is_pending() || it.answer.is_whole());
        let has_turns = limits.max_turns.is_none_or(|most| taken.count() < most as usize);
        if self.stop.is_none() && !has_turns {
            self.stop = Some(Ending::TurnLimit);
        }
        if self.stop.is_none() && limits.allowance.as_ref().is_some_and(|it| self.is_spent(it)) {
            self.stop = Some(ending::void(Outage::Budget, "the budget ran out during the run"));
        }
        self.stop.is_none().then(|| {
            self.exchanges.push(exchange);
            self.exchanges.len() - 1
        })
    }

    /// Tells the budget what the run has cost, and returns what is left.
    pub fn charge(&self, allowance: &Allowance) -> f64 {
        let costs = self.exchanges.iter().map(|exchange| exchange.cost(&allowance.price));
        allowance.account.left_after(costs.fold(0.0, |sum, usd| sum + usd))
    }

    /// Requests under way are expected to cost as much as the dearest so far, so that many at once
    /// cannot pass the cap.
    fn is_spent(&self, allowance: &Allowance) -> bool {
        let price = &allowance.price;
        let whole = self.exchanges.iter().filter(|exchange| exchange.answer.is_whole());
        let dearest = whole.map(|exchange| exchange.cost(price)).reduce(f64::max);
        let pending = self.exchanges.iter().filter(|exchange| exchange.is_pending());
        let due =
            pending.map(|it| dearest.unwrap_or_else(|| price.cost(&it.tokens_by_size(), &[])));
        self.charge(allowance) <= due.sum()
    }

    /// Records a request that the proxy did not forward. Before any answer, that is a fault of the set-up.
    pub fn block(&mut self, offers_tools: bool, reason: &str) {
        note_once(&mut self.blocked, reason.to_owned());
        let ending = match self.has_answer() {
            true => ending::crashed(reason),
            false => ending::void(Outage::Setup, reason),
        };
        // Only the latest can decide the ending, so a flood of them takes no room.
        self.exchanges.pop_if(|last| last.sent_bytes == 0 && last.offers_tools == offers_tools);
        let answer = Answer::failed(ending);
        self.exchanges.push(Exchange {
            answer,
            is_open: false,
            ..Exchange::new(offers_tools, false, 0)
        });
    }

    pub fn has_answer(&self) -> bool {
        self.exchanges.iter().any(|exchange| exchange.answer.is_whole())
    }

    pub fn settle(&self, summary: &mut Summary, timeout: Duration) {
        let answers = || self.exchanges.iter().map(|exchange| &exchange.answer);
        let whole = || answers().filter(|answer| answer.is_whole());
        summary.requests = answers().filter_map(|answer| answer.tokens).collect();
        // A sum that lacks a request would read as a saving.
        let is_complete = whole().all(|answer| answer.tokens.is_some());
        summary.tokens = Tokens::total(summary.requests.iter().copied()).filter(|_| is_complete);
        summary.turns = Some(whole().count() as u64);
        summary.served_model = whole().find_map(|answer| answer.model.clone());
        summary.blocked_requests = self.blocked.clone();
        if let Some(ending) = self.corrected(&summary.ending, timeout) {
            summary.ending = ending;
        }
    }

    /// How the run really ended, if not as the program has it. The last request of its work decides.
    fn corrected(&self, told: &Ending, timeout: Duration) -> Option<Ending> {
        if matches!(told, Ending::Void { cause: Outage::Interrupted, .. }) {
            return None;
        }
        if self.stop.is_some() {
            return self.stop.clone();
        }
        let any_offers = self.exchanges.iter().any(|exchange| exchange.offers_tools);
        let work = || self.exchanges.iter().rev().filter(|it| it.offers_tools == any_offers);
        let heard = work().find(|exchange| exchange.has_begun());
        match (told, heard.and_then(|exchange| exchange.answer.ending.as_ref())) {
            (Ending::TurnLimit | Ending::OutputLimit, _) => None,
            (_, Some(failure)) if *failure != Ending::Finished => Some(failure.clone()),
            (Ending::TimedOut, _) if self.is_silent(work().next()?, timeout) => {
                Some(ending::void(Outage::Network, "the model's server did not answer in time"))
            }
            // The provider answered, so the program has tripped over what the model said.
            (Ending::Void { cause, detail }, Some(_)) if *cause != Outage::Setup => {
                Some(ending::crashed(detail))
            }
            _ => None,
        }
    }

    /// Whether the server used up the time, and not the agent. A long wait for an answer that is not
    /// streamed shows nothing, since the model may be writing.
    fn is_silent(&self, last: &Exchange, timeout: Duration) -> bool {
        let never_answered = !self.has_answer() && !last.has_begun();
        let has_stalled = last.is_streamed && last.last_heard.elapsed() > timeout / 2;
        last.is_pending() && (never_answered || has_stalled)
    }
}
