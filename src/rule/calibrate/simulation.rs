//! Drives one scenario's studies through the code that decides real ones.

use rayon::prelude::*;

use super::scenario::{Hazard, Scenario};
use super::world::{Claim, Given, Task};
use super::{ATTEMPTS, Rates, Size};
use crate::base::rng::Rng;
use crate::format::study::looks::TEXTS;
use crate::format::study::looks::{block_order, texts_of_block};
use crate::format::study::rule::Rule;
use crate::format::trial::{OFF, ON, PLACEBO, PREVIOUS, Role};
use crate::format::versions::Version;
use crate::rule::decision::observation::{Arm, Slot};
use crate::rule::decision::pool::Pool;
use crate::rule::decision::sample::{ModelSample, Sample, Series};
use crate::rule::decision::{Decision, Ruling, update, usual_rule};
use crate::rule::stats;

pub struct Simulation<'a> {
    scenario: &'a Scenario,
    rule: Rule,
    size: Size,
    studies: u32,
    seed: u64,
}

impl<'a> Simulation<'a> {
    pub fn new(scenario: &'a Scenario, size: Size, studies: u32, seed: u64) -> Self {
        let looks = Version::CURRENT.default_looks;
        let rule = Rule { looks, ..usual_rule(vec![scenario.world.primary()]) };
        Self { scenario, rule, size, studies, seed }
    }

    pub fn rates(&self) -> Rates {
        let [admitted, runs] = self.average(|rng| {
            let sample = match self.scenario.world.edit {
                Some(_) => self.update(rng),
                None => self.full_study(&self.tasks(rng), rng),
            };
            let ruling = self.decide(&sample, 1);
            [(ruling.decision == Decision::Admit).into(), ruling.runs_due(&sample) as u64]
        });
        Rates { size: self.size, admitted, runs }
    }

    /// The share of skills that any of several attempts admits. Each meets other placebo texts.
    pub fn retries(&self) -> f64 {
        let [admitted] = self.average(|rng| {
            let world = &self.scenario.world;
            let luck = world.luck(rng, Given::Skill);
            let admits = |attempt| {
                let tasks = world.tasks(rng, self.size.tasks, Some(luck));
                self.decide(&self.full_study(&tasks, rng), attempt).decision == Decision::Admit
            };
            [(1..=ATTEMPTS).any(admits).into()]
        });
        admitted
    }

    /// Averages counts over the studies. Each has its own stream, so the threads' order changes nothing.
    fn average<const N: usize>(&self, study: impl Fn(&mut Rng) -> [u64; N] + Sync) -> [f64; N] {
        let one = |number: u32| {
            let stream = format!("({}, {}) {number}", self.size.tasks, self.size.trials);
            study(&mut Rng::new(self.seed, &["calibration", self.scenario.name, &stream]))
        };
        let totals = (0..self.studies)
            .into_par_iter()
            .map(one)
            .reduce(|| [0; N], |a, b| std::array::from_fn(|index| a[index] + b[index]));
        totals.map(|total| stats::rounded(total as f64 / f64::from(self.studies)))
    }

    fn decide(&self, sample: &Sample, attempt: u32) -> Ruling {
        let version = Version::CURRENT.rule;
        let schedule = version.schedule(&self.rule, self.size.tasks, self.size.trials, attempt);
        version.decide(&self.rule, sample, &schedule)
    }

    fn tasks(&self, rng: &mut Rng) -> Vec<Task> {
        self.scenario.world.tasks(rng, self.size.tasks, None)
    }

    /// Every run that a full study could make.
    fn full_study(&self, tasks: &[Task], rng: &mut Rng) -> Sample {
        let slots = self.slots(rng);
        let of_text = |text| {
            let is_dealt = |slot: &Slot| texts_of_block(slot.place, TEXTS).contains(&text);
            let dealt: Vec<Slot> = slots.iter().copied().filter(is_dealt).collect();
            self.series(tasks, &dealt, Given::Text(text), rng)
        };
        let texts = (0..TEXTS).map(of_text).collect();
        let [off, on] =
            [Given::Nothing, Given::Skill].map(|given| self.series(tasks, &slots, given, rng));
        let arms = [
            (OFF, Role::Off, off),
            (PLACEBO, Role::Placebo, Series::default()),
            (ON, Role::On, on),
        ];
        Sample {
            pool: Some(Pool { arm: 1, texts: vec![String::new(); TEXTS], is_dealt: true }),
            ..self.sample(arms, ModelSample { slots, texts, ..ModelSample::default() })
        }
    }

    /// Every run that the study of an edit could make, after a full study that admitted the skill.
    fn update(&self, rng: &mut Rng) -> Sample {
        let (tasks, full) = loop {
            let tasks = self.tasks(rng);
            let ruling = self.decide(&self.full_study(&tasks, rng), 1);
            if ruling.decision == Decision::Admit {
                break (tasks, ruling);
            }
        };
        let previous_margins = update::margins_on(Version::CURRENT.rule, &self.rule, &full, 0);
        let slots = self.slots(rng);
        let [off, on, previous] = [Given::Nothing, Given::Edit, Given::Skill]
            .map(|given| self.series(&tasks, &slots, given, rng));
        let arms =
            [(OFF, Role::Off, off), (ON, Role::On, on), (PREVIOUS, Role::Previous, previous)];
        self.sample(arms, ModelSample { slots, previous_margins, ..ModelSample::default() })
    }

    /// A look may fall within a round, where the order of the tasks matters.
    fn slots(&self, rng: &mut Rng) -> Vec<Slot> {
        let Size { tasks, trials } = self.size;
        Slot::sorted(block_order(rng.next_u64(), &Vec::from_iter(0..tasks), trials))
    }

    fn sample(&self, arms: [(&str, Role, Series); 3], model: ModelSample) -> Sample {
        let world = &self.scenario.world;
        let has_copies = world.claim == Claim::FewerLines && world.sigma == 0.0;
        let repeats = if has_copies { self.size.tasks + 1..model.slots.len() + 1 } else { 0..0 };
        let named =
            |(name, role, runs): (&str, _, _)| (Arm { name: name.to_owned(), role }, Some(runs));
        let (arms, series) = arms.into_iter().map(named).unzip();
        let models = vec![ModelSample { series, repeats, ..model }];
        Sample { arms, pool: None, tasks: self.size.tasks, models }
    }

    /// The runs of one arm in these blocks.
    fn series(&self, tasks: &[Task], slots: &[Slot], given: Given, rng: &mut Rng) -> Series {
        let Scenario { world, hazard, .. } = self.scenario;
        let mut series =
            Series { slots: slots.to_vec(), columns: vec![Vec::new()], ..Series::default() };
        for &slot in slots {
            let task = &tasks[slot.task()];
            let is_bad = |(passed, value): (bool, f64)| match world.claim {
                Claim::MorePasses => !passed,
                Claim::FewerLines => value > task.mean(given),
            };
            let mut run = world.run(rng, task, given);
            match (hazard, given) {
                (Hazard::VoidsBadRuns, Given::Skill) if is_bad(run) => {
                    series.retried.push(slot);
                    for _ in 0..3 {
                        run = if is_bad(run) { world.run(rng, task, given) } else { run };
                    }
                }
                (Hazard::Outages, _) if rng.fraction() < 0.05 => series.retried.push(slot),
                (Hazard::SeldomLoaded, Given::Text(_)) if rng.fraction() >= 0.6 => {
                    series.unloaded.push(slot);
                    run = world.run(rng, task, Given::Nothing);
                }
                _ => {}
            }
            series.passed.push(run.0);
            series.columns[0].push(Some(run.1));
        }
        series
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::calibrate::{Truth, USUAL_SIZE, scenario};

    fn rates(name: &str, studies: u32) -> Rates {
        let mut scenarios = scenario::ALL.iter().chain(&scenario::UNEVEN).chain(&scenario::EDITS);
        let scenario = scenarios.find(|scenario| scenario.name == name).unwrap();
        Simulation::new(scenario, USUAL_SIZE, studies, 1).rates()
    }

    #[test]
    fn just_another_text_is_admitted_at_most_about_one_time_in_twenty() {
        let measured = rates(scenario::LUCKY_TEXT.name, 600);
        assert!((0.015..0.06).contains(&measured.admitted), "{measured:?}");
    }

    #[test]
    fn a_good_skill_needs_about_half_of_the_runs_and_a_useless_one_a_sixth() {
        let good = rates("lines: -25%", 200);
        assert!(good.admitted > 0.78 && good.runs < 195.0, "{good:?}");
        let useless = rates("lines: all arms equal", 200);
        assert!(useless.runs < 68.0, "{useless:?}");
    }

    #[test]
    fn the_rule_is_not_fooled_by_second_tries_unloaded_texts_or_an_edit_that_lost_the_effect() {
        let scenarios = scenario::UNEVEN.iter().chain(&scenario::EDITS);
        for scenario in scenarios.filter(|scenario| scenario.truth == Truth::Null) {
            let measured = rates(scenario.name, 60);
            assert!(measured.admitted < 0.07, "{}: {measured:?}", scenario.name);
        }
    }

    #[test]
    fn an_edit_that_keeps_its_effect_mostly_passes() {
        let measured = rates("lines: -25%, and the edit keeps it", 100);
        assert!(measured.admitted >= 0.8, "{measured:?}");
    }
}
