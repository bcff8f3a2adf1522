//! Runs, grades and ranks whatever one block still lacks.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, Once, PoisonError};

use super::drift::DriftDetector;
use super::early_warning::{EarlyWarning, EarlyWarnings};
use super::outage::backoff;
use super::pool::Halt;
use super::probe::probe;
use super::recorder::{Recorder, Recovered};
use super::runner::{Runner, size};
use super::work::{AgentOutput, RunKey};
use super::{Completion, Options};
use crate::base::signature::SigningKey;
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::journal::Entry;
use crate::format::log::{Grading, Logs, Outcome, Run};
use crate::format::study::schedule::{self, Planned, Shard};
use crate::format::transcript::Outage;
use crate::runner::budget::{Budget, Call, Purpose};
use crate::runner::judge::Submission;

/// This many ungraded runs in a row stop the work, since the grader or the judges must be down.
const MAX_UNGRADED_IN_A_ROW: usize = 3;

pub struct Worker<'a> {
    pub runner: &'a Runner<'a>,
    recorder: Recorder<'a>,
    budget: Budget,
    drift: DriftDetector,
    early_warnings: EarlyWarnings<'a>,
    anything_worked: AtomicBool,
    ungraded_in_a_row: AtomicUsize,
    last_ungraded: Mutex<String>,
    blind_budget: Once,
}

impl<'a> Worker<'a> {
    /// Checks the agent's version, sets the budget, probes the models and opens the journal.
    /// `share` is this worker's part of the runs that are due.
    pub fn open(
        collection: &'a Collection,
        runner: &'a Runner<'a>,
        logs: &Logs,
        options: &Options,
        share: f64,
        signer: Option<SigningKey>,
    ) -> Result<Self> {
        let lock = runner.lock;
        let (drift, accepted) =
            DriftDetector::new(logs, runner.agent.version(), options.accept_change)?;
        let shard = options.shard.unwrap_or(Shard::WHOLE);
        let budget = Budget::of_shard(collection, lock, logs, options.budget_usd, (shard, share))?;
        // The journal opens after the probe, so that a study with a misspelt model can still be registered again.
        if shard.index() == 1 {
            probe(collection, runner, logs, &budget)?;
        }
        let recorder =
            Recorder::open(collection, lock, &budget, &logs.journal, options.shard, signer)?;
        accepted.iter().try_for_each(|entry| recorder.note(entry))?;
        let (anything_worked, ungraded_in_a_row, last_ungraded) = Default::default();
        Ok(Self {
            runner,
            recorder,
            budget,
            drift,
            early_warnings: EarlyWarnings::new(lock, logs),
            anything_worked,
            ungraded_in_a_row,
            last_ungraded,
            blind_budget: Once::new(),
        })
    }

    pub fn block(&self, planned: &Planned, completion: &Completion, halt: &Halt) -> Result<()> {
        let lock = self.runner.lock;
        let seed = self.seed(planned, completion)?;
        let mut runs = Vec::new();
        for (position, arm) in (1..).zip(planned.arms.iter().map(|index| &lock.arms[*index])) {
            let key = RunKey {
                block: planned.block.clone(),
                arm: arm.name.clone(),
                try_number: 1,
                position,
                seed,
            };
            let run = self.arm(key, completion, halt)?;
            if lock.is_ranked(arm) {
                runs.push(run);
            }
        }
        if completion.needs_ranking(&planned.block) && runs.iter().all(|run| run.passed().is_some())
        {
            halt.check()?;
            self.rank(planned, seed, &runs)?;
        }
        Ok(())
    }

    /// A block's sampling seed, which is drawn and journalled when the block first runs.
    fn seed(&self, planned: &Planned, completion: &Completion) -> Result<u64> {
        if let Some(seed) = completion.seed(&planned.block) {
            return Ok(seed);
        }
        let seed = schedule::fresh_seed()?;
        self.recorder.note(&Entry::Seed { block: planned.block.clone(), seed })?;
        Ok(seed)
    }

    /// Runs one arm, retrying outages. Returns a graded or an ungraded run.
    fn arm(&self, mut key: RunKey, completion: &Completion, halt: &Halt) -> Result<Run> {
        let mut latest = match completion.latest(&key.block, &key.arm) {
            Some(run) if run.passed().is_some() => return Ok(run),
            latest => latest,
        };
        let mut failures = 0;
        loop {
            halt.check()?;
            key.try_number = latest.as_ref().map_or(1, |run| run.try_number + 1);
            let abandoned = completion.has_started(&key.id(self.runner.lock));
            let run = self.next_attempt(&key, latest.as_ref(), abandoned)?;
            match &run.outcome {
                Outcome::Void { cause: Outage::Interrupted, .. } if abandoned => {}
                Outcome::Void { cause, detail, .. } => {
                    halt.check()?;
                    failures += 1;
                    let wait =
                        backoff(*cause, detail, failures, self.anything_worked.load(Relaxed))?;
                    self.runner.observer.note(&format!(
                        "{} is void ({cause}): trying again in {} s",
                        run.id,
                        wait.as_secs()
                    ));
                    halt.sleep(wait)?;
                }
                Outcome::Ungraded { detail, .. } => {
                    return self.note_ungraded(&run.id, detail).map(|()| run);
                }
                Outcome::Graded { .. } => return self.note_graded(&run).map(|()| run),
            }
            latest = Some(run);
        }
    }

    /// Makes or recovers one attempt. `abandoned` says that an earlier worker started it and died.
    fn next_attempt(&self, key: &RunKey, latest: Option<&Run>, abandoned: bool) -> Result<Run> {
        let ungraded = latest.filter(|run| matches!(run.outcome, Outcome::Ungraded { .. }));
        let left = if abandoned { self.recorder.left(key)? } else { Recovered::Nothing };
        match (left, ungraded) {
            (Recovered::Record, _) => self.recorder.end(key).inspect(|run| self.budget.record(run)),
            (Recovered::AgentOutput(work), _) => {
                self.finish(key, &work, None, self.runner.room_to_judge(&self.budget)?)
            }
            (Recovered::Nothing, Some(ungraded)) => {
                let work = self.recorder.work_of(ungraded)?;
                let room = self.runner.room_to_judge(&self.budget)?;
                if !abandoned {
                    self.recorder.start(key)?;
                }
                self.finish(key, &work, self.recorder.standing_grade(ungraded), room)
            }
            (Recovered::Nothing, None) if abandoned => {
                self.finish(key, &self.runner.interrupted_output(key), None, None)
            }
            (Recovered::Nothing, None) => {
                // A set-up that fails should cost no attempt.
                self.runner.task(&key.block)?;
                let room = self.budget.reserve(Purpose::Run)?;
                let version = self.runner.agent.version();
                self.drift.before_run(version.as_deref())?;
                self.recorder.start(key)?;
                let work = self.runner.run_agent(key, version)?;
                self.recorder.stage(key, &work)?;
                self.finish(key, &work, None, Some(room))
            }
        }
    }

    fn finish(
        &self,
        key: &RunKey,
        work: &AgentOutput,
        earlier: Option<Grading>,
        room: Option<Call>,
    ) -> Result<Run> {
        let grades = self.runner.grade(key, work, earlier, &self.budget)?;
        let (run, beside) = work.record(self.runner.lock, key, &grades)?;
        match room {
            Some(room) => room.record(&run),
            None => self.budget.record(&run),
        }
        self.recorder.finish(key, &run, beside)
    }

    fn note_graded(&self, run: &Run) -> Result<()> {
        self.anything_worked.store(true, Relaxed);
        self.ungraded_in_a_row.store(0, Relaxed);
        self.runner.observer.advance(self.budget.spent_usd());
        if self.budget.is_blind() {
            self.blind_budget.call_once(|| {
                self.runner
                    .observer
                    .note("The agent reports no cost, so the budget cannot stop this study.")
            });
        }
        let is_paid = self.budget.spent_usd().is_some_and(|usd| usd > 0.0);
        match self.early_warnings.after(run) {
            // A rejection's numbers are worth having, if they are free.
            Some(leak @ EarlyWarning::Leak { .. }) if !is_paid => {
                self.runner.observer.note(&leak.error().message)
            }
            Some(warning) => return Err(warning.error()),
            None => {}
        }
        self.drift.after_run(run)
    }

    fn note_ungraded(&self, what: &str, detail: &str) -> Result<()> {
        let line = format!("{what} is ungraded: {detail}");
        self.runner.observer.note(&line);
        *self.last_ungraded.lock().unwrap_or_else(PoisonError::into_inner) = line;
        if self.ungraded_in_a_row.fetch_add(1, Relaxed) + 1 < MAX_UNGRADED_IN_A_ROW {
            Ok(())
        } else {
            Err(self.ungraded_error())
        }
    }

    pub fn ungraded_error(&self) -> Error {
        Error::new(self.last_ungraded.lock().unwrap_or_else(PoisonError::into_inner).clone())
            .help("the agent's work is kept: fix what the grader or the judge needs, then repeat the command to grade it")
            .exit(Exit::Incomplete)
    }

    fn rank(&self, planned: &Planned, seed: u64, runs: &[Run]) -> Result<()> {
        let Some(judges) = &self.runner.judges else { return Ok(()) };
        let works = runs
            .iter()
            .map(|run| self.recorder.work_of(run))
            .collect::<Result<Vec<AgentOutput>>>()?;
        let entrants = runs.iter().zip(&works).map(|(run, work)| {
            (
                run.arm.as_str(),
                Submission { reply: &work.transcript.summary.reply, patch: &work.patch },
            )
        });
        let (_, task) = self.runner.task(&planned.block)?;
        let call = self.budget.call(Purpose::Ranking)?;
        let (mut ranked, outage) = judges.rank(
            &task.prepared,
            &planned.block,
            seed,
            &entrants.collect::<Vec<_>>(),
            &self.runner.sandbox,
            &self.runner.redactor,
        )?;
        call.settle_at(ranked.cost_usd)?;
        ranked.rankings.iter_mut().for_each(|ranking| size::shorten(&mut ranking.reply));
        let Some(outage) = outage else { return self.recorder.note(&Entry::Ranked(ranked)) };
        let what = format!("trial {} of {}", planned.block.trial, planned.block.task);
        self.note_ungraded(&what, &format!("the judge could not answer: {outage}"))
    }
}
