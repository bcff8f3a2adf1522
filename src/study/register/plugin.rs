//! What a lock says of a plugin: its parts, which of them the agent loads, and its hooks' text.

use super::Draft;
use crate::error::{Error, Result};
use crate::format::part::Part;
use crate::format::skill::plugin::{HookText, Plugin};
use crate::format::study::Terms;
use crate::format::study::lock::LockedPlugin;
use crate::format::study::terms::Delivery;
use crate::placebo;
use crate::runner::{agent, hooks};

/// Whether a study's agent is given that part of a plugin.
fn loads(terms: &Terms, part: Part) -> bool {
    match terms.delivery {
        Delivery::Rules => part == Part::Skills,
        Delivery::Skill | Delivery::Forced => agent::loads(&terms.agent, part),
    }
}

/// The lock's entry for a plugin as it is installed. `hook_texts` are ignored where no hook is loaded.
pub fn locked_plugin(terms: &Terms, plugin: &Plugin, hook_texts: &[HookText]) -> LockedPlugin {
    let parts = plugin.parts();
    let hooks = plugin.hooks.iter().enumerate().filter(|_| loads(terms, Part::Hooks));
    let text = |index: usize| hook_texts.get(index).cloned().unwrap_or_default();
    LockedPlugin {
        is_list: plugin.is_list(),
        skills: plugin.members_of(Part::Skills).map(|one| one.skill.name().to_owned()).collect(),
        not_loaded: parts
            .iter()
            .map(|(part, _)| *part)
            .filter(|part| !loads(terms, *part))
            .collect(),
        parts: parts.into_iter().collect(),
        hooks: hooks
            .map(|(index, hook)| HookText { event: hook.event.clone(), ..text(index) })
            .collect(),
        controls_lack: placebo::without_a_placebo(plugin, |part| loads(terms, part)),
    }
}

impl Draft {
    /// What each hook puts before the model. The hooks run in the sandbox when this is first asked.
    pub(super) fn hook_texts(&self) -> Result<&[HookText]> {
        let texts = self.hook_texts.get_or_init(|| {
            let plugin = self.plugin.as_ref().filter(|_| loads(&self.terms, Part::Hooks));
            let Some(plugin) = plugin.filter(|plugin| !plugin.hooks.is_empty()) else {
                return Ok(Vec::new());
            };
            let sandbox = super::start_sandbox(&self.collection, &self.terms.tasks, false)
                .map_err(|error| {
                    error.help("a plugin's hooks run only in a sandbox: see `sugarpill doctor`")
                })?;
            let texts = hooks::texts(self.skill.files(), &plugin.hooks, &sandbox)
                .map_err(|error| self.within_plugin(error))?;
            // The lock is published, and may not quote a withheld text.
            if self.is_withheld() {
                texts.iter().map(placebo::stand_in).collect()
            } else {
                Ok(texts)
            }
        });
        texts.as_deref().map_err(Error::clone)
    }

    /// Gives an error about one of the plugin's files the path by which the user knows it.
    fn within_plugin(&self, error: Error) -> Error {
        let folder = self.terms.skill.folder().map(|folder| self.collection.path(folder));
        let path = error.path.as_ref().map(|file| folder.unwrap_or_default().join(file));
        Error { path, ..error }
    }

    /// Refuses a plugin of which the agent would get nothing, and warns of what it will not get.
    pub(super) fn check_plugin(&self, plugin: &Plugin, keys: &[&str]) -> Result<Vec<String>> {
        let locked = locked_plugin(&self.terms, plugin, &[]);
        let (mut warnings, mut refusal) = (locked.cautions(&self.terms), None);
        let mut usable =
            locked.parts.keys().any(|part| *part != Part::Skills && loads(&self.terms, *part));
        for member in plugin.members_of(Part::Skills) {
            match agent::check(
                &self.terms.agent,
                self.terms.delivery,
                &member.skill,
                &self.suite.tasks,
            ) {
                Ok(found) => {
                    usable = true;
                    warnings.extend(found);
                }
                // The fault is a task's.
                Err(error) if error.path.is_some() => return Err(error),
                // Its users get it in the same state, beside siblings that may work.
                Err(error) => {
                    warnings.push(error.message.clone());
                    refusal = Some(error);
                }
            }
        }
        if usable {
            return Ok(warnings);
        }
        let nothing = || {
            Error::new(format!("{} It has nothing else.", warnings.join(" ")))
                .help("use `kind: claude-code` with `delivery: skill`")
        };
        Err(self.claim.blame(keys, refusal.unwrap_or_else(nothing)))
    }
}
