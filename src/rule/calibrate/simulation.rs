//! Drives one scenario's studies through the code that decides real ones.

use rayon::prelude::*;

use super::scenario::{self, ON, Scenario};
use super::{ATTEMPTS, EarlyStopping, Rates, STOPPING_SIZE, Sequential, USUAL_SIZE, Uneven};
use crate::base::rng::Rng;
use crate::format::study::looks::block_order;
use crate::format::study::rule::Rule;
use crate::format::trial::{self, Role};
use crate::format::versions::Version;
use crate::receipt::verdict::claims::usual_rule;
use crate::rule::decision::contrast::sign;
use crate::rule::decision::observation::{Arm, Slot};
use crate::rule::decision::sample::{Sample, Series};
use crate::rule::decision::{self, Decision};
use crate::rule::stats;

pub struct Simulation<'a> {
    pub scenario: &'a Scenario,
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
    pub fn new(scenario: &'a Scenario, studies: u32, seed: u64) -> Self {
        Self { scenario, rule: usual_rule(vec![scenario.claim()]), studies, seed }
    }

    pub fn rates(&self, size: (usize, u32)) -> Rates {
        let [admitted, admitted_by_bare_medians] = self.average(size, |study, rng| {
            study.draw(Version::V1, rng);
            [study.decide(Version::V1, 1, 1).0, study.bare_medians_admit().into()]
        });
        Rates { tasks: size.0, trials: size.1, admitted, admitted_by_bare_medians }
    }

    pub fn early_stopping(&self) -> EarlyStopping {
        let (tasks, trials) = STOPPING_SIZE;
        let [admitted_with_one_look, admitted_with_three_looks, runs] =
            self.average(STOPPING_SIZE, |study, rng| {
                study.draw(Version::V1, rng);
                let (admitted, runs) = study.decide(Version::V1, 3, 1);
                [study.decide(Version::V1, 1, 1).0, admitted, runs]
            });
        let runs_used = stats::rounded(runs / ((ON + 1) * tasks * trials as usize) as f64);
        EarlyStopping {
            tasks,
            trials,
            admitted_with_one_look,
            admitted_with_three_looks,
            runs_used,
        }
    }

    pub fn sequential(&self, size: (usize, u32)) -> Sequential {
        let [admitted, runs] = self.average(size, |study, rng| {
            study.draw(Version::V2, rng);
            study.decide(Version::V2, Version::V2.default_looks, 1).into()
        });
        Sequential { tasks: size.0, trials: size.1, admitted, runs }
    }

    pub fn uneven(&self) -> Uneven {
        let Scenario { name, truth, .. } = *self.scenario;
        Uneven {
            name,
            truth,
            rule_2: self.sequential(USUAL_SIZE),
            admitted_by_rule_1: self.rates(USUAL_SIZE).admitted,
        }
    }

    /// The share of skills that any of several attempts admits.
    pub fn retries(&self, version: Version, looks: u32, size: (usize, u32)) -> f64 {
        let [admitted] = self.average(size, |study, rng| {
            let admits = |attempt| {
                study.draw(version, rng);
                study.decide(version, looks, attempt).0 == 1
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
            sample: Sample { arms, tasks: size.0, models: vec![scenario::blank(size.0, size.1)] },
        }
    }

    fn draw(&mut self, version: Version, rng: &mut Rng) {
        let ((tasks, trials), model) = (self.size, &mut self.sample.models[0]);
        // Only rule 2 looks within a round, where the order of the tasks matters.
        if version == Version::V2 {
            model.slots =
                Slot::sorted(block_order(rng.next_u64(), &Vec::from_iter(0..tasks), trials));
            model
                .series
                .iter_mut()
                .flatten()
                .for_each(|series| series.slots.clone_from(&model.slots));
        }
        self.simulation.scenario.draw(rng, model, trials as usize);
    }

    /// 1 if the rule admits and else 0, and the runs that it asks for.
    fn decide(&self, version: Version, looks: u32, attempt: u32) -> (u64, u64) {
        let (rule, (tasks, trials)) = (&Rule { looks, ..self.simulation.rule.clone() }, self.size);
        let schedule = decision::schedule(version, rule, tasks, trials, attempt);
        let ruling = decision::decide(version, rule, &self.sample, &schedule);
        ((ruling.decision == Decision::Admit).into(), ruling.runs_due() as u64)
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
        Simulation::new(scenario, studies, 1).early_stopping()
    }

    fn rule_2(name: &str, studies: u32) -> Sequential {
        let mut scenarios = scenario::ALL.iter().chain(&scenario::UNEVEN);
        let scenario = scenarios.find(|scenario| scenario.name == name).unwrap();
        Simulation::new(scenario, studies, 1).sequential(USUAL_SIZE)
    }

    #[test]
    fn rule_2_admits_the_worst_null_at_most_about_one_time_in_forty() {
        let measured = rule_2(scenario::WORST_NULL.name, 1500);
        assert!((0.01..0.031).contains(&measured.admitted), "{measured:?}");
    }

    #[test]
    fn rule_2_needs_about_half_the_runs_for_a_good_skill_and_under_a_third_for_a_useless_one() {
        let (good, useless) = (rule_2("lines: -25%", 400), rule_2("lines: all arms equal", 400));
        assert!(good.admitted > 0.86 && good.runs < 0.55 * 288.0, "{good:?}");
        assert!(useless.runs < 0.3 * 288.0, "{useless:?}");
    }

    #[test]
    fn rule_2_is_not_fooled_by_second_tries_or_by_unloaded_placebos() {
        for scenario in
            scenario::UNEVEN.iter().filter(|scenario| scenario.truth == super::super::Truth::Null)
        {
            let measured = Simulation::new(scenario, 150, 1).uneven();
            assert!(
                measured.rule_2.admitted < 0.07 && measured.admitted_by_rule_1 > 0.1,
                "{measured:?}"
            );
        }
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
