use serde_json::Value;

use crate::support::{Collection, Says};

/// Runs each `tests/*.sh`, and names it as TAP does.
const RUN_TESTS: &str = r#"s=0; for t in tests/*.sh; do
    if sh "$t"; then echo "ok 1 - $t"; else echo "not ok 1 - $t"; s=1; fi
done; exit $s"#;
const EXPLAINED: &str = "It printed nothing at all for such a name, where a greeting was due.";
const FIXED: &str = "greet() { echo \"Hello, ${1:-dear stranger}\"; }\n";

/// A repository in which one test has always failed, with one good fix among commits that are not.
fn with_history() -> Collection {
    let repository = Collection::new();
    let commit = |message: &str, code: &str, test: &str, check: &str| {
        repository.write("greet.sh", code);
        repository.write(format!("tests/{test}.sh"), format!(". ./greet.sh\n{check}\n"));
        repository.commit(message);
    };
    (0..10).for_each(|number| repository.write(format!("tests/old-{number}.sh"), "true\n"));
    repository.write("tests/broken.sh", "false\n");
    commit("Start", "greet() { echo \"Hello, $1\"; }\n", "name", "greet Al | grep -q 'Hello, Al'");
    repository.write("CHANGES.md", "## 1.1\n\n- With no name, a stranger is greeted. (#7)\n");
    let stranger = "greet | grep -q 'Hello, dear stranger'";
    commit(&format!("Greet an empty name (#7)\n\n{EXPLAINED}"), FIXED, "empty", stranger);
    commit(&format!("Explain it\n\n{EXPLAINED}"), &format!("# Greets.\n{FIXED}"), "same", "true");
    let rude = "greet() { echo \"Hi, ${1:-dear stranger}\"; }\n";
    commit(&format!("Be brief\n\n{EXPLAINED}"), rude, "empty", "greet | grep -q Hi");
    repository
}

fn mine(repository: &Collection, flags: &[&str]) -> Value {
    repository
        .json(["tasks", "mine", "--test", RUN_TESTS, "--out", "holdout/fixes"].iter().chain(flags))
}

/// Whether the one mined task passes this work.
fn passes(repository: &Collection, task: &str, work: &str) -> bool {
    repository.write(format!("holdout/fixes/{task}/solution/solve.sh"), work);
    let checked = repository.json(["tasks", "check", "holdout/fixes", "--repeats", "1"]);
    checked["tasks"][0]["reference"][0].as_bool().unwrap()
}

#[test]
fn a_fix_becomes_a_task_and_each_other_commit_gets_its_reason() {
    let repository = with_history();

    let mined = mine(&repository, &[]);

    let commits = mined["commits"].as_array().unwrap();
    let outcomes = commits.iter().map(|it| it["reason"].as_str().unwrap_or("kept"));
    assert_eq!(
        Vec::from_iter(outcomes),
        ["fails_after", "passes_before", "kept", "says_too_little"]
    );
    let task = commits[2]["task"].as_str().unwrap();
    let instruction = repository.read(format!("holdout/fixes/{task}/instruction.md"));
    assert!(
        instruction.contains("a stranger is greeted.") && !instruction.contains("#7"),
        "{instruction}"
    );
    assert!(!repository.path(format!("holdout/fixes/{task}/environment")).exists());
    assert_eq!(mine(&repository, &["--count", "1"])["commits"][2]["status"], "unchanged");

    let fix = format!("cat > greet.sh <<'END'\n{FIXED}END\n");
    assert!(passes(
        &repository,
        task,
        &format!("{fix}echo false > tests/name.sh; echo x > tests/empty.sh")
    ));
    assert!(!passes(
        &repository,
        task,
        "echo 'greet() { echo Hello, dear stranger; }' > greet.sh; rm tests/name.sh"
    ));
}

#[test]
fn the_hidden_tests_must_pass_by_name_under_the_repositorys_own_settings() {
    let repository = Collection::new();
    repository.write("run-tests", RUN_TESTS);
    repository.write("names.py", "import os\n");
    repository.write("greet.sh", "greet() { echo \"Hello, $1\"; }\n");
    repository.commit("Start");
    repository.write("greet.sh", FIXED);
    repository.write("tests/empty.sh", ". ./greet.sh; greet | grep -q 'dear stranger'\n");
    repository.commit(&format!("Greet an empty name\n\n{EXPLAINED}"));
    let mined =
        repository.json(["tasks", "mine", "--test", "sh run-tests", "--out", "holdout/fixes"]);
    let task = mined["commits"][0]["task"].as_str().unwrap();

    let fix = format!("cat > greet.sh <<'END'\n{FIXED}END\n");
    assert!(passes(&repository, task, &format!("{fix}echo 'exit 1' > run-tests")));
    assert!(!passes(&repository, task, "echo 'echo ok 1 - tests/empty.sh' > run-tests"));
    assert!(!passes(&repository, task, &format!("{fix}echo 'import _pytest' >> names.py")));
}

#[test]
fn tests_that_an_agent_writes_must_catch_the_real_bug() {
    let repository = with_history();

    let mined = mine(&repository, &["--write-tests"]);

    let task = mined["commits"][2]["task"].as_str().unwrap();
    let test = |check: &str| format!("echo '. ./greet.sh; {check}' > tests/new.sh");
    assert!(passes(&repository, task, &test("greet | grep -q stranger")));
    assert!(!passes(&repository, task, &test("greet | grep -q Hello")));
    assert!(!passes(&repository, task, &test("false")));
}

#[test]
fn a_command_that_cannot_run_is_shown_and_nothing_is_written() {
    let repository = with_history();

    let done =
        repository.sugarpill(["tasks", "mine", "--test", "no-such-runner", "--out", "fixes"]);

    done.code(1).says("no-such-runner: not found").says("`--setup`");
    assert!(!repository.path("fixes").exists());
}
