//! What rule 3 makes of one comparison's figures at one look. `plan` draws its studies through the same bounds.

use crate::rule::decision::sequential::{Figures, Stage, Status};
use crate::rule::stats;

/// A comparison is given up when it is this many standard errors short of passing the last look.
const DOUBT: f64 = 1.25;
/// How much higher the bar is at early looks.
const SHAPE: f64 = 0.1;

/// The standard deviation of the texts' mean scores, from their sum of squares.
pub fn spread(squares: f64, texts: usize, runs: usize, is_binary: bool) -> f64 {
    // A few passes and failures may agree by chance, so they get one run's worth of doubt.
    let doubt = if is_binary { (texts as f64 / runs as f64).powi(2) } else { 0.0 };
    ((squares + doubt) / (texts - 1) as f64).sqrt()
}

/// The prediction limit for one more text, where so many have this spread.
pub fn bar(stage: Stage, texts: usize, spread: f64) -> f64 {
    let factor = stats::critical_t(stage.level, texts - 1) * (1.0 + 1.0 / texts as f64).sqrt();
    factor * spread * stage.share.powf(-SHAPE)
}

/// Whether a gain is unlikely ever to be clear, to reach the minimum and to pass the bar.
pub fn is_futile(Stage { c, share, .. }: Stage, figures: Figures, minimum: f64, bar: f64) -> bool {
    let needed_at_the_end = minimum.max(c * figures.standard_error * share.sqrt()).max(share * bar);
    figures.gain + DOUBT * figures.standard_error * (1.0 - share).sqrt() < needed_at_the_end
}

/// The status of a guard, which holds once a loss of `margin` is ruled out.
pub fn guard(stage: Stage, figures: Figures, margin: f64) -> Status {
    let lifted = Figures { gain: figures.gain + margin, ..figures };
    Status::of(lifted.gain > lifted.reach, is_futile(stage, lifted, 0.0, 0.0))
}

/// Whether an edit is clearly behind `previous`, and by the minimum.
pub fn is_regression(figures: Figures, minimum: f64) -> bool {
    figures.gain <= -minimum && figures.gain + figures.reach < 0.0
}

/// The status of an edit against `previous`.
pub fn previous(stage: Stage, figures: Figures, margin: f64, minimum: f64) -> Status {
    match guard(stage, figures, margin) {
        _ if is_regression(figures, minimum) => Status::Futile,
        Status::Met if figures.gain <= -minimum => Status::Undecided,
        status => status,
    }
}
