//! Does each verdict follow from the registered files and the raw logs?

mod archive;
mod attempts;
mod finding;
mod main_line;
mod order;
mod receipt;
mod registration;
mod regrade;
mod run_files;
mod signatures;
mod staleness;
mod study;
mod thorough;
mod update;

pub use attempts::{Attempts, Destination, admits_as, earlier_attempts, verdict_as};
pub use finding::{Finding, Promise};
pub use main_line::MainLine;
pub use receipt::{Receipt, Standing};
pub use regrade::{Regraded, Regrader};
pub use run_files::read as read_run_file;
pub use staleness::{
    Edited, TaskDigests, changed_tasks, edit_since, is_as_tested, registered_skill, task_digests,
    tested_skill,
};

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::base::files;
use crate::error::Result;
use crate::format::collection::{Collection, LOGS};
use crate::format::policy::Policy;
use crate::format::skill::Skill;
use crate::format::study::terms::Upstream;
use crate::format::study::{Lock, StudyName};
use crate::history::attempts::AttemptIndex;
use crate::history::order::{History, Objects, has_runs_now};

/// How much to check. By default only what is in the repository is used, and nothing is run.
#[derive(Clone, Default)]
pub struct Options {
    /// Also make the placebos again, lint them, and search each transcript for hidden text.
    pub thorough: bool,
    /// Hold the study to today's generator and lint, as if it had just been registered.
    pub as_new: bool,
    /// With `thorough`: how to get each audited skill from its source.
    pub fetch: Option<Fetch>,
    /// With `thorough`: what runs the hidden tests again on each logged patch.
    pub regrader: Option<Arc<dyn Regrader>>,
}

/// Gets an audited skill from its source.
pub type Fetch = fn(&Collection, &Upstream) -> Result<Skill>;

/// What the checks of all studies share.
#[derive(Clone)]
pub struct Verifier<'a> {
    collection: &'a Collection,
    history: &'a History,
    options: &'a Options,
    working_tree: Arc<staleness::WorkingTreeCache>,
    attempts: Arc<OnceLock<Result<AttemptIndex>>>,
    /// It names the signers, and says which admissions start a count of attempts again.
    policy: Arc<Policy>,
}

impl<'a> Verifier<'a> {
    pub fn new(collection: &'a Collection, history: &'a History, options: &'a Options) -> Self {
        // A broken policy is the gate's to report, and says nothing against a receipt.
        let policy = Arc::new(collection.policy().cloned().unwrap_or_default());
        Self {
            collection,
            history,
            options,
            working_tree: Arc::default(),
            attempts: Arc::default(),
            policy,
        }
    }

    /// A verifier that follows another policy than the working tree's.
    pub fn with_policy(self, policy: &Policy) -> Self {
        Self { policy: Arc::new(policy.clone()), ..self }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// HEAD's branch, under this verifier's policy.
    pub fn main_line(&self) -> Result<MainLine<'_>> {
        Ok(MainLine { repo: self.collection.repo()?, history: self.history, policy: &self.policy })
    }

    /// A verifier with other options, which shares what this one has read.
    pub fn with_options<'b>(&'b self, options: &'b Options) -> Verifier<'b> {
        Verifier { options, ..self.clone() }
    }

    /// The studies with a lock, logs or a withdrawal, and those whose runs were deleted.
    pub fn studies(&self) -> Result<Vec<StudyName>> {
        let (collection, history) = (self.collection, self.history);
        let mut names: BTreeSet<StudyName> = collection.studies()?.into_iter().collect();
        names.extend(
            files::names_in(&collection.path(LOGS))?.iter().filter_map(|name| name.parse().ok()),
        );
        names.extend(history.studies().map(|(name, _)| name.clone()));
        let repo = collection.repo()?;
        let (mut objects, mut studies) = (Objects::new(repo)?, Vec::new());
        for study in names {
            if collection.path(study.lock_file()).exists()
                || has_runs_now(collection, &study)?
                || history
                    .runs(&mut objects, &study, |commit| history.is_in_head(commit))?
                    .first()
                    .is_some()
            {
                studies.push(study);
            }
        }
        Ok(studies)
    }

    pub fn find(&self, typed: &str) -> Result<StudyName> {
        let studies = self.studies()?;
        let last = typed.trim_end_matches('/').rsplit('/').next();
        if let Some(study) = studies.iter().find(|study| Some(study.as_str()) == last) {
            return Ok(study.clone());
        }
        let study = self.collection.study(typed)?;
        if !studies.contains(&study) {
            Lock::read(self.collection, &study)?;
        }
        Ok(study)
    }

    pub fn receipts(&self, studies: &[StudyName]) -> Result<Vec<Receipt>> {
        self.receipts_for(&self.main_line()?, studies)
    }

    /// The receipts, with the attempts counted as they would be after a merge.
    pub fn receipts_for(
        &self,
        destination: &dyn Destination,
        studies: &[StudyName],
    ) -> Result<Vec<Receipt>> {
        self.counted(self.checked(studies)?, destination)
    }

    fn checked(&self, studies: &[StudyName]) -> Result<Vec<Receipt>> {
        let check = |study| study::check(self, self.collection.repo()?, study);
        // The attempts are read by one thread, so they are begun beside the checks.
        let attempts = || studies.is_empty() || self.attempts().is_ok();
        rayon::join(attempts, || studies.par_iter().map(check).collect()).1
    }
}
