//! `tasks check`, `tasks generate`, `tasks import` and exposure, through the real binary.

mod exposure;
mod generate;
mod import;
mod mine;
mod source;
mod structure;
mod unfair;
mod unlogged;

use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};
use serde_json::Value;

const SUITE: &str = "holdout/answers";

/// The study `s` on two fair tasks, not yet registered.
fn small_study() -> Collection {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    collection.write_suite(SUITE, 2);
    collection.write_claim("s", FOLLOWS_THE_SKILL, "trials: 4");
    collection
}

/// The `kind` of each finding of this severity, in any task.
fn kinds(checked: &Value, severity: &str) -> Vec<String> {
    let lists = checked["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .chain([checked])
        .flat_map(|part| part["findings"].as_array().unwrap());
    let mut kinds: Vec<String> = lists
        .filter(|finding| finding["severity"] == severity)
        .map(|finding| finding["kind"].as_str().unwrap().into())
        .collect();
    kinds.sort();
    kinds.dedup();
    kinds
}
