//! Studies of a model in a folder.

use std::collections::BTreeMap;

use predicates::str::contains;
use serde_json::Value;

use super::*;

/// The last line of each run's transcript, by task and arm.
fn summaries(collection: &Collection) -> BTreeMap<(String, String), Value> {
    let folders = collection.path("logs").join(STUDY).read_dir().unwrap().flatten();
    let runs = folders.map(|folder| folder.path()).filter(|run| run.join("run.json").exists());
    runs.map(|folder| {
        let run: Value = serde_json::from_str(&collection.read(folder.join("run.json"))).unwrap();
        let transcript = collection.read(folder.join("transcript.jsonl"));
        let [task, arm] = ["task", "arm"].map(|key| run[key].as_str().unwrap().to_owned());
        ((task, arm), serde_json::from_str(transcript.lines().last().unwrap()).unwrap())
    })
    .collect()
}

#[test]
fn each_arm_reaches_the_model_and_the_plain_switch_changes_no_reply() {
    let collection = study_of("models/tiny", "");
    collection.sugarpill(["register", STUDY]).success();
    let registered = crate::support::Snapshot::of(&collection);
    let replies = |plain| {
        let collection = registered.restore();
        let mut run = collection.command(["run", STUDY]);
        assert!(run.env("SUGARPILL_LOCAL_PLAIN", plain).output().unwrap().status.success());
        let reply = |(run, summary): (_, Value)| {
            let input = summary["tokens"]["fresh_input"].as_u64().unwrap();
            (run, (summary["reply"].to_string(), input))
        };
        summaries(&collection).into_iter().map(reply).collect::<BTreeMap<_, _>>()
    };

    let batched = replies("0");

    assert_eq!((batched.len(), &batched), (24, &replies("1")));
    // The tiny model's tokens are characters, and each arm's text has about 250.
    for ((task, arm), (_, input)) in batched.iter().filter(|((_, arm), _)| arm != "off") {
        assert!(*input > batched[&(task.clone(), "off".to_owned())].1 + 150, "{arm}");
    }
}

#[test]
fn a_model_that_changed_since_registration_is_not_run() {
    let collection = study_of("models/tiny", "");
    collection.sugarpill(["register", STUDY]).success();
    collection.edit("models/tiny/chat_template.jinja", ": ", " says ");

    collection
        .sugarpill(["run", STUDY])
        .code(2)
        .stderr(contains("chat_template.jinja is not as it was"));
    assert!(collection.runs(STUDY).is_empty());
}

#[test]
fn a_model_that_cannot_be_run_is_refused_at_registration() {
    let cases = [
        ("config.json", r#"{"model_type": "gpt2"}"#, "the architecture `gpt2`"),
        ("chat_template.jinja", "{{ messages[-1].content }}", "leaves out the system message"),
        ("chat_template.jinja", "{{ raise_exception('No system role') }}", "No system role"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "download or export"),
    ];
    let collection = study_of("models/tiny", "");
    for (file, content, fault) in cases {
        let path = Path::new("models/tiny").join(file);
        collection.write(&path, content);
        collection.sugarpill(["register", STUDY]).code(2).stderr(contains(fault));
        collection.write(&path, std::fs::read(tiny_model().join(file)).unwrap());
    }
    collection.remove("models/tiny/chat_template.jinja");
    collection.sugarpill(["register", STUDY]).code(2).stderr(contains("not a chat model"));
}

#[test]
fn a_skill_past_the_models_context_stops_the_study_and_is_not_failed() {
    let collection = study_of("models/tiny", "");
    collection.edit("models/tiny/config.json", "2048", "128");
    collection.sugarpill(["register", STUDY]).success();

    collection.sugarpill(["run", STUDY]).code(3).stderr(contains("context is 128"));

    let runs = collection.runs(STUDY);
    assert!(runs.iter().filter(|run| run["arm"] == "on").all(|run| run["status"] == "void"));
}
