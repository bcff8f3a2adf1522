use predicates::str::contains;

use super::{STUDY, admitted, assert_holds, contents, report};
use crate::support::{Collection, FOLLOWS_THE_SKILL, IGNORES_THE_SKILL, LIKES_ANY_TEXT};

#[test]
fn a_rejection_is_published_with_its_reason_and_stays_in_view_once_withdrawn() {
    let collection = Collection::with_finished_study(STUDY, LIKES_ANY_TEXT);
    assert_holds(
        &report(&collection),
        &["**rejected**<br><sub>a placebo explains it</sub>", "8/8"],
    );

    collection.sugarpill(["withdraw", STUDY, "--reason", "The tasks were too easy."]).success();

    let readme = report(&collection);
    assert_holds(&readme, &["[signing: withdrawn]", "was not admitted: a placebo explains it"]);
    assert!(!readme.contains("8/8"));
    assert_holds(&collection.read("receipts/signing.md"), &["8/8"]);
    assert_holds(&collection.read("receipts/signing.md"), &["The tasks were too easy."]);
    assert!(!collection.read("receipts/signing.forest.svg").contains("estimate good"));
}

#[test]
fn an_invalid_receipt_publishes_no_admission_and_no_number() {
    let collection = admitted();
    report(&collection);
    collection.sugarpill(["report", "--html", "site"]).success();

    collection.write("logs/signing/task-1.t1.on/changes.patch", "");
    collection.sugarpill(["report"]).success().stderr(contains("`signing` is listed as invalid"));
    collection.sugarpill(["report", "--html", "site"]).success();

    let (receipts, site) =
        (contents(&collection.path("receipts")), contents(&collection.path("site/studies")));
    assert_eq!(
        Vec::from_iter(receipts.keys()),
        ["signing.badge.svg", "signing.md", "skills/sign-off.badge.svg"]
    );
    assert_eq!(
        Vec::from_iter(site.keys().filter(|page| !page.contains("/given-"))),
        ["signing/claim.html", "signing/index.html", "signing/lock.html"]
    );
    let front_pages = [collection.read("README.md"), collection.read("site/index.html")];
    for page in receipts.values().chain([&site["signing/index.html"]]).chain(&front_pages) {
        let results = page.split("sugarpill:begin").last().unwrap();
        assert!(
            results.contains("invalid")
                && !results.contains("admitted")
                && !results.contains("self-reported")
                && !results.contains("8/8"),
            "{page}"
        );
    }
}

#[test]
fn a_changed_task_makes_the_receipt_stale() {
    let collection = admitted();
    collection.write("holdout/answers/task-3/environment/question.txt", "Another.\n");

    let readme = report(&collection);
    assert_holds(&readme, &["1 study: 1 stale.", "its tasks changed since"]);
    assert!(!readme.contains("+100.0"));
    collection.sugarpill(["report", "--html", "site"]).success();
    assert_holds(&collection.read("site/index.html"), &[r#"data-effect="""#]);
    assert_holds(
        &collection.read("receipts/signing.md"),
        &["admits nothing", "holdout/answers/task-3"],
    );
}

#[test]
fn a_study_is_listed_from_its_registration_on() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    assert_holds(&report(&collection), &["No study is registered yet."]);
    collection.sugarpill(["register", STUDY]).success();
    assert_holds(&report(&collection), &["**unfinished**<br><sub>no results yet</sub>"]);

    collection.sugarpill(["run", STUDY, "--shard", "1/2"]);

    let graded = collection.runs(STUDY).len();
    assert_holds(
        &report(&collection),
        &[&format!("**unfinished**<br><sub>{graded} of 24 runs so far")],
    );
}

#[test]
fn a_drop_in_accuracy_is_published_even_where_the_margin_allows_it() {
    let agent = format!(
        "if grep -qs OKAPI AGENTS.md; then grep -qx 1 question.txt && {IGNORES_THE_SKILL} || echo OKAPI > answer.txt; \
         else (echo OKAPI; seq 9) > answer.txt; fi"
    );
    let collection = Collection::with_study(STUDY, &agent);
    let terms = "primary: [{metric: lines_added, direction: decrease, minimum_effect: 10%}]\naccuracy_margin: 60 points";
    collection.write_claim(STUDY, &agent, terms);
    collection.finish(STUDY);

    let readme = report(&collection);

    assert_holds(&readme, &["**self-reported**", "accuracy drop: -12.5 points", "**-90.0%**"]);
    assert_holds(&collection.read("receipts/signing.md"), &["Mean `lines_added`"]);
    assert_holds(
        &collection.read("receipts/signing.forest.svg"),
        &["Guard: pass -60 points", "-12.5 points"],
    );
}

#[test]
fn an_audit_is_labelled_and_never_reads_as_admitted() {
    let collection = Collection::with_study("unused", FOLLOWS_THE_SKILL);
    let source = collection.outside("sign-off");
    std::fs::rename(collection.path("candidates/sign-off"), &source).unwrap();
    let claim = [
        "--metric",
        "pass",
        "--direction",
        "increase",
        "--minimum-effect",
        "15 points",
        "--trials",
        "1",
    ];
    let setting = [
        "--tasks",
        "holdout/answers",
        "--delivery",
        "rules",
        "--mechanism",
        "okapi",
        "--budget",
        "1",
        "--yes",
    ];
    let agent = ["--agent", "command", "--run", FOLLOWS_THE_SKILL, "--model", "scripted"];
    collection
        .sugarpill([&["audit", source.to_str().unwrap()][..], &claim, &setting, &agent].concat())
        .success();

    assert_holds(&report(&collection), &["1 study: 1 upheld.", "**audit: upheld**"]);
    assert_eq!(collection.json(["status"])["skills"], serde_json::json!([]));
}

#[test]
fn waived_and_untested_skills_are_published_while_the_policy_covers_them() {
    let collection = Collection::new();
    collection.write("skills/old/SKILL.md", "Be old.\n");
    collection.write("skills/typo/SKILL.md", "Be exact.\n");
    let status = collection.json(["status"]);
    let [old, typo] = [0, 1].map(|index| &status["skills"][index]["digest"]);
    let waiver = format!("{{skill: typo, digest: {typo}, reason: Fixes a <b> typo.}}");
    collection.write("sugarpill.yaml", format!("untested: {{old: {old}}}\nwaivers: [{waiver}]\n"));

    let shown = ["1 skill waived", "Fixes a &lt;b&gt; typo.", "1 skill untested"];
    assert_holds(&report(&collection), &[&shown[..], &["`old`", "`typo`"]].concat());
    collection.sugarpill(["report", "--html", "site"]).success();
    assert_holds(&collection.read("site/index.html"), &["2 untested", "waived: ", shown[1]]);

    collection.remove("skills/typo");
    assert!(!report(&collection).contains("waived"));
}
