//! What rule 2 makes of one comparison's figures at one look. `plan` draws its studies through the same bounds.

use crate::format::study::looks::Schedule;
use crate::format::study::rule::Primary;
use crate::rule::decision::comparisons::SLACK;
use crate::rule::decision::contrast::tested;

/// A comparison is given up when it is this many standard errors short of passing the last look.
/// Its chance of passing is then under about 7%.
const DOUBT: f64 = 1.5;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Met,
    Undecided,
    Futile,
}

impl Status {
    fn of(is_met: bool, is_futile: bool) -> Self {
        match (is_met, is_futile) {
            (true, _) => Self::Met,
            (false, true) => Self::Futile,
            (false, false) => Self::Undecided,
        }
    }
}

/// A comparison on the scale of its differences, signed so that better is positive.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub gain: f64,
    pub standard_error: f64,
    /// Half of the interval.
    pub reach: f64,
}

impl Figures {
    /// Whether the gain is clear, and reaches the minimum.
    pub fn beat(&self, minimum: f64) -> bool {
        self.gain > self.reach && self.gain >= minimum
    }
}

/// A primary's minimum effect on the scale of the differences.
pub fn minimum(primary: &Primary) -> f64 {
    tested(primary, primary.minimum_effect.size()) - SLACK
}

/// The bounds of one look.
#[derive(Clone, Copy)]
pub struct Bounds {
    c: f64,
    /// The share of the study's blocks that the look covers.
    share: f64,
}

impl Bounds {
    pub fn at(schedule: &Schedule, look: usize) -> Self {
        let total = schedule.looks[schedule.looks.len() - 1].blocks;
        Self { c: schedule.c, share: schedule.looks[look].blocks as f64 / total as f64 }
    }

    /// How far the remaining blocks could well move the estimate.
    fn doubt(self, figures: Figures) -> f64 {
        DOUBT * figures.standard_error * (1.0 - self.share).sqrt()
    }

    /// The status of a comparison with a control that must be beaten.
    pub fn primary(self, figures: Figures, minimum: f64, is_met: bool) -> Status {
        let needed_at_the_end = minimum.max(self.c * figures.standard_error * self.share.sqrt());
        Status::of(is_met, figures.gain + self.doubt(figures) < needed_at_the_end)
    }

    /// The status of the accuracy guard. Before the last look, a good estimate must be safely good.
    pub fn accuracy(self, Figures { gain, reach, .. }: Figures, margin: f64) -> Status {
        let floor = -margin - SLACK;
        let is_safe = gain - reach * (1.0 - self.share).sqrt() >= floor;
        Status::of(is_safe && gain + reach >= 0.0, gain + reach < floor)
    }

    /// The status of the guard against the admitted version.
    pub fn previous(self, figures: Figures, margin: f64) -> Status {
        let floor = -margin - SLACK;
        let doubt = self.doubt(figures);
        Status::of(figures.gain - doubt >= floor, figures.gain + doubt < floor)
    }
}
