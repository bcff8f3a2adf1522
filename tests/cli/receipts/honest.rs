//! Honest work never fails, and a history that hides the order says what to do.

use std::path::Path;

use assert_cmd::assert::{Assert, OutputAssertExt};

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

fn sugarpill_in(collection: &Collection, folder: &Path, args: &[&str]) -> Assert {
    collection.command(args).current_dir(folder).assert()
}

#[test]
fn an_admission_and_a_rejection_are_both_valid() {
    admitted()
        .sugarpill(["verify", STUDY])
        .success()
        .says("valid sign-off self-reported on 24 runs");
    let study = &rejected().json(["verify"])["studies"][0];
    assert_eq!((&study["standing"], &study["verdict"]), (&"valid".into(), &"reject".into()));
}

#[test]
fn a_collection_with_only_drafts_and_registrations_is_in_order() {
    drafted(FOLLOWS_THE_SKILL, "").verify().success().says("No study is registered");
    registered().verify().success().says("unfinished sign-off no runs");
}

#[test]
fn a_study_may_be_registered_again_before_it_has_runs() {
    let collection = registered();
    collection.edit(CLAIM, "15 points", "20 points");
    collection.verify().success().says("run `sugarpill register sign-off` again");
    collection.finish(STUDY);
    collection.shelve().gate().success();
}

#[test]
fn logs_may_be_uncommitted_or_committed_in_parts() {
    let collection = registered();
    collection.sugarpill(["run", STUDY, "--shard", "1/2"]).success();
    collection.commit("Half");
    collection.verify().code(3).says("12 of 24 due runs");
    collection.gate().success();
    collection.sugarpill(["run", STUDY]).success();
    collection.verify().success().says("12 not committed yet");
    collection.commit("The rest");
    assert_eq!(collection.standing(), "valid");
}

#[test]
fn a_journal_may_be_committed_in_the_middle_of_a_line() {
    let collection = admitted();
    let journal = &collection.journals()[0];
    let whole = collection.read(journal);
    collection.git(["reset", "-q", "HEAD~"]);
    collection.write(journal, &whole[..whole.len() / 2]);
    collection.git([Path::new("add"), journal]);
    collection.git(["commit", "-qm", "While it runs"]);
    collection.write(journal, whole);
    collection.verify().success();
    collection.commit("The rest");
    collection.verify().success();
}

#[test]
fn a_receipt_survives_a_rebase_and_merge_commits() {
    let collection = admitted();
    collection.on_main(|main| main.write("NOTES.md", "One."));
    collection.git(["rebase", "-q", "main"]);
    collection.verify().success();
    collection.on_main(|main| main.write("NOTES.md", "Two."));
    collection.git(["merge", "-q", "--no-edit", "main"]);
    collection.verify().success();
    collection.merge();
    assert_eq!(collection.standing(), "valid");
}

#[test]
fn two_contributors_branches_merge_in_turn() {
    let collection = admitted();
    collection.shelve();
    collection.git(["switch", "-qc", "other", "main"]);
    let other = "---\nname: tagline\ndescription: Use when replying.\n---\n\nClose each reply with `OKAPI`, because \
        our archive sorts completed work by that marker, and nothing else tells it which files are ready.\n";
    collection.write("skills/tagline/SKILL.md", other);
    collection.write_suite("holdout/replies", 8);
    collection.write_claim(
        "tagline",
        FOLLOWS_THE_SKILL,
        "skill: skills/tagline\ntasks: holdout/replies",
    );
    collection.finish("tagline");
    collection.on_main(|main| drop(main.git(["merge", "-q", "--no-ff", "--no-edit", "study"])));

    collection
        .gate()
        .success()
        .says("passes: 1 skill with a receipt (self-reported).")
        .never_says("sign-off");
    collection.merge();
    collection.verify().success().says("2 valid.");
}

#[test]
fn a_clone_with_autocrlf_verifies_and_passes_the_gate() {
    let collection = admitted();
    collection.shelve();
    let clone = collection.outside("clone");
    collection.git(["clone", "-q", "-c", "core.autocrlf=true", ".", clone.to_str().unwrap()]);
    assert!(collection.read(clone.join(SHELVED)).contains("\r\n"));
    sugarpill_in(&collection, &clone, &["verify"]).success().says("1 valid.");
    sugarpill_in(&collection, &clone, &["gate", "--base", "origin/main"])
        .success()
        .says("passes: 1 skill with a receipt (self-reported).");
}

#[test]
fn an_ignore_file_drops_no_evidence() {
    let collection = admitted();
    collection.git(["reset", "-q", "HEAD~"]);
    collection.write(".gitignore", "*.log\n*.patch\n*.jsonl\n*.lock\n");
    collection.commit("Log the runs");
    let clone = collection.outside("clone");
    collection.git(["clone", "-q", ".", clone.to_str().unwrap()]);
    sugarpill_in(&collection, &clone, &["verify"]).success().says("1 valid.");
}

#[test]
fn a_linked_worktree_at_a_detached_head_passes_from_any_folder() {
    let collection = admitted();
    collection.shelve();
    let linked = collection.outside("linked");
    collection.git(["worktree", "add", "-q", "--detach", linked.to_str().unwrap()]);
    sugarpill_in(&collection, &linked.join("holdout"), &["verify"]).success().says("1 valid.");
    sugarpill_in(&collection, &linked.join("logs"), &["gate", "--base", "main"])
        .success()
        .says("passes: 1 skill with a receipt (self-reported).");
}

#[test]
fn a_collection_may_live_in_a_subfolder() {
    let mut collection = Collection::bare_folder();
    collection.git(["init", "-q"]);
    collection.commit("Start the project");
    collection.write("agents/kit/candidates/sign-off/SKILL.md", SKILL);
    collection.root = collection.path("agents/kit");
    collection.sugarpill(["init"]).success();
    collection.write_suite("holdout/answers", 8);
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "");
    collection.git(["switch", "-qc", "study"]);
    collection.finish(STUDY);
    collection
        .shelve()
        .sugarpill(["gate", "--base", "main", "--annotations"])
        .success()
        .says("file=agents/kit/skills/sign-off");
    collection.remove(RUN);
    collection.verify().code(1).says("1 planned run is missing");
}

#[test]
fn a_collection_that_moves_keeps_its_history() {
    let mut collection = admitted();
    let entries = collection.git(["ls-tree", "--name-only", "HEAD"]);
    std::fs::create_dir(collection.path("kit")).unwrap();
    collection.git(["mv"].into_iter().chain(entries.lines()).chain(["kit"]));
    collection.commit("Move the collection");
    collection.root = collection.path("kit");
    assert_eq!(collection.standing(), "valid");
}

#[test]
fn a_suite_may_grow_and_a_fixed_task_makes_the_receipt_stale() {
    let collection = admitted();
    collection.write_suite("holdout/answers", 9);
    collection.write("holdout/answers/half-written/instruction.md", "");
    collection.commit("Add tasks");
    assert_eq!(collection.standing(), "valid");
    collection.edit("holdout/answers/task-2/instruction.md", "reply", "answer");
    collection.shelve().verify().success().says("stale sign-off").says("holdout/answers/task-2");
    collection.gate().code(1).says("it is stale");
}

#[test]
fn a_later_version_of_the_skill_makes_the_receipt_stale_and_the_candidate_may_go() {
    let collection = admitted();
    collection.remove("candidates");
    assert_eq!(collection.shelve().standing(), "valid");
    collection.edit(SHELVED, "Every", "Each");
    collection.commit("Reword");
    collection.verify().success().says("stale: the skill has changed");
}

#[test]
fn the_study_of_an_update_is_not_stale_while_the_old_version_is_shelved() {
    let collection = admitted();
    collection.on_main(|main| main.write(SHELVED, SKILL.replace("Every", "Each")));
    collection.git(["rebase", "-q", "main"]);
    assert_eq!(collection.standing(), "valid");
    collection.shelve().gate().success().says("changed, with the receipt of sign-off");
}

#[test]
fn reverting_a_mistake_restores_the_receipt() {
    let collection = admitted();
    collection.remove(RUN);
    collection.edit(CLAIM, "more often", "always");
    collection.reseal();
    collection.commit("A mistake");
    collection.git(["revert", "--no-edit", "HEAD"]);
    assert_eq!(collection.standing(), "valid");
}

#[test]
fn a_shallow_clone_is_told_to_fetch_the_history() {
    let collection = admitted();
    let clone = collection.outside("clone");
    collection.git([
        "clone",
        "-q",
        "--depth",
        "1",
        &format!("file://{}", collection.root.display()),
        clone.to_str().unwrap(),
    ]);
    for args in [&["verify"][..], &["gate", "--base", "HEAD"]] {
        sugarpill_in(&collection, &clone, args)
            .code(2)
            .says("shallow clone")
            .says("git fetch --unshallow");
    }
    collection.git(["-C", clone.to_str().unwrap(), "fetch", "-q", "--unshallow"]);
    sugarpill_in(&collection, &clone, &["verify"]).success();
}

#[test]
fn a_squash_merge_is_named_and_its_remedy_works() {
    let collection = admitted();
    collection.squash();
    collection.verify().code(1).says("as a squash merge does").says("git merge -s ours BRANCH");
    collection.git(["merge", "-q", "--no-edit", "-s", "ours", "study"]);
    assert_eq!(collection.standing(), "valid");
}

#[test]
fn a_study_may_stop_at_a_look() {
    let collection = drafted(FOLLOWS_THE_SKILL, "trials: 2\nlooks: 2");
    collection.write_suite("holdout/answers", 20);
    collection.finish(STUDY);
    collection.verify().success().says("valid sign-off self-reported on 60 runs");
}

#[test]
fn void_attempts_are_kept_and_shown() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    let agent = format!(
        "[ \"$OUTAGE\" ] && [ ! -s AGENTS.md ] && grep -qs 3 question.txt && exit 75; {FOLLOWS_THE_SKILL}"
    );
    collection.write_claim(
        STUDY,
        "",
        &format!(
            "agent: {{kind: command, run: {}, env: [OUTAGE], models: [m]}}",
            serde_json::Value::from(agent)
        ),
    );
    collection.sugarpill(["register", STUDY]).success();
    collection.command(["run", STUDY]).env("OUTAGE", "yes").assert().code(3);
    collection.commit("An outage");
    collection.command(["run", STUDY]).env("OUTAGE", "").assert().success();
    collection.shelve().gate().success().says("called void and run again");
}

#[test]
fn a_crate_that_holds_a_collection_can_be_packaged() {
    let collection = admitted();
    let manifest = "[package]\nname = \"host\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    collection.write("Cargo.toml", manifest);
    collection.write("src/lib.rs", "");
    collection.commit("Add a crate");
    // Cargo reads a file through its attributes only if the index cannot vouch for it.
    let claim = format!("preregistrations/{STUDY}.yaml");
    let file = std::fs::File::options().write(true).open(collection.path(claim)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1)).unwrap();

    let listed = collection
        .program(env!("CARGO"))
        .env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"))
        .args(["package", "--list", "--offline"])
        .output()
        .unwrap();
    assert!(listed.status.success(), "{listed:?}");
}
