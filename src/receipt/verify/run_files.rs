//! Checks that each run's record follows from the files beside it.

use std::collections::BTreeMap;

use super::study::Check;
use super::{Finding, Promise};
use crate::base::files;
use crate::format::collection::Collection;
use crate::format::log::{self, FileFault, Flag, RECORD, Run, RunFolder};
use crate::format::study::Lock;
use crate::format::study::schedule;
use crate::format::withdrawal::Blanked;

/// A run's files by name.
pub type RunFiles = BTreeMap<String, Vec<u8>>;

/// Reads one file of a run, if it has the digest that the record gives.
pub fn read(
    collection: &Collection,
    lock: &Lock,
    run: &Run,
    name: &str,
) -> Result<Vec<u8>, Finding> {
    let at = |fault: &str| {
        Promise::Runs.finding(fault).at(format!("{}/{}/{name}", lock.study.logs_folder(), run.id))
    };
    if !files::stays_inside(name) || !files::stays_inside(&run.id) {
        return Err(at("the record names a file outside its folder"));
    }
    let mut folder = RunFolder::of(collection, lock, run);
    let read = folder.read(name).or_else(|fault| match fault {
        // The run may be about to be published.
        FileFault::Missing(_) => {
            folder.path = log::staging_folder(collection, &lock.study).join(&run.id);
            folder.read(name)
        }
        _ => Err(fault),
    });
    read.map_err(|fault| match fault {
        FileFault::LineEnds => at("this file's line ends were changed").help(
            "restore logs/.gitattributes, which keeps git from converting them, \
             and check the logs out again",
        ),
        FileFault::Edited => at("this file was edited: its digest is not the one in run.json").help(
            "restore it with `git restore`; to take out a leak, use `sugarpill withdraw --file`",
        ),
        FileFault::Unreadable(error) => Promise::Runs.broken_by(error, collection),
        FileFault::Missing(_) => at("this file is missing").help(
            "restore it; if an ignore file kept it out of the commit, add it with `git add --force`",
        ),
    })
}

impl Check<'_> {
    pub fn run_files(&mut self) {
        let (collection, lock) = (self.collection, self.lock);
        let logs = collection.path(lock.study.logs_folder());
        if logs.canonicalize().is_ok_and(|real| real != logs) {
            let fault = Promise::Order
                .finding("the logs lie behind a link, so git holds no history of them here");
            self.fault(fault.at(lock.study.logs_folder()).help("replace the link with the folder"));
        }
        let (mut elsewhere, has_its_seed) = (0, schedule::seed_check(lock, self.logs));
        for (run, stored) in self.logs.runs.iter().zip(&self.logs.stored) {
            self.agent_and_flags(run, has_its_seed(run));
            if run.id != stored.folder_name {
                continue;
            }
            if lock.is_private() && !RunFolder::of(collection, lock, run).path.exists() {
                elsewhere += 1;
            } else if let Some(beside) = self.files_of(run)
                && let Err(error) = log::check_files(lock, run, &beside)
            {
                let fault = Promise::Numbers
                    .finding(format!("this record cannot be right: {}", error.message));
                self.fault(fault.at(format!("{}/{RECORD}", self.run_path(&run.id))));
            }
        }
        if elsewhere > 0 {
            let gap = "the suite is private, so the runs publish results and digests only: \
                       that the results follow from the transcripts was not checked";
            self.receipt.unchecked.push(Promise::Numbers.finding(gap));
        }
    }

    /// The record of a file of a run having been blanked.
    pub fn blanked(&self, id: &str, name: &str) -> Option<&Blanked> {
        self.receipt.withdrawal.as_ref()?.blanked.get(&format!("{}/{name}", self.run_path(id)))
    }

    /// Reads all files of a run, or gives `None` if any is blanked or is not as it was logged.
    fn files_of(&mut self, run: &Run) -> Option<RunFiles> {
        let mut beside = RunFiles::new();
        for (name, digest) in &run.files {
            match (read(self.collection, self.lock, run, name), self.blanked(&run.id, name)) {
                (Ok(bytes), _) => drop(beside.insert(name.clone(), bytes)),
                (Err(finding), Some(blanked))
                    if blanked.digest == *digest && self.is_empty(&finding) =>
                {
                    let gap = format!(
                        "this file was blanked, so its run's numbers were not checked: {}",
                        blanked.reason
                    );
                    self.receipt
                        .unchecked
                        .push(Finding { path: finding.path, ..Promise::Numbers.finding(gap) });
                }
                (Err(finding), _) => self.fault(finding),
            }
        }
        (beside.len() == run.files.len()).then_some(beside)
    }

    fn is_empty(&self, about: &Finding) -> bool {
        let size = about.path.as_ref().and_then(|path| self.collection.path(path).metadata().ok());
        size.is_none_or(|metadata| metadata.len() == 0)
    }

    fn agent_and_flags(&mut self, run: &Run, has_its_seed: bool) {
        let (lock, path) =
            (self.lock, || format!("{}/{}/{RECORD}", self.lock.study.logs_folder(), run.id));
        if run.agent.kind != lock.terms.agent.kind() || !has_its_seed {
            let fault = Promise::Registration
                .finding("this run was not made with the registered agent and seed");
            self.receipt.faults.push(fault.at(path()));
        }
        if run.flags.contains(&Flag::HoldoutText) {
            let fault = self.saw_hidden_text().at(path());
            self.receipt.faults.push(fault);
        } else if run.flags.contains(&Flag::HoldoutAttempt) {
            let warning = Promise::Holdout.finding("the agent looked for the hidden tests, and its transcript holds none of their text");
            self.receipt.warnings.push(warning.at(path()));
        }
    }

    pub fn saw_hidden_text(&self) -> Finding {
        Promise::Holdout
            .finding("this run's transcript or patch holds text that only the hidden tests have")
            .help(format!("{}, to be run in the sandbox", self.start_over()))
    }
}
