use predicates::str::contains;

use super::{STUDY, registered};
use crate::support::Collection;

/// A dollar for a run, and nothing for the probe, which has no task.
const A_DOLLAR_A_RUN: &str = r#"[ -e question.txt ] && echo '{"cost_usd": 1}'; true"#;

fn journals(collection: &Collection) -> String {
    let files = collection.path("logs/signing/journal").read_dir().unwrap();
    files.map(|file| collection.read(file.unwrap().path())).collect()
}

#[test]
fn the_cap_holds_across_parallel_jobs_and_resumes() {
    let collection = registered(A_DOLLAR_A_RUN, "budget_usd: $5.50");

    for _ in 0..2 {
        collection
            .sugarpill(["run", STUDY, "--jobs", "8"])
            .code(3)
            .stderr(contains("budget of $5.50"));
        assert_eq!(collection.runs(STUDY).len(), 5);
    }
}

#[test]
fn a_raised_cap_is_logged_and_lasts() {
    let collection = registered(A_DOLLAR_A_RUN, "budget_usd: 2");

    collection.sugarpill(["run", STUDY, "--budget", "7"]).code(3);
    collection.sugarpill(["run", STUDY]).code(3).stderr(contains("budget of $7.00"));

    assert_eq!(collection.runs(STUDY).len(), 7);
    assert!(journals(&collection).contains(r#""event":"budget","usd":7.0"#));
}

#[test]
fn a_cap_that_exactly_covers_the_study_lets_it_finish() {
    registered(A_DOLLAR_A_RUN, "budget_usd: 24").sugarpill(["run", STUDY, "--jobs", "4"]).success();
}

#[test]
fn shards_that_cannot_see_each_other_keep_to_the_cap_together() {
    let collection = registered(A_DOLLAR_A_RUN, "budget_usd: 10");
    let mut made = 0;
    for shard in ["1/2", "2/2"] {
        collection.sugarpill(["run", STUDY, "--shard", shard]).code(3);
        made += collection.runs(STUDY).len();
        collection.remove("logs/signing");
    }
    assert_eq!(made, 10);
}

#[test]
fn a_cap_with_no_cost_to_hold_it_against_is_pointed_out() {
    registered("true", "budget_usd: 2")
        .sugarpill(["run", STUDY])
        .success()
        .stderr(contains("reports no cost"));
}

#[test]
fn a_leak_of_the_hidden_tests_stops_the_spending_once() {
    let secret =
        "# the grader alone knows that seventeen purple herons guard the lighthouse at dawn";
    let collection = Collection::with_study(STUDY, &format!("echo '{secret}'; {A_DOLLAR_A_RUN}"));
    collection.edit("holdout/answers/tests/test.sh", "\n", &format!("\n{secret}\n"));
    collection.sugarpill(["register", STUDY]).success();

    collection.sugarpill(["run", STUDY, "--jobs", "1"]).code(3).stderr(contains("cannot admit"));
    assert_eq!(collection.runs(STUDY).len(), 1);

    collection.sugarpill(["run", STUDY]).success();
    assert_eq!(collection.json(["verdict", STUDY])["reasons"][0], "holdout_text");
}

#[test]
fn a_primary_metric_that_the_agent_never_reports_stops_the_spending_once() {
    let primary = "primary: [{metric: turns, direction: increase, minimum_effect: 1}]";
    let collection = registered("true", primary);

    collection.sugarpill(["run", STUDY]).code(3).stderr(contains("has a value for `turns`"));
    assert_eq!(collection.runs(STUDY).len(), 8);

    collection.sugarpill(["run", STUDY]).success();
}
