//! One arm against another, paired block by block.

use std::ops::Range;

use super::observation::Slot;
use super::sample::Series;
use super::{Estimate, Scale, Tally};
use crate::format::study::rule::{Among, Direction, MinimumEffect, Primary, Unit};
use crate::rule::stats::{self, MeanTest, NOISE};

/// A run above this many times its task's median is a blowup.
const BLOWUP: f64 = 3.0;

/// What is done about very large values.
#[derive(Clone, Copy, PartialEq)]
pub enum Blowups {
    Ignored,
    Counted,
    /// Counted, and cut to their limit unless the first arm has more of them.
    Cut,
}

/// What is compared, and how.
#[derive(Clone, Copy)]
pub struct Measure {
    /// An index of [`Series::columns`], or `None` for `pass`.
    pub column: Option<usize>,
    pub scale: Scale,
    pub among: Among,
    pub blowups: Blowups,
}

impl Measure {
    pub const ACCURACY: Self =
        Self { column: None, scale: Scale::Points, among: Among::All, blowups: Blowups::Ignored };

    pub fn primary(column: usize, primary: &Primary) -> Self {
        Self {
            column: Some(column),
            scale: Scale::of(primary),
            among: primary.among,
            blowups: Blowups::Ignored,
        }
    }

    /// A primary metric as rule 2 tests it.
    pub fn cutting_blowups(column: usize, primary: &Primary) -> Self {
        Self::minding(Blowups::Cut, column, primary)
    }

    /// A primary metric as rule 3 tests it.
    pub fn counting_blowups(column: usize, primary: &Primary) -> Self {
        Self::minding(Blowups::Counted, column, primary)
    }

    /// Blowups matter only to a relative saving.
    fn minding(blowups: Blowups, column: usize, primary: &Primary) -> Self {
        let is_saving =
            primary.minimum_effect.is_relative() && primary.direction == Direction::Decrease;
        let blowups = if is_saving { blowups } else { Blowups::Ignored };
        Self { blowups, ..Self::primary(column, primary) }
    }

    pub fn counts(self, series: &Series, run: usize) -> bool {
        self.among == Among::All || series.passed[run]
    }

    pub fn value(self, series: &Series, run: usize) -> Option<f64> {
        match self.column {
            Some(column) => series.columns[column][run],
            None => Some(f64::from(series.passed[run])),
        }
    }
}

impl Scale {
    pub fn of(primary: &Primary) -> Self {
        match primary.minimum_effect {
            MinimumEffect::Percent(_) => Self::Relative,
            _ if primary.is_rate() => Self::Points,
            _ => Self::Amount,
        }
    }
}

/// Multiplies an estimate so that better is positive.
pub fn sign(direction: Direction) -> f64 {
    if direction == Direction::Increase { 1.0 } else { -1.0 }
}

/// The size of an effect on the scale of the differences, where a relative one is a share of both arms' sum.
pub fn tested(primary: &Primary, effect: f64) -> f64 {
    match (Scale::of(primary), primary.direction) {
        (Scale::Relative, Direction::Decrease) if effect > 1.0 => f64::INFINITY,
        (Scale::Relative, direction) => effect / (2.0 + sign(direction) * effect),
        _ => effect,
    }
}

struct Pair {
    task: usize,
    arm: f64,
    control: f64,
}

pub struct Contrast {
    pub measure: Measure,
    /// The blocks that were asked for.
    pub wanted: usize,
    /// Those of them that lack a run or a value.
    pub missing: usize,
    /// The plain means of the arm and the control, over the blocks used.
    pub means: Option<[f64; 2]>,
    /// The blowups of the arm and of the control, if they were counted.
    pub blowups: Option<[usize; 2]>,
    by_block: Vec<f64>,
    by_task: Vec<f64>,
    binary: bool,
}

impl Contrast {
    /// Compares two arms on those of `slots` that `wants` picks. An arm's value in a block is the mean of
    /// its runs that count there.
    pub fn new(
        slots: &[Slot],
        arms: [&Series; 2],
        measure: Measure,
        wants: impl Fn(Slot) -> bool,
    ) -> Self {
        let [arm, control] = arms;
        let mut pairs = Vec::with_capacity(arm.slots.len());
        let mut wanted = 0;
        let mut missing = 0;
        let mut cursors = [0, 0];
        // Negating a metric must change nothing, so 0 or -1 is as binary as 0 or 1.
        let mut only_zero_or_one = true;
        let mut only_zero_or_minus_one = true;
        for &slot in slots {
            if !wants(slot) {
                continue;
            }
            wanted += 1;
            let runs = [seek(arm, &mut cursors[0], slot), seek(control, &mut cursors[1], slot)];
            if runs[0].is_empty() || runs[1].is_empty() {
                missing += 1;
                continue;
            }
            let counted = |side: usize| {
                runs[side].clone().filter(move |run| measure.counts(arms[side], *run))
            };
            if counted(0).next().is_none() || counted(1).next().is_none() {
                continue;
            }
            let values =
                |side: usize| counted(side).filter_map(move |run| measure.value(arms[side], run));
            let (Some(arm), Some(control)) = (stats::mean(values(0)), stats::mean(values(1)))
            else {
                missing += 1;
                continue;
            };
            pairs.push(Pair { task: slot.task(), arm, control });
            for value in values(0).chain(values(1)).filter(|value| *value != 0.0) {
                only_zero_or_one &= value == 1.0;
                only_zero_or_minus_one &= value == -1.0;
            }
        }
        let relative = measure.scale == Scale::Relative;
        let means = stats::mean(pairs.iter().map(|pair| pair.arm))
            .zip(stats::mean(pairs.iter().map(|pair| pair.control)))
            .map(<[f64; 2]>::from);
        let blowups = (measure.blowups != Blowups::Ignored)
            .then(|| count_blowups(&mut pairs, measure.blowups));
        let (by_block, by_task) = differences(&pairs, relative);
        let binary = !relative && (only_zero_or_one || only_zero_or_minus_one);
        Self { measure, wanted, missing, means, blowups, by_block, by_task, binary }
    }

    /// The blocks used.
    pub fn blocks(&self) -> usize {
        self.by_block.len()
    }

    /// Whether the scale is absolute, and every run's value is 0 or 1.
    pub fn is_binary(&self) -> bool {
        self.binary
    }

    /// Whether the arm has more blowups than the control.
    pub fn is_wild(&self) -> bool {
        self.blowups.is_some_and(|[arm, control]| arm > control)
    }

    pub fn misses_too_much(&self) -> bool {
        self.missing * 10 > self.wanted
    }

    /// The test on the scale of the differences. `None` if no block was used.
    pub fn test(&self, unit: Unit) -> Option<MeanTest> {
        let units = if unit == Unit::Block { &self.by_block } else { &self.by_task };
        // A t test on few passes and failures admits too often, so it gets one block's worth of doubt.
        let weight = if self.binary { units.len() as f64 / self.blocks() as f64 } else { 0.0 };
        MeanTest::of(units, weight * weight)
    }

    /// The estimate and its interval, unrounded and without p.
    pub fn effect(&self, unit: Unit, level: f64) -> Estimate {
        let test = self.test(unit);
        let interval = test.and_then(|test| test.interval(level));
        Estimate {
            estimate: test.map(|test| self.reported(test.mean)),
            interval: interval.map(|[low, high]| [self.reported(low), self.reported(high)]),
            p: None,
            n: test.map_or(0, |test| test.units),
        }
    }

    pub fn published(&self, unit: Unit, level: f64) -> Estimate {
        let Estimate { estimate, interval, n, .. } = self.effect(unit, level);
        Estimate {
            estimate: estimate.map(stats::rounded),
            interval: interval.map(|ends| ends.map(stats::rounded)),
            p: self.test(unit).and_then(|test| test.p(level)).map(stats::rounded),
            n,
        }
    }

    pub fn tally(&self, unit: Unit, direction: Direction) -> Tally {
        let mut tally = Tally::default();
        for difference in if unit == Unit::Block { &self.by_block } else { &self.by_task } {
            match sign(direction) * difference {
                gain if gain >= NOISE => tally.better += 1,
                gain if gain <= -NOISE => tally.worse += 1,
                _ => tally.tied += 1,
            }
        }
        tally
    }

    /// A difference on the scale of the test, as an effect is reported.
    pub fn reported(&self, difference: f64) -> f64 {
        match self.measure.scale {
            Scale::Relative => relative_change(difference),
            _ if self.binary => difference.clamp(-1.0, 1.0),
            _ => difference,
        }
    }
}

/// Turns `(arm - control) / (arm + control)` into `arm / control - 1`.
pub fn relative_change(share_of_sum: f64) -> f64 {
    let share = share_of_sum.max(-1.0);
    if share >= 1.0 - NOISE { f64::INFINITY } else { 2.0 * share / (1.0 - share) }
}

/// The series' runs in `slot`. Slots are asked for in order, so the cursor never goes back.
fn seek(series: &Series, cursor: &mut usize, slot: Slot) -> Range<usize> {
    while series.slots.get(*cursor).is_some_and(|here| *here < slot) {
        *cursor += 1;
    }
    let first = *cursor;
    while series.slots.get(*cursor) == Some(&slot) {
        *cursor += 1;
    }
    first..*cursor
}

/// Counts each arm's blowups, and cuts them if that is the `treatment`.
fn count_blowups(pairs: &mut [Pair], treatment: Blowups) -> [usize; 2] {
    let mut limits = Vec::with_capacity(pairs.len());
    let mut blowups = [0, 0];
    for task in pairs.chunk_by(|a, b| a.task == b.task) {
        let mut values: Vec<f64> = task.iter().flat_map(|pair| [pair.arm, pair.control]).collect();
        let median = stats::median(&mut values).filter(|median| *median > 0.0);
        let limit = median.map_or(f64::INFINITY, |median| BLOWUP * median);
        for pair in task {
            blowups[0] += usize::from(pair.arm > limit);
            blowups[1] += usize::from(pair.control > limit);
            limits.push(limit);
        }
    }
    if treatment == Blowups::Cut && blowups[0] <= blowups[1] {
        for (pair, limit) in pairs.iter_mut().zip(limits) {
            (pair.arm, pair.control) = (pair.arm.min(limit), pair.control.min(limit));
        }
    }
    blowups
}

/// Each block's difference, and each task's mean of them.
fn differences(pairs: &[Pair], relative: bool) -> (Vec<f64>, Vec<f64>) {
    let mut by_block = Vec::with_capacity(pairs.len());
    let mut by_task = Vec::new();
    for task in pairs.chunk_by(|a, b| a.task == b.task) {
        // Dividing by the task's own size gives each task an equal say.
        let size = match relative {
            true => stats::mean(task.iter().map(|pair| pair.arm + pair.control)).unwrap_or(0.0),
            false => 1.0,
        };
        let mut sum = 0.0;
        for pair in task {
            let difference = if size == 0.0 { 0.0 } else { (pair.arm - pair.control) / size };
            by_block.push(difference);
            sum += difference;
        }
        by_task.push(sum / task.len() as f64);
    }
    (by_block, by_task)
}
