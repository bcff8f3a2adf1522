//! The claim of a skill's first study.

use super::Test;
use crate::error::Result;
use crate::format::skill::Skill;
use crate::format::study::StudyName;
use crate::format::task::Suite;
use crate::study::prepare::{FEWEST_OWN_EVALS, Notes};
use crate::study::scaffold::{Claim, FirstTasks, Placed};
use crate::study::sequence::User;

/// It is made anew by each command until it is registered, so that no earlier fault outlives its cause.
/// What the user chose before is remembered, and what was paid for is kept.
pub(super) fn test(
    placed: &Placed,
    skill: &Skill,
    study: StudyName,
    chosen: &Claim,
    user: &dyn User,
) -> Result<Test> {
    let home = &placed.home;
    let chosen = Claim::of_keys(Notes::read(&home.collection, &study).chosen).and(chosen);
    let mut claim = placed.first_claim(&chosen)?;
    let mut needs_more_tasks = false;
    if !chosen.has("tasks") {
        needs_more_tasks = choose_tasks(placed, skill, &mut claim, user)?;
    }
    let fits_trials = !claim.has("trials");
    claim.fill_in_trials(&home.collection);
    claim.fill_in_budget(&home.policy)?;
    Ok(Test {
        claim: Some(claim),
        chosen: Some(chosen),
        needs_more_tasks,
        fits_trials,
        ..Test::new(study)
    })
}

/// Names the skill's own suite, its evals, the policy's suite, or else one that is yet to be drafted.
/// Tells whether that is too small as it is.
fn choose_tasks(
    placed: &Placed,
    skill: &Skill,
    claim: &mut Claim,
    user: &dyn User,
) -> Result<bool> {
    let home = &placed.home;
    let own = placed.own_suite(skill);
    let has_own_suite = Suite::read(&home.collection.path(&own)).is_ok();
    let first = FirstTasks::choose(&home.policy, has_own_suite, &placed.original, Some(user))?;
    let (suite, is_too_small) = match first {
        FirstTasks::OwnSuite => (own, false),
        FirstTasks::OwnEvals { suite, count } => {
            claim.set_suite(own.clone(), suite);
            (own, count < FEWEST_OWN_EVALS)
        }
        FirstTasks::PolicySuite(suite) => (suite, false),
        FirstTasks::Drafted => (own, true),
        FirstTasks::NoneAllowed => return Err(FirstTasks::none_allowed()),
    };
    claim.set("tasks", Some(suite));
    Ok(is_too_small)
}
