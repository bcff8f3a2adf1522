//! The grader that all tasks of a mined suite share. It needs only sh, awk and git.

use regex::Regex;

use super::paths;
use super::task_files::script;
use crate::base::files::{Entry, Tree};
use crate::base::text::shell_word;

const GLOBS_ON_A_LINE: usize = 4;

/// The files of a grader that runs the tests with this shell line.
pub fn files(test: &str) -> Tree {
    let tests = || paths::test_globs();
    let scripts = test.split_whitespace().filter(|word| word.ends_with(".sh"));
    let scripts = scripts.map(|word| word.trim_start_matches("./").to_owned());
    let hidden = tests().chain(paths::runner_globs()).chain(scripts);
    let grader = include_str!("test.sh")
        .replace("@ALL_BUT_TESTS@", &options("exclude", tests()))
        .replace("@TESTS_AND_THEIR_SETTINGS@", &options("include", hidden))
        .replace("@COMMAND@", &shell_word(&naming_its_tests(test)));
    Tree::from_iter([
        ("tests/test.sh", script(grader)),
        ("tests/compare.awk", Entry::file(include_str!("compare.awk"))),
        ("tests/junit.awk", Entry::file(include_str!("junit.awk"))),
        ("tests/output.awk", Entry::file(include_str!("output.awk"))),
        ("tests/jest.cjs", Entry::file(include_str!("jest.cjs"))),
        ("tests/named_unittest.py", Entry::file(include_str!("named_unittest.py"))),
    ])
}

fn options(name: &str, globs: impl Iterator<Item = String>) -> String {
    let words: Vec<String> = globs.map(|glob| shell_word(&format!("--{name}={glob}"))).collect();
    words
        .chunks(GLOBS_ON_A_LINE)
        .map(|line| format!("\\\n        {}", line.join(" ")))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Makes the runners that no variable reaches name every test. test.sh sets variables for the others.
fn naming_its_tests(line: &str) -> String {
    let changes = [
        (r"\bgo test\b", "go test -json"),
        (r"\b(cargo( \+\S+)? test\b[^;&|]*?) (-q|--quiet)\b", "$1"),
        (r"\b(cargo( \+\S+)? test\b[^;&|]*?) --no-fail-fast\b", "$1"),
        (r"\bcargo( \+\S+)? test\b", "$0 --no-fail-fast"),
        (r" -m ?unittest\b", r#" "$$SUGARPILL_TESTS/named_unittest.py""#),
    ];
    changes.iter().fold(line.to_owned(), |line, (pattern, replacement)| {
        Regex::new(pattern).expect("a valid pattern").replace_all(&line, *replacement).into_owned()
    })
}

#[cfg(test)]
mod tests;
