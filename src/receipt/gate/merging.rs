//! When the base got a study, and what merging would do to the study.

use super::{Review, StudyCheck};
use crate::base::files::Digest;
use crate::base::text::count;
use crate::error::Result;
use crate::format::collection::LOGS;
use crate::format::log::{Archive, RECORD, storage};
use crate::format::study::{Lock, StudyName};
use crate::format::versions::Version;
use crate::history::order::{Commit, Objects};
use crate::receipt::verify::{self, Finding, Promise, Receipt, TaskDigests};

/// When the base got a study. Each is `None` if it has not yet.
pub struct Merged {
    pub lock: Option<Commit>,
    pub first_run: Option<Commit>,
    pub all_runs: Option<Commit>,
}

impl Review<'_> {
    /// Whether this very lock is on the base. One that only passed through an earlier commit was
    /// never checked or reviewed.
    pub(super) fn holds(&self, objects: &mut Objects, lock: &Lock) -> Result<bool> {
        Ok(self.lock_at(objects, Some(self.base.tip), &lock.study)? == Some(lock.digest))
    }

    fn lock_at(
        &self,
        objects: &mut Objects,
        commit: Option<Commit>,
        study: &StudyName,
    ) -> Result<Option<Digest>> {
        let Some(commit) = commit else { return Ok(None) };
        Ok(self.history.file(objects, commit, &study.lock_file())?.map(Digest::of))
    }

    pub(super) fn tasks_at(&self, commit: Option<Commit>, suite: &str) -> Result<TaskDigests> {
        let Some(commit) = commit else { return Ok(TaskDigests::new()) };
        Ok(verify::task_digests(
            &self.history.folder(self.repo, commit, suite)?.unwrap_or_default(),
        ))
    }

    pub(super) fn merged(&self, receipt: &Receipt, lock: &Lock) -> Result<Merged> {
        let objects = &mut Objects::new(self.repo)?;
        let runs = self.history.runs(objects, &lock.study, |_| true)?;
        let earliest = |commits: Vec<Commit>| {
            commits.into_iter().filter_map(|commit| self.base.merged(self.history, commit)).min()
        };
        let arrivals = runs
            .runs
            .values()
            .map(|versions| earliest(versions.iter().map(|version| version.commit).collect()));
        let arrivals: Vec<Option<Commit>> = arrivals.collect();
        let complete = receipt.runs.uncommitted == 0 && arrivals.iter().all(Option::is_some);
        let is_held = self.holds(objects, lock)?;
        Ok(Merged {
            lock: earliest(self.history.registrations(objects, &lock.study, lock.digest)?)
                .filter(|_| is_held),
            first_run: arrivals.iter().flatten().copied().min(),
            all_runs: arrivals.iter().flatten().copied().max().filter(|_| complete),
        })
    }

    /// The merged runs of a withdrawn study that the change edits or deletes.
    pub(super) fn erased_runs(
        &self,
        receipt: &Receipt,
        objects: &mut Objects,
    ) -> Result<Vec<Finding>> {
        let runs = self.history.runs(objects, &receipt.study, |_| true)?;
        let folder = receipt.study.logs_folder();
        let mut erased = Vec::new();
        for (fork, id) in
            self.base.forks.iter().flat_map(|fork| runs.runs.keys().map(move |id| (*fork, id)))
        {
            let path = format!("{folder}/{id}/{RECORD}");
            let is_blanked = receipt
                .withdrawal
                .as_ref()
                .is_some_and(|record| record.blanked.contains_key(&path));
            let merged = self.record_at(objects, fork, &receipt.study, id)?;
            if merged.is_some()
                && !is_blanked
                && merged != storage::read(self.collection, &self.collection.path(&path)).ok()
            {
                let fault = Promise::Runs.finding(
                    "this merged run was changed or deleted, and a withdrawn study keeps its runs",
                );
                erased.push(
                    fault
                        .at(path)
                        .help("restore it; to take out a leak, use `sugarpill withdraw --file`"),
                );
            }
        }
        Ok(erased)
    }

    /// A run's record as a commit has it, in its tree or in its archive.
    fn record_at(
        &self,
        objects: &mut Objects,
        commit: Commit,
        study: &StudyName,
        run: &str,
    ) -> Result<Option<Vec<u8>>> {
        let inside = format!("{run}/{RECORD}");
        let path = format!("{}/{inside}", study.logs_folder());
        let in_tree = self.history.file(objects, commit, &path)?;
        let archive = self.history.file(objects, commit, &Archive::file(study))?;
        let archived =
            || Archive::parse(&archive?).ok()?.bytes(self.repo, LOGS, inside.as_ref()).ok()?;
        Ok(in_tree.or_else(archived))
    }

    /// Refuses to archive logs that only the change's own commits hold, since a squash drops those.
    pub(super) fn archived_early(&self, study: &StudyName) -> Option<Finding> {
        let archive = Archive::read(self.collection, study).ok()??;
        let mut commits = self.history.commits_with(study, &archive);
        let fault = Promise::Runs.finding("this change archives logs that the base never had");
        let help = "undo that commit, and run `sugarpill report --archive` after the merge";
        (!commits.any(|commit| self.base.has(self.history, commit)))
            .then(|| fault.at(Archive::file(study)).help(help))
    }

    /// What the base has done to the study since the change left it.
    pub(super) fn outdated_by_base(&self, lock: &Lock, objects: &Objects) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if self.history.retirement(objects, &lock.study, |_| true)?.is_some() {
            findings.push(Promise::Receipt.finding("the base has withdrawn this study"));
        }
        let Some(suite) = &lock.suite.path else { return Ok(findings) };
        let (tip, fork) =
            (self.tasks_at(Some(self.base.tip), suite)?, self.tasks_at(self.base.fork(), suite)?);
        for task in &lock.suite.tasks {
            let now = tip.get(&task.name);
            if now != fork.get(&task.name) && now != Some(&task.digest) {
                let change = Promise::Registration
                    .finding("the base has changed this task since the study was registered");
                findings.push(change.at(format!("{suite}/{}", task.name)));
            }
        }
        Ok(findings)
    }

    pub(super) fn order_of_merging(
        &self,
        check: &mut StudyCheck,
        lock: &Lock,
        merged: &Merged,
        objects: &mut Objects,
    ) -> Result<()> {
        // A change that only restores the lock of merged runs is a repair.
        let is_repair = merged.all_runs.is_some() && check.receipt.runs.logged > 0;
        if merged.lock.is_some() || is_repair {
            return Ok(());
        }
        let study = &lock.study;
        let runs = check.receipt.runs.logged;
        if !lock.version.is_current() {
            let fault = format!(
                "this is a version {} lock that the base does not have, and a new one must be \
                 of version {}",
                lock.version,
                Version::CURRENT
            );
            let help = format!(
                "register the claim with this release; if it has runs, first run \
                 `sugarpill withdraw {study}`, and give the new study another name"
            );
            let fault = Promise::Registration.finding(fault).at(study.lock_file());
            check.blocking.push(fault.help(help));
        }
        let base_has_moved = self.lock_at(objects, Some(self.base.tip), study)?
            != self.lock_at(objects, self.base.fork(), study)?;
        if merged.first_run.is_some() || (base_has_moved && runs > 0) {
            let fault =
                Promise::Registration.finding("the base has another registration of this name");
            let help = "merge the base into this branch, and register yours under another name";
            check.blocking.push(fault.at(study.lock_file()).help(help));
        }
        let together =
            format!("this change brings both the registration and {}", count(runs, "run"));
        if runs > 0 && self.policy.require.registration_first {
            let fault = format!(
                "{together}, and the policy demands a registration that is merged before its runs"
            );
            let help = "open a pull request with the registration alone, and run the study once that is merged";
            check.blocking.push(Promise::Policy.finding(fault).at(study.lock_file()).help(help));
        } else if runs > 0 && !check.receipt.signatures.are_all_by(&self.policy.runners) {
            let hidden = format!("{together}, so a squash merge would hide their order");
            if self.base_squashes()? {
                let fault = format!("{hidden}, and the base's pull requests are squashed");
                let commit =
                    check.receipt.commits.registered.map(|it| self.history.graph.short(it));
                let help = format!(
                    "merge the registration first, in a pull request from `git branch register-{study} \
                     {}`, then merge the base into this branch. Runs that a listed runner signs \
                     survive a squash",
                    commit.as_deref().unwrap_or("COMMIT")
                );
                check.blocking.push(Promise::Order.finding(fault).at(study.lock_file()).help(help));
            } else {
                let help = "merge it with a merge commit or a rebase";
                check.receipt.warnings.push(Promise::Order.finding(hidden).help(help));
            }
        }
        Ok(())
    }
}
