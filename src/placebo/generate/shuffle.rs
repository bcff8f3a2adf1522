//! Shuffles a draft's words, and breaks up any phrase of the skill that chance puts together again.

use std::collections::BTreeSet;
use std::ops::Range;

use super::draft::{Draft, Kind};
use crate::placebo::words;

/// What is done to a leak, each for so many rounds before the next is tried.
const REMEDIES: [(Remedy, usize); 3] =
    [(Remedy::Swap, 30), (Remedy::MaskSome, 15), (Remedy::MaskAll, 5)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Remedy {
    /// One of its content words changes places with a random word.
    Swap,
    /// An eighth of its content words are masked.
    MaskSome,
    MaskAll,
}

/// The slots that hold the skill's words: those of scripts without spaces, then those with.
fn pools(draft: &Draft) -> [Vec<usize>; 2] {
    [false, true].map(|has_spaces| {
        let belongs =
            |kind| matches!(kind, Kind::Own(language) if language.has_spaces() == has_spaces);
        (0..draft.slots.len()).filter(|index| belongs(draft.slots[*index].kind)).collect()
    })
}

pub fn own_words(draft: &Draft) -> usize {
    pools(draft).iter().flatten().map(|index| draft.slots[*index].words).sum()
}

pub fn deal(draft: &mut Draft) {
    for pool in pools(draft) {
        for last in (1..pool.len()).rev() {
            let other = draft.rng.below(last + 1);
            draft.slots.swap(pool[last], pool[other]);
        }
    }
}

/// Changes slots until `leaks` finds nothing in the text, and says whether any was changed.
pub fn repair(draft: &mut Draft, leaks: impl Fn(&str) -> Vec<Range<usize>>) -> bool {
    let remedies =
        REMEDIES.into_iter().flat_map(|(remedy, rounds)| std::iter::repeat_n(remedy, rounds));
    for (round, remedy) in remedies.enumerate() {
        let mut end = 0;
        let advance = |length: usize| {
            end += length;
            end
        };
        let ends: Vec<usize> =
            draft.slots.iter().map(|slot| slot.text.len()).map(advance).collect();
        let (pools, mut changed) = (pools(draft), BTreeSet::new());
        for span in leaks(&draft.text()) {
            let first = ends.partition_point(|end| *end <= span.start);
            let inside = first..(ends.partition_point(|end| *end < span.end) + 1).min(ends.len());
            if changed.range(inside.start..inside.end.max(inside.start)).next().is_none() {
                changed.extend(break_up(draft, inside, &pools, remedy));
            }
        }
        if changed.is_empty() {
            return round > 0;
        }
    }
    true
}

/// Applies a remedy to the slots of one leak, and returns those that it changed.
fn break_up(
    draft: &mut Draft,
    leak: Range<usize>,
    pools: &[Vec<usize>; 2],
    remedy: Remedy,
) -> Vec<usize> {
    let open: Vec<usize> = leak
        .filter(|index| !matches!(draft.slots[*index].kind, Kind::Fixed | Kind::Marks))
        .collect();
    let mut own: Vec<usize> =
        open.iter().copied().filter(|index| !draft.slots[*index].is_filler()).collect();
    // A leak within one word would only move with it.
    if remedy == Remedy::MaskAll || own.is_empty() || open.len() == 1 {
        open.iter().for_each(|index| draft.mask(*index));
        return open;
    }
    draft.rng.shuffle(&mut own);
    let has_content =
        |index: &usize| words::of(&draft.slots[*index].text).iter().any(|term| term.is_content);
    if own.iter().any(has_content) {
        own.retain(has_content);
    }
    if remedy == Remedy::MaskSome {
        own.truncate(own.len().div_ceil(8));
        own.iter().for_each(|index| draft.mask(*index));
        return own;
    }
    let chosen = own[0];
    let pool = &pools[usize::from(pools[1].binary_search(&chosen).is_ok())];
    let other = pool[draft.rng.below(pool.len())];
    draft.slots.swap(chosen, other);
    vec![chosen]
}
