use std::process::Command;

use super::*;
use crate::format::task::Task;

pub const RULES: &[(&str, &str)] = &[("AGENTS.md", "Sign with OKAPI.\nAlways.\n")];

pub fn prepared(files: &[(&str, &str)]) -> Prepared {
    Prepared::new(&Task::example(files), &Sandbox::none()).unwrap()
}

pub fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(path, text)| (*path, Entry::file(text))).collect()
}

pub fn shell(workspace: &Workspace, line: &str) -> String {
    let mut shell = Command::new("sh");
    let done = shell
        .args(["-ec", line])
        .current_dir(workspace.path())
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .output()
        .unwrap();
    assert!(done.status.success(), "{done:?}");
    String::from_utf8_lossy(&done.stdout).into_owned()
}

fn changes(prepared: &Prepared, arm: &[(&str, &str)], line: &str) -> Option<Changes> {
    let workspace = Workspace::create(prepared, &tree(arm)).unwrap();
    shell(&workspace, line);
    let (changes, path) = (
        workspace.changes(&Redactor::new(&["hunter2-hunter2".into()])).unwrap(),
        workspace.path().to_owned(),
    );
    drop(workspace);
    assert!(!path.parent().unwrap().exists(), "the workspace is removed");
    changes
}

/// The files that the grader would get.
fn graded(task: &[(&str, &str)], arm: &[(&str, &str)], line: &str) -> Tree {
    let prepared = prepared(task);
    patch::apply(&prepared.baseline().unwrap(), &changes(&prepared, arm, line).unwrap().patch)
        .unwrap()
}

#[test]
fn git_sees_the_same_clean_commit_in_every_arm() {
    let prepared =
        prepared(&[("environment/AGENTS.md", "Use tabs.\n"), ("environment/src/a.txt", "a\n")]);
    let look = "git fsck 2>&1; git status --short; git log --format='%H %s'; echo b > src/a.txt; git diff --name-only";
    let seen = [&[], RULES, &[(".agents/skills/x/SKILL.md", "x")]]
        .map(|arm| shell(&Workspace::create(&prepared, &tree(arm)).unwrap(), look));
    assert!(
        seen[0].ends_with(" Initial commit\nsrc/a.txt\n") && seen[0].lines().count() == 2,
        "{seen:?}"
    );
    assert!(seen.iter().all(|each| *each == seen[0]), "{seen:?}");
}

#[test]
fn a_repository_that_setup_made_is_kept() {
    let prepared = prepared(&[(
        "setup.sh",
        "git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m Own",
    )]);
    assert_eq!(
        shell(
            &Workspace::create(&prepared, &tree(RULES)).unwrap(),
            "git status --short; git log --format=%s"
        ),
        "Own\n"
    );
}

#[test]
fn the_arms_files_are_never_work() {
    let arm = [RULES[0], (".agents/skills/x/SKILL.md", "x")];
    for line in [
        "true",
        "rm -r AGENTS.md .agents",
        "cd .agents/skills/x; echo y > SKILL.md; echo y > out",
        "echo Sign with OKAPI. Always. > AGENTS.md",
    ] {
        assert_eq!(graded(&[], &arm, line), Tree::default(), "{line}");
    }
}

#[test]
fn an_edit_to_a_shared_rules_file_is_kept_without_the_arms_text() {
    let task = [("environment/AGENTS.md", "Use tabs.\n")];
    let after = |line| graded(&task, RULES, line);
    assert_eq!(
        after("grep -q tabs AGENTS.md; grep -q OKAPI AGENTS.md"),
        tree(&[("AGENTS.md", "Use tabs.\n")])
    );
    assert_eq!(after("echo More. >> AGENTS.md"), tree(&[("AGENTS.md", "Use tabs.\nMore.\n")]));
    assert_eq!(
        after("sed s/tabs/spaces/ AGENTS.md > x; mv x AGENTS.md"),
        tree(&[("AGENTS.md", "Use spaces.\n")])
    );
}

#[test]
fn an_arm_is_installed_through_the_tasks_own_links() {
    let prepared = prepared(&[("setup.sh", "echo Own. > CLAUDE.md; ln -s CLAUDE.md AGENTS.md")]);
    assert_eq!(
        changes(&prepared, RULES, "grep -q Own AGENTS.md; grep -q OKAPI AGENTS.md"),
        Some(Changes::default())
    );
}

#[test]
fn ignored_files_are_kept_and_named_by_the_starting_ignore_files() {
    let prepared = prepared(&[
        ("environment/.gitignore", "*.log\r\nout/\r\n"),
        ("environment/a/.gitignore", "!keep.log\n"),
    ]);
    let line = "mkdir out; for f in x.log a/keep.log a/y.log out/z code; do echo 1 > $f; done; echo code > .gitignore";
    assert_eq!(changes(&prepared, &[], line).unwrap().ignored, ["a/y.log", "out/z", "x.log"]);
}

#[test]
fn dependency_and_build_folders_are_not_work_but_folders_named_like_them_are() {
    let line = "for d in node_modules env target build dist; do mkdir $d; echo 1 > $d/f; done; touch env/pyvenv.cfg";
    let task = [
        ("environment/Cargo.toml", ""),
        ("environment/package.json", ""),
        ("task.toml", "[metadata]\nkeep_folders = ['dist/']"),
    ];
    let files = graded(&task, &[], line);
    assert_eq!(
        files.iter().map(|(path, _)| path).collect::<Vec<_>>(),
        ["Cargo.toml", "build/f", "dist/f", "package.json"]
    );
}

#[test]
fn each_workspace_has_its_own_copy_of_what_setup_installed() {
    let prepared = prepared(&[(
        "setup.sh",
        "mkdir .venv empty; echo \"$PWD\" > .venv/home; echo made > data",
    )]);
    for _ in 0..2 {
        let line = "test -d empty; test -f data; test \"$(cat .venv/home)\" -ef .; echo spoilt > .venv/home";
        assert_eq!(changes(&prepared, &[], line), Some(Changes::default()));
    }
}

#[test]
fn a_failing_setup_is_reported_with_its_output() {
    let error = Prepared::new(
        &Task::example(&[("setup.sh", "echo no such package >&2; exit 4")]),
        &Sandbox::none(),
    )
    .err()
    .unwrap();
    assert_eq!(error.message, "setup.sh exited with 4\n  | no such package");
}

#[test]
fn links_are_recorded_and_never_followed() {
    let outside = tempfile::tempdir().unwrap();
    std::fs::write(outside.path().join("private"), "private words").unwrap();
    let outside = outside.path().display();
    let files = graded(
        &[("environment/a/b", "b")],
        &[],
        &format!(
            "ln -s {outside}/private file; ln -s {outside} folder; ln -s \"$(pwd -P)/file\" a/own"
        ),
    );
    assert!(files.iter().all(|(path, entry)| path == "a/b" || entry.mode == Mode::Link));
    assert_eq!(&*files.get("a/own").unwrap().bytes, b"../file");
    let replaced = format!("here=$PWD; cd /; rm -r \"$here\"; ln -s {outside} \"$here\"");
    assert_eq!(graded(&[("environment/a", "a")], &[], &replaced), Tree::default());
}

#[test]
fn pipes_locked_files_and_a_ruined_git_folder_do_no_harm() {
    let line = "mkfifo pipe; rm -r .git; mkfifo .git; mkdir locked; echo 1 > locked/file; chmod 0 locked/file locked .";
    assert_eq!(graded(&[], &[], line), tree(&[("locked/file", "1\n")]));
}

#[test]
fn huge_or_bottomless_work_is_past_the_limit() {
    let deep = "n=$(printf %0200d 0); for i in $(seq 40); do mkdir up; mv $n up 2>/dev/null || :; mv up $n; done";
    for line in ["dd if=/dev/zero of=big bs=1 count=1 seek=8000000000", deep] {
        assert_eq!(changes(&prepared(&[]), &[], line), None, "{line}");
    }
}

#[test]
fn secrets_are_redacted_in_text_binary_files_and_names() {
    let files = graded(
        &[],
        &[],
        r"printf 'hunter2-hunter2\n' > text; printf '\0hunter2-hunter2' > binary; : > hunter2-hunter2",
    );
    assert_eq!(files.len(), 3);
    assert!(files.iter().all(|(path, entry)| {
        !format!("{path}{}", String::from_utf8_lossy(&entry.bytes)).contains("hunter2")
    }));
}

#[test]
fn a_reused_folder_holds_nothing_of_the_run_before() {
    let names: Vec<String> =
        (0..60).map(|number| format!("environment/{}/{number}", number % 6)).collect();
    let prepared =
        prepared(&names.iter().map(|name| (name.as_str(), "same\n")).collect::<Vec<_>>());
    let look = "ls -lAR | grep -v ^total | cut -c1-10; find . -type f | sort | xargs cksum; find [0-5] -type f -newer 5/5";
    let first = Workspace::create(&prepared, &tree(&[])).unwrap();
    let fresh = shell(&first, look);
    drop(first);
    let spoil = "cp -p 0/0 old; echo edit > 0/0; touch -r old 0/0; chmod 600 0/6; touch 0/12; ln 0/18 twin; rm -r 1; \
                 ln -s 2 1; chmod 0 3; mkdir -p 4/new/deep; git tag mine";
    for line in ["true", spoil, "chmod 0 ."] {
        shell(&Workspace::create(&prepared, &tree(RULES)).unwrap(), line);
        assert_eq!(
            shell(&Workspace::create(&prepared, &tree(&[])).unwrap(), look),
            fresh,
            "{line}"
        );
    }
}
