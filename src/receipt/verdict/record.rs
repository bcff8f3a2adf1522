//! A verdict as it is published.
//!
//! Every number is rounded to six significant digits. An unbounded one is infinite, and null in JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::text::keywords;
use crate::error::Exit;
use crate::format::study::lock::Exposure;
use crate::format::study::rule::{Among, Direction, Margin, MinimumEffect, Unit};
use crate::format::transcript::Outage;
use crate::format::trial::{PLACEBO, Role};
use crate::format::versions::RuleVersion;
use crate::format::withdrawal::Retirement;
use crate::rule::decision::observation::Observations;
use crate::rule::decision::{Decision, Estimate, Reason, Scale, State, Tally};

keywords! {
    /// A way in which the rule itself was applied differently.
    pub enum Note {
        NoPlacebo = "no_placebo",
        /// The results have too few placebo texts to allow for the luck of wording.
        NoBar = "no_bar",
        /// The trials were copies of each other, so each task counts once.
        Copies = "copies",
    }
}

keywords! {
    /// What a comparison is for.
    pub enum Purpose {
        Primary = "primary",
        Guard = "guard",
        /// A primary against a placebo again, on the blocks where both were loaded.
        BothLoaded = "both_loaded",
        Secondary = "secondary",
    }
}

keywords! {
    /// A task on which no arm can show more passes than another.
    pub enum Bound {
        /// No run of a deciding arm passed.
        Floor = "floor",
        /// Every one did.
        Ceiling = "ceiling",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub study: String,
    #[serde(rename = "verdict")]
    pub decision: Decision,
    /// Empty unless the skill is rejected.
    pub reasons: Vec<Reason>,
    /// Sentences to paste into a review: why it was admitted, rejected, or is not yet decided.
    pub explanations: Vec<String>,
    /// The results come from elsewhere, and nothing was registered.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exploratory: bool,
    /// The number of the rule that decided.
    pub rule: RuleVersion,
    pub notes: Vec<Note>,
    /// Sentences on whatever else a reader should know. None of them changes the decision.
    pub remarks: Vec<String>,
    /// What the short verdict shows: the remarks that bear on trust, and the known limits of an older version.
    pub cautions: Vec<String>,
    /// Under rule 1: where an admission rests on second tries or on unloaded placebos. The gate refuses it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objections: Vec<Objection>,
    #[serde(flatten)]
    pub registration: Option<Registration>,
    /// The two-sided level of the primary intervals, after earlier attempts and looks took their share.
    pub level: f64,
    pub look: LookTaken,
    /// When each control was beaten, and got no more runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<Closed>,
    pub accuracy_margin: Margin,
    pub runs: RunCounts,
    pub arms: Vec<ArmResult>,
    /// For each model: the primaries, the guards, then what never decides.
    pub comparisons: Vec<Comparison>,
    /// The primaries against `off`, on the tasks of each exposure.
    pub exposure: Vec<ExposureGroup>,
    /// The skill beside the placebo texts, for each model and primary metric.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub text_ranges: Vec<TextRange>,
    /// How much of the gain over `off` the placebo got too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub any_text: Vec<AnyText>,
    /// Under rule 2: each wording of a placebo against `off`, on the tasks that it was dealt to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wordings: Vec<Wording>,
    pub tasks: Vec<TaskResult>,
    /// Only those that failed in some run.
    pub checks: Vec<CheckResult>,
    pub single_trials: Vec<SingleTrials>,
    /// With several models: the cheapest of those on which `on` passes within 5 points of the best.
    pub cheapest_model: Option<String>,
    /// What the agent said, if the study is over and it crashed in every run. There is then no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crash: Option<String>,
    /// A withdrawn study admits nothing, whatever its runs gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Retirement>,
}

impl Verdict {
    pub fn exit(&self) -> Exit {
        match self.decision {
            _ if self.withdrawn.is_some() => Exit::Failed,
            Decision::Admit => Exit::Fine,
            Decision::Reject => Exit::Failed,
            Decision::Incomplete => Exit::Incomplete,
        }
    }

    /// Each model once, in order.
    pub fn models(&self) -> Vec<&str> {
        let mut models: Vec<&str> = self.arms.iter().map(|arm| arm.model.as_str()).collect();
        models.dedup();
        models
    }

    /// Counts void attempts, each given by its model and arm.
    pub(super) fn count_voids<'a>(
        &mut self,
        observations: &Observations,
        voids: impl Iterator<Item = (&'a str, &'a str)>,
    ) {
        for (model, name) in voids {
            let Some(judged_as) = observations.arm(name).map(|arm| &observations.arms[arm].name)
            else {
                continue;
            };
            let mut arms = self.arms.iter_mut();
            if let Some(arm) = arms.find(|arm| arm.model == model && arm.arm == *judged_as) {
                arm.voids.attempts += 1;
            }
        }
    }

    /// The range of the texts that a comparison had to pass, if it is a primary one against `placebo`.
    pub fn text_range(&self, found: &Comparison) -> Option<&TextRange> {
        let mut ranges = self.text_ranges.iter();
        let range = ranges.find(|range| range.model == found.model && range.metric == found.metric);
        range.filter(|_| found.role == Purpose::Primary && found.control == PLACEBO)
    }

    pub fn comparisons_for(&self, role: Purpose) -> impl Iterator<Item = &Comparison> {
        self.comparisons.iter().filter(move |comparison| comparison.role == role)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Objection {
    pub reason: Reason,
    pub explanation: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Closed {
    pub model: String,
    pub control: String,
    /// The blocks of the look that closed it.
    pub blocks: usize,
}

/// Every change in it is against the average of the texts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TextRange {
    pub model: String,
    pub metric: String,
    pub scale: Scale,
    pub direction: Direction,
    pub texts: Vec<TextEffect>,
    /// Where one more text would lie, by the luck of its wording.
    pub range: [f64; 2],
    /// That of the skill.
    pub change: f64,
    /// Whether the skill lies beyond the range, in the claimed direction.
    #[serde(rename = "beyond")]
    pub is_beyond: bool,
    pub sentence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TextEffect {
    pub arm: String,
    pub runs: usize,
    pub passed: usize,
    pub change: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AnyText {
    pub model: String,
    pub metric: String,
    /// The placebo's gain over `off` as a share of the skill's, on the blocks that all three have.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Wording {
    /// Counted from 1.
    pub wording: usize,
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// What only a registered study has.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Registration {
    pub claim: String,
    pub skill: String,
    /// An audit studies someone else's skill, and admits nothing to the collection.
    pub audit: bool,
    pub attempt: u32,
    /// As registered, before it is halved for each earlier attempt.
    pub alpha: f64,
    /// What the registration said this outcome would mean, by outcome.
    pub readings: Vec<Reading>,
    /// What every attempt and its judges cost. `None` if the cost of a graded run is unknown.
    pub spent_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reading {
    /// `admit`, `reject` or a reason.
    pub outcome: String,
    pub text: String,
}

/// The look at which the study stopped, or that it is working towards.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LookTaken {
    /// Counted from 1, among the looks that were not struck out.
    pub number: usize,
    pub of: usize,
    /// The last trial round that counts, in whole or in part.
    pub trial: u32,
    /// The blocks of each model that it covers.
    pub blocks: usize,
    pub stopped_early: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RunCounts {
    /// If the study does not stop early.
    pub planned: usize,
    /// Those that count.
    pub graded: usize,
    /// Attempts, each of which is run again.
    pub void: usize,
    /// Planned up to the look.
    pub due: usize,
    /// Due, and waiting only for the grader or the judges.
    pub ungraded: usize,
    pub void_by_cause: BTreeMap<Outage, usize>,
    /// The ids of runs made after the study had stopped. They do not count.
    pub past_stop: Vec<String>,
    /// The ids of runs that hold text that only the hidden tests have.
    pub holdout_text: Vec<String>,
}

/// One arm of one model, as assigned: a run counts whether or not the skill was loaded.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ArmResult {
    pub model: String,
    pub arm: String,
    pub role: Role,
    pub runs: usize,
    pub passed: usize,
    /// Wilson, 95%.
    pub pass_interval: Option<[f64; 2]>,
    /// The total. `None` if the cost of any run is unknown.
    pub cost_usd: Option<f64>,
    pub cost_per_pass_usd: Option<f64>,
    /// The total by the agent program's own estimate.
    pub reported_cost_usd: Option<f64>,
    /// The mean of a run.
    pub duration_s: Option<f64>,
    pub activation: Option<Activation>,
    pub permission_denials: u64,
    /// Runs that failed by a timeout, a crash or a limit.
    pub cut_short: usize,
    pub voids: Voids,
    /// The mean of each primary and secondary metric, over the runs that have it.
    pub means: BTreeMap<String, f64>,
}

/// The void attempts of one arm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Voids {
    pub attempts: usize,
    /// The runs that count and got a second try after their work had begun.
    pub retried: usize,
    /// Those of them that the rule counts as the worst, because the controls had fewer.
    pub charged: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Activation {
    pub loaded: usize,
    /// The runs of which it is known.
    pub of: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub model: String,
    pub metric: String,
    pub role: Purpose,
    pub arm: String,
    pub control: String,
    #[serde(flatten)]
    pub effect: Estimate,
    /// `None` where nothing is demanded.
    pub met: Option<bool>,
    pub reason: Option<Reason>,
    /// Only where something is demanded, and controls close one by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// With `state`: the blocks of the look that closed it or ended the study.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_blocks: Option<usize>,
    /// For a relative saving: the blowups of `arm` and of the control.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blowups: Option<[usize; 2]>,
    pub scale: Scale,
    /// The way that is better, which a secondary metric does not say.
    pub direction: Option<Direction>,
    pub minimum_effect: Option<MinimumEffect>,
    pub level: f64,
    pub unit: Unit,
    pub among: Among,
    /// Blocks left out because a run or its value is not there.
    pub missing: usize,
    /// The plain mean of `arm`, over the blocks used.
    pub on_mean: Option<f64>,
    pub control_mean: Option<f64>,
    /// Where there is no direction, higher counts as better.
    pub tasks: Tally,
    pub blocks: Tally,
    /// The same comparison with each task as one unit.
    pub across_tasks: Estimate,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExposureGroup {
    pub exposure: Exposure,
    #[serde(flatten)]
    pub comparison: Comparison,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskResult {
    pub model: String,
    pub task: String,
    pub bound: Option<Bound>,
    pub arms: Vec<TaskArm>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskArm {
    pub arm: String,
    pub runs: usize,
    pub passed: usize,
    /// The mean of each primary metric other than `pass`.
    pub means: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CheckResult {
    pub model: String,
    pub check: String,
    pub arms: Vec<CheckArm>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CheckArm {
    pub arm: String,
    pub runs: usize,
    pub failed: usize,
}

/// What a study of one trial, judged by the best mean, would have concluded.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SingleTrials {
    pub model: String,
    pub metric: String,
    /// The deciding arm with the best mean over all trials.
    pub winner: String,
    pub trials: usize,
    /// Trials in which another arm had a better mean.
    pub another_winner: usize,
    /// Trials in which another arm had the same.
    pub tied: usize,
}
