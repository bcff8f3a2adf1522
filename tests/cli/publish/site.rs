use std::path::Path;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use super::{MARKUP, STUDY, admitted, assert_holds, contents, with_awkward_text};
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

#[test]
fn the_site_has_a_page_for_each_block_and_leaves_the_readme_alone() {
    let collection = admitted();
    let site = collection.outside("site");
    let write = || collection.sugarpill(["report", "--html", site.to_str().unwrap()]).success();

    write().stdout(contains("Wrote 13 pages"));

    let pages = contents(&site);
    assert_holds(&pages["index.html"], &["sign-off.html", "8&#x2f;8 with it"]);
    assert_holds(
        &pages["by-skill/sign-off.html"],
        &["On each model", "attempt 1", "run by its author"],
    );
    assert_holds(&pages["studies/signing/claim.html"], &["minimum_effect: 15 points"]);
    assert_holds(
        &pages["studies/signing/index.html"],
        &[
            "<svg",
            "Readers rely on that signature",
            "No control did better",
            "href=\"task-3.t1.html#off\"",
            "<th>placebo</th>",
            ".t1.html#shuffled-3\"",
        ],
    );
    assert_holds(
        &pages["studies/signing/task-3.t1.html"],
        &["question 3", ">+OKAPI<", ">+draft<", ">answer.txt<"],
    );
    assert_eq!(collection.git(["status", "--porcelain"]), "");
    write();
    assert_eq!(contents(&site), pages);
}

#[test]
fn a_study_page_marks_the_blocks_that_the_skill_lost() {
    let agent = "if grep -qs OKAPI AGENTS.md && grep -qx 3 question.txt; then echo draft; else echo OKAPI; fi > answer.txt";
    let collection = Collection::with_finished_study(STUDY, agent);
    collection.git(["remote", "add", "origin", "https://me:a-token@github.com/example/skills.git"]);

    collection.sugarpill(["report", "--html", "site"]).success();

    let page = collection.read("site/studies/signing/index.html").replace("&#x2f;", "/");
    assert_holds(
        &page,
        &[
            "In 1 of 8 blocks",
            ">task-3, trial 1</a>: it failed",
            "example/skills/tree/HEAD/logs/signing",
        ],
    );
    assert_eq!(page.matches(", lost to a control\" aria-label").count(), 1);
    assert!(!page.contains("a-token"));
}

#[test]
fn a_skill_that_can_be_retired_is_shown_as_admitted_nowhere() {
    let collection = admitted();
    collection.write("skills/sign-off/SKILL.md", SKILL);
    collection.write_claim("retest", "echo OKAPI > answer.txt", "");
    collection.finish("retest");

    collection.sugarpill(["report"]).success();
    collection.sugarpill(["report", "--html", "site"]).success();

    assert_eq!(collection.json(["status"])["skills"][0]["state"], "retire");
    assert_holds(&collection.read("README.md"), &["**not shown**<br><sub>can be retired"]);
    let badges = ["receipts/skills/sign-off.badge.svg", "receipts/signing.badge.svg"];
    let pages = [
        "README.md",
        "site/index.html",
        "site/by-skill/sign-off.html",
        "site/studies/signing/index.html",
    ];
    for file in badges.iter().chain(&pages) {
        let text = collection.read(file);
        assert!(!text.contains("self-reported") && !text.contains('✅'), "{file}");
    }
}

#[test]
fn files_that_the_site_did_not_write_are_neither_removed_nor_replaced() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["register", STUDY]).success();
    collection.write("site/index.html", "Mine.");
    collection
        .sugarpill(["report", "--html", "site"])
        .code(2)
        .stderr(contains("not written by sugarpill"));
    assert_eq!(Vec::from_iter(contents(&collection.path("site")).into_values()), ["Mine."]);
    collection.sugarpill(["report", "--html", "logs/site"]).code(2);
    collection.sugarpill(["report", "--html", "README.md"]).code(2);

    collection.remove("site/index.html");
    collection.sugarpill(["report", "--html", "site"]).success();
    collection.write("site/CNAME", "Mine.");
    collection.write(
        "site/studies/signing/copy.html",
        collection.read("site/studies/signing/index.html"),
    );
    collection.remove("preregistrations/signing.lock");
    collection.sugarpill(["report", "--html", "site"]).success();

    let left = Vec::from_iter(contents(&collection.path("site")).into_keys());
    assert_eq!(left, ["CNAME", "index.html", "studies/signing/copy.html", "sugarpill.css"]);
}

#[test]
#[ignore = "needs Node, playwright-core and Chromium: see .ci/steps/publish.sh"]
fn the_site_reads_well_in_a_browser() {
    let collection = with_awkward_text();
    for name in ["notes-10", "notes-2"] {
        collection.write(
            format!("skills/{name}/SKILL.md"),
            format!("---\nname: {name}\n---\nBe brief.\n"),
        );
    }
    collection.sugarpill(["report"]).success();
    collection.sugarpill(["report", "--html", "site"]).success();

    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/publish/browser.cjs");
    Command::new("node").arg(script).arg(&collection.root).arg(MARKUP).assert().success();
}
