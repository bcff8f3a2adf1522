use predicates::str::contains;

use super::{CLAIM, STUDY, registered};
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

fn committed_paths(collection: &Collection) -> Vec<String> {
    collection.git(["show", "--name-only", "--format=", "HEAD"]).lines().map(String::from).collect()
}

#[test]
fn the_commit_holds_the_study_and_none_of_the_users_other_changes() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.write("staged.txt", "mine");
    collection.git(["add", "staged.txt"]);
    collection.write("untracked.txt", "mine");
    collection.write_claim("another", FOLLOWS_THE_SKILL, "");

    collection.sugarpill(["register", STUDY]).success();

    let paths = committed_paths(&collection);
    for part in [
        CLAIM,
        "preregistrations/signing.lock",
        "preregistrations/signing/on/SKILL.arm.md",
        "placebos/signing/matched/SKILL.arm.md",
        "placebos/signing/shuffled/SKILL.arm.md",
        "holdout/answers/tests/test.sh",
    ] {
        assert!(paths.iter().any(|path| path == part), "{part} is not in {paths:?}");
    }
    assert_eq!(
        collection.git(["status", "--porcelain"]),
        "A  staged.txt\n?? preregistrations/another.yaml\n?? untracked.txt"
    );
}

#[test]
fn a_skill_in_the_gated_folder_stays_out_of_the_registration() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.write("skills/sign-off/SKILL.md", SKILL);
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "skill: skills/sign-off");

    collection.sugarpill(["register", STUDY]).success();

    assert!(!committed_paths(&collection).iter().any(|path| path.starts_with("skills/")));
}

#[test]
fn the_first_commit_of_a_repository_can_be_a_registration() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.remove(".git");
    collection.git(["init", "-q"]);

    collection.sugarpill(["register", STUDY]).success();

    assert!(committed_paths(&collection).contains(&"sugarpill.yaml".to_owned()));
}

#[test]
fn a_study_can_be_registered_again_until_it_has_a_run() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    collection.sugarpill(["register", STUDY]).success().stdout(contains("registered already"));
    collection.edit("candidates/sign-off/SKILL.md", "Readers rely", "All readers rely");
    collection.finish(STUDY);
    collection.sugarpill(["verify"]).success();

    collection.edit(CLAIM, "15 points", "5 points");

    collection.sugarpill(["register", STUDY]).code(2).stderr(contains("has runs"));
    collection.sugarpill(["placebo", "generate", STUDY]).code(2).stderr(contains("has runs"));
}

#[test]
fn a_placebo_that_holds_the_mechanism_is_refused() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.write("placebos/signing/mine/SKILL.arm.md", SKILL);

    collection.sugarpill(["register", STUDY]).code(1).stdout(contains("Not registered"));
    assert!(!collection.path("preregistrations/signing.lock").exists());
}

#[test]
fn a_users_own_placebo_is_one_more_control() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["placebo", "generate", STUDY]).success();
    let mine = collection.read("placebos/signing/matched/SKILL.arm.md") + "\n";
    collection.write("placebos/signing/mine/SKILL.arm.md", &mine);

    collection.finish(STUDY);

    assert_eq!(collection.read("placebos/signing/mine/SKILL.arm.md"), mine);
    let verdict = collection.json(["verdict", STUDY]);
    let mut comparisons = verdict["comparisons"].as_array().unwrap().iter();
    assert!(
        comparisons
            .any(|comparison| comparison["control"] == "mine" && comparison["role"] == "primary")
    );
}

#[test]
fn an_edited_generated_placebo_is_neither_registered_nor_overwritten() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["placebo", "generate", STUDY]).success();
    let edited = collection.read("placebos/signing/matched/SKILL.arm.md") + "\n";
    collection.write("placebos/signing/matched/SKILL.arm.md", &edited);

    collection.sugarpill(["register", STUDY]).code(2).stderr(contains("placebo generate"));
    assert_eq!(collection.read("placebos/signing/matched/SKILL.arm.md"), edited);
}

#[test]
fn a_task_that_passes_untouched_is_refused() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.write("holdout/answers/tests/test.sh", "#!/bin/sh\ntrue\n");

    collection.sugarpill(["register", STUDY]).code(1).stdout(contains("Not registered"));
}

#[test]
fn run_refuses_a_study_that_is_not_registered() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["run", STUDY]).code(2).stderr(contains("not registered"));

    collection.sugarpill(["register", STUDY]).success();
    collection.git(["reset", "-q", "--soft", "HEAD~"]);
    collection.sugarpill(["run", STUDY]).code(2).stderr(contains("not committed"));
}

#[test]
fn run_refuses_a_study_that_has_changed_and_names_the_file() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    let changes = [
        (CLAIM, CLAIM),
        ("preregistrations/signing.lock", "signing.lock"),
        ("preregistrations/signing/on/SKILL.arm.md", "on/SKILL.md"),
        ("placebos/signing/shuffled/SKILL.arm.md", "shuffled/SKILL.md"),
        ("candidates/sign-off/SKILL.md", "candidates/sign-off"),
        ("holdout/answers/task-3/instruction.md", "task-3"),
        ("holdout/answers/tests/test.sh", "holdout/answers"),
    ];
    for (path, named) in changes {
        collection.write(path, collection.read(path) + "\n");
        collection
            .sugarpill(["run", STUDY])
            .code(2)
            .stderr(contains("has changed"))
            .stderr(contains(named));
        collection.git(["restore", "."]);
    }
    assert!(collection.runs(STUDY).is_empty());
}

#[test]
fn as_registered_takes_the_tasks_and_the_skill_from_the_history() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    collection.write("holdout/answers/tests/test.sh", "#!/bin/sh\nfalse\n");
    collection.edit("candidates/sign-off/SKILL.md", "OKAPI", "ZEBRA");
    collection.commit("Move on");

    collection.sugarpill(["run", STUDY, "--as-registered"]).success();

    collection.sugarpill(["verdict", STUDY]).code(0);
}

#[test]
fn a_private_suite_publishes_results_and_digests_only() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    std::fs::rename(collection.path("holdout/answers"), collection.outside("private")).unwrap();
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "tasks: ../private");

    collection.finish(STUDY);

    let published = collection.git(["ls-files", "logs/signing/task-1.t1.on", "holdout/answers"]);
    assert_eq!(published, "logs/signing/task-1.t1.on/run.json");
    assert!(!collection.git(["log", "-p"]).contains("reply to question"));
    collection.sugarpill(["verdict", STUDY]).code(0);
    collection.sugarpill(["verify"]).success();
}

#[test]
fn a_crash_publishes_nothing_of_a_private_task() {
    let collection = Collection::with_study(STUDY, "");
    std::fs::rename(collection.path("holdout/answers"), collection.outside("private")).unwrap();
    collection.write_claim(STUDY, "cat >&2; exit 1", "tasks: ../private");
    collection.finish(STUDY);

    assert!(!collection.git(["log", "--patch"]).contains("Put your reply"));
    // An agent that never worked gives no verdict.
    collection.sugarpill(["verify", STUDY]).code(3).stdout(contains("unfinished"));
    collection.sugarpill(["show", "logs/signing/task-1.t1.on"]).stdout(contains("Put your reply"));
}
