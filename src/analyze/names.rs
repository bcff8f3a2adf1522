//! Merges spellings of one name. A stray `Haiku` among many `haiku` would otherwise lose its pair.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::record::Record;
use crate::format::trial::Block;

/// Gives each model and task one spelling, unless the results use two for different runs of one trial.
pub fn unify(records: &mut [Record]) {
    unify_field(records, |block| &mut block.model);
    unify_field(records, |block| &mut block.task);
}

/// A name without its letter case, its full-width forms, or the marks that a typist leaves around it.
pub fn folded(name: &str) -> String {
    let plain = name.nfkc().collect::<String>().to_lowercase();
    plain.trim_matches(|c: char| c.is_whitespace() || ".,*`".contains(c)).to_owned()
}

fn unify_field(records: &mut [Record], field: fn(&mut Block) -> &mut String) {
    let mut uses: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, record) in records.iter_mut().enumerate().filter(|(_, record)| record.is_numbered) {
        uses.entry(field(&mut record.block).clone()).or_default().push(index);
    }
    let mut alike: HashMap<String, Vec<(String, Vec<usize>)>> = HashMap::new();
    for (name, indices) in uses {
        alike.entry(folded(&name)).or_default().push((name, indices));
    }
    for spellings in alike.values().filter(|spellings| spellings.len() > 1) {
        let commonest = spellings.iter().max_by_key(|(name, indices)| (indices.len(), name));
        let Some((usual, _)) = commonest else { continue };
        let indices = || spellings.iter().flat_map(|(_, indices)| indices.iter().copied());
        let respelt = |index: usize| {
            let mut block = records[index].block.clone();
            field(&mut block).clone_from(usual);
            (block, &records[index].arm)
        };
        if indices().map(respelt).collect::<HashSet<_>>().len() == indices().count() {
            indices().for_each(|index| field(&mut records[index].block).clone_from(usual));
        }
    }
}
