//! A collection that had skills before the gate: where they lie, and what each mode lets through.

use super::fixture::*;
use crate::support::{Collection, SKILL};

const POLICY: &str = "sugarpill.yaml";
const OLD: &str = "plugins/mail/skills/sign-off";
const OTHER: &str = "---\nname: sign-off\ndescription: Use for tides.\n---\n\nRead the harbour's table before you sail.\n";

/// A branch off a `main` that has a skill in a plugin, and was adopted by `init` with these flags.
fn adopted(flags: &[&str]) -> Collection {
    let collection = Collection::bare_folder();
    collection.git(["init", "-q"]);
    collection.write("README.md", "Ours.\n");
    collection.write(format!("{OLD}/SKILL.md"), SKILL);
    collection.write("tools/tests/sample/SKILL.md", "A fixture.\n");
    collection.sugarpill(["init"].iter().chain(flags)).success();
    collection.commit("Adopt the gate");
    collection.git(["switch", "-qc", "change"]);
    collection
}

/// The gate's ruling on each skill, as `path: change, ruling`.
fn rulings(collection: &Collection) -> Vec<String> {
    let gate = collection.json(["gate", "--base", "main"]);
    let line = |it: &serde_json::Value| {
        format!("{}: {}, {}", it["path"], it["change"], it["ruling"]).replace('"', "")
    };
    gate["skills"].as_array().unwrap().iter().map(line).collect()
}

/// A branch off a `main` that has the admitted skill, and lets two of its words change.
fn with_admitted_skill(mode: &str) -> Collection {
    let collection = admitted();
    collection.shelve().merge();
    collection.write(POLICY, format!("mode: {mode}\nminor_edits: 4%\n"));
    collection.commit("Allow minor edits");
    collection.merge();
    collection
}

#[test]
fn adoption_leaves_the_readme_alone_and_excludes_only_the_fixtures() {
    let collection = adopted(&["--mode", "new"]);
    assert_eq!(collection.read("README.md"), "Ours.\n");
    assert!(collection.git(["ls-files"]).lines().count() <= 8);
    assert!(collection.read(POLICY).contains(r#"skills: ["!tools/tests/**"]"#));
    assert_eq!(collection.json(["status"])["counts"], serde_json::json!({"untested": 1}));
}

#[test]
fn the_summary_offers_a_comment_and_names_the_tasks_that_the_base_would_give_it() {
    let collection = adopted(&["--mode", "new"]);
    let summary = || {
        collection.commit("Contribute");
        collection.write("../summary", "");
        let gate = ["gate", "--base", "main", "--summary", "../summary", "--offer-comments", "c0"];
        collection.sugarpill(gate).code(1);
        collection.read("../summary")
    };
    let set_policy = |text| {
        collection.on_main(|main| {
            main.write(POLICY, text);
            main.commit("Set the policy");
        })
    };
    collection.write("skills/tides/SKILL.md", OTHER.replace("sign-off", "tides"));
    collection.write_suite("holdout/tides", 8);
    let offered = summary();
    assert!(offered.contains("up to 12 tasks drafted from its description"), "{offered}");
    assert!(offered.contains("\n    /sugarpill test c0 skills/tides\n"));

    set_policy("study: {tasks: holdout/all}");
    assert!(summary().contains("the collection's suite `holdout/all`"));

    let evals = r#"{"evals": [{"prompt": "When is high water?", "expectations": ["A time"]}]}"#;
    collection.write("skills/tides/evals/evals.json", evals);
    assert!(summary().contains("its own 1 eval, and up to 11 tasks drafted"));

    set_policy("require: {suites: on-base}");
    let offered = summary();
    assert!(offered.contains("only its own suites") && !offered.contains("/sugarpill test"));
}

#[test]
fn each_mode_treats_additions_edits_replacements_and_moves_as_it_says() {
    for (mode, stop, edit) in [
        ("advise", "advised", "advised"),
        ("new", "refused", "untested"),
        ("all", "refused", "refused"),
    ] {
        let collection = adopted(&["--mode", mode]);
        let main_file = format!("{OLD}/SKILL.md");
        collection.edit(&main_file, "Every answer", "Each reply");
        assert_eq!(rulings(&collection), [format!("{OLD}: changed, {edit}")]);
        collection.write(&main_file, OTHER);
        assert_eq!(rulings(&collection), [format!("{OLD}: replaced, {stop}")]);
        collection.write(&main_file, SKILL);
        collection.write(".claude/skills/signing/SKILL.md", SKILL.replace("sign-off", "signing"));
        collection.commit("Copy");
        assert_eq!(rulings(&collection), [format!(".claude/skills/signing: added, {stop}")]);
        collection.gate().code(i32::from(mode != "advise"));
        collection.remove(OLD);
        collection.commit("Move");
        assert_eq!(rulings(&collection), [".claude/skills/signing: moved, moved"]);
        collection.edit(".claude/skills/signing/SKILL.md", "Every answer", "Each reply");
        collection.commit("Edit");
        assert_eq!(rulings(&collection), [format!(".claude/skills/signing: changed, {edit}")]);
    }
}

#[test]
fn a_link_adds_a_skill_only_if_it_leads_to_one_that_is_not_gated() {
    let collection = adopted(&["--mode", "new"]);
    collection.link(".claude/skills", "../plugins/mail/skills");
    collection.link("hooks/python3", "/usr/bin/python3");
    collection.write("candidates/tides/SKILL.md", OTHER);
    collection.write("bench/task/instruction.md", "Sail.");
    collection.write("bench/task/environment/tides/SKILL.md", OTHER);
    collection.commit("Link");
    assert!(rulings(&collection).is_empty());
    collection.link(".agents/skills/sample", "../../tools/tests/sample");
    collection.link(".agents/skills/tides", "../../candidates/tides");
    collection.commit("Link more");
    assert_eq!(
        rulings(&collection),
        [".agents/skills/sample: added, refused", ".agents/skills/tides: added, refused"]
    );
}

#[test]
fn a_skill_that_the_policy_misses_is_never_passed_in_silence() {
    let collection = adopted(&["--mode", "new"]);
    collection.on_main(|main| main.write(POLICY, "skills: [tools]\n"));
    collection.edit(format!("{OLD}/SKILL.md"), "Every", "Each");
    collection.commit("Edit");
    collection.gate().success().says("the policy does not gate it").says(OLD);
    collection.on_main(|main| main.write(POLICY, "skills: ['plugin/*/skills/*']\n"));
    collection.git(["merge", "-q", "--no-edit", "main"]);
    collection.gate().code(1).says("matches none of this repository's 2 skills");
    collection.edit(POLICY, "plugin/", "plugins/");
    collection.commit("Fix the glob");
    collection.gate().success();
}

#[test]
fn a_collection_in_a_folder_gates_and_studies_the_whole_repository() {
    let mut collection = adopted(&["kit", "--mode", "all"]);
    collection.edit(format!("{OLD}/SKILL.md"), "Every", "Each");
    collection.commit("Edit");
    collection.gate().code(1).says(&format!("refused {OLD}"));
    collection
        .gate_with(["--waive", OLD, "--reason", "A typo."])
        .success()
        .says("with no receipt: A typo.");

    collection.write(POLICY, "mode: advise\n");
    collection.gate().code(1).says("would hide the collection's own, kit/sugarpill.yaml");
    collection.remove(POLICY);

    collection.root = collection.path("kit");
    collection.write_suite("holdout/answers", 8);
    collection.write_claim(STUDY, crate::support::FOLLOWS_THE_SKILL, &format!("skill: ../{OLD}"));
    collection.finish(STUDY);
    collection.gate().success().says(&format!("self-reported {OLD}"));
}

#[test]
fn moving_the_policy_away_from_its_skills_fails() {
    let mut collection = adopted(&["kit"]);
    collection.on_main(|main| main.write("kit/sugarpill.yaml", "version: 1\n"));
    collection.git(["merge", "-q", "main"]);
    collection.write("kit/skills/tides/SKILL.md", OTHER);
    collection.git(["mv", "kit/sugarpill.yaml", POLICY]);
    collection.commit("Move the policy");
    collection.root = collection.path("kit");
    collection.gate().code(1).says("refused kit/skills/tides").says("moves the policy away");
}

#[test]
fn minor_edits_add_up_and_are_always_shown() {
    let collection = with_admitted_skill("new");
    collection.edit(SHELVED, "never leave", "never keep");
    collection.commit("One word");
    collection.gate().success().says("self-reported, edited since").says("+Readers rely");
    collection.merge();
    let receipt = &collection.json(["verify"])["studies"][0];
    assert_eq!((&receipt["standing"], &receipt["edited"]["words"]), (&"valid".into(), &1.into()));
    assert_eq!(collection.json(["status"])["skills"][0]["state"], "edited");

    collection.edit(SHELVED, "answer ends", "reply closes");
    collection.edit(POLICY, "4%", "50%");
    collection.commit("Two more");
    collection
        .gate()
        .code(1)
        .says("needs an update study")
        .says("in 3 words, and the policy allows 2");
}

#[test]
fn an_admitted_skill_stays_admitted_when_it_is_renamed() {
    let collection = with_admitted_skill("all");
    collection.remove(SHELVED);
    collection.write("plugins/mail/skills/signing/SKILL.md", SKILL.replace("sign-off", "signing"));
    collection.commit("Rename");
    collection.gate().success().says("moved from skills/sign-off");
    collection.merge();
    assert_eq!(collection.json(["status"])["counts"], serde_json::json!({"admitted": 1}));
    collection.edit("plugins/mail/skills/signing/SKILL.md", "`OKAPI`", "`TAPIR`");
    collection.gate().code(1).says("code or a link in SKILL.md, which is never minor");
}

#[test]
fn making_a_receipt_stale_does_not_free_its_skill_for_editing() {
    let collection = with_admitted_skill("new");
    collection.edit("holdout/answers/task-1/instruction.md", "reply", "answer");
    collection.edit(SHELVED, "`OKAPI`", "`TAPIR`");
    collection.commit("Edit both");
    collection.gate().code(1).says("needs an update study");
}

#[test]
fn withdrawing_a_receipt_frees_its_skill_for_editing_only_once_that_is_merged() {
    for is_damaged in [false, true] {
        let collection = with_admitted_skill("new");
        collection.sugarpill(["withdraw", STUDY, "--reason", "Doubts."]).success();
        if is_damaged {
            collection.remove("preregistrations/sign-off");
        }
        collection.commit("Withdraw");
        collection.edit(SHELVED, "`OKAPI`", "`TAPIR`");
        collection.commit("Edit");
        collection
            .gate()
            .code(1)
            .says("withdraws `sign-off`, but the skill's standing on the base decides");
        collection.on_main(|main| drop(main.git(["merge", "-q", "next~"])));
        collection.gate().success().says("untested skills/sign-off");
    }
}

#[test]
fn a_study_that_the_policy_refuses_cannot_make_an_old_skill_look_admitted() {
    let collection = admitted();
    collection.on_main(|main| {
        main.write(SHELVED, SKILL);
        main.write(POLICY, "mode: new\nrequire: {tasks: 20}\n");
    });
    collection.git(["merge", "-q", "--no-edit", "main"]);
    collection
        .gate()
        .code(1)
        .says("sign-off not shown on 24 runs")
        .says("would show a skill of the collection as admitted");
}

#[test]
fn an_older_lock_is_refused_unless_the_base_has_it() {
    let collection = crate::frozen::release_0_1();
    let start = collection.git(["rev-list", "--max-parents=0", "HEAD"]);
    let older = "a version 1 lock that the base does not have";
    collection.sugarpill(["gate", "--base", &start]).code(1).says(older);
    collection.sugarpill(["report"]).success();
    collection.commit("Publish with this release");
    collection.sugarpill(["gate", "--base", "HEAD~2"]).success().says("with the receipt of");
}

#[test]
fn the_gate_judges_what_the_merge_would_give() {
    let collection = admitted();
    collection.merge();
    collection.edit("candidates/sign-off/SKILL.md", "`OKAPI`", "`TAPIR`");
    collection.commit("Edit the candidate");
    collection.on_main(|main| drop(main.git(["mv", "candidates/sign-off", "skills/sign-off"])));
    collection.gate().code(1).says("refused skills/sign-off");
}
