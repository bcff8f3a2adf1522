use serde_json::{Value, json};

use super::{Folder, assert_says};

/// A grading whose expectations were met as `met` says, such as `110`.
pub fn grading(task: impl ToString, met: &str) -> Value {
    let expectation = |(number, met)| json!({"text": format!("rule {number} of {}", task.to_string()), "passed": met == '1'});
    json!({"expectations": Vec::from_iter(met.chars().enumerate().map(expectation))})
}

/// Two tasks, of which `on` passes both and `off` neither. `place` gives each grading's folder.
pub fn put_gradings(folder: &Folder, place: impl Fn(u32, &str) -> String) {
    for task in 1..=2 {
        for (arm, met) in [("with_skill", "11"), ("without_skill", "10")] {
            folder.put(&format!("{}/grading.json", place(task, arm)), grading(task, met));
        }
    }
}

fn usual() -> Folder {
    let folder = Folder::new();
    put_gradings(&folder, |task, arm| format!("eval-{task}/{arm}"));
    folder
}

fn run(task: u32, arm: &str, passed: u32) -> Value {
    json!({"eval_id": task, "configuration": arm, "run_number": 1, "result": {"passed": passed, "total": 2}})
}

#[test]
fn gradings_are_found_in_every_layout() {
    let layouts: [fn(u32, &str) -> String; 7] = [
        |task, arm| format!("eval-{task}/{arm}/{arm}"),
        |task, arm| format!("eval-{task}/{arm}/run-1"),
        |task, arm| format!("notes-workspace/iteration-1/named-{task}/{arm}"),
        |task, arm| format!("runs/eval-{task}/{arm}/run_0"),
        |task, arm| format!("{arm}/eval-{task}"),
        |task, arm| format!("eval-{task}-{arm}"),
        |task, arm| format!(".claude/skills/work/eval-{task}/{}/outputs", arm.replace('_', "-")),
    ];
    for layout in layouts {
        let folder = Folder::new();
        put_gradings(&folder, layout);
        let analysis = folder.read(".");
        assert_eq!((&*analysis.counts(), analysis.inventory.tasks), ("off 0/2, on 2/2", 2));
    }
}

#[test]
fn a_benchmark_never_hides_the_gradings_beside_it() {
    let stale = json!({"runs": [run(1, "with_skill", 0), run(1, "without_skill", 2)]});
    for benchmark in
        [stale.to_string(), r#"{"runs": []}"#.into(), r#"{"won": 1}"#.into(), "{".into()]
    {
        let folder = usual();
        folder.put("benchmark.json", benchmark);
        assert_eq!(folder.read(".").counts(), "off 0/2, on 2/2");
        assert_eq!(folder.read("benchmark.json").counts(), "off 0/2, on 2/2");
        assert_says(&folder.read(".").inventory.left_out.concat(), "benchmark.json");
    }
}

#[test]
fn a_benchmark_adds_its_names_and_the_runs_that_have_no_grading() {
    let folder = usual();
    let runs = (1..=3).flat_map(|task| [run(task, "with_skill", 0), run(task, "without_skill", 2)]);
    let metadata = json!({"skill_name": "notes", "executor_model": "m"});
    folder.put("benchmark.json", json!({"metadata": metadata, "runs": Vec::from_iter(runs)}));
    let analysis = folder.read(".");
    assert_eq!(analysis.counts(), "off 1/3, on 2/3");
    assert_says(&analysis.said(), "adds 2 runs without a grading.json");
    assert_says(
        &analysis.said(),
        "In 4 runs (2 of `off` and 2 of `on`), benchmark.json gives another score",
    );
    let verdict = analysis.verdict.unwrap();
    assert_eq!((&*verdict.study, verdict.models()), ("notes", vec!["m"]));
}

#[test]
fn a_grading_that_is_kept_twice_counts_once() {
    let copies: [fn(u32, &str) -> String; 3] = [
        |task, arm| format!("eval-{task}/{arm}/run-1"),
        |task, arm| format!("eval-{task}/{arm}/outputs"),
        |task, arm| format!("copy-{task}/{arm}/run-1"),
    ];
    for copy in copies {
        let folder = usual();
        put_gradings(&folder, copy);
        let analysis = folder.read(".");
        assert_eq!(analysis.counts(), "off 0/2, on 2/2");
        assert_says(&analysis.said(), "4 second gradings");
    }
}

#[test]
fn tasks_and_trials_that_only_came_out_alike_all_count() {
    let folder = usual();
    put_gradings(&folder, |task, arm| format!("other-{task}/{arm}"));
    assert_eq!(folder.read(".").counts(), "off 0/4, on 4/4");
    let folder = Folder::new();
    put_gradings(&folder, |task, arm| format!("eval-{task}/{arm}/run-1"));
    put_gradings(&folder, |task, arm| format!("eval-{task}/{arm}/run-2"));
    assert_eq!(folder.read(".").counts(), "off 0/4, on 4/4");
}

#[test]
fn the_list_wins_over_its_summary_unless_it_is_only_a_part() {
    for (met, summary, counts, score, remark) in [
        (
            "110",
            json!({"passed": 3, "total": 3, "pass_rate": 1}),
            "on 0/1",
            0.666667,
            "contradicts",
        ),
        ("10", json!({"pass_rate": 1}), "on 0/1", 0.5, "contradicts"),
        ("11", json!({"passed": 1, "total": 2}), "on 1/1", 1.0, "contradicts"),
        ("11", json!({"passed": 3, "total": 4}), "on 0/1", 0.75, "more expectations than it lists"),
    ] {
        let folder = Folder::new();
        let mut grading = grading(1, met);
        grading["summary"] = summary;
        let analysis = folder.put("eval-1/with_skill/grading.json", grading).read(".");
        assert_eq!((&*analysis.counts(), analysis.scores()), (counts, vec![score]));
        assert_says(&analysis.said(), remark);
    }
}

#[test]
fn runs_without_a_usable_grading_are_named() {
    let folder = usual();
    folder.put("eval-1/without_skill/grading.json", r#"{"expectations": [{"passed": null}]}"#);
    folder.put("eval-2/without_skill/grading.json", r#"{"expectations": ["#);
    folder.put("eval-3/with_skill/outputs/answer.md", "");
    let analysis = folder.read(".");
    assert_eq!(analysis.counts(), "off 0/0 +2 ungraded, on 2/2");
    assert_says(&analysis.said(), "no expectation was judged (1)");
    assert_says(&analysis.said(), "1 run folder without a grading.json");
}

#[test]
fn a_benchmark_is_read_however_it_nests_tasks_and_arms() {
    let on = json!({"pass_rate": "100%"});
    let off = json!({"assertions_passed": 1, "assertions_total": 2});
    let flat = |name: &str, arm: &str, rate: f64| json!({"eval_name": name, "config": arm, "pass_rate": rate});
    let evals =
        |rate: f64| json!([{"name": "a", "pass_rate": rate}, {"name": "b", "pass_rate": rate}]);
    let both = json!({"with_skill": on, "without_skill": off});
    let rates = json!({"with_skill_pass_rate": 1, "without_skill_pass_rate": 0.5});
    let pair = |id: u32| json!({"id": id, "with_skill": on, "without_skill": off});
    for benchmark in [
        json!({"evals": [pair(1), pair(2)]}),
        json!({"per_eval": {"a": rates, "b": rates}}),
        json!({"scenarios": {"a": both, "b": both}, "per_eval": [pair(1)], "by_topic": {"c": both}}),
        json!({"configurations": [{"name": "with_skill", "evals": evals(1.0)}, {"name": "without_skill", "evals": evals(0.5)}]}),
        json!({"with_skill": {"pass_rate": 1, "evals": evals(1.0)}, "baseline": {"evals": evals(0.5)}}),
        json!({"runs": (["a", "b"].map(|name| [flat(name, "with_skill", 1.0), flat(name, "without_skill", 0.5)]).concat())}),
    ] {
        let analysis = Folder::new().put("b.json", &benchmark).read("b.json");
        assert_eq!(
            (&*analysis.counts(), analysis.scores()),
            ("off 0/2, on 2/2", vec![0.5, 1.0]),
            "{benchmark}"
        );
    }
}

#[test]
fn summaries_alone_are_shown_and_not_tested() {
    let arm = |mean: f64| json!({"pass_rate": {"mean": mean, "stddev": 0.1}});
    let summary =
        json!({"with_skill": arm(0.8), "without_skill": arm(0.5), "delta": {"pass_rate": 0.3}});
    let folder = Folder::new();
    folder.put("benchmark.json", json!({"run_summary": summary}));
    for path in [".", "benchmark.json"] {
        let summaries = folder.read(path).inventory.summaries;
        let claims = Vec::from_iter(summaries.iter().map(|one| (&*one.arm, one.value)));
        assert_eq!(claims, [("with_skill", 0.8), ("without_skill", 0.5)]);
        assert_says(&folder.refusal(path), "only summaries, which cannot be tested");
        assert_says(&folder.refusal(path), "a `grading.json` in each");
    }
}

#[test]
fn a_summary_that_differs_from_the_runs_is_explained() {
    let folder = usual();
    folder.put("eval-2/without_skill/grading.json", grading(2, "111111"));
    let summary =
        json!({"with_skill": {"mean_pass_rate": 0.9}, "without_skill": {"mean_pass_rate": 0.875}});
    let said = folder.put("benchmark.json", json!({"summary": summary})).read(".").said();
    assert_says(
        &said,
        "gives `off` 87.5%, and its runs give 75.0%. The summary pools all expectations",
    );
    assert_says(
        &said,
        "gives `on` 90.0%, and its runs give 100.0%. The summary was made from other",
    );
    assert_says(
        &said,
        "the number of checks on 1 of 2 tasks: `eval-2` has `2` in `on` and `6` in `off`",
    );
}

#[test]
fn an_evals_own_folder_may_hold_the_gradings_of_both_arms() {
    let folder = Folder::new();
    let list = |met| json!({"own_name": grading(1, met)["expectations"]});
    folder.put("eval-1/grading_with_skill.json", list("11"));
    folder.put("eval-1/without_skill_grading.json", list("10"));
    folder.put(
        "eval-2/grading.json",
        json!({"with_skill": grading(2, "1"), "without_skill": grading(2, "0")}),
    );
    let analysis = folder.put("eval-1/with_skill/answer.md", "").read(".");
    assert_eq!((&*analysis.counts(), analysis.inventory.left_out.len()), ("off 0/2, on 2/2", 0));
}

#[test]
fn a_benchmark_that_names_no_arm_is_one_arm() {
    let folder = Folder::new();
    folder.put(
        "evals/benchmark.json",
        json!({"results": [{"id": 1, "pass_rate": 1}, {"id": 2, "pass_rate": 0.5}]}),
    );
    assert_eq!(folder.read(".").counts(), "unnamed 1/2");
    assert_says(&folder.refusal("."), "has only one arm");
}

#[test]
fn a_benchmark_may_name_and_number_its_runs_by_iteration() {
    let folder = Folder::new();
    let mut runs = [run(1, "with_skill (v1)", 1), run(1, "with_skill (v2)", 2)];
    runs[1]["run_number"] = 2.into();
    folder.put("benchmark.json", json!({"runs": runs}));
    folder.put("eval-1/with_skill/grading.json", grading(1, "11"));
    let analysis = folder.read(".");
    assert_eq!(analysis.counts(), "with_skill (v1) 0/1, with_skill (v2) 1/1");
    assert_eq!(analysis.inventory.left_out, [""; 0]);
}

#[test]
fn a_benchmarks_flat_runs_are_read() {
    let run = |arm: &str, passed: u32| json!({"case_id": "a", "skill": "notes", "condition": arm, "passed": passed, "total": 4, "pass_rate": 25 * passed});
    let summary = json!({"with_skill": {"pass_rate": 100}, "baseline": {"pass_rate": 50}});
    let benchmark = json!({"summary": summary, "runs": [run("with_skill", 4), run("baseline", 2)]});
    let analysis = Folder::new().put("benchmark.json", benchmark).read("benchmark.json");
    assert_eq!((&*analysis.counts(), analysis.scores()), ("off 0/1, on 1/1", vec![0.5, 1.0]));
}
