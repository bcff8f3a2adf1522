use predicates::prelude::*;
use predicates::str::contains;

use super::{SUITE, kinds, small_study};
use crate::support::{Collection, SKILL};

fn with_first_task(files: &[(&str, &str)]) -> Collection {
    let collection = small_study();
    for (path, text) in files {
        collection.write(format!("{SUITE}/task-1/{path}"), text);
    }
    collection
}

/// The first task alone fails, for this one reason, and the study cannot be registered.
#[track_caller]
fn assert_unfair(files: &[(&str, &str)], kind: &str, said: &str) {
    let collection = with_first_task(files);
    let checked = collection.json(["tasks", "check", "--study", "s"]);
    assert_eq!(kinds(&checked, "failure"), [kind], "{checked:#}");
    assert_eq!(
        [&checked["passed"], &checked["tasks"][0]["passed"], &checked["tasks"][1]["passed"]],
        [false, false, true]
    );
    let refusal = collection.sugarpill(["register", "s"]).code(1);
    let printed = String::from_utf8_lossy(
        &[&refusal.get_output().stdout[..], &refusal.get_output().stderr].concat(),
    )
    .into_owned();
    assert!(printed.contains(said), "{printed}");
    assert!(!collection.path("preregistrations/s.lock").exists());
}

#[track_caller]
fn assert_warned(files: &[(&str, &str)], kind: &str) {
    let checked = with_first_task(files).json(["tasks", "check", "--study", "s"]);
    assert!(
        checked["passed"] == true && kinds(&checked, "warning").contains(&kind.into()),
        "{checked:#}"
    );
}

#[test]
fn a_fair_suite_passes_and_its_house_rule_is_one_warning() {
    let collection = small_study();
    collection
        .sugarpill(["tasks", "check", SUITE])
        .success()
        .stdout(contains("PASSED").and(contains("warning").not()));
    let warning =
        contains("warning: holdout/answers/tests/test.sh:2: names the skill's mechanism: `okapi`")
            .count(1);
    collection.sugarpill(["tasks", "check", SUITE, "--study", "s"]).success().stdout(warning);
}

#[test]
fn a_reference_that_fails_is_shown_with_the_graders_output() {
    assert_unfair(&[("tests/test.sh", "echo no luck; false")], "reference_fails", "| no luck");
}

#[test]
fn a_reference_that_crashes_is_unfair() {
    assert_unfair(&[("solution/solve.sh", "exit 9")], "reference_fails", "solve.sh exited with 9");
}

#[test]
fn a_task_without_a_reference_is_unfair() {
    let collection = small_study();
    collection.remove(format!("{SUITE}/task-2/solution"));
    collection
        .sugarpill(["tasks", "check", SUITE])
        .code(1)
        .stdout(contains("task-2: there is no solution/solve.sh"));
    collection.sugarpill(["tasks", "check", SUITE, "--task", "task-1"]).success();
}

#[test]
fn work_in_a_build_folder_gets_the_setting_that_keeps_it() {
    let files = [
        ("environment/package.json", "{}"),
        ("solution/solve.sh", "mkdir dist; : > dist/a"),
        ("tests/test.sh", "test -f dist/a"),
    ];
    assert_unfair(&files, "reference_fails", "keep_folders");
}

#[test]
fn a_task_that_is_solved_already_is_unfair() {
    assert_unfair(&[("tests/test.sh", "true")], "untouched_passes", "doing nothing");
}

#[test]
fn a_grader_that_changes_its_mind_is_unfair() {
    let collection = small_study();
    let seen = collection.outside("seen");
    collection.write(
        format!("{SUITE}/task-1/tests/test.sh"),
        format!("test -f answer.txt && mkdir '{}'", seen.display()),
    );
    assert_eq!(
        kinds(&collection.json(["tasks", "check", SUITE, "--no-sandbox"]), "failure"),
        ["flaky"]
    );
}

#[test]
fn register_grades_no_task_that_has_just_passed_its_check() {
    let collection = small_study();
    let count = collection.outside("count");
    let grader = format!("echo >> '{}'; grep -q OKAPI answer.txt", count.display());
    collection.write(format!("{SUITE}/task-1/tests/test.sh"), grader);
    let grades_after = |command: &[&str]| {
        collection.sugarpill(command.iter().chain(&["--no-sandbox"])).success();
        std::fs::read(&count).unwrap().len()
    };

    assert_eq!(grades_after(&["tasks", "check", SUITE]), 4);
    assert_eq!(grades_after(&["tasks", "check", SUITE]), 8);
    assert_eq!(grades_after(&["register", "s"]), 8);
}

#[test]
fn a_failing_setup_is_unfair() {
    assert_unfair(&[("setup.sh", "echo offline >&2; exit 1")], "setup_fails", "| offline");
}

#[test]
fn an_instruction_may_not_quote_the_hidden_checks() {
    let check = "test \"$(wc -l < answer.txt)\" -eq 1";
    let instruction = format!("<!-- canary 1 -->\nAnswer, so that\n`{check}` holds.\n");
    assert_unfair(
        &[("tests/test.sh", check), ("instruction.md", &instruction)],
        "checks_given_away",
        "instruction.md:3: gives away",
    );
}

#[test]
fn an_environment_may_not_hold_the_grader() {
    assert_unfair(
        &[("environment/check.sh", "#!/bin/sh\ngrep -qs OKAPI answer.txt\n")],
        "checks_given_away",
        "environment/check.sh",
    );
}

#[test]
fn an_instruction_may_not_name_the_mechanism_or_quote_the_skill() {
    assert_unfair(
        &[("instruction.md", "Mention okapis in answer.txt.")],
        "mechanism_in_instruction",
        "`okapi`",
    );
    let quoted = "Keep the signature even when the answer is very short, and put nothing after it.";
    assert_unfair(
        &[("instruction.md", quoted)],
        "mechanism_in_instruction",
        "repeats the skill's words",
    );
}

#[test]
fn an_environment_may_not_hold_the_skill_under_any_name() {
    let (reworded, written) = (
        SKILL.replace('\n', "\r\n").replace("sign-off", "other"),
        format!("cat > notes <<'END'\n{SKILL}END\n"),
    );
    for file in [
        ("environment/docs/style.md", &*reworded),
        ("environment/skills/sign-off/SKILL.md", "An older one."),
        ("setup.sh", &written),
    ] {
        assert_unfair(&[file], "skill_in_environment", "hand it to the controls");
    }
}

#[test]
fn what_a_clone_would_lose_or_change_is_unfair() {
    assert_unfair(
        &[("environment/app/.git/HEAD", "ref: refs/heads/main\n")],
        "not_storable",
        "a repository inside the suite",
    );
    assert_unfair(
        &[("environment/.gitattributes", "*.txt eol=crlf\n")],
        "not_storable",
        "question.txt",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_differ_only_in_case_are_unfair() {
    assert_unfair(&[("environment/Question.txt", "")], "not_storable", "one file on macOS");
}

#[test]
fn what_may_be_meant_is_only_a_warning() {
    assert_warned(&[("environment/.gitignore", "*.txt\n")], "not_storable");
    assert_warned(
        &[("environment/README.md", "Our mascot is the okapi.\n")],
        "skill_in_environment",
    );
    assert_warned(&[("task.toml", "[agent]\ntimeout_secs = 5\n")], "unheeded_setting");
    assert_warned(
        &[("tests/test.sh", "test -s \"$SUGARPILL_REPLY\""), ("solution/solve.sh", "echo hello")],
        "echo_passes",
    );
}

#[test]
fn a_primary_metric_that_no_grader_reports_is_refused_with_the_nearest_name() {
    let collection = small_study();
    let primary = "primary: [{metric: line_added, direction: decrease, minimum_effect: 5}]";
    collection.write_claim("s", "true", primary);

    let checked = collection.json(["tasks", "check", "--study", "s"]);

    assert_eq!(kinds(&checked, "failure"), ["unmeasured_metric"]);
    collection.sugarpill(["register", "s"]).code(1).stdout(contains("did you mean `lines_added`?"));
}

#[test]
fn a_skill_that_holds_the_hidden_tests_is_refused_until_they_are_excluded() {
    let canary = "# canary 7f3a9c51e2b84d06\n";
    let grader = small_study().read(format!("{SUITE}/tests/test.sh")) + canary;
    let solver = small_study().read(format!("{SUITE}/task-1/solution/solve.sh"));
    for (path, text) in [
        ("bench/check.sh", grader.replace('\n', "\r\n")),
        ("bench/one/solution/solve.sh", solver),
        ("bench/notes.txt", canary.to_owned()),
    ] {
        let collection = small_study();
        collection.write(format!("{SUITE}/tests/test.sh"), &grader);
        collection.write(format!("candidates/sign-off/{path}"), text);

        let checked = collection.json(["tasks", "check", "--study", "s"]);
        assert!(kinds(&checked, "failure").contains(&"tests_in_skill".into()), "{checked:#}");
        collection.sugarpill(["register", "s"]).code(2).stderr(contains(path));

        collection.write_claim("s", "true", "exclude: [bench]");
        collection.sugarpill(["register", "s"]).success();
    }
}

#[test]
fn a_background_skill_may_not_hold_the_hidden_tests_either() {
    let collection = small_study();
    collection.write(
        "other/SKILL.md",
        "---\nname: other\ndescription: Use for maps.\n---\nDraw north up.\n",
    );
    collection.write("other/check.sh", collection.read(format!("{SUITE}/tests/test.sh")));
    collection.write_claim("s", "true", "background: [other]");

    collection.sugarpill(["register", "s"]).code(2).stderr(contains("`check.sh` would hand"));
}

#[test]
fn a_skill_may_bundle_a_script_as_plain_as_the_grader() {
    let (collection, script) = (small_study(), "#!/bin/sh\ntest -s answer.txt\n");
    collection.write(format!("{SUITE}/tests/test.sh"), script);
    collection.write("candidates/sign-off/scripts/check.sh", script);

    collection.sugarpill(["register", "s"]).success();
}
