//! The t test of a mean difference, with the interval that belongs to it.

use super::student::{critical_t, two_tails};

/// The fewest units that give an interval and a p.
pub const FEWEST_UNITS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct MeanTest {
    pub mean: f64,
    pub standard_error: f64,
    pub units: usize,
}

impl MeanTest {
    /// Tests the mean of `units`, if there are any. `extra_spread` is added to the sum of squares.
    pub fn of(units: &[f64], extra_spread: f64) -> Option<Self> {
        let mean = super::mean(units.iter().copied())?;
        let mut squares = 0.0;
        for unit in units {
            squares += (unit - mean) * (unit - mean);
        }
        // Without this floor, six equal differences would be certain proof.
        let spread = f64::max(squares, mean * mean) + extra_spread;
        let count = units.len() as f64;
        let standard_error = (spread / (count * (count - 1.0).max(1.0))).sqrt();
        // Only a mean too small to square has no error, and it must not pass for a sure effect.
        let mean = if standard_error == 0.0 { 0.0 } else { mean };
        Some(Self { mean, standard_error, units: units.len() })
    }

    /// Half the width of the interval.
    pub fn reach(&self, level: f64) -> Option<f64> {
        (self.units >= FEWEST_UNITS)
            .then(|| critical_t(level, self.units - 1) * self.standard_error)
    }

    pub fn interval(&self, level: f64) -> Option<[f64; 2]> {
        self.reach(level).map(|reach| [self.mean - reach, self.mean + reach])
    }

    /// The two-sided p, kept on the same side of `level` as the interval, which decides.
    pub fn p(&self, level: f64) -> Option<f64> {
        let [low, high] = self.interval(level)?;
        if self.standard_error == 0.0 {
            return Some(1.0);
        }
        let p = two_tails(self.mean.abs() / self.standard_error, self.units - 1);
        Some(if low > 0.0 || high < 0.0 { p.min(0.99999 * level) } else { p.max(level) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_differences_keep_a_width() {
        let test = MeanTest::of(&[3.0; 6], 0.0).unwrap();
        assert_eq!(test.standard_error, (9.0_f64 / 30.0).sqrt());
    }

    #[test]
    fn no_difference_at_all_has_a_p_of_one() {
        let test = MeanTest::of(&[0.0; 6], 0.0).unwrap();
        assert_eq!((test.interval(0.05), test.p(0.05)), (Some([0.0, 0.0]), Some(1.0)));
    }

    #[test]
    fn five_units_have_no_interval() {
        let test = MeanTest::of(&[1.0; 5], 1.0).unwrap();
        assert_eq!((test.mean, test.interval(0.05), test.p(0.05)), (1.0, None, None));
    }
}
