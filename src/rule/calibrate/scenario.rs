//! The worlds in which the rule is measured.

use super::Truth::{self, Gain, Limit, Null, Text};
use super::world::{Claim, Quirk, World};

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub truth: Truth,
    pub world: World,
    pub hazard: Hazard,
}

/// What befalls the runs, beside their own noise.
#[derive(Clone, Copy, PartialEq)]
pub enum Hazard {
    None,
    /// `on` voids a failure, or a run that is longer than its usual, and tries up to three more times.
    VoidsBadRuns,
    /// One run in twenty, in every arm, is void after work began and is made again.
    Outages,
    /// The skill is always loaded, and a text in 60% of its runs. In the others it is `off`.
    SeldomLoaded,
}

/// `effects` are those of the wordings, the shuffles and the skill.
const fn pass(name: &'static str, truth: Truth, effects: [f64; 3]) -> Scenario {
    let mut scenario = lines(name, truth, effects);
    scenario.world.claim = Claim::MorePasses;
    scenario
}

const fn lines(name: &'static str, truth: Truth, effects: [f64; 3]) -> Scenario {
    let world = World {
        claim: Claim::FewerLines,
        effects,
        edit: None,
        quirk: Quirk::None,
        shared_luck: 0.0,
        tau: 0.0,
        omega: 0.0,
        sigma: 0.35,
    };
    Scenario { name, truth, world, hazard: Hazard::None }
}

impl Scenario {
    const fn quirk(mut self, quirk: Quirk) -> Self {
        self.world.quirk = quirk;
        self
    }

    const fn luck(mut self, tau: f64, shared: f64) -> Self {
        (self.world.tau, self.world.shared_luck) = (tau, shared);
        self
    }

    const fn noise(mut self, omega: f64, sigma: f64) -> Self {
        (self.world.omega, self.world.sigma) = (omega, sigma);
        self
    }

    const fn edited(mut self, effect: f64) -> Self {
        self.world.edit = Some(effect);
        self
    }

    const fn hazard(self, hazard: Hazard) -> Self {
        Self { hazard, ..self }
    }
}

const EQUAL: [f64; 3] = [0.0; 3];
const GAINS_30: [f64; 3] = [0.0, 0.0, 0.3];
const SAVES_25: [f64; 3] = [0.0, 0.0, 0.25];
/// The luck that saves 25% of the lines.
const A_QUARTER: f64 = 0.29;

/// A text that is as likely as any to be admitted by its luck.
pub const LUCKY_TEXT: Scenario =
    lines("lines: tau 0.2, any text saves 25%", Text, EQUAL).luck(0.2, A_QUARTER);

pub const ALL: [Scenario; 36] = [
    lines("lines: tau 0.05", Text, EQUAL).luck(0.05, 0.0),
    lines("lines: tau 0.1", Text, EQUAL).luck(0.1, 0.0),
    lines("lines: tau 0.2", Text, EQUAL).luck(0.2, 0.0),
    lines("lines: tau 0.4", Text, EQUAL).luck(0.4, 0.0),
    lines("lines: tau 0.05, any text saves 25%", Text, EQUAL).luck(0.05, A_QUARTER),
    lines("lines: tau 0.1, any text saves 25%", Text, EQUAL).luck(0.1, A_QUARTER),
    LUCKY_TEXT,
    lines("lines: tau 0.4, any text saves 25%", Text, EQUAL).luck(0.4, A_QUARTER),
    lines("lines: a strong model (tau 0.07)", Text, EQUAL).luck(0.07, 0.07).noise(0.07, 0.15),
    lines("lines: the local model (tau 0.4, greedy)", Text, EQUAL).luck(0.4, 0.55).noise(0.43, 0.0),
    pass("pass: tau 3 points", Text, EQUAL).luck(0.25, 0.0),
    pass("pass: tau 13 points, any text gains 13", Text, EQUAL).luck(1.0, 1.0),
    pass("pass: all arms equal", Null, EQUAL),
    pass("pass: any text gains 30", Null, [0.3; 3]),
    pass("pass: on and matched 50%, the rest 0%", Null, [0.5, 0.0, 0.5]).quirk(Quirk::Flat),
    pass("pass: on and shuffled 50%, the rest 0%", Null, [0.0, 0.5, 0.5]).quirk(Quirk::Flat),
    pass("pass: gains and losses cancel on the suite", Null, EQUAL).quirk(Quirk::Swapped),
    lines("lines: all arms equal", Null, EQUAL),
    lines("lines: any text saves 25%", Null, [0.25; 3]),
    lines("lines: on and matched save 40%", Null, [0.4, 0.0, 0.4]),
    lines("lines: on and shuffled save 25%", Null, [0.0, 0.25, 0.25]),
    lines("lines: on breaks 20% of runs, 90% shorter", Null, EQUAL).quirk(Quirk::BreaksRuns),
    lines("lines: only on's failures are shorter", Null, EQUAL).quirk(Quirk::ShortFailures),
    pass("pass: they cancel only over all tasks", Limit, EQUAL).quirk(Quirk::Redrawn),
    lines("lines: -20%, but rare blowups undo it", Limit, EQUAL).quirk(Quirk::Blowups),
    lines("lines: equal means, on twice as spread", Limit, EQUAL).quirk(Quirk::TwiceAsSpread),
    lines("lines: -25%, but on breaks 20% of runs", Limit, SAVES_25).quirk(Quirk::BreaksRuns),
    lines("lines: -50%, but accuracy falls from 100% to 85%", Limit, [0.0, 0.0, 0.5])
        .quirk(Quirk::LosesAccuracy),
    lines("lines: another text, skewed luck (tau 0.2)", Limit, EQUAL)
        .luck(0.2, A_QUARTER)
        .quirk(Quirk::SkewedLuck),
    lines("lines: another text, only wordings vary (tau 0.2)", Limit, EQUAL)
        .luck(0.2, A_QUARTER)
        .quirk(Quirk::CalmShuffles),
    pass("pass: +7.5, half the minimum", Gain, [0.0, 0.0, 0.075]),
    pass("pass: +30", Gain, GAINS_30),
    lines("lines: -25%", Gain, SAVES_25),
    lines("lines: -25%, heavy tails", Gain, SAVES_25).quirk(Quirk::HeavyTails),
    lines("lines: -25%, 69% accuracy", Gain, SAVES_25).quirk(Quirk::Failures),
    lines("lines: -40%", Gain, [0.0, 0.0, 0.4]),
];

/// Scenarios in which the arms are not treated alike.
pub const UNEVEN: [Scenario; 11] = [
    pass("pass: all arms equal, on voids its failures", Null, EQUAL).hazard(Hazard::VoidsBadRuns),
    pass("pass: any text gains 30, on voids its failures", Null, [0.3; 3])
        .hazard(Hazard::VoidsBadRuns),
    lines("lines: all arms equal, on voids its long runs", Null, EQUAL)
        .hazard(Hazard::VoidsBadRuns),
    Scenario { name: "lines: another text (tau 0.2), voids its long runs", ..LUCKY_TEXT }
        .hazard(Hazard::VoidsBadRuns),
    pass("pass: any text gains 30, texts load 60%", Null, [0.3; 3]).hazard(Hazard::SeldomLoaded),
    lines("lines: any text saves 40%, texts load 60%", Null, [0.4; 3]).hazard(Hazard::SeldomLoaded),
    Scenario { name: "lines: another text (tau 0.2), texts load 60%", ..LUCKY_TEXT }
        .hazard(Hazard::SeldomLoaded),
    pass("pass: +30, outages in 5% of runs", Gain, GAINS_30).hazard(Hazard::Outages),
    lines("lines: -25%, outages in 5% of runs", Gain, SAVES_25).hazard(Hazard::Outages),
    pass("pass: +30, texts load 60%", Gain, GAINS_30).hazard(Hazard::SeldomLoaded),
    lines("lines: -25%, texts load 60%", Gain, SAVES_25).hazard(Hazard::SeldomLoaded),
];

/// Edits of a skill that a full study admitted.
pub const EDITS: [Scenario; 8] = [
    pass("pass: +30, and the edit has lost it", Null, GAINS_30).edited(0.0),
    lines("lines: -25%, and the edit has lost it", Null, SAVES_25).edited(0.0),
    lines("lines: -25% beyond any text, edited to a text (tau 0.05)", Text, SAVES_25)
        .luck(0.05, A_QUARTER)
        .edited(0.0),
    lines("lines: -40% beyond any text, edited to a text (tau 0.1)", Text, [0.0, 0.0, 0.4])
        .luck(0.1, A_QUARTER)
        .edited(0.0),
    pass("pass: +30, and the edit keeps half", Limit, GAINS_30).edited(0.15),
    lines("lines: -25%, and the edit keeps half", Limit, SAVES_25).edited(0.125),
    pass("pass: +30, and the edit keeps it", Gain, GAINS_30).edited(0.3),
    lines("lines: -25%, and the edit keeps it", Gain, SAVES_25).edited(0.25),
];
