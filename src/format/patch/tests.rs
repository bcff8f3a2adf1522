use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::base::files::Tree;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn link(target: &str) -> Entry {
    Entry { bytes: target.as_bytes().into(), mode: Mode::Link }
}

fn entries() -> impl Strategy<Value = Entry> {
    let text =
        r"((a|b|c|d|e|\+|-- x|\\|@@ -1 \+1 @@|diff --git a/a b/a|)(\n|\n|\n|\r\n)){0,30}(z|\r)?";
    prop_oneof![
        6 => text.prop_map(Entry::file),
        1 => text.prop_map(|text| Entry { mode: Mode::Executable, ..Entry::file(text) }),
        1 => Just(Entry::file("")),
        2 => proptest::collection::vec(prop_oneof![Just(0u8), any::<u8>()], 0..200).prop_map(Entry::file),
        1 => "[xy]".prop_map(|target| link(&target)),
    ]
}

fn trees() -> impl Strategy<Value = Tree> {
    let paths = proptest::sample::select(
        &["a", "a/b", "b", "b/c/d", "x y b/x", "日本", "q\"\\\t\n", "-r ", "e\u{85}"][..],
    );
    proptest::collection::btree_map(paths, entries(), 0..7).prop_map(|files| {
        let is_folder =
            |path: &str| files.keys().any(|other| other.starts_with(&format!("{path}/")));
        files
            .iter()
            .filter(|(path, _)| !is_folder(path))
            .map(|(path, entry)| (*path, entry.clone()))
            .collect()
    })
}

fn applied_by_git(old: &Tree, patch: &[u8]) -> Tree {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("work");
    old.write(&folder).unwrap();
    std::fs::write(scratch.path().join("patch"), patch).unwrap();
    let mut git = Command::new("git");
    git.args(["apply", "../patch"])
        .current_dir(&folder)
        .env("GIT_CEILING_DIRECTORIES", scratch.path());
    let done =
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
    assert!(done.status.success(), "{done:?}\n{}", String::from_utf8_lossy(patch));
    Tree::read(&folder).unwrap()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_diff_applied_gives_the_new_tree(old in trees(), new in trees()) {
        prop_assert_eq!(apply(&old, &diff(&old, &new)), Ok(new));
    }

    #[test]
    fn a_damaged_patch_never_panics_or_leaves_the_tree(
        old in trees(),
        new in trees(),
        damage in proptest::collection::vec((any::<proptest::sample::Index>(), r#"|\.\./|/|\.git/|99999999999999999999|[0-9\n"\\@ +-]"#), 1..4),
    ) {
        let mut patch = diff(&old, &new);
        patch.push(b'\n');
        for (place, text) in damage {
            let place = place.index(patch.len().max(1)).min(patch.len());
            patch.splice(place..(place + 1).min(patch.len()), text.bytes());
        }
        patch.pop();
        let _ = changes(&patch);
        for (path, _) in apply(&old, &patch).unwrap_or_default().iter() {
            prop_assert!(crate::base::files::stays_inside(path));
        }
    }

    #[test]
    fn any_bytes_survive_as_a_name(bytes in proptest::collection::vec(prop_oneof![any::<u8>(), Just(0xf4), Just(0x8f), Just(0xb8)], 1..12)) {
        let held = name::from_bytes(&bytes);
        prop_assert_eq!(name::to_bytes(&held), bytes);
        let pair = format!("{} {}", name::quoted("a", &held), name::quoted("b", &held));
        prop_assert_eq!(name::from_pair(pair.as_bytes()), Some(held));
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn git_applies_a_diff_to_the_same_result(old in trees(), new in trees()) {
        prop_assume!(old != new);
        prop_assert_eq!(applied_by_git(&old, &diff(&old, &new)), new);
    }
}

#[test]
fn large_files_are_written_and_deleted_as_git_expects() {
    let old = Tree::from_iter([("rows.csv", Entry::file("1,2\n".repeat(300_000)))]);
    let new = Tree::from_iter([("image", Entry::file([0, 255, 7].repeat(50_000)))]);
    let patch = diff(&old, &new);
    assert!(patch.len() < 200_000);
    assert_eq!(applied_by_git(&old, &patch), new);
    assert_eq!(apply(&old, &patch), Ok(new));
}

#[test]
fn a_path_that_leaves_the_tree_is_refused() {
    for path in ["../x", "/etc/x", "a/../../x", ".git/config", "a/.GIT/hooks/x"] {
        let patch = format!("diff --git a/{path} b/{path}\nnew file mode 100644\n");
        assert!(apply(&Tree::default(), patch.as_bytes()).is_err(), "{path}");
    }
}

#[test]
fn a_file_below_a_link_is_refused() {
    let new = Tree::from_iter([("out", link("/tmp")), ("out/x", Entry::file("x"))]);
    let error = apply(&Tree::default(), &diff(&Tree::default(), &new)).unwrap_err();
    assert!(error.message.contains("below a file or a link"));
}

#[test]
fn changes_count_added_lines_and_new_files() {
    let old = Tree::from_iter([
        ("edited", Entry::file("a\nb\n")),
        ("gone", Entry::file("x\n")),
        ("swapped", link("gone")),
    ]);
    let new = Tree::from_iter([
        ("edited", Entry::file("a\n++ c\nd")),
        ("image", Entry::file("\0\n\n")),
        ("link", link("edited")),
        ("swapped", Entry::file("x\n")),
    ]);
    let changes = changes(&diff(&old, &new)).unwrap();
    let counts: Vec<_> = changes
        .iter()
        .map(|change| (change.path.as_str(), change.created, change.lines_added))
        .collect();
    assert_eq!(
        counts,
        [
            ("edited", false, 2),
            ("gone", false, 0),
            ("image", true, 0),
            ("link", true, 0),
            ("swapped", false, 1)
        ]
    );
}
