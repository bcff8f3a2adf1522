//! The order of a study's runs, which follows from the lock alone.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::str::FromStr;

use rand::TryRng;
use rand::rngs::SysRng;

use crate::base::rng::Rng;
use crate::error::{self, Error};
use crate::format::log::{Logs, Run};
use crate::format::study::looks::{block_order, texts_of_block};
use crate::format::study::{Lock, Terms};
use crate::format::trial::Block;
use crate::format::versions::Seeds;

pub const VERSION: u32 = 1;

/// A block, with its arms in the order that they run.
#[derive(Clone, Debug, PartialEq)]
pub struct Planned {
    pub block: Block,
    /// The index of its model in the lock.
    pub model: usize,
    /// How many of that model's blocks run before it.
    pub place: usize,
    /// Indices into the lock's arms, with one of its texts.
    pub arms: Vec<usize>,
    /// The text that takes the place of `off` once that is closed.
    pub second_text: Option<usize>,
}

/// Every block, one trial round after another, so that a look never waits for a later round.
pub fn blocks(lock: &Lock) -> Vec<Planned> {
    let tasks: Vec<&str> = lock.suite.tasks.iter().map(|task| task.name.as_str()).collect();
    let texts = lock.texts();
    // The first text stands for whichever a block is dealt.
    let seats: Vec<usize> =
        (0..lock.arms.len()).filter(|arm| !texts.iter().skip(1).any(|text| text == arm)).collect();
    let Terms { seed, agent, trials, .. } = &lock.terms;
    let mut blocks = plan(*seed, &agent.models, &tasks, *trials, seats.len());
    for planned in &mut blocks {
        let dealt = (!texts.is_empty())
            .then(|| texts_of_block(planned.place, texts.len()).map(|text| texts[text]));
        for arm in &mut planned.arms {
            *arm = match dealt {
                Some([first, _]) if seats[*arm] == texts[0] => first,
                _ => seats[*arm],
            };
        }
        planned.second_text = dealt.map(|[_, second]| second);
    }
    blocks
}

fn plan(seed: u64, models: &[String], tasks: &[&str], trials: u32, arms: usize) -> Vec<Planned> {
    let mut orders: Vec<_> = models
        .iter()
        .map(|model| arm_orders(Rng::new(seed, &["arm order", model]), arms))
        .collect();
    let mut planned = Vec::new();
    for (place, (task, trial)) in block_order(seed, tasks, trials).into_iter().enumerate() {
        for (model, (name, orders)) in models.iter().zip(&mut orders).enumerate() {
            let block = Block { model: name.clone(), task: task.to_owned(), trial };
            let arms = orders.next().unwrap_or_default();
            planned.push(Planned { block, model, place, arms, second_text: None });
        }
    }
    planned
}

/// A sampling seed that nobody could know in advance, so that nobody can rehearse a study's luck.
pub fn fresh_seed() -> error::Result<u64> {
    let drawn = SysRng.try_next_u64();
    Ok(drawn.map_err(|cause| Error::new(format!("cannot draw a random seed: {cause}")))? >> 33)
}

/// A sampling seed that follows from the study's. Both kinds fit in 31 bits, which every model API takes.
pub fn block_seed(seed: u64, block: &Block) -> u64 {
    Rng::new(seed, &["block", &block.model, &block.task, &block.trial.to_string()]).next_u64() >> 33
}

/// Tells whether a run has its block's seed: the one that was journalled, or else the lock's.
pub fn seed_check<'a>(lock: &'a Lock, logs: &'a Logs) -> impl Fn(&Run) -> bool + use<'a> {
    let drawn: HashSet<_> = logs.journal.seeds().collect();
    let used: HashMap<_, _> = logs.runs.iter().map(|run| (&run.block, run.seed)).collect();
    move |run| match lock.version.seeds {
        Seeds::FromClaim => {
            lock.generators.schedule != VERSION
                || run.seed == block_seed(lock.terms.seed, &run.block)
        }
        Seeds::Journalled => {
            drawn.contains(&(&run.block, run.seed)) && used.get(&run.block) == Some(&run.seed)
        }
    }
}

/// The rows of one random Latin square after another: every arm takes every place equally often,
/// so none is favoured by a cache that another has warmed.
fn arm_orders(mut rng: Rng, arms: usize) -> impl Iterator<Item = Vec<usize>> {
    std::iter::repeat_with(move || {
        let [labels, rows, columns] = [(); 3].map(|()| {
            let mut order: Vec<usize> = (0..arms).collect();
            rng.shuffle(&mut order);
            order
        });
        let row =
            |row: &usize| columns.iter().map(|column| labels[(row + column) % arms]).collect();
        rows.iter().map(row).collect::<Vec<Vec<usize>>>()
    })
    .flatten()
}

/// One of `count` disjoint shares of a study's blocks, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (1..=count).map(move |index| Self { index, count })
    }

    pub fn index(self) -> usize {
        self.index
    }

    pub fn count(self) -> usize {
        self.count
    }

    /// This shard's share of a study's [`blocks`]. They are dealt in turn, so each batch is shared out evenly.
    pub fn share<T>(self, blocks: &[T]) -> impl Iterator<Item = &T> {
        blocks.iter().skip(self.index - 1).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("write I/N with I from 1 to N, as in `2/8`".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_arm_takes_every_place_equally_often_for_each_model() {
        let models = ["a".to_owned(), "b".to_owned()];
        for (seed, arms) in (0..20).zip((2..7).cycle()) {
            let planned = plan(seed, &models, &["x", "y", "z"], arms as u32, arms);
            for (model, place, arm) in models
                .iter()
                .flat_map(|model| (0..arms * arms).map(move |n| (model, n / arms, n % arms)))
            {
                let there = planned
                    .iter()
                    .filter(|block| block.block.model == *model && block.arms[place] == arm);
                assert_eq!(there.count(), 3);
            }
        }
    }

    #[test]
    fn the_schedule_of_version_one_never_changes() {
        let planned = plan(1, &["m".to_owned()], &["x", "y"], 2, 3);
        let shown = planned
            .iter()
            .map(|one| format!("{} {:?} {}", one.block.task, one.arms, block_seed(1, &one.block)));
        assert_eq!(
            shown.collect::<Vec<_>>(),
            [
                "x [0, 1, 2] 761858249",
                "y [2, 0, 1] 1557221560",
                "y [1, 2, 0] 1678785374",
                "x [0, 1, 2] 508778603"
            ]
        );
    }

    #[test]
    fn each_block_belongs_to_exactly_one_shard() {
        let blocks = Vec::from_iter(0..30);
        for count in 1..40 {
            let mut dealt =
                Vec::from_iter(Shard::all(count).flat_map(|shard| shard.share(&blocks)).copied());
            dealt.sort_unstable();
            assert_eq!(dealt, blocks);
        }
    }

    #[test]
    fn shards_are_counted_from_one() {
        assert!("0/4".parse::<Shard>().is_err() && "5/4".parse::<Shard>().is_err());
        assert_eq!("4/4".parse::<Shard>().unwrap().to_string(), "4/4");
    }
}
