//! Links from the site back to the repository that it was made from.

use crate::format::collection::Collection;
use crate::report::publish::markdown::url_path;

/// Hosts that show a path of the default branch at `tree/HEAD/PATH`.
const BROWSABLE: [&str; 2] = ["https://github.com/", "https://gitlab.com/"];

pub struct Repository {
    pub url: String,
    /// The collection's folder in it.
    prefix: String,
}

impl Repository {
    /// `None` unless the remote `origin` is on a web host.
    pub fn of(collection: &Collection) -> Option<Self> {
        let repo = collection.repo().ok()?;
        let url = web_address(repo.git.find_remote("origin").ok()?.url().ok()?)?;
        Some(Self { url, prefix: repo.prefix.clone() })
    }

    /// The page of a path in the collection.
    pub fn link(&self, path: &str) -> Option<String> {
        let is_browsable = BROWSABLE.iter().any(|host| self.url.starts_with(host));
        is_browsable.then(|| {
            format!("{}/tree/HEAD/{}", self.url, url_path(&format!("{}{path}", self.prefix)))
        })
    }
}

/// A remote's address as a browser takes it, without any user name or token.
fn web_address(remote: &str) -> Option<String> {
    let place = match remote.split_once("://") {
        Some(("https" | "ssh", place)) => place.to_owned(),
        None if remote.starts_with("git@") => remote.replacen(':', "/", 1),
        _ => return None,
    };
    let place = place.rsplit('@').next()?.split(['?', '#']).next()?;
    Some(format!("https://{}", place.trim_end_matches('/').trim_end_matches(".git")))
}

#[cfg(test)]
mod tests {
    use super::web_address;

    #[test]
    fn a_remote_becomes_a_web_address_without_its_token() {
        for remote in [
            "git@example.org:a/b.git",
            "https://me:secret@example.org/a/b",
            "ssh://git@example.org/a/b.git",
        ] {
            assert_eq!(web_address(remote).as_deref(), Some("https://example.org/a/b"));
        }
        assert_eq!(["/home/me/b", "javascript://x"].map(web_address), [None, None]);
    }
}
