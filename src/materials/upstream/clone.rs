//! One commit of a repository, fetched with the `git` program, which knows the user's proxies and
//! credentials. Nothing is checked out, so no hook, filter or submodule of it ever runs.

use std::path::Path;
use std::process::{Command, Stdio};

use git2::{Repository, RepositoryInitOptions};
use tempfile::TempDir;

use super::listing::Listing;
use crate::base::files;
use crate::base::interrupt;
use crate::error::{Error, IoContext, Result};

const PROTOCOLS: &str = "https:http:ssh:git:file";
/// Git sets these inside a hook, where they would point the fetch at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_SHALLOW_FILE",
];

/// Fetches the commit that a claim records.
pub fn pinned(url: &str, commit: &str) -> Result<Listing> {
    if commit.len() != 40 || !is_commit_id(commit) {
        return Err(Error::new(format!("`{commit}` is not a full commit id, so it pins nothing"))
            .help("write all 40 hex digits, as `sugarpill audit` does"));
    }
    at(url, Some(commit))
}

/// Fetches a branch, a tag or a commit; or else the default branch.
pub fn at(url: &str, reference: Option<&str>) -> Result<Listing> {
    let wanted = reference.unwrap_or("HEAD");
    let missing = || match reference {
        Some(name) => Error::new(format!("{url} has no branch, tag or commit `{name}`"))
            .help("list its refs with `git ls-remote`; a commit may have been removed"),
        None => Error::new(format!("{url} is empty, or has no default branch"))
            .help("name a branch with `--ref`"),
    };
    if wanted.starts_with(['-', '+'])
        || !git2::Reference::is_valid_name(&format!("refs/heads/{wanted}"))
    {
        return Err(missing());
    }
    let store = Store::new(url)?;
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
    let revision = match store
        .git(&[&fetch[..], &["--depth=1"]].concat(), &[&format!("{wanted}:refs/wanted")])?
    {
        Ok(_) => "refs/wanted",
        Err(_) => {
            let mut everything = vec!["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"];
            let references = store.references()?;
            if references.is_empty()
                || !(reference.is_none()
                    || is_commit_id(wanted)
                    || references.iter().any(|name| name == wanted))
            {
                return Err(missing());
            }
            // Not every server gives a shallow copy, or a commit by its id; none by a short id.
            everything.extend(
                references.iter().any(|name| name == "HEAD").then_some("HEAD:refs/default"),
            );
            store.git(&fetch, &everything)?.map_err(|cause| unreachable(url, &cause))?;
            reference.unwrap_or("refs/default")
        }
    };
    let repository = Repository::open_bare(store.folder.path())?;
    let commit = repository.revparse_single(revision).and_then(|found| found.peel_to_commit());
    let commit = commit.map_err(|_| missing())?.id();
    Listing::of_commit(repository, commit, store.folder)
}

/// Divides the end of a link, such as `release/2/skills/tidy`, into its ref and its path.
pub fn split_link(url: &str, rest: &str) -> Result<(String, Option<String>)> {
    let starts_it = |name: &String| Path::new(rest).starts_with(name);
    let longest =
        Store::new(url)?.references()?.into_iter().filter(starts_it).max_by_key(String::len);
    let reference = longest.unwrap_or_else(|| rest.split('/').next().unwrap_or(rest).to_owned());
    let path = rest.get(reference.len() + 1..).map(str::to_owned);
    Ok((reference, path))
}

fn is_commit_id(text: &str) -> bool {
    (4..=40).contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// An empty bare repository to fetch into.
struct Store<'a> {
    url: &'a str,
    folder: TempDir,
}

impl<'a> Store<'a> {
    fn new(url: &'a str) -> Result<Self> {
        let folder = tempfile::tempdir().cannot("create a folder in", std::env::temp_dir())?;
        Repository::init_opts(
            &folder,
            RepositoryInitOptions::new().bare(true).external_template(false),
        )?;
        Ok(Self { url, folder })
    }

    /// The short names of its branches and tags, and `HEAD`.
    fn references(&self) -> Result<Vec<String>> {
        let listed = self.git(&["ls-remote"], &["HEAD", "refs/heads/*", "refs/tags/*"])?;
        let listed = listed.map_err(|cause| unreachable(self.url, &cause))?;
        let names = listed.lines().filter_map(|line| line.split('\t').nth(1));
        Ok(names.filter_map(|name| name.splitn(3, '/').last()).map(str::to_owned).collect())
    }

    /// Runs git, and returns its output or its error text.
    fn git(&self, command: &[&str], refs: &[&str]) -> Result<Result<String, String>> {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "maintenance.auto=false",
            "-c",
            "gc.auto=0",
        ]);
        git.args(command).arg("--").arg(files::expand_home(self.url)).args(refs);
        git.env("GIT_DIR", self.folder.path()).env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
        // GitHub answers a misspelt repository by asking for a password.
        git.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
        for variable in REPOSITORY_VARIABLES {
            git.env_remove(variable);
        }
        let ended = git.output().map_err(|cause| {
            Error::new(format!("cannot start git: {cause}")).help("install git, and put it on PATH")
        })?;
        if interrupt::requested() {
            return Err(interrupt::error());
        }
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ok(if ended.status.success() { Ok(text(&ended.stdout)) } else { Err(text(&ended.stderr)) })
    }
}

fn unreachable(url: &str, complaint: &str) -> Error {
    let cause = match complaint.lines().next().unwrap_or("git gave no reason") {
        _ if complaint.contains("terminal prompts disabled") => "it does not exist, or is private",
        first => first.trim_start_matches("fatal: "),
    };
    Error::new(format!("cannot fetch {url}: {cause}"))
        .help("check the URL's spelling, and that `git ls-remote` can read it without asking for a password")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_divided_after_a_branch_name_that_holds_a_slash() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::init_bare(&folder).unwrap();
        let tree =
            repository.find_tree(repository.treebuilder(None).unwrap().write().unwrap()).unwrap();
        let author = git2::Signature::now("Test", "test@example.com").unwrap();
        repository
            .commit(Some("refs/heads/release/2"), &author, &author, "Start", &tree, &[])
            .unwrap();
        let split = |rest| split_link(folder.path().to_str().unwrap(), rest).unwrap();

        assert_eq!(
            split("release/2/skills/tidy"),
            ("release/2".into(), Some("skills/tidy".into()))
        );
        assert_eq!(split("release/2"), ("release/2".into(), None));
        assert_eq!(split("0a46fd3/tidy"), ("0a46fd3".into(), Some("tidy".into())));
    }
}
