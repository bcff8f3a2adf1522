//! Studies built in memory, where a test needs exact control of every run.

mod golden;
mod planning;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use crate::base::files::Digest;
use crate::format::log::{Outcome, Run};
use crate::format::study::schedule::{self, Planned};
use crate::format::study::{Lock, Preregistration, arms_of};
use crate::format::trial::Role;
use crate::format::versions::Version;

pub const MORE_PASSES: &str =
    "primary: {metric: pass, direction: increase, minimum_effect: 15 points}";
pub const FEWER_LINES: &str =
    "primary: {metric: lines_added, direction: decrease, minimum_effect: 10%}";

pub struct Study {
    pub lock: Lock,
    pub runs: Vec<Run>,
}

/// Which run a test is asked about. Tasks are counted from 0, and trials from 1.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub model: &'a str,
    pub task: usize,
    pub trial: u32,
    pub arm: &'a str,
}

impl Study {
    /// `keys` are lines of the pre-registration, with its `primary`.
    pub fn new(tasks: usize, trials: u32, keys: &str) -> Self {
        Self::of_version(Version::CURRENT.into(), tasks, trials, keys)
    }

    /// For tests of one rule, or of what an older release stored.
    pub fn of_version(version: u32, tasks: usize, trials: u32, keys: &str) -> Self {
        let version = Version::try_from(version).unwrap();
        let agent =
            if keys.contains("\nagent:") { "" } else { "agent: {kind: claude-code, models: [m]}" };
        let claim = format!(
            "version: {version}\nclaim: It helps.\nskill: s\ntasks: t\ntrials: {trials}\n{agent}\n{keys}"
        );
        let terms =
            Preregistration::parse_in(version, Path::new("claim"), claim.as_bytes()).unwrap().terms;
        let is_scheduled = !version.rule.looks_after_rounds();
        let schedule = is_scheduled.then(|| version.rule.schedule(&terms.rule, tasks, trials, 1));
        let digest = Digest::of("");
        let arm = |(name, role): (String, _)| {
            let delivery = (name == "forced").then_some(&name);
            let origin = if role == Role::Placebo { "generated" } else { "skill" };
            json!({"name": name, "role": role, "origin": origin, "delivery": delivery})
        };
        let task = |task| json!({"name": format!("{task:03}"), "digest": digest});
        let lock = json!({
            "version": version, "study": "study", "preregistration": digest, "attempt": 1,
            "terms": terms, "schedule": schedule,
            "skill": {"name": "s", "identity": digest},
            "arms": Vec::from_iter(arms_of(&terms).into_iter().map(arm)),
            "suite": {"path": "t", "tasks": Vec::from_iter((0..tasks).map(task))},
            "generators": {"sugarpill": "0", "rng": "chacha8", "placebo": 1, "lint": 1, "schedule": 1},
        });
        Self { lock: Lock::parse(lock.to_string().as_bytes()).unwrap(), runs: Vec::new() }
    }

    /// Makes every run that could become due, each with a reply of its own.
    pub fn passing(mut self, passes: impl Fn(At) -> bool) -> Self {
        let blank = blank_run();
        let first_look = self.lock.schedule.as_ref().map_or(0, |schedule| schedule.looks[0].blocks);
        let mut blocks = schedule::blocks(&self.lock);
        blocks.sort_by(|a, b| a.block.cmp(&b.block));
        for Planned { block, place, mut arms, second_text, .. } in blocks {
            arms.extend(second_text.filter(|_| place >= first_look));
            arms.sort_unstable();
            for arm in arms.into_iter().map(|arm| &self.lock.arms[arm].name) {
                let id = crate::format::log::run_id(&self.lock, &block, arm, 1);
                let mut run = Run {
                    reply: Digest::of(&id),
                    id,
                    block: block.clone(),
                    arm: arm.clone(),
                    ..blank.clone()
                };
                run.outcome = Outcome::Graded { pass: passes(at(&run)), checks: BTreeMap::new() };
                self.runs.push(run);
            }
        }
        self
    }

    pub fn measuring(self, name: &str, value: impl Fn(At) -> f64) -> Self {
        self.editing(
            |_| true,
            |run| {
                let value = value(at(run));
                run.metrics.insert(name.to_owned(), Some(value));
            },
        )
    }

    pub fn editing(mut self, picks: impl Fn(At) -> bool, edit: impl FnMut(&mut Run)) -> Self {
        self.runs.iter_mut().filter(|run| picks(at(run))).for_each(edit);
        self
    }

    pub fn without(mut self, picks: impl Fn(At) -> bool) -> Self {
        self.runs.retain(|run| !picks(at(run)));
        self
    }
}

/// A graded run that passed, and belongs to no block yet.
fn blank_run() -> Run {
    let digest = Digest::of("");
    let blank = json!({
        "version": 1, "id": "", "study": "study", "lock": digest, "model": "", "task": "", "trial": 1, "arm": "",
        "attempt": 1, "status": "graded", "pass": true, "checks": {}, "metrics": {}, "ending": {"kind": "finished"},
        "reply": digest, "permission_denials": 0, "position": 1, "seed": 1, "agent": {"kind": "claude-code"},
        "sandbox": "landlock", "started_at": "2026-01-01T00:00:00Z", "files": {"changes.patch": digest},
    });
    Run::parse(blank.to_string().as_bytes()).unwrap()
}

pub fn at(run: &Run) -> At<'_> {
    At {
        model: &run.block.model,
        task: run.block.task.parse().unwrap(),
        trial: run.block.trial,
        arm: &run.arm,
    }
}

pub fn only_on(at: At) -> bool {
    at.arm == "on"
}

/// 100 lines in every arm but `on`.
pub fn lines_of_on(lines: f64) -> impl Fn(At) -> f64 {
    move |at| if only_on(at) { lines } else { 100.0 }
}

pub fn is_text(at: At) -> bool {
    at.arm.starts_with("matched") || at.arm.starts_with("shuffled")
}
