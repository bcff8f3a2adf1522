//! What a user may type to name someone's skill.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::base::files;
use crate::error::{Error, IoContext, Result};

#[derive(Debug, PartialEq)]
pub enum Address {
    Repository {
        url: String,
        path: Option<String>,
    },
    /// A page of a repository. `rest` is a ref and then a path, and either may hold slashes.
    Link {
        url: String,
        rest: String,
    },
    /// Files that no commit holds as they are.
    Folder(PathBuf),
    File {
        folder: PathBuf,
        name: String,
    },
}

macro_rules! pattern {
    ($pattern:literal) => {
        LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"))
    };
}

static SHORTHAND: LazyLock<Regex> = pattern!(r"^([A-Za-z0-9][\w-]*/\w[\w.-]*)(?:/(.*))?$");
static RAW_FILE: LazyLock<Regex> =
    pattern!(r"^https?://raw\.githubusercontent\.com/([^/]+/[^/]+)/(?:refs/(?:heads|tags)/)?(.+)$");
static GITHUB: LazyLock<Regex> = pattern!(
    r"(?i)^(?:https?://)?(?:www\.)?github\.com/([^/]+/[^/]+?)(?:\.git)?(?:/(?:tree|blob|raw|commit)/(.+))?$"
);
static GITLAB: LazyLock<Regex> = pattern!(r"^(https?://.+?)/-/(?:tree|blob|raw)/(.+)$");
static GIT_URL: LazyLock<Regex> =
    pattern!(r"^(?:(?:https?|ssh|git)://[\w\[]|file:///|\w[\w.-]*@\w[\w.-]*:[^:-])");
static PASSWORD: LazyLock<Regex> = pattern!(r"(?i)^(?:https?://[^/]*@|\w+://[^/]*:[^/]*@)");

impl Address {
    /// Reads what the user typed. A path that exists wins over an `owner/repo` that is spelt the same.
    pub fn parse(typed: &str, has_reference: bool) -> Result<Self> {
        let path = files::expand_home(typed);
        if path.exists() { Self::local(&path, has_reference) } else { Self::remote(typed.trim()) }
    }

    fn remote(typed: &str) -> Result<Self> {
        if PASSWORD.is_match(typed) {
            return Err(Error::new(
                "the URL holds a user name or a token, and an audit publishes its URL",
            )
            .help("leave it out, and let git's credential helper sign in"));
        }
        let page = typed.split(['?', '#']).next().unwrap_or(typed).trim_end_matches('/');
        let github = |repository: &str| {
            format!("https://github.com/{}", repository.trim_end_matches(".git"))
        };
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        if let Some(found) = GITHUB.captures(page).or_else(|| RAW_FILE.captures(page)) {
            let url = github(&found[1]);
            return Ok(match found.get(2) {
                Some(rest) => Self::Link { url, rest: decoded(rest.as_str()) },
                None => Self::Repository { url, path: None },
            });
        }
        if let Some(found) = GITLAB.captures(page) {
            return Ok(Self::Link { url: found[1].to_owned(), rest: decoded(&found[2]) });
        }
        if GIT_URL.is_match(typed) {
            return Ok(Self::Repository { url: typed.to_owned(), path: None });
        }
        // `skills/typo` is a mistyped path, so GitHub is not asked.
        let starts_here = typed.split('/').next().is_some_and(|first| Path::new(first).exists());
        match SHORTHAND.captures(page).filter(|_| !starts_here) {
            Some(found) => {
                let path = found.get(2).map(|path| path.as_str().to_owned());
                Ok(Self::Repository { url: github(&found[1]), path })
            }
            None => Err(Error::new(format!("`{typed}` is not a git URL, and there is no such path")).help(
                "give a git URL, `owner/repo` on GitHub, a link to a skill's folder, or a local path",
            )),
        }
    }

    fn local(path: &Path, has_reference: bool) -> Result<Self> {
        let path = path.canonicalize().cannot("open", path)?;
        let is_main_file = path.is_file() && super::is_main_file(&path.to_string_lossy());
        let path = path.parent().filter(|_| is_main_file).unwrap_or(&path);
        let folder = path.parent().filter(|_| path.is_file());
        let repository = git2::Repository::discover(folder.unwrap_or(path)).ok();
        if let Some(address) = repository.and_then(|found| committed(&found, path, has_reference)) {
            return Ok(address);
        }
        if has_reference {
            return Err(Error::new("is not in a git repository, so it has no refs")
                .at(path)
                .help("leave out `--ref`"));
        }
        Ok(match folder.zip(path.file_name()) {
            Some((folder, name)) => {
                Self::File { folder: folder.into(), name: name.to_string_lossy().into() }
            }
            None => Self::Folder(path.into()),
        })
    }
}

/// `path` as a place in its repository, unless the user means files that differ from HEAD's.
fn committed(repository: &git2::Repository, path: &Path, has_reference: bool) -> Option<Address> {
    let top = repository.workdir().unwrap_or(repository.path()).canonicalize().ok()?;
    let inside = path.strip_prefix(&top).ok()?.to_str().filter(|inside| !inside.is_empty());
    if !has_reference && !repository.is_bare() {
        let head = repository.head().ok()?.peel_to_tree().ok()?;
        let mut options = git2::StatusOptions::new();
        if let Some(inside) = inside {
            head.get_path(Path::new(inside)).ok()?;
            options.pathspec(inside);
        }
        let changes = repository.statuses(Some(options.include_untracked(true))).ok()?;
        changes.is_empty().then_some(())?;
    }
    Some(Address::Repository { url: shown(&top), path: inside.map(str::to_owned) })
}

/// A folder as a claim records it: below `~`, which keeps the user's name out.
pub fn shown(folder: &Path) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    match home.and_then(|home| folder.strip_prefix(home).ok()) {
        Some(rest) => format!("~/{}", rest.display()),
        None => folder.display().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const URL: &str = "https://github.com/acme/kit";

    #[test]
    fn every_spelling_of_a_github_repository_is_one_url() {
        for typed in [
            "acme/kit",
            "github.com/acme/kit/",
            "https://www.github.com/acme/kit.git",
            "https://github.com/acme/kit?tab=readme#top",
        ] {
            assert_eq!(
                Address::remote(typed),
                Ok(Address::Repository { url: URL.into(), path: None })
            );
        }
        let path = Some("skills/tidy".into());
        assert_eq!(
            Address::remote("acme/kit/skills/tidy"),
            Ok(Address::Repository { url: URL.into(), path })
        );
    }

    #[test]
    fn a_link_keeps_its_ref_and_path() {
        for typed in [
            "https://github.com/acme/kit/tree/main/my%20skills/",
            "https://github.com/acme/kit/blob/main/my%20skills#L3",
            "https://raw.githubusercontent.com/acme/kit/refs/heads/main/my%20skills",
        ] {
            assert_eq!(
                Address::remote(typed),
                Ok(Address::Link { url: URL.into(), rest: "main/my skills".into() })
            );
        }
    }

    #[test]
    fn other_git_urls_stay_as_they_are() {
        for typed in
            ["git@example.com:acme/kit.git", "ssh://git@example.com/kit", "file:///srv/kit"]
        {
            assert_eq!(
                Address::remote(typed),
                Ok(Address::Repository { url: typed.into(), path: None })
            );
        }
    }

    #[test]
    fn options_remote_helpers_and_missing_paths_are_not_urls() {
        for typed in [
            "--upload-pack=x",
            "ext::sh -c x",
            "ssh://-oProxyCommand=x/y",
            "./missing",
            "src/missing",
            "",
        ] {
            assert!(Address::remote(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_token_in_a_url_is_refused_and_not_repeated() {
        let error = Address::remote("https://me:hunter2@example.com/kit").unwrap_err();
        assert!(!format!("{error:?}").contains("hunter2"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_address_panics_or_becomes_an_option(typed in "(https://github.com/a/b/tree/|ssh://|)[-a/%é2:@#. ]{0,12}") {
            if let Ok(Address::Repository { url, .. } | Address::Link { url, .. }) = Address::remote(&typed) {
                prop_assert!(!url.starts_with('-'));
            }
        }
    }
}
