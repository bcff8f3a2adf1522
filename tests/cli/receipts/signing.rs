//! Signed runs: who a receipt names, what the gate takes where `runners` are listed, and the key's safety.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL, Says, Snapshot};

const RUNNER: u8 = 1;
const STRANGER: u8 = 2;

/// Every key calls itself `ci`.
fn key(seed: u8) -> PrivateKey {
    PrivateKey::new(Ed25519Keypair::from_seed(&[seed; 32]).into(), "ci").unwrap()
}

fn private(seed: u8) -> String {
    key(seed).to_openssh(LineEnding::LF).unwrap().to_string()
}

fn public(seed: u8) -> String {
    key(seed).public_key().to_openssh().unwrap()
}

fn key_file(collection: &Collection, seed: u8) -> PathBuf {
    let path = collection.outside(format!("keys/{seed}"));
    collection.write(&path, private(seed));
    path
}

fn run_signed(collection: &Collection, seed: u8, flags: &[&str]) -> Assert {
    collection
        .command(["run", STUDY, "--sign"])
        .arg(key_file(collection, seed))
        .args(flags)
        .assert()
}

fn list(collection: &Collection, seed: u8) {
    collection.write("sugarpill.yaml", format!("runners: [{}]\n", public(seed)));
}

/// A registration on a branch, in a collection that lists the runner.
fn listed() -> Collection {
    static MADE: LazyLock<Snapshot> = LazyLock::new(|| {
        let collection = Collection::new();
        list(&collection, RUNNER);
        collection.write_suite("holdout/answers", 8);
        collection.commit("List the runner");
        collection.git(["switch", "-qc", "study"]);
        collection.write("candidates/sign-off/SKILL.md", crate::support::SKILL);
        collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "");
        collection.sugarpill(["register", STUDY]).success();
        Snapshot::of(&collection)
    });
    MADE.restore()
}

/// That study, run by the runner. Its logs are not committed.
fn signed() -> Collection {
    static MADE: LazyLock<Snapshot> = LazyLock::new(|| {
        let collection = listed();
        run_signed(&collection, RUNNER, &[]).success().never_says("will refuse");
        Snapshot::of(&collection)
    });
    MADE.restore()
}

/// Rewrites the journal with a sound hash chain, as anyone can. `change` gets each line.
fn rewrite_journal(collection: &Collection, change: impl Fn(&mut Value)) {
    let (path, mut text) = (&collection.journals()[0], String::new());
    let mut previous = hex::encode(Sha256::digest(collection.read(LOCK)));
    for line in collection.read(path).lines() {
        let mut line: Value = serde_json::from_str(line).unwrap();
        line["previous"] = json!(previous);
        change(&mut line);
        previous = hex::encode(Sha256::digest(line.to_string()));
        text += &format!("{line}\n");
    }
    collection.write(path, text);
}

fn unsign(line: &mut Value) {
    line.as_object_mut().unwrap().shift_remove("signature");
}

fn signatures(collection: &Collection) -> Value {
    collection.json(["verify"])["studies"][0]["signatures"].clone()
}

#[test]
fn a_study_that_a_listed_runner_signed_lets_its_skill_in_and_names_the_runner() {
    let collection = signed();
    collection.shelve().gate().success().says("signed by the runner ci").never_says("squash");
    let signer = &signatures(&collection)["signers"][0];
    assert_eq!(signer["runner"], "ci");
    assert_eq!(signer["runs"], collection.runs(STUDY).len());
    assert!(public(RUNNER).starts_with(signer["key"].as_str().unwrap()));
}

#[test]
fn an_unsigned_study_is_its_authors_and_cannot_be_merged_as_an_admission() {
    let collection = signed();
    rewrite_journal(&collection, unsign);
    collection.commit("Log the runs");
    collection.verify().success().says("run by its author");
    assert_eq!(signatures(&collection)["summary"], "run by its author");
    collection.gate().code(1).says("`runners`");
    collection.merge();
    collection.shelve().gate().code(1).says("`runners`");
}

#[test]
fn a_key_that_the_change_itself_lists_is_not_a_runner() {
    let collection = listed();
    run_signed(&collection, STRANGER, &[]).success().says("The gate will refuse this study");
    list(&collection, STRANGER);
    collection
        .shelve()
        .gate()
        .code(1)
        .says("signed by the unlisted key SHA256:")
        .never_says("runner ci");
}

#[test]
fn a_forged_record_breaks_the_signature_though_every_digest_fits() {
    let collection = signed();
    let record = format!("{RUN}/run.json");
    collection.edit(&record, "\"started_at\": \"2", "\"started_at\": \"1");
    let digest = hex::encode(Sha256::digest(collection.read(&record)));
    rewrite_journal(&collection, |line| {
        if line["event"] == "end" && RUN.ends_with(line["run"].as_str().unwrap()) {
            line["record"] = json!(digest);
        }
    });
    collection.shelve().verify().code(1).says("this signature is not valid");
    collection.gate().code(1);
}

#[test]
fn a_runner_that_finishes_an_unsigned_study_signs_only_its_own_runs() {
    let collection = listed();
    collection.sugarpill(["run", STUDY, "--shard", "1/8"]).success().says("there is no key");
    let unsigned = collection.runs(STUDY).len();
    run_signed(&collection, RUNNER, &[]).success().says("earlier runs were not signed");
    assert_eq!(signatures(&collection)["unsigned_runs"], unsigned);
    collection.shelve().gate().code(1).says(&format!("apart from {unsigned} runs"));
}

#[test]
fn a_signed_study_keeps_its_proof_of_order_through_a_squash_and_a_change_of_key() {
    let collection = signed();
    collection.commit("Log the runs");
    collection.squash();
    collection.verify().success();
    list(&collection, STRANGER);
    collection.commit("Replace the key");
    collection.git(["switch", "-qc", "skill"]);
    collection.shelve().verify().success();
    collection.gate().success();
}

#[test]
fn a_key_that_is_not_listed_proves_no_order() {
    let collection = signed();
    list(&collection, STRANGER);
    collection.commit("Log the runs");
    collection.squash();
    collection.verify().code(1).says("came in the same commit");
}

#[test]
fn a_receipt_that_was_merged_before_any_runner_was_listed_keeps_its_standing() {
    let collection = admitted();
    collection.merge();
    list(&collection, RUNNER);
    collection.commit("List the runner");
    collection.merge();
    collection.shelve().gate().success().says("run by its author");
}

#[test]
fn a_runner_signs_nothing_without_a_sandbox_or_before_the_lock_is_committed() {
    let collection = listed();
    run_signed(&collection, RUNNER, &["--no-sandbox"]).code(2).says("without a sandbox");
    collection.git(["reset", "-q", "HEAD~"]);
    run_signed(&collection, RUNNER, &[]).code(2).says("is not committed");
    assert!(!collection.path(LOGS).exists());
}

fn with_agent(agent: Value) -> Collection {
    let collection = drafted(FOLLOWS_THE_SKILL, &format!("agent: {agent}"));
    key_file(&collection, RUNNER);
    collection
}

#[test]
fn a_study_cannot_ask_for_the_key() {
    for (grant, value, refusal) in
        [("env", "SUGARPILL_SIGNING_KEY", "is not set"), ("read", "../keys", "the signing key")]
    {
        let collection =
            with_agent(json!({"kind": "command", "run": "true", "models": ["m"], grant: [value]}));
        collection.sugarpill(["register", STUDY]).success();
        let mut run = collection.command(["run", STUDY, "--sign", "../keys/1"]);
        run.env("SUGARPILL_SIGNING_KEY", private(RUNNER)).assert().code(2).says(refusal);
    }
}

#[test]
fn the_key_file_is_hidden_even_in_a_folder_that_the_agent_sees() {
    let line =
        "cd \"$(dirname \"$(command -v tool)\")\"; cat tool; grep -c PRIVATE 1 || echo unread";
    let mut collection = with_agent(json!({"kind": "command", "run": line, "models": ["m"]}));
    collection.write(collection.outside("keys/tool"), "#!/bin/sh\n# beside the key\n");
    collection.sugarpill(["register", STUDY]).success();
    let path =
        format!("{}:{}", collection.outside("keys").display(), std::env::var("PATH").unwrap());
    for sandbox in crate::support::SANDBOXES.iter() {
        collection.sandbox = Some(sandbox);
        let mut run = collection.command(["run", STUDY, "--sign", "../keys/1", "--shard", "1/8"]);
        run.env("PATH", &path).assert().success();
        let id = collection.runs(STUDY)[0]["id"].as_str().unwrap().to_owned();
        let transcript = collection.read(format!("{LOGS}/{id}/transcript.jsonl"));
        assert!(
            transcript.contains("beside the key") && transcript.contains("unread"),
            "{transcript}"
        );
        collection.remove(LOGS);
    }
}

fn start_signed(collection: &Collection) -> Child {
    let mut run = collection.command(["run", STUDY, "--jobs", "2"]);
    run.env("SUGARPILL_SIGNING_KEY", private(RUNNER)).stderr(Stdio::null()).stdout(Stdio::null());
    run.spawn().unwrap()
}

#[test]
fn killing_the_runner_loses_no_signature() {
    let collection = listed();
    for finished in [2, 7, 13] {
        let mut worker = start_signed(&collection);
        while collection.runs(STUDY).len() < finished && worker.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(5));
        }
        let shown = std::fs::read(format!("/proc/{}/environ", worker.id())).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&shown).contains("PRIVATE KEY"));
        worker.kill().unwrap();
        worker.wait().unwrap();
        assert_eq!(signatures(&collection)["summary"], "signed by the runner ci");
    }
    assert!(start_signed(&collection).wait().unwrap().success());
    let all = signatures(&collection);
    assert_eq!(all["signers"][0]["runs"], collection.runs(STUDY).len());
    assert_eq!(all["summary"], "signed by the runner ci");
}

#[test]
fn a_runner_does_not_sign_work_that_was_planted_as_its_own_unfinished_run() {
    let collection = signed();
    let journal = &collection.journals()[0];
    let text = collection.read(journal);
    let last_end = text.rfind("{\"event\":\"end\"").unwrap();
    let end: Value = serde_json::from_str(text[last_end..].lines().next().unwrap()).unwrap();
    let id = end["run"].as_str().unwrap();
    collection.write(journal, &text[..last_end]);
    collection.copy(&format!("{LOGS}/{id}"), &format!(".sugarpill/staging/{STUDY}/{id}"));
    collection.remove(format!("{LOGS}/{id}"));
    run_signed(&collection, RUNNER, &[]).code(2).says("a run that this key did not make");
}

#[test]
#[ignore = "needs ssh-keygen and jq"]
fn ssh_keygen_accepts_every_signature_by_the_commands_in_the_manual() {
    let collection = signed();
    let manual = include_str!("../../../docs/receipts.md");
    let commands = manual.split("```sh\n").find(|block| block.contains("ssh-keygen -Y verify"));
    let (commands, _) = commands.unwrap().split_once("```").unwrap();
    let check = |line: &str, seed| {
        collection.write("ci.pub", public(seed));
        collection.write("JOURNAL", format!("{line}\n"));
        collection.program("bash").args(["-ec", commands]).assert()
    };
    let journal = collection.read(&collection.journals()[0]);
    for line in journal.lines() {
        check(line, RUNNER).success().says("Good \"sugarpill-journal\" signature for ci");
    }
    let first = journal.lines().next().unwrap();
    check(first, STRANGER).failure();
    check(&first.replace("open", "opem"), RUNNER).failure();
}

#[test]
fn the_gate_says_admitted_only_of_signed_runs_on_the_collections_tasks() {
    let collection = signed();
    collection.shelve().gate().success().says("admitted skills/sign-off").says("the collection's");

    let collection = listed();
    collection.write_suite("holdout/own", 8);
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "tasks: holdout/own");
    collection.sugarpill(["register", STUDY]).success();
    run_signed(&collection, RUNNER, &[]).success();
    collection.shelve().gate().success().says("followed skills/sign-off").never_says("admitted on");
    let gate = collection.json(["gate", "--base", "main"]);
    assert_eq!(gate["skills"][0]["ruling"], "admitted");
    assert_eq!(gate["skills"][0]["label"], "followed");
}

#[test]
fn drafted_tasks_admit_only_if_they_were_merged_first_and_their_drafter_saw_no_text() {
    for (from, is_merged_first, label) in [
        ("description", true, "admitted"),
        ("description", false, "followed"),
        ("skill", true, "followed"),
    ] {
        let collection = listed();
        let write_drafts = |collection: &Collection| {
            collection.write_suite("holdout/own", 8);
            let marks = format!("[metadata]\nwritten_by = 'model'\ndrafted_from = '{from}'\n");
            for task in 1..=8 {
                collection.write(format!("holdout/own/task-{task}/task.toml"), &marks);
            }
        };
        write_drafts(&collection);
        if is_merged_first {
            collection.commit("Draft tasks");
            collection.merge();
        }
        collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "tasks: holdout/own");
        collection.sugarpill(["register", STUDY]).success();
        run_signed(&collection, RUNNER, &[]).success();

        collection.shelve().gate().success().says(&format!("with a receipt ({label})"));
        collection.merge();
        collection.verify().says(&format!("sign-off {label} on"));
    }
}

#[test]
fn an_authors_tasks_stay_the_authors_for_the_same_skill_under_another_name_and_path() {
    let collection = listed();
    collection.write_suite("holdout/own", 8);
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "tasks: holdout/own");
    collection.sugarpill(["register", STUDY]).success();
    run_signed(&collection, RUNNER, &[]).success();
    collection.commit("Log the runs");
    collection.merge();

    collection.write(
        "candidates/seal/SKILL.md",
        crate::support::SKILL.replace("name: sign-off", "name: seal"),
    );
    collection.write_claim("seal", FOLLOWS_THE_SKILL, "skill: candidates/seal\ntasks: holdout/own");
    collection.sugarpill(["register", "seal"]).success();
    let mut run = collection.command(["run", "seal"]);
    run.env("SUGARPILL_SIGNING_KEY", private(RUNNER)).assert().success();
    collection.commit("Log the runs");
    collection.merge();

    collection.sugarpill(["verify", "seal"]).success().says("seal followed on");
}

#[test]
fn a_private_suite_admits_only_if_a_runner_ran_it() {
    let collection = drafted(FOLLOWS_THE_SKILL, "tasks: ../private");
    collection.write_suite("../private", 8);
    collection.sugarpill(["register", STUDY]).success().says("lists no runner");
    collection.sugarpill(["run", STUDY]).success();
    collection.commit("Log the runs");
    collection.merge();
    collection.on_main(|main| list(main, RUNNER));
    collection.shelve().gate().code(1).says("demands that a listed runner sign every run");

    let collection = listed();
    collection.write_suite("../private", 8);
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "tasks: ../private");
    collection.sugarpill(["register", STUDY]).success();
    run_signed(&collection, RUNNER, &[]).success();
    collection.shelve().gate().success();
}
