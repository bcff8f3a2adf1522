use predicates::prelude::*;
use predicates::str::contains;

use super::{SUITE, small_study};
use crate::support::Collection;

#[track_caller]
fn assert_refused(files: &[(&str, &str)], said: &str) {
    let collection = small_study();
    for (path, text) in files {
        collection.write(format!("{SUITE}/{path}"), text);
    }
    collection
        .sugarpill(["tasks", "check", SUITE, "--study", "s", "--no-sandbox"])
        .code(2)
        .stderr(contains(said).and(contains("help:")));
}

#[test]
fn a_task_that_needs_what_we_lack_is_refused_by_name() {
    assert_refused(
        &[("task-2/environment/docker-compose.yaml", "")],
        "`task-2` needs Docker Compose",
    );
    assert_refused(&[("task-2/task.toml", "[[steps]]\nname = 'one'")], "`task-2` needs steps");
    assert_refused(
        &[("task-2/tests/test.sh", "echo 1 > /logs/verifier/reward.txt")],
        "`task-2` cannot be graded: a Harbor grader needs bubblewrap",
    );
}

#[test]
fn a_dockerfile_can_be_declared_an_ordinary_file() {
    let collection = small_study();
    collection.write(format!("{SUITE}/task-2/environment/Dockerfile"), "FROM scratch");
    collection.write(format!("{SUITE}/task-2/task.toml"), "[metadata]\nplain_environment = true");
    collection.sugarpill(["tasks", "check", SUITE]).success();
}

#[test]
fn a_duplicate_is_refused() {
    let copy = [
        ("twin/instruction.md", "Put your reply to question 1 in answer.txt."),
        ("twin/environment/question.txt", "1\r\n"),
    ];
    assert_refused(&copy, "`twin` is a duplicate of `task-1`");
}

#[test]
fn a_task_needs_an_instruction_and_a_grader() {
    assert_refused(&[("task-3/environment/a", "")], "`task-3` has no instruction.md");
    assert_refused(&[("task-1/instruction.md", " \n")], "instruction.md: is empty");
    let collection = small_study();
    collection.remove(format!("{SUITE}/tests"));
    collection
        .sugarpill(["tasks", "check", SUITE])
        .code(2)
        .stderr(contains("`task-1` has no tests/test.sh"));
}

#[test]
fn a_fault_in_task_toml_names_its_line() {
    assert_refused(
        &[("task-1/task.toml", "\n[verifier]\ntimeout_sec = 0\n")],
        "task-1/task.toml:3: this is not a time limit",
    );
}

#[test]
fn a_link_from_the_environment_to_the_tests_is_refused() {
    let collection = small_study();
    std::os::unix::fs::symlink(
        "../../tests/test.sh",
        collection.path(format!("{SUITE}/task-1/environment/a")),
    )
    .unwrap();
    collection
        .sugarpill(["tasks", "check", SUITE])
        .code(2)
        .stderr(contains("environment/a: is a link"));
}

#[test]
fn a_suite_saved_on_windows_passes_outside_any_collection() {
    let folder = Collection::bare_folder();
    folder.write("suite/a/Instruction.md", "\u{feff}Write a file.\r\n");
    folder.write("suite/a/task.toml", "\u{feff}[verifier]\r\ntimeout_sec = 30\r\n");
    folder.write("suite/a/setup.sh", "mkdir out\r\n");
    folder.write("suite/a/tests/test.sh", "\u{feff}#!/bin/sh\r\ntest -f out/file\r\n");
    folder.write("suite/a/solution/solve.sh", "\u{feff}touch out/file\r\n");
    folder.sugarpill(["tasks", "check", "suite"]).success();
}

#[test]
fn a_suite_is_found_by_name_from_any_folder() {
    let collection = small_study();
    let mut command = collection.command(["tasks", "check", "answers"]);
    assert!(command.current_dir(collection.path("candidates")).output().unwrap().status.success());
    collection
        .sugarpill(["tasks", "check", "holdout"])
        .code(2)
        .stderr(contains("name it as the suite"));
    collection
        .sugarpill(["tasks", "check", "missing"])
        .code(2)
        .stderr(contains("is not a folder of tasks"));
}
