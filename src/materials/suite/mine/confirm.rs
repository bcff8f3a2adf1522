//! Runs a commit's tests before and after its fix, in the sandbox, to see whether it makes a task.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use super::fix::Fix;
use super::task_files::{Destination, EXPECTED, HIDDEN_TESTS};
use super::{Goal, LeftOut, Reason};
use crate::base::files::{Entry, Tree};
use crate::base::text::count;
use crate::error::Result;
use crate::execution::grade::{Work, grade_once, solve};
use crate::execution::sandbox::Sandbox;
use crate::execution::workspace::{Prepared, last_words};
use crate::format::log::Grading;
use crate::materials::suite::check;

/// What starts each line that the grader prints of a task that is only being measured.
const MARK: &str = "sugarpill-test: ";

/// How one run of the repository's tests went. Only some runners name their tests.
#[derive(Default)]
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

    /// Old commits often have a few tests that today's tools break, which the task then excuses.
    fn is_usable(&self) -> bool {
        self.status == 0 || (!self.failed.is_empty() && self.failed.len() * 10 <= self.passed.len())
    }

    fn is_worse_than(&self, other: &Self) -> bool {
        self.status != 0 && (other.status == 0 || self.passed.len() < other.passed.len())
    }

    fn expectation(&self, goal: Goal) -> String {
        // An agent that writes the tests may have any number of them.
        let passes = if goal == Goal::Fix { self.passed.len() } else { 0 };
        let failures: String = self.failed.iter().map(|name| format!("fail {name}\n")).collect();
        format!("status {}\npasses {passes}\n{failures}", self.status)
    }
}

/// The files of the commit's task. Its tests are run twice before the fix, and twice after it.
pub fn task(
    suite: &Destination,
    fix: &Fix,
    (name, instruction): (&str, &str),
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
    let after = match solve(&prepared)? {
        Ok(reference) => Measured::of(grade_once(&prepared, reference.work())?),
        Err(fault) => Err(fault),
    };
    let after = match after {
        Ok(after) if after.is_usable() => after,
        Ok(after) => {
            let fault =
                format!("the tests exit with {}{}", after.status, last_words(&after.output));
            return left_out(Reason::FailsAfter, fault);
        }
        Err(fault) => return left_out(Reason::FailsAfter, fault),
    };
    let before = match Measured::of(grade_once(&prepared, Work::default())?) {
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

    files.insert(EXPECTED, Entry::file(after.expectation(suite.goal())));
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
