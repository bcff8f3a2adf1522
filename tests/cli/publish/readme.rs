use std::fs;
use std::os::unix::fs::symlink;

use predicates::str::contains;
use pulldown_cmark::{Event, Options, Parser};

use super::{MARKUP, STUDY, admitted, assert_holds, contents, report, stdout, with_awkward_text};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

const BEGIN: &str = "<!-- sugarpill:begin -->";
const END: &str = "<!-- sugarpill:end -->";

#[test]
fn the_block_has_a_row_for_each_skill_and_links_to_a_page_whose_links_hold() {
    let collection = admitted();

    let row = "| sign-off | ⚠️&nbsp;**self-reported** | passes more often by at least 15 points\
        <br><sub>on a shell command</sub><br><sub>8 tasks of the author's</sub>";
    let link = "[signing: self-reported](receipts/signing.md)";
    assert_holds(
        &report(&collection),
        &[
            "1 skill: 1 self-reported.",
            "Runs passed",
            link,
            row,
            "8/8 with it<br>0/8 without",
            "**+100.0 points**",
        ],
    );
    assert_holds(
        &collection.read("receipts/skills/sign-off.badge.svg"),
        &["sugarpill: self-reported"],
    );
    let page = collection.read("receipts/signing.md");
    let targets: Vec<&str> =
        page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).collect();
    assert!(targets.contains(&"signing.forest.svg") && targets.contains(&"signing.badge.svg"));
    for target in targets {
        assert!(collection.path("receipts").join(target).exists(), "{target}");
    }
    assert_holds(
        &collection.read("receipts/signing.forest.svg"),
        &[
            "Needs pass +15 points",
            "vs the placebos",
            "class=\"range\"",
            "<title>shuffled-3: ",
            "is outside that range",
        ],
    );
}

#[test]
fn check_shows_any_drift_and_writes_nothing() {
    let collection = admitted();
    collection
        .sugarpill(["report", "--check"])
        .code(1)
        .stdout(contains("receipts/signing.md is missing"));
    assert!(!collection.path("receipts").exists());
    let readme = report(&collection);
    collection.sugarpill(["report", "--check"]).success();

    collection.edit("README.md", "8/8", "9/8");
    collection.edit("receipts/signing.md", "| 0/8", "| 1/8");
    collection.edit("receipts/signing.badge.svg", "self-reported", "admitted");
    let drift = stdout(collection.sugarpill(["report", "--check"]).code(1));

    assert_holds(
        &drift,
        &["9/8 with it", "8/8 with it", "--- receipts/signing.md", "badge.svg differs", "3 files"],
    );
    assert_eq!(collection.json(["report", "--check"])["drift"][0]["path"], "README.md");
    assert!(collection.read("README.md").contains("9/8"));
    assert_eq!(report(&collection), readme);
    collection.sugarpill(["report", "--check"]).success();
}

#[test]
fn text_outside_the_markers_keeps_its_bytes() {
    let collection = Collection::new();
    let before = format!(
        "\u{feff}# Skills \r\n\r\n```\r\n{BEGIN}\r\n{END}\r\n```\n\nSee `{END}`.\r\n\r\n{BEGIN}"
    );
    let after = format!("{END}\r\nno final newline");
    collection.write("README.md", format!("{before}\r\nold\r\n{after}"));

    assert_eq!(
        report(&collection),
        format!("{before}\r\n\r\nNo study is registered yet.\r\n\r\n{after}")
    );
}

#[test]
fn a_missing_readme_is_created_and_one_without_markers_gains_them() {
    let collection = Collection::new();
    let block = format!("{BEGIN}\n\nNo study is registered yet.\n\n{END}\n");
    collection.remove("README.md");
    assert_eq!(report(&collection), block);

    collection.remove("README.md");
    collection.write("Readme.md", "# Skills");
    collection.sugarpill(["report"]).success();
    assert_eq!(collection.read("Readme.md"), format!("# Skills\n\n{block}"));
}

#[test]
fn a_lone_marker_is_refused_before_anything_is_written() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["register", STUDY]).success();
    collection.write("README.md", format!("# Skills\n{BEGIN}\nMy own text.\n"));

    collection.sugarpill(["report"]).code(2).stderr(contains("README.md:2: this begin marker"));
    assert!(collection.read("README.md").ends_with("My own text.\n"));
    assert!(!collection.path("receipts").exists());
}

#[test]
fn a_linked_readme_is_written_through_but_never_outside_the_collection() {
    let collection = Collection::new();
    collection.remove("README.md");
    collection.write("docs/index.md", "# Skills\n");
    symlink("docs/index.md", collection.path("README.md")).unwrap();
    report(&collection);
    assert!(
        collection.path("README.md").is_symlink()
            && collection.read("docs/index.md").contains(BEGIN)
    );

    fs::rename(collection.path("docs"), collection.outside("docs")).unwrap();
    symlink(collection.outside("docs"), collection.path("docs")).unwrap();
    collection.sugarpill(["report"]).code(2).stderr(contains("leads outside"));
}

#[test]
fn pages_of_a_study_that_is_gone_are_removed_and_other_files_stay() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["register", STUDY]).success();
    collection.write("receipts/notes.md", "Mine.\n");
    report(&collection);
    assert_eq!(contents(&collection.path("receipts")).len(), 4);

    collection.remove("preregistrations/signing.lock");
    collection.sugarpill(["report", "--check"]).code(1).stdout(contains("left over"));
    report(&collection);

    assert_eq!(Vec::from_iter(contents(&collection.path("receipts")).into_keys()), ["notes.md"]);
}

#[test]
fn users_text_stays_text_in_markdown_svg_and_the_terminal() {
    let collection = with_awkward_text();

    for page in [report(&collection), collection.read("receipts/signing.md")] {
        let mut seen = String::new();
        for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
            match event {
                Event::Text(text) => seen += &text,
                Event::InlineHtml(tag) => {
                    assert!(["<br>", "<sub>", "</sub>"].contains(&&*tag), "{tag}")
                }
                Event::Html(comment) => assert!(comment.starts_with("<!-- "), "{comment}"),
                _ => {}
            }
        }

        let is_receipt = page.starts_with("<!-- Written");
        assert_eq!(seen.contains("<img src=x>|*a*"), is_receipt);
        assert!(is_receipt || !seen.contains("<img src=m>"), "a shell line is no model");
        assert_eq!(seen.contains(&format!("# {MARKUP}\\u{{1b}}[2J next")), is_receipt);
    }
    collection.sugarpill(["report", "--check"]).success();
    assert!(
        contents(&collection.path("receipts"))
            .values()
            .all(|file| !file.contains("<img") && !file.contains('\u{1b}'))
    );
    let shown = stdout(collection.sugarpill(["show", "task-1.t1.on"]).success());
    assert_holds(&shown, &[&format!("+</pre>{MARKUP}\\u{{1b}}[2J")]);
}
