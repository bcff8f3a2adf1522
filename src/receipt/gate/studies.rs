//! Checks the studies that a change touches, and those that tested its skills.

use std::collections::BTreeSet;

use serde::Serialize;

use super::changes::{Change, ChangeKind};
use super::labels::Labels;
use super::{Review, disclosures, policy_checks};
use crate::base::files::Digest;
use crate::error::Result;
use crate::format::collection::{EVIDENCE, guards_of};
use crate::format::study::{Lock, StudyName};
use crate::format::versions::Version;
use crate::history::order::Objects;
use crate::receipt::standing::{Label, TaskOwner};
use crate::receipt::verdict::Verdict;
use crate::receipt::verify::{self, Attempts, Finding, Options, Promise, Receipt, Standing};

#[derive(Debug, Serialize)]
pub struct StudyCheck {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// How it is published once it is merged.
    pub label: Label,
    /// Whose tasks it ran on.
    pub tasks: TaskOwner,
    #[serde(flatten)]
    pub attempts: Attempts,
    /// The verdict at its true attempt number.
    pub judged: Option<Verdict>,
    /// The parts of the study that rest on trust in the contributor.
    pub controlled: Vec<String>,
    /// Each term of its claim that is not the default, as `key: value`.
    pub terms: Vec<String>,
    /// Whether the base has all its runs.
    #[serde(skip)]
    pub is_merged: bool,
    /// Why it can let no skill in, whatever its verdict. These do not stop it from being merged.
    pub unmet: Vec<Finding>,
    /// Why it cannot be merged.
    pub blocking: Vec<Finding>,
}

impl Review<'_> {
    pub(super) fn studies(
        &self,
        changes: &[Change],
        warnings: &mut Vec<Finding>,
    ) -> Result<(Vec<StudyCheck>, Labels)> {
        let known = self.verifier.studies()?;
        let mut objects = Objects::new(self.repo)?;
        let all_touched = self.guards_changed(&mut objects)?;
        let digests: Vec<Digest> = changes.iter().map(|change| change.now.digest).collect();
        let of_edits =
            if known.is_empty() { BTreeSet::new() } else { self.studies_of_edits(changes)? };

        let mut merged = Vec::new();
        let mut new = Vec::new();
        let mut touched = BTreeSet::new();
        for study in &known {
            let is_touched = all_touched || self.touches(study);
            if !is_touched && digests.is_empty() {
                continue;
            }
            let lock = Lock::read(self.collection, study).ok();
            if is_touched
                || of_edits.contains(study)
                || lock.as_ref().is_some_and(|lock| digests.contains(&lock.skill.identity))
            {
                // An older lock is never new: it is refused, unless it restores one that the base lost.
                let is_stored = match &lock {
                    Some(lock) => !lock.version.is_current() || self.holds(&mut objects, lock)?,
                    None => false,
                };
                if is_stored { &mut merged } else { &mut new }.push(study.clone());
                touched.extend(is_touched.then_some(study));
            }
        }
        for (study, past) in
            self.history.studies().filter(|(study, _)| known.binary_search(study).is_err())
        {
            if self.touches(study)
                && past.locks.iter().any(|lock| self.base.has(self.history, lock.commit))
            {
                let warning = "this change removes a registration that has no runs here. If it \
                               was run elsewhere, that attempt goes uncounted";
                warnings.push(Promise::Attempts.finding(warning).at(study.lock_file()));
            }
        }
        let as_new = Options { thorough: true, as_new: true, ..Options::default() };
        let mut receipts = self.verifier.receipts_for(self, &merged)?;
        receipts.extend(self.verifier.with_options(&as_new).receipts_for(self, &new)?);
        receipts.sort_by(|a, b| a.study.cmp(&b.study));
        let labels = self.labels(&receipts, changes, &known)?;
        let check = |receipt: Receipt| {
            let is_touched = touched.contains(&receipt.study);
            let mut check = self.study_alone(receipt, &labels, is_touched, &mut objects)?;
            let basis = self.unmet_basis(&check, &labels, &mut objects)?;
            check.unmet.extend(basis);
            if check.label.lets_in() && !check.is_merged && !check.unmet.is_empty() {
                check.label = Label::NotShown;
            }
            Ok(check)
        };
        let checks = receipts.into_iter().map(check).collect::<Result<_>>()?;
        Ok((checks, labels))
    }

    /// The studies that tested an edited skill, as it was or as it is but for some of its prose, and
    /// those that tested a new one but for its upkeep.
    fn studies_of_edits(&self, changes: &[Change]) -> Result<BTreeSet<StudyName>> {
        let mut studies = BTreeSet::new();
        for change in changes.iter().filter(|change| change.kind != ChangeKind::Moved) {
            let is_edit = change.kind == ChangeKind::Changed;
            for gated in change.before.iter().filter(|_| is_edit).chain([&change.now]) {
                let Ok(skill) = &gated.skill else { continue };
                let has_tested = |lock: &Lock| match is_edit {
                    true => self.is_edit_of(lock, gated),
                    false => verify::is_as_tested(lock, self.collection, skill),
                };
                let attempts = self.verifier.attempts()?.at(skill, Version::CURRENT).into_iter();
                studies.extend(attempts.filter(|it| has_tested(&it.lock)).map(|it| it.study));
            }
        }
        Ok(studies)
    }

    /// Whether a commit of the change has any file of the study, or no commit at all has.
    fn touches(&self, study: &StudyName) -> bool {
        let commits = &self.history.of(study).touched;
        commits.is_empty() || commits.iter().any(|commit| !self.base.has(self.history, *commit))
    }

    /// Whether the change edits an evidence folder's `.gitattributes`, which could alter any study.
    fn guards_changed(&self, objects: &mut Objects) -> Result<bool> {
        let Some((head, fork)) = self.history.head.zip(self.base.fork()) else {
            return Ok(true);
        };
        for path in EVIDENCE.map(|folder| format!("{folder}/{}", guards_of(folder)[0].0)) {
            let before = self.history.file(objects, fork, &path)?;
            if before.is_some() && before != self.history.file(objects, head, &path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Checks a study, but not the studies that it may rest on.
    pub(super) fn study_alone(
        &self,
        receipt: Receipt,
        labels: &Labels,
        is_touched: bool,
        objects: &mut Objects,
    ) -> Result<StudyCheck> {
        let surveyed = labels.of_study(&receipt.study);
        let tasks = surveyed.map_or(TaskOwner::Author, |it| it.tasks);
        let mut check = StudyCheck {
            label: surveyed.map_or_else(|| Label::of(&receipt, self.policy, tasks), |it| it.label),
            tasks,
            attempts: receipt.attempts.clone(),
            judged: receipt.verdict.clone(),
            controlled: Vec::new(),
            terms: Vec::new(),
            is_merged: false,
            unmet: Vec::new(),
            blocking: Vec::new(),
            receipt,
        };
        if check.receipt.standing == Standing::Withdrawn {
            check.blocking = self.erased_runs(&check.receipt, objects)?;
        } else if is_touched {
            check.blocking = check.receipt.faults.clone();
        }
        check.blocking.extend(self.archived_early(&check.receipt.study).filter(|_| is_touched));
        let Some(lock) = check.receipt.lock.clone().filter(|_| check.receipt.faults.is_empty())
        else {
            return Ok(check);
        };
        let merged = self.merged(&check.receipt, &lock)?;
        let attempt = check.attempts.number;
        check.is_merged = merged.all_runs.is_some();
        check.terms = disclosures::chosen_terms(&lock.terms);
        if attempt != lock.attempt {
            check.judged = Some(verify::verdict_as(self.collection, &lock, attempt)?);
        }
        check.controlled = disclosures::list(self, &check.receipt, &lock, &merged)?;
        if check.receipt.standing != Standing::Withdrawn {
            check.unmet = [
                self.outdated_by_base(&lock, objects)?,
                self.unmet_demands(&check.receipt, attempt, &lock, &merged, self.base.tip)?,
            ]
            .concat();
            self.check_answers(&mut check, &lock)?;
            let warning =
                |text| Promise::Registration.finding(format!("`register` warned: {text}"));
            check.receipt.warnings.extend(lock.warnings.iter().map(warning));
            self.check_scripts(&mut check, &lock, &merged, objects)?;
            // Once merged, such runs would be published like any others.
            if check.receipt.runs.logged > 0 && merged.all_runs.is_none() {
                let refusal = self.unmet_origin(&check.receipt, &lock, &merged);
                check.blocking.extend(refusal.map(|it| policy_checks::finding(&it, &lock)));
            }
            self.order_of_merging(&mut check, &lock, &merged, objects)?;
        }
        Ok(check)
    }
}
