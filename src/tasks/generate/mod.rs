//! Drafts tasks with a model, and keeps only those that prove fair.

mod answers;
mod drafter;
mod material;
mod notebook;
mod prompts;
mod proposal;
mod sections;

pub use drafter::{TASKS_AT_ONCE, generate};
pub use notebook::Notebook;
pub use proposal::{Proposal, propose};

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::text::keywords;
use crate::format::skill::Skill;
use crate::format::study::Terms;
use crate::format::task::{DraftFrom, Task};

keywords! {
    /// Whether a skill can be tested on tasks with hidden tests.
    pub enum Evaluable {
        Yes = "yes",
        /// Only with services, accounts or data that a workspace lacks.
        Environment = "environment",
        No = "no",
        /// The model's answer could not be read.
        Unclear = "unclear",
    }
}

pub struct DraftRequest<'a> {
    pub skill: &'a Skill,
    pub from: DraftFrom,
    pub terms: &'a Terms,
    pub suite: &'a Path,
    pub model: &'a str,
    pub count: usize,
    pub unaided: &'a Unaided,
    /// Draft even if the model does not find the skill evaluable.
    pub force: bool,
}

/// What an agent did with earlier drafts, without the skill.
#[derive(Default)]
pub struct Unaided {
    /// Tasks that it passed. Each new task is marked as replacing one.
    pub too_easy: Vec<Task>,
    /// The checks that it failed, which show where the skill can matter.
    pub failed_checks: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Generated {
    pub suite: PathBuf,
    pub model: String,
    pub evaluable: Evaluable,
    pub reason: String,
    /// The rules or outcomes on which the tasks turn.
    pub points: Vec<String>,
    /// The files of the skill that the model was not shown.
    pub left_out: Vec<String>,
    pub wanted: usize,
    pub drafts: Vec<Draft>,
    /// The questions that were paid for, and what they cost. Whoever asks them fills these in.
    pub questions: usize,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Draft {
    pub name: String,
    pub kept: bool,
    /// The review's reason, or what the checks found.
    pub reason: String,
    /// Where its text lies, if it was not kept.
    pub set_aside: Option<PathBuf>,
}

impl Generated {
    /// Why there are not more tasks: the model's own reason, or what spoiled the last draft.
    pub fn why_too_few(&self) -> &str {
        self.drafts.iter().rfind(|draft| !draft.kept).map_or(&self.reason, |draft| &draft.reason)
    }

    pub fn kept(&self) -> usize {
        self.drafts.iter().filter(|draft| draft.kept).count()
    }
}
