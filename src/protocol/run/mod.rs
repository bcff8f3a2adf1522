//! Running a registered study: whatever is missing, one look at a time, losing nothing that has finished.

mod budget;
mod completion;
mod delivery;
mod drift;
mod early_warning;
mod outage;
pub mod pilot;
mod pool;
mod probe;
mod recorder;
mod runner;
mod shard_lock;
pub mod triggers;
mod work;
mod worker;

pub use completion::Completion;

use std::num::NonZeroUsize;

use crate::analysis::decision::{self, Due};
use crate::base::{interrupt, text};
use crate::error::{Error, Exit, Result};
use crate::execution::schedule::{self, Planned, Shard};
use crate::format::collection::Collection;
use crate::format::log::Logs;
use crate::format::study::StudyName;
use crate::format::withdrawal::Withdrawal;
use crate::protocol::register::{self, IfChanged, LoadedStudy};
use worker::Worker;

#[derive(Clone, Default)]
pub struct Options {
    pub jobs: Option<NonZeroUsize>,
    /// Runs only this share of the current look.
    pub shard: Option<Shard>,
    pub budget_usd: Option<f64>,
    pub no_sandbox: bool,
    pub accept_change: bool,
    pub as_registered: bool,
}

/// Receives progress, from any thread.
pub trait Observer: Sync {
    /// Announces the work. `total` is the worst case, in which no look stops the study.
    fn begin(&self, label: &str, done: usize, total: usize, jobs: usize);
    /// One more of the total is done. `spent_usd` is `None` while no cost is known.
    fn advance(&self, spent_usd: Option<f64>);
    fn note(&self, line: &str);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    /// The study is over after this trial round.
    Complete { trial: u32 },
    /// This shard has nothing more to do until the others finish the look.
    ShareDone,
}

/// Makes the runs that are missing. An outage, the budget or Ctrl-C is an error with exit code 3,
/// and the same call goes on from there.
pub fn run(
    collection: &Collection,
    study: &StudyName,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Ended> {
    let loaded = load(collection, study, options)?;
    let (lock, shard) = (&loaded.lock, options.shard.unwrap_or(Shard::WHOLE));
    let _shard_lock = shard_lock::acquire(collection, study, shard)?;
    interrupt::listen();
    let plan = schedule::blocks(lock);
    let own: Vec<&Planned> = plan
        .iter()
        .enumerate()
        .filter(|(place, _)| shard.owns(*place))
        .map(|(_, block)| block)
        .collect();
    let logs = Logs::read(collection, lock)?;
    recorder::publish_ended(collection, lock, &logs, &own)?;
    let through = match decision::due(lock, &logs.runs)? {
        Due::Stopped { trial } => return Ok(Ended::Complete { trial }),
        Due::Through { trial } => trial,
    };
    let completion = Completion::of(lock, &logs);
    if options.shard.is_some() && completion.unfinished(&own, through).is_empty() {
        return Ok(Ended::ShareDone);
    }

    let sandbox = register::start_sandbox(collection, &lock.terms.tasks, options.no_sandbox)?;
    let runner = runner::Runner::new(collection, &loaded, sandbox, observer)?;
    let share = completion.missing(own.iter().copied(), through).max(1) as f64
        / completion.missing(&plan, through).max(1) as f64;
    let worker = Worker::open(collection, &runner, &logs, options, share)?;

    let horizon = if options.shard.is_some() { through } else { lock.terms.trials };
    let total =
        own.iter().filter(|planned| planned.block.trial <= horizon).count() * lock.arms.len();
    let done = total - completion.missing(own.iter().copied(), horizon);
    observer.begin(study.as_str(), done, total, runner.jobs(options.jobs));
    run_looks(collection, &worker, &own, options, logs, through)
}

/// Runs `own` blocks up to the trial `through`, and on from look to look while the rule asks for more.
fn run_looks(
    collection: &Collection,
    worker: &Worker,
    own: &[&Planned],
    options: &Options,
    mut logs: Logs,
    mut through: u32,
) -> Result<Ended> {
    let (runner, lock) = (worker.runner, worker.runner.lock);
    loop {
        let before = Completion::of(lock, &logs);
        pool::for_each(
            &before.unfinished(own, through),
            runner.jobs(options.jobs),
            |planned, halt| worker.block(planned, &before, halt),
        )?;
        logs = Logs::read(collection, lock)?;
        match decision::due(lock, &logs.runs)? {
            Due::Stopped { trial } => return Ok(Ended::Complete { trial }),
            _ if !Completion::of(lock, &logs).unfinished(own, through).is_empty() => {
                return Err(worker.ungraded_error());
            }
            Due::Through { .. } if options.shard.is_some() => return Ok(Ended::ShareDone),
            Due::Through { trial } if trial > through => {
                runner.observer.note(&format!(
                    "The look after {} decides nothing yet: going on.",
                    text::count(through as usize, "trial")
                ));
                through = trial;
            }
            Due::Through { .. } => {
                let fault = Error::new(
                    "every due run is graded, but too many lack a primary metric for a verdict",
                );
                return Err(fault
                    .help(format!("see `sugarpill verdict {}`", lock.study))
                    .exit(Exit::Incomplete));
            }
        }
    }
}

/// The registered study, if it may be run.
pub fn load(collection: &Collection, study: &StudyName, options: &Options) -> Result<LoadedStudy> {
    if Withdrawal::read(collection, study)?.is_some_and(|withdrawal| withdrawal.retired.is_some()) {
        return Err(Error::new(format!("the study `{study}` was withdrawn"))
            .help("register a new one under another name"));
    }
    LoadedStudy::load(
        collection,
        study,
        if options.as_registered { IfChanged::UseRegistered } else { IfChanged::Refuse },
    )
}
