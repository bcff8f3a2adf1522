//! Placebos and their lint.
//!
//! `generate` writes the placebos from `bank` and `filler`, and repairs whatever `leaks` finds in
//! them. `lint` adds the rules that only written prose can break.
//!
//! `verify` makes a study's placebos again, so any change to their bytes needs a new generator number.
//! That covers every module here but `lint`, their assets, the stemmer and the tokenizer.
//! Only the current generator is kept: older placebos are checked by digest.

mod arms;
mod bank;
mod bundle;
mod comparison;
mod description;
mod filler;
mod generate;
mod language;
mod leaks;
mod length;
mod lint;
mod lint_rule;
mod markup;
mod passage;
mod plugin;
#[cfg(test)]
mod tests;
pub mod words;

pub use arms::{comparison_arm, generated_arms, locked_plugin};
pub use generate::{Generated, generate};
pub use length::Length;
pub use lint::{Change, LintFinding, lint};
pub use lint_rule::LintRule;
pub use plugin::stand_in;

use crate::format::skill::plugin::HookText;
use crate::format::study::lock::Origin;
use crate::format::study::terms::{AgentKind, every_placebo};
use crate::format::study::wordings::text_names;
use crate::format::study::{Lock, Terms};
use crate::format::task::Task;
use crate::format::versions::Version;

/// What a study says about its placebos.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// The study's agent, which may read a plugin in its own way.
    pub agent: Option<AgentKind>,
    /// The claim's `placebos`. Without a claim there are both kinds.
    pub placebos: Option<&'a [String]>,
    pub seed: u64,
    /// Terms that no placebo may hold.
    pub mechanism: &'a [String],
    /// The placebos' description, in place of what would be kept of the skill's.
    pub trigger: Option<&'a str>,
    /// Filler words that the tasks use.
    pub avoided_words: &'a [String],
    /// What each of a plugin's hooks puts before the model.
    pub hook_texts: &'a [HookText],
    /// Whether the lint only warns of orders and advice, as it does for an author's own placebo.
    pub allows_orders: bool,
}

impl<'a> Context<'a> {
    pub fn of(terms: &'a Terms, avoided_words: &'a [String]) -> Self {
        Self {
            agent: Some(terms.agent.kind()),
            placebos: Some(&terms.placebos),
            seed: terms.seed,
            mechanism: &terms.mechanism,
            trigger: terms.trigger.as_deref(),
            avoided_words,
            ..Self::default()
        }
    }

    pub fn of_lock(lock: &'a Lock) -> Self {
        let hook_texts = lock.skill.plugin.as_ref().map_or(&[][..], |plugin| &plugin.hooks);
        Self { hook_texts, ..Self::of(&lock.terms, &lock.generators.avoided_words) }
    }

    /// The names of the texts to generate.
    pub fn texts(&self) -> Vec<String> {
        text_names(self.placebos.unwrap_or(&every_placebo()), Version::CURRENT)
    }

    /// The context in which a study lints a placebo of that origin.
    pub fn linting(self, origin: Origin) -> Self {
        Self { allows_orders: origin == Origin::Author, ..self }
    }

    /// Whether placebos have the skill's whole description, but for the declared terms.
    fn keeps_description(&self) -> bool {
        self.trigger.is_none()
    }
}

/// The filler words in the tasks' instructions. A placebo with them could seem to speak of a task.
pub fn avoided_words(tasks: &[Task]) -> Vec<String> {
    let instructions: Vec<&str> = tasks.iter().map(|task| task.instruction.as_str()).collect();
    filler::words_used_in(&instructions.join("\n")).into_iter().map(str::to_owned).collect()
}
