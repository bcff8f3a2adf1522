//! Fetching with the `git` program, which knows the user's proxies and credentials.
//!
//! Nothing is checked out, so no hook, filter or submodule of the other repository ever runs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use git2::{Repository, RepositoryInitOptions};

use crate::base::{files, interrupt};
use crate::error::{Error, Result};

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

/// Another repository, and a bare one of ours to fetch it into.
pub struct Remote {
    url: String,
    folder: PathBuf,
}

impl Remote {
    /// Makes `folder` a bare repository, unless it is one.
    pub fn new(url: &str, folder: &Path) -> Result<Self> {
        Repository::init_opts(
            folder,
            RepositoryInitOptions::new().bare(true).external_template(false),
        )?;
        Ok(Self { url: url.to_owned(), folder: folder.to_owned() })
    }

    pub fn open(&self) -> Result<Repository> {
        Ok(Repository::open_bare(&self.folder)?)
    }

    /// The inner error is git's refusal.
    pub fn fetch(&self, flags: &[&str], refs: &[&str]) -> Result<Result<String>> {
        self.git(
            &[&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"], flags].concat(),
            refs,
        )
    }

    /// The short names of its branches and tags, and `HEAD`.
    pub fn references(&self) -> Result<Vec<String>> {
        let listed = self.git(&["ls-remote"], &["HEAD", "refs/heads/*", "refs/tags/*"])??;
        let names = listed.lines().filter_map(|line| line.split('\t').nth(1));
        Ok(names.filter_map(|name| name.splitn(3, '/').last()).map(str::to_owned).collect())
    }

    /// Whether it can be read over the network with no credential. A yes is remembered.
    pub fn is_public(&self) -> Result<bool> {
        let mark = self.folder.join("public");
        let Some((_, rest)) = self
            .url
            .split_once("://")
            .filter(|(scheme, _)| ["https", "http", "git"].contains(scheme))
        else {
            return Ok(false);
        };
        if mark.exists() {
            return Ok(true);
        } else if rest.split('/').next().is_some_and(|host| host.contains('@')) {
            return Ok(false);
        }
        // With no settings and no home, git has no helper, header, `.netrc` or rewritten URL.
        let mut git = Command::new("git");
        git.env("HOME", &self.folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for variable in ["GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"]
        {
            git.env_remove(variable);
        }
        let is_public = self.run(git, &["ls-remote"], &["HEAD"])?.is_ok();
        if is_public {
            files::write_atomically(&mark, "")?;
        }
        Ok(is_public)
    }

    fn git(&self, command: &[&str], refs: &[&str]) -> Result<Result<String>> {
        self.run(Command::new("git"), command, refs)
    }

    fn run(&self, mut git: Command, command: &[&str], refs: &[&str]) -> Result<Result<String>> {
        git.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "maintenance.auto=false",
            "-c",
            "gc.auto=0",
        ]);
        git.args(command).arg("--").arg(files::expand_home(&self.url)).args(refs);
        git.env("GIT_DIR", &self.folder).env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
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
        Ok(if ended.status.success() {
            Ok(text(&ended.stdout))
        } else {
            Err(self.unreachable(&text(&ended.stderr)))
        })
    }

    fn unreachable(&self, complaint: &str) -> Error {
        let cause = match complaint.lines().next().unwrap_or("git gave no reason") {
            _ if complaint.contains("terminal prompts disabled") => {
                "it does not exist, or is private"
            }
            first => first.trim_start_matches("fatal: "),
        };
        Error::new(format!("cannot fetch {}: {cause}", self.url))
            .help("check the URL's spelling, and that `git ls-remote` can read it without asking for a password")
    }
}
