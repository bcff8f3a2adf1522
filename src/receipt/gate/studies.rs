//! Checks the studies that a change touches, and those that tested its skills.

use std::collections::BTreeSet;

use serde::Serialize;

use super::changes::{Change, ChangeKind};
use super::{Context, disclosures, policy_checks};
use crate::base::files::Digest;
use crate::error::Result;
use crate::format::collection::{EVIDENCE, EVIDENCE_GUARDS};
use crate::format::study::{Lock, StudyName};
use crate::format::versions::Version;
use crate::history::order::Objects;
use crate::receipt::verdict::Verdict;
use crate::receipt::verify::{Finding, Options, Promise, Receipt, Standing, Verifier};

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
        let digests: Vec<Digest> = changes.iter().map(|change| change.now.digest).collect();
        let of_edits =
            if known.is_empty() { BTreeSet::new() } else { self.studies_of_edits(changes)? };

        let (mut merged, mut new, mut touched) = (Vec::new(), Vec::new(), BTreeSet::new());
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
                let on_base = lock.map(|lock| self.holds(&mut objects, &lock)).transpose()?;
                if on_base == Some(true) { &mut merged } else { &mut new }.push(study.clone());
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
        let mut receipts = [as_merged.receipts(&merged)?, as_new.receipts(&new)?].concat();
        receipts.sort_by(|a, b| a.study.cmp(&b.study));
        let check = |receipt: Receipt| {
            let is_touched = touched.contains(&receipt.study);
            let mut check = self.study_alone(receipt, is_touched, &mut objects)?;
            let basis = self.unmet_basis(&check, &mut objects)?;
            check.unmet.extend(basis);
            Ok(check)
        };
        receipts.into_iter().map(check).collect()
    }

    /// The studies that tested an edited skill, as it was or as it is but for some of its prose.
    fn studies_of_edits(&self, changes: &[Change]) -> Result<BTreeSet<StudyName>> {
        let is_edit = |change: &&Change| change.kind == ChangeKind::Changed;
        let mut studies = BTreeSet::new();
        for gated in changes
            .iter()
            .filter(is_edit)
            .flat_map(|change| change.before.iter().chain([&change.now]))
        {
            let Ok(skill) = &gated.skill else { continue };
            let attempts = self.attempts()?.at(skill, Version::CURRENT).into_iter();
            studies
                .extend(attempts.filter(|it| self.is_edit_of(&it.lock, gated)).map(|it| it.study));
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
        let (attributes, _) = EVIDENCE_GUARDS[0];
        for path in EVIDENCE.map(|folder| format!("{folder}/{attributes}")) {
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
        mut receipt: Receipt,
        is_touched: bool,
        objects: &mut Objects,
    ) -> Result<StudyCheck> {
        // `verify` named them by the change's own policy.
        receipt.signatures.name_signers(&self.policy.runners);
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
            terms: Vec::new(),
            is_merged: false,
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
        (check.is_merged, check.terms) =
            (merged.all_runs.is_some(), disclosures::chosen_terms(&lock.terms));
        self.recount(&mut check, &lock, &merged, objects)?;
        check.controlled = disclosures::list(self, &check.receipt, &lock, &merged)?;
        if check.receipt.standing != Standing::Withdrawn {
            check.unmet = [
                self.outdated_by_base(&lock, objects)?,
                self.unmet_demands(&check.receipt, check.attempt, &lock, &merged, self.base.tip)?,
            ]
            .concat();
            self.check_answers(&mut check, &lock)?;
            let warning =
                |text| Promise::Registration.finding(format!("`register` warned: {text}"));
            check.receipt.warnings.extend(lock.warnings.iter().map(warning));
            self.check_scripts(&mut check, &lock, &merged, objects)?;
            // Once merged, such runs would be published like any others.
            if check.receipt.runs.logged > 0 && merged.all_runs.is_none() {
                let refusal = self.unmet_origin(&check.receipt, &lock, &merged)?;
                check.blocking.extend(refusal.map(|it| policy_checks::finding(&it, &lock)));
            }
            self.order_of_merging(&mut check, &lock, &merged, objects)?;
        }
        Ok(check)
    }
}
