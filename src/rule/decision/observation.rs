//! Graded runs, from a study or from elsewhere, sorted by model, arm and block.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::pool::Pool;
use crate::error::{Error, Result};
use crate::format::log::{Outcome, Run};
use crate::format::trial::{Block, PLACEBO, Role, metric};

#[derive(Clone, Debug)]
pub struct Arm {
    pub name: String,
    pub role: Role,
}

/// One graded run. It is only a reference, since there may be a million.
pub type Observation<'a> = &'a dyn Graded;

/// What the rule reads of a graded run, whether a study logged it or it comes from elsewhere.
pub trait Graded {
    fn block(&self) -> Block<&str>;
    fn arm(&self) -> &str;
    fn is_pass(&self) -> bool;
    /// A metric other than `pass`.
    fn measurement(&self, name: &str) -> Option<f64>;
    fn checks(&self) -> Option<&BTreeMap<String, bool>>;
    /// The run in a study's logs. Results from elsewhere have none.
    fn logged(&self) -> Option<&Run>;

    fn value(&self, name: &str) -> Option<f64> {
        if name == metric::PASS { Some(f64::from(self.is_pass())) } else { self.measurement(name) }
    }

    /// Names the run in an error.
    fn name(&self) -> String {
        let Block { task, trial, .. } = self.block();
        match self.logged() {
            Some(run) => format!("the run `{}`", run.id),
            None => format!("trial {trial} of the task `{task}` in the arm `{}`", self.arm()),
        }
    }
}

/// A logged run as an observation, if it is graded.
pub fn observed(run: &Run) -> Option<Observation<'_>> {
    run.passed().map(|_| run as Observation)
}

impl Graded for Run {
    fn block(&self) -> Block<&str> {
        self.block.borrowed()
    }

    fn arm(&self) -> &str {
        &self.arm
    }

    fn is_pass(&self) -> bool {
        self.passed() == Some(true)
    }

    fn measurement(&self, name: &str) -> Option<f64> {
        *self.metrics.get(name)?
    }

    fn checks(&self) -> Option<&BTreeMap<String, bool>> {
        let Outcome::Graded { checks, .. } = &self.outcome else { return None };
        Some(checks)
    }

    fn logged(&self) -> Option<&Run> {
        Some(self)
    }
}

/// A block of one model. Tasks are numbered in the order of their names' bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// Every run has two slots, so this is as narrow as the limit on runs allows.
    task: u32,
    pub trial: u32,
    /// How many of the model's blocks run before it. Results from elsewhere have no order, and give 0.
    pub place: usize,
}

impl Slot {
    pub fn new(task: usize, trial: u32, place: usize) -> Self {
        Self { task: task as u32, trial, place }
    }

    pub fn task(self) -> usize {
        self.task as usize
    }

    /// The slots of blocks that run in this order, sorted by task and trial.
    pub fn sorted(order: impl IntoIterator<Item = (usize, u32)>) -> Vec<Self> {
        let slots =
            order.into_iter().zip(0..).map(|((task, trial), place)| Self::new(task, trial, place));
        let mut slots: Vec<Self> = slots.collect();
        slots.sort_unstable();
        slots
    }
}

/// The runs of one arm of one model, in the order of their slots.
pub type ArmRuns<'a> = Vec<(Slot, Observation<'a>)>;

pub struct Observations<'a> {
    pub models: Vec<&'a str>,
    pub arms: Vec<Arm>,
    pub pool: Option<Pool>,
    pub tasks: Vec<&'a str>,
    /// The blocks of one model, once the runs are in order.
    pub slots: Vec<Slot>,
    /// By model, then by arm.
    pub runs: Vec<Vec<ArmRuns<'a>>>,
}

impl<'a> Observations<'a> {
    pub fn sort(
        models: Vec<&'a str>,
        arms: Vec<Arm>,
        mut tasks: Vec<&'a str>,
        observations: impl IntoIterator<Item = Observation<'a>>,
    ) -> Result<Self> {
        tasks.sort_unstable();
        tasks.dedup();
        let model_numbers = numbered(models.iter().copied());
        let task_numbers = numbered(tasks.iter().copied());
        let arm_numbers = numbered(arms.iter().map(|arm| arm.name.as_str()));
        let mut runs = vec![vec![ArmRuns::new(); arms.len()]; models.len()];
        for seen in observations {
            let block = seen.block();
            let (Some(&model), Some(&task), Some(&arm)) = (
                model_numbers.get(block.model),
                task_numbers.get(block.task),
                arm_numbers.get(seen.arm()),
            ) else {
                return Err(Error::new(format!("{} is not part of the study", seen.name()))
                    .help("`sugarpill verify` lists every fault in the logs"));
            };
            runs[model][arm].push((Slot::new(task, block.trial, 0), seen));
        }
        for arm in runs.iter_mut().flatten() {
            arm.sort_unstable_by_key(|(slot, _)| *slot);
            if let Some(twins) = arm.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(Error::new(format!("{} is repeated", twins[1].1.name()))
                    .help("each task, arm and trial of a model counts once"));
            }
        }
        Ok(Self { models, arms, pool: None, tasks, slots: Vec::new(), runs })
    }

    /// Makes one arm `placebo` of the arms with these indices, which are in order.
    pub fn pool(&mut self, texts: &[usize], is_dealt: bool) {
        let Some((&first, others)) = texts.split_first() else { return };
        let names = texts.iter().map(|text| self.arms[*text].name.clone()).collect();
        self.pool = Some(Pool { arm: first, texts: names, is_dealt });
        self.arms[first].name = PLACEBO.to_owned();
        for &text in others.iter().rev() {
            self.arms.remove(text);
            for arms in &mut self.runs {
                let runs = arms.remove(text);
                arms[first].extend(runs);
            }
        }
        for arms in &mut self.runs {
            arms[first].sort_unstable_by_key(|(slot, seen)| (*slot, seen.arm()));
        }
    }

    /// The index of the arm that a run names, which for a text is that of `placebo`.
    pub fn arm(&self, name: &str) -> Option<usize> {
        let pool = self.pool.as_ref().filter(|pool| pool.texts.iter().any(|text| text == name));
        pool.map(|pool| pool.arm).or_else(|| self.arms.iter().position(|arm| arm.name == name))
    }

    /// The name and the runs of each text of the pool.
    pub fn texts(&self, model: usize) -> impl Iterator<Item = (&str, ArmRuns<'a>)> {
        self.pool.iter().flat_map(move |pool| {
            pool.texts.iter().map(move |text| {
                let runs = self.runs[model][pool.arm].iter().filter(|(_, seen)| seen.arm() == text);
                (text.as_str(), runs.copied().collect())
            })
        })
    }

    /// Whether a run of the arm `name` is due in a block, where a model's arms have so many blocks.
    pub fn is_due(&self, name: &str, slot: Slot, due: &[usize]) -> bool {
        let is_dealt = |pool: &Pool| {
            let text = pool.texts.iter().position(|text| text == name);
            let off = self.arms.iter().position(|arm| arm.role == Role::Off);
            text.zip(off).is_none_or(|(text, off)| pool.deals(text, slot.place, due[off]))
        };
        self.arm(name).is_some_and(|arm| slot.place < due[arm])
            && self.pool.as_ref().is_none_or(is_dealt)
    }

    /// Gives each run its place in the order of a model's blocks.
    pub fn put_in_order(&mut self, order: &[(&str, u32)]) {
        let numbers = numbered(self.tasks.iter().copied());
        self.slots = Slot::sorted(order.iter().map(|(task, trial)| (numbers[task], *trial)));
        for (slot, _) in self.runs.iter_mut().flatten().flatten() {
            slot.place =
                find(&self.slots, slot.task(), slot.trial).map_or(usize::MAX, |found| found.place);
        }
    }

    /// A block's slot, once the runs are in order.
    pub fn slot(&self, block: &Block) -> Option<Slot> {
        find(&self.slots, self.tasks.binary_search(&block.task.as_str()).ok()?, block.trial)
    }

    /// Keeps the runs that are due, where each model and arm has so many blocks.
    pub fn keep(&mut self, due: &[Vec<usize>]) {
        let mut runs = std::mem::take(&mut self.runs);
        for (arms, due) in runs.iter_mut().zip(due) {
            for runs in arms {
                runs.retain(|(slot, seen)| self.is_due(seen.arm(), *slot, due));
            }
        }
        self.runs = runs;
    }

    pub fn all(&self) -> impl Iterator<Item = Observation<'a>> {
        self.runs.iter().flatten().flatten().map(|(_, seen)| *seen)
    }

    /// The runs of a model's deciding arms, arm by arm.
    pub fn deciding(&self, model: usize) -> impl Iterator<Item = (&Arm, &ArmRuns<'a>)> {
        self.arms.iter().zip(&self.runs[model]).filter(|(arm, _)| arm.role.decides())
    }
}

fn find(slots: &[Slot], task: usize, trial: u32) -> Option<Slot> {
    let index = slots.binary_search_by_key(&(task, trial), |slot| (slot.task(), slot.trial));
    index.ok().map(|index| slots[index])
}

fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> FxHashMap<&'a str, usize> {
    names.zip(0..).collect()
}
