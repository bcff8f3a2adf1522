//! Rule 3: the skill must beat `off`, and stand outside the range of the placebo texts.
//!
//! A skill is one text, and a text has luck of its own that more runs do not average out. So it is not
//! enough to beat the texts' mean: the gain must also pass the prediction limit for one more text.

pub mod bounds;
mod range;
#[cfg(test)]
mod tests;

pub use range::TextRange;

use super::comparisons::{Demand, ModelLook, Test};
use super::contrast::Measure;
use super::sample::Series;
use super::sequential::{Blame, Figures, Judgement, Stage, Status, minimum};

pub fn judge(
    model: &ModelLook,
    stage: Stage,
    on: &Series,
    control: (usize, &Series),
    demand: Demand,
) -> Judgement {
    let test = match demand {
        _ if !model.sample.is_pool(control.0) => measure(model, on, control, demand),
        Demand::BeatWhereLoaded(_) => against_loaded_texts(model, stage, on, control, demand),
        _ => {
            let test = measure(model, on, control, demand);
            Test {
                range: TextRange::of(model, stage, on, &model.runs().texts, &test.contrast),
                ..test
            }
        }
    };
    let Some(figures) = Figures::of(&test) else {
        return Judgement::without_figures(model, test, control.1);
    };
    let (status, blame) = match demand {
        Demand::Beat(_) | Demand::BeatWhereLoaded(_)
            if model.sample.is_pool(control.0) && test.range.is_none() =>
        {
            (Status::Undecided, Blame::Unproven)
        }
        Demand::Beat(index) | Demand::BeatWhereLoaded(index) => {
            beat(stage, &test, figures, minimum(&model.rule.primary[index]))
        }
        Demand::KeepAccuracy => {
            let status = bounds::guard(stage, figures, model.rule.accuracy_margin.size());
            (status, blame_of_guard(figures.gain + figures.reach < 0.0))
        }
        Demand::KeepUp(index) => {
            let primary = &model.rule.primary[index];
            let margin = model.runs().previous_margin(primary);
            let status = bounds::previous(stage, figures, margin, minimum(primary));
            (status, blame_of_guard(bounds::is_regression(figures, minimum(primary))))
        }
    };
    Judgement { test, status, blame }
}

/// Guards too are tested at the level of the look.
fn measure(model: &ModelLook, on: &Series, control: (usize, &Series), demand: Demand) -> Test {
    Test { look: model.look, ..model.test(on, control, demand, Measure::counting_blowups) }
}

/// The test against `placebo`, on the runs in which `on` and the text were both loaded.
fn against_loaded_texts(
    model: &ModelLook,
    stage: Stage,
    on: &Series,
    (arm, placebo): (usize, &Series),
    demand: Demand,
) -> Test {
    let where_loaded = |runs: &Series| runs.only(|slot| runs.loaded(slot) && on.loaded(slot));
    let texts: Vec<Series> = model.runs().texts.iter().map(where_loaded).collect();
    let mut loaded = Series::pooled(&texts);
    let has_no_text = |slot: &_| loaded.runs_in(*slot).is_empty();
    loaded.unloaded = placebo.unloaded.iter().copied().filter(has_no_text).collect();
    let test = measure(model, on, (arm, &loaded), demand);
    Test { range: TextRange::of(model, stage, &where_loaded(on), &texts, &test.contrast), ..test }
}

fn beat(stage: Stage, test: &Test, figures: Figures, minimum: f64) -> (Status, Blame) {
    let bar = test.range.as_ref().map_or(0.0, |range| range.bar);
    let is_clear = figures.beat(minimum) && test.means_agree();
    let is_safe = !test.contrast.is_wild() || figures.gain - figures.reach >= minimum;
    let is_met = is_clear && is_safe && figures.gain > bar;
    let blame = match (is_clear, is_safe) {
        (false, _) => Blame::Figures,
        (true, false) => Blame::Blowups,
        (true, true) => Blame::Wording,
    };
    (Status::of(is_met, bounds::is_futile(stage, figures, minimum, bar)), blame)
}

fn blame_of_guard(loss_is_certain: bool) -> Blame {
    if loss_is_certain { Blame::Figures } else { Blame::Unproven }
}
