//! The words of an experiment: arms, blocks and the metrics that every study has.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::base::text::keywords;

pub const OFF: &str = "off";
pub const ON: &str = "on";
pub const MATCHED: &str = "matched";
pub const SHUFFLED: &str = "shuffled";
pub const GENERATED_PLACEBOS: [&str; 2] = [MATCHED, SHUFFLED];
/// The control that pools a study's generated texts.
pub const PLACEBO: &str = "placebo";
pub const PREVIOUS: &str = "previous";

keywords! {
    /// What an arm is for. Roles are explicit, so that no name can change the sign of a result.
    pub enum Role {
        /// No skill.
        Off = "off",
        /// A control that the skill must beat.
        Placebo = "placebo",
        /// The skill.
        On = "on",
        /// The admitted version, which an update must keep up with.
        Previous = "previous",
        /// Measured, but never decides.
        Comparison = "comparison",
    }
}

impl Role {
    /// Whether it is the skill, or a control that the skill must beat.
    pub fn decides(self) -> bool {
        matches!(self, Self::Off | Self::Placebo | Self::On)
    }

    /// Whether the rule holds the skill against it.
    pub fn is_control(self) -> bool {
        matches!(self, Self::Off | Self::Placebo | Self::Previous)
    }
}

/// Every arm of one model, task and trial. Blocks sort as the statistics need them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Block<Name = String> {
    pub model: Name,
    pub task: Name,
    /// Counted from 1.
    pub trial: u32,
}

impl<Name: Deref<Target = str>> Block<Name> {
    pub fn borrowed(&self) -> Block<&str> {
        Block { model: &self.model, task: &self.task, trial: self.trial }
    }
}

/// Measurements by name. What was not measured is `None`, never 0.
pub type Metrics = BTreeMap<String, Option<f64>>;

/// The names of the built-in metrics.
pub mod metric {
    pub const PASS: &str = "pass";
    pub const SCORE: &str = "score";
    pub const LINES_ADDED: &str = "lines_added";
    pub const FILES_CREATED: &str = "files_created";
    pub const COST_USD: &str = "cost_usd";
    pub const INPUT_TOKENS: &str = "input_tokens";
    pub const OUTPUT_TOKENS: &str = "output_tokens";
    pub const TURNS: &str = "turns";
    pub const DURATION_S: &str = "duration_s";
    pub const ACTIVATED: &str = "activated";
    /// The share of a block's other deciding arms that a judge ranked below this one.
    pub const PREFERENCE: &str = "preference";

    /// With several judges: the share of a run's assertions on which all agreed.
    pub const JUDGE_AGREEMENT: &str = "judge_agreement";
    /// With several judges: the share of a block's rankings on which all agreed.
    pub const PREFERENCE_AGREEMENT: &str = "preference_agreement";

    pub const BUILT_IN: [&str; 11] = [
        PASS,
        SCORE,
        LINES_ADDED,
        FILES_CREATED,
        COST_USD,
        INPUT_TOKENS,
        OUTPUT_TOKENS,
        TURNS,
        DURATION_S,
        ACTIVATED,
        PREFERENCE,
    ];

    /// Whether a built-in metric lies between 0 and 1.
    pub fn is_rate(name: &str) -> bool {
        [PASS, SCORE, ACTIVATED, PREFERENCE].contains(&name)
    }
}
