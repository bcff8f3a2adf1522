use serde_json::Value;

use super::{SUITE, small_study};
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

const SKILL_FILE: &str = "candidates/sign-off/SKILL.md";

fn reworded() -> String {
    SKILL.replace("never leave it out", "always include it")
}

/// Registers a study, and gives this key of each task in its lock.
fn registered(collection: &Collection, study: &str, extra: &str, key: &str) -> Vec<String> {
    collection.write_claim(study, FOLLOWS_THE_SKILL, &format!("trials: 4\n{extra}"));
    collection.sugarpill(["register", study]).success();
    let lock: Value =
        serde_json::from_str(&collection.read(format!("preregistrations/{study}.lock"))).unwrap();
    lock["suite"]["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task[key].as_str().unwrap().into())
        .collect()
}

fn studied() -> Collection {
    let collection = small_study();
    collection.finish("s");
    collection
}

#[test]
fn tasks_stay_clean_while_the_skill_is_the_same() {
    assert_eq!(registered(&studied(), "again", "", "exposure"), ["clean", "clean"]);
}

#[test]
fn a_change_after_results_fits_the_old_tasks_but_not_a_new_one() {
    let collection = studied();
    collection.write(SKILL_FILE, reworded());
    collection.write_suite(SUITE, 3);
    assert_eq!(registered(&collection, "second", "", "exposure"), ["fitted", "fitted", "clean"]);
}

#[test]
fn renaming_the_tasks_and_deleting_the_logs_does_not_clean_them() {
    let collection = studied();
    collection.git(["mv", SUITE, "holdout/fresh"]);
    collection.git(["mv", "holdout/fresh/task-1", "holdout/fresh/novel"]);
    collection.edit("holdout/fresh/tests/test.sh", "grep", "# New.\ngrep");
    collection.git([
        "rm",
        "-rq",
        "logs/s",
        "preregistrations/s",
        "preregistrations/s.lock",
        "preregistrations/s.yaml",
    ]);
    collection.commit("Start over");
    collection.write(SKILL_FILE, reworded());
    assert_eq!(
        registered(&collection, "second", "tasks: holdout/fresh", "exposure"),
        ["fitted", "fitted"]
    );
}

#[test]
fn a_change_before_any_result_leaves_tasks_clean() {
    let collection = small_study();
    collection.sugarpill(["register", "s"]).success();
    collection.write(SKILL_FILE, reworded());
    assert_eq!(registered(&collection, "second", "", "exposure"), ["clean", "clean"]);
}

#[test]
fn tasks_that_chose_between_two_existing_versions_are_selected() {
    let collection = small_study();
    collection.write("candidates/other/SKILL.md", reworded());
    collection.commit("Write two versions");
    collection.finish("s");
    assert_eq!(
        registered(&collection, "second", "skill: candidates/other", "exposure"),
        ["selected", "selected"]
    );
}

#[test]
fn a_change_after_a_pilot_fits_the_piloted_tasks() {
    let collection = small_study();
    collection.sugarpill(["pilot", "s", "--trials", "1"]).success();
    collection.write_suite(SUITE, 3);
    assert_eq!(registered(&collection, "s", "", "exposure"), ["clean"; 3]);
    collection.write(SKILL_FILE, reworded());
    assert_eq!(registered(&collection, "s", "", "exposure"), ["fitted", "fitted", "clean"]);
}

#[test]
fn the_order_of_commits_says_when_a_task_was_written() {
    let collection = Collection::new();
    collection.write_suite(SUITE, 1);
    collection.commit("Write a task");
    collection.write(SKILL_FILE, SKILL);
    collection.write_suite(SUITE, 2);
    collection.commit("Write the skill and another task");
    collection.write_suite(SUITE, 3);
    assert_eq!(registered(&collection, "s", "", "written"), ["before", "with", "after"]);
}

#[test]
fn a_tasks_own_date_takes_the_place_of_its_commit() {
    let collection = Collection::new();
    collection.write(SKILL_FILE, SKILL);
    collection.commit("Write the skill");
    collection.write_suite(SUITE, 2);
    collection.write(format!("{SUITE}/task-1/task.toml"), "[metadata]\nwritten = 2020-05-01");
    collection.write(
        format!("{SUITE}/task-2/task.toml"),
        "[metadata]\nwritten = '2999-05-01T12:00:00+02:00'",
    );
    assert_eq!(registered(&collection, "s", "", "written"), ["before", "after"]);
}
