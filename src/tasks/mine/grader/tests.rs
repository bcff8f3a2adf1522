use std::fs;
use std::process::Command;

use super::naming_its_tests;

/// What an awk program prints of these files, and whether it succeeds.
fn awk(program: &str, status: i32, files: &[&str]) -> (String, bool) {
    let folder = tempfile::tempdir().unwrap();
    let mut awk = Command::new("awk");
    awk.args(["-v", &format!("status={status}"), program]);
    for (index, text) in files.iter().enumerate() {
        let path = folder.path().join(index.to_string());
        fs::write(&path, text).unwrap();
        awk.arg(path);
    }
    let ended = awk.output().unwrap();
    (String::from_utf8(ended.stdout).unwrap(), ended.status.success())
}

fn names(output: &str) -> String {
    awk(include_str!("output.awk"), 0, &[output]).0
}

#[test]
fn runners_that_no_variable_reaches_get_their_flags() {
    for (line, expected) in [
        ("go test $(go list ./...)", "go test -json $(go list ./...)"),
        ("cargo test -q --no-fail-fast --lib", "cargo test --no-fail-fast --lib"),
        ("cargo test && grep -q a b", "cargo test --no-fail-fast && grep -q a b"),
        ("python3 -m unittest -v", r#"python3 "$SUGARPILL_TESTS/named_unittest.py" -v"#),
    ] {
        assert_eq!(naming_its_tests(line), expected);
    }
}

#[test]
fn junit_names_are_whole_and_a_failed_subtest_fails_its_test() {
    let report = r#"<testsuite name="pytest"><testcase classname="t" name="row[a - &lt;b&gt;]" time="0" />
        <testcase classname="t" name="parts"><failure message="x">1 &lt; 0</failure></testcase>
        <testcase classname="t" name="later"><skipped type="pytest.xfail" /></testcase>
        <testcase classname="t" name="last" /></testsuite>"#;
    assert_eq!(
        awk(include_str!("junit.awk"), 0, &[report]).0,
        "pass t::row[a - <b>]\nfail t::parts\npass t::last\n"
    );
}

#[test]
fn go_names_have_their_package() {
    let output = r#"{"Time":"1","Action":"output","Package":"m/a","Output":"{\"Action\":\"pass\"}"}
{"Time":"1","Action":"pass","Package":"m/a","Test":"TestX/\"q\"","Elapsed":0}
{"Time":"1","Action":"fail","Package":"m/b","Test":"TestX","Elapsed":0}
{"Time":"1","Action":"fail","Package":"m/b","Elapsed":0}
{"Time":"1","Action":"fail","Package":"m/c","Elapsed":0,"FailedBuild":"m/c"}"#;
    assert_eq!(names(output), "pass m/a TestX/\\\"q\\\"\nfail m/b TestX\nfail m/c\n");
}

#[test]
fn cargo_names_have_their_target_and_no_line_number() {
    let output = "     Running unittests src/lib.rs (target/debug/deps/demo-0a1b)
test loud ... noise
ok
test slow ... ignored
test bad ... FAILED
failures:
test printed ... ok
test result: FAILED. 1 passed
   Doc-tests demo
test src/lib.rs - f (line 3) ... ok";
    assert_eq!(
        names(output),
        "pass demo src/lib.rs loud\nfail demo src/lib.rs bad\npass demo doc src/lib.rs - f\n"
    );
}

#[test]
fn tap_names_have_their_parents() {
    let node = "TAP version 13\n# printed\n# Subtest: cart\n    # Subtest: adds\n    not ok 1 - adds
      ---\n      error: |-\n        ok 3 - quoted\n      ...\n    ok 2 - later # SKIP\nnot ok 1 - cart";
    assert_eq!(names(node), "fail cart > adds\nfail cart\n");
    assert_eq!(names("TAP version 13\n# parses\nok 1 is equal"), "pass parses > is equal\n");
}

#[test]
fn each_test_that_the_real_fix_passed_must_pass_by_name() {
    let expected = "status 1\npass a\npass a\npass b\nfail old\nflaky pager\n";
    for (results, status, passes) in [
        ("pass a\npass b\npass a\nfail old\n", 1, true),
        ("pass a\npass b\npass a\npass old\n", 0, true),
        ("pass a\npass b\npass a\nfail pager[cat]\n", 1, true),
        ("pass a\npass b\npass mine\npass more\n", 0, false),
        ("pass a\npass b\npass a\nfail new\n", 1, false),
        ("pass a\npass b\npass a\n", 2, false),
        ("", 0, false),
    ] {
        let compared = awk(include_str!("compare.awk"), status, &[expected, results]);
        assert_eq!(compared.1, passes, "{results}{}", compared.0);
    }
}
