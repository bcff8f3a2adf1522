//! A study from `init` to its verdict, with scripted agents.

mod arms;
mod bad_input;
mod batches;
mod budget;
mod crashes;
mod drift;
mod judge;
mod model_server;
mod outages;
mod register;
mod release_rules;
mod running;
mod scaffold;
mod secrets;
mod shards;
mod triggers;
mod verdicts;

use crate::support::Collection;
use serde_json::Value;

/// The study of every test here.
const STUDY: &str = "signing";
const CLAIM: &str = "preregistrations/signing.yaml";

/// A registered study of `agent`, with `extra` keys in its claim.
fn registered(agent: &str, extra: &str) -> Collection {
    let collection = Collection::with_study(STUDY, agent);
    collection.write_claim(STUDY, agent, extra);
    collection.sugarpill(["register", STUDY]).success();
    collection
}

/// An `agent:` line for a scripted agent that gets the variable `SWITCH`.
fn switchable(script: &str) -> String {
    format!(
        "agent: {{kind: command, run: {}, models: [scripted], env: [SWITCH]}}",
        Value::from(script)
    )
}

fn with_status(collection: &Collection, status: &str) -> Vec<Value> {
    collection.runs(STUDY).into_iter().filter(|run| run["status"] == status).collect()
}

fn run_file(collection: &Collection, run: &Value, name: &str) -> String {
    collection.read(format!("logs/{STUDY}/{}/{name}", run["id"].as_str().unwrap()))
}

/// Waits for something that a child process is sure to do.
fn wait_until(happened: impl Fn() -> bool) {
    for _ in 0..12_000 {
        if happened() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("it never happened");
}
