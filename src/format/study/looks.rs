//! The order of a study's blocks, and the looks that its rule takes at them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::rng::Rng;

/// The placebo texts of a full study.
pub const TEXTS: usize = 8;

/// A point at which the rule may stop a study.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look {
    /// It covers this many of each model's first blocks.
    pub blocks: usize,
    /// The two-sided level of its tests.
    pub level: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// The level of the attempt, which the looks share.
    pub level: f64,
    /// The boundary at the last look, in standard errors. Rule 1 has none, and gives 0.
    pub c: f64,
    /// In order. The last one covers every block.
    pub looks: Vec<Look>,
}

impl Schedule {
    /// Whether the rule can be applied with it to a study of so many blocks a model.
    pub fn is_sound(&self, blocks: usize) -> bool {
        self.looks.first().is_some_and(|first| first.blocks > 0)
            && self.looks.last().is_some_and(|last| last.blocks == blocks)
            && self.looks.is_sorted_by(|a, b| a.blocks < b.blocks)
            && self.looks.iter().all(|look| (0.0..=1.0).contains(&look.level))
    }
}

/// How far an update may fall behind `previous`, on the scale of the test, by model and then by metric.
pub type PreviousMargins = BTreeMap<String, BTreeMap<String, f64>>;

/// The task and the trial of each block of a model: one round after another, each in a seeded order.
pub fn block_order<T: Copy>(seed: u64, tasks: &[T], trials: u32) -> Vec<(T, u32)> {
    let (mut rng, mut tasks) = (Rng::new(seed, &["task order"]), tasks.to_vec());
    let mut order = Vec::new();
    for trial in 1..=trials {
        rng.shuffle(&mut tasks);
        order.extend(tasks.iter().map(|task| (*task, trial)));
    }
    order
}

/// The text that the block in this place gets, and the one that it gets in place of a closed `off`.
pub fn texts_of_block(place: usize, texts: usize) -> [usize; 2] {
    [place % texts, (place + texts / 2) % texts]
}
