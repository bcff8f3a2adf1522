//! How often the current rule admits, measured by driving it through simulated studies.

mod scenario;
mod simulation;
mod world;

use serde::Serialize;

use self::scenario::Scenario;
use self::simulation::Simulation;
use crate::base::text::keywords;
use crate::format::study::rule::DEFAULT_ALPHA;
use crate::format::versions::{RuleVersion, Version};
use crate::rule::stats;

const USUAL_SIZE: Size = Size { tasks: 12, trials: 10 };
/// A real gain is also measured on more tasks, with as many blocks.
const GAIN_SIZES: [Size; 2] = [USUAL_SIZE, Size { tasks: 24, trials: 5 }];
pub const ATTEMPTS: u32 = 5;
/// With dozens of rates to check, a narrower band would often blame chance on the rule.
const STANDARD_ERRORS_ALLOWED: f64 = 3.0;

keywords! {
    pub enum Truth {
        /// The skill is one more text like the placebos, with luck of its own.
        Text = "text",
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
    pub rule: RuleVersion,
    /// For each rate.
    pub studies: u32,
    pub seed: u64,
    /// Whether every false-admit rate is within its promise, give or take simulation error.
    pub holds: bool,
    /// The highest false-admit rate that is still within simulation error of 5%.
    pub allowed: f64,
    /// The share of texts with no mechanism that any of five attempts admits. The promise is for one.
    pub admitted_in_five_attempts: f64,
    pub scenarios: Vec<Measured>,
    /// Scenarios in which the arms get unequal second tries, or are not all loaded.
    pub uneven: Vec<Measured>,
    /// Edits of a skill that a full study admitted.
    pub edits: Vec<Measured>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Measured {
    pub name: &'static str,
    pub truth: Truth,
    pub sizes: Vec<Rates>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Size {
    pub tasks: usize,
    /// The cap.
    pub trials: u32,
}

/// Studies of one size, with the default looks.
#[derive(Debug, PartialEq, Serialize)]
pub struct Rates {
    #[serde(flatten)]
    pub size: Size,
    pub admitted: f64,
    /// The mean of a study.
    pub runs: f64,
}

impl Calibration {
    /// The highest rate at which a skill with no effect of its own was admitted.
    pub fn highest_false_rate(&self) -> f64 {
        let all = self.scenarios.iter().chain(&self.uneven).chain(&self.edits);
        let nulls = all.filter(|measured| matches!(measured.truth, Truth::Text | Truth::Null));
        nulls.flat_map(|null| &null.sizes).map(|rates| rates.admitted).fold(0.0, f64::max)
    }
}

/// Simulates every scenario. `begin` is told each one's name as work on it starts.
pub fn calibrate(studies: u32, seed: u64, begin: impl Fn(&str)) -> Calibration {
    let measure = |scenario: &Scenario, sizes: &[Size]| {
        begin(scenario.name);
        let rates = |size: &Size| Simulation::new(scenario, *size, studies, seed).rates();
        Measured {
            name: scenario.name,
            truth: scenario.truth,
            sizes: sizes.iter().map(rates).collect(),
        }
    };
    let at_usual_size = |scenario: &Scenario| measure(scenario, &[USUAL_SIZE]);
    let at_its_sizes = |scenario: &Scenario| match scenario.truth {
        Truth::Gain => measure(scenario, &GAIN_SIZES),
        _ => at_usual_size(scenario),
    };
    let error = (DEFAULT_ALPHA * (1.0 - DEFAULT_ALPHA) / f64::from(studies)).sqrt();
    let mut found = Calibration {
        rule: Version::CURRENT.rule,
        studies,
        seed,
        holds: false,
        allowed: stats::rounded(DEFAULT_ALPHA + STANDARD_ERRORS_ALLOWED * error),
        admitted_in_five_attempts: Simulation::new(
            &scenario::LUCKY_TEXT,
            USUAL_SIZE,
            studies,
            seed,
        )
        .retries(),
        scenarios: scenario::ALL.iter().map(at_its_sizes).collect(),
        uneven: scenario::UNEVEN.iter().map(at_usual_size).collect(),
        edits: scenario::EDITS.iter().map(at_usual_size).collect(),
    };
    found.holds = found.highest_false_rate() <= found.allowed;
    found
}
