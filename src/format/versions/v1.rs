//! Version 1, which release 0.1 wrote.

use super::{AttemptMatching, Definition, GraderInput, RuleVersion, Seeds};
use crate::format::study::rule::Margin;

pub(super) const DEFINITION: Definition = Definition {
    number: 1,
    last_release: Some("0.2"),
    default_looks: 1,
    default_accuracy_margin: Margin(10.0),
    has_replies_and_subagents: false,
    register_settles_terms: false,
    rule: RuleVersion::One,
    seeds: Seeds::FromClaim,
    grader_input: GraderInput::RedactedPatch,
    confirms_failures: false,
    needs_working_agent: false,
    tasks_have_sources: false,
    follows_harbor: false,
    ranks_previous: false,
    attempts: AttemptMatching::Body,
    generator: 1,
    wordings: 1,
    wordings_without_shuffles: 1,
    shuffles: 1,
    policy_gates_one_folder: true,
    caution: Some("Its rule did not allow for the luck of wording, and its seed was the author's."),
};
