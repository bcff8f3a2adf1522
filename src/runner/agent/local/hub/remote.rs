//! The hub's two requests: what a file is, and its bytes.

use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::typestate::WithoutBody;
use ureq::{Body, RequestBuilder};

use crate::base::http;
use crate::error::{Error, Exit, Result};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const PATIENCE: Option<Duration> = Some(Duration::from_secs(120));
const MAX_RENAMES: usize = 5;

pub struct Remote {
    client: ureq::Agent,
    endpoint: String,
    token: Option<String>,
}

pub struct RemoteFile {
    /// `<model id>/<file name>`, for people.
    pub label: String,
    pub url: String,
    pub commit: String,
    /// SHA-256 for a large file, and git's object id for a small one.
    pub checksum: String,
    pub size: Option<u64>,
}

/// The hub has no such model, revision or file.
pub struct Absent {
    /// Whether it says that this commit lacks the file. Any other 404 may be a proxy's, and pass.
    pub is_certain: bool,
}

pub fn is_commit(text: &str) -> bool {
    text.len() == 40 && hex::decode(text).is_ok()
}

impl Remote {
    pub fn new(endpoint: Option<String>, token: Option<String>) -> Self {
        let endpoint = endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT).trim_end_matches('/');
        Self { client: http::client(), endpoint: endpoint.to_owned(), token }
    }

    /// Looks up a file's commit, checksum and size.
    pub fn describe(
        &self,
        id: &str,
        revision: &str,
        name: &str,
    ) -> Result<Result<RemoteFile, Absent>> {
        let label = format!("{id}/{name}");
        let mut url =
            format!("{}/{id}/resolve/{}/{name}", self.endpoint, revision.replace('/', "%2F"));
        for _ in 0..MAX_RENAMES {
            // The checksum is on the hub's own answer, not on that of the store it redirects to.
            let response = self.send(self.client.head(&url), 0, &label)?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            let redirects = response.status().is_redirection();
            match header("location").filter(|to| redirects && to.starts_with('/')) {
                Some(path) if header("x-linked-etag").is_none() => {
                    let origin: Vec<&str> = self.endpoint.split('/').take(3).collect();
                    url = origin.join("/") + path;
                    continue;
                }
                _ if response.status() == 404 => {
                    return Ok(Err(Absent {
                        is_certain: header("x-error-code") == Some("EntryNotFound"),
                    }));
                }
                _ if !redirects && !response.status().is_success() => {
                    return Err(refusal(&label, &response));
                }
                _ => {}
            }
            let checksum = header("x-linked-etag").or(header("etag")).unwrap_or_default();
            let checksum = checksum.trim_start_matches("W/").trim_matches('"').to_lowercase();
            let commit = header("x-repo-commit").unwrap_or(revision).to_owned();
            let is_checksum = matches!(checksum.len(), 40 | 64) && hex::decode(&checksum).is_ok();
            if !is_checksum || !is_commit(&commit) {
                break;
            }
            let size = header("x-linked-size").or(header("content-length").filter(|_| !redirects));
            let size = size.and_then(|size| size.parse().ok());
            return Ok(Ok(RemoteFile { label, url, commit, checksum, size }));
        }
        Err(Error::new(format!("{} gives no commit and checksum for {label}", self.endpoint))
            .help("set HF_ENDPOINT to a Hugging Face hub or a mirror of one"))
    }

    /// The file from `offset` on if the status is 206, and else all of it.
    pub fn get(&self, file: &RemoteFile, offset: u64) -> Result<Response<Body>> {
        let mut request = self.client.get(&file.url);
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        let response = self.send(request, 10, &file.label)?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(refusal(&file.label, &response))
        }
    }

    fn send(
        &self,
        mut request: RequestBuilder<WithoutBody>,
        redirects: u32,
        label: &str,
    ) -> Result<Response<Body>> {
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        let config = request.header("accept-encoding", "identity").config();
        let config = config
            .max_redirects(redirects)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_per_read(PATIENCE);
        config.build().call().map_err(|cause| unreachable(label, cause))
    }
}

pub fn unreachable(label: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot download {label}: {cause}"))
        .help("check the network and HF_ENDPOINT, then repeat the command: the download resumes")
        .exit(Exit::Incomplete)
}

fn refusal(label: &str, response: &Response<Body>) -> Error {
    match response.status().as_u16() {
        // The hub does not tell a stranger whether a private model exists.
        status @ (401 | 403) => Error::new(format!("the hub refuses {label} (HTTP {status})"))
            .help("check the model's spelling; if it is private or gated, set HF_TOKEN to a token that may read it"),
        status => unreachable(label, format!("HTTP {status}")),
    }
}
