//! Finds the hidden checks, or the answer, in what the agent is given.

use std::sync::LazyLock;

use regex::Regex;

use super::finding::{Kind, TaskFinding, quote};
use super::passages::Passages;
use crate::base::files::{Entry, Tree};
use crate::error::Result;
use crate::format::patch;
use crate::format::task::{ENVIRONMENT, GRADER, INSTRUCTION, SOLVER, TESTS, Task};
use crate::runner::workspace::{Giveaway, Prepared};

/// Shorter checks, such as `test -f out`, are ignored: any instruction has to say that much.
const MIN_CHECK_CHARS: usize = 16;
const MIN_ANSWER_CHARS: usize = 24;
const MAX_SCANNED_BYTES: usize = 1 << 20;
const COPIED_SHARE: f64 = 0.8;

static CHECK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:if |! |self\.|t\.)*(?:assert|expect\(|require\.|e?grep |diff |cmp |test |\[\[? )|\| *e?grep ").expect("a valid pattern")
});

/// Finds what a task gives away. `start` is the agent's workspace, after setup.sh.
pub fn find(task: &Task, start: &Tree) -> Vec<TaskFinding> {
    let findings =
        [checks_in_instruction(task), assertions_in_instruction(task), answer_in_instruction(task)];
    findings.into_iter().flatten().chain(copies_in_environment(task, start)).collect()
}

/// The reference's `patch` in the history of a repository that the agent starts with.
pub fn in_history(prepared: &Prepared, patch: &[u8]) -> Result<Option<TaskFinding>> {
    static TAKES_FROM_HISTORY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\bgit (?:merge|rebase|revert|cherry-pick|checkout|switch|restore|reset|show|stash|pull)\b").expect("a valid pattern")
    });
    let task = prepared.task();
    // Merging or reverting is then the task itself.
    if texts(&task.solution)
        .any(|(path, text)| path == SOLVER && TAKES_FROM_HISTORY.is_match(&text))
    {
        return Ok(None);
    }
    let baseline = prepared.baseline()?;
    let mut answer = patch::apply(&baseline, patch)?;
    answer.retain(|path, entry| baseline.get(path) != Some(entry));
    Ok(prepared.find_in_history(&answer)?.map(|found| {
        let (fails, message) = match found {
            Giveaway::File(path) => (true, format!("the workspace's git history holds `{path}` as the reference solution leaves it")),
            Giveaway::LaterCommit(path) => (false, format!("a later commit in the workspace's repository changes `{path}`, as the \
                reference solution does")),
        };
        TaskFinding::new(fails, Kind::AnswerGivenAway, "", message)
            .help("name the commit under [source] in task.toml, which brings no history, or remove `.git` in setup.sh")
    }))
}

fn texts(files: &Tree) -> impl Iterator<Item = (&str, String)> {
    files
        .iter()
        .filter(|(_, entry)| entry.bytes.len() <= MAX_SCANNED_BYTES)
        .filter_map(|(path, entry)| Some((path, entry.decoded()?)))
}

fn checks(script: &str) -> impl Iterator<Item = &str> {
    let lines = script.lines().map(str::trim).filter(|line| CHECK.is_match(line));
    let conditions = lines.map(|line| {
        line.split(" || ")
            .next()
            .unwrap_or(line)
            .trim_start_matches("if ")
            .trim_end_matches("; then")
    });
    conditions.filter(|condition| condition.len() >= MIN_CHECK_CHARS)
}

/// Finds hidden checks that the instruction quotes. A few may be examples, so it fails only from half.
fn checks_in_instruction(task: &Task) -> Option<TaskFinding> {
    let scripts: Vec<_> = texts(&task.tests).collect();
    let all: Vec<&str> = scripts.iter().flat_map(|(_, script)| checks(script)).collect();
    let given: Vec<(usize, &str)> =
        all.iter().filter_map(|check| Some((task.instruction.find(check)?, *check))).collect();
    let help = "say what good work does, and keep how it is checked in tests/";
    if let Some((place, check)) = given.first() {
        let message = format!(
            "gives away {} of the {} hidden checks, such as {}",
            given.len(),
            all.len(),
            quote(check)
        );
        let finding = TaskFinding::new(
            2 * given.len() >= all.len(),
            Kind::ChecksGivenAway,
            INSTRUCTION,
            message,
        );
        return Some(finding.at_byte(&task.instruction, *place).help(help));
    }
    let script = task.tests.get(GRADER)?.decoded()?;
    let code: Vec<&str> =
        script.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let overlap = Passages::of(&code.join("\n")).overlap(&task.instruction);
    let finding = TaskFinding::failure(
        Kind::ChecksGivenAway,
        INSTRUCTION,
        format!("repeats most of {TESTS}/{GRADER}"),
    );
    (overlap.share >= COPIED_SHARE && overlap.words >= 12)
        .then(|| finding.at_byte(&task.instruction, overlap.longest.start).help(help))
}

fn assertions_in_instruction(task: &Task) -> Option<TaskFinding> {
    let given = task.assertions.iter().find(|assertion| {
        Passages::of(assertion).overlap(&task.instruction).share >= COPIED_SHARE
    })?;
    let finding = TaskFinding::warning(
        Kind::ChecksGivenAway,
        INSTRUCTION,
        format!("repeats the assertion {}", quote(given)),
    );
    Some(finding.help("every arm is told this, so it cannot show what the skill adds"))
}

fn answer_in_instruction(task: &Task) -> Option<TaskFinding> {
    let expected = texts(&task.tests).filter(|(path, _)| path.to_lowercase().contains("expect"));
    let solver = texts(&task.solution).filter(|(path, _)| *path == SOLVER);
    let mut answers = expected
        .map(|(path, text)| (format!("{TESTS}/{path}"), text))
        .chain(solver.map(|(_, text)| ("the reference solution".into(), text)));
    let (name, place) = answers.find_map(|(name, text)| {
        let body = text.strip_prefix("#!").and_then(|rest| rest.split_once('\n'));
        let text = body.map_or(&*text, |(_, rest)| rest).trim();
        Some((name, task.instruction.find(text).filter(|_| text.len() >= MIN_ANSWER_CHARS)?))
    })?;
    let finding =
        TaskFinding::warning(Kind::AnswerGivenAway, INSTRUCTION, format!("holds all of {name}"));
    Some(
        finding
            .at_byte(&task.instruction, place)
            .help("if copying it is enough, every arm will pass"),
    )
}

/// Finds copies of hidden tests in the workspace. Only a copy of test.sh fails: a grader may
/// keep its own copy of visible tests, so that the agent cannot weaken them.
fn copies_in_environment(task: &Task, start: &Tree) -> Vec<TaskFinding> {
    let has_checks =
        |entry: &Entry| entry.decoded().is_some_and(|script| checks(&script).next().is_some());
    let copy = |(name, hidden): (&str, &Entry)| {
        let (path, _) = start
            .iter()
            .find(|(_, given)| given.bytes == hidden.bytes)
            .filter(|_| has_checks(hidden))?;
        let message = format!("is a copy of {TESTS}/{name}, so those checks are not hidden");
        Some(
            TaskFinding::new(
                name == GRADER,
                Kind::ChecksGivenAway,
                format!("{ENVIRONMENT}/{path}"),
                message,
            )
            .help("remove the copy, or add checks that the agent cannot see"),
        )
    };
    task.tests.iter().filter_map(copy).collect()
}
