//! The power of one primary metric on one model.

use std::f64::consts::SQRT_2;

use super::evidence::{Evidence, Paired};
use super::{Assumptions, Design, planner};
use crate::error::{Error, Result};
use crate::format::study::lock::MAX_RUNS;
use crate::format::study::looks::Look;
use crate::format::study::rule::{Among, Direction, MinimumEffect, Primary, Unit};
use crate::format::trial::metric;
use crate::rule::decision::Scale;
use crate::rule::decision::comparisons::leaves_no_room;
use crate::rule::decision::contrast::{sign, tested};
use crate::rule::figures;
use crate::rule::figures::about;
use crate::rule::stats::{self, FEWEST_UNITS};

const USUAL_BASELINE: f64 = 0.4;
const USUAL_CV: f64 = 0.4;
const USUAL_PASS_RATE: f64 = 0.9;
/// The variance of the effect over tasks, in squared effects, if it reaches 60% of them and not the rest.
const UNEVENNESS: f64 = 0.4 / 0.6;

/// A figure, and where it came from.
#[derive(Clone)]
pub struct Known {
    pub value: f64,
    pub source: String,
}

enum Spread {
    /// That of two coins, which follows from the baseline and the effect.
    Binomial,
    /// Of one run, as a share of its task's mean.
    Variation(Known),
    /// Of a block's difference.
    Difference(Known),
    Measured(Paired, String),
    Unknown,
}

pub struct Forecast {
    pub model: String,
    pub primary: Primary,
    /// The assumed true effect, as a size.
    pub effect: f64,
    effect_source: &'static str,
    /// The mean with no skill. Every rate has one.
    pub baseline: Option<Known>,
    /// The share of runs that pass, if a block counts only where both did.
    pub pass_rate: Option<Known>,
    /// The share of runs that pass with and without the skill. `None` where the claim is that more do.
    pub accuracy: Option<f64>,
    spread: Spread,
}

/// What a look will have to work with, on the scale of the test.
pub struct Precision {
    pub standard_error: f64,
    /// Half of the interval, if there are enough units for one.
    pub reach: Option<f64>,
    /// The control's share of the variance of a block's difference.
    pub control_share: f64,
    /// The variance of the score of one run of a text.
    pub score_variance: f64,
    pub is_binary: bool,
}

impl Forecast {
    pub fn all(design: &Design, stated: &Assumptions, evidence: &Evidence) -> Result<Vec<Self>> {
        if stated.effects.len() > design.rule.primary.len() {
            return Err(Error::new("there are more effects than primary metrics")
                .help("give `--effect` once for each, in their order"));
        }
        let primaries = design.rule.primary.iter().enumerate();
        let pairs = design
            .models
            .iter()
            .flat_map(|model| primaries.clone().map(move |primary| (model, primary)));
        pairs
            .map(|(model, (index, primary))| {
                Self::new(model, primary, stated.effects.get(index).copied(), stated, evidence)
            })
            .collect()
    }

    fn new(
        model: &str,
        primary: &Primary,
        effect: Option<MinimumEffect>,
        stated: &Assumptions,
        evidence: &Evidence,
    ) -> Result<Self> {
        let best = |stated: Option<f64>, measured: Option<f64>, usual: Option<f64>| {
            let figures = [(stated, "stated"), (measured, &evidence.source), (usual, "a default")];
            figures.into_iter().find_map(|(value, source)| {
                Some(Known { value: value?, source: source.to_owned() })
            })
        };
        let scale = Scale::of(primary);
        let measured = evidence.baseline(model, &primary.metric);
        let baseline = match scale {
            Scale::Points => best(
                stated.baseline,
                measured.map(|rate| rate.clamp(0.0, 1.0)),
                Some(USUAL_BASELINE),
            ),
            _ => best(None, measured, None),
        };
        let within = evidence.within_tasks(model, primary);
        let stated_spread = if scale == Scale::Relative { stated.cv } else { stated.sd };
        let spread = match (evidence.paired(model, primary), scale) {
            (Some(paired), _) if stated_spread.is_none() => {
                Some(Spread::Measured(paired, evidence.source.clone()))
            }
            (_, Scale::Points) => {
                Some(best(stated.sd, None, None).map_or(Spread::Binomial, Spread::Difference))
            }
            (_, Scale::Relative) => best(stated.cv, within, Some(USUAL_CV)).map(Spread::Variation),
            (_, Scale::Amount) => {
                best(stated.sd, within.map(|run| run * SQRT_2), None).map(Spread::Difference)
            }
        };
        let pass_rate =
            best(stated.pass_rate, evidence.baseline(model, metric::PASS), Some(USUAL_PASS_RATE));
        let raises_passes = primary.direction == Direction::Increase
            && [metric::PASS, metric::SCORE].contains(&primary.metric.as_str());
        let mut forecast = Self {
            model: model.to_owned(),
            primary: primary.clone(),
            effect: 0.0,
            effect_source: "",
            baseline,
            accuracy: pass_rate.as_ref().map(|rate| rate.value).filter(|_| !raises_passes),
            pass_rate: pass_rate.filter(|_| primary.among == Among::Passed),
            spread: spread.unwrap_or(Spread::Unknown),
        };
        let (wished, source) = match effect {
            None => (2.0 * forecast.minimum(), "twice the minimum"),
            Some(effect)
                if Scale::of(&Primary { minimum_effect: effect, ..primary.clone() }) == scale
                    && (scale != Scale::Points || effect.size() <= 1.0) =>
            {
                (effect.size(), "stated")
            }
            Some(effect) => {
                return Err(Error::new(format!(
                    "an effect of `{effect}` is not on the scale of `{}`",
                    primary.metric
                ))
                .help(format!("write it like the minimum effect, `{}`", primary.minimum_effect)));
            }
        };
        (forecast.effect, forecast.effect_source) = if wished > forecast.room() {
            (forecast.room(), "all that is possible")
        } else {
            (wished, source)
        };
        Ok(forecast)
    }

    pub fn minimum(&self) -> f64 {
        self.primary.minimum_effect.size()
    }

    /// Whether no skill could reach the minimum from this baseline.
    pub fn is_at_ceiling(&self) -> bool {
        self.baseline.as_ref().is_some_and(|known| leaves_no_room(&self.primary, known.value))
    }

    /// The largest effect that is possible.
    pub fn room(&self) -> f64 {
        match (Scale::of(&self.primary), self.primary.direction, &self.baseline) {
            (Scale::Points, Direction::Increase, Some(rate)) => 1.0 - rate.value,
            (Scale::Points, Direction::Decrease, Some(rate)) => rate.value,
            (Scale::Relative, Direction::Decrease, _) => 1.0,
            _ => f64::INFINITY,
        }
    }

    /// An effect on the scale of the test.
    pub fn tested(&self, effect: f64) -> f64 {
        tested(&self.primary, effect)
    }

    /// The units that a comparison can be expected to have after so many rounds of trials.
    pub fn units(&self, design: &Design, rounds: f64) -> f64 {
        let usable = self.pass_rate.as_ref().map_or(1.0, |rate| rate.value.powi(2));
        let share = match design.unit() {
            _ if design.has_copies => rounds.min(1.0) * usable,
            Unit::Block => rounds * usable,
            Unit::Task => (rounds * usable).min(1.0),
        };
        design.tasks as f64 * share
    }

    /// The precision at a look, if the true effect has this size. `None` if the spread is unknown.
    pub fn precision(&self, design: &Design, look: Look, effect: f64) -> Option<Precision> {
        let mut control_share = 0.5;
        let of_blocks = match &self.spread {
            Spread::Binomial => {
                let before = self.baseline.as_ref()?.value;
                let after = (before + sign(self.primary.direction) * effect).clamp(0.0, 1.0);
                let variance = before * (1.0 - before) + after * (1.0 - after);
                control_share = before * (1.0 - before) / variance.max(f64::MIN_POSITIVE);
                variance.sqrt()
            }
            Spread::Variation(cv) => cv.value / SQRT_2,
            Spread::Difference(sd) => sd.value,
            Spread::Measured(paired, _) => paired.of_blocks,
            Spread::Unknown => return None,
        };
        let rounds = look.blocks as f64 / design.tasks as f64;
        let units = self.units(design, rounds);
        let usable = self.pass_rate.as_ref().map_or(1.0, |rate| rate.value.powi(2));
        let repeats = (rounds * usable).max(1.0);
        let spread = match &self.spread {
            _ if design.unit() == Unit::Block || design.has_copies => of_blocks,
            Spread::Measured(Paired { of_tasks: Some(spread), trials, .. }, _) => {
                spread * (trials / repeats).max(1.0).sqrt()
            }
            _ => (of_blocks.powi(2) / repeats + UNEVENNESS * self.tested(effect).powi(2)).sqrt(),
        };
        // The rule keeps the same floor under its sum of squares.
        let standard_error =
            (spread / units.sqrt()).max(self.tested(effect) / units).max(f64::MIN_POSITIVE);
        let reach = (units >= FEWEST_UNITS as f64)
            .then(|| stats::critical_t(look.level, units as usize - 1) * standard_error);
        // A score is a run's distance from the other runs of its task, of which each round has three.
        let others = 3.0 * rounds.max(1.0) - 1.0;
        let counted = usable.sqrt().max(f64::EPSILON);
        let score_variance = of_blocks.powi(2) * (control_share + 0.5 / others) / counted;
        let is_binary = self.primary.metric == metric::PASS;
        Some(Precision { standard_error, reach, control_share, score_variance, is_binary })
    }

    pub fn assumptions(&self, design: &Design) -> Vec<String> {
        let name = &self.primary.metric;
        let scale = Scale::of(&self.primary);
        let change = figures::change(scale, sign(self.primary.direction) * self.effect);
        let mut facts = vec![(
            format!("the skill changes `{name}` by {change}, and no placebo text does"),
            self.effect_source,
        )];
        if let (Scale::Points, Some(Known { value, source })) = (scale, &self.baseline) {
            facts.push((
                format!("with no skill, `{name}` averages {}", figures::percent(*value)),
                source,
            ));
        }
        match &self.spread {
            Spread::Variation(Known { value, source }) => {
                facts.push((
                    format!(
                        "`{name}` varies by {} of its mean between runs of one task",
                        figures::percent(*value)
                    ),
                    source,
                ));
            }
            Spread::Difference(Known { value, source })
            | Spread::Measured(Paired { of_blocks: value, .. }, source) => {
                facts.push((
                    format!(
                        "a block's difference in `{name}` has a standard deviation of {}",
                        figures::significant(*value, 3)
                    ),
                    source,
                ));
            }
            Spread::Binomial | Spread::Unknown => {}
        }
        if let Some(Known { value, source }) = &self.pass_rate {
            facts.push((
                format!(
                    "{} of runs pass, and a block counts only if both do",
                    figures::percent(*value)
                ),
                source,
            ));
        }
        if let Some(rate) = self.accuracy {
            let blocks = blocks_to_prove_accuracy(design, rate)
                .map_or("cannot be done".into(), |blocks| format!("takes about {blocks} blocks"));
            let fact = format!(
                "where {} of runs pass, ruling out a loss of {} of accuracy {blocks}",
                figures::percent(rate),
                design.rule.accuracy_margin
            );
            facts.push((fact, "the more runs fail, the more it takes"));
        }
        let is_measured =
            matches!(self.spread, Spread::Measured(Paired { of_tasks: Some(_), .. }, _));
        if design.unit() == Unit::Task && !design.has_copies && !is_measured {
            facts.push(("the effect reaches 60% of the tasks".into(), "a default"));
        }
        let names_model = |source: &str| design.models.len() > 1 && source.starts_with("from");
        facts
            .into_iter()
            .map(|(fact, source)| {
                about(&self.model, names_model(source), &format!("{fact} ({source})."))
            })
            .collect()
    }
}

/// The blocks after which the accuracy guard holds at the last look, if both arms pass at exactly this rate.
pub fn blocks_to_prove_accuracy(design: &Design, rate: f64) -> Option<usize> {
    let level = design.last_look().level;
    let holds = |blocks: usize| {
        blocks >= FEWEST_UNITS
            && stats::critical_t(level, blocks - 1) * error_of_accuracy(rate, blocks)
                < design.rule.accuracy_margin.size()
    };
    planner::smallest(MAX_RUNS, holds)
}

/// The standard error of the accuracy guard. The rule adds one block's worth of doubt to passes and failures.
pub fn error_of_accuracy(rate: f64, blocks: usize) -> f64 {
    let blocks = blocks as f64;
    ((2.0 * rate * (1.0 - rate) + 1.0 / (blocks - 1.0)) / blocks).sqrt()
}
