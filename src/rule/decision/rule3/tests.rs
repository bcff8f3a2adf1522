//! Figures that were worked out apart from this code.

use super::judge;
use crate::format::study::looks::TEXTS;
use crate::format::study::rule::{Direction, Primary};
use crate::format::trial::Role;
use crate::rule::decision::comparisons::{Demand, ModelLook};
use crate::rule::decision::observation::{Arm, Slot};
use crate::rule::decision::pool::Pool;
use crate::rule::decision::sample::{ModelSample, Sample, Series};
use crate::rule::decision::sequential::{Figures, Stage, Status, schedule};
use crate::rule::decision::usual_rule;
use crate::rule::stats::rounded;

/// Judges `on` against `placebo` at block 18 of 12 x 10, where `off` closed at block 12. Block `b` has
/// the task `b mod 12`. Gives g, se, r, s and B.
fn at_block_18(
    primary: Primary,
    off: fn(usize) -> usize,
    on: fn(usize) -> usize,
    text: fn(usize, usize) -> usize,
) -> ([f64; 5], Status) {
    let slots = Slot::sorted((0..120).map(|block| (block % 12, 1 + block as u32 / 12)));
    let series = |value: &dyn Fn(usize) -> usize| Series {
        slots: slots.clone(),
        passed: vec![true; slots.len()],
        columns: vec![slots.iter().map(|slot| Some(value(slot.place) as f64)).collect()],
        ..Series::default()
    };
    let arms =
        [Role::Off, Role::Placebo, Role::On].map(|role| Arm { name: role.to_string(), role });
    let model = ModelSample {
        slots: slots.clone(),
        series: vec![Some(series(&off)), Some(Series::default()), Some(series(&on))],
        texts: (0..TEXTS).map(|index| series(&|block| text(index, block % 12))).collect(),
        ..ModelSample::default()
    };
    let pool = Some(Pool { arm: 1, texts: vec![String::new(); TEXTS], is_dealt: true });
    let sample = Sample { arms: arms.into(), pool, tasks: 12, models: vec![model] };
    let due = [vec![12, 18, 18]];
    let sample = &*sample.dealt(&due);
    let schedule = schedule(20, 12, 10, 0.05);
    let look = schedule.looks[1];
    assert_eq!((schedule.c, look.blocks, look.level), (2.419, 18, 0.00345196));

    let model =
        ModelLook { rule: &usual_rule(vec![primary]), sample, model: 0, look, due: &due[0] };
    let placebo = model.controls().nth(1).unwrap();
    assert_eq!(placebo.1.slots.len(), 24);
    let found = judge(&model, Stage::at(&schedule, 1), model.on(), placebo, Demand::Beat(0));
    let Figures { gain, standard_error, reach } = Figures::of(&found.test).unwrap();
    let range = found.test.range.unwrap();
    ([gain, standard_error, reach, range.spread, range.bar].map(rounded), found.status)
}

fn saving(on: fn(usize) -> usize, text: fn(usize, usize) -> usize) -> ([f64; 5], Status) {
    let primary = Primary::new("lines_added", Direction::Decrease, "10%".parse().unwrap(), None);
    at_block_18(primary.unwrap(), |block| 20 + 2 * (block % 12), on, text)
}

#[test]
fn a_saving_far_from_texts_that_are_alike_is_met() {
    assert_eq!(
        saving(|block| 10 + block % 12 + block % 3, |text, task| 17 + 2 * task + text),
        ([0.30042, 0.0171739, 0.0582889, 0.0495118, 0.15012], Status::Met)
    );
}

#[test]
fn the_same_saving_among_texts_that_differ_widely_stays_open() {
    assert_eq!(
        saving(|block| 10 + block % 12 + block % 3, |text, task| 8 + 2 * task + 4 * text),
        ([0.27657, 0.0361167, 0.122582, 0.201823, 0.611926], Status::Undecided)
    );
}

#[test]
fn a_skill_in_the_middle_of_such_texts_is_futile() {
    assert_eq!(
        saving(|block| 18 + 2 * (block % 12) + block % 3, |text, task| 8 + 2 * task + 4 * text),
        ([-0.00595338, 0.0339077, 0.115084, 0.199411, 0.604615], Status::Futile)
    );
}

#[test]
fn passes_get_a_floor_under_the_spread_of_the_texts() {
    let primary = Primary::new("pass", Direction::Increase, "15 points".parse().unwrap(), None);
    let found = at_block_18(
        primary.unwrap(),
        |_| 0,
        |block| usize::from(block % 6 != 0),
        |text, task| usize::from(text == 7 && task < 6),
    );
    assert_eq!(found, ([0.805556, 0.108004, 0.366571, 0.228131, 0.691693], Status::Met));
}
