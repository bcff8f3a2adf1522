//! What the agent gets back for a request.

use std::io::{Cursor, Read};

use serde_json::json;
use ureq::http::{HeaderMap, Response, StatusCode, header};

pub type Reply = Response<Box<dyn Read>>;

/// An error of the proxy's own, with the keys that each dialect's clients look for.
pub fn refusal(status: StatusCode, message: &str) -> Reply {
    let message = format!("sugarpill: {message}");
    let error =
        json!({"type": "invalid_request_error", "code": status.as_u16(), "message": message});
    let body = json!({"type": "error", "error": error}).to_string();
    let mut headers = HeaderMap::new();
    headers.insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    reply(status, headers, Cursor::new(body))
}

pub fn reply(status: StatusCode, headers: HeaderMap, body: impl Read + 'static) -> Reply {
    let mut reply: Reply = Response::new(Box::new(body));
    *reply.status_mut() = status;
    *reply.headers_mut() = headers;
    reply
}

/// Reads `Retry-After`, which is a number of seconds or a date.
pub fn seconds_to_wait(headers: &HeaderMap) -> Option<u64> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let from_date = || Some(until()?.duration_since(jiff::Timestamp::now()).as_secs_f64());
    text.trim().parse().ok().or_else(from_date).map(|seconds: f64| seconds.ceil() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_as_seconds_or_as_a_date() {
        let waits = ["7", "0.2", "Wed, 21 Oct 2015 07:28:00 GMT", "soon"].map(|text| {
            seconds_to_wait(&HeaderMap::from_iter([(header::RETRY_AFTER, text.parse().unwrap())]))
        });
        assert_eq!(waits, [Some(7), Some(1), Some(0), None]);
    }
}
