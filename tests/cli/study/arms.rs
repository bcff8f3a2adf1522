use super::{STUDY, run_file};
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

/// Shows all that it was given, and writes a skill when it is asked to.
const SHOWS_ITS_ARM: &str = "if grep -q 'Do not do the task' ; then echo 'Mind the homemade advice.'; \
    else find AGENTS.md .agents -type f 2>/dev/null | sort | while read -r f; do echo \"== $f\"; cat \"$f\"; done; fi";
const RIVAL: &str =
    "---\nname: rival\ndescription: Use for answers.\n---\n\nEnd with a flourish.\n";

/// What each arm of a one-task study was given, as its transcript shows it.
fn given(extra: &str, prepare: impl Fn(&Collection)) -> Box<dyn Fn(&str) -> String> {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    collection.write("candidates/rival/SKILL.md", RIVAL);
    collection.write_suite("holdout/answers", 1);
    collection.write_claim(STUDY, SHOWS_ITS_ARM, extra);
    prepare(&collection);
    collection.finish(STUDY);
    collection.sugarpill(["verify"]).success();
    Box::new(move |arm| {
        let run = collection.runs(STUDY).into_iter().find(|run| run["arm"] == arm).unwrap();
        run_file(&collection, &run, "transcript.jsonl")
    })
}

#[test]
fn rules_delivery_gives_the_body_alone() {
    let given = given("", |_| {});

    assert!(
        given("on").contains("== AGENTS.md\\n# Signing off")
            && !given("on").contains("description:")
    );
    assert!(given("matched").contains("== AGENTS.md") && !given("matched").contains("OKAPI"));
    assert!(!given("off").contains("== "));
}

#[test]
fn forced_delivery_words_every_arms_prompt_alike() {
    let given = given("delivery: forced", |_| {});

    for arm in ["off", "matched", "on"] {
        assert!(given(arm).contains("Use the skill named sign-off for this task"));
        assert_eq!(given(arm).contains("== .agents/skills/sign-off/SKILL.md"), arm != "off");
    }
}

#[test]
fn background_skills_are_in_every_arm_and_excluded_files_in_none() {
    let given = given(
        "delivery: skill\nbackground: [candidates/rival]\nexclude: [notes.md]",
        |collection| {
            collection.write("candidates/sign-off/notes.md", "Drafting notes.\n");
            collection.write("candidates/sign-off/evals/evals.json", "{}\n");
        },
    );

    for arm in ["off", "matched", "on"] {
        assert!(given(arm).contains("== .agents/skills/rival/SKILL.md"));
        assert!(!given(arm).contains("notes.md") && !given(arm).contains("evals"));
    }
}

#[test]
fn each_comparison_arm_is_given_what_its_name_says() {
    let compare = "compare: [reordered, scripts-only, self-written, forced, {rival: candidates/rival, hint: {instruction: Sign it.}}]";
    let given = given(&format!("delivery: skill\n{compare}"), |collection| {
        collection.write("candidates/sign-off/scripts/stamp.sh", "#!/bin/sh\necho stamped\n");
    });

    assert!(given("reordered").contains("OKAPI"));
    assert!(
        given("scripts-only").contains("echo stamped") && !given("scripts-only").contains("OKAPI")
    );
    assert!(
        given("self-written").contains("== .agents/skills/sign-off/SKILL.md")
            && given("self-written").contains("---\\n\\nMind the homemade advice.")
    );
    assert!(
        given("forced").contains("Use the skill named")
            && !given("on").contains("Use the skill named")
    );
    assert!(
        given("rival").contains("== .agents/skills/rival/SKILL.md")
            && !given("rival").contains("OKAPI")
    );
    assert!(
        given("hint").contains("== AGENTS.md\\nSign it.") && !given("hint").contains(".agents")
    );
}

#[test]
fn a_comparison_arm_that_does_as_well_decides_nothing() {
    let collection =
        super::registered(FOLLOWS_THE_SKILL, "compare: {hint: {instruction: End with OKAPI.}}");
    collection.sugarpill(["run", STUDY]).success();

    collection
        .sugarpill(["verdict", STUDY, "--all"])
        .code(0)
        .stdout(predicates::str::contains("hint"));
}

#[test]
fn an_update_that_is_clearly_worse_than_the_previous_version_is_rejected() {
    let agent = "n=40; grep -qs OKAPI AGENTS.md && n=20; grep -qs flourish AGENTS.md && n=5; { seq $n; echo OKAPI; } > answer.txt";
    let collection = Collection::with_study(STUDY, agent);
    collection.write("skills/sign-off/SKILL.md", RIVAL.replace("rival", "sign-off"));
    let primary = "primary: [{metric: lines_added, direction: decrease, minimum_effect: 10%}]";
    collection.write_claim(
        STUDY,
        agent,
        &format!("{primary}\ncompare: {{previous: skills/sign-off}}"),
    );
    collection.finish(STUDY);

    assert_eq!(collection.json(["verdict", STUDY])["reasons"], serde_json::json!(["regression"]));
}
