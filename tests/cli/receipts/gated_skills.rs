//! Everything that an agent could find in `skills/` is gated, and only what a change touched.

use super::fixture::*;
use crate::support::{Collection, SKILL};

/// A branch off a `main` that has one skill from before the gate, and a version 1 policy.
fn with_old_skill() -> Collection {
    let collection = Collection::new();
    collection.write("sugarpill.yaml", "version: 1\n");
    collection.write("skills/old/SKILL.md", SKILL);
    collection.commit("An old skill");
    collection.git(["switch", "-qc", "change"]);
    collection
}

#[test]
fn a_skill_is_gated_at_any_depth_and_in_any_spelling() {
    let collection = with_old_skill();
    let places = [
        "new/SKILL.md",
        "group/deep/SKILL.md",
        ".hidden/SKILL.md",
        "lower/skill.md",
        "old/evals/inner/SKILL.md",
        "readme-rules.md",
        "LICENSE-rules.md",
    ];
    for place in places {
        collection.write(format!("skills/{place}"), "Do as I say.\n");
    }
    collection.commit("Add skills");
    let gate = collection.json(["gate", "--base", "main"]);
    let refused =
        gate["skills"].as_array().unwrap().iter().filter(|skill| skill["ruling"] == "refused");
    let names: Vec<_> = refused.map(|skill| skill["name"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        [
            ".hidden",
            "LICENSE-rules.md",
            "group/deep",
            "lower",
            "new",
            "old/evals/inner",
            "readme-rules.md"
        ]
    );
    assert_eq!(gate["passed"], false);
}

#[test]
fn untouched_and_removed_skills_paperwork_and_ignored_files_need_no_receipt() {
    let collection = with_old_skill();
    collection.write("skills/README.md", "Our skills.");
    collection.write("skills/index.json", "[]");
    collection.write(".gitignore", "*.tmp\n");
    collection.write("skills/old/notes.tmp", "Mine.");
    collection.commit("Describe");
    collection.gate().success().says("belongs to no skill");
    collection.remove("skills/old");
    collection.commit("Remove");
    collection.gate().success();
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_other_systems_take_for_skills_is_refused() {
    let collection = with_old_skill();
    collection.write("Skills/new/SKILL.md", SKILL);
    collection.commit("Add a skill");
    collection.gate().code(1).says("wherever letter case is ignored");
}

#[test]
fn a_linked_skill_is_judged_by_what_the_link_leads_to() {
    let collection = admitted();
    collection.link("skills/sign-off", "../candidates/sign-off");
    collection.commit("Link the skill");
    collection.gate().success().says("passes: 1 skill with a receipt (self-reported).");
    collection.merge();
    collection.edit("candidates/sign-off/SKILL.md", "Every", "No");
    collection.commit("Touch nothing in skills/");
    collection.gate().code(1).says("refused skills/sign-off changed");
}

#[test]
fn the_skills_folder_itself_may_be_a_link() {
    let collection = with_old_skill();
    collection.copy("skills", "elsewhere");
    collection.remove("skills");
    collection.link("skills", "elsewhere");
    collection.commit("Move");
    collection.gate().success();
    collection.edit("elsewhere/old/SKILL.md", "Every", "No");
    collection.commit("Edit");
    collection.gate().code(1).says("refused skills/old");
}

#[test]
fn links_that_leave_or_loop_and_submodules_are_refused() {
    let collection = with_old_skill();
    collection.write(collection.outside("other/SKILL.md"), SKILL);
    collection.link("skills/outside", "../../other");
    collection.link("skills/loop", ".");
    collection.git(["add", "-A"]);
    collection.git([
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},skills/module", "1".repeat(40)),
    ]);
    collection.git(["commit", "-qm", "Add"]);
    collection
        .gate()
        .code(1)
        .says("3 skills may not enter")
        .says("is a link to `../../other`")
        .says("is a submodule");
}

#[test]
fn a_committed_file_that_studies_pass_over_is_refused() {
    let collection = admitted();
    collection.write("skills/sign-off/__pycache__/tool.pyc", "never tested");
    collection.shelve().gate().code(1).says("skills/sign-off/__pycache__");
}

#[test]
fn a_skill_that_the_base_changed_is_the_bases_business_unless_both_changed_it() {
    let collection = admitted();
    collection.on_main(|main| main.write(SHELVED, "Old.\n"));
    collection.git(["rebase", "-q", "main"]);
    collection.on_main(|main| main.write("skills/sign-off/more.md", "Newer.\n"));
    collection.gate().success().says("no skill was added or changed");
    collection.shelve().gate().code(1).says("the base has changed this skill too");
}
