//! A few `off` runs before registration, to learn a study's variance and cost. They never count.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::outage::backoff;
use super::runner::Runner;
use super::work::{AgentOutput, RunKey, RunMetadata};
use super::{Observer, Options, pool};
use crate::base::files::{self, Digest, Entry};
use crate::base::interrupt;
use crate::base::rng::Rng;
use crate::base::text;
use crate::error::{Error, Exit, Result};
use crate::format::collection::{Collection, LocalState, PILOTS};
use crate::format::log::journal;
use crate::format::log::{self, Outcome, Run};
use crate::format::study::schedule;
use crate::format::study::{Lock, StudyName};
use crate::format::transcript::Outage;
use crate::format::trial::{Block, OFF};
use crate::runner::budget::{self, Budget, Call, Purpose};
use crate::study::register::{self, Draft, LoadedStudy, pilots};

/// Marks a pilot run's staged work as complete.
const PENDING: &str = "pending.json";

#[derive(Clone, Copy)]
pub struct Size {
    /// Runs of each task.
    pub trials: u32,
    /// The most tasks to try.
    pub tasks: NonZeroUsize,
}

impl Size {
    /// Sixteen runs a model: two of each task, unless the study itself repeats none,
    /// or each drafted task has to show whether it is passed without the skill.
    pub fn usual(lock: &Lock) -> Self {
        let has_drafts = lock.suite.tasks.iter().any(|task| task.drafted_from.is_some());
        let repeats = lock.terms.trials > 1 && !(has_drafts && lock.terms.rule.raises_passes());
        let (trials, tasks) = if repeats { (2, 8) } else { (1, 16) };
        Self { trials, tasks: NonZeroUsize::new(tasks).expect("not zero") }
    }

    fn blocks(self, lock: &Lock) -> Vec<Block> {
        let mut tasks: Vec<&str> = lock.suite.tasks.iter().map(|task| task.name.as_str()).collect();
        // Not by the study's seed, which is drawn only after the pilot.
        Rng::new(1, &["pilot tasks"]).shuffle(&mut tasks);
        tasks.truncate(self.tasks.get());
        let mut blocks = Vec::new();
        for (trial, task) in
            (1..=self.trials).flat_map(|trial| tasks.iter().map(move |task| (trial, task)))
        {
            blocks.extend(lock.terms.agent.models.iter().map(|model| Block {
                model: model.clone(),
                task: (*task).to_owned(),
                trial,
            }));
        }
        blocks
    }
}

/// The blocks of a pilot that have no graded run yet.
pub fn missing(collection: &Collection, lock: &Lock, size: Size) -> Result<Vec<Block>> {
    let (earlier, mut blocks) = (pilots::current(collection, lock)?, size.blocks(lock));
    blocks.retain(|block| !earlier.iter().any(|run| run.block == *block && run.passed().is_some()));
    Ok(blocks)
}

/// The graded pilot runs of one model on one task.
#[derive(serde::Serialize)]
pub struct Tally {
    pub model: String,
    pub task: String,
    pub runs: usize,
    pub passed: usize,
    pub cost_usd: Option<f64>,
}

/// Makes whichever of the pilot's runs are missing, and sums up all that the study has.
pub fn pilot(
    collection: &Collection,
    study: &StudyName,
    size: Size,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Vec<Tally>> {
    let draft = Draft::load(collection, study)?;
    let locked = draft.lock(&[])?;
    let unregistered =
        LoadedStudy { lock: locked.lock, folders: locked.folders, tasks: draft.suite.tasks };
    let lock = &unregistered.lock;
    let budget = Budget::of_lock(collection, lock, options.budget_usd)?;
    let sandbox = register::start_sandbox(collection, &lock.terms.tasks, options.no_sandbox)?;
    let runner = Runner::new(collection, &unregistered, sandbox, observer)?;
    interrupt::listen();

    let (total, blocks) = (size.blocks(lock).len(), missing(collection, lock, size)?);
    observer.begin(
        &format!("{study} (pilot)"),
        total - blocks.len(),
        total,
        runner.jobs(options.jobs),
    );

    collection.guard(PILOTS)?;
    let anything_worked = AtomicBool::new(false);
    let begun = begun_runs(collection, study)?;
    let folder = |key: &RunKey| collection.path(study.pilots_folder()).join(key.id(lock));
    let staging = collection.local_state(LocalState::Staging)?.join(format!(".{study}.pilot"));
    pool::for_each(&blocks, runner.jobs(options.jobs), |block, halt| {
        // Not the study's own seeds, or its `off` runs would be known before it is registered.
        let seed = schedule::block_seed(!lock.terms.seed, block);
        let mut key =
            RunKey { block: block.clone(), arm: OFF.into(), try_number: 1, position: 1, seed };
        let mut failures = 0;
        loop {
            while folder(&key).exists() {
                key.try_number += 1;
            }
            let setup = pilots::setup(lock, &block.task);
            let staged = staging.join(format!("{}.{}", key.id(lock), setup.short()));
            let was_begun = begun.contains(&key.id(lock));
            let (work, room) = match staged_work(&staged)? {
                Some(work) => (work, runner.room_to_judge(&budget)?),
                None if was_begun => (runner.interrupted_output(&key), None),
                None => run_agent(&runner, &budget, &key, &staged)?,
            };
            let (mut run, mut files) =
                work.record(lock, &key, &runner.grade(&key, &work, None, &budget)?)?;
            (run.lock, run.skill) = (setup, Some(lock.skill.identity));
            match room {
                Some(room) => room.record(&run),
                None => budget.record(&run),
            }
            files.retain(|_, _| !lock.is_private());
            files.insert(log::RECORD, Entry::file(files::json::pretty(&run)));
            files.replace(&folder(&key))?;
            files::remove_folder(&staged)?;
            match &run.outcome {
                Outcome::Graded { .. } => break,
                Outcome::Ungraded { detail, .. } => {
                    return Err(Error::new(format!("could not be graded: {detail}"))
                        .at(folder(&key))
                        .help("see `sugarpill tasks check`"));
                }
                Outcome::Void { cause: Outage::Interrupted, .. } if was_begun => {}
                Outcome::Void { cause, detail, .. } => {
                    failures += 1;
                    halt.sleep(backoff(*cause, detail, failures, anything_worked.load(Relaxed))?)?;
                }
            }
        }
        anything_worked.store(true, Relaxed);
        observer.advance(budget.spent_usd());
        Ok(())
    })?;
    Ok(tallies(pilots::current(collection, lock)?))
}

/// Stops where the agent crashed in every run of the pilot, and sees that the next pilot is a new one.
pub fn refuse_if_all_crashed(collection: &Collection, lock: &Lock) -> Result<()> {
    let mut runs = pilots::current(collection, lock)?;
    runs.retain(|run| run.passed().is_some());
    let Some(detail) = log::common_crash(&runs).map(text::one_line) else { return Ok(()) };
    let folder = collection.path(lock.study.pilots_folder());
    for run in &runs {
        // Without its setup it speaks of no study, and its cost still counts.
        let record = files::json::pretty(&Run { lock: Digest::of([]), ..run.clone() });
        files::write_atomically(&folder.join(&run.id).join(log::RECORD), record)?;
    }
    let fix = format!(
        "see `sugarpill show {}/{}` and `sugarpill doctor`, then repeat the command for a new pilot",
        lock.study, runs[0].id
    );
    let fault = Error::new(format!("the agent crashed in every run of the pilot: {detail}"));
    Err(fault.help(fix).exit(Exit::Incomplete))
}

/// The pilot runs whose start is in the journal.
fn begun_runs(collection: &Collection, study: &StudyName) -> Result<HashSet<String>> {
    let journal = budget::early_journal(collection, study)?;
    let started = journal.entries().filter_map(|entry| match entry {
        journal::Entry::Start { run, .. } => Some(run.clone()),
        _ => None,
    });
    Ok(started.collect())
}

/// The work that an earlier pilot paid for, if it was stopped before it had graded that.
pub(super) fn staged_work(staged: &Path) -> Result<Option<AgentOutput>> {
    let pending = files::read(&staged.join(PENDING)).ok();
    let metadata = pending.and_then(|bytes| serde_json::from_slice::<RunMetadata>(&bytes).ok());
    let Some(metadata) = metadata else { return Ok(None) };
    let has = |name: &str| staged.join(name).exists();
    let mut work = AgentOutput::read(has, |name| files::read(&staged.join(name)), metadata)?;
    // What was never logged died with that pilot, and the work cannot be graded without it.
    if !work.metadata.unlogged.is_empty() {
        work.void_as_incomplete()?;
    }
    Ok(Some(work))
}

/// Journals a run, makes it and stages its work. Its room in the budget lasts until it is recorded.
pub(super) fn run_agent(
    runner: &Runner,
    budget: &Budget,
    key: &RunKey,
    staged: &Path,
) -> Result<(AgentOutput, Option<Call>)> {
    // A set-up that fails should cost no attempt.
    runner.task(&key.block)?;
    let room = budget.reserve(Purpose::Run)?;
    budget.note(&key.start(runner.lock))?;
    let work = runner.run_agent(key, runner.agent.version())?;
    let mut files = work.files();
    files.insert(PENDING, Entry::file(files::json::pretty(&work.metadata)));
    files.replace(staged)?;
    Ok((work, Some(room)))
}

fn tallies(mut runs: Vec<Run>) -> Vec<Tally> {
    runs.retain(|run| run.passed().is_some());
    runs.sort_by(|a, b| a.block.cmp(&b.block));
    let tally = |runs: &[Run]| Tally {
        model: runs[0].block.model.clone(),
        task: runs[0].block.task.clone(),
        runs: runs.len(),
        passed: runs.iter().filter(|run| run.passed() == Some(true)).count(),
        cost_usd: runs.iter().map(Run::spent_usd).sum(),
    };
    runs.chunk_by(|a, b| (&a.block.model, &a.block.task) == (&b.block.model, &b.block.task))
        .map(tally)
        .collect()
}
