//! Each format, read from files into a suite.

use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use super::suite::ImportedTask;
use super::*;

const SKILL: &str = "skills/field-notes";

/// A repository with one skill.
struct Repository(TempDir);

impl Repository {
    fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self(TempDir::new().unwrap());
        let always = [(".git/HEAD", ""), ("skills/field-notes/SKILL.md", "Use metres.")];
        for (path, text) in always.iter().chain(files) {
            let path = repository.path(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        }
        repository
    }

    fn with_evals(evals: serde_json::Value, others: &[(&str, &str)]) -> Self {
        let evals = evals.to_string();
        Self::with(&[&[("skills/field-notes/evals/evals.json", evals.as_str())], others].concat())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    /// Imports the skill's evals, and gives a line for each task and each note.
    fn import(&self) -> String {
        let imported = import(&self.path(SKILL), &self.path("suite"), false).unwrap();
        let task = |task: &ImportedTask| {
            format!("{} {}: {}\n", task.name, task.status, task.notes.join("; "))
        };
        imported.tasks.iter().map(task).collect::<String>() + &imported.notes.join("\n")
    }

    #[track_caller]
    fn assert_has(&self, file: &str, parts: &[&str]) {
        assert_has(&fs::read_to_string(self.path("suite").join(file)).unwrap(), parts);
    }

    fn own_evals(&self) -> Vec<String> {
        let relative =
            |path: PathBuf| path.strip_prefix(self.path("")).unwrap().display().to_string();
        own_evals(&self.path(SKILL)).into_iter().map(relative).collect()
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

#[test]
fn a_dialect_with_questions_is_read_without_its_assertions_on_loading() {
    let repository = Repository::with_evals(
        json!([{
            "id": "Café Straße",
            "Question": "Write up the mill.",
            "ground_truth": "It is in metres.",
            "expectedBehavior": ["The agent reads SKILL.md first", "Names the owner"],
            "difficulty": "hard",
        }]),
        &[],
    );

    assert_has(
        &repository.import(),
        &[
            "cafe-strasse written",
            "\"The agent reads SKILL.md first\" is left out",
            "`difficulty` is not",
        ],
    );
    repository.assert_has("cafe-strasse/task.toml", &["Names the owner", "It is in metres."]);
    let settings = fs::read_to_string(repository.path("suite/cafe-strasse/task.toml")).unwrap();
    assert!(!settings.contains("SKILL.md"));
}

#[test]
fn a_bad_entry_is_skipped_and_the_rest_are_written() {
    let repository = Repository::with_evals(
        json!({"runner": "a", "evals": [
            {"assertions": ["a"]},
            7,
            {"prompt": "Read it.", "files": ["gone.txt"], "assertions": ["a"]},
            {"prompt": "Greet.", "assertions": ["a"]},
        ]}),
        &[],
    );

    assert_has(
        &repository.import(),
        &[
            "eval-1 skipped: it has no prompt",
            "eval-2 skipped",
            "eval-3 skipped: in `files`, there is no `gone.txt`",
            "eval-4 written",
            "evals.json: `runner` is not read",
        ],
    );
}

#[test]
fn inputs_are_staged_however_an_eval_names_them() {
    let eval = |prompt: &str, key: &str, value: serde_json::Value| json!({"prompt": prompt, key: value, "assertions": ["a"]});
    let repository = Repository::with_evals(
        json!([
            eval("Read {FIXTURE} into {OUTDIR}.", "fixture", json!("inputs/mill.md")),
            eval("Read evals/inputs/mill.md.", "files", json!([])),
            eval("Fix the build.", "fixture", json!("shop")),
            eval("Read it.", "files", json!([{"path": "a.txt", "content": "inline"}])),
            eval("Read that.", "files", json!(["tests/data/shared.txt"])),
        ]),
        &[
            ("skills/field-notes/evals/inputs/mill.md", "paddles"),
            ("skills/field-notes/evals/fixtures/shop/src/a.py", "code"),
            ("tests/data/shared.txt", "shared"),
        ],
    );

    assert_has(&repository.import(), &["nothing fills `{OUTDIR}`"]);
    repository.assert_has("eval-1/instruction.md", &["Read inputs/mill.md into"]);
    repository.assert_has("eval-1/environment/inputs/mill.md", &["paddles"]);
    repository.assert_has("eval-2/environment/evals/inputs/mill.md", &["paddles"]);
    repository.assert_has("eval-3/environment/src/a.py", &["code"]);
    repository.assert_has("eval-4/environment/a.txt", &["inline"]);
    repository.assert_has("eval-5/environment/tests/data/shared.txt", &["shared"]);
}

#[test]
fn the_skills_own_text_is_no_input() {
    let evals = json!([{"prompt": "Greet.", "files": ["SKILL.md"], "assertions": ["a"]}]);
    let repository = Repository::with_evals(evals, &[]);

    assert_has(&repository.import(), &["eval-1 written: `SKILL.md` is left out"]);
    assert!(!repository.path("suite/eval-1/environment").exists());
}

#[test]
fn no_input_comes_from_the_rest_of_the_repository() {
    for path in [".env", "src/main.py", "holdout/a/tests/key.txt", ".secrets/tests/key.txt"] {
        let evals = json!([{"prompt": "Read it.", "files": [path], "assertions": ["a"]}]);
        let repository = Repository::with_evals(evals, &[(path, "private")]);

        assert_has(&repository.import(), &["skipped", "leads outside"]);
        assert!(!repository.path("suite").exists());
    }
}

#[test]
fn evals_are_found_where_the_repository_keeps_them() {
    let named = r#"{"skill_name": "field-notes", "evals": [{"prompt": "a", "assertions": ["a"]}]}"#;
    let unnamed = r#"[{"prompt": "a", "assertions": ["a"]}]"#;
    let second_skill = ("skills/other/SKILL.md", "Other.");
    for file in [
        ("skills/field-notes/tests/quiz.json", unnamed),
        ("evals/field-notes/evals.json", unnamed),
        ("skills-test/field-notes/evals/evals.json", unnamed),
        ("evals/field-notes.json", unnamed),
        ("evals/evals.json", named),
    ] {
        let others = ("evals/other/evals.json", unnamed);
        assert_eq!(Repository::with(&[file, others, second_skill]).own_evals(), [file.0]);
    }
    let at_top = ("evals/evals.json", unnamed);
    assert_eq!(Repository::with(&[at_top]).own_evals(), [at_top.0]);
    assert_eq!(Repository::with(&[at_top, second_skill]).own_evals(), [""; 0]);
    let template = ("skills/field-notes/assets/evals.json", named);
    assert_eq!(Repository::with(&[template]).own_evals(), [""; 0]);
}

#[test]
fn vallys_stimuli_become_tasks() {
    let spec = "defaults: {timeout: 2m}
environment: {files: [{src: fixtures/a.txt, dest: in/a.txt}], commands: [make]}
stimuli:
  - name: mill
    prompt: Write it up.
    rubric: [It is calm]
    graders:
      - {type: file-not-matches, config: {path: '*.{md,txt}', pattern: feet}}
      - {type: run-command, config: {command: wc, args: [-l, a b], stdout_contains: '3'}}
      - {type: skill-invocation, config: {required: [field-notes]}}
  - {name: chat, turns: [Hello, Again], rubric: [a]}
";
    let repository = Repository::with(&[
        ("evals/field-notes/eval.yaml", spec),
        ("evals/field-notes/fixtures/a.txt", "input"),
    ]);

    assert_has(&repository.import(), &["`skill-invocation` is left out", "chat skipped"]);
    repository.assert_has("mill/task.toml", &["timeout_sec = 120", "It is calm"]);
    repository.assert_has("mill/environment/in/a.txt", &["input"]);
    repository.assert_has("mill/setup.sh", &["sh -c make"]);
    repository.assert_has(
        "mill/tests/test.sh",
        &["(?:md|txt)", "0 0 '(?a)feet'", "need wc", "wc -l 'a b'", "$scratch/stdout\" 1 -1"],
    );
}

#[test]
fn wazas_tasks_get_the_graders_of_their_suite_too() {
    let spec = "skill: field-notes
graders:
  - {type: text, name: units, config: {regex_not_match: [feet]}}
  - {type: code, name: tools, config: {assertions: ['len(tool_calls) < 9']}}
tasks: ['tasks/*.yaml']
";
    let task = "id: mill
inputs: {prompt: Write it up., files: [{path: a.txt}], context: {season: May}}
expected: {output_contains: [Metres]}
";
    let repository = Repository::with(&[
        ("evals/eval.yaml", spec),
        ("evals/tasks/a.yaml", task),
        ("evals/tasks/b.yaml", "id: ["),
        ("evals/fixtures/a.txt", "input"),
    ]);

    let told = repository.import();
    assert_has(&told, &["`tools` is left out", "`inputs.context` is not read", "b-yaml skipped"]);
    repository.assert_has("mill/instruction.md", &["Input files: a.txt"]);
    repository.assert_has("mill/tests/test.sh", &["1 -1 '(?ai)Metres'", "0 0 '(?a)feet'"]);
}

#[test]
fn tessls_checklist_goes_to_the_judge() {
    let criteria = r#"{"checklist": [{"name": "Units", "description": "Metres", "max_score": 9}]}"#;
    let repository = Repository::with(&[
        ("evals/scenario-0/task.md", "Write it up."),
        ("evals/scenario-0/criteria.json", criteria),
        ("evals/scenario-0/inputs/a.txt", "input"),
        ("evals/scenario-0/answer.md", "21"),
    ]);

    assert_has(&repository.import(), &["`checklist.max_score` is left out", "`answer.md`"]);
    repository.assert_has("scenario-0/task.toml", &["Units: Metres"]);
    repository.assert_has("scenario-0/environment/inputs/a.txt", &["input"]);
}

#[test]
fn promptfoos_prompt_is_the_one_without_the_skill() {
    let config = "prompts: ['Always use metres. {{skill}} Write up the {{place}}.', 'Write up the {{place}}.{{skill}}']
defaultTest:
  vars: {skill: 'file://../SKILL.md'}
  assert: [{type: not-icontains-any, value: [feet, yards]}]
tests: [file://tests.yaml]
";
    let tests = "- description: Mill
  vars: {place: mill}
  assert: [{type: llm-rubric, value: 'Names the {{place}}'}, {type: similar, value: a}]
";
    let repository = Repository::with(&[
        ("skills/field-notes/evals/promptfooconfig.yaml", config),
        ("skills/field-notes/evals/tests.yaml", tests),
    ]);

    assert_has(&repository.import(), &["`similar` is left out", "shortest of its prompts"]);
    let instruction = fs::read_to_string(repository.path("suite/mill/instruction.md")).unwrap();
    assert_eq!(instruction, "Write up the mill.\n");
    repository.assert_has("mill/task.toml", &["Names the mill"]);
    repository.assert_has("mill/tests/test.sh", &["0 0 '(?ai)feet|yards'"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_eval_is_refused_or_gets_a_safe_name(text in r#"\[\{"prompt": "é?"(, "(id|name|files|assertions|expected_output)": (-1|1e99|null|"(\.\./|tests|é| )?"|\[("a"|\{\})?\])){0,3}\}\]?"#) {
        let repository = Repository::with(&[("evals/evals.json", &text)]);
        let imported = import(&repository.path("evals"), &repository.path("suite"), false);
        for task in imported.iter().flat_map(|imported| &imported.tasks) {
            prop_assert!(crate::base::files::stays_inside(&task.name) && task.name != "tests");
        }
    }
}
