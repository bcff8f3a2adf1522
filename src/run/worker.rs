//! Taking one block from wherever it stands to graded.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, Once, PoisonError};

use super::Standing;
use super::budget::Budget;
use super::doom::{Doom, Omens};
use super::drift::Watch;
use super::logbook::{Left, Logbook};
use super::outage::backoff;
use super::pool::Halt;
use super::rig::Rig;
use super::work::{Slot, Work};
use crate::error::{Error, Exit, Result};
use crate::judge::Submission;
use crate::log::journal::Entry;
use crate::log::{Grading, Outcome, Run};
use crate::schedule::Planned;
use crate::transcript::Outage;
use crate::trial::Role;

/// With the grader or the judges down, more runs would only pile up.
const MAX_UNGRADED_IN_A_ROW: usize = 3;

pub struct Worker<'a> {
    pub rig: &'a Rig<'a>,
    logbook: &'a Logbook<'a>,
    budget: &'a Budget,
    drift: &'a Watch,
    omens: Omens<'a>,
    anything_worked: AtomicBool,
    ungraded_in_a_row: AtomicUsize,
    last_ungraded: Mutex<String>,
    blind_budget: Once,
}

impl<'a> Worker<'a> {
    pub fn new(
        rig: &'a Rig<'a>,
        logbook: &'a Logbook<'a>,
        budget: &'a Budget,
        drift: &'a Watch,
        omens: Omens<'a>,
    ) -> Self {
        let (anything_worked, ungraded_in_a_row, last_ungraded) = Default::default();
        Self {
            rig,
            logbook,
            budget,
            drift,
            omens,
            anything_worked,
            ungraded_in_a_row,
            last_ungraded,
            blind_budget: Once::new(),
        }
    }

    pub fn block(&self, planned: &Planned, standing: &Standing, halt: &Halt) -> Result<()> {
        let lock = self.rig.lock;
        let mut runs = Vec::new();
        for (position, arm) in (1..).zip(planned.arms.iter().map(|index| &lock.arms[*index])) {
            let slot = Slot {
                block: planned.block.clone(),
                arm: arm.name.clone(),
                attempt: 1,
                position,
                seed: planned.seed,
            };
            let run = self.arm(slot, standing, halt)?;
            if matches!(arm.role, Role::Off | Role::Placebo | Role::On) {
                runs.push(run);
            }
        }
        if standing.needs_ranking(&planned.block) && runs.iter().all(|run| run.passed().is_some()) {
            halt.check()?;
            self.rank(planned, &runs)?;
        }
        Ok(())
    }

    /// Tries until the arm is graded, or until only its grader is to blame.
    fn arm(&self, mut slot: Slot, standing: &Standing, halt: &Halt) -> Result<Run> {
        let mut latest = match standing.latest(&slot.block, &slot.arm) {
            Some(run) if run.passed().is_some() => return Ok(run),
            latest => latest,
        };
        let mut failures = 0;
        loop {
            halt.check()?;
            slot.attempt = latest.as_ref().map_or(1, |run| run.attempt + 1);
            let abandoned = standing.has_started(&slot.id(self.rig.lock));
            let run = self.next_attempt(&slot, latest.as_ref(), abandoned)?;
            match &run.outcome {
                Outcome::Void { cause: Outage::Interrupted, .. } if abandoned => {}
                Outcome::Void { cause, detail, .. } => {
                    halt.check()?;
                    failures += 1;
                    let wait =
                        backoff(*cause, detail, failures, self.anything_worked.load(Relaxed))?;
                    self.rig.observer.note(&format!(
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

    /// `abandoned` says that an earlier worker started this very attempt and never ended it.
    fn next_attempt(&self, slot: &Slot, latest: Option<&Run>, abandoned: bool) -> Result<Run> {
        let ungraded = latest.filter(|run| matches!(run.outcome, Outcome::Ungraded { .. }));
        let left = if abandoned { self.logbook.left(slot)? } else { Left::Nothing };
        match (left, ungraded) {
            (Left::Record, _) => self.logbook.end(slot).inspect(|run| self.budget.record(run)),
            (Left::Work(work), _) => self.finish(slot, &work, None),
            (Left::Nothing, Some(ungraded)) => {
                let work = self.logbook.work_of(ungraded)?;
                if !abandoned {
                    self.logbook.start(slot)?;
                }
                self.finish(slot, &work, self.logbook.standing_grade(ungraded))
            }
            (Left::Nothing, None) if abandoned => self.finish(slot, &self.rig.lost(slot), None),
            (Left::Nothing, None) => {
                // A set-up that fails should cost no attempt.
                self.rig.task(&slot.block)?;
                let _reserved = self.budget.reserve()?;
                let version = self.rig.agent.version();
                self.drift.before_run(version.as_deref())?;
                self.logbook.start(slot)?;
                let work = self.rig.attempt(slot, version)?;
                self.logbook.stage(slot, &work)?;
                self.finish(slot, &work, None)
            }
        }
    }

    fn finish(&self, slot: &Slot, work: &Work, earlier: Option<Grading>) -> Result<Run> {
        let marks = self.rig.mark(slot, work, earlier)?;
        let (run, beside) = work.record(self.rig.lock, slot, &marks)?;
        self.budget.record(&run);
        self.logbook.finish(slot, &run, beside)
    }

    fn note_graded(&self, run: &Run) -> Result<()> {
        self.anything_worked.store(true, Relaxed);
        self.ungraded_in_a_row.store(0, Relaxed);
        self.rig.observer.advance(self.budget.spent_usd());
        if self.budget.is_blind() {
            self.blind_budget.call_once(|| {
                self.rig
                    .observer
                    .note("The agent reports no cost, so the budget cannot stop this study.")
            });
        }
        let is_paid = self.budget.spent_usd().is_some_and(|usd| usd > 0.0);
        match self.omens.after(run) {
            // A rejection's numbers are worth having, if they are free.
            Some(leak @ Doom::Leak { .. }) if !is_paid => {
                self.rig.observer.note(&leak.error().message)
            }
            Some(doom) => return Err(doom.error()),
            None => {}
        }
        self.drift.after_run(run)
    }

    fn note_ungraded(&self, what: &str, detail: &str) -> Result<()> {
        let line = format!("{what} is ungraded: {detail}");
        self.rig.observer.note(&line);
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

    fn rank(&self, planned: &Planned, runs: &[Run]) -> Result<()> {
        let Some(judges) = &self.rig.judges else { return Ok(()) };
        let _reserved = self.budget.reserve()?;
        let works =
            runs.iter().map(|run| self.logbook.work_of(run)).collect::<Result<Vec<Work>>>()?;
        let entrants = runs.iter().zip(&works).map(|(run, work)| {
            (
                run.arm.as_str(),
                Submission { reply: &work.transcript.summary.reply, patch: &work.patch },
            )
        });
        let (task, _) = self.rig.task(&planned.block)?;
        let (ranked, outage) = judges.rank(
            task,
            planned,
            &entrants.collect::<Vec<_>>(),
            &self.rig.sandbox,
            &self.rig.redactor,
        )?;
        self.budget.spend(ranked.cost_usd);
        let Some(outage) = outage else { return self.logbook.note(&Entry::Ranked(ranked)) };
        ranked.cost_usd.iter().try_for_each(|usd| {
            self.logbook.note(&Entry::Spent { usd: *usd, on: "ranking".into() })
        })?;
        let what = format!("trial {} of {}", planned.block.trial, planned.block.task);
        self.note_ungraded(&what, &format!("the judge could not answer: {outage}"))
    }
}
