//! A task's hidden files among those that an arm installs, as when a suite lies in the skill's folder.

use super::{SHORT_GRADER, marks, plain};
use crate::base::files::{Entry, Tree};
use crate::format::task::{CONFIG, GRADER, SOLUTION, SOLVER, TESTS, Task};

/// The first file of an arm that hands the agent this task's grader, reference, assertions or canary.
///
/// A skill may rightly quote what a test checks, or bundle a script that the tests use too, so only
/// what can be nothing but the task's own counts.
pub fn hidden_file_in<'a>(arm: &'a Tree, task: &Task) -> Option<&'a str> {
    let whole = |entry: Option<&Entry>| entry.and_then(Entry::text).map(plain);
    let (grader, solver) = (whole(task.tests.get(GRADER)), whole(task.solution.get(SOLVER)));
    let canaries = marks::canaries(task);
    let is_hidden = |path: &str, text: &str| {
        let is_named = |name: &str| path == name || path.ends_with(&format!("/{name}"));
        let is_copy = |hidden: &Option<String>| {
            hidden.as_ref().is_some_and(|hidden| words(text).eq(hidden.split(' ')))
        };
        // `make test` alone is a script that anyone may have.
        let is_telling = is_named(&format!("{TESTS}/{GRADER}")) || text.len() >= SHORT_GRADER;
        (is_telling && is_copy(&grader))
            || (is_named(&format!("{SOLUTION}/{SOLVER}")) && is_copy(&solver))
            || (is_named(CONFIG) && task.assertions.iter().any(|own| text.contains(own)))
            || canaries.iter().any(|canary| text.contains(canary))
    };
    let mut files = arm.iter();
    files
        .find(|(path, entry)| entry.text().is_some_and(|text| is_hidden(path, text)))
        .map(|(path, _)| path)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').split_whitespace()
}
