//! The claim of a skill's first study.

use std::path::Path;

use super::Test;
use crate::base::files::Tree;
use crate::error::{Error, Result};
use crate::format::collection::HOLDOUT;
use crate::format::policy::Allowed;
use crate::format::skill::Skill;
use crate::format::study::StudyName;
use crate::format::task::Suite;
use crate::study::prepare::{FEWEST_OWN_EVALS, Notes};
use crate::study::scaffold::{Claim, Placed};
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
    let own = format!("{HOLDOUT}/{}", placed.own_name(skill));
    if Suite::read(&home.collection.path(&own)).is_ok() {
        claim.set("tasks", Some(own));
        return Ok(false);
    }
    let may_bring_tasks = home.policy.require.suites == Allowed::Any;
    if may_bring_tasks && let Some(evals) = placed.own_evals(user)? {
        let is_small = count_tasks(&evals)? < FEWEST_OWN_EVALS;
        claim.set_suite(own, evals);
        return Ok(is_small);
    }
    if claim.has("tasks") {
        return Ok(false);
    }
    if !may_bring_tasks {
        return Err(Error::new(
            "the policy takes only its own suites, and names none for this skill",
        )
        .help("give `--tasks FOLDER`, or set `study.tasks` in the policy"));
    }
    claim.set("tasks", Some(own));
    Ok(true)
}

fn count_tasks(suite: &Tree) -> Result<usize> {
    Ok(Suite::tasks_in(suite, Path::new(""))?.len())
}
