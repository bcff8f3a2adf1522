use predicates::str::contains;
use serde_json::json;

use crate::support::Collection;

const GENERATE: [&str; 6] = ["placebo", "generate", "--skill", "notes", "--out", "out"];
const LINT: [&str; 6] = ["placebo", "lint", "--skill", "notes", "--placebo", "out/matched"];

fn folder_with_skill() -> Collection {
    let folder = Collection::bare_folder();
    folder.write("notes/SKILL.md", include_str!("../../placebo/release-notes/SKILL.md"));
    folder
}

#[test]
fn generated_placebos_pass_the_lint_and_can_be_generated_again() {
    let folder = folder_with_skill();
    let first = folder.json(GENERATE);
    assert_eq!(first["placebos"][5]["words"], first["skill"]["words"]);
    assert_eq!(folder.json(GENERATE), first);
    folder.sugarpill(LINT.into_iter().chain(["--placebo", "out/shuffled"])).success();
}

#[test]
fn a_finding_names_both_lines_and_shows_the_difference() {
    let folder = folder_with_skill();
    folder.write(
        "out/matched/SKILL.md",
        "A marsh.\n\nThe changelog keeps the latest version on top.\n",
    );
    folder
        .sugarpill(LINT)
        .code(1)
        .stdout(contains("out/matched/SKILL.md:3: sentence: is 80% the same as skill line 25"))
        .stdout(contains("the {+latest+} version"));

    let report = folder.json(LINT);
    let finding = report["placebos"][0]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|found| found["rule"] == "sentence")
        .unwrap();
    assert_eq!(
        (&finding["line"], &finding["skill"]["line"], &finding["diff"][1]),
        (&json!(3), &json!(25), &json!({"removed": "newest "}))
    );
}

#[test]
fn generating_overwrites_neither_the_skill_nor_a_persons_files() {
    let folder = folder_with_skill();
    folder.write("out/shuffled/SKILL.md", "Written in Lisbon, by hand.\n");
    folder.sugarpill(GENERATE).code(2).stderr(contains("would be lost"));
    folder
        .sugarpill(["placebo", "generate", "--skill", "notes", "--out", "notes"])
        .code(2)
        .stderr(contains("overlaps the skill"));
    assert!(!folder.path("out/matched").exists() && !folder.path("notes/matched").exists());
}

#[test]
fn generating_again_replaces_only_what_was_generated() {
    let folder = folder_with_skill();
    folder.sugarpill(GENERATE).success();
    folder.sugarpill(GENERATE.into_iter().chain(["--seed", "7"])).success();
    folder.write("notes/SKILL.md", crate::support::SKILL);
    folder.sugarpill(GENERATE).success();
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), 8);

    for (file, text) in [
        ("out/matched/notes.md", "mine\n"),
        ("out/matched/SKILL.md", "written by hand, about an old bridge.\n"),
        ("out/matched/SKILL.md", "这是我手写的对照文本，讲的是一座古老的桥。\n"),
    ] {
        folder.write(file, text);
        folder.sugarpill(GENERATE).code(2).stderr(contains("would be lost"));
        assert_eq!(folder.read(file), text);
        folder.remove("out/matched");
        folder.sugarpill(GENERATE).success();
    }
}
