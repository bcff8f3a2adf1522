//! The studies that a change touches or leans on.

use std::collections::BTreeSet;

use serde::Serialize;

use super::changes::Change;
use super::{Context, control};
use crate::collection::{EVIDENCE, EVIDENCE_GUARDS};
use crate::error::Result;
use crate::files::Digest;
use crate::history::attempts::{Attempt, since_last_admission};
use crate::history::{Commit, Objects, RunHistory};
use crate::log::{Logs, RECORD};
use crate::study::{Lock, StudyName};
use crate::text::count;
use crate::verdict::{self, Verdict};
use crate::verify::{self, Finding, Options, Promise, Receipt, Standing, Verifier};

#[derive(Debug, Serialize)]
pub struct StudyCheck {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// The higher of the lock's number and the gate's own count.
    pub attempt: u32,
    pub earlier_attempts: Vec<StudyName>,
    /// The skill's other studies with runs: later ones, and those up to its last admission.
    pub other_studies: Vec<StudyName>,
    /// The verdict at `attempt`.
    pub judged: Option<Verdict>,
    /// What the contributor, and not the collection, had in hand.
    pub controlled: Vec<String>,
    /// Why it can let no skill in, whatever its verdict. These do not stop it from being merged.
    pub unmet: Vec<Finding>,
    /// Why it cannot be merged.
    pub blocking: Vec<Finding>,
}

/// When the base got a study. Each is `None` if it has not yet.
pub struct Merged {
    pub lock: Option<Commit>,
    pub first_run: Option<Commit>,
    pub all_runs: Option<Commit>,
}

impl Context<'_> {
    pub(super) fn studies(
        &self,
        changes: &[Change],
        warnings: &mut Vec<Finding>,
    ) -> Result<Vec<StudyCheck>> {
        let as_merged = Options { thorough: true, ..Options::default() };
        let as_new = Options { as_new: true, ..as_merged.clone() };
        let [as_merged, as_new] = [&as_merged, &as_new]
            .map(|options| Verifier::new(self.collection, self.history, options));
        let (known, mut objects) = (as_merged.studies()?, Objects::new(self.repo)?);
        let all_touched = self.guards_changed(&mut objects)?;
        let digests: Vec<Digest> = changes.iter().map(|change| change.shelved.digest).collect();

        let (mut merged, mut new, mut touched) = (Vec::new(), Vec::new(), BTreeSet::new());
        for study in &known {
            let is_touched = all_touched || self.touches(study);
            if !is_touched && digests.is_empty() {
                continue;
            }
            let lock = Lock::read(self.collection, study).ok();
            if is_touched
                || lock.as_ref().is_some_and(|lock| digests.contains(&lock.skill.identity))
            {
                let on_base =
                    lock.map(|lock| self.lock_merged(&objects, &lock)).transpose()?.flatten();
                if on_base.is_some() { &mut merged } else { &mut new }.push(study.clone());
                touched.extend(is_touched.then_some(study));
            }
        }
        for (study, past) in
            self.history.studies().filter(|(study, _)| known.binary_search(study).is_err())
        {
            if self.touches(study)
                && past.locks.iter().any(|lock| self.base.has(self.history, lock.commit))
            {
                let warning = "this change removes a registration that has no runs here. If it was run elsewhere, that attempt goes uncounted";
                warnings.push(Promise::Attempts.finding(warning).at(study.lock_file()));
            }
        }
        let mut receipts = [as_merged.receipts(&merged)?, as_new.receipts(&new)?].concat();
        receipts.sort_by(|a, b| a.study.cmp(&b.study));
        let check = |receipt: Receipt| {
            let is_touched = touched.contains(&receipt.study);
            self.study(receipt, is_touched, &mut objects)
        };
        receipts.into_iter().map(check).collect()
    }

    /// Whether a commit of the change has any file of the study, or no commit at all has.
    fn touches(&self, study: &StudyName) -> bool {
        let commits = &self.history.of(study).touched;
        commits.is_empty() || commits.iter().any(|commit| !self.base.has(self.history, *commit))
    }

    /// These files decide which bytes of every study a clone gets.
    fn guards_changed(&self, objects: &mut Objects) -> Result<bool> {
        let Some((head, fork)) = self.history.head.zip(self.base.forks.first()) else {
            return Ok(true);
        };
        let (attributes, _) = EVIDENCE_GUARDS[0];
        for path in EVIDENCE.map(|folder| format!("{folder}/{attributes}")) {
            let before = self.history.file(objects, *fork, &path)?;
            if before.is_some() && before != self.history.file(objects, head, &path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn lock_merged(&self, objects: &Objects, lock: &Lock) -> Result<Option<Commit>> {
        let registrations = self.history.registrations(objects, &lock.study, lock.digest)?;
        Ok(registrations
            .into_iter()
            .filter_map(|commit| self.base.merged(self.history, commit))
            .min())
    }

    fn merged(
        &self,
        objects: &Objects,
        receipt: &Receipt,
        lock: &Lock,
        runs: &RunHistory,
    ) -> Result<Merged> {
        let arrivals = runs.runs.values().map(|versions| {
            versions
                .iter()
                .filter_map(|version| self.base.merged(self.history, version.commit))
                .min()
        });
        let arrivals: Vec<Option<Commit>> = arrivals.collect();
        let complete = receipt.runs.uncommitted == 0 && arrivals.iter().all(Option::is_some);
        let arrived = || arrivals.iter().flatten().copied();
        Ok(Merged {
            lock: self.lock_merged(objects, lock)?,
            first_run: arrived().min(),
            all_runs: arrived().max().filter(|_| complete),
        })
    }

    fn study(
        &self,
        receipt: Receipt,
        is_touched: bool,
        objects: &mut Objects,
    ) -> Result<StudyCheck> {
        let mut check = StudyCheck {
            attempt: receipt.lock.as_ref().map_or(1, |lock| lock.attempt),
            earlier_attempts: receipt
                .lock
                .as_ref()
                .map(|lock| lock.earlier_attempts.clone())
                .unwrap_or_default(),
            other_studies: Vec::new(),
            judged: receipt.verdict.clone(),
            controlled: Vec::new(),
            unmet: Vec::new(),
            blocking: Vec::new(),
            receipt,
        };
        let runs = self.history.runs(objects, &check.receipt.study, |_| true)?;
        if check.receipt.standing == Standing::Withdrawn {
            check.blocking = self.erased_runs(&check.receipt, &runs, objects)?;
        } else if is_touched {
            check.blocking = check.receipt.faults.clone();
        }
        let Some(lock) = check.receipt.lock.clone().filter(|_| check.receipt.faults.is_empty())
        else {
            return Ok(check);
        };
        let merged = self.merged(objects, &check.receipt, &lock, &runs)?;
        self.recount(&mut check, &lock, &merged, objects)?;
        check.controlled = control::listed(self, &check.receipt, &lock, &merged)?;
        if check.receipt.standing != Standing::Withdrawn {
            check.unmet = [
                self.outdated_by_base(&lock, objects)?,
                self.unmet_demands(&check, &lock, &merged)?,
            ]
            .concat();
            self.order_of_merging(&mut check, &lock, &merged, objects)?;
        }
        Ok(check)
    }

    /// A withdrawal explains damage that the base already has, and is no licence for more.
    fn erased_runs(
        &self,
        receipt: &Receipt,
        runs: &RunHistory,
        objects: &mut Objects,
    ) -> Result<Vec<Finding>> {
        let (folder, mut erased) = (receipt.study.logs_folder(), Vec::new());
        for (fork, id) in
            self.base.forks.iter().flat_map(|fork| runs.runs.keys().map(move |id| (*fork, id)))
        {
            let path = format!("{folder}/{id}/{RECORD}");
            let is_blanked = receipt
                .withdrawal
                .as_ref()
                .is_some_and(|record| record.blanked.contains_key(&path));
            let merged = self.history.file(objects, fork, &path)?;
            if merged.is_some()
                && !is_blanked
                && merged != std::fs::read(self.collection.path(&path)).ok()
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

    /// A new receipt is counted against all that the base and the change hold. A merged one keeps
    /// the number that it had when it was merged, whether or not its skill came with it.
    fn recount(
        &self,
        check: &mut StudyCheck,
        lock: &Lock,
        merged: &Merged,
        objects: &Objects,
    ) -> Result<()> {
        let Some(skill) = verify::registered_skill(&check.receipt, self.collection) else {
            return Ok(());
        };
        let (graph, own) = (&self.history.graph, check.receipt.as_attempt());
        let mut others = Vec::new();
        for (attempt, other) in self.history.attempts_at(self.collection, self.repo, &skill)? {
            // Otherwise a sham study on easy terms would wipe the count.
            let admitted = attempt.admitted
                && self
                    .unmet_terms(&other, self.lock_merged(objects, &other)?.is_some())?
                    .is_empty();
            others.extend((attempt.study != lock.study).then_some(Attempt { admitted, ..attempt }));
        }
        let counts = |other: &&Attempt| {
            let was_there = merged
                .all_runs
                .is_none_or(|state| other.first_run.is_some_and(|run| graph.reaches(state, run)));
            // Two locks that each name the other excuse neither.
            let came_later = own
                .as_ref()
                .is_some_and(|own| other.follows(own, graph) && !own.follows(other, graph));
            was_there && !came_later
        };
        let earlier =
            since_last_admission(&others.iter().filter(counts).collect::<Vec<_>>(), graph);
        if earlier.len() >= lock.attempt as usize {
            (check.attempt, check.earlier_attempts) = (earlier.len() as u32 + 1, earlier);
            let stricter = Lock { attempt: check.attempt, ..lock.clone() };
            check.judged =
                Some(verdict::of_study(&stricter, &Logs::read(self.collection, lock)?.runs)?);
        }
        check.other_studies = others
            .into_iter()
            .map(|other| other.study)
            .filter(|study| !check.earlier_attempts.contains(study))
            .collect();
        Ok(())
    }

    /// What the base has done to the study since the change left it.
    fn outdated_by_base(&self, lock: &Lock, objects: &mut Objects) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if self.history.retirement(objects, &lock.study, |_| true)?.is_some() {
            findings.push(Promise::Receipt.finding("the base has withdrawn this study"));
        }
        let Some(suite) = &lock.suite.path else { return Ok(findings) };
        let mut version = |commit: Commit| objects.folder(self.history.graph[commit].root, suite);
        let (tip, fork) = (
            version(self.base.tip)?,
            self.base.forks.first().map(|fork| version(*fork)).transpose()?.flatten(),
        );
        if tip != fork {
            let digests = |id: Option<git2::Oid>| {
                Ok::<_, crate::error::Error>(verify::task_digests(
                    &id.map(|id| self.repo.tree(id)).transpose()?.unwrap_or_default(),
                ))
            };
            let (tip, fork) = (digests(tip)?, digests(fork)?);
            let changed = lock.suite.tasks.iter().filter(|task| {
                tip.get(&task.name) != fork.get(&task.name)
                    && tip.get(&task.name) != Some(&task.digest)
            });
            findings.extend(changed.map(|task| {
                Promise::Registration
                    .finding("the base has changed this task since the study was registered")
                    .at(format!("{suite}/{}", task.name))
            }));
        }
        Ok(findings)
    }

    fn order_of_merging(
        &self,
        check: &mut StudyCheck,
        lock: &Lock,
        merged: &Merged,
        objects: &mut Objects,
    ) -> Result<()> {
        let (study, runs) = (&lock.study, check.receipt.runs.logged);
        let at = |commit: Commit, objects: &mut Objects| {
            self.history
                .file(objects, commit, &study.lock_file())
                .map(|bytes| bytes.map(Digest::of))
        };
        let (tip, fork) = (
            at(self.base.tip, objects)?,
            self.base.forks.first().map(|fork| at(*fork, objects)).transpose()?.flatten(),
        );
        let base_has_runs = || {
            self.history
                .runs(&mut Objects::new(self.repo)?, study, |commit| {
                    self.base.has(self.history, commit)
                })
                .map(|runs| runs.first().is_some())
        };
        if tip != Some(lock.digest) && (base_has_runs()? || (tip != fork && runs > 0)) {
            let fault =
                Promise::Registration.finding("the base has another registration of this name");
            check.blocking.push(
                fault
                    .at(study.lock_file())
                    .help("merge the base into this branch, and register yours under another name"),
            );
        }
        if runs == 0 || merged.lock.is_some() {
            return Ok(());
        }
        let together =
            format!("this change brings both the registration and {}", count(runs, "run"));
        if self.policy.require.registration_first {
            let fault = Promise::Policy.finding(format!(
                "{together}, and the policy demands a registration that is merged before its runs"
            ));
            check.blocking.push(fault.at(study.lock_file()).help("open a pull request with the registration alone, and run the study once that is merged"));
        } else {
            let warning = Promise::Order
                .finding(format!("{together}, so a squash merge would hide their order"));
            check.receipt.warnings.push(warning.help("merge it with a merge commit or a rebase"));
        }
        Ok(())
    }
}
