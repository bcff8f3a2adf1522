//! `verdict` on studies that were really run.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;

use super::{against, words};
use crate::support::{Collection, FOLLOWS_THE_SKILL, LIKES_ANY_TEXT};

#[test]
fn a_study_is_incomplete_until_it_is_run_and_then_admitted() {
    let collection = Collection::with_study("sign-off", FOLLOWS_THE_SKILL);
    collection
        .sugarpill(["verdict", "sign-off"])
        .code(2)
        .stderr(contains("sugarpill register sign-off"));
    collection.sugarpill(["register", "sign-off"]).success();
    collection.sugarpill(["verdict", "sign-off"]).code(3).stdout(contains("0 of the 24 runs due"));
    collection.sugarpill(["run", "sign-off"]).success();

    collection
        .sugarpill(["verdict", "sign-off"])
        .success()
        .stdout(contains("sign-off: admit").and(contains("Claim: With the skill")))
        .stdout(contains("The skill stands outside the range of the 8 placebo texts"));
    let verdict = collection.json(["verdict", "sign-off"]);
    assert_eq!((&verdict["runs"]["graded"], verdict.get("exploratory")), (&json!(24), None));
    assert_eq!(against(&verdict, "primary", "placebo")["interval"], json!([0.553128, 1.0]));
    collection
        .sugarpill(words("plan --from sign-off"))
        .success()
        .stdout(contains("from the logs of sign-off"));
}

#[test]
fn a_skill_that_works_like_any_text_is_rejected_with_its_registered_reading() {
    let collection = Collection::with_study("sign-off", LIKES_ANY_TEXT);
    collection.write_claim(
        "sign-off",
        LIKES_ANY_TEXT,
        "readings: {placebo_explains: Length is all that matters.}",
    );
    collection.finish("sign-off");
    collection
        .sugarpill(["verdict", "sign-off"])
        .code(1)
        .stdout(contains("reject (placebo_explains)").and(contains("Length is all that matters.")));
}
