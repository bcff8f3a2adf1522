//! Passing the provider's response on to the agent, and counting it on the way.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::time::Instant;

use ureq::Body;
use ureq::http::{HeaderMap, Response, StatusCode, header};

use super::Gateway;
use super::answer::Answer;
use super::dialect::Dialect;
use super::reply::{Reply, refusal, reply, seconds_to_wait};
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::ending;

const MAX_ANSWER_BYTES: u64 = 256 << 20;
const MAX_RETRY_AFTER_SECONDS: u64 = 60;
/// How the names start of the headers that the agent gets. The others name the account.
const RETURNED: [&str; 4] = ["content-type", "retry-after", "x-should-retry", "x-codex-turn-state"];

/// Keeps one exchange's entry in the ledger up to date, and closes it when dropped.
pub struct Meter {
    gateway: Arc<Gateway>,
    dialect: Dialect,
    place: Option<usize>,
    answer: Answer,
}

impl Meter {
    pub fn new(gateway: Arc<Gateway>, dialect: Dialect, place: Option<usize>) -> Self {
        Self { gateway, dialect, place, answer: Answer::default() }
    }

    fn record(&self, received_bytes: usize) {
        let Some(place) = self.place else { return };
        let mut ledger = self.gateway.ledger();
        let exchange = &mut ledger.exchanges[place];
        exchange.answer.clone_from(&self.answer);
        exchange.received_bytes += received_bytes;
        exchange.last_heard = Instant::now();
    }

    fn fail(&mut self, cause: Outage, detail: &str) {
        let detail = self.gateway.provider.without_secrets(detail);
        self.answer.ending.get_or_insert(ending::void(cause, &detail));
        self.record(0);
    }

    pub fn unreachable(mut self, cause: &str) -> Reply {
        self.fail(Outage::Network, cause);
        let cause = self.gateway.provider.without_secrets(cause);
        refusal(StatusCode::BAD_GATEWAY, &format!("the provider cannot be reached: {cause}"))
    }

    pub fn pass_on(mut self, response: Response<Body>) -> Reply {
        let (head, body) = response.into_parts();
        let mut headers = HeaderMap::new();
        for (name, value) in &head.headers {
            if RETURNED.iter().any(|start| name.as_str().starts_with(start)) {
                headers.append(name, value.clone());
            }
        }
        let is_stream = body.mime_type().is_some_and(|kind| kind == "text/event-stream");
        let mut source = body.into_with_config().limit(MAX_ANSWER_BYTES).reader();
        if is_stream && head.status.is_success() {
            return reply(head.status, headers, Stream { source, meter: self, line: Vec::new() });
        }
        let mut body = Vec::new();
        if let Err(cause) = source.read_to_end(&mut body) {
            return self.unreachable(&format!("its answer broke off: {cause}"));
        }
        if head.status.is_success() {
            self.answer.read_body(self.dialect, &body);
            self.record(body.len());
            if self.answer.ending.is_none() {
                let said = String::from_utf8_lossy(&body);
                self.fail(Outage::Infrastructure, &format!("this is not a whole answer: {said}"));
            }
        } else {
            let said = self.gateway.provider.without_secrets(&String::from_utf8_lossy(&body));
            self.take_error(head.status.as_u16(), &mut headers, &said);
            body = said.into_bytes();
        }
        reply(head.status, headers, Cursor::new(body))
    }

    fn take_error(&mut self, status: u16, headers: &mut HeaderMap, said: &str) {
        let mut ending = ending::of_api_error(Some(status.into()), &format!("{status}: {said}"));
        let mut ledger = self.gateway.ledger();
        // The same set-up was answered a moment ago, so the conversation has made this request bad.
        if let Ending::Void { cause: Outage::Infrastructure, detail } = &ending
            && matches!(status, 400 | 413 | 422)
            && ledger.has_answer()
        {
            ending = ending::crashed(detail);
        }
        // Some programs would sleep through the rest of the run.
        let is_long = seconds_to_wait(headers).is_some_and(|wait| wait > MAX_RETRY_AFTER_SECONDS);
        if is_long && self.place.is_some() {
            ledger.stop.get_or_insert(ending.clone());
            headers.remove(header::RETRY_AFTER);
            headers.remove("retry-after-ms");
        }
        drop(ledger);
        self.answer.ending = Some(ending);
        self.record(0);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(place) = self.place {
            self.gateway.end_exchange(place);
        }
    }
}

/// A streamed answer. Each piece is in the ledger before the agent has it.
struct Stream<R> {
    source: R,
    meter: Meter,
    /// The line that is not yet whole.
    line: Vec<u8>,
}

impl<R: Read> Read for Stream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let meter = &mut self.meter;
        if meter.gateway.is_closed() {
            return Err(io::Error::other("the run is over"));
        }
        let read = self.source.read(buffer);
        let count = *read.as_ref().unwrap_or(&0);
        for piece in buffer[..count].split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                meter.answer.read_line(meter.dialect, &self.line);
                self.line.clear();
            }
        }
        if count == 0 {
            meter.answer.read_line(meter.dialect, &std::mem::take(&mut self.line));
        }
        meter.record(count);
        if count == 0 && meter.answer.ending.is_none() {
            meter.fail(Outage::Network, "the model's answer broke off");
            return Err(read.err().unwrap_or(io::ErrorKind::UnexpectedEof.into()));
        }
        Ok(count)
    }
}
