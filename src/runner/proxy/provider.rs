//! A model's API and its key, which leaves sugarpill only towards that API.

use std::time::Duration;

use ureq::Body;
use ureq::http::{HeaderMap, HeaderName, Request, Response};

use crate::base::http;
use crate::format::network::Host;

/// The headers in which the APIs take a key.
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
/// How the names of the forwarded headers start. Some gateways take another destination from a header,
/// and would send the key there.
const FORWARDED: [&str; 13] = [
    "anthropic-",
    "openai-beta",
    "user-agent",
    "originator",
    "session",
    "thread",
    "conversation",
    "x-app",
    "x-stainless-",
    "x-claude-code-",
    "x-codex-",
    "x-openai-",
    "x-goog-api-client",
];
/// A key so short is a placeholder for a server that wants none, and a word in any message.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone)]
pub struct Provider {
    /// Without a closing slash.
    base_url: String,
    key: Option<String>,
    own_headers: HeaderMap,
    client: ureq::Agent,
}

impl Provider {
    /// `base_url` is the one that the program would have been given. Each request's path is added to it.
    pub fn new(base_url: &str, key: Option<String>) -> Self {
        let base_url = base_url.trim_end_matches('/').to_owned();
        Self { base_url, key, own_headers: HeaderMap::new(), client: http::client() }
    }

    /// Adds the user's own headers to every request, from lines of `Name: value`.
    pub fn with_headers(mut self, lines: &str) -> Self {
        for (name, value) in lines.lines().filter_map(|line| line.split_once(':')) {
            if let (Ok(name), Ok(value)) = (name.trim().parse::<HeaderName>(), value.trim().parse())
            {
                self.own_headers.insert(name, value);
            }
        }
        self
    }

    pub(super) fn send(
        &self,
        target: &str,
        headers: &HeaderMap,
        key_header: &'static str,
        body: Vec<u8>,
        timeout: Duration,
    ) -> Result<Response<Body>, ureq::Error> {
        let mut request = Request::post(format!("{}{target}", self.base_url))
            .header("content-type", "application/json");
        for (name, value) in headers {
            if FORWARDED.iter().any(|start| name.as_str().starts_with(start)) {
                request = request.header(name, value);
            }
        }
        if let Some(key) = &self.key {
            let scheme = if key_header == "authorization" { "Bearer " } else { "" };
            request = request.header(key_header, format!("{scheme}{key}"));
        }
        let mut request = request.body(body)?;
        request.headers_mut().extend(self.own_headers.clone());
        // A redirect would take the key to another host.
        let mut config =
            self.client.configure_request(request).max_redirects(0).timeout_global(Some(timeout));
        if Host::of_url(&self.base_url).is_some_and(|host| host.local_port().is_some()) {
            config = config.proxy(None);
        }
        self.client.run(config.build())
    }

    /// An error's text without the key or the address, which servers like to quote.
    pub(super) fn without_secrets(&self, text: &str) -> String {
        let own = self.own_headers.values().flat_map(|value| value.to_str());
        let secrets = own.chain(self.key.as_deref()).chain([self.base_url.as_str()]);
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[withheld]"))
    }
}

/// The header in which a request bears the stand-in, if it does.
pub fn key_header(headers: &HeaderMap, stand_in: &str) -> Option<&'static str> {
    KEY_HEADERS.into_iter().find(|name| {
        let value = headers.get(*name).and_then(|value| value.to_str().ok());
        value.and_then(|value| value.split(' ').next_back()) == Some(stand_in)
    })
}
