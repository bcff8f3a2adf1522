//! The scale of a picture. Places are percentages, so that it narrows on a phone without shrinking its text.

use crate::receipt::verdict::figures;
use crate::rule::decision::Scale;

pub const LEFT: f64 = 4.0;
pub const RIGHT: f64 = 96.0;

/// Holds zero and every finite number. What is unbounded runs to the edge.
pub struct Axis {
    low: f64,
    high: f64,
}

impl Axis {
    pub fn over(values: impl Iterator<Item = f64>) -> Self {
        let values = values.filter(|value| value.abs() < 1e300);
        let (low, high) =
            values.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        let margin = if high - low > 1e-300 { (high - low) * 0.08 } else { 0.1 };
        Self { low: low - margin, high: high + margin }
    }

    pub fn place(&self, value: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// The place and the text of each tick that has room.
    pub fn labels(&self, scale: Scale) -> Vec<(f64, String)> {
        let label = |tick: f64| {
            let size = tick.abs() * if scale == Scale::Amount { 1.0 } else { 100.0 };
            let sign = match tick {
                0.0 => "",
                ..0.0 => "-",
                _ => "+",
            };
            let unit = if scale == Scale::Relative { "%" } else { "" };
            (self.place(tick), format!("{sign}{}{unit}", figures::significant(size, 3)))
        };
        let has_room = |(place, _): &(f64, String)| (LEFT + 2.0..RIGHT - 2.0).contains(place);
        self.ticks().map(label).filter(has_room).collect()
    }

    /// Round numbers, found without a logarithm, whose last digit differs between machines.
    fn ticks(&self) -> impl Iterator<Item = f64> + use<> {
        let least = (self.high - self.low) / 6.0;
        let mut power = 1.0;
        while power > least {
            power /= 10.0;
        }
        while power * 10.0 <= least {
            power *= 10.0;
        }
        let step =
            [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| *step >= least);
        let step = step.unwrap_or(10.0 * power);
        ((self.low / step).ceil() as i32..=(self.high / step).floor() as i32)
            .map(move |index| f64::from(index) * step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_hold_zero() {
        let ticks = |low, high| Axis { low, high }.ticks().collect::<Vec<_>>();
        assert_eq!(ticks(-12.0, 55.0), [0.0, 20.0, 40.0]);
        assert_eq!(ticks(-1.3, 0.6), [-1.0, -0.5, 0.0, 0.5]);
    }

    #[test]
    fn an_unbounded_end_runs_to_the_edge() {
        let axis = Axis { low: -1.0, high: 1.0 };
        assert_eq!(
            [f64::NEG_INFINITY, 0.0, f64::INFINITY].map(|end| axis.place(end)),
            [LEFT, 50.0, RIGHT]
        );
    }
}
