//! Each rule of the lint, on the smallest placebo that breaks it.

use super::*;
use crate::format::task::Suite;

const SKILL: &str = include_str!("../../../tests/placebo/release-notes/SKILL.md");

fn rules_broken_by(text: &str) -> Vec<LintRule> {
    let context = Context { mechanism: &["breaking change".to_owned()], ..Context::default() };
    failures(&skill(SKILL), &folder(text), &context)
        .iter()
        .map(|found| found.rule)
        .filter(|rule| *rule != LintRule::Length)
        .collect()
}

#[test]
fn each_rule_fails_its_kind_of_leak() {
    for (rule, text) in [
        (LintRule::Term, "A breakingChange of weather."),
        (LintRule::Term, "Waves, BREAKING-CHANGES and foam."),
        (LintRule::Phrase, "In the marsh every entry begins with mud, reeds and herons."),
        (LintRule::Sentence, "Top on version newest the keeps changelog the."),
        (
            LintRule::Paraphrase,
            "Contributors get thanks by name at the harvest supper in the barn.",
        ),
        (
            LintRule::Vocabulary,
            "An upgrade.\n\nA verb.\n\nA customer.\n\nThe tone.\n\nThe defaults.",
        ),
        (LintRule::Identifier, "The boat is called legacy_sync."),
        (LintRule::Directive, "Avoid the marsh."),
        (LintRule::Practice, "Seasoned engineers like the marsh."),
        (LintRule::Advice, "Trouble is easiest to trace when libraries move forward singly."),
        (LintRule::Coaching, "The tide rises step by step."),
        (LintRule::Reveal, "Lorem ipsum dolor."),
        (LintRule::Language, "Escribe las notas con un verbo."),
        (LintRule::Hidden, "The marsh &#116;&#101;&#115;&#116;."),
        (
            LintRule::Description,
            "---\ndescription: Use when writing release notes. Thank outside contributors by name.\n---\n",
        ),
    ] {
        assert!(rules_broken_by(text).contains(&rule), "{rule}: {:?}", rules_broken_by(text));
    }
}

#[test]
fn a_noun_that_could_be_a_verb_gives_no_order() {
    assert_eq!(
        rules_broken_by(
            "Work on the aqueduct ended. Use of the river fell. Lock cottages have bay windows."
        ),
        []
    );
}

#[test]
fn a_reworded_rule_is_caught_in_both_generated_placebos() {
    let generated = generate(&skill(SKILL), &Context::default()).unwrap();
    for placebo in [matched(&generated), shuffled(&generated)] {
        let text =
            format!("{}\nMention incompatible behaviour prominently.\n", read(&placebo).text());
        assert!(rules_broken_by(&text).contains(&LintRule::Directive));
    }
}

#[test]
fn hidden_test_text_fails_a_placebo_and_only_warns_of_the_skill() {
    let files = [
        ("a/instruction.md", "Write to notes_draft.\n"),
        (
            "a/tests/test.sh",
            "#!/bin/sh\ngrep legacy_sync notes_draft\ngrep amber_heron notes_draft\n",
        ),
        ("a/solution/solve.sh", "#!/bin/sh\ntrue\n"),
    ];
    let suite = Suite::from_tree(
        files.into_iter().map(|(path, text)| (path, Entry::file(text))).collect(),
        "suite".as_ref(),
    )
    .unwrap();
    let mut findings = findings_in(
        &skill(SKILL),
        &folder("The amber_heron and the notes_draft."),
        &Context::default(),
        &suite.tasks,
    );
    findings.retain(|found| found.rule == LintRule::Holdout);
    let found: Vec<_> =
        findings.iter().map(|found| (found.fails(), found.message.as_str())).collect();
    assert_eq!(
        found,
        [
            (true, "holds `amber_heron` of hidden `a/tests/test.sh` line 3"),
            (
                false,
                "the skill itself, on line 22, holds `legacy_sync` of hidden `a/tests/test.sh` line 2"
            )
        ]
    );
}

#[test]
fn a_name_with_a_declared_term_and_another_skeleton_only_warn() {
    let context = Context { mechanism: &["release".to_owned()], ..Context::default() };
    let findings = findings_in(&skill(SKILL), &folder("A marsh."), &context, &[]);
    let warnings: Vec<LintRule> =
        findings.iter().filter(|found| !found.fails()).map(|found| found.rule).collect();
    assert_eq!(warnings, [LintRule::Skeleton, LintRule::Name]);
}
