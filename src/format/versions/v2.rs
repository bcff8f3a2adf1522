//! Version 2, which release 0.2 wrote.

use super::{AttemptMatching, Definition, GraderInput, RuleVersion, Seeds};
use crate::format::study::rule::Margin;

pub(super) const DEFINITION: Definition = Definition {
    number: 2,
    last_release: Some("0.2"),
    default_looks: 20,
    default_accuracy_margin: Margin(10.0),
    has_replies_and_subagents: true,
    register_settles_terms: false,
    rule: RuleVersion::Two,
    seeds: Seeds::Journalled,
    grader_input: GraderInput::WholeWork,
    confirms_failures: false,
    needs_working_agent: false,
    tasks_have_sources: true,
    follows_harbor: false,
    ranks_previous: true,
    attempts: AttemptMatching::AllText,
    generator: 2,
    wordings: 4,
    wordings_without_shuffles: 4,
    shuffles: 1,
    policy_gates_one_folder: false,
    caution: Some("Its rule did not allow for the luck of wording."),
};
