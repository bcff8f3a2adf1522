//! One run's way to its model: a request is checked, sent on with the key, and counted as it is answered.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rand::TryRng;
use rand::rngs::SysRng;
use ureq::http::{Method, Request, StatusCode, header};

use super::dialect::{Dialect, Operation};
use super::ledger::{Allowance, Exchange, Ledger};
use super::meter::Meter;
use super::provider::{self, Provider};
use super::reply::{Reply, refusal};
use super::screen;
use crate::base::json::Loose;
use crate::error::{Error, Result};
use crate::format::transcript::{Ending, Summary};

/// How long a finished run waits for answers that are still on their way, so that they are counted.
const LAST_ANSWERS: Duration = Duration::from_secs(10);
const QUERIES: [&str; 3] = ["beta", "alt", "api-version"];

pub struct Limits {
    pub max_turns: Option<u32>,
    pub allowance: Option<Allowance>,
    /// The run's own time limit.
    pub timeout: Duration,
}

pub struct Gateway {
    pub(super) provider: Provider,
    model: String,
    limits: Limits,
    stand_in: String,
    ledger: Mutex<Ledger>,
    answered: Condvar,
    is_closed: AtomicBool,
}

impl Gateway {
    /// `model` is the registered one, as the API names it.
    pub fn new(provider: &Provider, model: &str, limits: Limits) -> Result<Self> {
        let mut random = [0; 16];
        SysRng
            .try_fill_bytes(&mut random)
            .map_err(|cause| Error::new(format!("cannot draw a stand-in for the key: {cause}")))?;
        Ok(Self {
            provider: provider.clone(),
            model: model.to_owned(),
            limits,
            stand_in: format!("stand-in-{}", hex::encode(random)),
            ledger: Mutex::default(),
            answered: Condvar::new(),
            is_closed: AtomicBool::new(false),
        })
    }

    pub fn stand_in(&self) -> &str {
        &self.stand_in
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a request that names a host is meant for the model all the same.
    pub(super) fn is_addressed_by(&self, head: &Request<()>) -> bool {
        provider::key_header(head.headers(), &self.stand_in).is_some()
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.ledger().stop.is_some()
    }

    /// Ends the answers under way and takes no more requests.
    pub(super) fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    /// Notes that an exchange is over, and what the run has cost with it.
    pub(super) fn end_exchange(&self, place: usize) {
        let mut ledger = self.ledger();
        ledger.exchanges[place].is_open = false;
        if let Some(allowance) = self.limits.allowance.as_ref().filter(|_| !self.is_closed()) {
            ledger.charge(allowance);
        }
        self.answered.notify_all();
    }

    pub fn has_answer(&self) -> bool {
        self.ledger().has_answer()
    }

    /// The input tokens of the latest request, as the server counted them.
    pub fn latest_input(&self) -> Option<u64> {
        Some(self.ledger().exchanges.last()?.answer.tokens?.input())
    }

    pub(super) fn settle(&self, summary: &mut Summary) {
        let patience =
            if summary.ending == Ending::Finished { LAST_ANSWERS } else { Duration::ZERO };
        let is_waiting = |ledger: &mut Ledger| ledger.exchanges.iter().any(|it| it.is_open);
        let waited = self.answered.wait_timeout_while(self.ledger(), patience, is_waiting);
        waited.unwrap_or_else(PoisonError::into_inner).0.settle(summary, self.limits.timeout);
    }

    /// Answers a request from the provider, or refuses it. The body of a reply that broke off ends in an error.
    pub fn answer(self: &Arc<Self>, request: Request<Vec<u8>>) -> Reply {
        let (head, body) = request.into_parts();
        // Codex falls back on HTTP after this status alone.
        if head.headers.contains_key(header::UPGRADE) {
            return refusal(StatusCode::UPGRADE_REQUIRED, "the proxy serves only HTTP");
        }
        let operation = Operation::of(head.uri.path()).filter(|_| head.method == Method::POST);
        let Some(operation) = operation else {
            return refusal(StatusCode::NOT_FOUND, "the proxy forwards only requests to the model");
        };
        let key_header = provider::key_header(&head.headers, &self.stand_in);
        let Some(key_header) = key_header.filter(|_| !self.is_closed()) else {
            return refusal(StatusCode::UNAUTHORIZED, "this is not the key of this run");
        };
        let (body, place) = match self.admit(operation, &body) {
            Ok(admitted) => admitted,
            Err(reason) => return refusal(StatusCode::BAD_REQUEST, &reason),
        };
        let queries = head.uri.query().unwrap_or_default().split('&');
        let queries: Vec<&str> = queries
            .filter(|pair| pair.split_once('=').is_some_and(|(key, _)| QUERIES.contains(&key)))
            .collect();
        let target = format!("{}?{}", head.uri.path(), queries.join("&"));
        // The request outlasts the run a little, so that running out of time is never a network fault.
        let timeout = self.limits.timeout.saturating_add(LAST_ANSWERS);
        let target = target.trim_end_matches('?');
        let sent = self.provider.send(target, &head.headers, key_header, body, timeout);
        let meter = Meter::new(self.clone(), operation.dialect, place);
        match sent {
            Ok(response) => meter.pass_on(response),
            Err(cause) => meter.unreachable(&cause.to_string()),
        }
    }

    /// The body to send with its place in the ledger, or why it is refused. A free request has no place.
    fn admit(&self, operation: Operation, body: &[u8]) -> Result<(Vec<u8>, Option<usize>), String> {
        let mut body = screen::parse(body).ok_or("the request is not a JSON object")?;
        let offers_tools = screen::offers_tools(&body);
        let asked = operation.model.unwrap_or(body.text("/model"));
        let fault = if screen::is_registered(asked, &self.model) {
            screen::forbidden(operation.dialect, &body)
                .map(|what| format!("the agent asked for {what}, which is not allowed"))
        } else {
            let registered = &self.model;
            Some(format!(
                "the agent asked for the model `{asked:.100}` in place of `{registered}`, \
                 and only the registered model may answer"
            ))
        };
        if let Some(fault) = fault {
            self.ledger().block(offers_tools, &fault);
            return Err(fault);
        }
        let is_streamed = operation.always_streams || body["stream"] == true;
        // This dialect counts a stream's tokens only when asked to.
        if is_streamed && operation.dialect == Dialect::Chat {
            body["stream_options"] = serde_json::json!({"include_usage": true});
        }
        // It is written anew, so that the provider cannot read a repeated key otherwise than we did.
        let body = serde_json::to_vec(&body).map_err(|cause| cause.to_string())?;
        if operation.is_free {
            return Ok((body, None));
        }
        let exchange = Exchange::new(offers_tools, is_streamed, body.len());
        let place = self.ledger().admit(exchange, &self.limits);
        Ok((body, Some(place.ok_or("this run may make no more requests")?)))
    }
}
