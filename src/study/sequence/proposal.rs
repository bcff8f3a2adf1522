//! The steps before a registration: preparing, piloting, fitting the design, and asking.

use super::{Baseline, Ceiling, Ending, News, Purpose, Question, Sequence, User, plan_of};
use crate::error::Result;
use crate::format::study::Lock;
use crate::placebo;
use crate::rule::plan;
use crate::study::prepare::{Preparation, TooWeak};
use crate::study::register::{self, Draft, EarlierRuns};
use crate::study::run::pilot;

/// One study on its way to the question whether to register it. Each step gives an ending if it stops there.
pub(super) struct Proposing<'a> {
    pub sequence: &'a Sequence<'a>,
    pub preparation: Option<&'a Preparation<'a>>,
    pub purpose: Purpose,
    pub user: &'a dyn User,
}

impl Proposing<'_> {
    pub fn propose(&self) -> Result<Option<Ending>> {
        let outline = self.preparation.map(Preparation::outline).transpose()?.flatten();
        if let Some((preparation, outline)) = self.preparation.zip(outline.as_ref()) {
            if let Some(stop) = self.sequence.against_policy_so_far(&outline.terms, self.purpose)? {
                return Ok(Some(stop));
            }
            let terms = self.sequence.spending_terms()?;
            if !self.sequence.has_agreed(terms) {
                let budget_usd = self.sequence.spending(&outline.terms)?.cap_usd;
                let collection = self.sequence.collection;
                self.user.show(News::Outlined { outline, collection, budget_usd });
            }
            if !self.sequence.agrees(Question::Prepare, terms, self.user)? {
                return Ok(Some(Ending::Declined(Question::Prepare)));
            }
            if let Some(too_few) = preparation.complete(self.sequence.options, self.user)? {
                return Ok(Some(Ending::TooFewTasks(Box::new(too_few))));
            }
        }
        let lock = self.preview()?;
        if let Some(stop) = self.sequence.against_policy(&lock, self.purpose)? {
            return Ok(Some(stop));
        }
        plan::check_can_admit(&lock)?;
        if self.purpose == Purpose::Batch {
            return Ok(None);
        }
        self.pilot_and_ask(lock, outline.is_some())
    }

    /// The lock that would be registered now.
    fn preview(&self) -> Result<Lock> {
        self.preparation.map(Preparation::ensure_judge).transpose()?;
        register::preview(self.sequence.collection, self.sequence.study)
    }

    /// `was_outlined` tells that the user has agreed to the pilot with the rest of the preparation.
    fn pilot_and_ask(&self, mut lock: Lock, was_outlined: bool) -> Result<Option<Ending>> {
        let sequence = self.sequence;
        let pilot_runs = self.missing_pilot_runs(&lock)?;
        let is_audit = matches!(self.purpose, Purpose::Audit { .. });
        let asks_once = is_audit && pilot_runs > 0 && !was_outlined;
        let mut shown = None;
        if !was_outlined && pilot_runs > 0 {
            self.show_proposed(&lock, pilot_runs)?;
            shown = Some(lock.preregistration);
            let (question, terms) = match asks_once {
                true => (Question::PilotAndStudy, sequence.study_terms(&lock)?),
                false => (Question::Pilot, sequence.spending_terms()?),
            };
            if !sequence.agrees(question, terms, self.user)? {
                return Ok(Some(Ending::Declined(question)));
            }
        }
        if let Some(stop) = self.pilot(&lock)? {
            return Ok(Some(stop));
        }
        if let Some(preparation) = self.preparation
            && preparation.replace_easy(&lock, sequence.options, self.user)?
        {
            lock = self.preview()?;
            if let Some(stop) = self.pilot(&lock)? {
                return Ok(Some(stop));
            }
        }

        let mut plan = plan_of(sequence.collection, &lock)?;
        let baselines =
            Baseline::all(&lock, &register::pilots::current(sequence.collection, &lock)?);
        match (Ceiling::find(&lock, &plan, &baselines), self.purpose) {
            (
                Some(ceiling),
                Purpose::Admission
                | Purpose::Audit { stops_at_ceiling: true }
                | Purpose::Contribution { stops_at_ceiling: true },
            ) => {
                return Ok(Some(Ending::Ceiling(ceiling)));
            }
            (Some(ceiling), _) => self.user.show(News::NoRoom(&ceiling)),
            (None, _) => {}
        }
        if let Some(preparation) = self.preparation.filter(|it| it.fits_trials) {
            let spending = sequence.spending(&lock.terms)?;
            if preparation.fit(&lock, &plan, &spending)? {
                lock = self.preview()?;
                plan = plan_of(sequence.collection, &lock)?;
            }
            if let Some(too_weak) = TooWeak::find(&plan, &spending) {
                return Ok(Some(Ending::TooWeak(too_weak)));
            }
        }
        if shown != Some(lock.preregistration) {
            self.show_proposed(&lock, 0)?;
        }
        self.user.show(News::Planned { plan: &plan, pilot: &baselines });
        if asks_once {
            return Ok(None);
        }
        let claim = sequence.collection.path(sequence.study.claim_file());
        self.user.show(News::MayChange { claim: &claim });
        let agrees = sequence.agrees(Question::Study, sequence.study_terms(&lock)?, self.user)?;
        Ok((!agrees).then_some(Ending::Declined(Question::Study)))
    }

    fn show_proposed(&self, lock: &Lock, pilot_runs: usize) -> Result<()> {
        let spending = &self.sequence.spending(&lock.terms)?;
        let collection = self.sequence.collection;
        self.user.show(News::Proposed { lock, collection, pilot_runs, spending });
        if lock.terms.trigger.is_none() && EarlierRuns::of(collection, lock)?.study.is_none() {
            let skill = Draft::load(collection, self.sequence.study)?.skill;
            let kept = placebo::descriptions_in_doubt(&skill, Some(lock.terms.agent.kind()));
            kept.iter().for_each(|text| self.user.show(News::KeptDescription(text)));
        }
        Ok(())
    }

    /// An update needs no pilot, since the study that it rests on shows as much.
    fn missing_pilot_runs(&self, lock: &Lock) -> Result<usize> {
        let collection = self.sequence.collection;
        if EarlierRuns::of(collection, lock)?.study.is_some() {
            return Ok(0);
        }
        Ok(pilot::missing(collection, lock, pilot::Size::usual(lock))?.len())
    }

    fn pilot(&self, lock: &Lock) -> Result<Option<Ending>> {
        let Sequence { collection, study, options } = *self.sequence;
        if self.missing_pilot_runs(lock)? > 0 {
            // The pilot costs money, so whatever would stop the registration is found first.
            if let Some(refusal) = register::check(collection, study, options.no_sandbox)? {
                self.user.show(News::Registered(&refusal));
                return Ok(Some(Ending::NotRegistered));
            }
            let observer = self.user.progress(None);
            pilot::pilot(collection, study, pilot::Size::usual(lock), options, &*observer)?;
        }
        pilot::refuse_if_all_crashed(collection, lock).map(|()| None)
    }
}
