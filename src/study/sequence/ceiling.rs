//! Whether a pilot leaves room for the claimed effect, and which metrics do have room.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::format::log::Run;
use crate::format::study::Lock;
use crate::format::trial::metric;
use crate::rule::plan::{Evidence, Plan};

/// A rate is offered in place of the claimed metric only if it could rise by this much.
const USEFUL_RISE: f64 = 0.15;

/// A metric's mean in the pilot, which ran without the skill.
#[derive(Clone, Serialize)]
pub struct Baseline {
    pub model: String,
    pub metric: String,
    pub mean: f64,
    pub is_primary: bool,
}

impl Baseline {
    /// Every metric that the pilot measured and that a claim could name.
    pub fn all(lock: &Lock, pilot: &[Run]) -> Vec<Self> {
        let evidence = Evidence::pilot(pilot);
        let measured = pilot.iter().flat_map(|run| run.metrics.keys()).map(String::as_str);
        let mut metrics: BTreeSet<&str> = measured.chain([metric::PASS]).collect();
        metrics.retain(|name| ![metric::ACTIVATED, metric::JUDGE_AGREEMENT].contains(name));
        let of = |model: &String, name: &str| {
            Some(Self {
                model: model.clone(),
                metric: name.to_owned(),
                mean: evidence.baseline(model, name)?,
                is_primary: lock.terms.rule.primary.iter().any(|primary| primary.metric == name),
            })
        };
        let models = lock.terms.agent.models.iter();
        models.flat_map(|model| metrics.iter().filter_map(|name| of(model, name))).collect()
    }

    /// A rate has room to rise, and a built-in count has room to fall. A grader's own metric is
    /// taken for a rate if it lies between 0 and 1.
    fn has_room(&self) -> bool {
        let is_own = !metric::BUILT_IN.contains(&self.metric.as_str());
        if metric::is_rate(&self.metric) || (is_own && (0.0..=1.0).contains(&self.mean)) {
            self.mean <= 1.0 - USEFUL_RISE
        } else {
            self.mean != 0.0
        }
    }
}

/// A pilot that does so well without the skill that the claimed effect could not show.
#[derive(Serialize)]
pub struct Ceiling {
    /// The primary metrics that have no room.
    pub no_room: Vec<Baseline>,
    /// The other metrics that have room, on the first model that is at the ceiling.
    pub room: Vec<Baseline>,
    /// Whether the tasks were drafted to turn on what the skill adds.
    pub on_drafts: bool,
}

impl Ceiling {
    pub fn find(lock: &Lock, plan: &Plan, baselines: &[Baseline]) -> Option<Self> {
        let is_at_ceiling = |baseline: &&Baseline| {
            plan.primaries.iter().any(|outlook| {
                outlook.at_ceiling
                    && (&outlook.model, &outlook.metric) == (&baseline.model, &baseline.metric)
            })
        };
        let no_room: Vec<Baseline> = baselines.iter().filter(is_at_ceiling).cloned().collect();
        let model = &no_room.first()?.model;
        let others = baselines.iter().filter(|other| other.model == *model && !other.is_primary);
        let room = others.filter(|other| other.has_room()).cloned().collect();
        Some(Self { room, no_room, on_drafts: lock.raises_passes_on_drafts() })
    }
}
