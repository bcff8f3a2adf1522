//! Which receipts let a skill in, and what the gate shows.

use assert_cmd::assert::OutputAssertExt;

use super::fixture::*;
use super::forgery::sha256;
use crate::support::{FOLLOWS_THE_SKILL, SKILL};

#[test]
fn a_skill_enters_with_its_receipt_and_the_gate_shows_what_the_contributor_controlled() {
    let collection = admitted();
    let shown = collection
        .shelve()
        .gate()
        .success()
        .says("self-reported skills/sign-off added, with the receipt of sign-off");
    shown
        .says("own tasks")
        .says("own runs")
        .says("a `command` agent")
        .says("no earlier attempts")
        .says("a squash merge would hide");
}

#[test]
fn registrations_and_rejections_merge_freely_but_let_no_skill_in() {
    for (collection, why) in
        [(registered(), "it is not finished"), (rejected(), "its claim was not shown")]
    {
        collection.gate().success();
        collection.shelve().gate().code(1).says(why);
    }
}

#[test]
fn a_receipt_is_for_exactly_its_bytes() {
    let collection = admitted();
    collection.shelve().merge();
    collection.edit(SHELVED, "Readers", "People");
    collection.gate().code(1).says("changed in the working tree").says("needs an update study");
    collection.commit("Reword");
    collection.write(SHELVED, SKILL);
    collection.gate().code(1).says("the policy sets no `minor_edits`");
    collection.write("skills/sign-off/notes.md", "Untested.");
    collection.commit("Add notes");
    collection.gate().code(1).says("needs an update study");
}

#[test]
fn a_committed_skill_needs_committed_runs() {
    let collection = admitted();
    collection.git(["reset", "-q", "HEAD~"]);
    collection.write(SHELVED, SKILL);
    collection.gate().success().says("24 not committed yet");
    collection.git(["add", "skills"]);
    collection.git(["commit", "-qm", "Add the skill"]);
    collection.gate().code(1).says("commit logs/sign-off");
}

#[test]
fn a_lock_that_names_other_bytes_than_were_run_admits_nothing() {
    let collection = admitted();
    let other = SKILL.replace("Every answer", "No answer");
    collection.edit_json(LOCK, |lock| {
        lock["skill"]["identity"] = sha256(format!("{}  SKILL.md\n", sha256(&other))).into()
    });
    collection.forge().write(SHELVED, other);
    collection.commit("Add the skill");
    collection.gate().code(1).says("its runs had another SKILL.md");
}

#[test]
fn a_placebo_edited_before_the_runs_is_caught_whatever_generator_the_lock_names() {
    let collection = admitted();
    collection.edit("placebos/sign-off/matched/SKILL.arm.md", "\n\n", "\n\nRain. ");
    collection.relock();
    collection
        .forge()
        .sugarpill(["verify", STUDY])
        .code(1)
        .says("`matched` is not what this skill and claim generate");
    collection.edit_json(LOCK, |lock| lock["generators"]["placebo"] = 0.into());
    collection
        .forge()
        .sugarpill(["verify", STUDY])
        .success()
        .says("checked by digest, and not made or linted again");
    collection.gate().code(1).says("`matched` is not what this skill and claim generate");
}

#[test]
fn a_registration_that_disagrees_with_its_claim_is_not_merged() {
    let collection = registered();
    collection.edit(LOCK, "15 points", "1 points");
    collection.amend();
    collection.gate().code(1).says("the lock's terms are not those of its claim");
}

#[test]
fn a_lock_may_not_swap_the_claims_suite_for_another_or_a_private_one() {
    for path in [serde_json::json!("holdout/easy"), serde_json::Value::Null] {
        let collection = registered();
        collection.copy("holdout/answers", "holdout/easy");
        collection.edit_json(LOCK, |lock| lock["suite"]["path"] = path);
        collection.amend();
        collection.gate().code(1).says("its suite is not `holdout/answers`");
    }
}

#[test]
fn a_change_may_not_damage_or_delete_a_merged_study() {
    let collection = rejected();
    collection.merge();
    collection.git(["rm", "-rq", CLAIM, LOCK, LOGS]);
    collection.commit("Tidy up");
    collection.gate().code(1).says("the study was deleted");
}

#[test]
fn a_study_may_not_be_registered_again_once_the_base_has_its_runs() {
    let collection = admitted();
    collection.merge();
    collection.git(["switch", "-qc", "behind", "study~"]);
    collection.edit(CLAIM, "15 points", "5 points");
    collection.sugarpill(["register", STUDY]).success();
    collection.gate().code(1).says("the base has another registration of this name");
}

#[test]
fn a_change_may_restore_what_the_base_lost() {
    let collection = admitted();
    collection.remove(LOCK);
    collection.write("sugarpill.yaml", "require: {registration_first: true}\n");
    collection.commit("A mistake");
    collection.merge();
    collection.git(["checkout", "study~", "--", LOCK]);
    collection.commit("Restore the lock");
    collection.gate().success().says("valid sign-off");
}

#[test]
fn an_excluded_file_may_ship_unless_the_skill_refers_to_it() {
    for (reference, code, said) in [
        ("", 0, "files of the skill that were not tested: more.md"),
        ("See more.md.\n", 1, "refers to `more.md`"),
    ] {
        let collection = drafted(FOLLOWS_THE_SKILL, "exclude: [more.md]");
        collection.write("candidates/sign-off/SKILL.md", format!("{SKILL}{reference}"));
        collection.write("candidates/sign-off/more.md", "Never tested.");
        collection.finish(STUDY);
        collection.copy("candidates/sign-off", "skills/sign-off");
        collection.commit("Add the skill");
        collection.gate().code(code).says(said);
    }
}

#[test]
fn a_task_that_the_base_has_since_fixed_makes_the_receipt_stale() {
    let collection = admitted();
    collection.merge();
    collection
        .on_main(|main| main.edit("holdout/answers/task-1/instruction.md", "reply", "answer"));
    collection.shelve().gate().code(1).says("the base has changed this task");
}

#[test]
fn an_audit_admits_nothing_and_its_withheld_text_is_checked_by_fetching() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    let source = collection.outside("theirs/sign-off");
    collection.write(source.join("SKILL.md"), SKILL);
    collection.remove("candidates");
    let digest = sha256(format!("{}  SKILL.md\n", sha256(SKILL)));
    let pinned = format!(
        "source: {{url: {}, path: sign-off, digest: \"{digest}\", may_copy: false}}",
        collection.outside("theirs").display()
    );
    collection.edit(CLAIM, "skill: candidates/sign-off", &pinned);
    collection.finish(STUDY);
    collection.remove(".sugarpill");

    collection.verify().success().says("known by digest alone");
    collection.sugarpill(["verify", "--fetch"]).success().never_says("not checked");
    collection.shelve().gate().code(1).says("it is an audit");
    collection.edit_json(LOCK, |lock| {
        lock["arms"][9]["folder"]["digest"] = sha256("a weaker text").into()
    });
    collection
        .forge()
        .sugarpill(["verify", "--fetch"])
        .code(1)
        .says("the skill that was run is not the one at");
}

#[test]
fn the_gate_runs_none_of_the_contributors_code() {
    let collection = admitted();
    let output =
        collection.shelve().command(["gate", "--base", "main"]).env("PATH", "/nowhere").assert();
    output.success();
}

#[test]
fn github_gets_a_summary_and_annotations_in_which_a_claim_is_only_text() {
    let claim = r#"claim: "<img src=x> | [a](b)\n::error::forged \e[2J""#;
    let collection = drafted(FOLLOWS_THE_SKILL, &format!("{claim}\ntrigger: Use when tides turn."));
    collection.sugarpill(["register", STUDY]).success();
    let summary = collection.outside("summary.md");
    let mut command = collection.shelve().command(["gate", "--base", "main"]);
    let done =
        command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", &summary).assert().code(1);

    let printed = String::from_utf8(done.get_output().stdout.clone()).unwrap();
    let token = printed.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
    let (_, commands) = printed.split_once(&format!("\n::{token}::\n")).unwrap();
    assert!(commands.starts_with("::error title=sugarpill,file=skills/sign-off::"), "{commands}");
    assert!(!commands.contains("forged") && !printed.contains('\u{1b}'));
    let summary = collection.read(summary);
    assert!(
        summary.contains(r"\<img src=x\> \| \[a\](b) ::error::forged \\u{1b}\[2J"),
        "{summary}"
    );
    assert!(summary.contains("the placebos' `trigger`: Use when tides turn."), "{summary}");
}

#[test]
fn an_unknown_base_is_bad_input() {
    registered().sugarpill(["gate", "--base", "trunk"]).code(2).says("`trunk` names no commit");
}
