use predicates::str::contains;

use crate::support::{Collection, FOLLOWS_THE_SKILL};

#[test]
fn a_users_own_placebo_is_kept_and_linted_and_stops_registration() {
    let collection = Collection::with_study("signed", FOLLOWS_THE_SKILL);
    collection
        .sugarpill(["placebo", "lint", "signed"])
        .code(2)
        .stderr(contains("placebo generate signed"));
    collection.sugarpill(["placebo", "generate", "signed"]).success();
    collection.sugarpill(["placebo", "lint", "signed"]).success();

    let own = collection.read("placebos/signed/matched/SKILL.arm.md") + "Okapis.\n";
    collection.write("placebos/signed/own/SKILL.md", &own);
    collection.sugarpill(["placebo", "generate", "signed"]).success();

    assert_eq!(collection.read("placebos/signed/own/SKILL.md"), own);
    collection
        .sugarpill(["placebo", "lint", "signed"])
        .code(1)
        .stdout(contains("term: holds the declared term \"okapi\""));
    collection.sugarpill(["register", "signed"]).code(1);
}

#[test]
fn scripts_are_said_to_be_tested_only_where_they_are_installed() {
    let collection = Collection::with_study("signed", FOLLOWS_THE_SKILL);
    collection.write("candidates/sign-off/scripts/sign.sh", "echo signed\n");
    let generate = ["placebo", "generate", "signed"];
    let warns = || collection.json(generate)["warnings"].to_string().contains("text and tools");
    assert!(!warns());
    collection.write_claim("signed", FOLLOWS_THE_SKILL, "delivery: skill");
    assert!(warns());
}
