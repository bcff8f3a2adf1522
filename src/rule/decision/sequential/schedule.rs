//! The looks of rules 2 and 3, with the boundary of Wang and Tsiatis (Biometrics 43, 1987).

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

use statrs::distribution::{ContinuousCDF, Normal};

use crate::format::study::looks::{Look, Schedule};

/// The fewest blocks that may stop a study.
pub const FIRST_LOOK: usize = 12;
const SMALLEST_BATCH: usize = 6;
/// How much stricter the early looks are. It is one half less Wang and Tsiatis's delta.
const SHAPE: f64 = 0.1;
/// The cells of the numerical integration. Six times as many change the result by under 0.1%.
const CELLS: usize = 100;
const LARGEST_C: u32 = 40_000;

/// At most `looks` looks, which together risk `level / 2` of a wrong admission.
pub fn schedule(looks: u32, tasks: usize, trials: u32, level: f64) -> Schedule {
    thread_local! {
        // A plan asks for the same few schedules again and again.
        static KNOWN: RefCell<BTreeMap<(u32, usize, u32, u64), Schedule>> = const { RefCell::new(BTreeMap::new()) };
    }
    KNOWN.with_borrow_mut(|known| {
        let entry = known.entry((looks, tasks, trials, level.to_bits()));
        entry.or_insert_with(|| derive(looks, tasks, trials, level)).clone()
    })
}

fn derive(looks: u32, tasks: usize, trials: u32, level: f64) -> Schedule {
    let total = tasks * trials as usize;
    let step = SMALLEST_BATCH.max(total.div_ceil(looks as usize));
    let early = (step..total).step_by(step).filter(|&n| n >= FIRST_LOOK && 2 * (total - n) >= step);
    let sizes: Vec<usize> = early.chain([total]).collect();
    let share = |blocks: usize| blocks as f64 / total as f64;
    let closing: Vec<f64> = sizes.iter().filter(|&&n| n >= tasks).map(|&n| share(n)).collect();
    let c = boundary(&closing, level / 2.0);
    let look = |blocks| {
        let tails = 2.0 * Normal::standard().sf(c * share(blocks).powf(-SHAPE));
        // Not `stats::rounded`, which takes the tiny levels of late attempts for noise.
        let rounded = format!("{tails:.5e}").parse().unwrap_or(tails);
        Look { blocks, level: if blocks == total && closing.len() == 1 { level } else { rounded } }
    };
    Schedule { level, c, looks: sizes.into_iter().map(look).collect() }
}

/// The smallest multiple of 0.001 whose boundary is crossed with at most this chance.
fn boundary(shares: &[f64], chance: f64) -> f64 {
    let quantile = |tail: f64| -Normal::standard().inverse_cdf(tail.clamp(f64::MIN_POSITIVE, 0.5));
    let mut low = 0;
    let mut high = LARGEST_C;
    let mut guess = quantile(chance);
    while high - low > 1 {
        let thousandths = ((guess * 1000.0).ceil() as u32).clamp(low + 1, high - 1);
        let c = f64::from(thousandths) / 1000.0;
        let crossed = crossing(shares, c);
        if crossed > chance {
            low = thousandths
        } else {
            high = thousandths
        }
        // On the scale of normal quantiles the chance moves almost one for one with c, so a few guesses do.
        guess = c + quantile(chance) - quantile(crossed);
    }
    f64::from(high) / 1000.0
}

/// The chance that a Brownian motion lies above `c t^0.4` at one of these times, by Simpson's rule.
fn crossing(shares: &[f64], c: f64) -> f64 {
    // The paths that have not yet crossed: a position, and the probability that it stands for.
    let mut paths = vec![(0.0, 1.0)];
    let mut before = 0.0;
    let mut total = 0.0;
    for &t in shares {
        let sd = f64::sqrt(t - before);
        let top = c * t.powf(0.5 - SHAPE);
        let bottom = -5.0 * t.sqrt();
        total +=
            paths.iter().map(|(x, mass)| mass * Normal::standard().sf((top - x) / sd)).sum::<f64>();
        let width = (top - bottom) / CELLS as f64;
        let point = |cell: usize| {
            let y = bottom + cell as f64 * width;
            let mut density = 0.0;
            for (x, mass) in &paths {
                let z: f64 = (y - x) / sd;
                density += mass * (-0.5 * z * z).exp();
            }
            let simpson = if cell.is_multiple_of(CELLS) { 1 } else { 2 + 2 * (cell % 2) };
            (y, simpson as f64 * width / 3.0 * density / (sd * TAU.sqrt()))
        };
        (paths, before) = ((0..=CELLS).map(point).collect(), t);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schedules_of_version_two_never_change() {
        // Tasks, trials, `looks` and level; then looks, those that may close, c, and the first and last of those.
        let vectors = [
            ((12, 8, 20, 0.05), (15, 15, 2.397, (0.00316692, 12), (0.0165299, 96))),
            ((24, 4, 20, 0.05), (15, 13, 2.371, (0.00645817, 24), (0.01774, 96))),
            ((30, 2, 20, 0.05), (9, 6, 2.262, (0.0153358, 30), (0.0236974, 60))),
            ((30, 1, 20, 0.05), (4, 1, 1.96, (0.05, 30), (0.05, 30))),
            ((4, 6, 20, 0.05), (3, 3, 2.181, (0.0194112, 12), (0.0291834, 24))),
            ((12, 6, 3, 0.05), (3, 3, 2.186, (0.0146936, 24), (0.0288156, 72))),
            ((12, 8, 20, 0.025), (15, 15, 2.643, (0.00113826, 12), (0.0082175, 96))),
            ((100, 5, 20, 0.05), (20, 17, 2.4, (0.00481607, 100), (0.0163951, 500))),
        ];
        for ((tasks, trials, looks, level), expected) in vectors {
            let Schedule { c, looks, .. } = schedule(looks, tasks, trials, level);
            let closing = looks.iter().filter(|look| look.blocks >= tasks);
            let closing: Vec<_> = closing.map(|look| (look.level, look.blocks)).collect();
            assert_eq!(
                (looks.len(), closing.len(), c, closing[0], closing[closing.len() - 1]),
                expected
            );
        }
    }

    #[test]
    fn a_study_of_under_fifteen_blocks_takes_one_look_at_the_full_level() {
        assert_eq!(schedule(20, 14, 1, 0.05).looks, [Look { blocks: 14, level: 0.05 }]);
        assert_eq!(schedule(20, 15, 1, 0.05).looks.len(), 2);
        assert_eq!(schedule(1, 12, 8, 0.05).looks, [Look { blocks: 96, level: 0.05 }]);
    }

    #[test]
    fn the_latest_attempt_still_has_a_sound_schedule() {
        let late = schedule(3, 12, 3, crate::rule::decision::attempt_level(1e-6, u32::MAX));
        assert!(late.is_sound(36) && late.c > 17.0, "{late:?}");
    }
}
