use std::process::Stdio;

use super::{STUDY, registered};
use crate::support::{Collection, FOLLOWS_THE_SKILL, Snapshot};

/// Passes by its task, more often with the skill, so that the numbers are not all alike.
const NOISY: &str = "luck=$(cat question.txt); grep -qs OKAPI AGENTS.md && luck=$((luck + 5)); [ $luck -ge 7 ] && echo OKAPI > answer.txt; echo $SUGARPILL_SEED";
const TWO_LOOKS: &str = "trials: 6\nlooks: 2";

/// The parts of a verdict that no clock has a hand in.
fn numbers(collection: &Collection) -> serde_json::Value {
    let verdict = collection.json(["verdict", STUDY]);
    let deciding: Vec<_> = verdict["comparisons"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["metric"] == "pass")
        .collect();
    serde_json::json!([verdict["verdict"], verdict["reasons"], verdict["runs"]["graded"], deciding])
}

fn on_one_machine(collection: Collection) -> serde_json::Value {
    collection.sugarpill(["run", STUDY]).success();
    numbers(&collection)
}

#[test]
fn shards_side_by_side_stop_where_one_machine_does_with_the_same_numbers() {
    let collection = registered(NOISY, TWO_LOOKS);
    let copy = Snapshot::of(&collection).restore();

    for _look in 0..2 {
        let shards = ["1/3", "2/3", "3/3"].map(|shard| {
            collection
                .command(["run", STUDY, "--shard", shard])
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        });
        assert!(shards.into_iter().all(|mut shard| shard.wait().unwrap().success()));
    }

    assert_eq!(numbers(&collection), on_one_machine(copy));
    assert!(collection.runs(STUDY).len() < 8 * 6 * 3, "the first look stops it");
    collection.sugarpill(["verify"]).success();
}

#[test]
fn the_branches_of_two_shards_merge_without_conflict() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    for (branch, shard) in [("one", "1/2"), ("two", "2/2")] {
        collection.git(["switch", "-q", "-c", branch, "main"]);
        collection.sugarpill(["run", STUDY, "--shard", shard]).success();
        assert_eq!(collection.runs(STUDY).len(), 12);
        collection.commit("Log a shard");
    }

    collection.git(["merge", "-q", "--no-edit", "one"]);

    collection.sugarpill(["verdict", STUDY]).code(0);
    collection.sugarpill(["verify"]).success();
}
