//! An API address that replaces an agent's default one.

use ureq::http::Uri;

use super::grants::variable;
use crate::error::{Error, Result};
use crate::format::study::terms::AgentSpec;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// Without a closing slash.
    pub url: String,
    pub host: String,
    has_path: bool,
}

impl Endpoint {
    /// The study's `base_url`, or else the user's variable.
    pub fn find(spec: &AgentSpec, name: &str) -> Result<Option<Self>> {
        match &spec.base_url {
            Some(url) => Self::parse(url, "the agent's `base_url`").map(Some),
            None => variable(name).map(|url| Self::parse(&url, name)).transpose(),
        }
    }

    pub fn parse(url: &str, source: &str) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        let uri = url.parse::<Uri>().ok();
        let uri = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let parts = uri.as_ref().and_then(|uri| Some((uri.host()?, uri.path() != "/")));
        let (host, has_path) = parts.ok_or_else(|| {
            Error::new(format!("{source} is not an HTTP address"))
                .help("write it as in `http://localhost:11434/v1`")
        })?;
        Ok(Self { url: url.to_owned(), host: host.to_owned(), has_path })
    }

    /// The address with the `/v1` that people leave off a bare host.
    pub fn versioned(&self) -> String {
        if self.has_path { self.url.clone() } else { format!("{}/v1", self.url) }
    }

    /// The `user:password` in the address, if it has one.
    pub fn secret(&self) -> Option<String> {
        let authority = self.url.split('/').nth(2)?;
        Some(authority.rsplit_once('@')?.0.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_host_gains_a_version() {
        let versioned = |url| Endpoint::parse(url, "it").unwrap().versioned();
        assert_eq!(versioned("http://localhost:11434/"), "http://localhost:11434/v1");
        assert_eq!(versioned("https://example.com/api/v4/"), "https://example.com/api/v4");
        assert!(Endpoint::parse("localhost:11434", "it").is_err());
    }
}
