use super::*;
use crate::base::files::Entry;
use crate::format::task::Task;

fn graded_in(sandbox: &Sandbox, task: &[(&str, &str)], work: &[(&str, Entry)]) -> Grading {
    let prepared = Prepared::new(&Task::example(task), sandbox).unwrap();
    let baseline = prepared.baseline().unwrap();
    let own = baseline.iter().map(|(path, entry)| (path, entry.clone()));
    let patch = patch::diff(&baseline, &own.chain(work.iter().cloned()).collect());
    grade(&prepared, Work { patch: &patch, reply: "my reply", ..Work::default() }).unwrap()
}

fn result_of(script: &str) -> Result<Grade, String> {
    graded_in(&Sandbox::none(), &[("tests/test.sh", script)], &[]).result
}

fn sandboxes() -> impl Iterator<Item = Sandbox> {
    let native = crate::format::log::SandboxKind::NATIVE
        .iter()
        .filter_map(|kind| Sandbox::of_kind(*kind, &[]).ok());
    native.chain([Sandbox::none()])
}

#[test]
fn a_grader_gets_the_work_and_its_variables_in_every_sandbox() {
    let script = r#"set -ex
        test "$(cat a)$(cat "$SUGARPILL_BASELINE/a")$(cat "$SUGARPILL_TESTS/b")$MODE" = newoldhiddenstrict
        test "$(cat "$SUGARPILL_REPLY")" = "my reply"
        grep -q '^+new' "$SUGARPILL_PATCH"
        echo '{"checks": {"one": true}, "metrics": {"size": 1.5, "unmeasured": null}}' > "$SUGARPILL_RESULT""#;
    let task = [
        ("tests/test.sh", script),
        ("tests/b", "hidden"),
        ("environment/a", "old"),
        ("task.toml", "verifier.env.MODE = 'strict'"),
    ];
    for sandbox in sandboxes() {
        let grading = graded_in(&sandbox, &task, &[("a", Entry::file("new"))]);
        let expected = Grade {
            pass: true,
            checks: [("one".into(), true)].into(),
            metrics: [("size".into(), 1.5)].into(),
        };
        assert_eq!(grading.result, Ok(expected), "{}: {}", sandbox.kind(), grading.output);
    }
}

#[test]
fn a_pass_is_exit_0_with_no_pass_false() {
    for (pass, code, expected) in
        [(true, 0, true), (false, 0, false), (true, 1, false), (false, 127, false)]
    {
        let result =
            result_of(&format!(r#"echo '{{"pass": {pass}}}' > "$SUGARPILL_RESULT"; exit {code}"#));
        assert_eq!(result.map(|grade| grade.pass), Ok(expected));
    }
}

#[test]
fn scripts_run_however_they_were_saved() {
    for script in [
        "#!/bin/sh\r\n\"$SUGARPILL_TESTS/more.sh\"\r\n",
        "\u{feff}#!/usr/bin/env sh\ntrue\n",
        "true\r\nexit 0\r\n",
    ] {
        let task = [("tests/test.sh", script), ("tests/more.sh", "#!/bin/sh\r\nexit 0\r\n")];
        assert!(graded_in(&Sandbox::none(), &task, &[]).result.unwrap().pass, "{script:?}");
    }
}

#[test]
fn a_failing_grade_is_not_tried_again() {
    assert_eq!(
        graded_in(&Sandbox::none(), &[("tests/test.sh", "echo once; exit 1")], &[]).output,
        "once\n"
    );
}

#[test]
fn an_online_graders_failure_stands_only_if_the_reference_passes() {
    let passed = |grader: &str, work: &str| {
        let task = [
            ("tests/test.sh", grader),
            ("solution/solve.sh", "echo right > answer"),
            ("task.toml", "verifier.network_mode = 'public'"),
        ];
        let grading = graded_in(&Sandbox::none(), &task, &[("answer", Entry::file(work))]);
        grading.result.ok().map(|grade| grade.pass)
    };
    assert_eq!(passed("grep right answer", "wrong"), Some(false));
    assert_eq!(passed("exit 1", "right"), None);

    for work in ["right", "wrong"] {
        let folder = tempfile::tempdir().unwrap();
        let down_once = format!(
            "mkdir {}/tried && echo 'HTTP Error 503' && exit 1; grep right answer",
            folder.path().display()
        );
        assert_eq!(passed(&down_once, work), Some(work == "right"));
    }
}

#[test]
fn work_that_hangs_the_grader_has_failed() {
    let task = [
        ("tests/test.sh", r#"sh ./program; echo '{"checks": {"ends": true}}' > $SUGARPILL_RESULT"#),
        ("solution/solve.sh", "echo true > program"),
        ("task.toml", "verifier.timeout_sec = 1"),
    ];
    let grading = graded_in(&Sandbox::none(), &task, &[("program", Entry::file("sleep 60"))]);
    assert_eq!(
        grading.result,
        Ok(Grade { checks: [("ends".into(), false)].into(), ..Grade::default() })
    );
    assert_eq!(grading.output.matches("ran past its limit of 1 s").count(), 3);
}

#[test]
fn a_grader_that_cannot_finish_on_the_reference_either_leaves_the_run_ungraded() {
    for script in [
        "no-such-program",
        "#!/no/such/shell",
        "kill -9 $$",
        "exit 75",
        "echo nonsense > $SUGARPILL_RESULT",
        "mkfifo $SUGARPILL_RESULT",
        "ln -s $0 $SUGARPILL_RESULT",
    ] {
        let task = [("tests/test.sh", script), ("solution/solve.sh", "true")];
        assert!(graded_in(&Sandbox::none(), &task, &[]).result.is_err(), "{script}");
    }
}

#[test]
fn a_link_to_the_expected_answer_does_not_pass() {
    let task =
        [("tests/test.sh", "cmp answer $SUGARPILL_TESTS/expected"), ("tests/expected", "42")];
    let link = Entry { mode: Mode::Link, ..Entry::file("/tests/expected") };
    for sandbox in sandboxes() {
        let grading = graded_in(&sandbox, &task, &[("answer", link.clone())]);
        assert!(!grading.result.unwrap().pass && grading.output.contains("is left out"));
    }
}

#[test]
fn a_patch_cannot_write_through_a_link_that_setup_installed() {
    let outside = tempfile::tempdir().unwrap();
    let setup = format!("mkdir node_modules; ln -s {} node_modules/out", outside.path().display());
    graded_in(
        &Sandbox::none(),
        &[("setup.sh", &setup)],
        &[("node_modules/out/file", Entry::file("x"))],
    );
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);
}

#[test]
fn harbors_grader_is_judged_by_its_reward_alone_and_only_under_bubblewrap() {
    let cases = [
        ("echo 1 > /logs/verifier/reward.txt; exit 3", Some(true)),
        ("echo 0.5 > /logs/verifier/reward.txt; exit 0", Some(false)),
        (
            r#"cd /logs/verifier; echo 0 > reward.txt; echo '{"reward": 1, "style": 0.5}' > reward.json"#,
            Some(true),
        ),
        (
            "test -f /tests/test.sh -a $PWD = /root && echo 1 > /logs/verifier/reward.txt",
            Some(true),
        ),
        ("echo nan > /logs/verifier/reward.txt", None),
        ("ls /logs/verifier", None),
    ];
    for sandbox in sandboxes() {
        for (script, expected) in cases {
            let grading = graded_in(
                &sandbox,
                &[("tests/test.sh", script), ("task.toml", "environment.workdir = '/root'")],
                &[],
            );
            assert_eq!(
                grading.result.ok().map(|grade| grade.pass),
                expected.filter(|_| sandbox.remaps()),
                "{script}"
            );
        }
    }
}
