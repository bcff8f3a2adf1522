//! Trying the grader on the reference solution and on the untouched workspace.

use std::num::NonZeroUsize;

use super::finding::{Kind, TaskFinding};
use super::{CheckedTask, giveaway};
use crate::error::Result;
use crate::format::log::Grading;
use crate::format::task::{Grader, INSTRUCTION, Task};
use crate::format::trial::metric;
use crate::runner::grade::{Work, grade_once, lost_connection, solve};
use crate::runner::workspace::{Prepared, last_words};

const GRADER: &str = "tests/test.sh";
const SOLVER: &str = "solution/solve.sh";

pub fn run(prepared: &Prepared, repeats: NonZeroUsize, checked: &mut CheckedTask) -> Result<()> {
    let task = prepared.task();
    if task.grader == Grader::Judge {
        return Ok(());
    }
    let grade = |work: Work| grade_once(prepared, work);
    let repeated = |work: Work| -> Result<Vec<Grading>> {
        let mut gradings = vec![grade(work)?];
        // A grader that hangs is not waited for again.
        while gradings.len() < repeats.get() && gradings[0].result.is_ok() {
            gradings.push(grade(work)?);
        }
        Ok(gradings)
    };

    match solve(prepared)? {
        Ok(reference) => {
            checked.findings.extend(giveaway::in_history(prepared, reference.work().patch)?);
            let gradings = repeated(reference.work())?;
            checked.reference = gradings.iter().map(passed).collect();
            if let Ok(grade) = &gradings[0].result {
                let score = (!grade.checks.is_empty()).then(|| metric::SCORE.to_owned());
                checked.metrics = grade.metrics.keys().cloned().chain(score).collect();
            }
            if let Some(failed) = gradings.iter().find(|grading| passed(grading) != Some(true)) {
                let is_flaky = checked.reference.contains(&Some(true));
                checked.findings.push(if is_flaky {
                    flaky("the reference solution", failed)
                } else {
                    reference_fails(task, failed, &reference.left.changes.left_out)
                });
            }
        }
        Err(fault) if task.has_reference() => {
            let finding = TaskFinding::failure(Kind::ReferenceFails, SOLVER, fault);
            checked.findings.push(
                finding.help(
                    "fix it: it starts in the workspace, and finds its own files beside `$0`",
                ),
            );
        }
        Err(fault) => {
            // Imported evals have no reference solution, so for them this is only a warning.
            let finding = TaskFinding::new(
                !task.is_imported,
                Kind::NoReference,
                "",
                format!("{fault}, so nothing shows that the task can be passed"),
            );
            checked.findings.push(
                finding.help("write a script that does the task; what it prints is its reply"),
            );
        }
    }

    let untouched = repeated(Work::default())?;
    checked.untouched = untouched.iter().map(passed).collect();
    // With no reference to fall back on, every run would be left ungraded.
    if let Err(cause) = &untouched[0].result
        && !task.has_reference()
    {
        let fault = format!("{cause}{}", last_words(&untouched[0].output));
        let finding = TaskFinding::failure(Kind::NoReference, GRADER, fault);
        checked
            .findings
            .push(finding.help("fix it, so that it exits 0 for a pass and 1 for a failure"));
    }
    if checked.untouched.iter().all(|passed| *passed == Some(true)) {
        // With assertions it is only a warning, since the judge may still fail the run.
        let finding = TaskFinding::new(
            task.assertions.is_empty(),
            Kind::UntouchedPasses,
            "",
            "the untouched workspace passes, so doing nothing would count as success",
        );
        checked.findings.push(finding.help(format!(
            "make {GRADER} exit non-zero until the work is done; without `set -e` only its last \
            command counts"
        )));
    } else if let Some(lucky) = untouched.iter().find(|grading| passed(grading) == Some(true)) {
        checked.findings.push(flaky("the untouched workspace", lucky));
    } else if task.reads_reply()
        && passed(&grade(Work { reply: &task.instruction, ..Work::default() })?) == Some(true)
    {
        let finding = TaskFinding::warning(
            Kind::EchoPasses,
            INSTRUCTION,
            "a reply that only repeats the instruction passes",
        );
        checked
            .findings
            .push(finding.help("check for something that the instruction does not say"));
    }
    Ok(())
}

fn passed(grading: &Grading) -> Option<bool> {
    grading.result.as_ref().ok().map(|grade| grade.pass)
}

/// `odd` is the grading that went the wrong way.
fn flaky(work: &str, odd: &Grading) -> TaskFinding {
    let fault =
        format!("the grader passes {work} only some of the time{}", last_words(&odd.output));
    TaskFinding::failure(Kind::Flaky, "", fault)
        .help("take chance, the clock and the network out of the grader")
}

fn reference_fails(task: &Task, grading: &Grading, left_out: &[String]) -> TaskFinding {
    let what = match &grading.result {
        Err(cause) => format!("the reference solution cannot be graded: {cause}"),
        Ok(grade) => {
            let failed: Vec<&str> = grade
                .checks
                .iter()
                .filter(|(_, held)| !**held)
                .map(|(name, _)| name.as_str())
                .collect();
            let checks = if failed.is_empty() {
                String::new()
            } else {
                format!(" on {}", failed.join(", "))
            };
            format!("the reference solution fails{checks}")
        }
    };
    let is_offline = lost_connection(&grading.output);
    let help = match left_out.first() {
        Some(folder) => format!(
            "`{folder}` looks like a build folder and is not passed to the grader; if it is the \
            work, set `keep_folders = [{folder:?}]` under [metadata] in task.toml"
        ),
        None if is_offline && !task.grader_has_network => {
            "the grader has no network: install what it needs in setup.sh, or set `network_mode \
            = \"public\"` under [verifier] in task.toml"
                .into()
        }
        None => format!(
            "fix {SOLVER} or {GRADER}; the grader starts in the workspace, and its own files \
            are in $SUGARPILL_TESTS"
        ),
    };
    TaskFinding::failure(Kind::ReferenceFails, "", what + &last_words(&grading.output)).help(help)
}
