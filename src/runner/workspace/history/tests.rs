use crate::base::files::Tree;
use crate::format::patch;
use crate::runner::redact::Redactor;
use crate::runner::workspace::tests::{RULES, prepared, shell, tree};
use crate::runner::workspace::{Prepared, Workspace};

const LOOK: &str = "git fsck --no-dangling 2>&1; git symbolic-ref -q HEAD || :; git status --short; git \
    for-each-ref; git log --format='%H %s' --name-status";
const START: &[(&str, &str)] = &[("environment/a", "a\n"), ("environment/b/c", "c\n")];

/// Runs `line` as an agent, and `look` as its grader, on a task that may have been set up anew.
fn graded(task: [&Prepared; 2], arm: &[(&str, &str)], line: &str, look: &str) -> (String, String) {
    let workspace = Workspace::create(task[0], &tree(arm)).unwrap();
    let printed = shell(&workspace, line);
    let left = workspace.finish(&Redactor::new(&["hunter2-hunter2".into()])).unwrap().unwrap();
    assert!(!String::from_utf8_lossy(&left.git).contains("hunter2"));
    let files: Tree = patch::apply(&task[1].baseline().unwrap(), &left.changes.patch).unwrap();
    let copy =
        Workspace::to_grade(task[1], &files, &left.git, &Default::default()).unwrap().unwrap();
    (printed, shell(&copy, look))
}

#[test]
fn the_grader_finds_the_repository_as_the_agent_left_it() {
    let prepared = prepared(START);
    for line in [
        "echo new > a",
        "echo new > a; git add a; echo newer > a; git rm -qr b",
        "echo 1 > a; git commit -qam One; echo 2 > a; git commit -qam Two; git tag v1; git tag -am Release v2 HEAD~",
        "git checkout -qb x/y; git rm -qr b; printf '\\0\\377' > b; git add b; git commit -qm Swap; rm b",
        "git checkout -qb side; ln -s a link; chmod +x a; git add .; git commit -qm Side; git checkout -q main; \
         git merge -q --no-ff -m Merge side; git branch -qD side; git gc -q",
        "git commit -q --amend -m Rewritten; git checkout -q --detach; git branch -qD main",
    ] {
        let (agents, graders) = graded([&prepared; 2], &[], &format!("{line}; {LOOK}"), LOOK);
        assert_eq!(graders, agents, "{line}");
    }
}

#[test]
fn a_commit_reaches_the_grader_without_the_arm_or_a_secret() {
    let prepared = prepared(START);
    let line =
        "echo hunter2-hunter2 > a; git add -Af; git commit -qm 'Use hunter2-hunter2'; echo b > a";
    let look = "git log -p --format=%s; git status --short; git cat-file --batch-all-objects --batch | \
        grep -ac OKAPI || :";
    let arms = [&[], RULES, &[(".agents/skills/x/SKILL.md", "OKAPI")]];
    let seen = arms.map(|arm| graded([&prepared; 2], arm, line, look).1);
    assert!(seen[0].starts_with("Use [REDACTED]") && seen[0].ends_with(" M a\n0\n"), "{seen:?}");
    assert!(seen.iter().all(|each| *each == seen[0]), "{seen:?}");
}

#[test]
fn commits_are_replayed_on_a_repository_that_setup_makes_with_other_ids() {
    let at = |day: u32| {
        let setup = format!(
            "git init -qb main; git config user.name A; git config user.email a@b\n\
             GIT_COMMITTER_DATE=2020-01-0{day}T00:00:00Z git commit -q --allow-empty -m Own; git tag v1"
        );
        prepared(&[("setup.sh", &setup)])
    };
    let line = "git commit -q --allow-empty -m Mine; git tag v2";
    let (_, seen) =
        graded([&at(1), &at(2)], &[], line, "git log --format='%s %D'; git rev-list --all --count");
    assert_eq!(seen, "Mine HEAD -> main, tag: v2\nOwn tag: v1\n2\n");
}

#[test]
fn a_ruined_repository_is_an_empty_one_and_no_other_is_read_in_its_place() {
    let (prepared, other) = (prepared(START), prepared(&[("environment/hidden", "answer")]));
    let other = Workspace::create(&other, &Tree::default()).unwrap();
    let other = other.path().display();
    for line in [
        "rm -rf .git".to_owned(),
        format!("rm -rf .git; ln -s {other}/.git .git"),
        format!("rm -rf .git/objects .git/refs; ln -s {other}/.git/objects {other}/.git/refs .git"),
    ] {
        let (_, seen) = graded([&prepared; 2], &[], &line, "git for-each-ref; git status --short");
        assert_eq!(seen, "?? a\n?? b/\n", "{line}");
    }
}
