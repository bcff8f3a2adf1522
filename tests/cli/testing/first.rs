//! A skill's first study.

use super::*;

#[test]
fn one_command_in_a_collection_ends_in_a_receipt_that_a_clone_verifies() {
    let collection = admitted();

    assert_eq!(collection.git(["status", "--porcelain"]), "");
    assert!(!collection.path(".github").exists());
    let clone = Collection::bare_folder();
    clone.git(["clone", "-q", collection.root.to_str().unwrap(), "."]);
    assert_eq!(clone.json(["verify"])["studies"][0]["verdict"], "admit");
    assert_eq!(
        clone.git(["ls-files", "README.md", "receipts"]),
        "",
        "pull requests would conflict"
    );
    clone.sugarpill(["report"]).success();

    assert_eq!((pilot_runs(&clone, "sign-off"), clone.runs("sign-off").len()), (8, 24));
    assert!(clone.read("receipts/sign-off.md").contains("A pilot of 8 runs"));
}

#[test]
fn repeating_a_finished_test_spends_and_commits_nothing() {
    let collection = admitted();
    let head = collection.git(["rev-parse", "HEAD"]);

    test(&collection, &[]).success().says("sign-off: admit");

    assert_eq!(collection.git(["rev-parse", "HEAD"]), head);
    assert_eq!(collection.git(["status", "--porcelain"]), "");
}

#[test]
fn it_asks_before_the_pilot_and_again_with_the_pilots_figures() {
    let repository = repository();
    let answering = |answers: &str| {
        let mut command = assert_cmd::Command::from_std(first_test(&repository, &agent(), &[]));
        command.write_stdin(answers).assert().code(3)
    };

    let unanswered = answering("").says("--yes");
    assert!(!String::from_utf8_lossy(&unanswered.get_output().stdout).contains("% if"));
    assert_eq!(pilot_runs(&repository, "sign-off"), 0);

    answering("y\nn\n").says("`pass` is 0%").says("at most $24.00");
    assert_eq!(pilot_runs(&repository, "sign-off"), 8);
    assert!(!repository.path("preregistrations/sign-off.lock").exists());
}

#[test]
fn a_ceiling_stops_it_until_the_tasks_are_harder() {
    let repository = repository();
    let knows_easy_ones = format!(
        "if grep -q hard question.txt; then {FOLLOWS_THE_SKILL}; else echo OKAPI > answer.txt; fi"
    );
    let run = || first_test(&repository, &knows_easy_ones, &["--yes"]).assert();

    run().code(3).says("no room").says("lines_added");
    assert!(!repository.path("preregistrations/sign-off.lock").exists());

    for number in 1..=8 {
        repository.write(
            format!("tasks/task-{number}/environment/question.txt"),
            format!("hard {number}\n"),
        );
    }
    run().success();
    assert_eq!(lock(&repository, "sign-off")["pilot_runs"], 16);
}

#[test]
fn it_spends_nothing_on_a_study_that_the_policy_would_refuse_and_register_warns() {
    let repository = repository();
    repository.write("sugarpill.yaml", "require: {tasks: 20}\n");

    first_test(&repository, &agent(), &["--yes"]).assert().code(1).says("require.tasks");

    assert_eq!(pilot_runs(&repository, "sign-off"), 0);
    repository.sugarpill(["register", "sign-off"]).success().says("the gate would refuse");
}

#[test]
fn it_waits_for_the_registration_to_be_merged_where_the_policy_demands_that() {
    let repository = repository();
    repository
        .write("sugarpill.yaml", "require: {registration_first: true}\nstudy: {budget_usd: 100}\n");
    repository.commit("Adopt the gate");
    repository.git(["switch", "-qc", "study"]);
    let run = || first_test(&repository, &agent(), &["--yes"]).assert();

    run().code(3).says("registration_first");
    run().code(3);

    assert!(repository.runs("sign-off").is_empty());
}

#[test]
fn broken_tasks_are_found_before_the_pilot_is_paid_for() {
    let repository = repository();
    repository.write("tasks/task-3/solution/solve.sh", "#!/bin/sh\n");

    first_test(&repository, &agent(), &["--yes"]).assert().code(1).says("task-3");

    assert_eq!(pilot_runs(&repository, "sign-off"), 0);
}

#[test]
fn new_claims_have_the_policys_defaults() {
    let repository = repository();
    let study = "study: {tasks: tasks, budget_usd: 7, agent: {kind: openai, models: [m], env: [KEY], max_turns: 9}}";
    repository.write("sugarpill.yaml", study);
    let claim = |name: &str, more: &[&str]| {
        repository
            .command(["new", name, "--skill", PATH])
            .args(CLAIM)
            .args(more)
            .assert()
            .success();
        serde_yaml::from_str::<Value>(&repository.read(format!("preregistrations/{name}.yaml")))
            .unwrap()
    };

    let usual = claim("usual", &["--model", "n"]);
    let expected = serde_json::json!(["tasks", 7.0, 15, {"kind": "openai", "models": ["n"], "env": ["KEY"], "max_turns": 9}]);
    assert_eq!(
        Value::from_iter(["tasks", "budget_usd", "trials", "agent"].map(|key| usual[key].clone())),
        expected
    );
    assert_eq!(claim("other", &["--agent", "claude-code"])["agent"].get("env"), None);
}

#[test]
fn a_design_that_could_never_admit_stops_before_anything_is_spent() {
    let repository = repository();
    repository.remove("tasks/task-8");

    first_test(&repository, &agent(), &["--yes"]).assert().code(2).says("could never admit");

    assert_eq!(pilot_runs(&repository, "sign-off"), 0);
}

#[test]
fn a_slip_in_the_users_claim_is_reported_and_starts_no_other_study() {
    let repository = repository();
    repository.write("preregistrations/mine.yaml", "skill: skills/sign-off\ntrails: 3\n");

    first_test(&repository, &agent(), &["--yes"]).assert().code(2).says("mine.yaml:2");

    assert!(!repository.path("preregistrations/sign-off.yaml").exists());
}
