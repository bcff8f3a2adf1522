//! How often the rule admits, measured by driving it through simulated studies.

mod scenario;

use rayon::prelude::*;
use serde::Serialize;

use self::scenario::{ON, Scenario};
use super::decision::Decision;
use super::decision::contrast::sign;
use super::decision::looks;
use super::decision::observation::Arm;
use super::decision::sample::{Sample, Series};
use crate::analysis::stats;
use crate::base::rng::Rng;
use crate::base::text::keywords;
use crate::format::study::Version;
use crate::format::study::rule::{DEFAULT_ALPHA, Rule};
use crate::format::trial::{self, Role};

/// Tasks and trials.
const SIZES: [(usize, u32); 3] = [(4, 5), (12, 5), (30, 3)];
const STOPPING_SIZE: (usize, u32) = (12, 6);
const LOOKS: u32 = 3;
pub const ATTEMPTS: u32 = 5;
/// With about fifty rates to check, a narrower band would often blame chance on the rule.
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
    /// The share of skills at the worst null that any of five attempts admits. The promise is 5%.
    pub admitted_in_five_attempts: f64,
    pub scenarios: Vec<Measured>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Measured {
    pub name: &'static str,
    pub truth: Truth,
    /// With one look.
    pub sizes: Vec<Rates>,
    pub early_stopping: EarlyStopping,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Rates {
    pub tasks: usize,
    pub trials: u32,
    pub admitted: f64,
    /// By a better median of task medians, and no fewer passes, than each control.
    pub admitted_by_bare_medians: f64,
}

/// The same studies, judged with one look and with three.
#[derive(Debug, PartialEq, Serialize)]
pub struct EarlyStopping {
    pub tasks: usize,
    pub trials: u32,
    pub admitted_with_one_look: f64,
    pub admitted_with_three_looks: f64,
    pub runs_used: f64,
}

impl Measured {
    pub fn highest_rate(&self) -> f64 {
        let stopping = [
            self.early_stopping.admitted_with_one_look,
            self.early_stopping.admitted_with_three_looks,
        ];
        self.sizes.iter().map(|rates| rates.admitted).chain(stopping).fold(0.0, f64::max)
    }
}

/// Simulates every scenario. `begin` is told each one's name as work on it starts.
pub fn calibrate(version: Version, studies: u32, seed: u64, begin: impl Fn(&str)) -> Calibration {
    let measure = |scenario| {
        let simulation = Simulation::new(version, scenario, studies, seed);
        begin(scenario.name);
        Measured {
            name: scenario.name,
            truth: scenario.truth,
            sizes: SIZES.map(|size| simulation.rates(size)).into(),
            early_stopping: simulation.early_stopping(),
        }
    };
    let scenarios: Vec<Measured> = scenario::ALL.iter().map(measure).collect();
    let admitted_in_five_attempts =
        Simulation::new(version, &scenario::WORST_NULL, studies, seed).retries();
    let allow = |rate: f64| {
        rate + STANDARD_ERRORS_ALLOWED * (rate * (1.0 - rate) / f64::from(studies)).sqrt()
    };
    let allowed = stats::rounded(allow(DEFAULT_ALPHA / 2.0));
    let mut nulls = scenarios.iter().filter(|measured| measured.truth == Truth::Null);
    let holds = nulls.all(|null| null.highest_rate() <= allowed)
        && admitted_in_five_attempts <= allow(DEFAULT_ALPHA);
    Calibration { studies, seed, holds, allowed, admitted_in_five_attempts, scenarios }
}

struct Simulation<'a> {
    version: Version,
    scenario: &'a Scenario,
    rule: Rule,
    studies: u32,
    seed: u64,
}

/// One simulated study at a time, in memory that the next one uses again.
struct SimulatedStudy<'a> {
    simulation: &'a Simulation<'a>,
    size: (usize, u32),
    sample: Sample,
}

impl<'a> Simulation<'a> {
    fn new(version: Version, scenario: &'a Scenario, studies: u32, seed: u64) -> Self {
        let rule = super::verdict::claims::usual_rule(vec![scenario.claim()]);
        Self { version, scenario, rule, studies, seed }
    }

    fn rates(&self, size: (usize, u32)) -> Rates {
        let [admitted, admitted_by_bare_medians] = self.average(size, |study, rng| {
            study.draw(rng);
            [study.decide(1, 1).0, study.bare_medians_admit()].map(u64::from)
        });
        Rates { tasks: size.0, trials: size.1, admitted, admitted_by_bare_medians }
    }

    fn early_stopping(&self) -> EarlyStopping {
        let (tasks, trials) = STOPPING_SIZE;
        let [admitted_with_one_look, admitted_with_three_looks, trials_used] =
            self.average(STOPPING_SIZE, |study, rng| {
                study.draw(rng);
                let (admitted, trials_used) = study.decide(LOOKS, 1);
                [study.decide(1, 1).0.into(), admitted.into(), trials_used.into()]
            });
        let runs_used = stats::rounded(trials_used / f64::from(trials));
        EarlyStopping {
            tasks,
            trials,
            admitted_with_one_look,
            admitted_with_three_looks,
            runs_used,
        }
    }

    fn retries(&self) -> f64 {
        let [admitted] = self.average(SIZES[1], |study, rng| {
            let admits = |attempt| {
                study.draw(rng);
                study.decide(1, attempt).0
            };
            [(1..=ATTEMPTS).any(admits).into()]
        });
        admitted
    }

    /// Averages counts over the studies. Each has its own stream, so the threads' order changes nothing.
    fn average<const N: usize>(
        &self,
        size: (usize, u32),
        study: impl Fn(&mut SimulatedStudy, &mut Rng) -> [u64; N] + Sync,
    ) -> [f64; N] {
        let one = |simulated: &mut SimulatedStudy, number: u32| {
            let purpose = ["calibration", self.scenario.name, &format!("{size:?} {number}")];
            study(simulated, &mut Rng::new(self.seed, &purpose))
        };
        let totals = (0..self.studies)
            .into_par_iter()
            .map_init(|| SimulatedStudy::new(self, size), one)
            .reduce(|| [0; N], |a, b| std::array::from_fn(|index| a[index] + b[index]));
        totals.map(|total| stats::rounded(total as f64 / f64::from(self.studies)))
    }
}

impl<'a> SimulatedStudy<'a> {
    fn new(simulation: &'a Simulation, size: (usize, u32)) -> Self {
        let arms = [
            (trial::OFF, Role::Off),
            (trial::MATCHED, Role::Placebo),
            (trial::SHUFFLED, Role::Placebo),
            (trial::ON, Role::On),
        ];
        let arms = arms.map(|(name, role)| Arm { name: name.to_owned(), role }).into();
        Self {
            simulation,
            size,
            sample: Sample { arms, models: vec![scenario::blank(size.0, size.1)] },
        }
    }

    fn draw(&mut self, rng: &mut Rng) {
        self.simulation.scenario.draw(rng, &mut self.sample.models[0], self.size.1 as usize);
    }

    /// Whether the rule admits, and after how many trials it stops.
    fn decide(&self, looks: u32, attempt: u32) -> (bool, u32) {
        let (rule, (tasks, trials)) = (&self.simulation.rule, self.size);
        let (version, level) = (self.simulation.version, looks::attempt_level(rule.alpha, attempt));
        let schedule = looks::schedule(version, looks, tasks, trials, level);
        let ruling = looks::decide(version, rule, &self.sample, schedule, trials);
        (ruling.decision == Decision::Admit, ruling.schedule[ruling.look].trial)
    }

    fn bare_medians_admit(&self) -> bool {
        let better = sign(self.simulation.rule.primary[0].direction);
        let summary = |series: &Series| {
            let mut values: Vec<f64> = series.columns[0].iter().flatten().copied().collect();
            let mut medians: Vec<f64> =
                values.chunks_mut(self.size.1 as usize).filter_map(stats::median).collect();
            (
                stats::median(&mut medians).map(|median| better * median),
                series.passed.iter().filter(|passed| **passed).count(),
            )
        };
        let series = &self.sample.models[0].series;
        let on = series[ON].as_ref().map(summary).unwrap_or_default();
        series[..ON]
            .iter()
            .flatten()
            .map(summary)
            .all(|control| on.0 > control.0 && on.1 >= control.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn early_stopping(name: &str, studies: u32) -> EarlyStopping {
        let scenario = scenario::ALL.iter().find(|scenario| scenario.name == name).unwrap();
        Simulation::new(Version::V1, scenario, studies, 1).early_stopping()
    }

    #[test]
    fn the_worst_null_is_admitted_about_one_time_in_forty_with_or_without_looks() {
        let measured = early_stopping(scenario::WORST_NULL.name, 3000);
        for rate in [measured.admitted_with_one_look, measured.admitted_with_three_looks] {
            assert!((0.01..0.031).contains(&rate), "{measured:?}");
        }
    }

    #[test]
    fn three_looks_save_a_fifth_of_the_runs_on_a_good_skill_at_almost_no_cost_in_power() {
        let measured = early_stopping("pass: +30", 1000);
        assert!(measured.runs_used <= 0.8 && measured.admitted_with_one_look > 0.8, "{measured:?}");
        assert!(
            measured.admitted_with_one_look - measured.admitted_with_three_looks <= 0.02,
            "{measured:?}"
        );
    }

    #[test]
    fn three_looks_save_half_the_runs_on_a_useless_skill() {
        assert!(early_stopping("pass: all arms equal", 300).runs_used <= 0.5);
    }
}
