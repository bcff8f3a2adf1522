//! Placebos and their lint.
//!
//! `generate` writes the wordings from `bank` and the shuffles from the skill's words, and repairs
//! whatever `lint` finds in them. `leaks` has the rules that look for the skill's own text.
//!
//! `verify` makes a study's placebos again, so any change to their bytes needs a new generator number.
//! That covers every module here, their assets, the stemmer and the tokenizer.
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

pub use arms::{comparison_arm, generated_arms, is_unusual, kind_of_text, locked_plugin};
pub use generate::{Generated, generate};
pub use length::Length;
pub use lint::{Change, LintFinding, Placebo, lint};
pub use lint_rule::LintRule;
pub use plugin::stand_in;

use crate::format::part::Part;
use crate::format::skill::Skill;
use crate::format::skill::plugin::HookText;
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
    /// The words of the filler and of the crafts that the tasks use.
    pub avoided_words: &'a [String],
    /// What each of a plugin's hooks puts before the model.
    pub hook_texts: &'a [HookText],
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

    /// The rules that hold for what says when to load a placebo. The skill's own words for that may
    /// well stand in its body too.
    fn description_rules(&self) -> &'static [LintRule] {
        use LintRule::{Coaching, Reveal, Sentence, Term};
        if self.trigger.is_some() {
            &[Term, Coaching, Reveal, Sentence]
        } else {
            &[Term, Coaching, Reveal]
        }
    }

    /// The names of the texts to generate.
    pub fn texts(&self) -> Vec<String> {
        text_names(self.placebos.unwrap_or(&every_placebo()), Version::CURRENT)
    }
}

/// The words of the filler and of the crafts in the tasks' instructions. A placebo with them could
/// seem to speak of a task.
pub fn avoided_words(tasks: &[Task]) -> Vec<String> {
    let instructions: Vec<&str> = tasks.iter().map(|task| task.instruction.as_str()).collect();
    let text = instructions.join("\n");
    let mut used = filler::words_used_in(&text);
    used.extend(bank::subject_words_in(&text));
    used.into_iter().map(str::to_owned).collect()
}

/// What the placebos would keep of the skill's description, or of each in a plugin, where that may
/// state the method as well as when to load it. A study's `trigger` leaves no such doubt.
pub fn descriptions_in_doubt(skill: &Skill, agent: Option<AgentKind>) -> Vec<String> {
    let doubt = |skill: &Skill| skill.description().and_then(description::kept_in_doubt);
    match skill.plugin(agent) {
        Ok(Some(plugin)) => {
            plugin.members_of(Part::Skills).filter_map(|member| doubt(&member.skill)).collect()
        }
        _ => Vec::from_iter(doubt(skill)),
    }
}
