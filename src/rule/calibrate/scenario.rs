//! Simulated worlds in which the truth about the skill is known.

use std::ops::Range;

use super::Truth::{self, Gain, Limit, Null};
use crate::base::rng::Rng;
use crate::format::study::rule::{Among, Direction, MinimumEffect, Primary};
use crate::format::trial::metric;
use crate::rule::decision::observation::Slot;
use crate::rule::decision::sample::{ModelSample, Series};
use crate::rule::stats::{heavy_tailed, normal};

/// Lists by arm are in the order `off`, `matched`, `shuffled`, `on`.
const ON: usize = 3;

/// A gain in passes reaches this share of the tasks.
const REACH: f64 = 0.6;
/// The share of runs that fail with no skill, where the claim is about passes.
const ROOM: f64 = 0.6;

pub struct Scenario {
    pub name: &'static str,
    pub truth: Truth,
    world: World,
    hazard: Hazard,
}

/// What befalls the runs, beside their own noise.
#[derive(Clone, Copy, PartialEq)]
enum Hazard {
    None,
    /// `on` voids a failure, or a run that is longer than its usual, and tries up to three more times.
    VoidsBadRuns,
    /// One run in twenty, in every arm, is void after work began and is made again.
    Outages,
    /// The skill is always loaded, and a placebo in 60% of its runs. In the others it is `off`.
    SeldomLoaded,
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
    /// The sigma of `on` is doubled, and its mean kept.
    TwiceAsSpread,
    /// `on` fails 15% of its runs.
    LosesAccuracy,
}

const fn pass(name: &'static str, truth: Truth, passes: Passes) -> Scenario {
    Scenario { name, truth, world: World::Pass(passes), hazard: Hazard::None }
}

const fn lines(name: &'static str, truth: Truth, shares: [f64; 4], quirk: Quirk) -> Scenario {
    Scenario { name, truth, world: World::Lines(Lines { shares, quirk }), hazard: Hazard::None }
}

const EQUAL: [f64; 4] = [1.0; 4];
const SAVES_25: [f64; 4] = [1.0, 1.0, 1.0, 0.75];
const TIES_A_PLACEBO: [f64; 4] = [1.0, 0.6, 1.0, 0.6];

pub const WORST_NULL: Scenario =
    pass("pass: on and one placebo 50%, the rest 0%", Null, Passes::Flat([0.0, 0.5, 0.0, 0.5]));

pub const ALL: [Scenario; 21] = [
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
    lines("lines: equal means, on twice as spread", Limit, EQUAL, Quirk::TwiceAsSpread),
    lines("lines: -25%, but on breaks 20% of runs", Limit, SAVES_25, Quirk::BreaksRuns),
    lines(
        "lines: -50%, but accuracy falls from 100% to 85%",
        Limit,
        [1.0, 1.0, 1.0, 0.5],
        Quirk::LosesAccuracy,
    ),
    pass("pass: +7.5, half the minimum", Gain, Passes::Gains([0.0, 0.0, 0.0, 0.075])),
    pass("pass: +30", Gain, Passes::Gains([0.0, 0.0, 0.0, 0.3])),
    lines("lines: -25%", Gain, SAVES_25, Quirk::None),
    lines("lines: -25%, heavy tails", Gain, SAVES_25, Quirk::HeavyTails),
    lines("lines: -25%, 69% accuracy", Gain, SAVES_25, Quirk::Failures),
    lines("lines: -40%", Gain, [1.0, 1.0, 1.0, 0.6], Quirk::None),
];

/// Scenarios in which the arms are not treated alike.
pub const UNEVEN: [Scenario; 8] = [
    pass("pass: all arms equal, on voids its failures", Null, Passes::Gains([0.0; 4]))
        .with(Hazard::VoidsBadRuns),
    Scenario { name: "pass: on ties a placebo and voids its failures", ..WORST_NULL }
        .with(Hazard::VoidsBadRuns),
    lines("lines: all arms equal, on voids its long runs", Null, EQUAL, Quirk::None)
        .with(Hazard::VoidsBadRuns),
    lines("lines: on ties a placebo and voids its long runs", Null, TIES_A_PLACEBO, Quirk::None)
        .with(Hazard::VoidsBadRuns),
    pass("pass: any text gains 30, placebos load 60%", Null, Passes::Gains([0.0, 0.3, 0.3, 0.3]))
        .with(Hazard::SeldomLoaded),
    lines("lines: any text saves 40%, placebos load 60%", Null, [1.0, 0.6, 0.6, 0.6], Quirk::None)
        .with(Hazard::SeldomLoaded),
    pass("pass: +30, outages in 5% of runs", Gain, Passes::Gains([0.0, 0.0, 0.0, 0.3]))
        .with(Hazard::Outages),
    lines("lines: -25%, outages in 5% of runs", Gain, SAVES_25, Quirk::None).with(Hazard::Outages),
];

impl Scenario {
    const fn with(self, hazard: Hazard) -> Self {
        Self { hazard, ..self }
    }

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
        for series in model.series.iter_mut().flatten() {
            series.retried.clear();
            series.unloaded.clear();
        }
        let runs_of = |task: usize| task * trials..(task + 1) * trials;
        match self.world {
            World::Pass(passes) => {
                let usual: Vec<f64> = (0..tasks).map(|_| task_rate(rng, -0.8)).collect();
                for task in 0..tasks {
                    let rates = passes.rates(rng, &usual, task);
                    let run = |rng: &mut Rng, arm: usize| {
                        let passed = rng.fraction() < rates[arm];
                        (passed, f64::from(passed))
                    };
                    self.hazard.fill(rng, model, runs_of(task), run, |value| value == 0.0);
                }
            }
            World::Lines(lines) => {
                for task in 0..tasks {
                    let (sizes, accuracy) = lines.task(rng);
                    let run =
                        |rng: &mut Rng, arm: usize| lines.run(rng, arm == ON, sizes[arm], accuracy);
                    self.hazard.fill(rng, model, runs_of(task), run, |value| value > sizes[ON]);
                }
            }
        }
    }
}

impl Hazard {
    /// Makes one task's runs in every arm. `run` gives an arm's pass and value.
    fn fill(
        self,
        rng: &mut Rng,
        model: &mut ModelSample,
        runs: Range<usize>,
        run: impl Fn(&mut Rng, usize) -> (bool, f64),
        is_bad: impl Fn(f64) -> bool,
    ) {
        for (arm, series) in model.series.iter_mut().flatten().enumerate() {
            for index in runs.clone() {
                let slot = series.slots[index];
                let mut made = run(rng, arm);
                match self {
                    Self::VoidsBadRuns if arm == ON && is_bad(made.1) => {
                        series.retried.push(slot);
                        for _ in 0..3 {
                            made = if is_bad(made.1) { run(rng, arm) } else { made };
                        }
                    }
                    Self::Outages if rng.fraction() < 0.05 => series.retried.push(slot),
                    Self::SeldomLoaded if (1..ON).contains(&arm) && rng.fraction() >= 0.6 => {
                        series.unloaded.push(slot);
                        made = run(rng, 0);
                    }
                    _ => {}
                }
                (series.passed[index], series.columns[0][index]) = (made.0, Some(made.1));
            }
        }
    }
}

/// Room for a study's runs, to be drawn again and again.
pub fn blank(tasks: usize, trials: u32) -> ModelSample {
    let slots =
        Slot::sorted((1..=trials).flat_map(|trial| (0..tasks).map(move |task| (task, trial))));
    let series = Series {
        slots: slots.clone(),
        passed: vec![false; slots.len()],
        columns: vec![vec![None; slots.len()]],
        ..Series::default()
    };
    ModelSample { slots, series: vec![Some(series); ON + 1], ..ModelSample::default() }
}

/// A pass rate for a task, so widely spread that many tasks sit at the floor or the ceiling, as in real suites.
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
        let size = 15.0 * normal(rng).exp();
        let response = (0.2 * normal(rng)).exp();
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
            Quirk::TwiceAsSpread if has_skill => {
                (passed, (0.35 * noise - (0.49 - 0.1225) / 2.0).exp())
            }
            Quirk::LosesAccuracy if has_skill => (rng.fraction() >= 0.15, 1.0),
            Quirk::ShortFailures if has_skill && !passed => (false, 0.1),
            Quirk::Blowups if has_skill => (passed, if rng.fraction() < 0.05 { 4.8 } else { 0.8 }),
            _ => (passed, 1.0),
        };
        (passed, (size * factor * (0.35 * noise).exp()).round())
    }
}
