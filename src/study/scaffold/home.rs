//! The collection that `new`, `try`, `test` and `audit` work in, which may not exist yet.

use std::path::Path;

use super::{Claim, InitOptions};
use crate::base::files::{self, Digest, Tree};
use crate::base::git::Repo;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::{Collection, LocalState, POLICY, PREREGISTRATIONS};
use crate::format::policy::Policy;
use crate::format::study::{Preregistration, StudyName};

const AUDITS_FOLDER: &str = "sugarpill-audits";

/// Where a command works when the user is in no collection.
#[derive(Clone, Copy)]
pub enum Fallback {
    /// It does not.
    None,
    /// In the current folder if that is empty, and else in a new one.
    NewRepository,
}

pub struct Home {
    pub collection: Collection,
    /// The default one, while there is no collection.
    pub policy: Policy,
    /// Whether the collection has yet to be made.
    pub is_new: bool,
    /// Whether the user works in the collection's repository, and so knows what lies outside it.
    pub(super) is_current: bool,
}

impl Home {
    /// Finds the collection. Nothing is written.
    pub fn find(fallback: Fallback) -> Result<Self> {
        let here = Path::new(".").canonicalize().cannot("find", ".")?;
        match (Collection::around(&here)?, fallback) {
            (Some(collection), _) => Self::of(collection, true),
            (None, Fallback::None) => Self::of(Collection::find()?, true),
            (None, Fallback::NewRepository) => Self::of(audits_collection(&here)?, false),
        }
    }

    pub fn of_collection(collection: Collection) -> Result<Self> {
        let is_current = !collection.is_personal();
        Self::of(collection, is_current)
    }

    fn of(collection: Collection, is_current: bool) -> Result<Self> {
        let is_new = !collection.path(POLICY).is_file();
        let policy = if is_new { Policy::default() } else { collection.policy()?.clone() };
        Ok(Self { collection, policy, is_new, is_current })
    }

    /// Makes the collection, if there is none.
    pub fn create(&self) -> Result<()> {
        let root = self.collection.root();
        if !self.is_new {
            return Ok(());
        }
        if !root.join(".git").exists() {
            Repo::create(root)?;
        }
        super::init(root, InitOptions::default()).map(drop)
    }

    /// Writes a claim with its folders. If the claim is refused, nothing is written.
    pub fn write(&self, study: &StudyName, claim: &Claim) -> Result<Preregistration> {
        let collection = &self.collection;
        let parsed = claim.parse()?;
        for (path, files) in &claim.folders {
            files.replace(&collection.path(path))?;
        }
        collection.guard(PREREGISTRATIONS)?;
        files::write_atomically(&collection.path(study.claim_file()), &parsed.bytes)?;
        Ok(parsed)
    }

    /// Like [`Home::write`], for a claim that a later command may replace until the user edits it.
    pub fn write_replaceable(&self, study: &StudyName, claim: &Claim) -> Result<()> {
        let digest = self.write(study, claim)?.digest();
        let mark = self.collection.local_state(LocalState::Scaffolded)?.join(study.as_str());
        files::write_atomically(&mark, digest.to_string())
    }

    /// Whether a claim is still as [`Home::write_replaceable`] wrote it.
    pub fn is_replaceable(&self, study: &StudyName) -> bool {
        let marks = self.collection.local_path(LocalState::Scaffolded);
        let mark = files::read_text(&marks.join(study.as_str()));
        let held = files::read(&self.collection.path(study.claim_file()));
        mark.is_ok_and(|mark| held.is_ok_and(|held| mark == Digest::of(held).to_string()))
    }
}

fn audits_collection(here: &Path) -> Result<Collection> {
    let root = if is_unused(here) { here.to_owned() } else { here.join(AUDITS_FOLDER) };
    if !root.exists() {
        return Ok(Collection::planned(root));
    }
    if !root.join(POLICY).is_file() && !is_unused(&root) {
        return Err(Error::new("is in use, and is not a collection")
            .at(root)
            .help("run the audit in an empty folder, or in a collection"));
    }
    Collection::at(&root)
}

/// Whether a folder is empty, or a repository with no files.
fn is_unused(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|entries| {
        entries.flatten().all(|entry| Tree::is_litter(&entry.file_name().to_string_lossy()))
    })
}
