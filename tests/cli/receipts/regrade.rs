//! `--regrade`, and suites that are private or have changed.

use super::fixture::*;
use crate::support::FOLLOWS_THE_SKILL;

#[test]
fn a_forged_grade_is_found_only_by_grading_again() {
    let collection = admitted();
    collection.edit(format!("{RUN}/grade.log"), "\"pass\":false", "\"pass\":true");
    collection.edit_json(&format!("{RUN}/run.json"), |run| {
        (run["pass"], run["metrics"]["pass"]) = (true.into(), 1.0.into())
    });
    collection.forge().verify().success();
    let done = collection.sugarpill(["verify", "--regrade"]).code(1).says("24 graded again");
    done.says(&format!("`pass` is false, and was logged as true {RUN} help"));
}

#[test]
fn a_stale_study_is_graded_again_by_its_registered_tests() {
    let collection = admitted();
    collection.write("holdout/answers/tests/test.sh", "#!/bin/sh\nexit 0\n");
    collection.commit("Loosen the tests");
    collection
        .sugarpill(["verify", STUDY, "--regrade"])
        .success()
        .says("stale")
        .says("24 graded again");
}

#[test]
fn a_private_suite_is_checked_in_full_where_it_is_and_by_digest_elsewhere() {
    let collection = drafted(FOLLOWS_THE_SKILL, "tasks: ../private");
    collection.remove("holdout/answers");
    collection.write_suite("../private", 8);
    collection.finish(STUDY);
    collection.sugarpill(["verify", "--regrade"]).success().says("24 graded again");

    collection.remove(".sugarpill");
    collection.remove("../private");
    collection
        .sugarpill(["verify", "--regrade"])
        .success()
        .says("results and digests only")
        .says("no run was graded again");
    collection.shelve().gate().code(1).says("a private suite").says("lists no runner");
    collection.on_main(|main| main.write("sugarpill.yaml", "require: {suites: on-base}\n"));
    collection.gate().code(1).says("`require.suites`");
    collection.edit(format!("{RUN}/run.json"), "\"pass\": false", "\"pass\": true");
    collection.verify().code(1).says("this run was edited");
}
