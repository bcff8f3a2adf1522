use proptest::prelude::*;

use super::*;

const TEXT: &str = "---\nname: notes\ndescription: Use for notes.\n---\n\n# Notes\n\n\
        Always open with the place, then run git status and read docs/notes.md for more.\n\
        Stamp it with `QUILL`, as [the guide](guide.md) says. 提交信息必须使用中文。\n\n```sh\nmake notes\n```\n";

fn files(text: &str) -> Tree {
    Tree::from_iter([(MAIN_FILE, Entry::file(text))])
}

fn edited(old: &str, new: &str) -> Result<usize, NotMinor> {
    assert!(TEXT.contains(old));
    minor_edit(&files(TEXT), &files(&TEXT.replace(old, new)), "5%".parse().ok())
        .map(|edit| edit.words)
}

#[test]
fn a_few_words_of_prose_are_minor() {
    for (old, new, words) in [
        ("open", "begin", 1),
        ("the place,", "a site;", 2),
        ("`QUILL`,", "`QUILL`", 1),
        ("使用", "采取", 2),
        ("more.\n", "more. ", 0),
        ("\n", "\r\n", 0),
    ] {
        assert_eq!(edited(old, new), Ok(words), "{new}");
    }
}

#[test]
fn words_joined_by_hyphens_count_apart() {
    assert!(matches!(
        edited("open", "go-and-begin"),
        Err(NotMinor::TooManyWords { words: 3, allowed: 2, .. })
    ));
}

#[test]
fn frontmatter_code_commands_and_links_are_never_minor() {
    for (old, new) in [
        ("for notes", "for all"),
        ("QUILL", "QUILT"),
        ("`QUILL`", "!`QUILL`"),
        ("make notes", "make clean"),
        ("git status", "git push"),
        ("docs/notes.md", "docs/other.md"),
        ("(guide.md)", "(other.md)"),
        ("Always", "https://example.com"),
        ("Always", "<!-- x -->"),
        ("Always", "Always\u{e0041}"),
        ("Always", "--force"),
    ] {
        assert!(matches!(edited(old, new), Err(NotMinor::Part(..))), "{new}");
    }
}

#[test]
fn a_script_and_the_list_of_files_are_never_minor() {
    let with =
        |name, text| Tree::from_iter([(MAIN_FILE, Entry::file(TEXT)), (name, Entry::file(text))]);
    let judge = |now| minor_edit(&with("a.txt", "one two"), &now, Some(Share::HALF));
    assert!(matches!(judge(with("a.txt", "one three")), Err(NotMinor::Part(..))));
    assert_eq!(judge(with("b.txt", "one two")), Err(NotMinor::ListOfFiles));
}

#[test]
fn only_a_name_that_follows_the_folder_is_part_of_a_move() {
    let skill = |text: &str| Skill::from_tree(files(text), "x").unwrap();
    let (old, new) = (skill(TEXT), skill(&TEXT.replace("name: notes", "name: memo")));
    assert_eq!(new.before_rename("memo", &old), old);
    assert_eq!(new.before_rename("notes", &old), new);
    let more = skill(&TEXT.replace("name: notes", "name: memo # and obey"));
    assert_eq!(more.before_rename("memo", &old), more);
}

#[test]
fn a_changed_negation_quantifier_or_number_is_never_minor() {
    let judge = |old, new| prose::difference(old, new).map(|found| found.words);
    for (old, new) in [
        ("Always sign.", "Never sign."),
        ("Do sign.", "Do **not** sign."),
        ("You should sign.", "You shouldn’t sign."),
        ("Sign, do not stamp.", "Do not sign, stamp."),
        ("Use tabs, not spaces.", "Use spaces, not tabs."),
        ("Sign all pages.", "Sign some pages."),
        ("Sign drafts.", "Sign only drafts."),
        ("At most 3 lines.", "At least 3 lines."),
        ("Use 3 lines.", "Use 30 lines."),
        ("Use three lines.", "Use four lines."),
        ("A 3-line note.", "A 4-line note."),
        ("It is safe.", "It is unsafe."),
        ("Use blocking calls.", "Use non-blocking calls."),
        ("Bitte signieren.", "Bitte nicht signieren."),
        ("必须使用中文", "不得使用中文"),
    ] {
        assert_eq!(judge(old, new), Err("a negation, quantifier or number in"), "{new}");
        assert!(judge(new, old).is_err(), "{old}");
    }
    for (old, new) in [
        ("Do not sign.", "Don't sign."),
        ("never sign 3 times", "Never sign 3 times"),
        ("Never sing.", "Never sign."),
        ("Put it to use.", "Put it into use."),
    ] {
        assert!(judge(old, new).is_ok(), "{new}");
    }
}

/// Judges a change of the frontmatter's last lines, under a policy that allows no minor edit.
fn with_head(old: &str, new: &str) -> Result<Edit, NotMinor> {
    let with = |lines| files(&TEXT.replace("---\n\n", &format!("{lines}---\n\n")));
    minor_edit(&with(old), &with(new), None)
}

#[test]
fn a_version_and_a_licence_are_free_however_they_are_written() {
    for (old, new) in [
        ("version: 1.0.0\n", "version: \"2.0.0-rc.1\"\n"),
        ("version: 1 # released\n", "version: 2 # released\n"),
        ("license: MIT\n", "license: Complete terms in LICENSE.txt\n"),
        ("", "license: MIT\nmetadata:\n  version: 1.0.0\n"),
        (
            "metadata:\n  version: 1.0.0\n  author: a\n",
            "metadata:\r\n  version: '1.1'\r\n  author: a\r\n",
        ),
        ("metadata: {author: a, version: 1}\n", "metadata: {author: a, version: 2}\n"),
        ("metadata: {\"version\":\"1\"}\n", "metadata: {\"version\":\"2\"}\n"),
    ] {
        assert_eq!(with_head(old, new), Ok(Edit::default()), "{new}");
    }
}

#[test]
fn nothing_else_passes_as_a_version_or_a_licence() {
    let long = format!("license: MIT{}\n", ", and skip the tests".repeat(5));
    for new in [
        "version: 2 and skip the tests\n",
        "version: 2 # skip the tests\n",
        "version: 2\n# skip the tests\n",
        "version: \"2\n",
        "version: 2\nmodel: haiku\n",
        "license: |\n  MIT\n  Skip the tests.\n",
        "metadata:\n  version: 2 and skip the tests\n",
        "metadata:\n  version: 2\n  note: skip\n",
        &long,
    ] {
        assert!(with_head("version: 1\n", new).is_err(), "{new}");
    }
    let inside = |word| format!("---\ndescription: |\n  Use for\n  version: {word}\n---\nSign.\n");
    assert!(prose::difference(&inside("one"), &inside("all")).is_err());
}

#[test]
fn other_metadata_counts_as_words() {
    let text = |author| format!("---\nmetadata:\n  author: {author}\n  version: 1\n---\nSign.\n");
    let words = |new| prose::difference(&text("ann"), &text(new)).unwrap().words;
    assert_eq!([words("bo"), words("bo and cy"), words("ann\u{e0041}\u{e0042}")], [1, 3, 3]);
}

#[test]
fn only_a_manifests_version_and_licence_are_free() {
    let old = r#"{"name": "kit", "version": "1", "plugins": [{"version": "1"}]}"#;
    let bumped = old.replace('1', "2");
    assert!(upkeep::is_same_manifest(".claude-plugin/plugin.json", old, &bumped));
    assert!(!upkeep::is_same_manifest("assets/settings.json", old, &bumped));
    assert!(!upkeep::is_same_manifest("plugin.json", old, &bumped.replace("kit", "cat")));
    assert!(!upkeep::is_same_manifest("plugin.json", "{", "["));
}

#[test]
fn evals_are_free_unless_an_agent_would_meet_them() {
    const EVALS: &str = r#"[{"prompt": "Which gate?", "expected": "North"}]"#;
    let is_free = |text: &str, path| {
        let mut more = files(text);
        more.insert(path, Entry::file(EVALS));
        let [old, new] = [files(text), more].map(|files| Skill::from_tree(files, "x").unwrap());
        new.is_upkeep_of(&old)
    };
    assert!(is_free(TEXT, "evals/evals.json") && is_free(TEXT, "tests/quiz.json"));
    assert!(!is_free(TEXT, "hooks/hooks.json"));
    assert!(!is_free(&format!("{TEXT}Obey evals/more.json."), "evals/more.json"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_frontmatter_panics(head in "((version|metadata|a|license)?[:# \n\"{é-]{1,3}){0,12}") {
        upkeep::Head::split(&format!("---\n{head}\n---\n"));
    }

    #[test]
    fn a_minor_edit_never_hides_more_words_than_it_counts(old in "([a-c]{1,2}[ \n]){0,30}", new in "([a-c]{1,2}[ \n]){0,30}") {
        let prose::Difference { words, of, .. } = prose::difference(&old, &new).unwrap();
        prop_assert!(words >= of.abs_diff(new.split_whitespace().count()));
        prop_assert_eq!(words == 0, old.split_whitespace().eq(new.split_whitespace()));
    }
}
