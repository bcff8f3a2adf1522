//! Checks in the commit graph that the lock came first, and that no committed run was later changed.

use std::collections::{BTreeMap, HashSet};

use super::study::Check;
use super::{Finding, Promise};
use crate::base::files::Digest;
use crate::base::text::count;
use crate::error::{Error, Result};
use crate::format::log::{JOURNAL, RECORD, storage};
use crate::history::order::{Commit, Version};

/// How runs can fail to follow their lock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Disorder {
    LockChanged,
    Together,
    RunsFirst,
}

impl Check<'_> {
    pub fn order(&mut self) -> Result<()> {
        let (history, study) = (self.history, &self.lock.study);
        let mut registrations = history.registrations(&self.objects, study, self.lock.digest)?;
        registrations.retain(|commit| history.is_in_head(*commit));
        self.receipt.commits.registered = registrations.first().copied();

        let mut disorders: BTreeMap<Disorder, (Commit, usize)> = BTreeMap::new();
        let squashed = self.signed_squashes(&registrations)?;
        for versions in self.committed.runs.values() {
            let firsts = self.firsts(versions.iter().map(|version| (version.commit, ())).collect());
            // One line of history is proof enough, so merging the original branch repairs a squash.
            if !firsts.iter().any(|(run, ())| {
                squashed.contains(run)
                    || registrations.iter().any(|lock| history.graph.is_before(*lock, *run))
            }) {
                let commit = firsts[0].0;
                disorders.entry(self.disorder(commit, &registrations)).or_insert((commit, 0)).1 +=
                    1;
            }
        }
        // A shallow clone's first commit holds all that was cut off.
        if self.repo.git.is_shallow() {
            disorders.clear();
        }
        for (disorder, (commit, runs)) in &disorders {
            self.fault(self.explain(*disorder, *commit, *runs).at(study.lock_file()));
        }

        let uncommitted = self
            .logs
            .stored
            .iter()
            .filter(|run| !self.committed.runs.contains_key(&run.folder_name));
        self.receipt.runs.uncommitted = uncommitted.count();
        if disorders.is_empty() && (self.receipt.runs.uncommitted > 0 || registrations.is_empty()) {
            let held =
                history.head.map(|head| history.file(&mut self.objects, head, &study.lock_file()));
            if held.transpose()?.flatten().map(Digest::of) != Some(self.lock.digest) {
                let help = if self.logs.runs.is_empty() {
                    format!("run `sugarpill register {study}`")
                } else {
                    format!("restore the committed lock; or {}", self.start_over())
                };
                let fault = Promise::Order.finding(
                    "this lock is not the one in HEAD, so it was not registered before the runs",
                );
                self.fault(fault.at(study.lock_file()).help(help));
            }
        }
        Ok(())
    }

    /// The registrations that may also bring runs, because listed runners signed them all. A runner
    /// signs only once the lock is committed. The policy of that commit counts as well as today's, so
    /// that replacing a key voids no receipt.
    fn signed_squashes(&mut self, registrations: &[Commit]) -> Result<Vec<Commit>> {
        let mut proved = Vec::new();
        for commit in registrations.iter().filter(|_| !self.receipt.signatures.signers.is_empty()) {
            let then = self.history.policy_at(&mut self.objects, *commit)?;
            let mut runners = then.map(|policy| policy.runners).unwrap_or_default();
            runners.extend_from_slice(&self.verifier.policy.runners);
            proved.extend(self.receipt.signatures.are_all_by(&runners).then_some(*commit));
        }
        Ok(proved)
    }

    /// The versions that no other one precedes. There are several only where branches met.
    fn firsts<T>(&self, mut versions: Vec<(Commit, T)>) -> Vec<(Commit, T)> {
        let mut kept: Vec<Commit> = Vec::new();
        versions.retain(|(commit, _)| {
            let first = !kept.iter().any(|earlier| self.history.graph.reaches(*commit, *earlier));
            kept.extend(first.then_some(*commit));
            first
        });
        versions
    }

    fn disorder(&self, run: Commit, registrations: &[Commit]) -> Disorder {
        let locks = &self.history.of(&self.lock.study).locks;
        if locks.iter().any(|lock| self.history.graph.is_before(lock.commit, run)) {
            Disorder::LockChanged
        } else if registrations.contains(&run) {
            Disorder::Together
        } else {
            Disorder::RunsFirst
        }
    }

    fn explain(&self, disorder: Disorder, commit: Commit, runs: usize) -> Finding {
        let (commit, runs, start_over) =
            (self.history.graph.short(commit), count(runs, "run"), self.start_over());
        let (fault, help) = match disorder {
            Disorder::LockChanged => (
                format!(
                    "the lock changed after its study began: {runs}, from commit {commit} on, followed another lock"
                ),
                format!("restore the registered lock and files; or {start_over}"),
            ),
            Disorder::Together => (
                format!(
                    "the lock and {runs} came in the same commit, {commit}, which hides their order, as a squash merge does"
                ),
                format!(
                    "if the original branch is still there, bring its history back with \
                     `git merge -s ours BRANCH`; or {start_over}. Where pull requests are squashed, \
                     merge each registration before its runs, or have a listed runner sign them"
                ),
            ),
            Disorder::RunsFirst => (
                format!(
                    "the registration does not come before its runs: commit {commit} has {runs} without it"
                ),
                format!("a claim counts only if it is committed before any run: {start_over}"),
            ),
        };
        Promise::Order.finding(fault).help(help)
    }

    /// Reports `record_faults`, and every run or journal line that was committed and has changed since.
    pub fn completeness(&mut self, record_faults: Vec<Error>) -> Result<()> {
        let deleted = self.deleted_runs();
        for error in record_faults {
            let finding = Promise::Runs.broken_by(error, self.collection);
            if !finding.path.as_ref().is_some_and(|path| deleted.contains(path)) {
                self.fault(finding);
            }
        }
        // A committed journal pins every record by digest, which spares reading each from git.
        let pinned = self.journals()? && !self.verifier.options.thorough;
        for (run, stored) in self.logs.runs.iter().zip(&self.logs.stored) {
            let versions =
                self.committed.runs.get(&stored.folder_name).map_or(&[][..], Vec::as_slice);
            if versions.len() > usize::from(pinned) {
                self.compare_record(&stored.folder_name, stored.record, versions)?;
            }
            if let Some(latest) = versions
                .last()
                .filter(|_| self.verifier.options.thorough && !self.lock.is_private())
            {
                let listing = self.objects.listing(Some(latest.id))?;
                let ignored = |name: &String| {
                    listing.get(name).is_none() && self.blanked(&stored.folder_name, name).is_none()
                };
                self.receipt.runs.uncommitted += usize::from(run.files.keys().any(ignored));
            }
        }
        Ok(())
    }

    fn deleted_runs(&mut self) -> HashSet<String> {
        let readable: HashSet<&str> =
            self.logs.stored.iter().map(|run| run.folder_name.as_str()).collect();
        let gone = |id: &str| {
            let record = || self.collection.path(self.run_path(id)).join(RECORD);
            !readable.contains(id) && storage::has(self.collection, &record()) != Ok(true)
        };
        let deleted: Vec<_> = self.committed.runs.iter().filter(|(id, _)| gone(id)).collect();
        let verb = if deleted.len() == 1 { "is" } else { "are" };
        let fault = format!(
            "{} {verb} missing: committed, then deleted",
            count(deleted.len(), "planned run")
        );
        for (id, versions) in &deleted {
            let help = self.restore(versions[0].commit);
            self.fault(Promise::Runs.finding(&fault).at(self.run_path(id)).help(help));
        }
        deleted.iter().map(|(id, _)| self.run_path(id)).collect()
    }

    fn restore(&self, commit: Commit) -> String {
        format!(
            "run `git restore --source {} PATH`; or {}",
            self.history.graph.short(commit),
            self.start_over()
        )
    }

    fn compare_record(&mut self, id: &str, now: Digest, versions: &[Version]) -> Result<()> {
        let mut records = Vec::new();
        for version in versions {
            let listing = self.objects.listing(Some(version.id))?;
            records.extend(
                listing
                    .get(RECORD)
                    .filter(|item| !item.is_folder)
                    .map(|item| (version.commit, item.id)),
            );
        }
        for (commit, record) in self.firsts(records) {
            if Digest::of(self.objects.bytes(record)?) != now {
                let fault = Promise::Runs
                    .finding("this run was edited or rolled again after it was committed");
                self.fault(
                    fault.at(format!("{}/{RECORD}", self.run_path(id))).help(self.restore(commit)),
                );
                break;
            }
        }
        Ok(())
    }

    /// Checks that each journal has only grown, and tells whether all of them are committed.
    fn journals(&mut self) -> Result<bool> {
        let workers = &self.logs.journal.workers;
        let mut whole = 0;
        for (name, versions) in &self.committed.journals {
            let (mut commit, mut longest) = (versions[0].commit, Vec::new());
            for version in versions {
                let bytes = self.objects.bytes(version.id)?;
                // Any other version is a rewrite, which is a fault only while it stands.
                if bytes.starts_with(&longest) {
                    (commit, longest) = (version.commit, bytes);
                }
            }
            let lines: Vec<_> = longest
                .split_inclusive(|byte| *byte == b'\n')
                .filter_map(|line| line.strip_suffix(b"\n"))
                .collect();
            let now = workers
                .iter()
                .find(|worker| worker.file_name == *name)
                .map(|worker| &worker.digests);
            // Each line holds the digest of the one before, so the last stands for all.
            let last = lines.last().map(Digest::of);
            if last.is_some() && now.and_then(|now| now.get(lines.len() - 1)) != last.as_ref() {
                let fault = Promise::Runs.finding(
                    "this journal was deleted, cut short or rewritten after it was committed",
                );
                self.fault(
                    fault
                        .at(self.run_path(&format!("{JOURNAL}/{name}")))
                        .help(self.restore(commit)),
                );
            } else {
                whole += usize::from(now.is_some_and(|now| now.len() == lines.len()));
            }
        }
        Ok(whole == workers.len())
    }
}
