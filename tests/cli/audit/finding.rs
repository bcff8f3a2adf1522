//! From an address to a pinned skill and a scaffolded study.

use std::os::unix::fs::symlink;

use predicates::prelude::*;
use predicates::str::contains;

use super::*;

const OTHER: &str = "---\nname: tidy\ndescription: Use when tidying.\n---\nPut each thing back.\n";

/// Exit 2 with these words, and no file left anywhere.
fn assert_refused(args: &[&str], words: &[&str]) {
    let folder = Collection::bare_folder();
    std::fs::create_dir(folder.outside("tmp")).unwrap();
    let mut command = folder.command(["audit"].iter().chain(args));
    let refusal = command.env("TMPDIR", folder.outside("tmp")).assert().code(2);
    words.iter().fold(refusal, |refusal, word| refusal.stderr(contains(*word)));
    for place in [folder.root.clone(), folder.outside("tmp")] {
        assert_eq!(place.read_dir().unwrap().count(), 0, "{place:?}");
    }
}

#[test]
fn a_skill_is_pinned_by_commit_and_digest_with_its_licence() {
    let repository = licensed_skill();
    let source = pinned(&[&url(&repository)]);

    assert_eq!(source["commit"], repository.git(["rev-parse", "HEAD"]));
    assert_eq!(source["path"], "skills/sign-off");
    assert_eq!((&source["licence"], &source["may_copy"]), (&"MIT".into(), &true.into()));
    repository.write("skills/sign-off/notes.md", "More.");
    repository.commit("Add notes");
    assert_ne!(pinned(&[&url(&repository)])["digest"], source["digest"]);
}

#[test]
fn no_claim_is_invented() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    collection.sugarpill(["audit", &url(&repository)]).success();
    collection.sugarpill(["register", STUDY]).code(2).stderr(contains("not written yet"));
}

#[test]
fn a_ref_may_be_a_branch_a_tag_or_a_commit() {
    let repository = licensed_skill();
    let first = repository.git(["rev-parse", "HEAD"]);
    repository.git(["branch", "release/1"]);
    repository.git(["tag", "-a", "v1", "-m", "One"]);
    repository.commit("Move on");

    for reference in ["release/1", "v1", &first, &first[..8]] {
        assert_eq!(
            pinned(&[&url(&repository), "--ref", reference])["commit"],
            first,
            "{reference}"
        );
    }
    for reference in ["--ref=v2", "--ref=abcdef12", "--ref=--upload-pack=false", "--ref=main:x"] {
        assert_refused(&[&url(&repository), reference], &["has no branch, tag or commit"]);
    }
}

#[test]
fn a_source_that_is_missing_or_holds_no_skill_leaves_nothing_behind() {
    let plain = published(&[("README.md", "Hello.")]);
    assert_refused(&[&format!("{}/missing", url(&plain))], &["cannot fetch", "spelling"]);
    assert_refused(&["./missing"], &["no such path"]);
    assert_refused(&[&url(&plain)], &["holds no SKILL.md"]);
}

#[test]
fn bad_flags_leave_nothing_behind() {
    let repository = licensed_skill();
    assert_refused(&[&url(&repository), "--agent", "openai"], &["needs a model"]);
    assert_refused(&[&url(&repository), "--agent", "local"], &["need tools"]);
    assert_refused(&[&url(&repository), "--tasks", "missing"], &["there is no suite here"]);
}

#[test]
fn several_skills_are_listed_and_one_is_chosen_by_path_or_name() {
    let repository = published(&[("a/sign-off/SKILL.md", SKILL), ("b/tidy/SKILL.md", OTHER)]);
    let url = url(&repository);

    assert_refused(&[&url], &["holds 2 skills", "a/sign-off", "b/tidy", "--path"]);
    assert_refused(&[&url, "--path", "tidi"], &["did you mean `--path tidy`"]);
    assert_refused(&[&url, "--path", "../a"], &["leads outside"]);
    for path in ["b/tidy", "./b/tidy/", "b/tidy/SKILL.md", "b", "tidy"] {
        assert_eq!(pinned(&[&url, "--path", path])["path"], "b/tidy", "{path}");
    }
}

#[test]
fn copies_and_links_of_one_skill_are_one_skill() {
    let repository = published(&[
        ("skills/s/SKILL.md", SKILL),
        (".claude/skills/s/SKILL.md", SKILL),
        ("AGENTS.md", "Run the tests."),
    ]);
    symlink("skills/s/SKILL.md", repository.path("SKILL.md")).unwrap();
    repository.commit("Link it");

    assert_eq!(pinned(&[&url(&repository)])["path"], "skills/s");
}

#[test]
fn a_link_is_followed_inside_the_repository_and_never_out_of_it() {
    let repository = published(&[("s/SKILL.md", SKILL), ("shared/style.md", "Be brief.")]);
    let copy = published(&[("s/SKILL.md", SKILL), ("s/docs/style.md", "Be brief.")]);
    symlink("../shared", repository.path("s/docs")).unwrap();
    repository.commit("Link the docs");
    assert_eq!(pinned(&[&url(&repository)])["digest"], pinned(&[&url(&copy)])["digest"]);

    for (target, fault) in [("../../home/.gitconfig", "leads outside"), (".", "in a circle")] {
        let _ = std::fs::remove_file(repository.path("s/link"));
        symlink(target, repository.path("s/link")).unwrap();
        repository.commit("Add a link");
        assert_refused(&[&url(&repository)], &[fault]);
    }
}

#[test]
fn a_rules_file_is_audited_as_rules() {
    let (repository, collection) = (published(&[("CLAUDE.md", "Be brief.\n")]), Collection::new());
    collection.sugarpill(["audit", &url(&repository), "--study", "brief"]).success();

    let claim = collection.read("preregistrations/brief.yaml");
    assert!(claim.contains("path: CLAUDE.md") && claim.contains("delivery: rules"), "{claim}");
}

#[test]
fn a_local_path_has_a_commit_only_if_that_commit_holds_its_files() {
    let repository = licensed_skill();
    let folder = repository.path("skills/sign-off");
    let committed = pinned(&[folder.to_str().unwrap()]);
    assert_eq!(committed["commit"], repository.git(["rev-parse", "HEAD"]));

    repository.write("skills/sign-off/SKILL.md", format!("{SKILL}Sign twice.\n"));
    let edited = pinned(&[folder.to_str().unwrap()]);
    assert!(edited["commit"].is_null());
    assert_ne!(edited["digest"], committed["digest"]);
}

#[test]
fn a_folder_in_use_gets_a_collection_beside_its_files() {
    let (repository, folder) = (licensed_skill(), Collection::bare_folder());
    folder.write_suite("my tasks", 2);

    let scaffold =
        || folder.sugarpill(["audit", &url(&repository), "--tasks", "my tasks"]).success();
    scaffold().stdout(contains("new collection")).stderr(contains("cd sugarpill-audits"));
    scaffold().stdout(contains("new collection").not());

    assert!(folder.path("sugarpill-audits/holdout/my-tasks/task-2/instruction.md").exists());
    assert_eq!(folder.root.read_dir().unwrap().count(), 2);
}

#[test]
fn a_scaffold_is_replaced_until_its_author_edits_it() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    let (url, claim) = (url(&repository), format!("preregistrations/{STUDY}.yaml"));
    collection.sugarpill(["audit", &url]).success();
    collection.sugarpill(["audit", &url, "--trials", "9"]).success();
    collection.edit(&claim, "trials: 9", "trials: 4");

    collection.sugarpill(["audit", &url]).code(2).stderr(contains("--study NAME"));
    assert!(collection.read(&claim).contains("trials: 4"));
}

#[test]
fn a_plugin_is_audited_whole_unless_one_of_its_skills_is_named() {
    let repository = published(&[
        ("plugins/kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#),
        ("plugins/kit/skills/sign-off/SKILL.md", SKILL),
        ("plugins/kit/skills/tidy/SKILL.md", OTHER),
        ("plugins/kit/commands/file.md", "File the answer.\n"),
    ]);
    let url = url(&repository);

    Collection::bare_folder()
        .sugarpill(["audit", &url])
        .success()
        .stdout(contains("the whole plugin"));
    assert_eq!(pinned(&[&url, "--path", "kit"])["path"], "plugins/kit");
    let alone = pinned(&[&url, "--path", "tidy"]);
    assert_eq!(alone["path"], "plugins/kit/skills/tidy");
    assert_eq!(alone["left_out"], "the rest of the plugin `kit`: 1 skill, 1 command");

    repository.write("plugins/more/.claude-plugin/plugin.json", "{");
    repository.commit("Add a broken plugin");
    assert_refused(&[&url], &["holds 2 plugins", "plugins/more"]);
    assert_refused(&[&url, "--path", "more"], &["plugin.json", "not a valid JSON"]);
}

#[test]
fn a_plugin_that_only_the_marketplace_defines_is_audited_by_its_name() {
    let marketplace = r#"{"plugins": [
        {"name": "office", "source": "./", "skills": ["./skills/sign-off", "./skills/tidy"]},
        {"name": "far", "source": {"source": "github", "repo": "owner/far"}}
    ]}"#;
    let repository = published(&[
        ("LICENSE", MIT),
        (".claude-plugin/marketplace.json", marketplace),
        ("skills/sign-off/SKILL.md", SKILL),
        ("skills/tidy/SKILL.md", OTHER),
        ("skills/third/SKILL.md", "Not in the plugin."),
    ]);
    let office = || pinned(&[&url(&repository), "--path", "office"]);
    let source = office();
    assert_eq!(source["path"], ".claude-plugin/marketplace.json#office");

    repository.write("skills/third/notes.md", "More.");
    repository.commit("Edit another skill");
    assert_eq!(office()["digest"], source["digest"]);
    repository.write("skills/tidy/notes.md", "More.");
    repository.commit("Edit one of its skills");
    assert_ne!(office()["digest"], source["digest"]);
    assert_refused(&[&url(&repository)], &["3 skills", "`office`"]);
    assert_refused(&[&url(&repository), "--path", "far"], &["owner/far"]);
}
