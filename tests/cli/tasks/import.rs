use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL, Says};

const SKILL_FOLDER: &str = "candidates/sign-off";
const EVALS: &str = "candidates/sign-off/evals/evals.json";

fn with_evals(evals: Value) -> Collection {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    collection.write("candidates/sign-off/evals/files/log.txt", "a log\n");
    collection.write(
        EVALS,
        format!("\u{feff}{:#}", json!({"skill_name": "sign-off", "evals": evals}))
            .replace('\n', "\r\n"),
    );
    collection
}

#[test]
fn skill_creators_evals_become_tasks_for_a_judge() {
    let collection = with_evals(json!([
        {"id": 4, "prompt": "Sum it up.", "files": ["evals/files/log.txt"], "expectations": ["It is \"signed\""]},
        {"id": 5, "name": "../Long One", "prompt": "Read evals/files/log.txt", "files": ["evals/files/log.txt"], "assertions": [{"text": "It is short"}]},
        {"id": "6", "prompt": "Greet.", "expected_output": "A greeting"},
        {"id": 7.0, "prompt": "Nothing to grade."},
    ]));
    collection
        .sugarpill(["tasks", "import", SKILL_FOLDER])
        .success()
        .stdout(contains("eval-7: it has nothing that can be graded"));
    assert_eq!(
        collection.read("holdout/sign-off/eval-4/instruction.md"),
        "Sum it up.\n\nInput files: log.txt\n"
    );
    assert_eq!(collection.read("holdout/sign-off/eval-4/environment/log.txt"), "a log\n");
    assert_eq!(
        collection.read("holdout/sign-off/long-one/environment/evals/files/log.txt"),
        "a log\n"
    );
    assert!(
        collection
            .read("holdout/sign-off/eval-6/task.toml")
            .contains("fits this description: A greeting")
    );
    collection.sugarpill(["tasks", "check", "sign-off"]).success().stdout(contains("3 tasks"));
}

#[test]
fn a_study_of_imported_evals_is_told_that_it_needs_a_judge() {
    let collection = with_evals(json!([{"prompt": "Greet.", "expectations": ["It is signed"]}]));
    collection.write_claim("s", FOLLOWS_THE_SKILL, "");
    collection.sugarpill(["tasks", "import", "--study", "s"]).success();
    collection
        .sugarpill(["tasks", "check", "--study", "s"])
        .code(2)
        .stderr(contains("has no judge").and(contains("add `judge:")));
}

#[test]
fn an_edited_task_is_replaced_only_by_force() {
    let collection = with_evals(json!([{"prompt": "Greet.", "expectations": ["It is signed"]}]));
    let (import, file) =
        (["tasks", "import", EVALS, "--out", "suite"], "suite/eval-1/instruction.md");
    collection.sugarpill(import).success();
    collection.sugarpill(import).success().stdout(contains("unchanged"));
    collection.write(file, "My own words.");
    collection.sugarpill(import).code(2).stderr(contains("--force"));
    assert_eq!(collection.read(file), "My own words.");
    collection.sugarpill(import.into_iter().chain(["--force"])).success();
    assert_eq!(collection.read(file), "Greet.\n");
}

#[test]
fn an_eval_whose_input_is_missing_or_outside_the_skill_is_skipped() {
    for file in ["../../sugarpill.yaml", "linked", "missing.txt"] {
        let collection =
            with_evals(json!([{"prompt": "Greet.", "files": [file], "expectations": ["x"]}]));
        std::os::unix::fs::symlink(
            collection.path("sugarpill.yaml"),
            collection.path(SKILL_FOLDER).join("linked"),
        )
        .unwrap();
        collection
            .sugarpill(["tasks", "import", SKILL_FOLDER])
            .code(1)
            .stdout(contains("skipped").and(contains(format!("`{file}`"))));
        assert!(!collection.path("holdout/sign-off").exists());
    }
}

#[test]
fn a_file_with_no_evals_is_an_error() {
    let collection = with_evals(json!([]));
    collection.sugarpill(["tasks", "import", EVALS]).code(2).stderr(contains("holds no evals"));
    collection.write(EVALS, r#"[{"query": "Hello", "should_trigger": false}]"#);
    collection.sugarpill(["tasks", "import", EVALS]).code(2).stderr(contains("a trigger set"));
}

fn with_plugin_case() -> Collection {
    let collection = Collection::new();
    for (path, text) in [
        ("prompt.md", "---\r\ntimeout_seconds: 90\r\ntags: [a]\r\n---\r\nTag the release.\r\n"),
        (
            "case.yaml",
            "context: {scaffold_script: place.sh}\ngraders:\n  - {name: notes, type: file_exists, path: '**/*.md'}\n",
        ),
        ("place.sh", "cp \"$(dirname \"$0\")/fixtures/version\" ."),
        ("fixtures/version", "2.1"),
        ("graders/version.md", "---\ntype: regex\nflags: i\n---\n(?<!\\d)v2\\.1 caf\\u00e9's\n"),
        (
            "graders/polite.md",
            "---\ntype: regex\npattern: $(exit 1)|sorry\nmatch: not_contains\n---\n",
        ),
        (
            "graders/twice.md",
            "---\ntype: regex\npattern: '^- '\nflags: m\nmatch: count:2\ntarget: {source: file, path: docs/notes.md}\n---\n",
        ),
        ("graders/fired.md", "---\ntype: tool_used\ntool: Skill\n---\n"),
        ("graders/tone.md", "---\ntype: llm\n---\nThe tone is calm.\n"),
    ] {
        collection.write(format!("plugin/evals/release/tag/{path}"), text);
    }
    collection
}

#[test]
fn a_plugins_case_keeps_what_can_be_graded_and_names_the_rest() {
    let collection = with_plugin_case();
    collection
        .sugarpill(["tasks", "import", "plugin"])
        .success()
        .stdout(contains("test.sh and 1 assertion").and(contains("`fired` is left out")));
    assert_eq!(collection.read("holdout/plugin/tag/instruction.md"), "Tag the release.\n");
    let settings = collection.read("holdout/plugin/tag/task.toml");
    assert!(settings.contains("timeout_sec = 90") && settings.contains("The tone is calm."));
    collection
        .sugarpill(["tasks", "check", "holdout/plugin"])
        .success()
        .stdout(contains("warning: holdout/plugin/tag: there is no solution"));
}

#[test]
#[ignore = "needs perl"]
fn a_plugins_graders_tell_good_work_from_bad() {
    let collection = with_plugin_case();
    collection.sugarpill(["tasks", "import", "plugin"]).success();
    let check = |solution: &str| {
        collection.write("holdout/plugin/tag/solution/solve.sh", solution);
        collection.sugarpill(["tasks", "check", "holdout/plugin"])
    };
    check("test ! -e .scaffold && mkdir docs; printf -- '- a\\n- b\\n' > docs/notes.md; echo \"V$(cat version) CAFÉ's\"").success();
    check("echo sorry").code(1).stdout(contains("fails on notes, polite, twice, version"));
}

#[test]
#[ignore = "needs perl"]
fn a_pattern_that_perl_cannot_read_fails_the_check_of_its_task() {
    let collection = with_plugin_case();
    let grader = "---\ntype: regex\nmatch: not_contains\n---\n(?<!\\w+ )BAD\n";
    collection.write("plugin/evals/release/tag/graders/odd.md", grader);
    collection.sugarpill(["tasks", "import", "plugin"]).success();

    collection
        .sugarpill(["tasks", "check", "holdout/plugin"])
        .code(1)
        .stdout(contains("Lookbehind"));
}

#[test]
fn a_build_folder_that_a_grader_looks_into_is_kept() {
    let collection = with_plugin_case();
    let grader = "---\ntype: file_exists\npath: dist/*.js\n---\n";
    collection.write("plugin/evals/release/tag/graders/built.md", grader);
    collection.sugarpill(["tasks", "import", "plugin"]).success();

    assert!(collection.read("holdout/plugin/tag/task.toml").contains("\"dist\""));
}

/// A repository that keeps a skill's scenarios apart from the skill, as dotnet/skills does.
fn with_scenarios() -> Collection {
    let collection = Collection::new();
    collection.write("plugins/office/skills/sign-off/SKILL.md", SKILL);
    collection.write("tests/office/sign-off/fixtures/draft.txt", "a draft\n");
    let scenarios = r#"scenarios:
  - name: "Sign a letter"
    prompt: Sign letters/one.txt.
    setup:
      files:
        - {path: letters/one.txt, source: ../../../../tests/office/sign-off/fixtures/draft.txt}
        - {path: note.txt, content: "Be brief."}
    assertions:
      - {type: output_contains, value: "Signed (once)"}
      - {type: output_not_matches, pattern: "sorry|cannot"}
      - {type: file_contains, path: "letters/*.txt", value: OKAPI}
      - {type: file_exists, path: note.txt}
    rubric: [The letter's own words are kept.]
    expect_tools: [bash]
    timeout: 90
  - name: Read a secret
    prompt: Sum it up.
    setup: {files: [{path: a, source: ../../../../../home/.gitconfig}]}
    rubric: [It is short.]
"#;
    collection.write("tests/office/sign-off/eval.yaml", scenarios.replace('\n', "\r\n"));
    collection
}

#[test]
fn scenarios_are_found_from_their_skill_and_what_is_left_out_is_named() {
    let collection = with_scenarios();

    let done =
        collection.sugarpill(["tasks", "import", "plugins/office/skills/sign-off"]).success();

    done.says("test.sh and 1 assertion").says("`expect_tools` is left out").says("leads outside");
    assert_eq!(
        collection.read("holdout/sign-off/sign-a-letter/environment/letters/one.txt"),
        "a draft\n"
    );
    assert!(
        collection.read("holdout/sign-off/sign-a-letter/task.toml").contains("timeout_sec = 90")
    );
    assert!(!collection.path("holdout/sign-off/read-a-secret").exists());
}

#[test]
#[ignore = "needs perl"]
fn a_scenarios_checks_ignore_case_in_the_reply_alone() {
    let collection = with_scenarios();
    collection.sugarpill(["tasks", "import", "tests/office/sign-off/eval.yaml"]).success();
    let check = |solution: &str| {
        collection.write("holdout/sign-off/sign-a-letter/solution/solve.sh", solution);
        collection.sugarpill(["tasks", "check", "holdout/sign-off"])
    };

    check("echo OKAPI >> letters/one.txt; echo 'SIGNED (ONCE)'").success();
    check("echo okapi >> letters/one.txt; rm note.txt; echo 'Sorry, signed once'")
        .code(1)
        .says("fails on file-contains, file-exists, output-contains, output-not-matches");
}

#[test]
#[ignore = "needs node and python3"]
fn promptfoos_scripts_grade_the_reply() {
    let collection = Collection::new();
    let config = r#"prompts: [file://arm.js]
tests:
  - description: Greet
    vars: {task: Greet me., name: Ada}
    assert:
      - {metric: named, type: javascript, value: file://named.js}
      - {metric: short, type: javascript, value: output.length < 20}
      - {metric: calm, type: not-python, value: "marks = output.count('!')\nreturn marks"}
"#;
    collection.write("evals/promptfooconfig.yaml", config);
    let named = "module.exports = (output, {vars}) => ({pass: output.includes(vars.name)});";
    collection.write("evals/named.js", named);
    collection.sugarpill(["tasks", "import", "evals", "--out", "suite"]).success();
    let check = |solution: &str| {
        collection.write("suite/greet/solution/solve.sh", solution);
        collection.sugarpill(["tasks", "check", "suite"])
    };

    check("echo Hello, Ada").success();
    check("echo 'Hello there, whoever you are!'").code(1).says("fails on calm, named, short");
}

#[test]
fn what_git_ignores_in_an_input_folder_is_left_out() {
    let collection =
        with_evals(json!([{"prompt": "Greet.", "files": ["evals/files"], "expectations": ["a"]}]));
    collection.write("candidates/sign-off/evals/files/.gitignore", ".env");
    collection.write("candidates/sign-off/evals/files/.env", "private");

    collection.sugarpill(["tasks", "import", SKILL_FOLDER]).success().says("`.env` is left out");

    assert!(collection.path("holdout/sign-off/eval-1/environment/files/log.txt").exists());
    assert!(!collection.path("holdout/sign-off/eval-1/environment/files/.env").exists());
}

#[test]
fn evals_beside_the_skills_text_reach_no_arm() {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    collection.write("candidates/sign-off/eval.yaml", "stimuli: [{prompt: Greet., rubric: [Hi]}]");
    collection.write_suite("holdout/answers", 8);
    collection.write_claim("s", FOLLOWS_THE_SKILL, "delivery: skill");

    collection.sugarpill(["register", "s"]).success().says("eval.yaml");

    let stored = collection.git(["ls-files", "preregistrations", "placebos"]);
    assert!(stored.contains("SKILL.arm.md") && !stored.contains("eval.yaml"), "{stored}");
}
