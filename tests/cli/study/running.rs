use std::collections::{BTreeMap, BTreeSet};

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use serde_json::json;

use super::{STUDY, registered, run_file, switchable};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

#[test]
fn each_arm_takes_each_place_equally_often_and_a_block_shares_its_seed() {
    let collection = Collection::with_study(STUDY, "echo $SUGARPILL_SEED > seed.txt");
    collection.write_suite("holdout/answers", 9);
    collection.finish(STUDY);
    let (mut places, mut seeds) = (BTreeMap::new(), BTreeSet::new());
    for run in collection.runs(STUDY) {
        let arm = run["arm"].as_str().filter(|arm| ["on", "off"].contains(arm)).unwrap_or("a text");
        *places.entry(format!("{arm} {}", run["position"])).or_insert(0) += 1;
        assert!(
            run_file(&collection, &run, "changes.patch").contains(&format!("+{}\n", run["seed"]))
        );
        seeds.insert(format!("{} {}", run["task"], run["seed"]));
    }
    assert_eq!(places.into_values().collect::<Vec<_>>(), [3; 9]);
    assert_eq!(seeds.len(), 9);
}

#[test]
fn every_run_starts_from_the_tasks_files_alone() {
    let collection = Collection::with_finished_study(
        STUDY,
        "ls | grep -v AGENTS.md | tr '\\n' ' '; touch litter",
    );

    for run in collection.runs(STUDY) {
        assert!(
            run_file(&collection, &run, "transcript.jsonl").contains("\"reply\":\"question.txt")
        );
        assert!(!run_file(&collection, &run, "changes.patch").contains("AGENTS.md"));
    }
}

#[test]
fn a_complete_study_is_not_run_again_and_run_commits_nothing() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    let head = collection.git(["rev-parse", "HEAD"]);
    collection.sugarpill(["run", STUDY, "--jobs", "3"]).success();
    assert_eq!(collection.git(["rev-parse", "HEAD"]), head);
    collection.commit("Log the runs");

    collection
        .command(["run", STUDY])
        .current_dir(collection.path("holdout/answers"))
        .assert()
        .success();

    assert_eq!(collection.git(["status", "--porcelain"]), "");
}

#[test]
fn metrics_come_from_the_agents_last_line_and_the_patch() {
    let agent = r#"seq 5 > answer.txt; seq 7 > notes.md; seq 9 > Cargo.lock; echo '{"cost_usd": 0.25, "output_tokens": 7}'"#;
    let collection = registered(agent, "secondary: [{metric: lines_added, exclude: ['*.md']}]");
    collection.sugarpill(["run", STUDY]).success();

    let metrics = &collection.runs(STUDY)[0]["metrics"];
    for (name, value) in [
        ("lines_added", json!(5.0)),
        ("files_created", json!(2.0)),
        ("cost_usd", json!(0.25)),
        ("output_tokens", json!(7.0)),
        ("input_tokens", json!(null)),
        ("turns", json!(null)),
    ] {
        assert_eq!(metrics[name], value, "{name}");
    }
}

#[test]
fn a_crash_or_a_timeout_is_a_graded_failure_even_with_the_right_answer() {
    let agent = "echo OKAPI > answer.txt; case $(cat question.txt) in 1) exit 9;; 2) [ -e AGENTS.md ] || sleep 600;; esac";
    let collection = registered(agent, "timeout: 3s");
    collection.sugarpill(["run", STUDY]).success();

    let ending = |id: &str| {
        let run = collection.runs(STUDY).into_iter().find(|run| run["id"] == id).unwrap();
        json!([run["status"], run["pass"], run["ending"]["kind"]])
    };
    assert_eq!(ending("task-1.t1.on"), json!(["graded", false, "crashed"]));
    assert_eq!(ending("task-2.t1.off"), json!(["graded", false, "timed_out"]));
}

#[test]
fn a_secret_that_the_agent_prints_or_writes_reaches_no_file() {
    let secret = "k3y-0f-the-h0use-8842";
    let collection = registered("", &switchable("echo $SWITCH | tee answer.txt"));
    collection.command(["run", STUDY]).env("SWITCH", secret).assert().success();
    collection.commit("Log the runs");

    assert!(
        run_file(&collection, &collection.runs(STUDY)[0], "changes.patch").contains("answer.txt")
    );
    assert!(!collection.git(["log", "-p"]).contains(secret));
}

#[test]
fn a_pilot_runs_only_off_and_never_counts() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);

    let pilot = collection.json(["pilot", STUDY, "--tasks", "3"]);

    let tallies: Vec<_> = pilot["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| json!([task["runs"], task["passed"]]))
        .collect();
    assert_eq!(tallies, vec![json!([2, 0]); 3]);
    collection.sugarpill(["register", STUDY]).success();
    assert_eq!(collection.json(["verdict", STUDY])["runs"]["graded"], 0);
    assert!(collection.read("preregistrations/signing.lock").contains("\"attempt\": 1"));
}

#[test]
fn no_run_is_paid_for_where_its_task_cannot_be_graded() {
    let collection = Collection::with_study(STUDY, "true");
    let harbor =
        "#!/bin/sh\ngrep -qs OKAPI answer.txt && r=1 || r=0\necho $r > /logs/verifier/reward.txt\n";
    collection.write("holdout/answers/tests/test.sh", harbor);

    collection
        .sugarpill(["pilot", STUDY, "--no-sandbox"])
        .code(2)
        .stderr(contains("needs bubblewrap"));

    assert!(!collection.path("pilots/signing").exists());
}
