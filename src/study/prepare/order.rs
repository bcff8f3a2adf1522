//! What `tasks generate` drafts for: a study, or a skill that has none.

use std::path::PathBuf;

use super::{PaidModel, with_judge};
use crate::error::Result;
use crate::format::collection::{Collection, HOLDOUT};
use crate::format::skill::Skill;
use crate::format::study::{Preregistration, StudyName, Terms};
use crate::runner::budget::{Budget, Caps};
use crate::study::register;
use crate::study::scaffold::{Claim, Placed};
use crate::study::sequence::User;

pub struct Order {
    collection: Collection,
    /// As it is installed.
    pub skill: Skill,
    /// With the agent that drafts.
    pub terms: Terms,
    budget: Budget,
}

impl Order {
    /// The drafts count towards the study's budget.
    pub fn for_study(collection: Collection, typed: &str, chosen: &Claim) -> Result<Self> {
        let study = collection.study(typed)?;
        let claim = chosen.over(&Preregistration::read(&collection, &study)?)?.parse()?;
        let caps = Caps { given_usd: None, claimed_usd: claim.terms.budget_usd };
        let budget = Budget::open(&collection, &study, caps)?;
        Self::new(collection, claim, budget)
    }

    /// The tasks go where `test` will find them, and may have assertions, since it names a judge.
    pub fn for_skill(placed: &Placed, chosen: Claim, user: &dyn User) -> Result<Self> {
        let home = &placed.home;
        let name = placed.own_name(&placed.skill()?);
        let mut claim = placed.first_claim(&home.resolve(chosen, None, user)?)?;
        claim.set("tasks", Some(format!("{HOLDOUT}/{name}")));
        claim.fill_in_trials(&home.collection);
        claim.fill_in_budget(&home.policy)?;
        let claim = claim.parse()?;
        let name = StudyName::free_for(&format!("draft-{name}"), &[]);
        let budget = Budget::apart(&home.collection, &name, claim.terms.budget_usd)?;
        let order = Self::new(home.collection.clone(), claim, budget)?;
        Ok(Self { terms: with_judge(order.terms), ..order })
    }

    fn new(collection: Collection, claim: Preregistration, budget: Budget) -> Result<Self> {
        let skill = register::skill_of(&collection, &claim)?.installed(&claim.terms.exclude)?.0;
        Ok(Self { collection, skill, terms: claim.terms, budget })
    }

    pub fn model(&self) -> &str {
        &self.terms.agent.models[0]
    }

    pub fn open_model(&self, no_sandbox: bool) -> Result<PaidModel> {
        PaidModel::open(&self.collection, &self.terms, self.budget.clone(), no_sandbox)
    }

    /// Where the tasks go, unless the user says.
    pub fn suite(&self) -> Result<PathBuf> {
        register::suite_to_add_to(&self.collection, &self.terms, &self.skill)
    }
}
