//! How one run of a repository's tests went, and what a task then expects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use super::Goal;
use crate::format::log::Grading;
use crate::runner::workspace::last_words;

/// What starts each line that the grader prints of a task that is only being measured.
const MARK: &str = "sugarpill-test: ";

/// Only some runners name their tests.
#[derive(Clone, Default)]
pub struct Measured {
    pub status: i32,
    /// How many tests of each name passed.
    pub passed: BTreeMap<String, usize>,
    pub failed: BTreeSet<String>,
    pub output: String,
}

impl Measured {
    /// The error says why the tests did not run to their end.
    pub fn of(grading: Grading) -> Result<Self, String> {
        let mut measured = Self::default();
        for line in grading.output.lines() {
            match line.strip_prefix(MARK).and_then(|result| result.split_once(' ')) {
                Some(("pass", name)) => *measured.passed.entry(name.to_owned()).or_default() += 1,
                Some(("fail", name)) => drop(measured.failed.insert(name.to_owned())),
                Some(("status", code)) => measured.status = code.parse().unwrap_or(1),
                _ => measured.output += &format!("{line}\n"),
            }
        }
        grading.result.map_err(|cause| cause + &last_words(&measured.output))?;
        Ok(measured)
    }

    fn passes(&self, name: &str) -> usize {
        self.passed.get(name).copied().unwrap_or_default()
    }

    /// The same run, with each name's number of passes replaced.
    fn recounted(&self, count: impl Fn(&str, usize) -> usize) -> Self {
        let counts = self.passed.iter().map(|(name, passes)| (name.clone(), count(name, *passes)));
        Self { passed: counts.filter(|(_, passes)| *passes > 0).collect(), ..self.clone() }
    }

    /// Keeps the passes that another run had too. A name may hold the time, or a random value.
    pub fn agreeing_with(&self, other: &Self) -> Self {
        self.recounted(|name, passes| passes.min(other.passes(name)))
    }

    /// Keeps the passes of tests that another run did not have.
    pub fn without(&self, other: &Self) -> Self {
        self.recounted(|name, passes| {
            passes.saturating_sub(other.passes(name) + usize::from(other.failed.contains(name)))
        })
    }

    /// The result as the grader will see it, which takes no notice of a flaky test.
    pub fn excusing(&self, flaky: &BTreeSet<String>) -> Self {
        let mut excused =
            self.recounted(|name, passes| if flaky.contains(bare(name)) { 0 } else { passes });
        excused.failed.retain(|name| !flaky.contains(bare(name)));
        if excused.failed.is_empty() && !self.failed.is_empty() {
            excused.status = 0;
        }
        excused
    }

    /// Old commits often have a few tests that today's tools break, which the task then excuses.
    pub fn is_usable(&self) -> bool {
        let passes: usize = self.passed.values().sum();
        self.status == 0 || (!self.failed.is_empty() && self.failed.len() * 10 <= passes)
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        let lacks_a_pass = other.passed.iter().any(|(name, passes)| self.passes(name) < *passes);
        self.status != 0 && (other.status == 0 || lacks_a_pass)
    }

    /// The text of expected.txt, which compare.awk reads.
    pub fn expectation(&self, goal: Goal, flaky: &BTreeSet<String>) -> String {
        // An agent that writes the tests gives them its own names.
        let passed = self.passed.iter().filter(|_| goal == Goal::Fix);
        let passed = passed.map(|(name, passes)| format!("pass {name}\n").repeat(*passes));
        let failed = self.failed.iter().map(|name| format!("fail {name}\n"));
        let flaky = flaky.iter().map(|name| format!("flaky {name}\n"));
        [format!("status {}\n", self.status)]
            .into_iter()
            .chain(passed)
            .chain(failed)
            .chain(flaky)
            .collect()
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
    pub fn learn(&self, one: &Measured, other: &Measured) -> BTreeSet<String> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.extend(
            one.failed.symmetric_difference(&other.failed).map(|name| bare(name).to_owned()),
        );
        known.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(lines: &str) -> Measured {
        let output = lines.split(", ").map(|line| format!("{MARK}{line}\n")).collect();
        Measured::of(Grading { output, result: Ok(Default::default()) }).unwrap()
    }

    #[test]
    fn a_test_that_fails_only_sometimes_is_excused_with_any_parameters() {
        let first = run("status 1, pass a, pass a, pass pager[less], fail pager[cat], fail old");
        let flaky = FlakyTests::default().learn(&first, &run("status 1, fail old"));

        let expected = first.excusing(&flaky).expectation(Goal::Fix, &flaky);
        assert_eq!(expected, "status 1\npass a\npass a\nfail old\nflaky pager\n");
        assert_eq!(run("status 1, fail pager[less]").excusing(&flaky).status, 0);
    }

    #[test]
    fn a_name_that_changes_and_a_test_inside_the_fix_are_not_required() {
        let after = run("pass old, pass mended, pass hidden, pass inline, pass at[10:01]");
        let again = run("pass old, pass mended, pass hidden, pass inline, pass at[10:02]");
        let brought =
            run("pass old, pass mended, pass inline").without(&run("pass old, fail mended"));

        let required = after.agreeing_with(&again).without(&brought).passed;
        assert_eq!(Vec::from_iter(required.keys()), ["hidden", "mended", "old"]);
    }
}
