//! Student's t distribution.

use std::cell::RefCell;
use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// P(|T| > t).
pub fn two_tails(t: f64, freedom: usize) -> f64 {
    StudentsT::new(0.0, 1.0, freedom as f64).map_or(1.0, |student| 2.0 * student.sf(t))
}

/// The t that |T| exceeds with probability `level`, to 6 decimals so that all machines agree.
pub fn critical_t(level: f64, freedom: usize) -> f64 {
    thread_local! {
        // A simulation asks for the same few values millions of times.
        static KNOWN: RefCell<BTreeMap<(u64, usize), f64>> = const { RefCell::new(BTreeMap::new()) };
    }
    KNOWN.with_borrow_mut(|known| {
        *known.entry((level.to_bits(), freedom)).or_insert_with(|| invert(level, freedom))
    })
}

/// Bisects the tail itself. A quantile at `1 - level / 2` loses the small levels of late attempts.
fn invert(level: f64, freedom: usize) -> f64 {
    let mut low = 0.0;
    let mut high = 2.0;
    while high < 1e100 && two_tails(high, freedom) > level {
        (low, high) = (high, high * 2.0);
    }
    for _ in 0..45 {
        let middle = (low + high) / 2.0;
        if two_tails(middle, freedom) > level { low = middle } else { high = middle }
    }
    (high * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_tables() {
        assert_eq!(critical_t(0.05, 5), 2.570582);
        assert_eq!(critical_t(0.05, 59), 2.000995);
        assert_eq!(critical_t(0.01, 10), 3.169273);
        assert_eq!(critical_t(0.05, 100_000), 1.959988);
    }
}
