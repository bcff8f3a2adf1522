//! Placebos and their lint.
//!
//! `generate` writes the placebos from `filler`, and repairs whatever `screen` finds in them. `lint`
//! adds the rules that only written prose can break, and so can change without changing a placebo.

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

use crate::format::task::Task;

/// Raised whenever the same inputs would give other bytes.
pub const GENERATOR_VERSION: u32 = 1;
/// Raised whenever the lint would fail a placebo that it passed before.
pub const LINT_VERSION: u32 = 1;

/// What a study says about its placebos.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    pub seed: u64,
    /// Terms that no placebo may hold.
    pub mechanism: &'a [String],
    /// The placebos' description, in place of what would be kept of the skill's.
    pub trigger: Option<&'a str>,
    /// Filler words that the tasks use.
    pub avoided_words: &'a [String],
}

/// The filler words in the tasks' instructions. A placebo with them could seem to speak of a task.
pub fn avoided_words(tasks: &[Task]) -> Vec<String> {
    let instructions: Vec<&str> = tasks.iter().map(|task| task.instruction.as_str()).collect();
    filler::words_used_in(&instructions.join("\n")).into_iter().map(str::to_owned).collect()
}
