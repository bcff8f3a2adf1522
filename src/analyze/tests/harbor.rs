use serde_json::{Value, json};

use super::{Folder, assert_says};

/// Writes a trial with a reward of 1, and `changes` in place of its fields.
fn put_trial(folder: &Folder, job: &str, task: &str, changes: Value) {
    let mut result = json!({
        "task_name": task, "trial_name": format!("{task}__x"), "task_checksum": "aa",
        "agent_info": {"name": "agent", "version": "1", "model_info": {"name": "m"}},
        "verifier_result": {"rewards": {"reward": 1}},
    });
    result.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    folder.put(&format!("{job}/{task}__x/result.json"), result);
}

fn rewards(rewards: Value) -> Value {
    json!({"verifier_result": {"rewards": rewards}})
}

fn raised(name: &str, reward: Option<f64>) -> Value {
    let verifier = reward.map(|reward| json!({"rewards": {"reward": reward}}));
    json!({"exception_info": {"exception_type": name}, "verifier_result": verifier})
}

/// One plain pass in `on`, and one trial with `changes` in `off`.
fn pair(changes: Value) -> Folder {
    let folder = Folder::new();
    put_trial(&folder, "on", "a", json!({}));
    put_trial(&folder, "off", "a", changes);
    folder
}

#[test]
fn an_outage_is_void_and_an_agents_own_failure_is_not() {
    let zero = json!({"rewards": {"reward": 0}});
    let in_step = json!([{"exception_info": {"exception_type": "ApiOverloadedError"}}]);
    for (changes, off, remark) in [
        (json!({"reward_valid": false, "verifier_result": zero}), "0/0 +1 void", "reward_valid"),
        (json!({"step_results": in_step, "verifier_result": zero}), "0/0 +1 void", "Overloaded"),
        (raised("NetworkConnectionError", Some(0.0)), "0/0 +1 void", "NetworkConnectionError (1)"),
        (raised("ApiRateLimitError", Some(1.0)), "0/0 +1 void", "Harbor's own means"),
        (raised("RuntimeError", None), "0/0 +1 void", "RuntimeError"),
        (raised("ContextWindowExceededError", None), "0/1", ""),
        (raised("AgentTimeoutError", Some(1.0)), "0/1", "timed out and the checks still passed"),
        (raised("NonZeroAgentExitCodeError", Some(1.0)), "1/1", "crashed or hit a limit"),
    ] {
        let analysis = pair(changes).read("--arm on=on --arm off=off");
        assert_eq!(analysis.counts(), format!("off {off}, on 1/1"));
        assert_says(&analysis.said(), remark);
    }
}

#[test]
fn of_several_rewards_the_score_or_the_chosen_one_decides() {
    assert_eq!(
        pair(rewards(json!({"errors": 0, "score": 1}))).read(".").counts(),
        "off 1/1, on 1/1"
    );
    let folder = pair(rewards(json!({"style": 0, "tests": 1})));
    assert_says(&folder.read(".").said(), "rewards `style` and `tests`: choose with `--column");
    assert_eq!(folder.read("off --column score=tests").counts(), "off 1/1");
}

#[test]
fn arms_are_named_by_folders_at_any_depth_or_by_their_skills() {
    let with_skill = json!({"config": {"agent": {"skills": ["notes"]}}});
    for (jobs, on, line) in [
        (["jobs/TASK/with-skills", "jobs/TASK/without-skills"], json!({}), "."),
        (["new/job-TASK", "old/job-TASK"], json!({}), "--arm on=new --arm off=old"),
        (["new/job-TASK", "old/job-TASK"], json!({}), ". --arm on=new --arm off=old"),
        (["TASK/new", "TASK/old"], json!({}), ". --arm on=new --arm off=old"),
        (["jobs/2026-01-02", "jobs/2026-01-01"], with_skill, "jobs"),
    ] {
        let folder = Folder::new();
        for task in ["a", "b"] {
            put_trial(&folder, &jobs[0].replace("TASK", task), task, on.clone());
            put_trial(&folder, &jobs[1].replace("TASK", task), task, rewards(json!({"reward": 0})));
        }
        assert_eq!(folder.read(line).counts(), "off 0/2, on 2/2", "{line}");
    }
}

#[test]
fn what_differs_between_the_arms_is_named() {
    let agent = json!({"name": "agent", "version": "2", "model_info": {"name": "m"}});
    let folder = pair(json!({"task_checksum": "bb", "agent_info": agent}));
    put_trial(&folder, "on", "b", json!({}));
    put_trial(&folder, "on/again", "a", json!({}));
    let unequal = folder.read(".").inventory.unequal.join("\n");
    assert_says(&unequal, "checksum on 1 of 2 tasks: `a` has `aa` in `on` and `bb` in `off`");
    assert_says(&unequal, "`a` has `agent 1` in `on` and `agent 2` in `off`");
    assert_says(&unequal, "`off` has no run on 1 task of `on`: `b`");
    assert_says(&unequal, "`a` has 2 in `on` and 1 in `off`");
    assert_eq!(pair(json!({})).read(".").inventory.unequal, [""; 0]);
}

#[test]
fn unfinished_trials_and_the_oracles_are_left_out() {
    let folder = pair(json!({}));
    folder.put("off/result.json", json!({"n_total_trials": 3}));
    folder.put("off/b__x/result.json", "");
    put_trial(&folder, "check", "a", json!({"agent_info": {"name": "oracle"}}));
    let analysis = folder.read(".");
    assert_eq!(analysis.counts(), "off 1/1, on 1/1");
    assert_says(&analysis.said(), "planned 3 trials, and has a result for 1");
    assert_says(&analysis.said(), "1 trial of `oracle`");
    assert_says(&analysis.said(), "1 file that cannot be read");
}

#[test]
fn a_jobs_summary_leads_to_its_trials_or_is_only_shown() {
    let folder = pair(json!({}));
    let job =
        json!({"n_total_trials": 1, "stats": {"evals": {"agent": {"metrics": [{"mean": 0.5}]}}}});
    folder.put("on/result.json", &job).put("alone/result.json", &job);
    assert_eq!(folder.read("on/result.json").counts(), "on 1/1");
    assert_eq!(folder.read("alone/result.json").inventory.summaries[0].value, 0.5);
    assert_says(&folder.refusal("--arm on=on --arm off=alone"), "alone: holds only summaries");
}

#[test]
fn an_older_trial_has_its_model_in_the_config_and_no_time_zone() {
    let folder = Folder::new();
    let times =
        json!({"started_at": "2026-01-01T09:00:00.5", "finished_at": "2026-01-01T09:00:20"});
    let config = json!({"agent": {"model_name": "vendor/m"}});
    for job in ["on", "off"] {
        put_trial(
            &folder,
            job,
            "a",
            json!({"agent_info": null, "config": config, "agent_execution": times}),
        );
    }
    let arm = folder.read(".").verdict.unwrap().arms.remove(0);
    assert_eq!((&*arm.model, arm.duration_s), ("m", Some(19.5)));
}

#[test]
fn a_folder_called_skills_is_on_beside_no_skills() {
    let folder = Folder::new();
    for (arm, reward) in [("skills", 1), ("no_skills", 0)] {
        let trial = json!({"task_name": "a", "trial_name": "a__x", "verifier_result": {"rewards": {"reward": reward}}});
        folder.put(&format!("{arm}/a__x/result.json"), trial);
    }
    assert_eq!(folder.read(".").counts(), "off 0/1, on 1/1");
}
