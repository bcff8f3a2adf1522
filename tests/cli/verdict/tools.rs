//! `analyze` on the results of other tools. In each, `on` passes all 10 blocks and `off` passes 2.

use predicates::prelude::*;
use predicates::str::{contains, starts_with};
use serde_json::{Value, json};

use super::{against, arm, words};
use crate::support::Collection;

struct Run {
    task: u32,
    trial: u32,
    passed: bool,
    has_skill: bool,
}

fn runs(has_skill: bool) -> impl Iterator<Item = Run> {
    (1..=5).flat_map(move |task| {
        (1..=2).map(move |trial| Run { task, trial, passed: has_skill || task == 1, has_skill })
    })
}

fn both_arms() -> impl Iterator<Item = Run> {
    runs(true).chain(runs(false))
}

impl Run {
    fn arm(&self, names: [&'static str; 2]) -> &'static str {
        names[usize::from(!self.has_skill)]
    }

    fn is_last(&self) -> bool {
        (self.task, self.trial, self.has_skill) == (5, 2, true)
    }
}

#[track_caller]
fn assert_gain(verdict: &Value, void: u64) {
    let primary = against(verdict, "primary", "off");
    let estimate = if void == 0 { 0.8 } else { 0.777778 };
    assert_eq!((&primary["estimate"], &primary["n"]), (&json!(estimate), &json!(10 - void)));
    assert_eq!((&verdict["verdict"], &verdict["runs"]["void"]), (&json!("admit"), &json!(void)));
}

fn analyzed(document: Value, flags: &str) -> Value {
    let folder = Collection::bare_folder();
    folder.write("out.json", document.to_string());
    folder.json(words(&format!("analyze out.json {flags}")))
}

fn benchmark(names: [&'static str; 2]) -> Value {
    let run = |run: Run| {
        json!({
            "eval_id": run.task, "eval_name": "same title", "configuration": run.arm(names), "run_number": run.trial,
            "result": {"pass_rate": if run.passed { 1.0 } else { 0.5 }, "passed": 1 + u8::from(run.passed), "total": 2, "time_seconds": 0},
            "expectations": [{"text": "names the version", "passed": run.passed}, {"text": "is short", "passed": true}],
        })
    };
    json!({
        "metadata": {"skill_name": "notes"},
        "runs": Vec::from_iter(both_arms().map(run)),
        "run_summary": {"delta": {"pass_rate": "-0.40"}},
    })
}

#[test]
fn skill_creators_benchmark_is_read_from_its_runs() {
    let verdict = analyzed(benchmark(["with_skill", "without_skill"]), "");
    assert_gain(&verdict, 0);
    assert_eq!(
        (&verdict["study"], &arm(&verdict, "on")["duration_s"]),
        (&json!("notes"), &Value::Null)
    );
    let failures =
        json!([{"arm": "off", "runs": 10, "failed": 8}, {"arm": "on", "runs": 10, "failed": 0}]);
    assert_eq!(
        verdict["checks"],
        json!([{"model": "unnamed", "check": "names the version", "arms": failures}])
    );
    let by_score = analyzed(benchmark(["new_skill", "old_skill"]), "--metric score");
    assert_eq!(against(&by_score, "primary", "off")["estimate"], 0.4);
}

#[test]
fn a_benchmark_with_an_impossible_rate_or_count_is_refused() {
    for (result, fault) in [
        (json!({"pass_rate": 20}), "`runs[3].result.pass_rate` is 20"),
        (json!({"passed": 3, "total": 2}), "`runs[3].result.passed` is 3"),
    ] {
        let (folder, mut document) =
            (Collection::bare_folder(), benchmark(["with_skill", "without_skill"]));
        (document["runs"][3]["result"], document["runs"][3]["expectations"]) = (result, json!([]));
        folder.write("out.json", document.to_string());
        folder
            .sugarpill(["analyze", "out.json"])
            .code(2)
            .stderr(contains("out.json"))
            .stderr(contains(fault));
    }
}

#[test]
fn skill_creators_gradings_are_read_at_both_depths() {
    let folder = Collection::bare_folder();
    for run in both_arms() {
        let nested = if run.trial == 1 { "" } else { "/run-2" };
        let place = format!(
            "iteration-1/eval-{}/{}{nested}",
            run.task,
            run.arm(["with_skill", "without_skill"])
        );
        folder.write(
            format!("{place}/grading.json"),
            json!({"assertion_results": [{"text": "works", "passed": run.passed}]}).to_string(),
        );
        folder.write(format!("{place}/timing.json"), r#"{"duration_ms": 1500}"#);
    }
    let verdict = folder.json(["analyze", "iteration-1"]);
    assert_gain(&verdict, 0);
    assert_eq!(arm(&verdict, "on")["duration_s"], 1.5);
}

#[test]
fn plugin_evals_api_errors_are_void_and_its_timeouts_are_failures() {
    let run = |run: Run| match run.passed {
        true if run.is_last() => {
            json!({"score": 0, "passed": false, "error": "usage limit reached"})
        }
        true => json!({"score": 1, "passed": true, "costUsd": 0.5, "error": null}),
        false => json!({"score": 0, "passed": false, "error": "timed out after 300s"}),
    };
    let arm_of =
        |has_skill, task| Vec::from_iter(runs(has_skill).filter(|run| run.task == task).map(run));
    let case = |task| json!({"name": format!("case-{task}"), "arms": {"with": arm_of(true, task), "without": arm_of(false, task)}});
    let verdict =
        analyzed(json!({"schemaVersion": 1, "cases": Vec::from_iter((1..=5).map(case))}), "");
    assert_gain(&verdict, 1);
    assert_eq!(
        (&arm(&verdict, "on")["cost_usd"], &arm(&verdict, "off")["cost_usd"]),
        (&json!(4.5), &Value::Null)
    );
}

#[test]
fn promptfoos_arms_are_its_providers_or_its_prompts() {
    let output = |by_provider: bool| {
        let row = |run: Run| {
            let arm = run.arm(["skill", "plain"]);
            let (provider, prompt) = if by_provider { (arm, "ask") } else { ("model", arm) };
            json!({
                "testIdx": run.trial * 5 + run.task, "provider": {"id": "exec", "label": provider}, "prompt": {"label": prompt},
                "vars": {"question": run.task}, "success": run.passed && !run.is_last(), "failureReason": if run.is_last() { 2 } else { 0 },
            })
        };
        json!({"results": {"version": 3, "results": Vec::from_iter(both_arms().map(row))}})
    };
    for by_provider in [true, false] {
        let verdict = analyzed(output(by_provider), "--arm on=skill --arm off=plain");
        assert_gain(&verdict, 1);
        assert_eq!(verdict["tasks"].as_array().unwrap().len(), 5);
    }
}

#[test]
fn a_harbor_job_is_one_arm() {
    let folder = Collection::bare_folder();
    for run in both_arms() {
        let (job, name) =
            (run.arm(["with", "without"]), format!("task-{}__x{}", run.task, run.trial));
        let exception = if run.is_last() {
            Some("EnvironmentStartTimeoutError")
        } else {
            (!run.passed).then_some("AgentTimeoutError")
        };
        let result = json!({
            "task_name": format!("task-{}", run.task), "trial_name": name, "agent_info": {"model_info": {"name": "m"}},
            "verifier_result": exception.is_none().then(|| json!({"rewards": {"reward": 1.0}})),
            "exception_info": exception.map(|name| json!({"exception_type": name})),
            "agent_execution": {"started_at": "2026-12-01T09:00:00Z", "finished_at": "2026-12-01T09:00:19Z"},
        });
        folder.write(format!("{job}/{name}/result.json"), result.to_string());
        folder.write(format!("{job}/result.json"), r#"{"n_total_trials": 10}"#);
    }
    let verdict = folder.json(words("analyze --arm on=with --arm off=without"));
    assert_gain(&verdict, 1);
    assert_eq!(arm(&verdict, "on")["duration_s"], 19.0);
    folder.sugarpill(["analyze", "with"]).code(2).stderr(contains("--arm on=PATH --arm off=PATH"));
}

#[test]
fn an_inspect_log_is_one_arm_even_with_nan_in_it() {
    let folder = Collection::bare_folder();
    for (file, has_skill) in [("with.json", true), ("without.json", false)] {
        let sample = |run: Run| {
            json!({
                "id": run.task, "epoch": run.trial, "scores": {"hidden": {"value": if run.passed { "C" } else { "P" }}},
                "error": run.is_last().then(|| json!({"message": "overloaded"})),
                "model_usage": {"p/m": {"input_tokens": 300, "input_tokens_cache_read": 600}},
            })
        };
        let log = json!({
            "version": 2,
            "eval": {"model": "p/m"},
            "results": {"stderr": "unknown"},
            "samples": Vec::from_iter(runs(has_skill).map(sample)),
        });
        folder.write(file, log.to_string().replace("\"unknown\"", "NaN"));
    }
    let verdict = folder.json(words(
        "analyze --arm on=with.json --arm off=without.json --secondary input_tokens,score",
    ));
    assert_gain(&verdict, 1);
    assert_eq!(
        arm(&verdict, "off")["means"],
        json!({"input_tokens": 900.0, "pass": 0.2, "score": 0.6})
    );
}

#[test]
fn one_skill_is_chosen_from_skill_receipts_folder() {
    let folder = Collection::bare_folder();
    for (run, skill) in
        both_arms().map(|run| (run, "lean")).chain(runs(true).map(|run| (run, "other")))
    {
        let arm = run.arm(["on", "off"]);
        let record = json!({
            "skillId": skill,
            "taskId": run.task,
            "condition": arm,
            "trial": run.trial,
            "model": "m",
            "accepted": run.passed,
            "locAddedSrc": 7,
        });
        folder.write(
            format!("runs/{skill}--{}-{arm}-t{}.json", run.task, run.trial),
            record.to_string(),
        );
    }
    folder.sugarpill(["analyze", "runs"]).code(2).stderr(contains("`--study lean`"));
    let verdict = folder.json(words("analyze runs --study lean --secondary lines_added"));
    assert_gain(&verdict, 0);
    assert_eq!(arm(&verdict, "on")["means"]["lines_added"], 7.0);
}

#[test]
fn what_was_read_comes_before_the_verdict_and_is_in_the_json() {
    let (folder, mut document) =
        (Collection::bare_folder(), benchmark(["with_skill", "without_skill"]));
    document["runs"][0] = json!({"eval_id": 1, "configuration": "with_skill", "run_number": 1});
    document["run_summary"] = json!({"with_skill": {"pass_rate": {"mean": 0.9}}});
    folder.write("out.json", document.to_string());
    let expected = "\
Read 20 runs from 1 file (skill-creator): 5 tasks, 2 trials
  arm  tasks  runs  passed  void  ungraded   score  its summary
  off      5    10       2     0         0   60.0%          n/a
  on       5    10       9     0         1  100.0%        90.0%
  left out: 1 ungraded run of `on`: no expectation was judged (1).
";
    folder
        .sugarpill(["analyze", "out.json"])
        .stdout(starts_with(expected).and(contains("notes: admit")));
    let verdict = folder.json(["analyze", "out.json"]);
    assert_eq!(
        (&verdict["read"]["tasks"], &verdict["read"]["arms"][1]["ungraded"]),
        (&json!(5), &json!(1))
    );
    assert!(
        verdict["remarks"].to_string().contains("The summary counts the runs that were left out")
    );
}

#[test]
fn summaries_alone_get_their_claims_shown_and_no_verdict() {
    let folder = Collection::bare_folder();
    folder.write("out.json", r#"{"run_summary": {"with_skill": {"pass_rate": {"mean": 0.83}}}}"#);
    folder
        .sugarpill(["analyze", "out.json"])
        .code(2)
        .stdout(contains("with_skill").and(contains("83.0%")))
        .stderr(contains("cannot be tested").and(contains("grading.json")));
    let printed = folder.json(["analyze", "out.json"]);
    assert_eq!(
        (printed.get("verdict"), &printed["read"]["summaries"][0]["value"]),
        (None, &json!(0.83))
    );
}

#[test]
fn results_without_runs_are_an_error() {
    let folder = Collection::bare_folder();
    let documents = [
        r#"{"metadata": {}, "runs": []}"#,
        r#"{"cases": []}"#,
        r#"{"results": {"results": []}}"#,
        r#"{"eval": {}}"#,
        "[]",
    ];
    for document in documents {
        folder.write("out.json", document);
        folder
            .sugarpill(["analyze", "out.json"])
            .code(2)
            .stderr(contains("out.json: holds no runs"));
    }
    folder.write("out.json", "[".repeat(100_000));
    folder
        .sugarpill(["analyze", "out.json"])
        .code(2)
        .stderr(contains("out.json:1: is not valid JSON"));
}

#[test]
fn repeats_from_promptfoos_cache_count_once() {
    let verdict = |cached: bool| {
        let row = |index: usize| {
            let (arm, task, repeat) = (["off", "on"][index % 2], index / 2 % 2, index / 4);
            json!({
                "testIdx": index / 2, "provider": {"label": arm}, "vars": {"task": task}, "success": arm == "on",
                "response": {"output": arm, "cached": cached && repeat > 0},
            })
        };
        let folder = Collection::bare_folder();
        folder.write(
            "out.json",
            json!({"results": {"results": Vec::from_iter((0..40).map(row))}}).to_string(),
        );
        folder.json(words("analyze out.json"))
    };

    assert_eq!(verdict(false)["verdict"], "admit");
    let copied = verdict(true);
    assert_eq!(
        json!([copied["reasons"], copied["comparisons"][0]["n"]]),
        json!([["underpowered"], 2])
    );
}
