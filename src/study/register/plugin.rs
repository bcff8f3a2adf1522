//! Checks a plugin before it is locked, and runs its hooks to learn their text.

use super::Draft;
use crate::error::{Error, Result};
use crate::format::part::Part;
use crate::format::skill::plugin::{HookText, Member, Plugin};
use crate::format::study::terms::AgentKind;
use crate::placebo;
use crate::runner::redact::Redactor;
use crate::runner::{agent, hooks};

impl Draft {
    /// What each hook puts before the model. The hooks run in the sandbox when this is first asked.
    pub(super) fn hook_texts(&self) -> Result<&[HookText]> {
        let texts = self.hook_texts.get_or_init(|| {
            let plugin = self.plugin.as_ref().filter(|_| self.terms.loads(Part::Hooks));
            let Some(plugin) = plugin.filter(|plugin| !plugin.hooks.is_empty()) else {
                return Ok(Vec::new());
            };
            let sandbox = super::start_sandbox(&self.collection, &self.terms.tasks, false)
                .map_err(|error| {
                    error.help("a plugin's hooks run only in a sandbox: see `sugarpill doctor`")
                })?;
            let mut texts =
                hooks::texts(self.skill.files(), &plugin.hooks, self.terms.agent.kind(), &sandbox)
                    .map_err(|error| self.within_plugin(error))?;
            // The lock is published, so it may quote neither a secret nor a withheld text.
            let redactor = Redactor::new(&[]);
            texts.iter_mut().for_each(|hook| hook.text = redactor.text(&hook.text).into_owned());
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
        self.refuse_dependencies(plugin).map_err(|error| self.claim.blame(keys, error))?;
        let locked = placebo::locked_plugin(&self.terms, plugin, &[]);
        let (mut warnings, mut refusal) = (locked.cautions(&self.terms), None);
        let mut usable = self.acts_without_skills(plugin, keys)?;
        for member in plugin.members_of(Part::Skills) {
            match agent::check_member(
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
            match locked.not_loaded[..] {
    [] => Error::new("nothing of this plugin would reach the model, so its arm would be the same as `off`")
        .help("give it a skill or a command that the model may invoke, or a hook that prints text as the plugin ships"),
    _ => Error::new(format!("{} It has nothing else.", warnings.join(" ")))
        .help("use `kind: claude-code` with `delivery: skill`"),
}
        };
        Err(self.claim.blame(keys, refusal.unwrap_or_else(nothing)))
    }

    /// Whether anything besides its skills can change a run. The claim names the plugin at `keys`.
    fn acts_without_skills(&self, plugin: &Plugin, keys: &[&str]) -> Result<bool> {
        let is_offered = |command: &Member| {
            command.skill.frontmatter().get("disable-model-invocation").is_none()
                || agent::check(&self.terms.agent, self.terms.delivery, &command.skill, &[]).is_ok()
        };
        // Only the hooks of the plugin under test are run here.
        let speaks =
            keys != ["skill"] || self.hook_texts()?.iter().any(|hook| !hook.text.is_empty());
        let acts = |part: Part| match part {
            Part::Skills => false,
            Part::Commands => plugin.members_of(part).any(is_offered),
            Part::Hooks => speaks || plugin.hooks.iter().any(|hook| !hook.opens_a_turn()),
            Part::Subagents | Part::McpServers => true,
        };
        Ok(plugin.parts().into_iter().any(|(part, _)| self.terms.loads(part) && acts(part)))
    }

    /// Claude Code loads no plugin whose dependencies are missing, and a run has no other plugin.
    fn refuse_dependencies(&self, plugin: &Plugin) -> Result<()> {
        let listed =
            plugin.manifest.as_ref().and_then(|manifest| manifest.get("dependencies")?.as_array());
        let is_loaded_whole =
            self.terms.agent.kind() == AgentKind::ClaudeCode && self.terms.loads(Part::Hooks);
        if !is_loaded_whole || listed.is_none_or(Vec::is_empty) {
            return Ok(());
        }
        Err(Error::new("the plugin has `dependencies`, without which Claude Code does not load it, and a study installs no other plugin")
            .help("test a copy without that key in its manifest, and list the skills that it needs under `background`"))
    }
}
