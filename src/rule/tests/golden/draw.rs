//! Draws a study from a seed. Its lock is written as the release stored it, so no default of today's can reach it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::files::Digest;
use crate::base::rng::Rng;
use crate::format::log::{Flag, Outcome, Run};
use crate::format::study::Lock;
use crate::format::transcript::Outage;
use crate::format::trial::Block;
use crate::rule::decision::{attempt_level, rule2};
use crate::rule::tests::blank_run;

/// Tasks, trials, and the most looks under rule 1 and under rule 2.
const SIZES: [(usize, u32, [u32; 2]); 9] = [
    (5, 1, [1, 20]),
    (8, 1, [1, 20]),
    (4, 5, [5, 20]),
    (10, 3, [3, 20]),
    (12, 2, [1, 1]),
    (12, 4, [4, 20]),
    (20, 2, [2, 4]),
    (8, 6, [3, 3]),
    (26, 1, [1, 20]),
];

/// A metric, its direction, its minimum, and the blocks that count.
const PRIMARIES: [[&str; 4]; 7] = [
    ["pass", "increase", "15 points", "all"],
    ["pass", "increase", "40 points", "all"],
    ["lines_added", "decrease", "10%", "passed"],
    ["lines_added", "decrease", "25%", "all"],
    ["turns", "decrease", "4", "passed"],
    ["coverage", "increase", "20%", "all"],
    ["score", "increase", "10 points", "all"],
];

/// What befalls a study's runs, beside their own noise.
#[derive(Clone, Copy, PartialEq)]
enum Hazard {
    None,
    VoidsOfOn,
    VoidsEverywhere,
    SeldomLoaded,
    Blowups,
    MissingValues,
    Copies,
    Unfinished,
    Leak,
}

/// The truth about one arm on one model.
struct Arm {
    /// From 0, for no help, to nearly 1.
    gain: f64,
    pass_rate: f64,
}

pub fn study(version: u32, seed: u64) -> (Lock, Vec<Run>) {
    let rng = &mut Rng::new(seed, &["golden", &version.to_string()]);
    let lock = lock(version, rng);
    let runs = runs(&lock, rng);
    (lock, runs)
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.below(options.len())]
}

fn lock(version: u32, rng: &mut Rng) -> Lock {
    let (tasks, trials, looks) = pick(rng, &SIZES);
    let looks = looks[version as usize - 1];
    let attempt = pick(rng, &[1, 1, 1, 2]);
    let mut primaries = vec![pick(rng, &PRIMARIES)];
    let second = pick(rng, &PRIMARIES);
    if rng.below(4) == 0 && second[0] != primaries[0][0] {
        primaries.push(second);
    }
    let primary = |[metric, direction, minimum, among]: &[&str; 4]| {
        json!({
            "metric": metric, "direction": direction, "minimum_effect": minimum, "among": among,
        })
    };
    let mut arms =
        vec![("off", "off"), ("matched", "placebo"), ("shuffled", "placebo"), ("on", "on")];
    match rng.below(8) {
        0 | 1 => arms.push(("previous", "previous")),
        2 => arms.push(("rival", "comparison")),
        _ => {}
    }
    let arm = |(name, role)| json!({"name": name, "role": role, "origin": "skill"});
    let digest = Digest::of("");
    let task = |task| json!({"name": format!("{task:03}"), "digest": digest});
    let mut lock = json!({
        "version": version, "study": "study", "preregistration": digest, "attempt": attempt,
        "terms": {
            "version": version, "claim": "It helps.", "skill": {"path": "s"}, "delivery": "skill", "mechanism": [],
            "tasks": "t", "trials": trials, "seed": rng.below(1000), "timeout_s": 600, "budget_usd": null,
            "agent": {"kind": "claude-code", "models": pick(rng, &[&["a"][..], &["a"], &["a"], &["a", "b"]])},
            "rule": {
                "primary": Vec::from_iter(primaries.iter().map(primary)), "secondary": [], "alpha": 0.05, "looks": looks,
                "accuracy_margin": pick(rng, &["10 points", "10 points", "25 points"]),
                "unit": pick(rng, &["block", "block", "block", "task"]),
            },
        },
        "skill": {"name": "s", "identity": digest},
        "arms": Vec::from_iter(arms.into_iter().map(arm)),
        "suite": {"path": "t", "tasks": Value::from_iter((0..tasks).map(task))},
        "generators": {"sugarpill": "0", "rng": "chacha8", "placebo": version, "lint": version, "schedule": 1},
    });
    if version == 2 {
        lock["schedule"] =
            json!(rule2::schedule(looks, tasks, trials, attempt_level(0.05, attempt)));
        if rng.below(2) == 0 {
            lock["previous_margins"] = json!({"a": {"pass": 0.3, "lines_added": 0.15}});
        }
    }
    Lock::parse(lock.to_string().as_bytes()).unwrap()
}

fn runs(lock: &Lock, rng: &mut Rng) -> Vec<Run> {
    let hazards = [
        Hazard::VoidsOfOn,
        Hazard::VoidsEverywhere,
        Hazard::SeldomLoaded,
        Hazard::Blowups,
        Hazard::MissingValues,
        Hazard::Copies,
    ];
    let hazard = match rng.below(40) {
        0 => Hazard::Leak,
        1 => Hazard::Unfinished,
        2..16 => Hazard::None,
        16..26 if lock.terms.rule.primary[0].metric == "lines_added" => Hazard::Blowups,
        _ => pick(rng, &hazards),
    };
    let claims_passes = lock.terms.rule.primary.iter().any(|primary| primary.metric == "pass");
    let pass_rate = if claims_passes {
        pick(rng, &[0.1, 0.1, 0.4, 0.95])
    } else {
        pick(rng, &[1.0, 1.0, 0.85])
    };
    let skill_gain = pick(rng, &[-0.3, 0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.9]);
    let blank = blank_run();
    let mut runs = Vec::new();
    for model in &lock.terms.agent.models {
        for name in lock.arms.iter().map(|arm| arm.name.as_str()) {
            let gain = match name {
                "off" => 0.0,
                "on" => skill_gain * pick(rng, &[1.0, 1.0, 0.8]),
                "previous" => pick(rng, &[0.0, skill_gain, 0.9]),
                _ => skill_gain * pick(rng, &[0.0, 0.0, 0.0, 0.0, 0.3, 1.0]),
            };
            let loss = if name == "on" { pick(rng, &[0.0, 0.0, 0.0, 0.0, 0.2]) } else { 0.0 };
            let arm =
                Arm { gain, pass_rate: pass_rate + gain.max(-0.1) * (1.0 - pass_rate) - loss };
            for (index, task) in lock.suite.tasks.iter().enumerate() {
                let first_trial = rng.next_u64();
                for trial in 1..=lock.terms.trials {
                    let luck = if hazard == Hazard::Copies { first_trial } else { rng.next_u64() };
                    let run = Run {
                        block: Block { model: model.clone(), task: task.name.clone(), trial },
                        arm: name.to_owned(),
                        ..arm.run(&blank, index, luck)
                    };
                    hazard.strike(run, rng, &mut runs);
                }
            }
        }
    }
    runs
}

impl Arm {
    /// A run on the task with this index. The same `luck` gives the same run.
    fn run(&self, blank: &Run, task: usize, luck: u64) -> Run {
        let rng = &mut Rng::new(luck, &[]);
        let size = 20.0 + 7.0 * (task % 5) as f64;
        let pass = rng.fraction() < self.pass_rate;
        let mut noisy = |factor: f64| (size * factor * (0.6 + 0.8 * rng.fraction())).round();
        let metrics = [
            ("lines_added", noisy(1.0 - 0.6 * self.gain)),
            ("turns", noisy(1.0 - 0.5 * self.gain)),
            ("coverage", noisy(1.0 + self.gain)),
            ("score", noisy(1.0 + self.gain) / 128.0),
        ];
        Run {
            outcome: Outcome::Graded { pass, checks: BTreeMap::new() },
            metrics: metrics.map(|(name, value)| (name.to_owned(), Some(value))).into(),
            reply: Digest::of(luck.to_le_bytes()),
            ..blank.clone()
        }
    }
}

impl Hazard {
    /// Adds a run's attempts to `runs`.
    fn strike(self, mut run: Run, rng: &mut Rng, runs: &mut Vec<Run>) {
        let chance = rng.fraction();
        let is_on = run.arm == "on";
        let is_placebo = ["matched", "shuffled"].contains(&run.arm.as_str());
        let void = Outcome::Void { pass: (), cause: Outage::Infrastructure, detail: String::new() };
        match self {
            Self::VoidsOfOn if is_on && chance < 0.3 => {
                runs.push(Run { outcome: void, ..run.clone() })
            }
            Self::VoidsEverywhere if chance < 0.1 => {
                runs.push(Run { outcome: void, ..run.clone() })
            }
            Self::SeldomLoaded if chance < if is_placebo { 0.6 } else { 0.05 } => {
                run.metrics.insert("activated".into(), Some(0.0));
            }
            Self::Blowups if chance < if is_on { 0.04 } else { 0.01 } => {
                run.metrics.insert("lines_added".into(), Some(130.0));
            }
            Self::MissingValues if chance < 0.03 => run.metrics.clear(),
            Self::Unfinished if run.block.trial > 1 && chance < 0.1 => return,
            Self::Leak if chance < 0.02 => run.flags.push(Flag::HoldoutText),
            _ => {}
        }
        runs.push(run);
    }
}
