//! What differs between the versions of the format.

use serde::Serialize;

use crate::format::study::rule::Margin;

/// All that a study's version decides. It never changes once the version is released.
#[derive(Debug)]
pub struct Definition {
    pub(super) number: u32,
    /// The last release that can run its studies. The current version has none.
    pub last_release: Option<&'static str>,
    /// The looks of a claim that names none.
    pub default_looks: u32,
    /// The accuracy margin of a claim that names none.
    pub default_accuracy_margin: Margin,
    /// Whether an agent that stops to ask gets a reply, and the claim says if it has subagents.
    pub has_replies_and_subagents: bool,
    /// Whether `register` draws the study's seed, and lowers a default accuracy margin to the policy's.
    pub register_settles_terms: bool,
    pub rule: RuleVersion,
    pub seeds: Seeds,
    pub grader_input: GraderInput,
    /// Whether a failure stands only if the reference passes, where the grader needs the network or a container.
    pub confirms_failures: bool,
    /// Whether a study in which the agent only crashed has no verdict, and is no attempt.
    pub needs_working_agent: bool,
    /// Whether a task may have a `[source]`, a container and a reply.
    pub tasks_have_sources: bool,
    /// Whether a task's `ENTRYPOINT`, limits, modes and owners are honoured as in Harbor, and what cannot
    /// be is refused.
    pub follows_harbor: bool,
    /// Whether judges rank the arm `previous`.
    pub ranks_previous: bool,
    pub attempts: AttemptMatching,
    /// The version of the placebo generator, and of the lint.
    pub generator: u32,
    /// How many wordings `matched` has.
    pub wordings: usize,
    /// How many it has in a claim that leaves `shuffled` out.
    pub wordings_without_shuffles: usize,
    /// How many different shuffles `shuffled` has.
    pub shuffles: usize,
    /// Whether a policy of this version gates `skills/` and nothing else.
    pub policy_gates_one_folder: bool,
    /// What a reader of its admissions should know.
    pub caution: Option<&'static str>,
}

/// A decision rule. It is published as its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "u32")]
pub enum RuleVersion {
    One = 1,
    Two = 2,
    Three = 3,
}

impl RuleVersion {
    pub fn most_looks(self) -> u32 {
        match self {
            Self::One => 5,
            Self::Two | Self::Three => 20,
        }
    }

    /// Whether each generated text is an arm of its own, which a block gets in its turn.
    pub fn deals_texts(self) -> bool {
        self == Self::Three
    }

    /// Whether it looks only after a whole round of trials. Such a lock stores no schedule.
    pub fn looks_after_rounds(self) -> bool {
        self == Self::One
    }
}

impl From<RuleVersion> for u32 {
    fn from(rule: RuleVersion) -> Self {
        rule as Self
    }
}

/// Where a block's sampling seed comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seeds {
    /// It follows from the claim's `seed`.
    FromClaim,
    /// It is drawn when the block starts, and written in the journal.
    Journalled,
}

/// What the grader gets of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraderInput {
    /// The files that the redacted patch gives.
    RedactedPatch,
    /// The files as the agent left them, its git history and its actions.
    WholeWork,
}

/// How a study is matched with the earlier attempts at its skill, besides by name and by bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptMatching {
    /// By the body of `SKILL.md`.
    Body,
    /// By that, by all of the skill's text, and by each skill of a plugin.
    AllText,
}
