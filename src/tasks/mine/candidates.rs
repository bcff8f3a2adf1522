//! Finds the commits that change both code and tests, newest first.
//!
//! It reads `git log`, which passes over unchanged folders. libgit2 reads every folder of every commit.

use std::io::{BufRead, BufReader, Split};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use git2::Oid;

use super::paths::Part;
use crate::base::interrupt;
use crate::error::{Error, IoContext, Result};

pub struct Candidates {
    git: Child,
    /// A commit's id after a `/`, with which no path starts, and then each path that it changes.
    fields: Split<BufReader<ChildStdout>>,
}

impl Candidates {
    pub fn search(git_folder: &Path, tip: Oid) -> Result<Self> {
        let mut git = Command::new("git")
            .args(["-c", "log.showSignature=false", "-c", "core.deltaBaseCacheLimit=16m"])
            .args(["log", "--no-merges", "--no-renames", "--name-only", "-z", "--format=/%H"])
            .args([&tip.to_string(), "--"])
            .env("GIT_DIR", git_folder)
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_FLUSH", "0")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|cause| {
                Error::new(format!("cannot start git: {cause}"))
                    .help("install git, and put it on PATH")
            })?;
        let output = git.stdout.take().expect("its output is piped");
        Ok(Self { git, fields: BufReader::new(output).split(0) })
    }

    fn find_next(&mut self) -> Result<Option<Oid>> {
        let mut commit = None;
        let mut has_code = false;
        let mut has_tests = false;
        for field in &mut self.fields {
            let field = field.cannot("read the output of", "git")?;
            let field = String::from_utf8_lossy(field.trim_ascii_start());
            if let Some(id) = field.strip_prefix('/') {
                commit = Some(Oid::from_str(id)?);
                has_code = false;
                has_tests = false;
            } else if commit.is_some() {
                let part = Part::of(&field);
                has_code |= part == Part::Code;
                has_tests |= part == Part::Test;
                if has_code && has_tests {
                    return Ok(commit);
                }
            }
        }
        match self.git.wait().cannot("wait for", "git")? {
            status if status.success() => Ok(None),
            _ if interrupt::requested() => Err(interrupt::error()),
            _ => {
                Err(Error::new("git cannot read the whole history")
                    .help("see what `git fsck` says"))
            }
        }
    }
}

impl Iterator for Candidates {
    type Item = Result<Oid>;

    fn next(&mut self) -> Option<Self::Item> {
        self.find_next().transpose()
    }
}

impl Drop for Candidates {
    fn drop(&mut self) {
        let _ = self.git.kill();
        let _ = self.git.wait();
    }
}
