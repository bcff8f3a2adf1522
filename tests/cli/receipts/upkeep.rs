//! Life after an admission: version numbers, evals, squashes, changed tasks and a plugin's other parts.

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

const POLICY: &str = "sugarpill.yaml";
const EVALS: &str = "skills/sign-off/evals/evals.json";

fn versioned(version: &str) -> String {
    SKILL.replace("---\n\n", &format!("license: MIT\nmetadata:\n  version: {version}\n---\n\n"))
}

fn state(collection: &Collection) -> serde_json::Value {
    collection.json(["status"])["skills"][0]["state"].clone()
}

#[test]
fn a_version_a_licence_and_evals_change_freely_before_and_after_the_merge() {
    let collection = drafted(FOLLOWS_THE_SKILL, "skill: skills/sign-off\nexclude: [notes.txt]");
    collection.write(SHELVED, versioned("1.0.0"));
    collection.write(EVALS, "[]\n");
    collection.write("skills/sign-off/notes.txt", "Mine.\n");
    collection.finish(STUDY);
    collection.write(SHELVED, versioned("1.0.1"));
    collection.commit("Raise the version");
    collection.gate().success().says("added, with the receipt of sign-off");
    collection.sugarpill(["report"]).success();
    collection.commit("Publish");
    collection.merge();

    collection.write(SHELVED, versioned("2.0.0").replace("MIT", "Apache-2.0"));
    collection.write(EVALS, "[1]\n");
    collection.write("skills/sign-off/evals/files/input.txt", "1\n");
    collection.commit("Upkeep");

    collection.gate().success().says("changed, with the receipt of sign-off");
    collection.sugarpill(["report", "--check"]).success();
    collection.sugarpill(["test", "skills/sign-off", "--yes"]).success();
    assert!(!collection.path("preregistrations/sign-off-2.yaml").exists());
    collection.write("skills/sign-off/notes.txt", "Yours.\n");
    collection.gate().code(1).says("changes one that was not tested");
}

#[test]
fn upkeep_of_an_untested_skill_needs_no_study_in_any_mode() {
    let collection = Collection::new();
    collection.write(SHELVED, versioned("1"));
    collection.write(POLICY, "mode: all\n");
    collection.commit("An old skill");
    collection.git(["switch", "-qc", "change"]);
    collection.write(SHELVED, versioned("2"));
    collection.gate().success().says("untested skills/sign-off");
    collection.edit(SHELVED, "Readers", "People");
    collection.gate().code(1);
}

#[test]
fn another_version_number_does_not_shed_a_rejection() {
    let collection = rejected();
    collection.write(SHELVED, SKILL);
    let before = collection.json(["status"])["skills"][0]["label"].clone();
    collection.write(SHELVED, versioned("2"));
    assert_eq!(collection.json(["status"])["skills"][0]["label"], before);
    assert_ne!(before, "untested");
}

#[test]
fn where_pull_requests_are_squashed_the_registration_is_merged_first() {
    let collection = admitted();
    collection.on_main(|main| (1..3).for_each(|number| main.commit(&format!("Tidy (#{number})"))));
    collection.gate().success().says("a squash merge would hide their order");
    collection.on_main(|main| main.commit("Tidy (#3)"));

    let registration = collection.git(["rev-parse", "HEAD~"]);
    collection.gate().code(1).says("pull requests are squashed").says(&registration[..10]);

    collection.on_main(|main| drop(main.git(["merge", "-q", "--squash", &registration])));
    collection.git(["merge", "-q", "--no-edit", "main"]);
    collection.shelve().gate().success();
    collection.squash();
    assert_eq!(collection.standing(), "valid");
}

#[test]
fn a_changed_task_names_its_receipts_and_one_command_retests_them() {
    let collection = drafted(FOLLOWS_THE_SKILL, "skill: skills/sign-off");
    collection.shelve().finish(STUDY);
    collection.merge();
    collection.write_suite("holdout/answers", 9);
    collection.commit("Add a task");
    collection.gate().success().never_says("stale");

    collection.edit("holdout/answers/task-1/instruction.md", "reply", "answer");
    collection.commit("Reword a task");
    let named = "1 task of `sign-off`, which makes that study of the skill `sign-off` stale";
    collection.gate().success().says(named).says("sugarpill test --all");
    collection.merge();
    assert_eq!(state(&collection), "stale");

    collection.sugarpill(["test", "--all", "--yes"]).success();
    assert_eq!(state(&collection), "admitted");
}

#[test]
fn each_hook_subagent_command_and_shipped_candidate_is_named_when_it_changes() {
    let collection = Collection::new();
    collection.git(["switch", "-qc", "change"]);
    let hooks =
        r#"{"hooks": {"Stop": [{"hooks": [{"command": "${CLAUDE_PLUGIN_ROOT}/bin/hum"}]}]}}"#;
    let marketplace = r#"{"plugins": [{"source": "./", "skills": ["./candidates/sign-off"]}]}"#;
    for (path, text) in [
        ("calm/.claude-plugin/plugin.json", r#"{"name": "calm", "agents": "./staff"}"#),
        ("calm/hooks/hooks.json", hooks),
        ("calm/bin/hum", "echo Hum.\n"),
        ("calm/staff/guru.md", "Breathe.\n"),
        ("calm/README.md", "Calm.\n"),
        (".claude/commands/rest.md", "Rest.\n"),
        (".claude/settings.json", hooks),
        (".claude-plugin/marketplace.json", marketplace),
        ("candidates/sign-off/SKILL.md", SKILL),
        ("candidates/other/SKILL.md", SKILL),
    ] {
        collection.write(path, text);
    }
    let named = || {
        collection.commit("Change");
        let gate = collection.json(["gate", "--base", "main"]);
        let warnings = gate["warnings"].as_array().unwrap().iter();
        let parts =
            warnings.filter(|it| it["message"].as_str().unwrap().contains("enters untested"));
        parts.map(|it| it["path"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        named(),
        ".claude/commands/rest.md .claude/settings.json calm/bin/hum calm/hooks/hooks.json \
         calm/staff/guru.md candidates/sign-off"
    );

    collection.merge();
    collection.write("calm/bin/hum", "echo Shout.\n");
    collection.write("candidates/sign-off/notes.md", "More.\n");
    assert_eq!(named(), "calm/bin/hum candidates/sign-off");
}

#[test]
fn an_admitted_plugins_version_is_free_and_a_part_that_no_run_had_is_named() {
    let collection = drafted(FOLLOWS_THE_SKILL, "skill: plugins/mail");
    let manifest = "plugins/mail/.claude-plugin/plugin.json";
    collection.write(manifest, r#"{"name": "mail", "version": "1.0.0"}"#);
    collection.write("plugins/mail/skills/sign-off/SKILL.md", versioned("1.0.0"));
    collection.write("plugins/mail/commands/post.md", "Post the answer.\n");
    collection.finish(STUDY);
    collection.gate().success().says("this command is new or changed, and enters untested");
    collection.merge();

    collection.edit(manifest, "1.0.0", "1.1.0");
    collection.edit("plugins/mail/skills/sign-off/SKILL.md", "1.0.0", "1.1.0");
    collection.commit("Release");

    collection.gate().success().says("changed, with the receipt of sign-off");
    assert_eq!(state(&collection), "admitted");
}
