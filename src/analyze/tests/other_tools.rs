//! `claude plugin eval`, promptfoo and waza.

use serde_json::{Value, json};

use super::{Folder, assert_says};

fn case(dir: &str, without: Value) -> Value {
    let with = json!([{"score": 1, "passed": true}]);
    json!({"name": "basic", "dir": dir, "maxTurns": 6, "arms": {"with": with, "without": [without]}})
}

#[test]
fn an_outage_of_a_plugin_evals_agent_or_judge_is_void() {
    let failed =
        |explanation: &str| json!([{"name": "tone", "passed": false, "explanation": explanation}]);
    for (mut run, off) in [
        (json!({"graders": failed("grader threw: judge call failed: overloaded")}), "0/0 +1 void"),
        (json!({"graders": failed("judge votes: FAIL FAIL PASS")}), "0/1"),
        (json!({"error": "exit 1: Connection refused", "score": 0.5}), "0/0 +1 void"),
        (json!({"error": "Request timed out"}), "0/0 +1 void"),
        (json!({"error": "exit 1", "turns": 7}), "0/1"),
        (json!({"error": "timed out after 300s", "score": 1}), "0/1"),
    ] {
        run["passed"] = (run["score"] == 1).into();
        let result = json!({"cases": [case("evals/basic", run)]});
        let analysis = Folder::new().put("out.json", &result).read("out.json");
        assert_eq!(analysis.counts(), format!("off {off}, on 1/1"), "{result}");
    }
}

#[test]
fn the_latest_plugin_eval_is_read_and_its_cases_of_one_name_stay_apart() {
    let folder = Folder::new();
    let run = json!({"score": 0, "passed": false});
    let cases = [case("evals/notes/basic", run.clone()), case("evals/tags/basic", run)];
    folder
        .put("evals/results/2026-01-09T10-00/aggregate-result.json", json!({"cases": cases[..1]}));
    folder.put("evals/results/2026-01-10T09-00/aggregate-result.json", json!({"cases": cases}));
    let analysis = folder.read(".");
    assert_eq!((&*analysis.counts(), analysis.inventory.tasks), ("off 0/2, on 2/2", 2));
    assert_eq!(analysis.verdict.unwrap().tasks[1].task, "evals/tags/basic");
}

#[test]
fn promptfoos_output_is_found_in_a_folder_and_its_usual_labels_are_arms() {
    let row = |prompt: &str, success: bool| json!({"testIdx": 0, "provider": {"id": "m"}, "prompt": {"label": prompt}, "success": success});
    let mut before_failure_reason = row("baseline", false);
    (before_failure_reason["testIdx"], before_failure_reason["error"]) =
        (1.into(), "HTTP 500".into());
    let rows = [row("with-skill", true), row("baseline", false), before_failure_reason];
    let folder = Folder::new();
    folder.put("package.json", "{}").put("evals/out.json", json!({"results": {"results": rows}}));
    assert_eq!(folder.read(".").counts(), "off 0/1 +1 void, on 1/1");
}

#[test]
fn promptfoos_counts_without_rows_are_only_a_summary() {
    let prompts = json!([{"label": "plain", "metrics": {"testPassCount": 3, "testFailCount": 1}}]);
    let folder = Folder::new();
    folder.put("out.json", json!({"results": {"prompts": prompts}}));
    assert_eq!(folder.read("out.json").inventory.summaries[0].value, 0.75);
    assert_says(&folder.refusal("out.json"), "promptfoo eval -o");
}

fn waza(statuses: &[&str]) -> Value {
    let run =
        |(status, number)| json!({"run_number": number, "status": status, "error_msg": "429"});
    let runs: Vec<Value> = statuses.iter().zip(1..).map(run).collect();
    json!({"eval_id": "run-1", "config": {"model_id": "m"}, "tasks": [{"test_id": "a", "runs": runs}]})
}

#[test]
fn wazas_arms_are_its_baseline_or_else_its_files() {
    let mut both = waza(&["passed", "Passed"]);
    both["baseline_outcome"] = waza(&["failed", "error"]);
    let folder = Folder::new();
    folder.put("both.json", both);
    folder
        .put("two/with-skill.json", waza(&["passed"]))
        .put("two/baseline.json", waza(&["failed"]));

    assert_eq!(folder.read("both.json").counts(), "off 0/1 +1 void, on 2/2");
    assert_eq!(folder.read("two").counts(), "off 0/1, on 1/1");
}
