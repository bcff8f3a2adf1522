//! Power and expected runs under the current rule, which has no closed formula.
//!
//! Each arm's error is drawn as a normal random walk, from a fixed seed, and taken through the rule's own bounds.

use std::f64::consts::SQRT_2;

use super::forecast::Precision;
use super::{Case, Design};
use crate::base::rng::Rng;
use crate::format::study::looks::Schedule;
use crate::rule::decision::comparisons::GUARD_LEVEL;
use crate::rule::decision::rule2::bounds::{self, Bounds, Figures, Status};
use crate::rule::stats::{self, FEWEST_UNITS};

/// The studies to draw, for about one point of error.
const DRAWS: u32 = 2000;

pub struct Drawn {
    pub power: f64,
    /// The mean share of its runs that the study makes.
    pub share_of_runs: f64,
}

/// One primary metric on one model, on the scale of the test.
struct Course {
    effect: f64,
    minimum: f64,
    previous_margin: f64,
    /// One for each look.
    precisions: Vec<Precision>,
}

struct Model {
    courses: Vec<Course>,
    /// For a saving, at each look: the true spread of the accuracy guard's estimate, and the guard's
    /// figures for a skill that leaves the pass rate as it is.
    accuracy: Vec<Option<(f64, Figures)>>,
}

/// One model in one drawn study. Its controls are `off`, the placebos, then any `previous`.
struct Walk {
    /// For each course: the summed error of `on`, then that of each control.
    errors: Vec<Vec<f64>>,
    accuracy_error: f64,
    open: Vec<bool>,
}

/// Draws studies in which the skill has the effects of `cases`. `None` if a spread is unknown.
pub fn draw(design: &Design, cases: &[Case]) -> Option<Drawn> {
    let schedule = design.schedule();
    let by_model = cases.chunk_by(|a, b| a.0.model == b.0.model);
    let models =
        by_model.map(|cases| Model::new(design, &schedule, cases)).collect::<Option<Vec<_>>>()?;
    let mut rng = Rng::new(0, &["rule 2"]);
    let mut admitted = 0;
    let mut runs = 0;
    for _ in 0..DRAWS {
        let (admits, made) = study(design, &schedule, &models, &mut rng);
        admitted += u32::from(admits);
        runs += made;
    }
    let planned = design.runs() / design.models.len() * models.len();
    let draws = f64::from(DRAWS);
    Some(Drawn {
        power: f64::from(admitted) / draws,
        share_of_runs: runs as f64 / draws / planned as f64,
    })
}

/// Whether one drawn study admits, and the runs that it makes.
fn study(design: &Design, schedule: &Schedule, models: &[Model], rng: &mut Rng) -> (bool, usize) {
    let controls = design.controls + usize::from(design.previous.is_some());
    let start = |model: &Model| Walk {
        errors: vec![vec![0.0; 1 + controls]; model.courses.len()],
        accuracy_error: 0.0,
        open: vec![true; controls],
    };
    let mut walks: Vec<Walk> = models.iter().map(start).collect();
    // Copies of a trial cost runs, and tell nothing new.
    let informative =
        |blocks: usize| if design.has_copies { blocks.min(design.tasks) } else { blocks } as f64;
    let mut before = 0;
    let mut runs = 0;
    for (index, look) in schedule.looks.iter().enumerate() {
        let bounds = Bounds::at(schedule, index);
        let seen = informative(look.blocks);
        let mut is_futile = false;
        for (model, walk) in models.iter().zip(&mut walks).filter(|(_, walk)| walk.is_open()) {
            runs += (look.blocks - before)
                * (design.arms - walk.open.iter().filter(|open| !**open).count());
            walk.step((seen - informative(before)).sqrt(), rng);
            for control in 0..controls {
                if walk.open[control] {
                    let status = model.status(design, walk, control, (index, bounds), seen.sqrt());
                    walk.open[control] = status != Status::Met || look.blocks < design.tasks;
                    is_futile |= status == Status::Futile;
                }
            }
        }
        if is_futile || !walks.iter().any(Walk::is_open) {
            return (!is_futile, runs);
        }
        before = look.blocks;
    }
    (false, runs)
}

impl Walk {
    fn is_open(&self) -> bool {
        self.open.contains(&true)
    }

    fn step(&mut self, size: f64, rng: &mut Rng) {
        for error in self.errors.iter_mut().flatten().chain([&mut self.accuracy_error]) {
            *error += size * stats::normal(rng);
        }
    }
}

impl Model {
    fn new(design: &Design, schedule: &Schedule, cases: &[Case]) -> Option<Self> {
        let course = |&(forecast, effect): &Case| {
            let minimum = bounds::minimum(&forecast.primary);
            let margins = design.previous.as_ref().and_then(|all| all.get(&forecast.model));
            let margin = margins.and_then(|margins| margins.get(&forecast.primary.metric));
            let precisions =
                schedule.looks.iter().map(|look| forecast.precision(design, *look, effect));
            Some(Course {
                effect: forecast.tested(effect),
                minimum,
                previous_margin: margin.copied().unwrap_or(minimum),
                precisions: precisions.collect::<Option<_>>()?,
            })
        };
        let pass_rate =
            cases.iter().find_map(|(forecast, _)| Some(forecast.pass_rate.as_ref()?.value));
        let accuracy = schedule.looks.iter().map(|look| {
            let rate = pass_rate.filter(|_| look.blocks >= FEWEST_UNITS)?;
            let blocks = look.blocks as f64;
            // The rule adds one block's worth of doubt to passes and failures.
            let standard_error = ((2.0 * rate * (1.0 - rate) + 1.0 / blocks) / blocks).sqrt();
            let reach = stats::critical_t(GUARD_LEVEL, look.blocks - 1) * standard_error;
            Some((
                (2.0 * rate * (1.0 - rate) / blocks).sqrt(),
                Figures { gain: 0.0, standard_error, reach },
            ))
        });
        Some(Self {
            courses: cases.iter().map(course).collect::<Option<_>>()?,
            accuracy: accuracy.collect(),
        })
    }

    /// The status of one control. `scale` is the standard deviation of a summed error.
    fn status(
        &self,
        design: &Design,
        walk: &Walk,
        control: usize,
        (look, bounds): (usize, Bounds),
        scale: f64,
    ) -> Status {
        let mut worst = Status::Met;
        for (course, errors) in self.courses.iter().zip(&walk.errors) {
            let Precision { standard_error, reach, threshold } = course.precisions[look];
            let error = (errors[0] - errors[1 + control]) / scale * standard_error / SQRT_2;
            let figures = |effect, reach| Figures { gain: effect + error, standard_error, reach };
            worst = worst.max(match reach {
                None => Status::Undecided,
                Some(reach) if control == design.controls => {
                    bounds.previous(figures(0.0, reach), course.previous_margin)
                }
                Some(reach) => {
                    let is_met = course.effect + error >= threshold;
                    bounds.primary(figures(course.effect, reach), course.minimum, is_met)
                }
            });
        }
        match self.accuracy[look].filter(|_| control == 0) {
            Some((spread, guard)) => {
                let figures = Figures { gain: spread * walk.accuracy_error / scale, ..guard };
                worst.max(bounds.accuracy(figures, design.rule.accuracy_margin.size()))
            }
            None => worst,
        }
    }
}
