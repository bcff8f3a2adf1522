//! Fits the number of trials to the money.

use serde::Serialize;

use super::Preparation;
use crate::error::Result;
use crate::format::study::Lock;
use crate::rule::plan::{BUDGET_SHARE, Plan, usual_trials};
use crate::runner::budget::Spending;

/// A study that would more likely miss a real effect than find it is not worth its cost.
const LEAST_POWER: f64 = 0.5;

/// A study that the budget cannot make strong enough.
#[derive(Serialize)]
pub struct TooWeak {
    /// 0 if it does not buy one trial of each task.
    pub power: f64,
    pub budget_usd: Option<f64>,
    /// The trials that would give 80% power, if any number would, and the budget for them.
    pub trials_needed: Option<u32>,
    pub budget_needed_usd: Option<f64>,
}

impl TooWeak {
    pub fn find(plan: &Plan, spending: &Spending) -> Option<Self> {
        let is_affordable = affordable_trials(plan, spending) >= plan.trials;
        let power = if is_affordable { plan.power? } else { 0.0 };
        let enough = plan.trials_for_80.as_ref();
        let cost = enough.and_then(|size| size.cost_usd).filter(|usd| *usd > 0.0);
        (power < LEAST_POWER).then(|| Self {
            power,
            budget_usd: spending.cap_usd,
            trials_needed: enough.map(|size| size.trials),
            budget_needed_usd: cost.map(|usd| (spending.total_usd + usd / BUDGET_SHARE).ceil()),
        })
    }
}

/// The trials that what is left pays for, even if the study never stops early.
fn affordable_trials(plan: &Plan, spending: &Spending) -> u32 {
    let cost = plan.cost_usd.as_ref().map(|cost| cost.worst_case).filter(|usd| *usd > 0.0);
    match cost.zip(spending.cap_usd) {
        None => u32::MAX,
        Some((cost, cap)) => {
            let left = (cap - spending.total_usd).max(0.0) * BUDGET_SHARE;
            (left / cost * f64::from(plan.trials)) as u32
        }
    }
}

impl Preparation<'_> {
    /// Gives the claim as many trials as are useful and paid for. Tells whether that changed it.
    pub fn fit(&self, lock: &Lock, plan: &Plan, spending: &Spending) -> Result<bool> {
        let needed = plan.trials_for_80.as_ref().map_or(0, |size| size.trials);
        let useful = usual_trials(plan.tasks).max(needed);
        let trials = useful.min(affordable_trials(plan, spending)).max(1);
        if trials != lock.terms.trials {
            self.amend(|claim| claim.set("trials", Some(trials)))?;
        }
        Ok(trials != lock.terms.trials)
    }
}
