//! How many of its runs a study with looks can be expected to make.

use std::f64::consts::SQRT_2;

use super::Design;
use super::forecast::{Forecast, Precision};
use crate::analysis::decision::looks::Look;
use crate::analysis::stats;
use crate::base::rng::Rng;

/// The studies to draw, for about one point of error.
const DRAWS: u32 = 2000;

/// One primary metric on one model, at each look.
struct Course {
    effect: f64,
    precisions: Vec<Precision>,
}

/// The mean share of its runs that the study makes, if the skill has this share of its assumed effects.
///
/// A look sees the runs of all looks before it, so their chances do not multiply. Each arm's error is
/// drawn as a normal random walk, from a fixed seed.
pub fn share_of_runs(design: &Design, forecasts: &[Forecast], effect_share: f64) -> f64 {
    let schedule = design.schedule();
    let early = &schedule[..schedule.len() - 1];
    let course = |forecast: &Forecast| {
        let effect = forecast.effect * effect_share;
        let precisions = early.iter().map(|look| forecast.precision(design, *look, effect));
        Some(Course {
            effect: forecast.tested(effect),
            precisions: precisions.collect::<Option<_>>()?,
        })
    };
    let Some(courses) = forecasts.iter().map(course).collect::<Option<Vec<_>>>() else {
        return 1.0;
    };
    let mut rng = Rng::new(0, &["expected runs"]);
    let trials =
        (0..DRAWS).map(|_| first_stop(design, early, &courses, &mut rng).unwrap_or(design.trials));
    f64::from(trials.sum::<u32>()) / f64::from(DRAWS * design.trials)
}

/// The trial after which one drawn study stops early, if it does.
fn first_stop(design: &Design, early: &[Look], courses: &[Course], rng: &mut Rng) -> Option<u32> {
    let mut walks = vec![vec![0.0; 1 + design.controls]; courses.len()];
    let mut made = 0;
    for (index, look) in early.iter().enumerate() {
        let step = if design.has_copies && made > 0 { 0 } else { look.trial - made };
        made += step;
        let (mut is_met, mut is_futile) = (true, false);
        for (course, arms) in courses.iter().zip(&mut walks) {
            arms.iter_mut().for_each(|walk| *walk += f64::from(step).sqrt() * stats::normal(rng));
            let Precision { standard_error, threshold } = course.precisions[index];
            let best_control = arms[1..].iter().copied().fold(f64::MIN, f64::max);
            let gain = course.effect
                + (arms[0] - best_control) / f64::from(made).sqrt() * standard_error / SQRT_2;
            is_met &= gain >= threshold;
            is_futile |= gain <= 0.0;
        }
        if is_met || is_futile {
            return Some(look.trial);
        }
    }
    None
}
