//! One request through the run's proxy, which Ctrl-C and the time limit can cut short.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::Request;

use super::reply::Reply;
use crate::base::interrupt;
use crate::format::transcript::{Ending, Event, Outage};
use crate::runner::agent::{Session, ending};
use crate::runner::proxy::{self, Gateway};

pub const PATH: &str = "/chat/completions";
const MAX_RESPONSE_BYTES: u64 = 32 << 20;
const TICK: Duration = Duration::from_millis(100);
const RETRY_SECONDS: [u64; 3] = [1, 4, 16];

struct Response {
    status: u16,
    retry_after: Option<u64>,
    body: Vec<u8>,
}

/// Sends a request. It retries through an outage to keep the turns already paid for, or where
/// the server says how long to wait, and moves the deadline by the time that this took.
pub fn complete(
    gateway: &Arc<Gateway>,
    request: &mut Value,
    deadline: &mut Instant,
    session: &mut Session,
) -> Result<Reply, Ending> {
    let mut pauses = RETRY_SECONDS.into_iter();
    let is_under_way = gateway.has_answer();
    loop {
        let started = Instant::now();
        let (ending, retry_after) = match wait(&send(gateway, request), *deadline)? {
            Ok(response) if response.body.len() as u64 == MAX_RESPONSE_BYTES => {
                return Err(Ending::OutputLimit);
            }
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
            Err(cause) => (ending::void(Outage::Network, &cause.to_string()), None),
        };
        let may_pass = matches!(ending, Ending::Void { cause, .. } if cause.may_pass());
        let pause = pauses.next().and_then(|usual| retry_after.or(is_under_way.then_some(usual)));
        let Some(pause) = pause.filter(|_| may_pass) else {
            return Err(ending);
        };
        let until = Instant::now() + Duration::from_secs(pause);
        while Instant::now() < until && !interrupt::requested() {
            std::thread::sleep(TICK);
        }
        *deadline += started.elapsed();
    }
}

fn send(gateway: &Arc<Gateway>, request: &Value) -> Receiver<io::Result<Response>> {
    let request = Request::post(PATH)
        .header("authorization", gateway.stand_in())
        .body(request.to_string().into_bytes())
        .expect("a fixed path, and a stand-in of plain characters");
    let gateway = gateway.clone();
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let (head, source) = gateway.answer(request).into_parts();
        let retry_after = proxy::seconds_to_wait(&head.headers);
        let mut body = Vec::new();
        let read = source.take(MAX_RESPONSE_BYTES).read_to_end(&mut body);
        let _ =
            sender.send(read.map(|_| Response { status: head.status.as_u16(), retry_after, body }));
    });
    receiver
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
}
