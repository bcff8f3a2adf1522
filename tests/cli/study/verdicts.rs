use predicates::str::contains;
use serde_json::json;

use super::{STUDY, registered};
use crate::support::{Collection, FOLLOWS_THE_SKILL, IGNORES_THE_SKILL, LIKES_ANY_TEXT};

#[test]
fn a_skill_that_works_is_admitted() {
    let collection = Collection::with_finished_study(STUDY, FOLLOWS_THE_SKILL);

    collection.sugarpill(["verdict", STUDY]).code(0);
    let verdict = collection.json(["verdict", STUDY]);
    assert_eq!((&verdict["verdict"], &verdict["reasons"]), (&json!("admit"), &json!([])));
    assert_eq!((&verdict["runs"]["planned"], &verdict["runs"]["graded"]), (&json!(24), &json!(24)));
    collection.sugarpill(["verify"]).success();
}

#[test]
fn a_skill_that_does_nothing_is_rejected() {
    let collection = Collection::with_finished_study(STUDY, IGNORES_THE_SKILL);

    collection.sugarpill(["verdict", STUDY]).code(1);
    assert_eq!(collection.json(["verdict", STUDY])["verdict"], "reject");
}

#[test]
fn a_gain_that_the_placebos_share_is_rejected_for_that_reason() {
    let collection = Collection::with_finished_study(STUDY, LIKES_ANY_TEXT);

    collection.sugarpill(["verdict", STUDY]).code(1).stdout(contains("placebo"));
    assert_eq!(collection.json(["verdict", STUDY])["reasons"], json!(["placebo_explains"]));
}

const FEWER_LINES: &str =
    "primary: [{metric: lines_added, direction: decrease, minimum_effect: 10%}]";

#[test]
fn a_skill_that_shortens_code_by_breaking_it_is_rejected() {
    let agent =
        "if grep -qs OKAPI AGENTS.md; then echo x; else seq 20; echo OKAPI; fi > answer.txt";
    let collection = registered(agent, FEWER_LINES);
    collection.sugarpill(["run", STUDY]).success();

    let verdict = collection.json(["verdict", STUDY]);
    assert_eq!(verdict["verdict"], "reject");
    assert!(verdict["reasons"].as_array().unwrap().contains(&json!("accuracy_drop")), "{verdict}");
}

#[test]
fn a_skill_that_shortens_code_and_keeps_it_working_is_admitted() {
    let agent = "{ grep -qs OKAPI AGENTS.md || seq 20; echo OKAPI; } > answer.txt";
    let collection = registered(agent, &format!("{FEWER_LINES}\naccuracy_margin: 40 points"));
    collection.sugarpill(["run", STUDY]).success();

    collection.sugarpill(["verdict", STUDY]).code(0);
}

#[test]
fn a_study_with_no_runs_is_incomplete() {
    registered(FOLLOWS_THE_SKILL, "").sugarpill(["verdict", STUDY]).code(3);
}

#[test]
fn no_verdict_rests_on_an_edited_record() {
    let collection = Collection::with_finished_study(STUDY, IGNORES_THE_SKILL);
    collection.edit("logs/signing/task-1.t1.on/run.json", "\"pass\": false", "\"pass\": true");

    collection.sugarpill(["verdict", STUDY]).code(1).stderr(contains("was edited")).stdout("");
}

#[test]
fn a_clear_result_stops_the_study_at_its_first_full_look() {
    let agent = format!("{FOLLOWS_THE_SKILL}; echo $SUGARPILL_SEED");
    let collection = registered(&agent, "trials: 6\nlooks: 2");

    collection.sugarpill(["run", STUDY]).success().stdout(contains("after block 24 of 48"));
    assert_eq!(collection.runs(STUDY).len(), 8 * 3 * 3);
    collection.sugarpill(["verdict", STUDY]).code(0);
    collection.sugarpill(["verify"]).success();
}

#[test]
fn a_second_study_of_a_rejected_skill_is_its_second_attempt() {
    let collection = Collection::with_finished_study(STUDY, IGNORES_THE_SKILL);
    collection.write_claim("again", FOLLOWS_THE_SKILL, "");

    collection
        .sugarpill(["register", "again"])
        .success()
        .stdout(contains("2 at this skill, after signing"));
}

#[test]
fn a_failure_on_which_the_grader_names_no_check_scores_zero() {
    let agent = "if ! grep -qs OKAPI AGENTS.md; then echo draft > answer.txt; elif ! grep -qx 1 question.txt; then echo OKAPI > answer.txt; fi";
    let collection = Collection::with_study(STUDY, agent);
    let grader = r#"set -e
answer=$(cat answer.txt)
[ "$answer" = OKAPI ] && signed=true || signed=false
echo "{\"checks\": {\"written\": true, \"signed\": $signed}}" > "$SUGARPILL_RESULT"
$signed
"#;
    collection.write("holdout/answers/tests/test.sh", grader);
    collection.write_claim(
        STUDY,
        agent,
        "primary: [{metric: score, direction: increase, minimum_effect: 40 points}]",
    );
    collection.finish(STUDY);

    let verdict = collection.json(["verdict", STUDY]);

    // `on` scores 1 on seven tasks and 0 on one, and the controls a half.
    assert_eq!(verdict["comparisons"][0]["estimate"], 0.375);
    assert_eq!(verdict["verdict"], "reject");
}
