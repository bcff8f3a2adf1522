//! Version 3, which every new study has.

use super::{AttemptMatching, Definition, GraderInput, RuleVersion, Seeds};
use crate::format::study::rule::Margin;

pub(super) const DEFINITION: Definition = Definition {
    number: 3,
    last_release: None,
    default_looks: 20,
    default_accuracy_margin: Margin(13.0),
    has_replies_and_subagents: true,
    register_settles_terms: true,
    rule: RuleVersion::Three,
    seeds: Seeds::Journalled,
    grader_input: GraderInput::WholeWork,
    confirms_failures: true,
    needs_working_agent: true,
    tasks_have_sources: true,
    follows_harbor: true,
    ranks_previous: true,
    attempts: AttemptMatching::AllText,
    generator: 3,
    wordings: 5,
    wordings_without_shuffles: 8,
    shuffles: 3,
    policy_gates_one_folder: false,
    caution: None,
};
