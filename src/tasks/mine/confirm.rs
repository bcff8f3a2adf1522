//! Runs a commit's tests before and after its fix, in the sandbox, to see whether it makes a task.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use super::fix::Fix;
use super::task_files::{Destination, EXPECTED, HIDDEN_TESTS};
use super::{Goal, LeftOut, Reason};
use crate::base::files::{Entry, Tree};
use crate::base::text::count;
use crate::error::Result;
use crate::format::log::Grading;
use crate::runner::grade::{Work, grade_once, solve};
use crate::runner::sandbox::Sandbox;
use crate::runner::workspace::{Prepared, last_words};
use crate::tasks::check;

/// What starts each line that the grader prints of a task that is only being measured.
const MARK: &str = "sugarpill-test: ";

/// How one run of the repository's tests went. Only some runners name their tests.
#[derive(Clone, Default)]
struct Measured {
    status: i32,
    passed: Vec<String>,
    failed: BTreeSet<String>,
    output: String,
}

impl Measured {
    /// The error says why the tests did not run to their end.
    fn of(grading: Grading) -> Result<Self, String> {
        let mut measured = Self::default();
        for line in grading.output.lines() {
            match line.strip_prefix(MARK).and_then(|result| result.split_once(' ')) {
                Some(("pass", name)) => measured.passed.push(name.to_owned()),
                Some(("fail", name)) => drop(measured.failed.insert(name.to_owned())),
                Some(("status", code)) => measured.status = code.parse().unwrap_or(1),
                _ => measured.output += &format!("{line}\n"),
            }
        }
        grading.result.map_err(|cause| cause + &last_words(&measured.output))?;
        Ok(measured)
    }

    /// The result as the grader will see it, for which a flaky test always passes.
    fn excusing(&self, flaky: &BTreeSet<String>) -> Self {
        let mut excused = self.clone();
        excused.passed.extend(excused.failed.extract_if(.., |name| flaky.contains(bare(name))));
        if excused.failed.is_empty() && !self.failed.is_empty() {
            excused.status = 0;
        }
        excused
    }

    /// Old commits often have a few tests that today's tools break, which the task then excuses.
    fn is_usable(&self) -> bool {
        self.status == 0 || (!self.failed.is_empty() && self.failed.len() * 10 <= self.passed.len())
    }

    fn is_worse_than(&self, other: &Self) -> bool {
        self.status != 0 && (other.status == 0 || self.passed.len() < other.passed.len())
    }

    fn expectation(&self, goal: Goal, flaky: &BTreeSet<String>) -> String {
        // An agent that writes the tests may have any number of them.
        let passes = if goal == Goal::Fix { self.passed.len() } else { 0 };
        let failures: String = self.failed.iter().map(|name| format!("fail {name}\n")).collect();
        let flaky: String = flaky.iter().map(|name| format!("flaky {name}\n")).collect();
        format!("status {}\npasses {passes}\n{failures}{flaky}", self.status)
    }
}

/// A test's name without its parameters. A flaky test rarely fails with the same ones twice.
fn bare(name: &str) -> &str {
    name.split('[').next().unwrap_or(name)
}

/// The tests that have both passed and failed on the same code, in any commit so far.
#[derive(Default)]
pub struct FlakyTests(Mutex<BTreeSet<String>>);

impl FlakyTests {
    /// Adds those on which two runs disagree, and gives all.
    fn learn(&self, one: &Measured, other: &Measured) -> BTreeSet<String> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.extend(
            one.failed.symmetric_difference(&other.failed).map(|name| bare(name).to_owned()),
        );
        known.clone()
    }
}

/// The files of the commit's task. Its tests are run at least twice before the fix, and twice after it.
pub fn task(
    suite: &Destination,
    fix: &Fix,
    words: (&str, &str),
    flaky: &FlakyTests,
    sandbox: &Sandbox,
) -> Result<Result<Tree, LeftOut>> {
    match try_task(suite, fix, words, (flaky, false), sandbox)? {
        Err(LeftOut { reason: Reason::FailsCheck, .. }) => {
            try_task(suite, fix, words, (flaky, true), sandbox)
        }
        outcome => Ok(outcome),
    }
}

/// One try at [`task`]. If it `suspects` flaky tests, it looks for them even where all pass at first.
fn try_task(
    suite: &Destination,
    fix: &Fix,
    (name, instruction): (&str, &str),
    (flaky, suspects): (&FlakyTests, bool),
    sandbox: &Sandbox,
) -> Result<Result<Tree, LeftOut>> {
    let prepare =
        |files: &Tree| Prepared::try_new(&suite.alone(name, files, fix)?.tasks[0], sandbox);
    let left_out = |reason: Reason, detail: String| Ok(Err(reason.because(detail)));
    let mut files = Destination::to_fix(fix, instruction);
    let prepared = match prepare(&files)? {
        Ok(prepared) => prepared,
        Err(fault) => return left_out(Reason::FailsAfter, fault.message),
    };
    let reference = match solve(&prepared)? {
        Ok(reference) => reference,
        Err(fault) => return left_out(Reason::FailsAfter, fault),
    };
    let after = match Measured::of(grade_once(&prepared, reference.work())?) {
        Ok(after) if after.is_usable() => after,
        Ok(after) => {
            let fault =
                format!("the tests exit with {}{}", after.status, last_words(&after.output));
            return left_out(Reason::FailsAfter, fault);
        }
        Err(fault) => return left_out(Reason::FailsAfter, fault),
    };
    let again = match suspects || !after.failed.is_empty() {
        true => Measured::of(grade_once(&prepared, reference.work())?).ok(),
        false => None,
    };
    let flaky = flaky.learn(&after, again.as_ref().unwrap_or(&after));
    let after = after.excusing(&flaky);
    let before =
        match Measured::of(grade_once(&prepared, Work::default())?).map(|it| it.excusing(&flaky)) {
            Ok(before) if before.is_worse_than(&after) => before,
            Ok(_) => return left_out(Reason::PassesBefore, "no test needs the change".into()),
            Err(fault) => return left_out(Reason::FailsCheck, format!("before the fix, {fault}")),
        };
    if !after.failed.is_subset(&before.failed) {
        // The new tests may not even load without the fix, so the parent's own are asked.
        let mut old_tests = files.clone();
        old_tests.remove(HIDDEN_TESTS);
        let parent =
            Measured::of(grade_once(&prepare(&old_tests)??, Work::default())?).unwrap_or_default();
        let broken: Vec<&String> =
            parent.passed.iter().filter(|it| after.failed.contains(*it)).collect();
        if let Some(first) = broken.first() {
            let fault =
                format!("it fails {} that passed, such as {first}", count(broken.len(), "test"));
            return left_out(Reason::BreaksTests, fault);
        }
    }

    files.insert(EXPECTED, Entry::file(after.expectation(suite.goal(), &flaky)));
    let files = suite.for_goal(files, fix);
    let checked = check::check_repeatedly(
        &suite.alone(name, &files, fix)?,
        None,
        sandbox,
        NonZeroUsize::MIN,
    )?;
    Ok(match checked.grouped().first().filter(|(finding, _)| finding.fails()) {
        Some((finding, _)) => Err(Reason::FailsCheck.because(&finding.message)),
        None => Ok(suite.finished(&files, fix)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failing(names: &[&str]) -> Measured {
        Measured {
            status: 1,
            failed: names.iter().map(|name| (*name).into()).collect(),
            ..Measured::default()
        }
    }

    #[test]
    fn a_test_that_fails_only_sometimes_is_excused_with_any_parameters() {
        let flaky =
            FlakyTests::default().learn(&failing(&["pager[cat]", "old"]), &failing(&["old"]));

        let expected =
            failing(&["pager[less]", "old"]).excusing(&flaky).expectation(Goal::Fix, &flaky);
        assert_eq!(expected, "status 1\npasses 1\nfail old\nflaky pager\n");
        assert_eq!(failing(&["pager[less]"]).excusing(&flaky).status, 0);
    }

    #[test]
    fn the_grader_excuses_the_same_tests() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("expected"), "status 0\nflaky a.py::pager\n").unwrap();
        std::fs::write(
            folder.path().join("output"),
            "FAILED a.py::pager[ cat] - late\nFAILED a.py::wrap\n",
        )
        .unwrap();

        let mut awk = std::process::Command::new("awk");
        let read = awk
            .args(["-v", "expected=expected", include_str!("results.awk"), "output"])
            .current_dir(&folder);

        let results = String::from_utf8(read.output().unwrap().stdout).unwrap();
        assert_eq!(results, "excused a.py::pager[ cat]\npass a.py::pager[ cat]\nfail a.py::wrap\n");
    }
}
