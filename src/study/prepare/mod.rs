//! What a first study lacks when its author has only a skill: a claim, tasks, a judge and a size.
//!
//! Every answer that was paid for is kept, so each step can be taken again at no cost.

mod design;
mod model;
mod notes;
mod order;
mod tasks;

pub use design::TooWeak;
pub use model::PaidModel;
pub use notes::Notes;
pub use order::Order;
pub use tasks::{DRAFTED_TASKS, FEWEST_OWN_EVALS, draft, with_judge};

use serde_yaml::Value;

use super::register::{self, UNWRITTEN};
use super::run::Options;
use super::scaffold::{self, Claim, Home};
use super::sequence::{News, User};
use crate::error::Result;
use crate::format::skill::Skill;
use crate::format::study::rule::{Direction, MinimumEffect, Primary};
use crate::format::study::{Preregistration, StudyName, Terms};
use crate::format::task::{DraftFrom, Suite, Task};
use crate::format::trial::metric;
use crate::runner::budget::{Budget, Caps};
use crate::tasks::generate::{self, Generated, Notebook, Proposal};

/// The minimum effect of a proposed saving.
const USUAL_SAVING: &str = "10%";

/// The steps that complete one study's claim, before it is registered.
pub struct Preparation<'a> {
    pub home: &'a Home,
    pub study: &'a StudyName,
    /// The number of trials is sugarpill's to choose, since nobody has set it.
    pub fits_trials: bool,
}

/// What would be paid for before the study itself.
pub struct Outline {
    pub skill: String,
    pub terms: Terms,
    pub proposes_claim: bool,
    /// The tasks that it has so far.
    pub tasks: usize,
    pub drafts_from: Option<DraftFrom>,
}

impl Preparation<'_> {
    /// `None` if the claim and its tasks are complete.
    pub fn outline(&self) -> Result<Option<Outline>> {
        let claim = self.claim()?;
        let proposes_claim = claim.terms.claim.starts_with(UNWRITTEN);
        let drafts_from = self.drafts_from()?;
        if !proposes_claim && drafts_from.is_none() {
            return Ok(None);
        }
        Ok(Some(Outline {
            skill: self.skill()?.name().to_owned(),
            tasks: self.tasks()?.len(),
            terms: claim.terms,
            proposes_claim,
            drafts_from,
        }))
    }

    /// Proposes the claim and drafts the tasks. Gives what drafting made, if that is too little.
    pub fn complete(&self, options: &Options, user: &dyn User) -> Result<Option<Generated>> {
        let is_unwritten = self.claim()?.terms.claim.starts_with(UNWRITTEN);
        let model = self.model(options)?;
        let mut mechanism = Vec::new();
        if is_unwritten {
            let proposal = self.propose(&model, user)?;
            self.claim_saving(proposal.saving)?;
            mechanism = proposal.mechanism;
        }
        if let Some(too_few) = self.draft_missing(&model, mechanism, user)? {
            return Ok(Some(too_few));
        }
        // The sentence comes last, since its absence marks this step as open. The answer is the
        // same, but any term that a drafted task holds is now left out.
        if is_unwritten {
            self.adopt(self.propose(&model, user)?)?;
        }
        Ok(None)
    }

    /// Names the study's agent as the judge, if a task needs one and the claim has none.
    pub fn ensure_judge(&self) -> Result<()> {
        let is_needed = self.tasks()?.iter().any(|task| !task.assertions.is_empty());
        if !is_needed || self.claim()?.terms.judge.is_some() {
            return Ok(());
        }
        self.amend(|claim| claim.set_judge(self.home.policy.study.judge.as_deref()))
    }

    fn propose(&self, model: &PaidModel, user: &dyn User) -> Result<Proposal> {
        model.with_notebook(|notebook| {
            // An answer that is kept already is not asked for, and needs no word.
            let ask = |prompt: &str| {
                user.show(News::Asking("for a claim"));
                (notebook.ask)(prompt)
            };
            let notebook = Notebook { folder: notebook.folder.clone(), ask: &ask };
            generate::propose(&self.skill()?, &self.tasks()?, &notebook)
        })
    }

    /// Claims less of a metric in place of more passes.
    fn claim_saving(&self, saving: Option<&str>) -> Result<()> {
        let terms = self.claim()?.terms;
        let is_usual = matches!(&terms.rule.primary[..], [only] if only.metric == metric::PASS);
        let Some(name) = saving.filter(|_| is_usual) else { return Ok(()) };
        let minimum: MinimumEffect = USUAL_SAVING.parse().expect("a valid effect");
        let primary = Primary::new(name, Direction::Decrease, minimum, None)?;
        self.amend(|claim| claim.set_primary(&primary))
    }

    /// Writes a proposal into the claim, where the user has made no choice of their own.
    fn adopt(&self, proposal: Proposal) -> Result<()> {
        let terms = self.claim()?.terms;
        self.amend(|claim| {
            claim.set("claim", proposal.sentence.or_else(|| claim.sentence_for_primary()));
            if terms.mechanism.is_empty() {
                claim.set("mechanism", Some(Value::from_iter(proposal.mechanism)));
            }
            claim.set("trigger", terms.trigger.or(proposal.trigger));
        })
    }

    fn amend(&self, change: impl FnOnce(&mut Claim)) -> Result<()> {
        let mut claim = Claim::default().over(&self.claim()?)?;
        change(&mut claim);
        if self.home.is_replaceable(self.study) {
            self.home.write_replaceable(self.study, &claim)
        } else {
            self.home.write(self.study, &claim).map(drop)
        }
    }

    fn model(&self, options: &Options) -> Result<PaidModel> {
        let collection = &self.home.collection;
        let terms = self.claim()?.terms;
        let caps = Caps { given_usd: options.budget_usd, claimed_usd: terms.budget_usd };
        let budget = Budget::open(collection, self.study, caps)?;
        PaidModel::open(collection, &terms, budget, options.no_sandbox)
    }

    fn claim(&self) -> Result<Preregistration> {
        Preregistration::read(&self.home.collection, self.study)
    }

    fn notes(&self) -> Notes {
        Notes::read(&self.home.collection, self.study)
    }

    /// The skill as it is installed.
    fn skill(&self) -> Result<Skill> {
        let claim = self.claim()?;
        Ok(register::skill_of(&self.home.collection, &claim)?.installed(&claim.terms.exclude)?.0)
    }

    /// The tasks so far, in a suite that may not exist yet.
    fn tasks(&self) -> Result<Vec<Task>> {
        let suite = self.suite()?;
        if scaffold::has_no_task(&suite) { Ok(Vec::new()) } else { Suite::tasks_so_far(&suite) }
    }
}
