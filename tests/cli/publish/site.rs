use std::path::Path;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use super::{MARKUP, STUDY, admitted, assert_holds, contents, with_awkward_text};
use crate::support::{Collection, FOLLOWS_THE_SKILL, IGNORES_THE_SKILL, SKILL};

#[test]
fn the_site_has_a_page_for_each_block_and_leaves_the_readme_alone() {
    let collection = admitted();
    let site = collection.outside("site");
    let write = || collection.sugarpill(["report", "--html", site.to_str().unwrap()]).success();

    write().stdout(contains("Wrote 22 pages"));

    let pages = contents(&site);
    assert_holds(&pages["index.html"], &["sign-off.html", "8&#x2f;8 with it"]);
    assert_holds(
        &pages["by-skill/sign-off.html"],
        &["the agent passes more often", "higher is better", "attempt 1", "Readers rely on that"],
    );
    assert_holds(&pages["studies/signing/claim.html"], &["minimum_effect: 15 points"]);
    assert_holds(
        &pages["studies/signing/index.html"],
        &[
            "<svg",
            "Readers rely on that signature",
            "never did worse",
            "href=\"task-3.t1.html#off\"",
            "<th>A placebo</th>",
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

/// A skill with a bundled file, beside another, whose agent says and writes much, and never passes.
fn with_long_failures() -> Collection {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.write_suite("holdout/answers", 30);
    let grader = "#!/bin/sh\ngrep -qs OKAPI answer.txt && exit\nprintf '\\033[31mno signature\\033[0m\\n'\nexit 1\n";
    collection.write("holdout/answers/tests/test.sh", grader);
    collection.write("candidates/sign-off/notes.md", "Nobody reads these.\n");
    collection.write(
        "candidates/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Use it.\n---\nTidy up.\n",
    );
    let agent = "seq 20000 > a.txt; printf '\\0' > b.png; echo draft > answer.txt; \
        seq 30000; printf '\\033[32mThe answer is 42.\\033[0m'";
    collection.write_claim(STUDY, agent, "background: [candidates/tidy]\ncompare: [reordered]");
    collection.finish(STUDY);
    collection.sugarpill(["report", "--html", "site"]).success();
    collection
}

#[test]
fn the_pages_of_a_failed_study_say_why_and_show_what_the_agent_got() {
    let pages = contents(&with_long_failures().path("site"));
    let page = |name: &str| pages[&format!("studies/signing/{name}.html")].replace("&#x2f;", "/");

    for page in [&page("index"), &pages["by-skill/sign-off.html"]] {
        assert_holds(page, &["with the skill failed", "the grader said: no signature<", "#on\">"]);
    }
    assert_holds(
        &page("index"),
        &["Not run, since the study stopped early: task-", "background-1.html"],
    );
    assert_holds(&page("background-1"), &["Tidy up."]);
    assert_holds(&page("given-on"), &["AGENTS.md", "Readers rely on that signature"]);
    assert!(!page("given-on").contains("notes.md") && !page("given-on").contains("description:"));
    let made = (1..=30).map(|task| format!("task-{task}.t1"));
    let made: Vec<String> =
        made.filter(|name| pages.contains_key(&format!("studies/signing/{name}.html"))).collect();
    assert!(made.len() > 5, "{made:?}");
    for pair in made.windows(2) {
        assert_holds(&page(&pair[0]), &[&format!("\"{}.html\" rel=\"next\"", pair[1])]);
    }
    assert_holds(&page(&made[0]), &["new, binary, 1 byte<", ">+draft<", "The answer is 42.<"]);
}

#[test]
fn a_private_suites_grader_is_not_quoted() {
    let collection = Collection::with_study(STUDY, IGNORES_THE_SKILL);
    let grader = "#!/bin/sh\ngrep -qs OKAPI answer.txt && exit\necho the hidden answer\nexit 1\n";
    collection.write("holdout/answers/tests/test.sh", grader);
    std::fs::rename(collection.path("holdout/answers"), collection.outside("private")).unwrap();
    collection.write_claim(STUDY, IGNORES_THE_SKILL, "tasks: ../private");
    collection.finish(STUDY);

    collection.sugarpill(["report", "--html", "site"]).success();

    collection.sugarpill(["verdict", STUDY]).stdout(contains("the hidden answer"));
    assert_holds(&collection.read("site/by-skill/sign-off.html"), &["with the skill failed"]);
    assert!(contents(&collection.path("site")).values().all(|it| !it.contains("hidden answer")));
}

#[test]
fn a_plugin_is_found_by_its_skills_and_shows_every_file_that_was_installed() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.write("candidates/kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    collection.write("candidates/kit/skills/sign-off/SKILL.md", SKILL);
    collection.write("candidates/kit/skills/greet/SKILL.md", SKILL.replace("sign-off", "greet"));
    for number in 1..=12 {
        collection.write(format!("candidates/kit/skills/greet/part-{number}.md"), "Say hello.\n");
    }
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "skill: candidates/kit\ndelivery: skill");
    collection.sugarpill(["register", STUDY]).success();

    collection.sugarpill(["report", "--html", "site"]).success();

    let front = collection.read("site/index.html");
    assert_holds(front.split("data-words=").nth(1).unwrap().lines().next().unwrap(), &["greet"]);
    assert_holds(&collection.read("site/by-skill/kit.html"), &[">greet<", ">sign-off<"]);
    assert_eq!(collection.read("site/studies/signing/given-on.html").matches("hello").count(), 12);
}

#[test]
fn a_skill_that_was_renamed_and_reworded_keeps_its_failed_attempt() {
    let collection = Collection::with_finished_study(STUDY, IGNORES_THE_SKILL);
    let renamed = SKILL.replace("sign-off", "closing").replace("an answer file", "a letter");
    collection.remove("candidates/sign-off");
    collection.write("candidates/closing/SKILL.md", renamed + "Never forget it.\n");
    collection.write_claim("again", FOLLOWS_THE_SKILL, "skill: candidates/closing");
    collection.finish("again");

    collection.sugarpill(["report", "--html", "site"]).success();

    assert_holds(&collection.read("site/index.html"), &["1 skill: ", " signing sign-off "]);
    assert_holds(
        &collection.read("site/by-skill/closing.html"),
        &[">signing<", "when it was called <code>sign-off<", "attempt 2"],
    );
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
            "did worse: 1 of 8 times",
            ">task-3, trial 1</a>: the agent failed with it, and passed with no skill",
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
    let failing = with_long_failures();
    let mut node = Command::new("node");
    node.arg(script).arg(&collection.root).arg(MARKUP).arg(&failing.root).assert().success();
}
