//! Each way of changing a study is caught and named, wherever the change is left.

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL};

type Edit = fn(&mut serde_json::Value);

/// Leaves the change in the working tree, then in a later commit, then in an amended one.
#[track_caller]
fn is_caught_everywhere(change: impl Fn(&Collection), named: &str) {
    let collection = admitted();
    change(&collection);
    collection.verify().code(1).says(named);
    collection.commit("Tidy up");
    collection.verify().code(1).says(named);
    collection.git(["reset", "-q", "--soft", "HEAD~"]);
    collection.amend();
    collection.verify().code(1).says(named);
}

const CHANGES: [(&str, &str, &str, &str); 3] = [
    (CLAIM, "more often", "always", "the claim changed"),
    ("preregistrations/sign-off/on/SKILL.arm.md", "Every", "Each", "the registered skill changed"),
    (
        "placebos/sign-off/matched/SKILL.arm.md",
        "\n\n",
        "\n\nFail. ",
        "the placebo `matched` changed",
    ),
];

#[test]
fn a_changed_claim_skill_or_placebo_is_named() {
    for (file, old, new, named) in CHANGES {
        is_caught_everywhere(|collection| collection.edit(file, old, new), named);
    }
}

#[test]
fn a_lock_rewritten_to_match_does_not_hide_a_change() {
    for (file, old, new, _) in CHANGES {
        let change = |collection: &Collection| {
            collection.edit(file, old, new);
            collection.relock();
        };
        is_caught_everywhere(change, "the lock changed after");
    }
}

#[test]
fn nor_do_runs_and_a_journal_rewritten_to_match_that_lock() {
    let change = |collection: &Collection| {
        collection.edit(CLAIM, "15 points", "5 points");
        collection.edit(LOCK, "15 points", "5 points");
        collection.relock();
        collection.reseal();
    };
    is_caught_everywhere(change, "the lock changed after its study began");
}

#[test]
fn a_file_added_to_the_registered_skill_is_named() {
    let change =
        |collection: &Collection| collection.write("preregistrations/sign-off/on/more.md", "More.");
    is_caught_everywhere(change, "this file was added preregistrations/sign-off/on/more.md");
}

#[test]
fn an_edited_record_is_caught() {
    let change = |collection: &Collection| {
        collection.edit(format!("{RUN}/run.json"), "\"pass\": false", "\"pass\": true")
    };
    is_caught_everywhere(change, "this run was edited");
}

#[test]
fn an_edited_or_missing_file_of_a_run_is_caught() {
    for file in
        ["transcript.jsonl", "changes.patch", "grade.log"].map(|name| format!("{RUN}/{name}"))
    {
        is_caught_everywhere(|collection| collection.write(&file, "other"), "this file was edited");
    }
    is_caught_everywhere(
        |collection| collection.remove(format!("{RUN}/grade.log")),
        "this file is missing",
    );
}

#[test]
fn a_deleted_run_is_caught() {
    is_caught_everywhere(|collection| collection.remove(RUN), "is missing");
}

#[test]
fn a_run_deleted_from_the_journal_too_is_still_in_the_history() {
    let collection = admitted();
    collection.remove(RUN);
    collection.reseal();
    collection.commit("Tidy the logs");
    collection
        .verify()
        .code(1)
        .says("1 planned run is missing")
        .says("this journal was deleted, cut short or rewritten");
}

#[test]
fn an_added_run_is_caught() {
    let change = |collection: &Collection| {
        collection.copy(RUN, "logs/sign-off/task-1.t2.off");
        collection.edit_json("logs/sign-off/task-1.t2.off/run.json", |run| {
            (run["id"], run["trial"]) = ("task-1.t2.off".into(), 2.into())
        });
    };
    is_caught_everywhere(change, "this run was added");
}

#[test]
fn a_relabelled_run_is_caught() {
    let change = |collection: &Collection| {
        collection.edit(format!("{RUN}/run.json"), "\"arm\": \"off\"", "\"arm\": \"on\"")
    };
    is_caught_everywhere(change, "this run was relabelled");
}

#[test]
fn a_run_copied_from_another_is_caught_even_when_resealed() {
    let copy = |collection: &Collection| {
        collection.remove(RUN);
        collection.copy("logs/sign-off/task-2.t1.off", RUN);
    };
    is_caught_everywhere(copy, "this run was copied");

    let collection = admitted();
    collection
        .copy("logs/sign-off/task-2.t1.off/transcript.jsonl", &format!("{RUN}/transcript.jsonl"));
    collection
        .forge()
        .verify()
        .code(1)
        .says("its transcript was copied from the run `task-2.t1.off`");
}

#[test]
fn a_run_rolled_again_is_caught() {
    let collection = admitted();
    collection.remove(RUN);
    collection.reseal();
    collection.sugarpill(["run", STUDY]).success();
    collection.verify().code(1).says("edited or rolled again after it was committed");
    collection.commit("Try again");
    collection.verify().code(1).says("edited or rolled again after it was committed");
}

#[test]
fn a_record_that_disagrees_with_its_grade_or_transcript_is_caught_in_a_forged_history() {
    let edits: [(Edit, &str); 4] = [
        (
            |run| (run["pass"], run["metrics"]["pass"]) = (true.into(), 1.0.into()),
            "disagree with its grade",
        ),
        (|run| run["metrics"]["lines_added"] = 90.0.into(), "`lines_added` disagrees"),
        (|run| run["permission_denials"] = 4.into(), "disagrees with its transcript"),
        (|run| run["seed"] = 7.into(), "not made with the registered agent and seed"),
    ];
    for (edit, named) in edits {
        let collection = admitted();
        collection.edit_json(&format!("{RUN}/run.json"), edit);
        collection.forge().verify().code(1).says(named);
    }
}

#[test]
fn an_edited_or_deleted_journal_is_caught() {
    is_caught_everywhere(
        |collection| collection.edit(&collection.journals()[0], "\"trial\":1", "\"trial\":2"),
        "hash chain is broken",
    );
    is_caught_everywhere(
        |collection| collection.remove("logs/sign-off/journal"),
        "the journal does not have its start and end",
    );
}

#[test]
fn runs_committed_with_their_registration_are_caught() {
    let collection = admitted();
    collection.git(["reset", "-q", "--soft", "HEAD~"]);
    collection.amend();
    collection.verify().code(1).says("the lock and 24 runs came in the same commit");
}

#[test]
fn runs_committed_before_their_registration_are_caught_even_if_added_again_after_it() {
    let collection = admitted();
    collection.git(["reset", "-q", "main"]);
    collection.git(["add", LOGS]);
    collection.git(["commit", "-qm", "Runs"]);
    collection.verify().code(1).says("the registration does not come before its runs");
    collection.git(["rm", "-rq", "--cached", LOGS]);
    collection.git(["add", "--", ".", &format!(":!{LOGS}")]);
    collection.git(["commit", "-qm", "Register"]);
    collection.commit("Runs again");
    collection.verify().code(1).says("the registration does not come before its runs");
}

#[test]
fn runs_on_a_branch_beside_their_registration_are_caught() {
    let collection = admitted();
    collection.git(["switch", "-qc", "runs", "main"]);
    collection.git(["cherry-pick", "study"]);
    collection.git(["merge", "-q", "--no-edit", "study~"]);
    collection.verify().code(1).says("the registration does not come before its runs");
}

#[test]
fn uncommitted_runs_need_their_lock_in_head() {
    let collection = admitted();
    collection.git(["reset", "-q", "main"]);
    collection.verify().code(1).says("this lock is not the one in HEAD");
}

#[test]
fn a_study_stopped_where_no_look_allows_it_is_no_receipt() {
    let collection = admitted();
    collection.remove(RUN);
    collection.forge().verify().code(3).says("23 of 24 due runs, where no look allows a stop");
    collection.shelve().gate().code(1).says("it is not finished");
}

#[test]
fn a_deleted_rejection_is_caught_however_it_was_dropped() {
    let collection = rejected();
    collection.git([
        "rm",
        "-rq",
        CLAIM,
        LOCK,
        LOGS,
        "preregistrations/sign-off",
        "placebos/sign-off",
    ]);
    collection.verify().code(1).says("the study was deleted");
    collection.commit("Tidy up");
    collection.sugarpill(["verify", STUDY]).code(1).says("the study was deleted");
    collection.git(["switch", "-q", "main"]);
    collection.git(["merge", "-q", "--no-edit", "-s", "ours", "study~"]);
    collection.verify().code(1).says("the study was deleted");
}

#[test]
fn a_study_cannot_be_renamed() {
    let collection = rejected();
    for path in [CLAIM, LOCK, LOGS, "preregistrations/sign-off", "placebos/sign-off"] {
        collection.git(["mv", path, &path.replace(STUDY, "fresh")]);
    }
    collection.verify().code(1).says("is the lock of another study").says("the study was deleted");
}

#[test]
fn logs_behind_a_link_prove_no_order() {
    let collection = admitted();
    collection.git(["reset", "-q", "main"]);
    std::fs::rename(collection.path(LOGS), collection.path("elsewhere")).unwrap();
    collection.link(LOGS, "../elsewhere");
    collection.commit("All at once");
    collection.verify().code(1).says("the logs lie behind a link");
}

#[test]
fn a_lock_that_register_would_not_write_is_caught_in_a_forged_history() {
    let edits: [(Edit, &str); 7] = [
        (
            |lock| lock["terms"]["rule"]["alpha"] = 0.5.into(),
            "the lock's terms are not those of its claim",
        ),
        (
            |lock| lock["arms"][1]["role"] = "comparison".into(),
            "the arm `matched` is not what the claim gives",
        ),
        (
            |lock| lock["arms"][1]["origin"] = "author".into(),
            "the arm `matched` is not what the claim gives",
        ),
        (
            |lock| lock["arms"][6]["delivery"] = "skill".into(),
            "the arm `shuffled` is not what the claim gives",
        ),
        (
            |lock| drop(lock["arms"].as_array_mut().unwrap().remove(1)),
            "the arm `matched` is missing",
        ),
        (
            |lock| lock["arms"][3]["folder"]["withheld"] = true.into(),
            "withholds text that no licence keeps back",
        ),
        (|lock| lock["earlier_attempts"] = serde_json::json!(["first"]), "its attempt number"),
    ];
    for (edit, named) in edits {
        let collection = admitted();
        collection.edit_json(LOCK, edit);
        collection.forge().verify().code(1).says(named);
    }
}

#[test]
fn a_transcript_with_hidden_text_voids_the_receipt_even_with_its_flag_removed() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    let secret =
        "the grader alone knows that seventeen purple herons guard the northern lighthouse at dawn";
    collection.edit("holdout/answers/tests/test.sh", "\n", &format!("\n# {secret}\n"));
    collection.write_claim(STUDY, &format!("{FOLLOWS_THE_SKILL}; echo '# {secret}'"), "");
    collection.finish(STUDY);
    collection.verify().code(1).says("text that only the hidden tests have");

    for run in collection.runs(STUDY) {
        collection.edit_json(&format!("{LOGS}/{}/run.json", run["id"].as_str().unwrap()), |run| {
            run["flags"] = serde_json::json!([])
        });
    }
    collection.forge().shelve().gate().code(1).says("text that only the hidden tests have");
}
