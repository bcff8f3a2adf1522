use std::path::Path;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use super::{MARKUP, STUDY, admitted, assert_holds, contents, with_awkward_text};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

#[test]
fn the_site_has_a_page_for_each_block_and_leaves_the_readme_alone() {
    let collection = admitted();
    let site = collection.outside("site");
    let write = || collection.sugarpill(["report", "--html", site.to_str().unwrap()]).success();

    write().stdout(contains("Wrote 10 pages"));

    let pages = contents(&site);
    assert_holds(&pages["index.html"], &["studies/signing/index.html", "8&#x2f;8"]);
    assert_holds(
        &pages["studies/signing/index.html"],
        &["<svg", "href=\"task-3.t1.html#shuffled\""],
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
    collection.sugarpill(["report"]).success();
    collection.sugarpill(["report", "--html", "site"]).success();

    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/publish/browser.cjs");
    Command::new("node").arg(script).arg(&collection.root).arg(MARKUP).assert().success();
}
