//! Finding a task's hidden files in an arm, as when a suite lies in the skill's folder.

use super::{SHORT_GRADER, marks, plain};
use crate::base::files::{Entry, Tree};
use crate::format::task::{CONFIG, GRADER, SOLUTION, SOLVER, TESTS, Task};

/// The first file of an arm that hands the agent this task's grader, reference, assertions or canary.
///
/// A skill may quote what a test checks, or bundle a script that the tests use too. So only text
/// that must have come from the task counts.
pub fn hidden_file_in<'a>(arm: &'a Tree, task: &Task) -> Option<&'a str> {
    let whole = |entry: Option<&Entry>| entry.and_then(Entry::decoded).map(|text| plain(&text));
    let (grader, solver) = (whole(task.tests.get(GRADER)), whole(task.solution.get(SOLVER)));
    let canaries = marks::canaries(task);
    let is_hidden = |path: &str, text: &str| {
        let is_named = |name: &str| path == name || path.ends_with(&format!("/{name}"));
        let words = plain(text);
        let is_copy = |hidden: &Option<String>| hidden.as_ref() == Some(&words);
        // A short script, such as `make test`, is a copy only if it has the grader's name too.
        let is_telling = is_named(&format!("{TESTS}/{GRADER}")) || text.len() >= SHORT_GRADER;
        (is_telling && is_copy(&grader))
            || (is_named(&format!("{SOLUTION}/{SOLVER}")) && is_copy(&solver))
            || (is_named(CONFIG) && task.assertions.iter().any(|own| text.contains(own)))
            || canaries.iter().any(|canary| text.contains(canary))
    };
    let mut files = arm.iter();
    files
        .find(|(path, entry)| entry.decoded().is_some_and(|text| is_hidden(path, &text)))
        .map(|(path, _)| path)
}
