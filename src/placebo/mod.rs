//! Placebos and their lint.

pub mod terms;

use crate::error::{Error, Result};
use crate::files::Tree;
use crate::skill::Skill;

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

pub struct Generated {
    pub matched: Tree,
    pub shuffled: Tree,
    /// What both placebos keep of the skill's description.
    pub kept_description: Option<String>,
    pub warnings: Vec<String>,
}

pub fn generate(_: &Skill, _: &Context) -> Result<Generated> {
    Err(Error::new("the generators are not built yet"))
}

pub fn reordered(skill: &Skill, _seed: u64) -> Tree {
    skill.files().clone()
}

pub fn scripts_only(_: &Skill) -> Result<Tree> {
    Err(Error::new("the generators are not built yet"))
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    pub message: String,
}

impl Finding {
    pub fn fails(&self) -> bool {
        true
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

pub fn avoided_words<Task>(_: &[Task]) -> Vec<String> {
    Vec::new()
}

pub fn lint<Task>(_: &Skill, _placebo: &Tree, _: &Context, _: &[Task]) -> Vec<Finding> {
    Vec::new()
}
