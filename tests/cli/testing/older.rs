//! Skills whose studies an earlier release made.

use super::*;
use crate::frozen::release_0_1;

#[test]
fn an_older_verdict_stands_and_an_edit_gets_a_full_study() {
    let collection = release_0_1();
    test(&collection, &[]).success().says("stops-early: admit");
    collection.edit(MAIN, "signature", "mark");

    test(&collection, &[]).code(3).says("a full study").says("older version");

    let claim = collection.read("preregistrations/sign-off.yaml");
    assert!(!claim.contains("updates") && !claim.contains("looks"), "{claim}");
}

#[test]
fn an_unfinished_older_study_names_its_release_and_can_be_withdrawn() {
    let collection = release_0_1();
    let halfway = collection.git(["log", "--format=%H", "--grep", "Log one shard"]);
    collection.git(["reset", "-q", "--hard", &halfway]);
    let test = |more: &[&str]| {
        collection.command(["test", "candidates/sign-off"]).args(CLAIM).args(more).assert()
    };

    test(&[]).code(2).says("sugarpill 0.2").says("sugarpill withdraw first-try");
    collection.sugarpill(["withdraw", "first-try", "--reason", "Too old."]).success();

    test(&["--run", "true"]).code(3).says("Nothing was registered or spent");
}
