//! One request to the server, which Ctrl-C and the time limit can cut short.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply::Reply;
use crate::base::{http, interrupt};
use crate::format::transcript::{Ending, Event, Outage};
use crate::runner::agent::{Session, ending};

const MAX_RESPONSE_BYTES: u64 = 32 << 20;
const TICK: Duration = Duration::from_millis(100);
const RETRY_SECONDS: [u64; 3] = [1, 4, 16];
const MAX_RETRY_AFTER_SECONDS: u64 = 60;

pub struct Client {
    http: ureq::Agent,
    url: String,
    pub key: Option<String>,
}

struct Response {
    status: u16,
    retry_after: Option<u64>,
    body: Vec<u8>,
}

impl Client {
    pub fn new(base: &str, key: Option<String>) -> Self {
        let url = format!("{}/chat/completions", base.trim_end_matches("/chat/completions"));
        Self { http: http::client(), url, key }
    }

    /// Sends a request. It retries through an outage to keep the turns already paid for, or where
    /// the server says how long to wait, and moves the deadline by the time that this took.
    pub fn complete(
        &self,
        request: &mut Value,
        deadline: &mut Instant,
        session: &mut Session,
    ) -> Result<Reply, Ending> {
        let mut pauses = RETRY_SECONDS.into_iter();
        let is_under_way = session.summary.turns.is_some();
        loop {
            let started = Instant::now();
            let (ending, retry_after) = match wait(&self.send(request, *deadline), *deadline)? {
                Ok(response) => match read(&response) {
                    Ok(reply) => return Ok(reply),
                    Err(ending @ Ending::Void { .. }) if matches!(response.status, 400 | 422) => {
                        let refusal = String::from_utf8_lossy(&response.body);
                        let Some(change) = adapt(request, &refusal) else { return Err(ending) };
                        session.events.push(Event::Log { text: format!("The server {change}.") });
                        continue;
                    }
                    Err(ending) => (ending, response.retry_after),
                },
                Err(ureq::Error::BodyExceedsLimit(_)) => return Err(Ending::OutputLimit),
                Err(cause) => (ending::void(Outage::Network, &cause.to_string()), None),
            };
            let may_pass = matches!(ending, Ending::Void { cause, .. } if cause.may_pass());
            let pause =
                pauses.next().and_then(|usual| retry_after.or(is_under_way.then_some(usual)));
            let Some(pause) = pause.filter(|pause| may_pass && *pause <= MAX_RETRY_AFTER_SECONDS)
            else {
                return Err(ending);
            };
            let until = Instant::now() + Duration::from_secs(pause);
            while Instant::now() < until && !interrupt::requested() {
                std::thread::sleep(TICK);
            }
            *deadline += started.elapsed();
        }
    }

    fn send(&self, request: &Value, deadline: Instant) -> Receiver<Result<Response, ureq::Error>> {
        // The thread outlasts our wait a little, so that running out of time is never a network fault.
        let patience = deadline.saturating_duration_since(Instant::now()) + 5 * TICK;
        let mut post = self.http.post(&self.url).config().timeout_global(Some(patience)).build();
        if let Some(key) = &self.key {
            post = post.header("authorization", format!("Bearer {key}"));
        }
        let (body, (sender, receiver)) = (request.to_string(), mpsc::channel());
        std::thread::spawn(move || {
            let response = post.content_type("application/json").send(body).and_then(|mut got| {
                let header = got.headers().get("retry-after");
                let retry_after = header.and_then(|value| seconds_to_wait(value.to_str().ok()?));
                let body = got.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec()?;
                Ok(Response { status: got.status().as_u16(), retry_after, body })
            });
            let _ = sender.send(response);
        });
        receiver
    }
}

/// Changes a request that the server refused for an option that we chose, and says how.
fn adapt(request: &mut Value, refusal: &str) -> Option<&'static str> {
    let options = request.as_object_mut()?;
    if refusal.contains("seed") && options.remove("seed").is_some() {
        Some("takes no `seed`")
    } else if refusal.contains("max_completion_tokens")
        && let Some(limit) = options.remove("max_tokens")
    {
        options.insert("max_completion_tokens".into(), limit);
        Some("calls the limit on output `max_completion_tokens`")
    } else if refusal.contains("reasoning_effort") && !options.contains_key("reasoning_effort") {
        options.insert("reasoning_effort".into(), "none".into());
        Some("gives this model tools only with `reasoning_effort: none`")
    } else {
        None
    }
}

/// Reads `Retry-After`, which is a number of seconds or a date.
fn seconds_to_wait(header: &str) -> Option<u64> {
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok();
    let from_date = || Some(until()?.duration_since(jiff::Timestamp::now()).as_secs_f64());
    header.trim().parse().ok().or_else(from_date).map(|seconds: f64| seconds.ceil() as u64)
}

fn wait<T>(receiver: &Receiver<T>, deadline: Instant) -> Result<T, Ending> {
    loop {
        match receiver.recv_timeout(TICK) {
            _ if interrupt::requested() => return Err(ending::interrupted()),
            _ if Instant::now() > deadline => return Err(Ending::TimedOut),
            Ok(answer) => return Ok(answer),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(ending::void(Outage::Infrastructure, "the request broke off"));
            }
        }
    }
}

fn read(response: &Response) -> Result<Reply, Ending> {
    let body = String::from_utf8_lossy(&response.body);
    if response.status == 200 {
        return Reply::parse(&body);
    }
    Err(ending::of_api_error(Some(response.status.into()), &format!("{}: {body}", response.status)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_option_that_a_server_refuses_is_changed_once() {
        let mut request = json!({"seed": 1, "max_tokens": 9});
        for refusal in [
            r#"Unknown name \"seed\": Cannot find field."#,
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        ] {
            assert!(adapt(&mut request, refusal).is_some(), "{refusal}");
            assert_eq!(adapt(&mut request, refusal), None, "{refusal}");
        }
        assert_eq!(request, json!({"max_completion_tokens": 9, "reasoning_effort": "none"}));
    }

    #[test]
    fn a_wait_is_read_as_seconds_or_as_a_date() {
        let waits = ["7", "0.2", "Wed, 21 Oct 2015 07:28:00 GMT", "soon"].map(seconds_to_wait);
        assert_eq!(waits, [Some(7), Some(1), Some(0), None]);
    }
}
