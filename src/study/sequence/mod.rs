//! The steps from a claim to a committed verdict: pilot, register, run, decide.
//!
//! Each step skips what is already done, so repeating a command goes on from wherever it stopped.

mod ceiling;
mod consent;
mod policy;
mod proposal;

pub use ceiling::{Baseline, Ceiling};

use std::path::Path;

use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::study::{Lock, StudyName, Terms};
use crate::history::order;
use crate::receipt::verdict::{self, Verdict};
use crate::rule::decision::Decision;
use crate::rule::plan::{self, Plan};
use crate::runner::budget::{Caps, Spending, StudyLock};
use crate::study::evidence;
use crate::study::prepare::{Outline, Preparation, TooWeak};
use crate::study::register::{self, EarlierRuns, IfChanged, LoadedStudy, Registration};
use crate::study::run::{self, Observer, Options};
use crate::tasks::generate::{Draft, Generated};
use crate::tasks::import::Imported;
use proposal::Proposing;

/// The person, or the script, that a sequence reports to.
pub trait User {
    fn show(&self, news: News);
    fn agrees(&self, question: Question) -> bool;
    /// Whether every question is answered beforehand, as by `--yes`.
    fn agrees_to_all(&self) -> bool;
    /// A new observer: for the runs of a study, or with `None` for those of a pilot.
    fn progress(&self, study: Option<(&Collection, &StudyName)>) -> Box<dyn Observer>;
}

pub enum News<'a> {
    /// What will be paid for before there is a study to show.
    Outlined {
        outline: &'a Outline,
        collection: &'a Collection,
        budget_usd: Option<f64>,
    },
    /// `try` begins.
    Trying {
        skill: &'a str,
        terms: &'a Terms,
        /// `None` if the model has no known price.
        cap_usd: Option<f64>,
    },
    Imported(&'a Imported),
    /// The agent is being asked for this, such as `for tasks`.
    Asking(&'static str),
    Draft(&'a Draft),
    Drafted(&'a Generated),
    /// So many drafted tasks passed without the skill, and others are asked for.
    Replacing(usize),
    /// The study as it would be registered, and the pilot runs that are still to be made.
    Proposed {
        lock: &'a Lock,
        collection: &'a Collection,
        pilot_runs: usize,
        spending: &'a Spending,
    },
    /// The claim in this file can still be changed.
    MayChange {
        claim: &'a Path,
    },
    /// What its placebos keep of a description, which may state the method as well as the trigger.
    KeptDescription(&'a str),
    /// Its power and cost, from its pilot or from the study that it updates.
    Planned {
        plan: &'a Plan,
        pilot: &'a [Baseline],
    },
    /// The pilot leaves no room for the effect, and the study goes on all the same.
    NoRoom(&'a Ceiling),
    Registered(&'a Registration),
    /// The study is registered already, and has this many graded runs.
    Resumed {
        lock: &'a Lock,
        graded: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Prepare,
    Pilot,
    Study,
    PilotAndStudy,
    Resume,
}

/// How a sequence ended. An outage, the budget or Ctrl-C is an error instead.
pub enum Ending {
    Declined(Question),
    /// The policy would refuse the result, for these reasons. Nothing was spent.
    Refused(Vec<String>),
    /// Drafting gave too few tasks for a study.
    TooFewTasks(Box<Generated>),
    Ceiling(Ceiling),
    TooWeak(TooWeak),
    /// A placebo or a task fails its checks, as the user was shown.
    NotRegistered,
    /// The study is registered, and the policy wants that merged before any run.
    AwaitsMerge,
    /// The study is registered, and its runs are left to the collection's runner.
    AwaitsRunner,
    Decided(Box<Verdict>),
}

/// What the study is for, which decides where the sequence asks and where it stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To admit a skill. It asks before the pilot and again after it, and stops if it could not admit.
    Admission,
    /// To see whether an admitted skill still works. A ceiling is an answer to that, so it does not stop.
    Retest,
    /// A retest among many, which the user has agreed to as a whole. It has no pilot.
    Batch,
    /// To admit a contributor's skill. It ends with the registration, which is pushed before any run.
    Contribution { stops_at_ceiling: bool },
    /// To judge someone else's skill. It asks once.
    Audit { stops_at_ceiling: bool },
}

/// The runs that a registered study is expected to make, if its skill works.
pub fn likely_runs(collection: &Collection, study: &StudyName) -> Result<usize> {
    let lock = Lock::read(collection, study)?;
    Ok(plan_of(collection, &lock)?.runs.expected)
}

/// A study's plan: from the logs of the study that it updates, or else from its pilot.
fn plan_of(collection: &Collection, lock: &Lock) -> Result<Plan> {
    plan::of(lock, &EarlierRuns::of(collection, lock)?.evidence()?)
}

/// One study, and how to run it.
pub struct Sequence<'a> {
    pub collection: &'a Collection,
    pub study: &'a StudyName,
    pub options: &'a Options,
}

impl Sequence<'_> {
    /// Takes the study as far as it can go.
    pub fn complete(&self, purpose: Purpose, user: &dyn User) -> Result<Ending> {
        self.prepare_and_complete(None, purpose, user)
    }

    /// Like [`Sequence::complete`], for a study whose claim or tasks may be incomplete.
    pub fn prepare_and_complete(
        &self,
        preparation: Option<&Preparation>,
        purpose: Purpose,
        user: &dyn User,
    ) -> Result<Ending> {
        let _held = StudyLock::acquire(self.collection, self.study)?;
        if let Some(verdict) = self.older_verdict()? {
            return Ok(Ending::Decided(Box::new(verdict)));
        }
        let stop = match self.registered()? {
            Some(lock) => self.resume(&lock, purpose, user)?,
            None => self.register(&Proposing { sequence: self, preparation, purpose, user })?,
        };
        if let Some(ending) = stop {
            return Ok(ending);
        }
        if matches!(purpose, Purpose::Contribution { .. })
            && verdict::read(self.collection, self.study)?.decision == Decision::Incomplete
        {
            evidence::commit_runs(self.collection, self.study)?;
            return Ok(Ending::AwaitsRunner);
        }
        let verdict = self.run_to_verdict(&*user.progress(Some((self.collection, self.study))))?;
        evidence::commit_runs(self.collection, self.study)?;
        Ok(Ending::Decided(Box::new(verdict)))
    }

    /// Makes the missing runs of a registered study, and decides it.
    pub fn run_to_verdict(&self, observer: &dyn Observer) -> Result<Verdict> {
        run::run(self.collection, self.study, self.options, observer)?;
        verdict::read(self.collection, self.study)
    }

    /// The verdict of a study that an earlier release ran. One that it left unfinished cannot go on.
    fn older_verdict(&self) -> Result<Option<Verdict>> {
        let study = self.study;
        let lock = Lock::read(self.collection, study).ok();
        let Some(release) = lock.and_then(|lock| lock.version.last_release) else {
            return Ok(None);
        };
        if !order::has_runs(self.collection, study)? {
            return Ok(None);
        }
        let verdict = verdict::read(self.collection, study)?;
        if verdict.decision != Decision::Incomplete {
            return Ok(Some(verdict));
        }
        let fix = format!(
            "finish it with sugarpill {release}; or end it with `sugarpill withdraw {study}`, \
             and start a new study"
        );
        Err(Error::new(format!("`{study}` is unfinished, and of an older version")).help(fix))
    }

    /// The study's lock, unless it has yet to be registered, or to be registered again after a change.
    fn registered(&self) -> Result<Option<Lock>> {
        match LoadedStudy::load(self.collection, self.study, IfChanged::Refuse) {
            Ok(loaded) => Ok(Some(loaded.lock).filter(|lock| lock.version.is_current())),
            Err(error) if order::has_runs(self.collection, self.study)? => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn resume(&self, lock: &Lock, purpose: Purpose, user: &dyn User) -> Result<Option<Ending>> {
        let verdict = verdict::read(self.collection, self.study)?;
        if verdict.decision != Decision::Incomplete || purpose == Purpose::Batch {
            return Ok(None);
        }
        if let Some(stop) = self.against_policy(lock, purpose)?.or(self.unmerged(lock, purpose)?) {
            return Ok(Some(stop));
        }
        user.show(News::Resumed { lock, graded: verdict.runs.graded });
        let agrees = self.agrees(Question::Resume, self.study_terms(lock)?, user)?;
        Ok((!agrees).then_some(Ending::Declined(Question::Resume)))
    }

    /// Prepares, pilots and registers the study. Returns how it ended, if it may not be run.
    fn register(&self, proposing: &Proposing) -> Result<Option<Ending>> {
        if let Some(stop) = proposing.propose()? {
            return Ok(Some(stop));
        }
        let registration =
            register::register(self.collection, self.study, self.options.no_sandbox)?;
        proposing.user.show(News::Registered(&registration));
        match registration {
            Registration::Done(summary) => self.unmerged(&summary.lock, proposing.purpose),
            _ => Ok(Some(Ending::NotRegistered)),
        }
    }

    fn spending(&self, terms: &Terms) -> Result<Spending> {
        let caps = Caps { given_usd: self.options.budget_usd, claimed_usd: terms.budget_usd };
        Spending::of(self.collection, self.study, caps)
    }
}
