use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Folder, assert_says};

fn sample(id: u32, value: Value) -> Value {
    json!({"id": id, "epoch": 1, "scores": {"hidden": {"value": value}}, "model_usage": {}})
}

/// A log of the Inspect task `task`, with a sample for each letter of `values`.
fn log(task: &str, values: &str) -> Value {
    let samples = values.chars().zip(1..).map(|(value, id)| sample(id, value.to_string().into()));
    json!({"eval": {"task": task, "model": "p/m"}, "samples": Vec::from_iter(samples)})
}

fn zipped(method: CompressionMethod, members: &[(&str, Value)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, document) in members {
        zip.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(document.to_string().as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn an_eval_file_is_read_whether_or_not_it_was_finished() {
    let header = json!({"eval": {"model": "p/m"}});
    let finished =
        [("summaries.json", log("", "CC")["samples"].take()), ("header.json", header.clone())];
    let interrupted =
        [("_journal/start.json", header), ("samples/1_epoch_1.json", sample(1, "I".into()))];
    let folder = Folder::new();
    folder.put_bytes("logs/a.eval", &zipped(CompressionMethod::Zstd, &finished));
    folder.put_bytes("logs/b.eval", &zipped(CompressionMethod::Deflated, &interrupted));
    for line in ["--arm on=logs/a.eval --arm off=logs/b.eval", ". --arm on=a --arm off=b"] {
        let analysis = folder.read(line);
        assert_eq!(analysis.counts(), "off 0/1, on 2/2");
        assert_says(&analysis.said(), "the status `started`");
    }
}

#[test]
fn a_spreadsheet_or_a_cut_archive_is_refused() {
    let folder = Folder::new();
    let sheet = zipped(CompressionMethod::Stored, &[("xl/a.xml", json!(1))]);
    folder.put_bytes("runs.xlsx", &sheet).put_bytes("cut.eval", &sheet[..40]);
    assert_says(&folder.refusal("runs.xlsx"), "save a spreadsheet as CSV");
    assert_says(&folder.refusal("cut.eval"), "is a damaged zip archive");
}

#[test]
fn a_scored_crash_counts_and_an_outage_does_not() {
    let mut log = log("", "IICCC");
    log["samples"][0]["error"] = json!({"message": "the tool loop crashed"});
    log["samples"][1]["error"] = "RateLimitError: slow down".into();
    log["samples"][2]["limit"] = json!({"type": "time"});
    log["samples"][3]["limit"] = "message".into();
    let analysis = Folder::new().put("on.json", log).read("on.json");
    assert_eq!(analysis.counts(), "on 2/4 +1 void");
    assert_says(&analysis.said(), "scored after an error");
}

#[test]
fn counts_among_a_scorers_values_are_not_averaged() {
    let mut log = log("", "");
    log["samples"] = json!([sample(1, json!({"Solved": 0, "Built": 1, "Steps": 4}))]);
    let folder = Folder::new();
    folder.put("on.json", log);
    assert_eq!(folder.read("on.json").counts(), "on 0/1");
    assert_eq!(folder.read("on.json --column score=built").counts(), "on 1/1");
    assert_says(&folder.refusal("on.json --column score=solve"), "did you mean `Solved`?");
}

#[test]
fn the_logs_of_a_folder_are_named_by_their_task_and_arguments() {
    let folder = Folder::new();
    for (name, skill, values) in [("1.json", true, "CC"), ("2.json", false, "CI")] {
        let mut log = log("notes", values);
        log["eval"]["task_args"] = json!({"skill": skill, "size": 2});
        folder.put(name, log);
    }
    assert_eq!(folder.read(".").counts(), "notes skill=false 1/2, notes skill=true 2/2");
}

#[test]
fn an_arms_logs_are_other_tasks_further_trials_or_retries() {
    for (second_task, ids, counts, tasks) in [
        ("tags", ["x", "y"], "on 3/4", 4),
        ("notes", ["x", "y"], "on 3/4", 2),
        ("notes", ["x", "x"], "on 2/2", 2),
    ] {
        let folder = Folder::new();
        for (number, mut log) in
            [log("notes", "CI"), log(second_task, "CC")].into_iter().enumerate()
        {
            log["eval"]["task_id"] = ids[number].into();
            folder.put(&format!("logs/{number}.json"), log);
        }
        let analysis = folder.read("--arm on=logs");
        assert_eq!((&*analysis.counts(), analysis.inventory.tasks), (counts, tasks));
    }
}

#[test]
fn a_listing_of_logs_is_only_a_summary() {
    let scores = json!([{"name": "hidden", "metrics": {"accuracy": {"value": 0.5}}}]);
    let folder = Folder::new();
    folder.put("logs.json", json!({"a.eval": {"eval": {}, "results": {"scores": scores}}}));
    assert_eq!(folder.read(".").inventory.summaries[0].metric, "hidden (accuracy)");
    assert_says(&folder.refusal("logs.json"), "give the `.eval` logs");
    assert_eq!(folder.put("a.json", log("notes", "C")).read(".").counts(), "notes 1/1");
}
