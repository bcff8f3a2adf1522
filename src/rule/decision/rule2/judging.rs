//! Measures and judges every comparison of one model at one look.

use super::Blame;
use super::bounds::{self, Bounds, Figures, Status};
use super::schedule::FIRST_LOOK;
use crate::rule::decision::comparisons::{Demand, ModelLook, Test};
use crate::rule::decision::contrast::{Measure, sign};
use crate::rule::decision::fairness;
use crate::rule::decision::sample::Series;

pub struct Judged {
    pub test: Test,
    pub status: Status,
    /// What the status would be without the charge for second tries.
    uncharged: Status,
    /// Whether it would be met if `on` had no more blowups than the control.
    met_but_for_blowups: bool,
}

impl Judged {
    /// Why it counts against the skill, if the study ends here. `None` if it does not.
    pub(super) fn blame(&self, is_last: bool) -> Option<Blame> {
        let fails = |status| status == Status::Futile || (is_last && status != Status::Met);
        fails(self.status).then_some(if !fails(self.uncharged) {
            Blame::Voids
        } else if self.met_but_for_blowups {
            Blame::Blowups
        } else {
            Blame::Figures
        })
    }
}

/// Every test against the controls that are open.
pub fn judge(model: &ModelLook, bounds: Bounds, is_open: impl Fn(usize) -> bool) -> Vec<Judged> {
    let charged = fairness::charge_voids(model);
    let mut all = Vec::new();
    for control in model.controls().filter(|(arm, _)| is_open(*arm)) {
        for demand in model.demands(control.0).chain(fairness::load_demands(model, control)) {
            let judge = |on| judged(model, bounds, on, control, demand);
            let plain = judge(model.on());
            all.push(match &charged {
                Some(charged) => {
                    Judged { uncharged: plain.status, ..judge(charged.runs_for(demand)) }
                }
                None => plain,
            });
        }
    }
    all
}

fn judged(
    model: &ModelLook,
    bounds: Bounds,
    on: &Series,
    control: (usize, &Series),
    demand: Demand,
) -> Judged {
    let test = model.test(on, control, demand, Measure::without_blowups);
    let minimum = |index: usize| bounds::minimum(&model.rule.primary[index]);
    let mut met_but_for_blowups = false;
    let status = match (demand, figures(&test)) {
        // A placebo that never loads would otherwise be paid for up to the last look.
        (Demand::BeatWhereLoaded(_), None)
            if test.contrast.wanted == 0
                && fairness::loaded_alone(model, control.1) >= FIRST_LOOK =>
        {
            Status::Futile
        }
        (_, None) => Status::Undecided,
        (Demand::Beat(index) | Demand::BeatWhereLoaded(index), Some(figures)) => {
            met_but_for_blowups = figures.beat(minimum(index)) && test.means_agree();
            let is_safe =
                !test.contrast.is_wild() || figures.gain - figures.reach >= minimum(index);
            bounds.primary(figures, minimum(index), met_but_for_blowups && is_safe)
        }
        (Demand::KeepAccuracy, Some(figures)) => {
            bounds.accuracy(figures, model.rule.accuracy_margin.size())
        }
        (Demand::KeepUp(index), Some(figures)) => {
            bounds.previous(figures, model.runs().previous_margin(&model.rule.primary[index]))
        }
    };
    let test = Test { is_met: status == Status::Met, ..test };
    Judged { test, status, uncharged: status, met_but_for_blowups }
}

/// A test's figures. `None` if it has too few units or too many missing blocks to say anything.
fn figures(test: &Test) -> Option<Figures> {
    let mean = test.contrast.test(test.unit).filter(|_| !test.contrast.misses_too_much())?;
    Some(Figures {
        gain: sign(test.direction) * mean.mean,
        standard_error: mean.standard_error,
        reach: mean.reach(test.look.level)?,
    })
}
