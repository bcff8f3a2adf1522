//! `--regrade`: runs the hidden tests on each logged patch, and compares with the logged grade.

use rayon::prelude::*;

use super::register;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::log::{ACTIONS, GIT_RECORD, GRADE_LOG, Grade, Grading, PATCH, Run, TRANSCRIPT};
use crate::format::study::Lock;
use crate::format::task::Task;
use crate::format::transcript::Transcript;
use crate::format::versions::GraderInput;
use crate::receipt::verify::{self, Regraded, Regrader};
use crate::runner::grade::{self, Work};
use crate::runner::workspace::Prepared;

/// Grades logged runs again on this machine.
pub struct LocalRegrader {
    pub no_sandbox: bool,
}

impl Regrader for LocalRegrader {
    fn private_tasks(&self, collection: &Collection, lock: &Lock) -> Result<Vec<Task>> {
        register::registered_tasks(collection, lock)
    }

    fn regrade<'a>(
        &self,
        collection: &Collection,
        lock: &Lock,
        tasks: &[Task],
        runs: &'a [Run],
    ) -> Result<Vec<(&'a Run, Regraded)>> {
        let sandbox = register::start_sandbox(collection, &lock.terms.tasks, self.no_sandbox)?;
        let of_task = |task: &Task| -> Result<Vec<(&Run, Regraded)>> {
            let is_due = |run: &&Run| run.block.task == task.name && run.passed().is_some();
            let runs: Vec<&Run> = runs.iter().filter(is_due).collect();
            if runs.is_empty() {
                return Ok(Vec::new());
            }
            let prepared = task.as_locked(lock).and_then(|task| Prepared::new(&task, &sandbox));
            let one = |run| match &prepared {
                Ok(prepared) => regrade(collection, lock, run, prepared),
                Err(error) => Ok(Regraded::Impossible(error.message.clone())),
            };
            runs.into_par_iter().map(|run| Ok((run, one(run)?))).collect()
        };
        let by_task = tasks.par_iter().map(of_task).collect::<Result<Vec<_>>>()?;
        Ok(by_task.into_iter().flatten().collect())
    }
}

fn regrade(
    collection: &Collection,
    lock: &Lock,
    run: &Run,
    prepared: &Prepared,
) -> Result<Regraded> {
    let read = |name| verify::read_run_file(collection, lock, run, name);
    let optional = |name| if run.files.contains_key(name) { read(name) } else { Ok(Vec::new()) };
    let files = ([TRANSCRIPT, PATCH, GRADE_LOG].map(read), [GIT_RECORD, ACTIONS].map(optional));
    let ([Ok(transcript), Ok(patch), Ok(log)], [Ok(git), Ok(actions)]) = files else {
        return Ok(Regraded::Impossible("its files are blanked, or on another machine".into()));
    };
    let reply = Transcript::parse_without_events(&transcript)?.summary.reply;
    let logged = Grading::parse(&log)?.result.unwrap_or_default();
    let work = Work { patch: &patch, reply: &reply, git: &git, actions: &actions, unlogged: None };
    let again = || Ok::<_, Error>(grade::grade(prepared, work)?.result);
    let first = match again()? {
        Ok(grade) if grade == logged => return Ok(Regraded::Same),
        Ok(_)
            if !run.unlogged.is_empty() && lock.version.grader_input == GraderInput::WholeWork =>
        {
            let parts = text::one_line(&run.unlogged.join(", "));
            return Ok(Regraded::Impossible(format!(
                "its grade rests on what the logs do not hold: {parts}"
            )));
        }
        Ok(grade) => grade,
        Err(why) => return Ok(Regraded::Impossible(why)),
    };
    Ok(match again()? {
        Ok(second) => {
            steady_difference(&logged, &first, &second).map_or(Regraded::Unsteady, Regraded::Other)
        }
        Err(why) => Regraded::Impossible(why),
    })
}

/// Finds a part on which both new grades agree and the logged one differs. Each part is compared
/// alone, so that a grader's noisy timing cannot hide a forged pass.
fn steady_difference(logged: &Grade, first: &Grade, second: &Grade) -> Option<String> {
    let parts = |grade: &Grade| -> std::collections::BTreeMap<String, String> {
        let checks = grade
            .checks
            .iter()
            .map(|(name, held)| (format!("the check `{name}`"), held.to_string()));
        let metrics = grade
            .metrics
            .iter()
            .map(|(name, value)| (format!("the metric `{name}`"), value.to_string()));
        checks.chain(metrics).chain([("`pass`".to_owned(), grade.pass.to_string())]).collect()
    };
    let [logged, first, second] = [logged, first, second].map(parts);
    let part = logged.keys().chain(first.keys()).find(|part| {
        first.get(*part) == second.get(*part) && first.get(*part) != logged.get(*part)
    })?;
    let [was, is] = [&logged, &first].map(|parts| parts.get(part).map_or("absent", String::as_str));
    Some(format!("{part} is {is}, and was logged as {was}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grade(pass: bool, seconds: f64) -> Grade {
        Grade { pass, metrics: [("seconds".into(), seconds)].into(), ..Grade::default() }
    }

    #[test]
    fn a_noisy_metric_is_not_a_difference_and_hides_none() {
        let (first, second) = (grade(false, 2.0), grade(false, 3.0));
        assert_eq!(steady_difference(&grade(false, 1.0), &first, &second), None);
        assert_eq!(
            steady_difference(&grade(true, 1.0), &first, &second).unwrap(),
            "`pass` is false, and was logged as true"
        );
    }
}
