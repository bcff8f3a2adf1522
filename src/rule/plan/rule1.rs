//! Power and expected runs under rule 1.

use std::f64::consts::SQRT_2;

use super::forecast::Precision;
use super::{Case, DRAWS, Design};
use crate::base::rng::Rng;
use crate::format::study::looks::Look;
use crate::rule::stats;

/// The chance of meeting every case at the last look. `None` if a spread is unknown.
pub fn power(design: &Design, cases: &[Case]) -> Option<f64> {
    let of_case = |&(forecast, effect): &Case| {
        let Precision { standard_error, threshold, .. } =
            forecast.precision(design, design.last_look(), effect)?;
        let headroom = (forecast.tested(effect) - threshold) / standard_error;
        let can_admit = threshold.is_finite() && !headroom.is_nan();
        Some(if can_admit { stats::power(headroom, design.controls) } else { 0.0 })
    };
    cases.iter().map(of_case).product()
}

/// One primary metric on one model, at each look.
struct Course {
    effect: f64,
    precisions: Vec<Precision>,
}

/// The mean share of its runs that the study makes. `None` if a spread is unknown.
///
/// A look sees the runs of all looks before it, so their chances do not multiply. Each arm's error is
/// drawn as a normal random walk, from a fixed seed.
pub fn share_of_runs(design: &Design, cases: &[Case]) -> Option<f64> {
    let schedule = design.schedule().looks;
    let early = &schedule[..schedule.len() - 1];
    let course = |&(forecast, effect): &Case| {
        let precisions = early.iter().map(|look| forecast.precision(design, *look, effect));
        Some(Course {
            effect: forecast.tested(effect),
            precisions: precisions.collect::<Option<_>>()?,
        })
    };
    let courses = cases.iter().map(course).collect::<Option<Vec<_>>>()?;
    let mut rng = Rng::new(0, &["expected runs"]);
    let trials =
        (0..DRAWS).map(|_| first_stop(design, early, &courses, &mut rng).unwrap_or(design.trials));
    Some(f64::from(trials.sum::<u32>()) / f64::from(DRAWS * design.trials))
}

/// The trial after which one drawn study stops early, if it does.
fn first_stop(design: &Design, early: &[Look], courses: &[Course], rng: &mut Rng) -> Option<u32> {
    let mut walks = vec![vec![0.0; 1 + design.controls]; courses.len()];
    let mut made = 0;
    for (index, look) in early.iter().enumerate() {
        let trial = (look.blocks / design.tasks) as u32;
        let step = if design.has_copies && made > 0 { 0 } else { trial - made };
        made += step;
        let (mut is_met, mut is_futile) = (true, false);
        for (course, arms) in courses.iter().zip(&mut walks) {
            arms.iter_mut().for_each(|walk| *walk += f64::from(step).sqrt() * stats::normal(rng));
            let Precision { standard_error, threshold, .. } = course.precisions[index];
            let best_control = arms[1..].iter().copied().fold(f64::MIN, f64::max);
            let gain = course.effect
                + (arms[0] - best_control) / f64::from(made).sqrt() * standard_error / SQRT_2;
            is_met &= gain >= threshold;
            is_futile |= gain <= 0.0;
        }
        if is_met || is_futile {
            return Some(trial);
        }
    }
    None
}
