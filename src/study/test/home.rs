//! The collection that `test` works in, which may not exist yet.

use std::path::Path;

use crate::base::files::{self, Entry, Tree};
use crate::base::git::Repo;
use crate::base::text;
use crate::error::{IoContext, Result};
use crate::format::collection::{Collection, HOLDOUT, RECEIPTS};
use crate::format::policy::{Mode, Policy};
use crate::format::task::Suite;
use crate::receipt::survey::Survey;
use crate::study::scaffold::{self, InitOptions};

pub struct Home {
    pub collection: Collection,
    pub policy: Policy,
    /// `None` while there is no collection.
    pub survey: Option<Survey>,
}

impl Home {
    /// The collection that the user is in, or else the one to make at the top of their repository.
    pub fn find() -> Result<Self> {
        if let Ok(collection) = Collection::find() {
            let (policy, survey) = (collection.policy()?.clone(), Some(Survey::of(&collection)?));
            return Ok(Self { collection, policy, survey });
        }
        let here = std::env::current_dir().cannot("find", ".")?;
        let collection = Collection::at(Repo::open(&here)?.top())?;
        Ok(Self { collection, policy: Policy::default(), survey: None })
    }

    /// Makes the collection if there is none, and says whether it did. No workflow is installed.
    pub fn create(&self) -> Result<bool> {
        if self.survey.is_none() {
            let options = InitOptions {
                mode: Some(Mode::New),
                without_workflows: true,
                ..InitOptions::default()
            };
            scaffold::init(self.collection.root(), options)?;
        }
        Ok(self.survey.is_none())
    }
}

/// Commits published files, each given as its path, its present bytes and its new ones. A README that
/// holds uncommitted work of the user's is left out.
pub fn commit_pages<'a>(
    collection: &Collection,
    pages: impl Iterator<Item = (&'a Path, Option<&'a [u8]>, &'a [u8])>,
    message: &str,
) -> Result<()> {
    let (repo, mut files) = (collection.repo()?, Tree::default());
    for (path, old, new) in pages {
        let Some(name) = path.strip_prefix(collection.root()).ok().and_then(Path::to_str) else {
            continue;
        };
        let committed = repo.head()?.map(|head| repo.file(&head, name)).transpose()?.flatten();
        if Path::new(name).starts_with(RECEIPTS) || old == committed.as_deref() {
            files.insert(name, Entry::file(new));
        }
    }
    if files.is_empty() { Ok(()) } else { repo.commit(&files, &[], message).map(drop) }
}

/// The suite that is plainly meant for a skill: the one of its name, or the only one there is.
pub(super) fn evident_suite(collection: &Collection, skill: &str) -> Option<String> {
    let named = format!("{HOLDOUT}/{}", text::slug(skill));
    let is_suite = |path: &String| Suite::read(&collection.path(path)).is_ok();
    if is_suite(&named) {
        return Some(named);
    }
    let held = files::names_in(&collection.path(HOLDOUT)).ok()?;
    let held = held.iter().map(|name| format!("{HOLDOUT}/{name}"));
    let mut suites = held.chain(["tasks".into()]).filter(is_suite);
    suites.next().filter(|_| suites.next().is_none())
}
