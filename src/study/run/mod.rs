//! Running a registered study: whatever is missing, one look at a time, losing nothing that has finished.

mod completion;
pub mod delivery;
mod drift;
mod early_warning;
mod outage;
pub mod pilot;
mod pool;
pub mod practice;
mod probe;
mod recorder;
mod runner;
pub mod signing;
pub mod triggers;
mod work;
mod worker;

pub use completion::Completion;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::base::interrupt;
use crate::base::text::count;
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::Logs;
use crate::format::study::schedule::{self, Planned, Shard};
use crate::format::study::{Lock, StudyName};
use crate::format::withdrawal::Withdrawal;
use crate::rule::decision::{self, Due};
use crate::runner::budget::StudyLock;
use crate::study::register::{self, IfChanged, LoadedStudy};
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
    /// The file of the key that signs the journal.
    pub sign: Option<PathBuf>,
}

/// Receives progress, from any thread.
pub trait Observer: Sync {
    /// Announces the work. `total` is the worst case, in which no look stops the study.
    fn begin(&self, label: &str, done: usize, total: usize, jobs: usize);
    /// One more of the total is done. `spent_usd` is `None` while no cost is known.
    fn advance(&self, spent_usd: Option<f64>);
    /// A batch begins. `closed` are the controls that get no more runs, and `most_runs_left` is the worst case.
    fn look(&self, _closed: &[String], _most_runs_left: usize) {}
    fn note(&self, line: &str);
}

#[derive(Clone, PartialEq, Eq)]
pub enum Ended {
    /// The study is over. If its rule stopped it early, that was after so much, such as `block 18 of 96`.
    Complete { stopped_after: Option<String> },
    /// This shard has nothing more to do until the others finish the look.
    ShareDone,
}

impl Ended {
    fn complete(lock: &Lock, due: &Due) -> Self {
        let is_early = due.blocks < lock.blocks();
        Self::Complete { stopped_after: is_early.then(|| extent(lock, due)) }
    }
}

/// How far a look reaches, such as `block 18 of 96`.
pub fn extent(lock: &Lock, due: &Due) -> String {
    format!("block {} of {}", due.blocks, lock.blocks())
}

/// Makes the runs that are missing. An outage, the budget or Ctrl-C is an error with exit code 3,
/// and the same call goes on from there.
pub fn run(
    collection: &Collection,
    study: &StudyName,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Ended> {
    let key = signing::key(options)?;
    // Loading demands that HEAD holds the lock, so a signature also proves that the lock came first.
    let loaded = load(collection, study, options)?;
    let (lock, shard) = (&loaded.lock, options.shard.unwrap_or(Shard::WHOLE));
    let _held = StudyLock::of_shard(collection, study, shard)?;
    interrupt::listen();
    let plan = schedule::blocks(lock);
    let own: Vec<&Planned> = shard.share(&plan).collect();
    let logs = Logs::read(collection, lock)?;
    recorder::publish_ended(collection, lock, &logs, &own)?;
    let due = decision::due(lock, &logs.runs)?;
    if due.is_over {
        return Ok(Ended::complete(lock, &due));
    }
    let completion = Completion::of(lock, &logs);
    let batch = completion.unfinished(shard.share(&plan), &due);
    if options.shard.is_some() && batch.is_empty() {
        return Ok(Ended::ShareDone);
    }

    signing::warn_if_refused(collection, key.as_ref(), &logs, observer);
    let sandbox = register::start_sandbox(collection, &lock.terms.tasks, options.no_sandbox)?;
    let runner = runner::Runner::new(collection, &loaded, sandbox, observer)?;
    let missing = completion.missing(&batch);
    let share = missing.max(1) as f64
        / completion.missing(&completion.unfinished(&plan, &due)).max(1) as f64;
    let worker = Worker::open(collection, &runner, &logs, options, share, key)?;

    let left = if options.shard.is_some() { missing } else { due.most_runs - due.graded };
    let done = completion.graded(&own);
    observer.begin(study.as_str(), done, done + left, runner.jobs(options.jobs));
    run_looks(collection, &worker, &own, options, logs, due)
}

/// Runs what is due of the `own` blocks, and goes on from look to look while the rule asks for more.
fn run_looks(
    collection: &Collection,
    worker: &Worker,
    own: &[&Planned],
    options: &Options,
    mut logs: Logs,
    mut due: Due,
) -> Result<Ended> {
    let (runner, lock) = (worker.runner, worker.runner.lock);
    loop {
        if options.shard.is_none() {
            runner.observer.look(&due.closed, due.most_runs - due.graded);
        }
        let before = Completion::of(lock, &logs);
        let batch = before.unfinished(own.iter().copied(), &due);
        pool::for_each(&batch, runner.jobs(options.jobs), |planned, halt| {
            worker.block(planned, &before, halt)
        })?;
        logs = Logs::read(collection, lock)?;
        let next = decision::due(lock, &logs.runs)?;
        if next.is_over {
            return Ok(Ended::complete(lock, &next));
        } else if !Completion::of(lock, &logs).unfinished(&batch, &due).is_empty() {
            return Err(worker.ungraded_error());
        } else if options.shard.is_some() {
            return Ok(Ended::ShareDone);
        } else if next.blocks == due.blocks {
            return Err(Error::new(
                "every due run is graded, but too many lack a primary metric for a verdict",
            )
            .help(format!("see `sugarpill verdict {}`", lock.study))
            .exit(Exit::Incomplete));
        }
        runner.observer.note(&going_on(&due, &next));
        due = next;
    }
}

fn going_on(due: &Due, next: &Due) -> String {
    let settled = match next.closed.iter().filter(|control| !due.closed.contains(control)).count() {
        0 => "nothing".into(),
        closed => count(closed, "comparison"),
    };
    format!("The runs so far settle {settled}: going on.")
}

/// The registered study, if it may be run.
pub fn load(collection: &Collection, study: &StudyName, options: &Options) -> Result<LoadedStudy> {
    if Withdrawal::read(collection, study)?.is_some_and(|withdrawal| withdrawal.retired.is_some()) {
        return Err(Error::new(format!("the study `{study}` was withdrawn"))
            .help("register a new one under another name"));
    }
    if let Some(release) = Lock::read(collection, study)?.version.last_release {
        let fault = format!(
            "the study `{study}` was registered by an older release, so this one makes no run of it"
        );
        let fix = format!(
            "finish it with sugarpill {release}, or retire it with `sugarpill withdraw {study}`"
        );
        return Err(Error::new(fault).at(collection.path(study.lock_file())).help(fix));
    }
    let changes = if options.as_registered { IfChanged::UseRegistered } else { IfChanged::Refuse };
    LoadedStudy::load(collection, study, changes)
}
