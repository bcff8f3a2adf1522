//! Names what a change does that needs no receipt: the receipts that it makes stale, and the parts of
//! plugins that it lets in untested.

use std::collections::HashMap;

use super::changes::Change;
use super::{Review, Ruling, SkillCheck};
use crate::base::text::count;
use crate::error::Result;
use crate::format::part::Part;
use crate::format::study::Lock;
use crate::format::withdrawal::Withdrawal;
use crate::history::gated_skills::{UngatedPart, is_within};
use crate::history::order::Objects;
use crate::receipt::verify::{self, Finding, Promise};

impl Review<'_> {
    /// A warning for each study of the base whose tasks the change's commits edit or remove.
    pub(super) fn receipts_made_stale(&self) -> Result<Vec<Finding>> {
        let Some((head, fork)) = self.history.head.zip(self.base.fork()) else {
            return Ok(Vec::new());
        };
        let mut objects = Objects::new(self.repo)?;
        let mut suites = HashMap::new();
        let mut warnings = Vec::new();
        for study in self.collection.studies()? {
            let Ok(lock) = Lock::read(self.collection, &study) else { continue };
            let Some(suite) = &lock.suite.path else { continue };
            let before = self.history.id(&mut objects, fork, suite)?;
            if before.is_none() || before == self.history.id(&mut objects, head, suite)? {
                continue;
            }
            if !suites.contains_key(suite) {
                let versions =
                    [self.tasks_at(Some(fork), suite)?, self.tasks_at(Some(head), suite)?];
                suites.insert(suite.clone(), versions);
            }
            let [already, changed] =
                suites[suite].each_ref().map(|tasks| verify::changed_tasks(&lock, suite, tasks));
            let withdrawal = Withdrawal::read(self.collection, &study).ok().flatten();
            let is_retired = withdrawal.is_some_and(|record| record.retired.is_some());
            if already.is_empty()
                && !changed.is_empty()
                && !is_retired
                && self.holds(&mut objects, &lock)?
            {
                let warning = format!(
                    "this change edits or removes {} of `{study}`, which makes that study of the \
                     skill `{}` stale",
                    count(changed.len(), "task"),
                    lock.skill.name
                );
                let help =
                    "after the merge, `sugarpill test --all` retests every skill that was admitted";
                warnings.push(Promise::Receipt.finding(warning).at(suite).help(help));
            }
        }
        Ok(warnings)
    }

    /// A warning for each of `parts`, unless its plugin enters with a receipt for the whole.
    pub(super) fn untested_parts(
        &self,
        parts: &[UngatedPart],
        changes: &[Change],
        skills: &[SkillCheck],
    ) -> Vec<Finding> {
        let has_receipt = |change: &&Change| {
            skills.iter().any(|check| {
                check.digest == change.now.digest
                    && matches!(check.ruling, Ruling::Admitted { .. } | Ruling::Edited { .. })
            })
        };
        let tested: Vec<&Change> = changes.iter().filter(has_receipt).collect();
        let is_untested = |part: &&UngatedPart| {
            part.part == Part::Skills
                || !tested.iter().any(|it| is_within(&part.path, &it.now.path))
        };
        let warning = |UngatedPart { part, path, .. }: &UngatedPart| {
            let finding = match part {
                Part::Skills => Promise::Receipt
                    .finding("a manifest ships this skill from a folder that is not gated, so it enters untested")
                    .help("move it to a gated folder, such as `skills/`"),
                _ => Promise::Receipt
                    .finding(format!("this {} is new or changed, and enters untested", part.noun())),
            };
            finding.at(self.repo.path_from_collection(path))
        };
        parts.iter().filter(is_untested).map(warning).collect()
    }
}
