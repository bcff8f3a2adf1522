//! The repository that is mined.

use std::path::PathBuf;

use git2::{Oid, Repository};

use super::candidates::Candidates;
use super::fix::Fix;
use crate::base::files;
use crate::base::git::Repo;
use crate::error::{Error, IoContext, Result};
use crate::format::skill::address::Address;
use crate::runner::workspace::source;

pub struct History {
    pub git: Repository,
    /// The address that it was fetched from, unless the user named a folder.
    pub url: Option<String>,
    pub folder: PathBuf,
    tip: Oid,
}

impl History {
    pub fn open(typed: &str) -> Result<Self> {
        let path = files::expand_home(typed);
        let (git, tip, url) = if path.exists() {
            let repo = Repo::open(&path)?;
            let empty =
                || Error::new("has no commits").at(&path).help("name a repository with a history");
            let tip = repo.head()?.ok_or_else(empty)?.id();
            (repo.git, tip, None)
        } else {
            let (Address::Repository { url, .. } | Address::Link { url, .. }) =
                Address::parse(typed, false)?
            else {
                return Err(Error::new(format!("`{typed}` is not a repository"))
                    .help("give a folder or a git URL"));
            };
            let (git, tip) = source::fetch_history(&url)?;
            (git, tip, Some(url))
        };
        let top = git.workdir().unwrap_or(git.path());
        Ok(Self { folder: top.canonicalize().cannot("open", top)?, git, url, tip })
    }

    /// The commits that change both code and tests, newest first.
    pub fn fixes(&self) -> Result<impl Iterator<Item = Result<Fix>>> {
        let fix_of = |id: Result<Oid>| Fix::of(&self.git, &self.git.find_commit(id?)?);
        Ok(Candidates::search(self.git.path(), self.tip)?
            .filter_map(move |id| fix_of(id).transpose()))
    }
}
