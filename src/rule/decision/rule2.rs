//! Rule 2, by which stored studies were decided: each placebo is a control of its own, and has no bar.

pub use super::sequential::schedule;

use super::comparisons::{Demand, ModelLook, SLACK};
use super::contrast::Measure;
use super::sample::Series;
use super::sequential::{Blame, Figures, Judgement, Stage, Status, minimum};

/// A comparison is given up when it is this many standard errors short of passing the last look.
const DOUBT: f64 = 1.5;

pub fn judge(
    model: &ModelLook,
    Stage { c, share, .. }: Stage,
    on: &Series,
    control: (usize, &Series),
    demand: Demand,
) -> Judgement {
    let test = model.test(on, control, demand, Measure::cutting_blowups);
    let Some(figures) = Figures::of(&test) else {
        return Judgement::without_figures(model, test, control.1);
    };
    let Figures { gain, standard_error, reach } = figures;
    let doubt = DOUBT * standard_error * (1.0 - share).sqrt();
    let mut blame = Blame::Figures;
    let status = match demand {
        Demand::Beat(index) | Demand::BeatWhereLoaded(index) => {
            let minimum = minimum(&model.rule.primary[index]);
            let is_clear = figures.beat(minimum) && test.means_agree();
            let is_safe = !test.contrast.is_wild() || gain - reach >= minimum;
            if is_clear {
                blame = Blame::Blowups;
            }
            let needed_at_the_end = minimum.max(c * standard_error * share.sqrt());
            Status::of(is_clear && is_safe, gain + doubt < needed_at_the_end)
        }
        Demand::KeepAccuracy => {
            let floor = -model.rule.accuracy_margin.size() - SLACK;
            let is_safe = gain - reach * (1.0 - share).sqrt() >= floor;
            Status::of(is_safe && gain + reach >= 0.0, gain + reach < floor)
        }
        Demand::KeepUp(index) => {
            let floor = -model.runs().previous_margin(&model.rule.primary[index]) - SLACK;
            Status::of(gain - doubt >= floor, gain + doubt < floor)
        }
    };
    Judgement { test, status, blame }
}
