//! What a lock says of a plugin or a list of skills.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Terms;
use crate::format::part::Part;
use crate::format::skill::plugin::HookText;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedPlugin {
    /// Whether it is only a list of skills, which are installed like any others.
    pub is_list: bool,
    /// How many of each part it has.
    pub parts: BTreeMap<Part, usize>,
    /// The names of its skills.
    pub skills: Vec<String>,
    /// One for each hook, if the agent loads them. The placebos are made from these.
    pub hooks: Vec<HookText>,
    /// The parts that the agent is not given.
    pub not_loaded: Vec<Part>,
    /// What `on` has and no placebo can match.
    pub controls_lack: Vec<String>,
}

impl LockedPlugin {
    /// "a plugin of 14 skills, 1 hook".
    pub fn summary(&self) -> String {
        let kind = if self.is_list { "a list" } else { "a plugin" };
        format!("{kind} of {}", self.counted(|_| true))
    }

    /// Whether the agent is given that part, and the plugin has it.
    pub fn gives(&self, part: Part) -> bool {
        self.parts.contains_key(&part) && !self.not_loaded.contains(&part)
    }

    /// The ways in which the study does not test the plugin as it ships, a sentence each.
    pub fn cautions(&self, terms: &Terms) -> Vec<String> {
        let (kind, delivery) = (terms.agent.kind(), terms.delivery);
        let untested = (!self.not_loaded.is_empty()).then(|| {
            let parts = self.counted(|part| self.not_loaded.contains(part));
            format!("With `{delivery}` delivery, `{kind}` cannot load the plugin's {parts}.")
        });
        let lacking = (!self.controls_lack.is_empty()).then(|| {
            let lack = self.controls_lack.join("; ");
            format!(
                "The plugin is tested as text and tools together, since the controls lack {lack}."
            )
        });
        untested.into_iter().chain(lacking).collect()
    }

    fn counted(&self, is_wanted: impl Fn(&Part) -> bool) -> String {
        let parts = self.parts.iter().filter(|(part, _)| is_wanted(part));
        parts.map(|(part, number)| part.counted(*number)).collect::<Vec<_>>().join(", ")
    }
}
