//! Runs a commit's tests before and after its fix, in the sandbox, to see whether it makes a task.

use std::cell::OnceCell;
use std::num::NonZeroUsize;

use super::fix::Fix;
use super::measured::{FlakyTests, Measured};
use super::task_files::{Destination, EXPECTED, HIDDEN_TESTS};
use super::{LeftOut, Reason};
use crate::base::files::{Entry, Tree};
use crate::base::text::count;
use crate::error::{Error, Result};
use crate::runner::grade::{Work, grade_once, solve};
use crate::runner::sandbox::Sandbox;
use crate::runner::workspace::{Prepared, last_words};
use crate::tasks::check::{self, Caller};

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
    let again = again.as_ref().unwrap_or(&after);
    let flaky = flaky.learn(&after, again);
    let mut after = after.agreeing_with(again).excusing(&flaky);

    let mut old_tests = files.clone();
    old_tests.remove(HIDDEN_TESTS);
    let with_old_tests = OnceCell::new();
    let run_old_tests = |work: Work| -> Result<Measured> {
        let prepared = with_old_tests.get_or_init(|| prepare(&old_tests)?);
        let prepared = prepared.as_ref().map_err(Error::clone)?;
        Ok(Measured::of(grade_once(prepared, work)?).unwrap_or_default())
    };
    if fix.may_add_tests_to_code() {
        // Those are not hidden tests, and no agent would give its own the same names.
        let brought = run_old_tests(reference.work())?.without(&run_old_tests(Work::default())?);
        after = after.without(&brought);
    }
    let before =
        match Measured::of(grade_once(&prepared, Work::default())?).map(|it| it.excusing(&flaky)) {
            Ok(before) if before.is_worse_than(&after) => before,
            Ok(_) => return left_out(Reason::PassesBefore, "no test needs the change".into()),
            Err(fault) => return left_out(Reason::FailsCheck, format!("before the fix, {fault}")),
        };
    if !after.failed.is_subset(&before.failed) {
        // The new tests may not even load without the fix, so the parent's own are asked.
        let parent = run_old_tests(Work::default())?;
        let broken: Vec<&String> =
            parent.passed.keys().filter(|it| after.failed.contains(*it)).collect();
        if let Some(first) = broken.first() {
            let fault =
                format!("it fails {} that passed, such as {first}", count(broken.len(), "test"));
            return left_out(Reason::BreaksTests, fault);
        }
    }

    files.insert(EXPECTED, Entry::file(after.expectation(suite.goal(), &flaky)));
    let files = suite.for_goal(files, fix);
    let once = Caller::Anyone { repeats: NonZeroUsize::MIN, cache: None };
    let checked = check::check_for(once, &suite.alone(name, &files, fix)?, None, sandbox)?;
    Ok(match checked.grouped().first().filter(|(finding, _)| finding.fails()) {
        Some((finding, _)) => Err(Reason::FailsCheck.because(&finding.message)),
        None => Ok(suite.finished(&files, fix)),
    })
}
