//! Collections that earlier releases wrote. Every later release must verify them and reach the same verdicts.
//!
//! Each release adds a bundle and its verdicts. Neither is ever edited.

use crate::support::Collection;
use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

/// Its scripted studies have looks, shards, a void run, a budget, comparison arms, judges, a regrade,
/// a second attempt, a private suite and a withdrawal.
pub fn release_0_1() -> Collection {
    let collection = Collection::bare_folder();
    let bundle = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen/0.1.0.bundle");
    collection.git(["clone", "-q", "--branch", "main", bundle, "."]);
    collection
}

/// A later release may add keys, and must keep the rest.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().for_each(|(key, then)| {
                assert_holds(now.get(key).unwrap_or(&Value::Null), then, &format!("{place}.{key}"))
            });
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn what_release_0_1_stored_still_verifies() {
    let collection = release_0_1();

    collection.sugarpill(["verify", "--regrade"]).success();
    collection.sugarpill(["gate", "--base", "HEAD~"]).success();
}

#[test]
fn what_release_0_1_stored_still_gives_the_same_verdicts() {
    let collection = release_0_1();
    let verdicts: Vec<Value> =
        serde_json::from_str(include_str!("../../frozen/0.1.0.json")).unwrap();

    assert_eq!(verdicts.len(), 4);
    for then in verdicts {
        let study = then["study"].as_str().unwrap();
        assert_holds(&collection.json(["verdict", study]), &then, study);
    }
}

#[test]
fn a_study_that_release_0_1_left_unfinished_can_be_finished() {
    let collection = release_0_1();
    let halfway = collection.git(["log", "--format=%H", "--grep", "Log one shard"]);
    collection.git(["reset", "-q", "--hard", &halfway]);

    collection.command(["run", "first-try"]).env("DOWN", "no").assert().success();

    collection.sugarpill(["verdict", "first-try"]).code(1);
    collection.sugarpill(["verify"]).success();
}
