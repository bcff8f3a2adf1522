//! From a claim in flags to a committed verdict.

use predicates::str::contains;

use super::*;
use crate::support::{FOLLOWS_THE_SKILL, IGNORES_THE_SKILL};

#[test]
fn one_command_gives_a_verdict_that_a_fresh_clone_verifies_and_that_admits_nothing() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    let base = collection.git(["rev-parse", "HEAD"]);
    collection.write("notes.txt", "Not for the record.");

    audit(&collection, &url(&repository), FOLLOWS_THE_SKILL, &["--yes"]).success();

    drop(repository);
    let clone = fresh_clone(&collection.root);
    clone.sugarpill(["verify"]).success().stdout(contains(STUDY));
    assert_eq!(clone.json(["verdict", STUDY])["verdict"], "admit");
    assert_eq!(clone.read(format!("preregistrations/{STUDY}/on/SKILL.arm.md")), SKILL);
    assert!(clone.read(format!("preregistrations/{STUDY}.notice")).contains(MIT.trim()));
    assert!(!clone.path("notes.txt").exists());

    clone.write("skills/sign-off/SKILL.md", SKILL);
    clone.commit("Take the skill in");
    clone.sugarpill(["gate", "--base", &base]).code(1).stdout(contains("audit"));
}

#[test]
fn a_rejection_exits_with_1_and_repeating_the_command_spends_nothing_more() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    let run =
        || audit(&collection, &url(&repository), IGNORES_THE_SKILL, &["--yes", "--format", "json"]);

    let verdict: Value = serde_json::from_slice(&run().code(1).get_output().stdout).unwrap();
    let (runs, head) = (collection.runs(STUDY), collection.git(["rev-parse", "HEAD"]));
    run().code(1);

    assert_eq!(verdict["verdict"], "reject");
    assert_eq!((runs.len(), &runs), (24, &collection.runs(STUDY)));
    assert_eq!(collection.git(["rev-parse", "HEAD"]), head);
}

#[test]
fn without_a_yes_the_plan_is_shown_and_nothing_is_registered_or_run() {
    let (repository, collection) = (licensed_skill(), Collection::new());

    audit(&collection, &url(&repository), FOLLOWS_THE_SKILL, &[])
        .code(3)
        .stdout(contains("24"))
        .stderr(contains("Nothing was registered or spent"));

    assert!(!collection.path(format!("preregistrations/{STUDY}.lock")).exists());
    assert!(collection.runs(STUDY).is_empty());
}

#[test]
fn a_repeat_with_a_higher_budget_goes_on() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    let agent = format!(r#"{FOLLOWS_THE_SKILL}; echo '{{"cost_usd": 1}}'"#);
    let run =
        |budget| audit(&collection, &url(&repository), &agent, &["--yes", "--budget", budget]);

    run("5").code(3);
    run("50").success();

    collection.sugarpill(["verify"]).success();
}

#[test]
fn a_misspelt_agent_can_be_corrected_while_there_is_no_run() {
    let (repository, collection) = (licensed_skill(), Collection::new());

    audit(&collection, &url(&repository), "./no-such-agent", &["--yes"]).code(3);
    audit(&collection, &url(&repository), FOLLOWS_THE_SKILL, &["--yes"]).success();
}

#[test]
fn an_audit_in_an_empty_folder_keeps_its_tasks_public_when_it_is_repeated() {
    let (repository, folder) = (licensed_skill(), Collection::bare_folder());
    folder.write_suite("../answers", 8);
    folder.write("../agent.sh", FOLLOWS_THE_SKILL);
    let run = |more: &[&str]| {
        let mut command = folder.command(["audit", &url(&repository), "--tasks", "../answers"]);
        command.args(["--run", "sh ../agent.sh", "--delivery", "rules", "--trials", "1"]);
        command.args(CLAIM).args(more).assert()
    };

    run(&[]).code(3);
    run(&["--yes"]).success();
    run(&["--yes"]).success();

    assert!(folder.read(format!("preregistrations/{STUDY}.yaml")).contains("holdout/answers"));
}

#[test]
fn a_script_is_found_from_where_the_auditor_stands() {
    let (repository, folder) = (licensed_skill(), Collection::bare_folder());
    folder.write("agent.sh", FOLLOWS_THE_SKILL);

    audit(&folder, &url(&repository), "sh agent.sh", &["--yes"]).success();
}
