//! Names what a change does that needs no receipt: the receipts that it makes stale, and the parts of
//! plugins that it lets in untested.

use std::collections::HashMap;

use super::{Review, Ruling, SkillCheck};
use crate::base::text::count;
use crate::error::Result;
use crate::format::part::Part;
use crate::format::study::Lock;
use crate::format::study::lock::LockedPlugin;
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

    /// A warning for each of `parts`, unless the study that lets its plugin in gave it to the agent.
    pub(super) fn untested_parts(
        &self,
        parts: &[UngatedPart],
        skills: &[SkillCheck],
    ) -> Vec<Finding> {
        let mut tested = Vec::new();
        for SkillCheck { path, ruling, .. } in skills.iter().filter(|_| !parts.is_empty()) {
            if let Ruling::Admitted { study } | Ruling::Edited { study, .. } = ruling {
                let plugin = Lock::read(self.collection, study).ok().and_then(|it| it.skill.plugin);
                tested.extend(plugin.map(|plugin| (path, plugin)));
            }
        }
        let is_untested = |it: &&UngatedPart| {
            !tested.iter().any(|(folder, plugin)| covers(plugin, folder, it.part, &it.path))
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

/// Whether the receipt of the plugin in `folder` covers the part at `path`. It never covers a skill
/// in a folder that is not gated.
fn covers(plugin: &LockedPlugin, folder: &str, part: Part, path: &str) -> bool {
    part != Part::Skills && plugin.gives(part) && is_within(path, folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receipt_covers_the_parts_of_its_own_plugin_that_the_agent_got() {
        let plugin = LockedPlugin {
            is_list: false,
            parts: [(Part::Hooks, 1), (Part::Commands, 1)].into(),
            skills: Vec::new(),
            hooks: Vec::new(),
            not_loaded: vec![Part::Commands],
            controls_lack: Vec::new(),
        };
        assert!(covers(&plugin, "kit", Part::Hooks, "kit/hooks/hooks.json"));
        assert!(!covers(&plugin, "kit", Part::Hooks, "kitchen/hooks/hooks.json"));
        assert!(!covers(&plugin, "kit", Part::Commands, "kit/commands/post.md"));
    }
}
