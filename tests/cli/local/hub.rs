//! A stand-in for the Hugging Face hub on a loopback port, with one model: `acme/tiny`.

use std::sync::{Arc, Mutex, MutexGuard};

use assert_cmd::assert::{Assert, OutputAssertExt};
use sha2::{Digest, Sha256};
use tiny_http::{Header, Method, Request, Response, Server};

use super::{Collection, STUDY, tiny_model};

pub const COMMIT: &str = "1111111111111111111111111111111111111111";
pub const WEIGHTS: &str = "model.safetensors";

#[derive(Default)]
pub struct State {
    /// Each request, as `GET /path bytes=10-`.
    pub requests: Vec<String>,
    pub token: Option<&'static str>,
    /// How many bytes of the weights one response holds at most.
    pub cut_after: Option<usize>,
    pub corrupts: bool,
    pub is_down: bool,
    /// A file for which a proxy on the way answers 404.
    pub mislaid: Option<&'static str>,
}

pub struct Hub {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

impl Hub {
    pub fn start(state: State) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let hub = Self { server: server.clone(), state: Arc::new(Mutex::new(state)) };
        let state = hub.state.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let (status, headers, body) = answer(&request, &mut state.lock().unwrap());
                let mut response = Response::from_data(body).with_status_code(status);
                for (name, value) in headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                let _ = request.respond(response);
            }
        });
        hub
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Runs a command on the study, with this as its hub.
    pub fn serve(&self, collection: &Collection, verb: &str, variables: &[(&str, &str)]) -> Assert {
        let mut command = collection.command([verb, STUDY]);
        command.env("HF_ENDPOINT", format!("http://{}", self.server.server_addr()));
        command.envs(variables.iter().copied()).assert()
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(request: &Request, state: &mut State) -> (u16, Vec<(&'static str, String)>, Vec<u8>) {
    let header = |name| {
        let found = request.headers().iter().find(|header| header.field.equiv(name));
        found.map(|header| header.value.as_str())
    };
    let (url, range) = (request.url(), header("range").unwrap_or_default());
    state.requests.push(format!("{} {url} {range}", request.method()).trim().to_owned());
    let bare = |status| (status, Vec::new(), Vec::new());
    if state.is_down {
        return bare(503);
    }
    if state.token.is_some_and(|token| header("authorization") != Some(&format!("Bearer {token}")))
    {
        return bare(401);
    }
    let name = url.rsplit('/').next().unwrap();
    if state.mislaid == Some(name) {
        return bare(404);
    }
    let Ok(mut bytes) = std::fs::read(tiny_model().join(name)) else {
        return (404, vec![("x-error-code", "EntryNotFound".into())], Vec::new());
    };
    let commit = ("x-repo-commit", COMMIT.to_owned());
    if url.starts_with("/store/") && *request.method() == Method::Get {
        let start = range.trim_start_matches("bytes=").trim_end_matches('-').parse().unwrap_or(0);
        *bytes.last_mut().unwrap() ^= u8::from(state.corrupts);
        bytes.drain(..start);
        bytes.truncate(state.cut_after.unwrap_or(usize::MAX));
        (if start > 0 { 206 } else { 200 }, Vec::new(), bytes)
    } else if !url.starts_with("/acme/tiny/resolve/") {
        bare(404)
    } else if name == WEIGHTS {
        let checksum = ("x-linked-etag", format!("\"{}\"", hex::encode(Sha256::digest(&bytes))));
        let size = ("x-linked-size", bytes.len().to_string());
        (302, vec![commit, checksum, size, ("location", format!("/store/{name}"))], Vec::new())
    } else {
        let id = git2::Oid::hash_object(git2::ObjectType::Blob, &bytes).unwrap();
        (200, vec![commit, ("etag", format!("\"{id}\""))], bytes)
    }
}
