//! Studies run in batches, and close each control on its own.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use super::{CLAIM, STUDY, registered, with_status};
use crate::support::{Collection, FOLLOWS_THE_SKILL, IGNORES_THE_SKILL, Snapshot};

/// Passes exactly with the skill. No two replies are alike.
const PERFECT: &str = "grep -qs OKAPI AGENTS.md && echo OKAPI > answer.txt; echo $SUGARPILL_SEED";
/// At this level a perfect skill beats `off` in 12 blocks, and needs all 24 to stand outside the texts.
const TWO_BATCHES: &str = "alpha: 0.001\ntrials: 3\nlooks: 2";

/// The texts count as one arm.
fn runs_by_arm(collection: &Collection) -> Value {
    let mut runs: BTreeMap<String, usize> = BTreeMap::new();
    for run in with_status(collection, "graded") {
        let arm = run["arm"].as_str().filter(|arm| ["on", "off"].contains(arm));
        *runs.entry(arm.unwrap_or("texts").into()).or_default() += 1;
    }
    json!(runs)
}

#[test]
fn a_second_text_replaces_a_closed_off_whether_one_machine_runs_them_or_shards_do() {
    let whole = registered(PERFECT, TWO_BATCHES);
    let shared = Snapshot::of(&whole).restore();

    whole.sugarpill(["run", STUDY]).success().stderr(contains("settle 1 comparison"));
    for _batch in 0..2 {
        let start = |shard| {
            shared.command(["run", STUDY, "--shard", shard]).stdout(Stdio::null()).spawn().unwrap()
        };
        assert!(
            ["1/2", "2/2"].map(start).into_iter().all(|mut shard| shard.wait().unwrap().success())
        );
    }

    for collection in [&whole, &shared] {
        assert_eq!(runs_by_arm(collection), json!({"texts": 36, "off": 12, "on": 24}));
        collection.commit("Log the runs");
        collection.sugarpill(["verify", "--thorough"]).success();
    }
    assert_eq!(
        whole.json(["verdict", STUDY])["comparisons"],
        shared.json(["verdict", STUDY])["comparisons"]
    );
    let short =
        whole.sugarpill(["verdict", STUDY]).success().stderr(contains("Next: `sugarpill report`"));
    short.stdout(contains("block").or(contains("Tasks:")).not());
    let full = whole.sugarpill(["verdict", STUDY, "--all"]);
    full.stdout(contains("met at block 12").and(contains("Tasks:")));
}

#[test]
fn a_useless_skill_stops_at_the_first_look() {
    let collection = registered(&format!("{IGNORES_THE_SKILL}; echo $SUGARPILL_SEED"), "trials: 4");

    collection.sugarpill(["run", STUDY]).success();

    assert_eq!(runs_by_arm(&collection), json!({"texts": 12, "off": 12, "on": 12}));
    collection.sugarpill(["verdict", STUDY]).code(1);
}

#[test]
fn a_block_keeps_the_seed_that_it_drew_and_the_same_lock_draws_others() {
    let agent = format!("{FOLLOWS_THE_SKILL}; echo '{{\"cost_usd\": 1}}'");
    let collection = registered(&agent, "placebos: [matched]");
    let seeds = || -> BTreeSet<(String, u64)> {
        let runs = collection.runs(STUDY).into_iter();
        runs.map(|run| (run["task"].to_string(), run["seed"].as_u64().unwrap())).collect()
    };

    collection.sugarpill(["run", STUDY, "--budget", "2", "--jobs", "1"]).code(3);
    let rehearsed = seeds();
    collection.remove(format!("logs/{STUDY}"));
    collection.sugarpill(["run", STUDY, "--budget", "2", "--jobs", "1"]).code(3);
    collection.sugarpill(["run", STUDY, "--budget", "99"]).success();

    assert_eq!((rehearsed.len(), seeds().len()), (1, 8));
    assert!(seeds().is_disjoint(&rehearsed));
    collection.commit("Log the runs");
    collection.sugarpill(["verify"]).success();
}

#[test]
fn register_draws_the_seed_keeps_it_and_ignores_the_claims() {
    let seed = |collection: &Collection| {
        let lock = collection.read(format!("preregistrations/{STUDY}.lock"));
        serde_json::from_str::<Value>(&lock).unwrap()["terms"]["seed"].clone()
    };
    let [first, second] = [(); 2].map(|()| registered(FOLLOWS_THE_SKILL, "seed: 7"));
    let drawn = seed(&first);
    assert_ne!(drawn, seed(&second));

    first.write_claim(STUDY, FOLLOWS_THE_SKILL, "seed: 8\ntrials: 2");
    first.sugarpill(["register", STUDY]).success();

    assert_eq!(seed(&first), drawn);
    assert_eq!(first.json(["verify"])["studies"][0]["faults"], json!([]));
}

#[test]
fn the_default_accuracy_margin_gives_way_to_a_smaller_limit_of_the_policy() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    for (limit, claimed, margin) in
        [(20, "", 13), (10, "", 10), (10, "accuracy_margin: 13 points", 13)]
    {
        collection
            .write("sugarpill.yaml", format!("require: {{accuracy_margin: {limit} points}}\n"));
        collection.write_claim(STUDY, FOLLOWS_THE_SKILL, claimed);
        collection.sugarpill(["register", STUDY]).success();
        assert_eq!(
            collection.json(["verdict", STUDY])["accuracy_margin"],
            format!("{margin} points")
        );
        assert_eq!(collection.json(["verify"])["studies"][0]["faults"], json!([]));
    }
}

#[test]
fn verify_faults_a_lock_with_a_softer_boundary() {
    let collection = registered(FOLLOWS_THE_SKILL, TWO_BATCHES);
    let file = format!("preregistrations/{STUDY}.lock");
    let mut lock: Value = serde_json::from_str(&collection.read(&file)).unwrap();
    lock["schedule"]["looks"][0]["level"] = json!(0.05);
    collection.write(&file, lock.to_string());
    collection.commit("Adjust the lock");

    collection.sugarpill(["verify"]).stdout(contains("its looks and their levels"));
}

#[test]
fn a_claim_that_drops_matched_or_takes_too_many_looks_is_refused_at_its_line() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    for (keys, fault) in [
        ("placebos: [shuffled]", "needs the placebo `matched`"),
        ("placebos: [mached]", "is not a generated placebo"),
        ("looks: 21", "at most 20"),
    ] {
        collection.write_claim(STUDY, FOLLOWS_THE_SKILL, keys);
        collection
            .sugarpill(["register", STUDY])
            .code(2)
            .stderr(contains(fault).and(contains(format!("{CLAIM}:9"))));
    }
}

#[test]
#[ignore = "needs the Slurm cluster that .ci/steps/cluster.sh starts"]
fn a_slurm_worker_killed_mid_batch_leaves_logs_that_decide_alike_on_one_machine() {
    let variable = |name| std::env::var(name).unwrap();
    let collection = registered(&format!("sleep 0.3; {PERFECT}"), TWO_BATCHES);
    let mut run = collection.command([
        "run",
        STUDY,
        "--on",
        "slurm",
        "--shards",
        "2",
        "--sbatch=--exclusive",
    ]);
    let run = run.env("SLURM_CONF", variable("SLURM_CONF")).stderr(Stdio::piped()).spawn().unwrap();

    super::wait_until(|| collection.runs(STUDY).len() >= 16);
    assert!(std::process::Command::new(variable("KILL_WORKER")).status().unwrap().success());

    let output = run.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("was lost"), "{said}");
    assert!(with_status(&collection, "void").iter().all(|run| run["cause"] == "interrupted"));
    let verdict = collection.json(["verdict", STUDY]);
    assert_eq!((&verdict["verdict"], &verdict["runs"]["past_stop"]), (&json!("admit"), &json!([])));
    assert_eq!(verdict["closed"][0], json!({"model": "scripted", "control": "off", "blocks": 12}));

    collection.commit("Log the runs");
    let alone = Collection::bare_folder();
    alone.git(["clone", "-q", collection.root.to_str().unwrap(), "."]);
    alone.sugarpill(["run", STUDY]).success();
    assert_eq!(
        (alone.json(["verdict", STUDY]), alone.runs(STUDY)),
        (verdict, collection.runs(STUDY))
    );
    alone.sugarpill(["verify"]).success();
}

#[test]
fn placebos_that_never_load_admit_nothing() {
    let agent = format!(
        "{FOLLOWS_THE_SKILL}; if grep -qs OKAPI answer.txt; then echo '{{\"activated\": true}}'; \
         else echo '{{\"activated\": false}}'; fi"
    );
    let collection = registered(&agent, "placebos: [matched]");
    collection.sugarpill(["run", STUDY]).success();
    collection
        .sugarpill(["verdict", STUDY])
        .code(1)
        .stdout(contains("reject (placebo_not_loaded)"));
}
