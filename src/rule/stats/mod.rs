//! Pure functions on numbers.

mod draw;
mod mean;
mod student;

pub use draw::{heavy_tailed, normal};
pub use mean::{FEWEST_UNITS, MeanTest};
pub use student::critical_t;

/// Anything smaller is floating-point noise, and is published as 0.
pub const NOISE: f64 = 1e-12;

/// The 95% Wilson interval of a share. With no runs, any share is possible.
pub fn wilson(passed: usize, runs: usize) -> [f64; 2] {
    const Z: f64 = 1.959964;
    if runs == 0 {
        return [0.0, 1.0];
    }
    let share = passed as f64 / runs as f64;
    let runs = runs as f64;
    let centre = share + Z * Z / (2.0 * runs);
    let reach = Z * (share * (1.0 - share) / runs + Z * Z / (4.0 * runs * runs)).sqrt();
    [centre - reach, centre + reach].map(|end| (end / (1.0 + Z * Z / runs)).clamp(0.0, 1.0))
}

/// A number as it is published: six significant digits hide the last bits, in which machines differ.
pub fn rounded(value: f64) -> f64 {
    if value.abs() < NOISE { 0.0 } else { format!("{value:.5e}").parse().unwrap_or(value) }
}

/// The mean, summed from left to right. `None` if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    (count > 0.0).then(|| sum / count)
}

/// The median. It sorts `values`.
pub fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_gives_the_intervals_published_for_the_veliora_paired_test() {
        let percent = |passed, runs| wilson(passed, runs).map(|end| (end * 100.0).round());
        assert_eq!(percent(6, 24), [12.0, 45.0]);
        assert_eq!(percent(24, 24), [86.0, 100.0]);
    }

    #[test]
    fn published_numbers_have_six_digits_and_no_negative_zero() {
        assert_eq!(rounded(2.0 / 3.0), 0.666667);
        assert_eq!(rounded(-1e-17).to_bits(), 0.0_f64.to_bits());
        assert_eq!(rounded(f64::INFINITY), f64::INFINITY);
    }

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        assert_eq!(median(&mut [9.0, 1.0, 2.0, 4.0]), Some(3.0));
        assert_eq!(median(&mut []), None);
    }
}
