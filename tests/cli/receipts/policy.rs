//! The base's policy, its waivers, and the strict flow.

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

const POLICY: &str = "sugarpill.yaml";

fn demand(collection: &Collection, demands: &str) {
    collection.on_main(|main| main.write(POLICY, format!("require: {{{demands}}}\n")));
}

#[test]
fn each_unmet_demand_is_named_and_the_change_cannot_weaken_it() {
    let collection = admitted();
    collection.edit_json(&format!("{RUN}/run.json"), |run| {
        (run["sandbox"], run["agent"]["endpoint"]) = ("none".into(), "proxy.test".into())
    });
    collection.forge().write(POLICY, "require: {tasks: 1}\n");
    let demands = "minimum_effect: 20 points, tasks: 9, alpha: 0.01, unit: task, accuracy_margin: 5 points, agents: codex, \
        models: [scripted, large], endpoints: [], sandbox: true, suites: on-base, \
        metrics: any, commands: on-base, registration_first: true";
    collection.shelve();
    demand(&collection, demands);
    let mut done = collection
        .gate()
        .code(1)
        .says("this change edits the policy")
        .says("another endpoint: proxy.test");
    for key in
        demands.split(' ').filter_map(|word| word.strip_suffix(':')).filter(|key| *key != "metrics")
    {
        done = done.says(&format!("(`require.{key}`)"));
    }
}

#[test]
fn a_study_exactly_at_every_limit_passes() {
    let collection = admitted();
    collection.shelve().on_main(|main| main.write_suite("holdout/answers", 8));
    let line = serde_json::Value::from(FOLLOWS_THE_SKILL);
    let demands = "minimum_effect: [15 points, 50%], tasks: 8, alpha: 0.05, unit: block, accuracy_margin: 13 points, attempts: 1, \
        agents: [codex, command], models: scripted, endpoints: [], suites: holdout/answers, metrics: on-base, clean_tasks: true";
    demand(&collection, &format!("{demands}, commands: [{line}]"));
    collection.gate().success().never_says("own tasks");
}

#[test]
fn a_floor_a_metric_or_a_model_cannot_be_dodged() {
    let collection = admitted();
    collection.shelve();
    for (demands, said) in [
        ("minimum_effect: 5%", "in a unit that the policy does not give"),
        ("metrics: [lines_added]", "the metric `pass` is not one that the policy lists"),
        ("models: scripted", "a `command` agent's model is only a label"),
        ("suites: holdout/official", "is not one that the policy lists"),
    ] {
        demand(&collection, demands);
        collection.gate().code(1).says(said);
    }
}

#[test]
fn a_study_may_not_pick_among_the_bases_tasks_but_the_suite_may_grow_later() {
    let collection = admitted();
    collection.shelve();
    let unrelated = Snapshot::of(&collection);
    collection.on_main(|main| main.write_suite("holdout/answers", 9));
    demand(&collection, "suites: on-base");
    collection
        .gate()
        .code(1)
        .says("the tasks are not the suite `holdout/answers` as the base has it");

    let collection = unrelated.restore();
    collection.on_main(|main| main.write_suite("holdout/answers", 8));
    collection.on_main(|main| main.write_suite("holdout/answers", 9));
    demand(&collection, "suites: on-base");
    collection.gate().success();
}

#[test]
fn tasks_that_shaped_the_skill_are_not_clean_whatever_the_lock_says() {
    let collection = rejected();
    collection.merge();
    collection.edit("candidates/sign-off/SKILL.md", "Every", "Each");
    collection.write_claim("retry", FOLLOWS_THE_SKILL, "");
    collection.sugarpill(["register", "retry"]).success();
    let lock = collection.read("preregistrations/retry.lock");
    assert!(lock.contains("\"fitted\""));
    collection.write("preregistrations/retry.lock", lock.replace("\"fitted\"", "\"clean\""));
    collection.amend();
    collection.sugarpill(["run", "retry"]).success();
    collection.copy("candidates/sign-off", "skills/sign-off");
    collection.commit("Log the runs, and add the skill");
    demand(&collection, "clean_tasks: true");
    collection.gate().code(1).says("results on 8 tasks could have shaped the skill");
}

#[test]
fn a_waiver_holds_once_it_is_on_the_base_and_only_for_its_digest() {
    let collection = Collection::new();
    collection.git(["switch", "-qc", "typo"]);
    let digest =
        collection.shelve().json(["gate", "--base", "main"])["skills"][0]["digest"].clone();
    let waiver =
        format!("waivers:\n  - {{skill: sign-off, digest: {digest}, reason: Fixes a typo.}}\n");
    collection.write(POLICY, &waiver);
    collection.commit("Waive it myself");
    collection.gate().code(1).says("hold only once they are merged");

    collection.on_main(|main| main.write(POLICY, &waiver));
    collection
        .gate()
        .success()
        .says("waived skills/sign-off added, with no receipt: Fixes a typo.");
    collection.edit(SHELVED, "Every", "Each");
    collection.gate().code(1);
}

#[test]
fn a_skill_that_a_version_1_policy_lists_as_untested_enters_by_its_digest() {
    let collection = Collection::new();
    collection.git(["switch", "-qc", "old"]);
    let digest = &collection.shelve().json(["gate", "--base", "main"])["skills"][0]["digest"];
    collection.on_main(|main| {
        main.write(POLICY, format!("version: 1\nuntested: {{sign-off: {digest}}}"))
    });
    collection.gate().success().says("untested skills/sign-off");
    collection.edit(SHELVED, "Every", "Each");
    collection.gate().code(1);
}

#[test]
fn a_broken_policy_is_not_merged_and_one_on_the_base_can_be_fixed() {
    let collection = Collection::new();
    collection.git(["switch", "-qc", "change"]);
    collection.write(POLICY, "require:\n  sandbx: true\n");
    collection.commit("Demand a sandbox");
    collection.gate().code(1).says("sugarpill.yaml:2");
    collection.merge();
    collection.write(POLICY, "require:\n  sandbox: true\n");
    collection.gate().success();
    collection.shelve().gate().code(2).says("main:sugarpill.yaml:2");
}

#[test]
fn moving_the_collection_does_not_shed_its_policy() {
    let mut collection = admitted();
    demand(&collection, "tasks: 20");
    let entries = collection.shelve().git(["ls-tree", "--name-only", "HEAD"]);
    std::fs::create_dir(collection.path("kit")).unwrap();
    collection.git(["mv"].into_iter().chain(entries.lines()).chain(["kit"]));
    collection.commit("Move the collection");
    collection.root = collection.path("kit");
    collection.gate().code(1).says("the policy demands 20");
}

#[test]
fn runs_merged_with_their_registration_do_not_become_registered_first() {
    let collection = admitted();
    demand(&collection, "registration_first: true");
    collection.gate().code(1).says("open a pull request with the registration alone");
    collection.merge();
    collection.shelve().gate().code(1).says("the registration was not merged before its runs");
}

#[test]
fn a_lock_that_only_passed_through_a_merged_commit_was_not_merged() {
    let collection = admitted();
    collection.git(["switch", "-qc", "smuggle", "study~"]);
    collection.git(["rm", "-q", LOCK]);
    collection.commit("Drop the lock again");
    collection.merge();
    demand(&collection, "registration_first: true, commands: on-base");
    collection.git(["checkout", "study", "--", LOCK, LOGS]);
    collection
        .shelve()
        .gate()
        .code(1)
        .says("`require.registration_first`")
        .says("`require.commands`");
}

#[test]
fn a_change_may_not_undo_the_bases_fix_to_a_task() {
    let collection = admitted();
    collection.merge();
    collection.edit("holdout/answers/task-1/instruction.md", "reply", "answer");
    collection.commit("Fix a task");
    collection.merge();
    demand(&collection, "suites: on-base");
    collection.git(["checkout", "study", "--", "holdout"]);
    collection.shelve().gate().code(1).says("an old version of the suite");
}

#[test]
fn the_strict_flow_is_fork_register_squash_run_squash() {
    let mut collection = Collection::bare_folder();
    collection.git(["init", "-q"]);
    collection.sugarpill(["init", "--strict"]).success();
    // The machine that runs the tests may have no sandbox.
    collection.edit(POLICY, "sandbox: true", "sandbox: false");
    collection.write_suite("holdout/answers", 8);
    collection.commit("Start the collection");
    let (upstream, fork) = (collection.root.clone(), collection.outside("fork"));
    collection.git(["clone", "-q", ".", fork.to_str().unwrap()]);
    let merge_pull_request = |collection: &mut Collection, branch: &str| {
        collection.root = upstream.clone();
        collection.git(["fetch", "-q", fork.to_str().unwrap(), branch]);
        collection.git(["switch", "-q", "--detach", "FETCH_HEAD"]);
        collection.gate().success();
        collection.squash();
    };

    collection.root = fork.clone();
    collection.git(["switch", "-qc", "register"]);
    collection.write(SHELVED, SKILL);
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "skill: skills/sign-off");
    collection.sugarpill(["register", STUDY]).success();
    merge_pull_request(&mut collection, "register");

    collection.root = fork.clone();
    collection.git(["fetch", "-q"]);
    collection.git(["switch", "-qc", "run", "origin/main"]);
    collection.sugarpill(["run", STUDY]).success();
    collection.commit("Log the runs, and add the skill");
    merge_pull_request(&mut collection, "run");

    assert_eq!(collection.read(SHELVED), SKILL);
    collection.verify().success().says("valid sign-off self-reported");
    collection
        .sugarpill(["gate", "--base", "main~"])
        .success()
        .says("on a registration that was merged first");
}
