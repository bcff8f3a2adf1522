//! Drives one scenario's studies through the code that decides real ones.

use rayon::prelude::*;

use super::scenario::{self, Scenario};
use super::{ATTEMPTS, Rates, Size};
use crate::base::rng::Rng;
use crate::format::study::looks::block_order;
use crate::format::study::rule::Rule;
use crate::format::trial::{self, Role};
use crate::format::versions::Version;
use crate::rule::decision::observation::{Arm, Slot};
use crate::rule::decision::sample::Sample;
use crate::rule::decision::{Decision, Ruling, usual_rule};
use crate::rule::stats;

pub struct Simulation<'a> {
    scenario: &'a Scenario,
    rule: Rule,
    studies: u32,
    seed: u64,
}

/// One simulated study at a time, in memory that the next one uses again.
struct SimulatedStudy<'a> {
    simulation: &'a Simulation<'a>,
    size: Size,
    sample: Sample,
}

impl<'a> Simulation<'a> {
    pub fn new(scenario: &'a Scenario, studies: u32, seed: u64) -> Self {
        let rule =
            Rule { looks: Version::CURRENT.default_looks, ..usual_rule(vec![scenario.claim()]) };
        Self { scenario, rule, studies, seed }
    }

    pub fn rates(&self, size: Size) -> Rates {
        let [admitted, runs] = self.average(size, |study, rng| {
            study.draw(rng);
            let ruling = study.decide(1);
            [(ruling.decision == Decision::Admit).into(), ruling.runs_due() as u64]
        });
        Rates { size, admitted, runs }
    }

    /// The share of skills that any of several attempts admits.
    pub fn retries(&self, size: Size) -> f64 {
        let [admitted] = self.average(size, |study, rng| {
            let admits = |attempt| {
                study.draw(rng);
                study.decide(attempt).decision == Decision::Admit
            };
            [(1..=ATTEMPTS).any(admits).into()]
        });
        admitted
    }

    /// Averages counts over the studies. Each has its own stream, so the threads' order changes nothing.
    fn average<const N: usize>(
        &self,
        size: Size,
        study: impl Fn(&mut SimulatedStudy, &mut Rng) -> [u64; N] + Sync,
    ) -> [f64; N] {
        let one = |simulated: &mut SimulatedStudy, number: u32| {
            let stream = format!("({}, {}) {number}", size.tasks, size.trials);
            let purpose = ["calibration", self.scenario.name, &stream];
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
    fn new(simulation: &'a Simulation, size: Size) -> Self {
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
            sample: Sample {
                arms,
                tasks: size.tasks,
                models: vec![scenario::blank(size.tasks, size.trials)],
            },
        }
    }

    fn draw(&mut self, rng: &mut Rng) {
        let Size { tasks, trials } = self.size;
        let model = &mut self.sample.models[0];
        // A look may fall within a round, where the order of the tasks matters.
        model.slots = Slot::sorted(block_order(rng.next_u64(), &Vec::from_iter(0..tasks), trials));
        for series in model.series.iter_mut().flatten() {
            series.slots.clone_from(&model.slots);
        }
        self.simulation.scenario.draw(rng, model, trials as usize);
    }

    fn decide(&self, attempt: u32) -> Ruling {
        let version = Version::CURRENT.rule;
        let rule = &self.simulation.rule;
        let schedule = version.schedule(rule, self.size.tasks, self.size.trials, attempt);
        version.decide(rule, &self.sample, &schedule)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::calibrate::{Truth, USUAL_SIZE};

    fn rates(name: &str, studies: u32) -> Rates {
        let mut scenarios = scenario::ALL.iter().chain(&scenario::UNEVEN);
        let scenario = scenarios.find(|scenario| scenario.name == name).unwrap();
        Simulation::new(scenario, studies, 1).rates(USUAL_SIZE)
    }

    #[test]
    fn the_worst_null_is_admitted_at_most_about_one_time_in_forty() {
        let measured = rates(scenario::WORST_NULL.name, 1500);
        assert!((0.01..0.031).contains(&measured.admitted), "{measured:?}");
    }

    #[test]
    fn a_good_skill_needs_about_half_the_runs_of_a_fixed_design_and_a_useless_one_under_a_third() {
        let good = rates("lines: -25%", 400);
        assert!(good.admitted > 0.86 && good.runs < 0.55 * 288.0, "{good:?}");
        let useless = rates("lines: all arms equal", 400);
        assert!(useless.runs < 0.3 * 288.0, "{useless:?}");
    }

    #[test]
    fn the_rule_is_not_fooled_by_second_tries_or_by_unloaded_placebos() {
        for scenario in scenario::UNEVEN.iter().filter(|scenario| scenario.truth == Truth::Null) {
            let measured = rates(scenario.name, 150);
            assert!(measured.admitted < 0.07, "{}: {measured:?}", scenario.name);
        }
    }
}
