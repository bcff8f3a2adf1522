//! The checks of one study, in order.

use super::receipt::Conduct;
use super::signatures::Signatures;
use super::{Finding, Promise, Receipt, Verifier, archive};
use crate::base::git::Repo;
use crate::base::text::count;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::log::{Archive, Logs};
use crate::format::study::{Lock, StudyName};
use crate::format::withdrawal::Withdrawal;
use crate::history::order::{self, History, Objects, RunHistory};
use crate::receipt::verdict;
use crate::rule::decision::Decision;

/// One study while it is checked. Each promise has its methods in a file of its own.
pub struct Check<'a> {
    pub verifier: &'a Verifier<'a>,
    pub collection: &'a Collection,
    pub history: &'a History,
    pub repo: &'a Repo,
    pub objects: Objects<'a>,
    pub lock: &'a Lock,
    pub logs: &'a Logs,
    pub committed: &'a RunHistory,
    pub receipt: &'a mut Receipt,
}

/// Checks one study, apart from its attempts. Its faults are in the receipt; an error means that
/// git could not be read.
pub fn check(verifier: &Verifier, repo: &Repo, study: &StudyName) -> Result<Receipt> {
    let Verifier { collection, history, .. } = *verifier;
    let (mut receipt, mut objects) = (Receipt::new(study), Objects::new(repo)?);
    let committed = history.runs(&mut objects, study, |commit| history.is_in_head(commit))?;
    (receipt.commits.first_run, receipt.commits.last_run) = (committed.first(), committed.last());
    let has_runs = committed.first().is_some() || order::has_runs_now(collection, study)?;
    read_withdrawal(&mut receipt, collection, history, &objects)?;
    receipt.is_archived = Archive::exists(collection, study);
    match (Lock::read(collection, study), archive::fault(collection, repo, history, study)?) {
        (Err(error), _) => receipt.faults.push(without_lock(error, collection, history, study)),
        (Ok(lock), Some(fault)) => {
            let registrations = history.registrations(&objects, study, lock.digest)?;
            receipt.commits.registered = registrations.first().copied();
            receipt.faults.push(fault);
            receipt.lock = Some(lock);
        }
        (Ok(lock), None) => {
            let (logs, faults) = Logs::read_with_faults(collection, &lock)
                .unwrap_or_else(|error| (Logs::default(), vec![error]));
            receipt.runs = Conduct::of(&logs.runs);
            receipt.signatures = Signatures::of(&logs, &verifier.policy.runners);
            Check {
                verifier,
                collection,
                history,
                repo,
                objects,
                lock: &lock,
                logs: &logs,
                committed: &committed,
                receipt: &mut receipt,
            }
            .all(faults)?;
            receipt.lock = Some(lock);
        }
    }
    receipt.conclude(has_runs);
    Ok(receipt)
}

fn read_withdrawal(
    receipt: &mut Receipt,
    collection: &Collection,
    history: &History,
    objects: &Objects,
) -> Result<()> {
    match Withdrawal::read(collection, &receipt.study) {
        Ok(withdrawal) => receipt.withdrawal = withdrawal,
        Err(error) => receipt.faults.push(Promise::Registration.broken_by(error, collection)),
    }
    let retired =
        history.retirement(objects, &receipt.study, |commit| history.is_in_head(commit))?;
    receipt.commits.withdrawn = retired.map(|(commit, _)| commit);
    if receipt.retirement().is_none()
        && let Some(commit) = receipt.commits.withdrawn
    {
        let (file, commit) = (Withdrawal::file(&receipt.study), history.graph.short(commit));
        let fault = Promise::Registration.finding(
            "the study was withdrawn, which is permanent, and the record of it was removed",
        );
        receipt
            .faults
            .push(fault.help(format!("run `git restore --source {commit} {file}`")).at(file));
    }
    Ok(())
}

fn without_lock(
    error: Error,
    collection: &Collection,
    history: &History,
    study: &StudyName,
) -> Finding {
    if collection.path(study.lock_file()).exists() {
        return Promise::Registration.broken_by(error, collection);
    }
    let finding = if history.of(study).locks.iter().any(|lock| history.is_in_head(lock.commit)) {
        Promise::Runs
            .finding("the study was deleted after it had runs, and rejections are published like admissions")
            .help(format!("restore its files from the history; to retire it in the open, run `sugarpill withdraw {study}`"))
    } else {
        Promise::Order.finding("there are runs, but the study was never registered").help(format!(
            "run `sugarpill withdraw {study}`, and register a new study before running it"
        ))
    };
    finding.at(study.lock_file())
}

impl Check<'_> {
    fn all(mut self, record_faults: Vec<Error>) -> Result<()> {
        let copies = self.registration();
        self.order()?;
        self.completeness(record_faults)?;
        self.run_files();
        self.staleness()?;
        self.update()?;
        let options = self.verifier.options;
        if options.thorough && self.receipt.faults.is_empty() && self.receipt.retirement().is_none()
        {
            let tasks = self.registered_tasks()?;
            self.check_thoroughly(copies, tasks.as_deref())?;
            if let (Some(tasks), Some(regrader)) = (tasks, &options.regrader) {
                self.regrade(regrader.as_ref(), &tasks)?;
            }
        }
        if self.receipt.faults.is_empty()
            && let Err(error) = self.verdict()
        {
            self.fail(Promise::Numbers, error);
        }
        Ok(())
    }

    fn verdict(&mut self) -> Result<()> {
        let (lock, runs) = (self.lock, &self.logs.runs);
        let verdict = verdict::of_study(lock, runs)?;
        if verdict.decision == Decision::Incomplete
            && !runs.is_empty()
            && verdict.crash.is_none()
            && self.receipt.retirement().is_none()
        {
            let (graded, due) = (verdict.runs.graded, verdict.runs.due);
            let fault = if graded < due {
                format!(
                    "the study stands at {graded} of {}, where no look allows a stop",
                    count(due, "due run")
                )
            } else {
                verdict.explanations.join(" ")
            };
            let help = format!(
                "go on with `sugarpill run {0}`, or retire it with `sugarpill withdraw {0}`",
                lock.study
            );
            self.receipt.warnings.push(Promise::Runs.finding(fault).help(help));
        }
        let late = |id: &String| {
            Promise::Runs
                .finding("this run came after the study had stopped, and does not count")
                .at(self.run_path(id))
        };
        let late: Vec<_> = verdict.runs.past_stop.iter().map(late).collect();
        self.receipt.warnings.extend(late);
        self.receipt.verdict = Some(verdict);
        Ok(())
    }

    pub fn fault(&mut self, finding: Finding) {
        self.receipt.faults.push(finding);
    }

    pub fn fail(&mut self, promise: Promise, error: Error) {
        self.fault(promise.broken_by(error, self.collection));
    }

    /// A run's folder, relative to the collection.
    pub fn run_path(&self, id: &str) -> String {
        format!("{}/{id}", self.lock.study.logs_folder())
    }

    /// The advice for a fault that cannot be undone.
    pub fn start_over(&self) -> String {
        format!(
            "retire the study with `sugarpill withdraw {}`, and register a new one",
            self.lock.study
        )
    }
}
