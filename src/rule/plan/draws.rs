//! Power and expected runs under the current rule, which has no closed formula.
//!
//! Each arm's error is drawn as a normal random walk, from a fixed seed, and taken through the rule's own bounds.

use super::forecast::{Precision, error_of_accuracy};
use super::{Case, Design};
use crate::base::rng::Rng;
use crate::format::study::looks::Schedule;
use crate::format::study::looks::TEXTS;
use crate::rule::decision::pool::FEWEST_TEXTS;
use crate::rule::decision::rule3::bounds;
use crate::rule::decision::sequential::{self, Figures, Stage, Status};
use crate::rule::stats::{self, FEWEST_UNITS};

/// The studies to draw, for about one point of error.
const DRAWS: u32 = 2000;

pub struct Drawn {
    pub power: f64,
    /// The mean share of its runs that the study makes.
    pub share_of_runs: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Control {
    Off,
    Texts,
    OwnPlacebo,
    Previous,
}

/// One primary metric on one model, on the scale of the test.
struct Course {
    effect: f64,
    minimum: f64,
    previous_margin: f64,
    has_room: bool,
    /// One for each look.
    precisions: Vec<Precision>,
}

struct Model {
    courses: Vec<Course>,
    /// For a saving, at each look: the true spread of the accuracy guard's estimate, and the guard's
    /// figures for a skill that leaves the pass rate as it is.
    accuracy: Vec<Option<(f64, Figures)>>,
}

/// One model in one drawn study. An error is summed over the runs so far, each with a variance of 1.
#[derive(Default)]
struct Walk {
    /// The controls that are open, each with its error in each course.
    open: Vec<(Control, Vec<f64>)>,
    /// For each course, the error of `on`.
    errors: Vec<f64>,
    /// For each course, the independent ways in which the texts' mean scores differ.
    text_errors: Vec<[f64; TEXTS - 1]>,
    accuracy_error: f64,
    /// The blocks that tell something new.
    blocks: f64,
    /// The variance of the error of `placebo`, to which a block with two texts adds only half.
    placebo_variance: f64,
    text_runs: usize,
}

/// Draws studies in which the skill has the effects of `cases`. `None` if a spread is unknown.
pub fn draw(design: &Design, cases: &[Case]) -> Option<Drawn> {
    let schedule = design.schedule();
    let by_model = cases.chunk_by(|a, b| a.0.model == b.0.model);
    let models =
        by_model.map(|cases| Model::new(design, &schedule, cases)).collect::<Option<Vec<_>>>()?;
    let mut rng = Rng::new(0, &["plan"]);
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

fn controls(design: &Design) -> Vec<Control> {
    let mut controls = vec![Control::Off];
    controls.extend(design.has_texts.then_some(Control::Texts));
    controls.resize(design.controls, Control::OwnPlacebo);
    controls.extend(design.previous.is_some().then_some(Control::Previous));
    controls
}

/// Whether one drawn study admits, and the runs that it makes.
fn study(design: &Design, schedule: &Schedule, models: &[Model], rng: &mut Rng) -> (bool, usize) {
    let controls = controls(design);
    let mut walks: Vec<Walk> =
        models.iter().map(|model| Walk::new(&controls, model.courses.len())).collect();
    let mut before = 0;
    let mut runs = 0;
    for (index, look) in schedule.looks.iter().enumerate() {
        let stage = Stage::at(schedule, index);
        // Copies of a trial cost runs, and tell nothing new of `on` and `off`.
        let informative =
            if design.has_copies { look.blocks.min(design.tasks) } else { look.blocks };
        let mut is_futile = false;
        for (model, walk) in models.iter().zip(&mut walks).filter(|(_, walk)| !walk.open.is_empty())
        {
            let closed = controls.len() - walk.open.len();
            let second_texts = walk.texts_in_a_block().saturating_sub(1);
            runs += (look.blocks - before) * (design.arms - closed + second_texts);
            walk.step(look.blocks - before, informative as f64, rng);
            let mut open = std::mem::take(&mut walk.open);
            open.retain(|(control, errors)| {
                let status = model.status(design, walk, (*control, errors), index, stage);
                is_futile |= status == Status::Futile;
                status != Status::Met || look.blocks < design.tasks
            });
            walk.open = open;
        }
        if is_futile || walks.iter().all(|walk| walk.open.is_empty()) {
            return (!is_futile, runs);
        }
        before = look.blocks;
    }
    (false, runs)
}

impl Walk {
    fn new(controls: &[Control], courses: usize) -> Self {
        Self {
            open: controls.iter().map(|control| (*control, vec![0.0; courses])).collect(),
            errors: vec![0.0; courses],
            text_errors: vec![[0.0; TEXTS - 1]; courses],
            ..Self::default()
        }
    }

    fn texts_in_a_block(&self) -> usize {
        let is_open = |wanted| self.open.iter().any(|(control, _)| *control == wanted);
        match (is_open(Control::Texts), is_open(Control::Off)) {
            (false, _) => 0,
            (true, true) => 1,
            (true, false) => 2,
        }
    }

    /// Runs so many more blocks, after which `informative` of them all tell something new.
    fn step(&mut self, blocks: usize, informative: f64, rng: &mut Rng) {
        let texts = self.texts_in_a_block();
        let variance = informative - self.blocks;
        let placebo_variance = variance / texts.max(1) as f64;
        let mut add = |errors: &mut [f64], variance: f64| {
            for error in errors.iter_mut().filter(|_| variance > 0.0) {
                *error += variance.sqrt() * stats::normal(rng);
            }
        };
        add(&mut self.errors, variance);
        add(std::slice::from_mut(&mut self.accuracy_error), variance);
        for (control, errors) in &mut self.open {
            add(errors, if *control == Control::Texts { placebo_variance } else { variance });
        }
        add(self.text_errors.as_flattened_mut(), (blocks * texts) as f64);
        self.blocks = informative;
        self.placebo_variance += placebo_variance;
        self.text_runs += blocks * texts;
    }

    /// The bar that the texts set in a course. `None` if there are too few.
    fn bar(&self, course: usize, precision: &Precision, stage: Stage) -> Option<f64> {
        let texts = Some(self.text_runs.min(TEXTS)).filter(|texts| *texts >= FEWEST_TEXTS)?;
        let runs = self.text_runs as f64;
        let errors = self.text_errors[course][..texts - 1].iter();
        let squares = errors.map(|error| error * error / runs).sum::<f64>()
            * (precision.score_variance * texts as f64 / runs);
        let spread = bounds::spread(squares, texts, self.text_runs, precision.is_binary);
        Some(bounds::bar(stage, texts, spread))
    }
}

impl Model {
    fn new(design: &Design, schedule: &Schedule, cases: &[Case]) -> Option<Self> {
        let course = |&(forecast, effect): &Case| {
            let minimum = sequential::minimum(&forecast.primary);
            let margins = design.previous.as_ref().and_then(|all| all.get(&forecast.model));
            let margin = margins.and_then(|margins| margins.get(&forecast.primary.metric));
            let precisions =
                schedule.looks.iter().map(|look| forecast.precision(design, *look, effect));
            Some(Course {
                effect: forecast.tested(effect),
                minimum,
                previous_margin: margin.copied().unwrap_or(minimum),
                has_room: !forecast.is_at_ceiling(),
                precisions: precisions.collect::<Option<_>>()?,
            })
        };
        // A skill that passes more often has no loss of accuracy to rule out.
        let pass_rate = (cases.iter().map(|(forecast, _)| forecast.accuracy))
            .reduce(|first, other| first.and(other))
            .flatten();
        let accuracy = schedule.looks.iter().map(|look| {
            let rate = pass_rate.filter(|_| look.blocks >= FEWEST_UNITS)?;
            let spread = (2.0 * rate * (1.0 - rate) / look.blocks as f64).sqrt();
            let standard_error = error_of_accuracy(rate, look.blocks);
            let reach = stats::critical_t(look.level, look.blocks - 1) * standard_error;
            Some((spread, Figures { gain: 0.0, standard_error, reach }))
        });
        Some(Self {
            courses: cases.iter().map(course).collect::<Option<_>>()?,
            accuracy: accuracy.collect(),
        })
    }

    /// The status of one control, which has these errors.
    fn status(
        &self,
        design: &Design,
        walk: &Walk,
        (control, errors): (Control, &[f64]),
        look: usize,
        stage: Stage,
    ) -> Status {
        let scale = walk.blocks.sqrt();
        let status = |(index, course): (usize, &Course)| {
            let precision = &course.precisions[look];
            let Precision { standard_error, control_share: theirs, .. } = *precision;
            let ours = 1.0 - theirs;
            let error = (walk.errors[index] * ours.sqrt() - errors[index] * theirs.sqrt()) / scale;
            let (narrowing, bar) = match control {
                Control::Texts => (
                    (ours + theirs * walk.placebo_variance / walk.blocks).sqrt(),
                    walk.bar(index, precision, stage)?,
                ),
                _ => (1.0, 0.0),
            };
            let effect = if control == Control::Previous { 0.0 } else { course.effect };
            let figures = Figures {
                gain: effect + error * standard_error,
                standard_error: narrowing * standard_error,
                reach: narrowing * precision.reach?,
            };
            if control == Control::Previous {
                return Some(bounds::previous(
                    stage,
                    figures,
                    course.previous_margin,
                    course.minimum,
                ));
            }
            let is_met = course.has_room && figures.beat(course.minimum) && figures.gain > bar;
            Some(Status::of(is_met, bounds::is_futile(stage, figures, course.minimum, bar)))
        };
        let accuracy =
            self.accuracy[look].filter(|_| control == Control::Off).map(|(spread, guard)| {
                let figures = Figures { gain: spread * walk.accuracy_error / scale, ..guard };
                bounds::guard(stage, figures, design.rule.accuracy_margin.size())
            });
        let primaries = self.courses.iter().enumerate().map(status);
        let statuses = primaries.map(|status| status.unwrap_or(Status::Undecided)).chain(accuracy);
        statuses.max().unwrap_or(Status::Met)
    }
}
