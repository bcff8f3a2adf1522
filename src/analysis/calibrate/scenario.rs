//! Simulated worlds in which the truth about the skill is known.

use super::Truth::{self, Gain, Limit, Null};
use crate::analysis::decision::observation::Slot;
use crate::analysis::decision::sample::{ModelSample, Series};
use crate::analysis::stats::{heavy_tailed, normal};
use crate::base::rng::Rng;
use crate::format::study::rule::{Among, Direction, MinimumEffect, Primary};
use crate::format::trial::metric;

/// Lists by arm are in the order `off`, `matched`, `shuffled`, `on`.
pub const ON: usize = 3;

/// A gain in passes reaches this share of the tasks.
const REACH: f64 = 0.6;
/// The share of runs that fail with no skill, where the claim is about passes.
const ROOM: f64 = 0.6;

pub struct Scenario {
    pub name: &'static str,
    pub truth: Truth,
    world: World,
}

#[derive(Clone, Copy)]
enum World {
    Pass(Passes),
    Lines(Lines),
}

#[derive(Clone, Copy)]
enum Passes {
    /// Each arm's mean gain.
    Gains([f64; 4]),
    /// Each arm's rate on every task.
    Flat([f64; 4]),
    /// `on` has the same rates as the others, but on other tasks.
    Swapped,
    /// `on` draws a rate of its own for each task.
    Redrawn,
}

#[derive(Clone, Copy)]
struct Lines {
    /// Each arm's usual share of a task's size.
    shares: [f64; 4],
    quirk: Quirk,
}

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    HeavyTails,
    /// This and the next two pass 69% of runs. The others pass all.
    Failures,
    BreaksRuns,
    ShortFailures,
    Blowups,
}

const fn pass(name: &'static str, truth: Truth, passes: Passes) -> Scenario {
    Scenario { name, truth, world: World::Pass(passes) }
}

const fn lines(name: &'static str, truth: Truth, shares: [f64; 4], quirk: Quirk) -> Scenario {
    Scenario { name, truth, world: World::Lines(Lines { shares, quirk }) }
}

const EQUAL: [f64; 4] = [1.0; 4];
const SAVES_25: [f64; 4] = [1.0, 1.0, 1.0, 0.75];
const TIES_A_PLACEBO: [f64; 4] = [1.0, 0.6, 1.0, 0.6];

pub const WORST_NULL: Scenario =
    pass("pass: on and one placebo 50%, the rest 0%", Null, Passes::Flat([0.0, 0.5, 0.0, 0.5]));

pub const ALL: [Scenario; 18] = [
    pass("pass: all arms equal", Null, Passes::Gains([0.0; 4])),
    pass("pass: any text gains 30", Null, Passes::Gains([0.0, 0.3, 0.3, 0.3])),
    WORST_NULL,
    pass("pass: gains and losses cancel on the suite", Null, Passes::Swapped),
    lines("lines: all arms equal", Null, EQUAL, Quirk::None),
    lines("lines: any text saves 25%", Null, [1.0, 0.75, 0.75, 0.75], Quirk::None),
    lines("lines: on and one placebo save 40%", Null, TIES_A_PLACEBO, Quirk::None),
    lines("lines: the same, heavy tails", Null, TIES_A_PLACEBO, Quirk::HeavyTails),
    lines("lines: on breaks 20% of runs, 90% shorter", Null, EQUAL, Quirk::BreaksRuns),
    lines("lines: only on's failures are shorter", Null, EQUAL, Quirk::ShortFailures),
    pass("pass: they cancel only over all tasks", Limit, Passes::Redrawn),
    lines("lines: -20%, but rare blowups undo it", Limit, EQUAL, Quirk::Blowups),
    pass("pass: +7.5, half the minimum", Gain, Passes::Gains([0.0, 0.0, 0.0, 0.075])),
    pass("pass: +30", Gain, Passes::Gains([0.0, 0.0, 0.0, 0.3])),
    lines("lines: -25%", Gain, SAVES_25, Quirk::None),
    lines("lines: -25%, heavy tails", Gain, SAVES_25, Quirk::HeavyTails),
    lines("lines: -25%, 69% accuracy", Gain, SAVES_25, Quirk::Failures),
    lines("lines: -40%", Gain, [1.0, 1.0, 1.0, 0.6], Quirk::None),
];

impl Scenario {
    pub fn claim(&self) -> Primary {
        let (name, direction, minimum_effect, among) = match self.world {
            World::Pass(_) => {
                (metric::PASS, Direction::Increase, MinimumEffect::Points(15.0), Among::All)
            }
            World::Lines(_) => (
                metric::LINES_ADDED,
                Direction::Decrease,
                MinimumEffect::Percent(10.0),
                Among::Passed,
            ),
        };
        Primary { metric: name.to_owned(), direction, minimum_effect, among }
    }

    /// Overwrites every run of `model` with a study on a fresh suite.
    pub fn draw(&self, rng: &mut Rng, model: &mut ModelSample, trials: usize) {
        let tasks = model.slots.len() / trials;
        let mut arms: Vec<&mut Series> = model.series.iter_mut().flatten().collect();
        let mut fill = |task: usize, run: &mut dyn FnMut(usize) -> (bool, f64)| {
            for (arm, series) in arms.iter_mut().enumerate() {
                for index in task * trials..(task + 1) * trials {
                    let (passed, value) = run(arm);
                    series.passed[index] = passed;
                    series.columns[0][index] = Some(value);
                }
            }
        };
        match self.world {
            World::Pass(passes) => {
                let usual: Vec<f64> = (0..tasks).map(|_| task_rate(rng, -0.8)).collect();
                for task in 0..tasks {
                    let rates = passes.rates(rng, &usual, task);
                    fill(task, &mut |arm| {
                        let passed = rng.fraction() < rates[arm];
                        (passed, f64::from(passed))
                    });
                }
            }
            World::Lines(lines) => {
                for task in 0..tasks {
                    let (sizes, accuracy) = lines.task(rng);
                    fill(task, &mut |arm| lines.run(rng, arm == ON, sizes[arm], accuracy));
                }
            }
        }
    }
}

/// Room for a study's runs, to be drawn again and again.
pub fn blank(tasks: usize, trials: u32) -> ModelSample {
    let slots = Slot::grid(tasks, trials);
    let series = Series {
        slots: slots.clone(),
        passed: vec![false; slots.len()],
        columns: vec![vec![None; slots.len()]],
    };
    ModelSample { slots, series: vec![Some(series); ON + 1], copies_through: 0 }
}

/// So widely spread that many tasks sit at the floor or the ceiling, as in real suites.
fn task_rate(rng: &mut Rng, mean_logit: f64) -> f64 {
    1.0 / (1.0 + (-mean_logit - 2.5 * normal(rng)).exp())
}

impl Passes {
    fn rates(self, rng: &mut Rng, usual: &[f64], task: usize) -> [f64; 4] {
        let rate = usual[task];
        match self {
            Self::Gains(gains) if rng.fraction() < REACH => {
                gains.map(|gain| rate + gain / (REACH * ROOM) * (1.0 - rate))
            }
            Self::Gains(_) => [rate; 4],
            Self::Flat(rates) => rates,
            Self::Swapped => [rate, rate, rate, usual[(task + 1) % usual.len()]],
            Self::Redrawn => [rate, rate, rate, task_rate(rng, -0.8)],
        }
    }
}

impl Lines {
    /// Each arm's usual size on a fresh task, and the task's pass rate.
    fn task(self, rng: &mut Rng) -> ([f64; 4], f64) {
        let (size, response) = (15.0 * normal(rng).exp(), (0.2 * normal(rng)).exp());
        let sizes =
            self.shares.map(|share| if share == 1.0 { size } else { size * share * response });
        let can_fail =
            matches!(self.quirk, Quirk::Failures | Quirk::BreaksRuns | Quirk::ShortFailures);
        (sizes, if can_fail { task_rate(rng, 1.5) } else { 1.0 })
    }

    fn run(self, rng: &mut Rng, has_skill: bool, size: f64, accuracy: f64) -> (bool, f64) {
        let noise = if self.quirk == Quirk::HeavyTails {
            heavy_tailed(rng).min(100.0)
        } else {
            normal(rng)
        };
        let passed = accuracy == 1.0 || rng.fraction() < accuracy;
        let (passed, factor) = match self.quirk {
            Quirk::BreaksRuns if has_skill && rng.fraction() < 0.2 => (false, 0.1),
            Quirk::ShortFailures if has_skill && !passed => (false, 0.1),
            Quirk::Blowups if has_skill => (passed, if rng.fraction() < 0.05 { 4.8 } else { 0.8 }),
            _ => (passed, 1.0),
        };
        (passed, (size * factor * (0.35 * noise).exp()).round())
    }
}
