//! The control `placebo`, which pools the runs of several texts.

use std::borrow::Cow;

use super::observation::Slot;
use super::sample::{ModelSample, Sample, Series};
use crate::format::study::looks::texts_of_block;
use crate::format::trial::Role;

/// The fewest texts whose spread says anything of the luck of one more.
pub const FEWEST_TEXTS: usize = 5;

#[derive(Clone, Debug)]
pub struct Pool {
    /// The index of `placebo` among the arms.
    pub arm: usize,
    /// The arms that the runs of its texts name.
    pub texts: Vec<String>,
    /// Whether the texts are dealt over the blocks. In results from elsewhere, a block may have any.
    pub is_dealt: bool,
}

impl Pool {
    /// Whether a block gets a text, where `off` runs in the first `off_blocks` blocks.
    pub fn deals(&self, text: usize, place: usize, off_blocks: usize) -> bool {
        let [first, second] = texts_of_block(place, self.texts.len());
        !self.is_dealt || text == first || (text == second && place >= off_blocks)
    }
}

impl Sample {
    pub fn is_pool(&self, arm: usize) -> bool {
        self.pool.as_ref().is_some_and(|pool| pool.arm == arm)
    }

    /// The runs of one model, where each arm has so many blocks.
    pub fn runs_in(&self, blocks: &[usize]) -> usize {
        let off_blocks = blocks[self.arm(Role::Off)];
        let second_texts =
            self.pool.as_ref().map(|pool| blocks[pool.arm].saturating_sub(off_blocks));
        blocks.iter().sum::<usize>() + second_texts.unwrap_or(0)
    }

    /// The sample with only those runs of the texts that are due, and with `placebo` made of them.
    pub fn dealt(&self, due: &[Vec<usize>]) -> Cow<'_, Self> {
        let Some(pool) = &self.pool else { return Cow::Borrowed(self) };
        let off = self.arm(Role::Off);
        let deal = |(model, due): (&ModelSample, &Vec<usize>)| {
            let due_runs = |(text, runs): (usize, &Series)| {
                runs.only(|slot| {
                    slot.place < due[pool.arm] && pool.deals(text, slot.place, due[off])
                })
            };
            let texts: Vec<Series> = model.texts.iter().enumerate().map(due_runs).collect();
            let mut series = model.series.clone();
            if let Some(placebo) = &mut series[pool.arm] {
                *placebo = Series::pooled(&texts);
                placebo.first_pending =
                    pool.is_dealt.then(|| first_pending(&placebo.slots, due[pool.arm], due[off]));
            }
            ModelSample {
                slots: model.slots.clone(),
                series,
                texts,
                repeats: model.repeats.clone(),
                previous_margins: model.previous_margins.clone(),
            }
        };
        Cow::Owned(Self {
            arms: self.arms.clone(),
            pool: self.pool.clone(),
            tasks: self.tasks,
            models: self.models.iter().zip(due).map(deal).collect(),
        })
    }
}

/// The place of the first of so many blocks that lacks a text, or else their number.
fn first_pending(runs: &[Slot], blocks: usize, off_blocks: usize) -> usize {
    let mut made = vec![0; blocks];
    runs.iter().for_each(|slot| made[slot.place] += 1);
    (0..blocks).find(|&place| made[place] < 1 + usize::from(place >= off_blocks)).unwrap_or(blocks)
}

impl Series {
    /// The runs of all these texts as those of one arm.
    pub fn pooled(texts: &[Self]) -> Self {
        let mut runs: Vec<(Slot, &Self, usize)> = Vec::new();
        for text in texts {
            runs.extend(text.slots.iter().enumerate().map(|(run, slot)| (*slot, text, run)));
        }
        runs.sort_by_key(|(slot, ..)| *slot);
        let column =
            |index: usize| runs.iter().map(|(_, text, run)| text.columns[index][*run]).collect();
        let mut unloaded: Vec<Slot> =
            texts.iter().flat_map(|text| &text.unloaded).copied().collect();
        unloaded.sort_unstable();
        unloaded.dedup();
        let mut retried: Vec<Slot> = texts.iter().flat_map(|text| &text.retried).copied().collect();
        retried.sort_unstable();
        Self {
            slots: runs.iter().map(|(slot, ..)| *slot).collect(),
            passed: runs.iter().map(|(_, text, run)| text.passed[*run]).collect(),
            columns: (0..texts.first().map_or(0, |text| text.columns.len())).map(column).collect(),
            unloaded,
            retried,
            ..Self::default()
        }
    }
}
