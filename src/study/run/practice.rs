//! The runs of `try`: each task once with the skill and once without. They stay on this machine.

use std::path::{Path, PathBuf};

use super::outage::backoff;
use super::pilot::{run_agent, staged_work};
use super::runner::Runner;
use super::work::RunKey;
use super::{Observer, Options, pool};
use crate::base::files::{self, Digest, Entry};
use crate::base::interrupt;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::log::{self, Outcome};
use crate::format::study::{Lock, schedule};
use crate::format::trial::{Block, OFF, ON};
use crate::runner::budget::Budget;
use crate::study::register::{self, LoadedStudy, pilots};

/// The folder of a run, named for all that decides its result. So an edit of the skill keeps
/// the runs without it.
pub fn run_folder(runs: &Path, lock: &Lock, task: &str, arm: &str) -> PathBuf {
    let skill = lock.arm(arm).and_then(|arm| arm.folder.as_ref()).map(|folder| folder.digest);
    let terms = &lock.terms;
    let inputs = (pilots::setup(lock, task), &terms.agent, terms.delivery, &lock.skill.name, skill);
    runs.join(format!("{arm}-{}", Digest::of(files::json::pretty(&inputs)).short()))
}

/// Makes whichever runs are missing from `runs`, on the first model, and gives their number.
pub fn run(
    collection: &Collection,
    study: &LoadedStudy,
    runs: &Path,
    budget: &Budget,
    options: &Options,
    observer: &dyn Observer,
) -> Result<usize> {
    let lock = &study.lock;
    let all = study.tasks.iter().flat_map(|task| [OFF, ON].map(|arm| (task.name.as_str(), arm)));
    let missing: Vec<(&str, &str)> =
        all.filter(|(task, arm)| !run_folder(runs, lock, task, arm).exists()).collect();
    if missing.is_empty() {
        return Ok(0);
    }
    let sandbox = register::start_sandbox(collection, &lock.terms.tasks, options.no_sandbox)?;
    let runner = Runner::new(collection, study, sandbox, observer)?;
    interrupt::listen();
    let jobs = runner.jobs(options.jobs);
    observer.begin(&lock.skill.name, 0, missing.len(), jobs);
    pool::for_each(&missing, jobs, |(task, arm), halt| {
        let block =
            Block { model: lock.terms.agent.models[0].clone(), task: (*task).into(), trial: 1 };
        let seed = schedule::block_seed(0, &block);
        let mut key = RunKey { block, arm: (*arm).into(), try_number: 1, position: 1, seed };
        let folder = run_folder(runs, lock, task, arm);
        while let Outcome::Void { cause, detail, .. } = one_try(&runner, budget, &key, &folder)? {
            halt.sleep(backoff(cause, &detail, key.try_number, false)?)?;
            key.try_number += 1;
        }
        observer.advance(budget.spent_usd());
        Ok(())
    })?;
    Ok(missing.len())
}

/// Runs and grades once. Only a graded run is kept, and work that could not be graded stays staged.
fn one_try(runner: &Runner, budget: &Budget, key: &RunKey, folder: &Path) -> Result<Outcome> {
    let staged = folder.with_extension("staged");
    let (work, room) = match staged_work(&staged)? {
        Some(work) => (work, runner.room_to_judge(budget)?),
        None => run_agent(runner, budget, key, &staged)?,
    };
    let (run, mut files) =
        work.record(runner.lock, key, &runner.grade(key, &work, None, budget)?)?;
    match room {
        Some(room) => room.record(&run),
        None => budget.record(&run),
    }
    match &run.outcome {
        Outcome::Ungraded { detail, .. } => {
            let fault = format!("`{}` could not be graded: {detail}", key.block.task);
            return Err(
                Error::new(fault).help("fix the cause and repeat; the agent's work is kept")
            );
        }
        Outcome::Graded { .. } => {
            files.insert(log::RECORD, Entry::file(files::json::pretty(&run)));
            files.replace(folder)?;
        }
        Outcome::Void { .. } => {}
    }
    files::remove_folder(&staged).map(|()| run.outcome)
}
