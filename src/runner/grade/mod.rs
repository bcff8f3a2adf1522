//! Running the hidden tests on a patch.

pub mod actions;
mod reference;
mod result;
#[cfg(test)]
mod tests;

pub use reference::solve;

use std::fmt::Write as _;
use std::fs;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::files::{Mode, Tree};
use crate::base::text;
use crate::error::{Error, IoContext, Result};
use crate::format::log::{ACTIONS, GIT_RECORD, Grade, Grading, PATCH};
use crate::format::patch;
use crate::format::task::{GRADER, Grader, HARBOR_REWARDS, TESTS, Task};
use crate::format::trial::metric;
use crate::format::versions::GraderInput;
use crate::runner::sandbox::{Engine, Sandbox};
use crate::runner::workspace::{Prepared, Scratch, Script, Unlogged, Workspace};

const TRIES: usize = 3;

const BASELINE: &str = "/baseline";
/// Holds what the grader is told and what it answers.
const EXCHANGE: &str = "/grader";
const REPLY: &str = "reply.txt";
const RESULT: &str = "result.json";

/// What a grader is given of one run.
#[derive(Clone, Copy, Default)]
pub struct Work<'a> {
    pub patch: &'a [u8],
    pub reply: &'a str,
    /// The bytes of `git.json`, which are empty if the agent left its repository alone.
    pub git: &'a [u8],
    /// The bytes of `actions.jsonl`.
    pub actions: &'a [u8],
    /// `None` for work that is read from the logs.
    pub unlogged: Option<&'a Unlogged>,
}

impl Work<'_> {
    /// The patch as the agent made it, where that is still known.
    fn own_patch(&self) -> &[u8] {
        self.unlogged.and_then(|unlogged| unlogged.patch.as_deref()).unwrap_or(self.patch)
    }
}

/// Grades a run. A grader that cannot finish is tried twice more. If it still cannot, but finishes on
/// the reference solution, the work is at fault and the run has failed.
pub fn grade(prepared: &Prepared, work: Work) -> Result<Grading> {
    let files = match patch::apply(&*prepared.baseline()?, work.own_patch()) {
        Ok(files) => files,
        Err(error) => return Ok(Grading { output: String::new(), result: Err(error.message) }),
    };
    let (mut output, mut cause) = (String::new(), String::new());
    for attempt in 1..=TRIES {
        let grading = grade_files(prepared, files.clone(), work)?;
        output += &grading.output;
        match grading.result {
            Ok(grade) if !grade.pass && prepared.task().grader_may_break => {
                let again = || grade_files(prepared, files, work);
                return confirm(prepared, Grading { output, result: Ok(grade) }, again);
            }
            Ok(grade) => return Ok(Grading { output, result: Ok(grade) }),
            Err(fault) => cause = fault,
        }
        note(&mut output, &format!("try {attempt} of {TRIES}: {cause}"));
    }
    if let Ok(reference) = solve(prepared)?
        && let Ok(grade) = grade_once(prepared, reference.work())?.result
    {
        note(&mut output, "the grader finishes on the reference solution, so this run has failed");
        return Ok(Grading { output, result: Ok(all_failed(grade)) });
    }
    Ok(Grading { output, result: Err(cause) })
}

/// Lets a failure stand only if the grader passes the reference now. One that lost its connection
/// may have it back by then, so that work is graded `again`.
fn confirm(
    prepared: &Prepared,
    mut failure: Grading,
    again: impl FnOnce() -> Result<Grading>,
) -> Result<Grading> {
    if !prepared.task().has_reference() {
        return Ok(failure);
    }
    let fault = match solve(prepared)? {
        Ok(reference) => {
            let grading = grade_once(prepared, reference.work())?;
            let passes = grading.result.is_ok_and(|grade| grade.pass);
            (!passes).then(|| "the grader fails the reference solution too".to_owned())
        }
        Err(fault) => Some(format!("the failure cannot be confirmed, since {fault}")),
    };
    if let Some(fault) = fault {
        note(&mut failure.output, &fault);
        return Ok(Grading { output: failure.output, result: Err(fault) });
    }
    if !lost_connection(&failure.output) {
        return Ok(failure);
    }
    note(&mut failure.output, "a connection failed, so the work is graded once more");
    let second = again()?;
    Ok(Grading {
        output: failure.output + &second.output,
        result: second.result.or(failure.result),
    })
}

/// Whether a script's output tells of a host that it could not reach.
pub fn lost_connection(output: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        let signs = concat!(
            r"(?i)not resolve|name resolution|unreachable|eai_again|econnreset|etimedout",
            r"|connection (reset|timed out)|failed to (fetch|download|connect)",
            r"|(error|status|http)\W{0,3}(429|50[234])\b",
        );
        Regex::new(signs).expect("a valid pattern")
    });
    SIGNS.is_match(output)
}

/// Fails every check of the reference's grade. The score is 0, since a missing one would raise the arm's mean.
fn all_failed(reference: Grade) -> Grade {
    let checks = reference.checks.into_keys().map(|name| (name, false)).collect();
    let score = reference.metrics.into_keys().filter(|name| name == metric::SCORE);
    Grade { pass: false, checks, metrics: score.map(|name| (name, 0.0)).collect() }
}

/// Runs the grader once, with no second try.
pub fn grade_once(prepared: &Prepared, work: Work) -> Result<Grading> {
    grade_files(prepared, patch::apply(&*prepared.baseline()?, work.own_patch())?, work)
}

fn grade_files(prepared: &Prepared, mut files: Tree, work: Work) -> Result<Grading> {
    let (task, mut output) = (prepared.task(), String::new());
    if task.grader == Grader::Judge {
        return Ok(Grading { output, result: Ok(Grade { pass: true, ..Grade::default() }) });
    }
    if let Some(why) = missing_support(task, prepared.sandbox()) {
        return Ok(Grading { output, result: Err(why.to_owned()) });
    }
    drop_unsafe_links(&mut files, &*prepared.baseline()?, &mut output);
    // A mined task's test runner may be one of its packages, so those are not the agent's to change.
    let unlogged = work.unlogged.filter(|_| !task.is_mined || task.container.is_some());
    let workspace = match Workspace::to_grade(
        prepared,
        &files,
        work.git,
        unlogged.unwrap_or(&Unlogged::default()),
    )? {
        Ok(workspace) => workspace,
        Err(fault) => {
            return Ok(Grading {
                output,
                result: Err(format!("{GIT_RECORD} cannot be replayed: {}", fault.message)),
            });
        }
    };
    let (scratch, sandbox) = (Scratch::new()?, workspace.sandbox());
    let exchange = scratch.path().join("grader");
    fs::create_dir(&exchange).cannot("create the folder", &exchange)?;
    let exchanged = |name: &str| sandbox.inside(&exchange, EXCHANGE).join(name);
    let mut given = vec![
        ("SUGARPILL_PATCH", PATCH, work.own_patch()),
        ("SUGARPILL_REPLY", REPLY, work.reply.as_bytes()),
    ];
    given.extend((task.grader_input == GraderInput::WholeWork).then_some((
        "SUGARPILL_ACTIONS",
        ACTIONS,
        work.actions,
    )));
    for (_, name, bytes) in &given {
        fs::write(exchange.join(name), bytes).cannot("write", exchange.join(name))?;
    }

    let mut script = Script::new(task, sandbox, (TESTS, &task.tests, GRADER), workspace.path())?
        .with(|process| {
            process.writable(&exchange, EXCHANGE).read_only(prepared.folder(), BASELINE)
        });
    if task.grader_has_network {
        script = script.online();
    }
    let rewards = scratch.path().join("rewards");
    if task.grader == Grader::Harbor {
        fs::create_dir(&rewards).cannot("create the folder", &rewards)?;
        script = script.with(|process| process.writable(&rewards, HARBOR_REWARDS));
    }
    let ours = [
        ("SUGARPILL_TESTS", script.own_folder().to_owned()),
        ("SUGARPILL_BASELINE", sandbox.inside(prepared.folder(), BASELINE)),
        ("SUGARPILL_RESULT", exchanged(RESULT)),
    ];
    let ended = script
        .variables(&task.grader_variables)
        .variables(given.iter().map(|(variable, name, _)| (*variable, exchanged(name))).chain(ours))
        .variables(prepared.starting_commit().map(|commit| ("SUGARPILL_START", commit.to_string())))
        .run(task.grader_timeout)?;
    output += &ended.output();
    let result = match task.grader {
        Grader::Harbor => result::from_rewards(&ended, &rewards),
        _ => result::from_exit(&ended, &exchange.join(RESULT)),
    };
    Ok(Grading { output, result })
}

/// Drops new links that lead outside, since they could point at the expected answer or a host file.
fn drop_unsafe_links(files: &mut Tree, baseline: &Tree, output: &mut String) {
    const LONGEST_TARGET: usize = 1000;
    files.retain(|path, entry| {
        if entry.mode != Mode::Link || baseline.get(path) == Some(entry) {
            return true;
        }
        let is_path =
            (1..=LONGEST_TARGET).contains(&entry.bytes.len()) && !patch::is_binary(&entry.bytes);
        let is_safe = is_path && !entry.leads_outside(path);
        if !is_safe {
            note(
                output,
                &format!(
                    "the link `{}` leads out of the workspace, and is left out",
                    text::one_line(path)
                ),
            );
        }
        is_safe
    });
}

/// Fails for a task that cannot run on this machine, before any work is paid for.
pub fn require_support(task: &Task, sandbox: &Sandbox) -> Result<()> {
    if task.container.is_some() {
        let needs = |fault: Error| Error {
            message: format!("the task `{}` needs a container, and {}", task.name, fault.message),
            ..fault
        };
        Engine::find().map_err(|fault| needs(fault).at(&task.folder))?;
    }
    missing_support(task, sandbox).map_or(Ok(()), |why| {
        Err(ungradable(task, why).help(
            "install bubblewrap and leave out `--no-sandbox`, or let the grader exit 0 for a pass",
        ))
    })
}

pub fn ungradable(task: &Task, why: &str) -> Error {
    Error::new(format!("the task `{}` cannot be graded: {why}", task.name)).at(&task.folder)
}

/// Why the task's grader cannot run in this sandbox, if it cannot.
fn missing_support(task: &Task, sandbox: &Sandbox) -> Option<&'static str> {
    (task.grader == Grader::Harbor && task.container.is_none() && !sandbox.remaps())
        .then_some("a Harbor grader needs bubblewrap, which alone can put its files at /tests and /logs/verifier")
}

fn note(output: &mut String, line: &str) {
    if !output.is_empty() && !output.ends_with('\n') {
        output.push('\n');
    }
    let _ = writeln!(output, "sugarpill: {line}");
}
