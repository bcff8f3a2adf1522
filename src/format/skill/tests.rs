use super::*;

fn skill(text: &str) -> Skill {
    Skill::from_tree(Tree::from_iter([(MAIN_FILE, Entry::file(text))]), "folder").unwrap()
}

#[test]
fn a_description_is_read_however_it_departs_from_yaml() {
    for (header, syntax, description) in [
        ("description: >-\n  Use for\n  notes.", Syntax::Valid, "Use for notes."),
        ("description: Use for: notes", Syntax::UnquotedColon, "Use for: notes"),
        ("description: \"Use for notes", Syntax::Invalid, "\"Use for notes"),
    ] {
        let read = skill(
            &format!("\u{feff}---\nname: notes\n{header}\n---\nBody\n").replace('\n', "\r\n"),
        );
        assert_eq!((read.frontmatter().syntax, read.description()), (syntax, Some(description)));
        assert_eq!(
            (read.name(), read.body(), read.frontmatter().has_bom),
            ("notes", "Body\n", true)
        );
    }
}

#[test]
fn a_name_is_always_safe_as_a_folder() {
    assert_eq!(skill("---\nname: ../../Up There\n---\n").name(), "up-there");
    assert_eq!(skill("---\nname: ..\n---\n").name(), "folder");
    assert_eq!(skill("No frontmatter").name(), "folder");
}

#[test]
fn links_become_copies_and_a_circle_is_refused() {
    let link = |target: &str| Entry { mode: Mode::Link, ..Entry::file(target) };
    let mut files = Tree::from_iter([
        ("docs/a.md", Entry::file("Body")),
        (MAIN_FILE, link("docs/a.md")),
        ("more", link("docs")),
    ]);
    let read = Skill::from_tree(files.clone(), "linked").unwrap();
    assert_eq!((read.body(), read.files().get("more/a.md")), ("Body", Some(&Entry::file("Body"))));
    files.insert("docs/again", link("."));
    assert!(Skill::from_tree(files, "linked").unwrap_err().message.contains("circle"));
}

#[test]
fn evals_and_excluded_paths_are_not_installed() {
    let files = [MAIN_FILE, "evals/a.json", "notes/b.md", "c.png", "d.txt"]
        .map(|path| (path, Entry::file("")));
    let (_, left_out) = Skill::from_tree(Tree::from_iter(files), "a")
        .unwrap()
        .installed(&["notes/".into(), "*.png".into()])
        .unwrap();
    assert_eq!(left_out, ["c.png", "evals/a.json", "notes/b.md"]);
}

#[test]
fn a_renamed_and_padded_skill_resembles_its_original() {
    let original =
        skill("Write the failing test first, then make the smallest change that passes it.");
    assert!(original.resembles(&skill(&format!(
        "---\nname: new\n---\n{} Then rest, and look out of the window for a while.",
        original.body()
    ))));
    assert!(!original.resembles(&skill("Write release notes with the breaking changes first.")));
}
