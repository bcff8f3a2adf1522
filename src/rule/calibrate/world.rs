//! Draws the runs of a study in a world where the truth about each text is known.

use crate::base::rng::Rng;
use crate::format::study::looks::TEXTS;
use crate::format::study::rule::{Among, Direction, MinimumEffect, Primary};
use crate::format::trial::metric;
use crate::rule::stats::{heavy_tailed, normal};

/// The texts that are wordings. The others are shuffles.
const WORDINGS: usize = 5;
/// A gain in passes reaches this share of the tasks.
const REACH: f64 = 0.6;
/// The share of runs that fail with no skill, where the claim is about passes.
const ROOM: f64 = 0.6;

/// What the agent is given in a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Given {
    Nothing,
    Text(usize),
    Skill,
    /// An edit of the skill.
    Edit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    MorePasses,
    FewerLines,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    None,
    /// The effects are each arm's pass rate on every task.
    Flat,
    /// The skill has the same rates as the others, but on other tasks.
    Swapped,
    /// The skill draws a rate of its own for each task.
    Redrawn,
    HeavyTails,
    /// The luck of a text is exponential, and not normal.
    SkewedLuck,
    /// The shuffles have no luck of their own.
    CalmShuffles,
    /// This and the next two pass 69% of runs. The others pass all.
    Failures,
    BreaksRuns,
    ShortFailures,
    Blowups,
    /// The noise of the skill is doubled, and its mean kept.
    TwiceAsSpread,
    /// The skill fails 15% of its runs.
    LosesAccuracy,
}

/// Luck is on the log scale for lines, and on that of log odds for passes.
#[derive(Clone, Copy)]
pub struct World {
    pub claim: Claim,
    /// Of the wordings, the shuffles and the skill: gains in the pass rate, or shares of the lines saved.
    pub effects: [f64; 3],
    /// The effect of an edit, if the study is of one.
    pub edit: Option<f64>,
    pub quirk: Quirk,
    /// The luck that every text has, the skill too.
    pub shared_luck: f64,
    /// The standard deviation of a text's own luck.
    pub tau: f64,
    /// The standard deviation of its luck on one task.
    pub omega: f64,
    /// The standard deviation of a run's lines, on the log scale.
    pub sigma: f64,
}

/// One task of a fresh suite.
pub struct Task {
    /// The pass rate or the usual lines: with nothing, with each text, with the skill and with its edit.
    means: [f64; TEXTS + 3],
    /// The share of runs that pass, where the claim is about lines.
    accuracy: f64,
}

impl Given {
    fn all() -> [Self; TEXTS + 3] {
        std::array::from_fn(|index| match index {
            0 => Self::Nothing,
            _ if index <= TEXTS => Self::Text(index - 1),
            _ if index == TEXTS + 1 => Self::Skill,
            _ => Self::Edit,
        })
    }

    fn index(self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Text(text) => 1 + text,
            Self::Skill => TEXTS + 1,
            Self::Edit => TEXTS + 2,
        }
    }
}

impl Task {
    pub fn mean(&self, given: Given) -> f64 {
        self.means[given.index()]
    }
}

impl World {
    pub fn primary(&self) -> Primary {
        let (name, direction, minimum_effect, among) = match self.claim {
            Claim::MorePasses => {
                (metric::PASS, Direction::Increase, MinimumEffect::Points(15.0), Among::All)
            }
            Claim::FewerLines => (
                metric::LINES_ADDED,
                Direction::Decrease,
                MinimumEffect::Percent(10.0),
                Among::Passed,
            ),
        };
        Primary { metric: name.to_owned(), direction, minimum_effect, among }
    }

    /// A fresh suite, with fresh texts. The skill is fresh too, unless its luck is given.
    pub fn tasks(&self, rng: &mut Rng, tasks: usize, skills_luck: Option<f64>) -> Vec<Task> {
        let mut luck = Given::all().map(|given| self.luck(rng, given));
        if let Some(known) = skills_luck {
            luck[Given::Skill.index()] = known;
        }
        let mut tasks: Vec<Task> = (0..tasks).map(|_| self.task(rng, &luck)).collect();
        if self.quirk == Quirk::Swapped {
            let mut rates: Vec<f64> = tasks.iter().map(|task| task.mean(Given::Skill)).collect();
            rates.rotate_left(1);
            for (task, rate) in tasks.iter_mut().zip(rates) {
                task.means[Given::Skill.index()] = rate;
            }
        }
        tasks
    }

    fn effect(&self, given: Given) -> f64 {
        match given {
            Given::Nothing => 0.0,
            Given::Text(text) => self.effects[usize::from(text >= WORDINGS)],
            Given::Skill => self.effects[2],
            Given::Edit => self.edit.unwrap_or(0.0),
        }
    }

    pub fn luck(&self, rng: &mut Rng, given: Given) -> f64 {
        match (given, self.quirk) {
            (Given::Nothing, _) => 0.0,
            (Given::Text(WORDINGS..), Quirk::CalmShuffles) => self.shared_luck,
            (_, Quirk::SkewedLuck) => {
                self.shared_luck - self.tau * ((1.0 - rng.fraction()).ln() + 1.0)
            }
            _ => self.shared_luck + self.tau * normal(rng),
        }
    }

    fn task(&self, rng: &mut Rng, luck: &[f64]) -> Task {
        let ease = normal(rng);
        let is_reached = rng.fraction() < REACH;
        let response = (0.2 * normal(rng)).exp();
        let means = Given::all().map(|given| {
            let effect = self.effect(given);
            let on_this_task = if given == Given::Nothing { 0.0 } else { self.omega * normal(rng) };
            let luck = luck[given.index()] + on_this_task;
            match (self.claim, self.quirk) {
                (Claim::FewerLines, _) if effect == 0.0 => 15.0 * (ease - luck).exp(),
                (Claim::FewerLines, _) => 15.0 * (ease - luck).exp() * (1.0 - effect) * response,
                (Claim::MorePasses, Quirk::Flat) => effect,
                (Claim::MorePasses, Quirk::Redrawn) if given == Given::Skill => {
                    rate(-0.8, normal(rng))
                }
                (Claim::MorePasses, _) => {
                    let usual = rate(luck - 0.8, ease);
                    usual + if is_reached { effect / (REACH * ROOM) * (1.0 - usual) } else { 0.0 }
                }
            }
        });
        let can_fail =
            matches!(self.quirk, Quirk::Failures | Quirk::BreaksRuns | Quirk::ShortFailures);
        Task { means, accuracy: if can_fail { rate(1.5, normal(rng)) } else { 1.0 } }
    }

    /// Whether a run passes, and its value.
    pub fn run(&self, rng: &mut Rng, task: &Task, given: Given) -> (bool, f64) {
        if self.claim == Claim::MorePasses {
            let passed = rng.fraction() < task.mean(given);
            return (passed, f64::from(passed));
        }
        let noise = if self.quirk == Quirk::HeavyTails {
            heavy_tailed(rng).min(100.0)
        } else {
            normal(rng)
        };
        let passed = rng.fraction() < task.accuracy;
        let (passed, factor) = match self.quirk {
            _ if given != Given::Skill => (passed, 1.0),
            Quirk::BreaksRuns if rng.fraction() < 0.2 => (false, 0.1),
            Quirk::TwiceAsSpread => (passed, (self.sigma * noise - 1.5 * self.sigma.powi(2)).exp()),
            Quirk::LosesAccuracy => (rng.fraction() >= 0.15, 1.0),
            Quirk::ShortFailures if !passed => (false, 0.1),
            Quirk::Blowups => (passed, if rng.fraction() < 0.05 { 4.8 } else { 0.8 }),
            _ => (passed, 1.0),
        };
        (passed, (task.mean(given) * factor * (self.sigma * noise).exp()).round())
    }
}

/// A task's pass rate, so widely spread that many tasks sit at the floor or the ceiling, as in real suites.
fn rate(mean_log_odds: f64, ease: f64) -> f64 {
    1.0 / (1.0 + (-mean_log_odds - 2.5 * ease).exp())
}
