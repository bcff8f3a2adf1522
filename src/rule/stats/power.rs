//! The chance that one arm beats several controls.

use std::f64::consts::SQRT_2;

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

/// The chance of beating every control, if the true effect is `headroom` standard errors above the threshold.
///
/// The comparisons share one arm, so they are independent only given that arm's own error, over
/// which this integrates.
pub fn power(headroom: f64, controls: usize) -> f64 {
    let normal = Normal::standard();
    let slice = |step: i32| {
        let z = f64::from(step) / 10.0;
        0.1 * normal.pdf(z) * normal.cdf(SQRT_2 * headroom + z).powi(controls as i32)
    };
    (-60..=60).map(slice).sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_headroom_an_arm_is_the_best_of_four_one_time_in_four() {
        assert!((power(0.0, 3) - 0.25).abs() < 1e-6);
        assert!((power(1.959964, 1) - 0.975).abs() < 1e-6);
    }
}
