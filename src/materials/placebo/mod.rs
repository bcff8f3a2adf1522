//! Placebos and their lint.
//!
//! `generate` writes the placebos from `filler`, and repairs whatever `leaks` finds in them. `lint`
//! adds the rules that only written prose can break.
//!
//! `verify` makes a study's placebos again, so what a released version generates must never change.
//! That covers every module here but `lint`, their assets, the stemmer and the tokenizer.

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
#[cfg(test)]
mod tests;
pub mod words;

pub use comparison::{reordered, scripts_only};
pub use generate::{Generated, generate};
pub use length::Length;
pub use lint::{Change, LintFinding, lint};
pub use lint_rule::LintRule;

use crate::format::study::{Terms, Version};
use crate::format::task::Task;

/// What a study says about its placebos.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// Picks the generator and the lint.
    pub version: Version,
    pub seed: u64,
    /// Terms that no placebo may hold.
    pub mechanism: &'a [String],
    /// The placebos' description, in place of what would be kept of the skill's.
    pub trigger: Option<&'a str>,
    /// Filler words that the tasks use.
    pub avoided_words: &'a [String],
}

impl<'a> Context<'a> {
    pub fn of(terms: &'a Terms, avoided_words: &'a [String]) -> Self {
        let (mechanism, trigger) = (&terms.mechanism, terms.trigger.as_deref());
        Self { version: terms.version, seed: terms.seed, mechanism, trigger, avoided_words }
    }
}

/// The filler words in the tasks' instructions. A placebo with them could seem to speak of a task.
pub fn avoided_words(tasks: &[Task]) -> Vec<String> {
    let instructions: Vec<&str> = tasks.iter().map(|task| task.instruction.as_str()).collect();
    filler::words_used_in(&instructions.join("\n")).into_iter().map(str::to_owned).collect()
}
