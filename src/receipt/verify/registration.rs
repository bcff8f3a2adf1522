//! Checks that the claim, the lock and the arms' folders are what `register` would have committed.

use std::collections::{BTreeSet, HashSet};

use super::study::Check;
use super::{Finding, Promise};
use crate::base::files::{self, Digest, Tree};
use crate::error::Result;
use crate::format::study::lock::{Folders, LockedArm, LockedFolder, Origin};
use crate::format::study::terms::SkillSource;
use crate::format::study::wordings::wordings_of;
use crate::format::study::{Lock, Preregistration, arms_of};
use crate::format::trial::Role;
use crate::rule::decision;

impl Check<'_> {
    /// Checks the registration, and returns the arms' folders that are here and intact.
    pub fn registration(&mut self) -> Folders {
        if let Err(error) = self.claim() {
            self.fail(Promise::Registration, error);
        }
        for fault in irregularities(self.lock) {
            self.fault(irregular(self.lock, &fault).help(self.undo()));
        }
        let (mut folders, mut seen) = (Folders::new(), HashSet::new());
        for locked in
            self.lock.folders().filter(|folder| !folder.withheld && seen.insert(&folder.path))
        {
            match self.folder(locked) {
                Ok(files) => folders.extend(files.map(|files| (locked.path.clone(), files))),
                Err(error) => self.fail(Promise::Registration, error),
            }
        }
        if self.lock.folders().any(|folder| folder.withheld)
            && self.verifier.options.fetch.is_none()
        {
            let gap = Promise::Registration.finding("the skill's licence keeps it and its placebos out of the collection, so they are known by digest alone");
            self.receipt
                .unchecked
                .push(gap.help("add `--fetch` to get the skill from its source and compare"));
        }
        folders
    }

    fn undo(&self) -> String {
        match self.committed.first().is_some() || !self.logs.runs.is_empty() {
            true => {
                format!("restore the registered files with `git restore`; or {}", self.start_over())
            }
            false => format!(
                "there is no run yet, so run `sugarpill register {}` again",
                self.lock.study
            ),
        }
    }

    fn claim(&mut self) -> Result<()> {
        let (lock, file) = (self.lock, self.lock.study.claim_file());
        let path = self.collection.path(&file);
        let (fault, at) = match path.exists().then(|| files::read(&path)).transpose()? {
            None => ("the claim was deleted", file),
            Some(bytes) if Digest::of(&bytes) != lock.preregistration => {
                ("the claim changed after it was registered", file)
            }
            Some(bytes)
                if Preregistration::parse_in(lock.version, &path, &bytes)?.terms_in(lock)
                    != lock.terms =>
            {
                ("the lock's terms are not those of its claim", lock.study.lock_file())
            }
            Some(_) => return Ok(()),
        };
        self.fault(Promise::Registration.finding(fault).at(at).help(self.undo()));
        Ok(())
    }

    fn folder(&mut self, locked: &LockedFolder) -> Result<Option<Tree>> {
        let path = self.collection.path_inside(&locked.path)?;
        let files =
            if path.is_dir() { locked.restore(Tree::read(&path)?) } else { Tree::default() };
        if files.digest() == locked.digest {
            return Ok(Some(files));
        }
        let what =
            match self.lock.arms.iter().find(|arm| arm.folders().any(|(_, own)| own == locked)) {
                Some(arm) if arm.role == Role::On => "the registered skill".to_owned(),
                Some(arm) if arm.role == Role::Placebo => format!("the placebo `{}`", arm.name),
                Some(arm) => format!("the arm `{}`", arm.name),
                None => "a background skill".to_owned(),
            };
        let now = files.file_digests();
        let names: BTreeSet<_> = locked
            .files
            .keys()
            .chain(now.keys())
            .filter(|name| locked.files.get(*name) != now.get(*name))
            .collect();
        let changes = names.into_iter().map(|name| {
            let how = match (locked.files.contains_key(name), now.contains_key(name)) {
                (false, _) => "added",
                (_, false) => "deleted",
                _ => "edited",
            };
            Promise::Registration
                .finding(format!("{what} changed after it was registered: this file was {how}"))
                .at(format!("{}/{name}", locked.path))
        });
        let mut changes: Vec<_> = changes.collect();
        if changes.is_empty() {
            changes.push(
                Promise::Registration
                    .finding(format!("{what} does not have the digest in the lock"))
                    .at(&locked.path),
            );
        }
        for change in changes {
            self.fault(change.help(self.undo()));
        }
        Ok(None)
    }
}

pub fn irregular(lock: &Lock, fault: &str) -> Finding {
    Promise::Registration
        .finding(format!("this lock is not as `register` writes it: {fault}"))
        .at(lock.study.lock_file())
}

/// Where a lock departs from what its own terms imply. Anyone can write a lock by hand.
fn irregularities(lock: &Lock) -> Vec<String> {
    let terms = &lock.terms;
    let mut faults: Vec<String> = lock
        .arms
        .iter()
        .filter(|arm| !is_regular(lock, arm))
        .map(|arm| format!("the arm `{}` is not what the claim gives", arm.name))
        .collect();
    let due = arms_of(terms).into_iter().map(|(name, _)| name);
    faults.extend(
        due.filter(|name| lock.arm(name).is_none())
            .map(|name| format!("the arm `{name}` is missing")),
    );

    let arms: HashSet<_> = lock.arms.iter().map(|arm| &arm.name).collect();
    let tasks: HashSet<_> = lock.suite.tasks.iter().map(|task| &task.name).collect();
    let earlier: HashSet<_> = lock.earlier_attempts.iter().collect();
    let may_withhold = matches!(&terms.skill, SkillSource::Audit(source) if !source.may_copy);
    let own = |folder: &LockedFolder| {
        [lock.study.copies_folder(), lock.study.placebos_folder()]
            .iter()
            .any(|own| folder.path.starts_with(&format!("{own}/")))
    };
    let checks = [
        (
            arms.len() == lock.arms.len() && tasks.len() == lock.suite.tasks.len(),
            "an arm or a task is listed twice",
        ),
        (
            lock.background.len() == terms.background.len(),
            "its background skills are not the claim's",
        ),
        (
            decision::is_as_derived(lock),
            "its looks and their levels are not those that its terms give",
        ),
        (lock.folders().all(own), "an arm's folder is not the study's own"),
        (
            may_withhold || lock.folders().all(|folder| !folder.withheld),
            "it withholds text that no licence keeps back",
        ),
        (
            lock.attempt as usize == earlier.len() + 1,
            "its attempt number is not one more than the earlier attempts that it lists",
        ),
        (
            terms
                .prices
                .iter()
                .all(|(model, price)| lock.prices.get(model).is_none_or(|locked| locked == price)),
            "its prices are not the claim's",
        ),
    ];
    faults
        .extend(checks.into_iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault.to_owned()));
    faults
}

fn is_regular(lock: &Lock, arm: &LockedArm) -> bool {
    let wordings = match lock.version.rule.deals_texts() {
        true => 1,
        false => wordings_of(&arm.name, &lock.terms.placebos, lock.version),
    };
    if 1 + arm.wordings.len() != wordings {
        return false;
    }
    let given = arms_of(&lock.terms).into_iter().find(|(name, _)| *name == arm.name);
    let (role, origin) = match given.map(|(_, role)| role) {
        Some(Role::Off) => (Role::Off, Origin::Nothing),
        Some(Role::On) => (Role::On, Origin::Skill),
        Some(Role::Placebo) => (Role::Placebo, Origin::Generated),
        Some(role) => return arm.role == role,
        None if lock.terms.runs_placebo(&arm.name) => (Role::Placebo, Origin::Author),
        None => return false,
    };
    // The arms that decide must differ in nothing but their text.
    arm.role == role
        && arm.origin == origin
        && arm.delivery.is_none()
        && arm.folder.is_some() == (role != Role::Off)
}
