//! How often the rule admits, measured by driving it through simulated studies.

mod scenario;
mod simulation;

use serde::Serialize;

use self::scenario::Scenario;
use self::simulation::Simulation;
use crate::base::text::keywords;
use crate::format::study::rule::DEFAULT_ALPHA;
use crate::format::versions::Version;
use crate::rule::stats;

/// Tasks and trials.
const SIZES: [(usize, u32); 3] = [(4, 5), (12, 5), (30, 3)];
const STOPPING_SIZE: (usize, u32) = (12, 6);
/// Rule 2 needs a third more trials as its cap for the same power.
const USUAL_SIZE: (usize, u32) = (12, 8);
pub const ATTEMPTS: u32 = 5;
/// With about a hundred rates to check, a narrower band would often blame chance on the rule.
const STANDARD_ERRORS_ALLOWED: f64 = 3.0;

keywords! {
    pub enum Truth {
        /// The skill is no better than some control.
        Null = "null",
        /// It is no better, but in a sense for which the rule promises nothing.
        Limit = "limit",
        /// It is better than every control.
        Gain = "gain",
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Calibration {
    /// For each rate.
    pub studies: u32,
    pub seed: u64,
    /// Whether every false-admit rate is within its promise, give or take simulation error.
    pub holds: bool,
    /// The highest false-admit rate that is still within simulation error of 2.5%.
    pub allowed: f64,
    /// The share of skills at the worst null that any of five attempts admits under rule 1. The promise is 5%.
    pub admitted_in_five_attempts: f64,
    pub admitted_in_five_attempts_by_rule_2: f64,
    pub scenarios: Vec<Measured>,
    pub uneven: Vec<Uneven>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Measured {
    pub name: &'static str,
    pub truth: Truth,
    /// Under rule 1, with one look.
    pub sizes: Vec<Rates>,
    pub early_stopping: EarlyStopping,
    pub rule_2: Vec<Sequential>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Rates {
    pub tasks: usize,
    pub trials: u32,
    pub admitted: f64,
    /// By a better median of task medians, and no fewer passes, than each control.
    pub admitted_by_bare_medians: f64,
}

/// The same studies, judged by rule 1 with one look and with three.
#[derive(Debug, PartialEq, Serialize)]
pub struct EarlyStopping {
    pub tasks: usize,
    pub trials: u32,
    pub admitted_with_one_look: f64,
    pub admitted_with_three_looks: f64,
    pub runs_used: f64,
}

/// Studies under rule 2, with its default looks.
#[derive(Debug, PartialEq, Serialize)]
pub struct Sequential {
    pub tasks: usize,
    /// The cap.
    pub trials: u32,
    pub admitted: f64,
    /// The mean of a study.
    pub runs: f64,
}

/// A scenario in which the arms get unequal second tries, or are not all loaded.
#[derive(Debug, PartialEq, Serialize)]
pub struct Uneven {
    pub name: &'static str,
    pub truth: Truth,
    #[serde(flatten)]
    pub rule_2: Sequential,
    /// With one look. Rule 1 itself sees neither voids nor loads.
    pub admitted_by_rule_1: f64,
}

impl Calibration {
    /// The highest rate at which a skill that is no better than a control was admitted.
    pub fn highest_false_rate(&self) -> f64 {
        let mut rates = Vec::new();
        for null in self.scenarios.iter().filter(|measured| measured.truth == Truth::Null) {
            let early = &null.early_stopping;
            rates.extend([early.admitted_with_one_look, early.admitted_with_three_looks]);
            rates.extend(null.sizes.iter().map(|size| size.admitted));
            rates.extend(null.rule_2.iter().map(|size| size.admitted));
        }
        let uneven = self.uneven.iter().filter(|uneven| uneven.truth == Truth::Null);
        rates.into_iter().chain(uneven.map(|uneven| uneven.rule_2.admitted)).fold(0.0, f64::max)
    }
}

/// Simulates every scenario under both rules. `begin` is told each one's name as work on it starts.
pub fn calibrate(studies: u32, seed: u64, begin: impl Fn(&str)) -> Calibration {
    let simulation = |scenario: &'static Scenario| {
        begin(scenario.name);
        Simulation::new(scenario, studies, seed)
    };
    let measure = |simulation: Simulation| Measured {
        name: simulation.scenario.name,
        truth: simulation.scenario.truth,
        sizes: SIZES.map(|size| simulation.rates(size)).into(),
        early_stopping: simulation.early_stopping(),
        rule_2: [STOPPING_SIZE, USUAL_SIZE].map(|size| simulation.sequential(size)).into(),
    };
    let allow = |rate: f64| {
        rate + STANDARD_ERRORS_ALLOWED * (rate * (1.0 - rate) / f64::from(studies)).sqrt()
    };
    let worst = Simulation::new(&scenario::WORST_NULL, studies, seed);
    let mut found = Calibration {
        studies,
        seed,
        holds: false,
        allowed: stats::rounded(allow(DEFAULT_ALPHA / 2.0)),
        admitted_in_five_attempts: worst.retries(Version::V1, 1, SIZES[1]),
        admitted_in_five_attempts_by_rule_2: worst.retries(
            Version::V2,
            Version::V2.default_looks,
            USUAL_SIZE,
        ),
        scenarios: scenario::ALL.iter().map(simulation).map(measure).collect(),
        uneven: scenario::UNEVEN.iter().map(|scenario| simulation(scenario).uneven()).collect(),
    };
    let retries = found.admitted_in_five_attempts.max(found.admitted_in_five_attempts_by_rule_2);
    found.holds = found.highest_false_rate() <= found.allowed && retries <= allow(DEFAULT_ALPHA);
    found
}
