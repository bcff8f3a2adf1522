//! A plugin, or a list of skills, that a study tested as one. Its receipt admits all of it or nothing.

use super::changes::{Change, ChangeKind};
use super::labels::Labels;
use super::{Review, Ruling, SkillCheck, StudyCheck};
use crate::error::Result;
use crate::format::study::Lock;
use crate::history::gated_skills::{GatedPlugin, GatedSkills};

impl Review<'_> {
    /// The locks of the studies that tested a plugin or a list.
    pub(super) fn plugin_locks(&self) -> Result<Vec<Lock>> {
        let studies = self.verifier.studies()?;
        let locks = studies.iter().filter_map(|study| Lock::read(self.collection, study).ok());
        Ok(locks.filter(|lock| lock.skill.plugin.is_some()).collect())
    }

    /// Rules on every change. The ruling on a plugin that may enter stands for its skills too.
    pub(super) fn rule_on_all(
        &self,
        changes: &[Change],
        studies: &[StudyCheck],
        labels: &Labels,
    ) -> Result<Vec<SkillCheck>> {
        let mut checks = Vec::new();
        let mut covered = Vec::new();
        for change in changes {
            let Some(members) = &change.members else { continue };
            let check = self.rule_on(change, studies, labels)?;
            if matches!(check.ruling, Ruling::Admitted { .. } | Ruling::Edited { .. }) {
                covered.extend(members.iter().map(|path| (path, change.is_committed)));
            } else if !self.was_admitted(change, studies)? {
                // It has no standing to lose, so its skills are judged one by one.
                continue;
            }
            checks.push(check);
        }
        for change in changes.iter().filter(|change| change.members.is_none()) {
            if !covered.contains(&(&change.now.path, change.is_committed)) {
                checks.push(self.rule_on(change, studies, labels)?);
            }
        }
        Ok(checks)
    }

    /// Whether a merged study admitted the plugin as the base has it.
    fn was_admitted(&self, change: &Change, studies: &[StudyCheck]) -> Result<bool> {
        let Some(before) = &change.before else { return Ok(false) };
        let admissions = studies.iter().filter(|study| {
            study.is_merged && study.receipt.was_admitted() && study.receipt.retirement().is_none()
        });
        let mut locks = admissions.filter_map(|study| study.receipt.lock.as_ref());
        Ok(locks.any(|lock| self.is_edit_of(lock, before))
            || self.admission_withdrawn_here(before, studies)?.is_some())
    }
}

/// The studied plugins that `new` has in another version than `old`, each compared with the `base`.
pub(super) fn differing(
    locks: &[Lock],
    [new, old, base]: [&GatedSkills; 3],
    is_committed: bool,
) -> Result<Vec<Change>> {
    let mut changes: Vec<Change> = Vec::new();
    for lock in locks {
        let (now, earlier, on_base) =
            (new.plugins_of(lock)?, old.plugins_of(lock)?, base.plugins_of(lock)?);
        let is_gone = |other: &&GatedPlugin| now.iter().all(|it| it.whole.path != other.whole.path);
        for GatedPlugin { whole, members } in &now {
            let is_same =
                |it: &GatedPlugin| it.members == *members && it.whole.digest == whole.digest;
            if earlier.iter().chain(&on_base).any(is_same) {
                continue;
            }
            // Studies may install different parts of one plugin, and a receipt covers only its own.
            match changes
                .iter()
                .position(|it| it.now.digest == whole.digest && it.now.path == whole.path)
            {
                Some(known) => changes[known]
                    .members
                    .iter_mut()
                    .for_each(|known| known.retain(|path| members.contains(path))),
                None => {
                    let in_place = on_base.iter().find(|other| other.whole.path == whole.path);
                    let before = in_place
                        .or_else(|| on_base.iter().find(is_gone))
                        .map(|it| it.whole.clone());
                    let kind = match &before {
                        None => ChangeKind::Added,
                        Some(before) if before.digest == whole.digest => ChangeKind::Moved,
                        Some(_) => ChangeKind::Changed,
                    };
                    let members = Some(members.clone());
                    changes.push(Change {
                        kind,
                        members,
                        ..Change::new(whole.clone(), before, is_committed)
                    });
                }
            }
        }
    }
    Ok(changes)
}
