//! From a claim in flags to a committed verdict.

use predicates::str::contains;

use super::support::{FOLLOWS_THE_SKILL, IGNORES_THE_SKILL};
use super::*;

#[test]
fn one_command_gives_a_verdict_that_a_fresh_clone_verifies_and_that_admits_nothing() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    let base = collection.git(["rev-parse", "HEAD"]);
    collection.write("notes.txt", "Not for the record.");

    audit(&collection, &url(&repository), FOLLOWS_THE_SKILL, &["--yes"]).success();

    drop(repository);
    let clone = fresh_clone(&collection.root);
    clone.sugarpill(["verify"]).success().stdout(contains(STUDY));
    assert_eq!(clone.json(["verdict", STUDY])["verdict"], "admit");
    assert_eq!(clone.read(format!("preregistrations/{STUDY}/on/SKILL.md")), SKILL);
    assert!(clone.read(format!("preregistrations/{STUDY}.notice")).contains(MIT.trim()));
    assert!(!clone.path("notes.txt").exists());

    clone.write("skills/sign-off/SKILL.md", SKILL);
    clone.commit("Take the skill in");
    clone.sugarpill(["gate", "--base", &base]).code(1).stdout(contains("audit"));
}

#[test]
fn a_rejection_exits_with_1_and_repeating_the_command_spends_nothing_more() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    let run =
        || audit(&collection, &url(&repository), IGNORES_THE_SKILL, &["--yes", "--format", "json"]);

    let verdict: Value = serde_json::from_slice(&run().code(1).get_output().stdout).unwrap();
    let (runs, head) = (collection.runs(STUDY), collection.git(["rev-parse", "HEAD"]));
    run().code(1);

    assert_eq!(verdict["verdict"], "reject");
    assert_eq!((runs.len(), &runs), (32, &collection.runs(STUDY)));
    assert_eq!(collection.git(["rev-parse", "HEAD"]), head);
}

#[test]
fn without_a_yes_the_plan_is_shown_and_nothing_is_registered_or_run() {
    let (repository, collection) = (licensed_skill(), Collection::new());

    audit(&collection, &url(&repository), FOLLOWS_THE_SKILL, &[])
        .code(3)
        .stdout(contains("32"))
        .stderr(contains("Nothing was registered or spent"));

    assert!(!collection.path(format!("preregistrations/{STUDY}.lock")).exists());
    assert!(collection.runs(STUDY).is_empty());
}
