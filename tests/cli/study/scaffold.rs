use assert_cmd::assert::OutputAssertExt;
use predicates::prelude::*;
use predicates::str::contains;

use super::{CLAIM, STUDY};
use crate::support::{Collection, SKILL};

fn with_candidate() -> Collection {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    collection
}

#[test]
fn init_keeps_what_is_there_and_can_be_repeated() {
    let collection = Collection::bare_folder();
    collection.git(["init", "-q"]);
    collection.write("README.md", "# My skills\r\n");
    collection.sugarpill(["init"]).success();
    collection.commit("Start");

    collection.sugarpill(["init"]).success().stdout(contains("already"));

    assert!(collection.read("README.md").starts_with("# My skills\r\n"));
    assert_eq!(collection.git(["status", "--porcelain"]), "");
    collection.sugarpill(["report", "--check"]).success();
}

#[test]
fn a_collection_in_a_subfolder_gets_its_workflows_at_the_top() {
    let collection = Collection::bare_folder();
    collection.git(["init", "-q"]);
    collection.write("agent/kit/notes.txt", "");

    collection.command(["init"]).current_dir(collection.path("agent/kit")).assert().success();

    let gate = collection.read(".github/workflows/sugarpill-gate.yml");
    assert!(gate.contains("working-directory: \"agent/kit\""));
    assert!(!collection.path("agent/kit/ci").exists());
}

#[test]
fn a_source_pins_the_install_step_of_each_workflow_and_changes_nothing_else() {
    const GATE: &str = ".github/workflows/sugarpill-gate.yml";
    let collection = Collection::new();
    collection.sugarpill(["init"]).success().stderr(contains("--source"));
    collection.edit(GATE, "runs-on: ubuntu", "runs-on: self-hosted");

    for (source, checksum) in [("o/r@v1.0.0", "1".repeat(64)), ("o/r@v2.0.0", "2".repeat(64))] {
        let init = collection.sugarpill(["init", "--source", source, "--checksum", &checksum]);
        init.success().stdout(contains(format!("Updated {GATE}"))).stderr("");
    }

    let gate = collection.read(GATE);
    assert!(gate.contains("self-hosted") && gate.contains(&"2".repeat(64)));
    assert_eq!(
        gate.matches("uses: o/r@v2.0.0\n        with:\n          version: v2.0.0").count(),
        2
    );
    assert!(!gate.contains("v1.0.0") && !gate.contains("::error::The workflows cannot"));
}

#[test]
fn adoption_installs_the_readmes_job_and_a_source_given_later_adds_no_file() {
    const REPORT: &str = ".github/workflows/sugarpill-report.yml";
    let collection = Collection::bare_folder();
    collection.git(["init", "-q"]);
    collection.sugarpill(["init", "--mode", "new"]).stderr(contains("ssh-keygen -t ed25519"));
    collection.remove(REPORT);
    collection.commit("Adopt");
    let added = || collection.git(["ls-files", "--others"]);

    collection.sugarpill(["init", "--source", "o/r", "--checksum", &"1".repeat(64)]).success();
    assert_eq!(added(), "");

    collection.sugarpill(["init"]).success();
    assert_eq!(added(), REPORT);
}

#[test]
fn new_prefers_a_skills_own_evals_to_the_policys_suite_and_names_their_judge() {
    let collection = with_candidate();
    collection.write_suite("holdout/answers", 8);
    collection.write("sugarpill.yaml", "study: {tasks: holdout/answers, judge: careful}\n");
    let evals = r#"{"evals": [{"prompt": "Answer Ada.", "expectations": ["It is signed"]}]}"#;
    collection.write("candidates/sign-off/evals/evals.json", evals);

    let new = ["new", STUDY, "--skill", "candidates/sign-off", "--claim", "It signs."];
    collection.sugarpill(new.into_iter().chain(["--run", "echo YES"])).success();

    let claim = collection.read(CLAIM);
    assert!(claim.contains("tasks: holdout/sign-off") && claim.contains("- careful"), "{claim}");
    collection.sugarpill(["register", STUDY]).success();
}

#[test]
fn init_inside_a_collection_starts_no_second_one() {
    let collection = Collection::new();

    let init = collection.command(["init"]).current_dir(collection.path("holdout")).assert();

    init.success().stdout(contains("already"));
    assert_eq!(collection.git(["status", "--porcelain"]), "");
}

#[test]
fn a_second_collection_in_a_repository_is_told_that_nothing_gates_it() {
    let collection = Collection::new();
    collection.write("other/notes.txt", "");

    collection
        .sugarpill(["init", "other"])
        .success()
        .stderr(contains("nothing gates this collection"));
}

#[test]
fn runs_are_committed_although_logs_is_ignored() {
    for file in [".gitignore", ".git/info/exclude"] {
        let collection = super::registered("true", "");
        collection.write(file, "node_modules\nlogs");
        collection.write("logs/server/access.txt", "the project's own");
        collection.sugarpill(["run", STUDY, "--shard", "1/8"]).success();
        collection.sugarpill(["run", STUDY, "--shard", "2/8"]).success();
        collection.commit("Log the runs");

        assert_eq!(collection.git(["ls-files", "logs/*/run.json"]).lines().count(), 6);
        assert_eq!(collection.git(["ls-files", "logs/server"]), "");
        assert_eq!(collection.read(".gitignore").matches("!/").count(), 1);
    }
}

#[test]
fn a_scaffolded_study_cannot_be_registered_until_its_claim_is_written() {
    let collection = with_candidate();
    collection.sugarpill(["new", STUDY, "--skill", "candidates/sign-off/"]).success();

    collection.sugarpill(["tasks", "check", "holdout/signing"]).success();

    collection
        .sugarpill(["register", STUDY])
        .code(2)
        .stderr(contains("signing.yaml:2: the claim is not written"));

    collection.edit(CLAIM, "TODO say", "We say");
    collection.sugarpill(["register", STUDY]).success().stderr(contains("warning:"));
    collection
        .sugarpill(["new", STUDY, "--skill", "candidates/sign-off"])
        .code(2)
        .stderr(contains("already"));
}

#[test]
fn a_study_given_wholly_as_flags_runs_from_a_skill_that_lies_anywhere() {
    let collection = Collection::new();
    collection.write(collection.outside("elsewhere/sign-off/SKILL.md"), SKILL);
    collection.write_suite("holdout/answers", 8);
    let agent = "cat .agents/skills/*/SKILL.md > answer.txt; echo 'a: \"b\" # c'";
    let claim = [
        "--metric",
        "pass",
        "--direction",
        "increase",
        "--minimum-effect",
        "15 points",
        "--trials",
        "1",
    ];

    collection
        .command([
            "new",
            STUDY,
            "--skill",
            "../elsewhere/sign-off",
            "--tasks",
            "holdout/answers",
            "--run",
            agent,
        ])
        .args(claim)
        .assert()
        .success();

    collection.finish(STUDY);
    collection.sugarpill(["verdict", STUDY]).code(0);
}

#[test]
fn new_writes_nothing_when_it_refuses() {
    let collection = with_candidate();
    let before = collection.git(["status", "--porcelain", "-uall"]);

    collection.sugarpill(["new", "../up", "--skill", "candidates/sign-off"]).code(2);
    collection
        .sugarpill(["new", STUDY, "--skill", "candidates/missing"])
        .code(2)
        .stderr(contains("candidates/missing"));
    collection
        .sugarpill(["new", STUDY, "--skill", "candidates/sign-off", "--agent", "openai"])
        .code(2)
        .stderr(contains("--model"));

    assert_eq!(collection.git(["status", "--porcelain", "-uall"]), before);
}

#[test]
fn completions_the_manual_and_the_schemas_describe_the_product() {
    let folder = Collection::bare_folder();
    folder.sugarpill(["completions", "zsh"]).success().stdout(contains("--minimum-effect"));
    folder.sugarpill(["man"]).success().stdout(contains(".TH sugarpill"));
    folder
        .sugarpill(["schema", "policy"])
        .success()
        .stdout(contains("\"additionalProperties\": false"));
    folder
        .sugarpill(["schema", "preregistration"])
        .success()
        .stdout(contains("\"minimum_effect\"").and(contains("claude-code")));
}

#[test]
fn colour_is_left_out_off_a_terminal_and_under_no_color() {
    let folder = Collection::bare_folder();
    let coloured = |variables: &[(&str, &str)]| {
        folder
            .command(["init"])
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stderr
            .contains(&0x1b)
    };

    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[]) && !coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}
