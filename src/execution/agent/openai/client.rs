//! One request to the server, which Ctrl-C and the time limit can cut short.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply::Reply;
use crate::base::{http, interrupt};
use crate::execution::agent::ending;
use crate::format::transcript::{Ending, Outage};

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

    /// Sends a request. Once a run `is_under_way`, it retries through an outage to keep the turns
    /// already paid for, and moves the deadline by the time that this took.
    pub fn complete(
        &self,
        request: &Value,
        deadline: &mut Instant,
        is_under_way: bool,
    ) -> Result<Reply, Ending> {
        let mut pauses = RETRY_SECONDS.into_iter().filter(|_| is_under_way);
        loop {
            let started = Instant::now();
            let (ending, retry_after) = match wait(&self.send(request, *deadline), *deadline)? {
                Ok(response) => match read(&response) {
                    Ok(reply) => return Ok(reply),
                    Err(ending) => (ending, response.retry_after),
                },
                Err(ureq::Error::BodyExceedsLimit(_)) => return Err(Ending::OutputLimit),
                Err(cause) => (ending::void(Outage::Network, &cause.to_string()), None),
            };
            let may_pass = matches!(ending, Ending::Void { cause, .. } if cause.may_pass());
            let pause = pauses.next().map(|usual| retry_after.unwrap_or(usual));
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
                let retry_after = header.and_then(|value| value.to_str().ok()?.parse().ok());
                let body = got.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec()?;
                Ok(Response { status: got.status().as_u16(), retry_after, body })
            });
            let _ = sender.send(response);
        });
        receiver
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
