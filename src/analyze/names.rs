//! The names of models, tasks and arms: shared among runs, and with one spelling each.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use super::record::Record;
use crate::format::trial::Block;

/// A name that many runs can share. Its pointer is half the size of an `Rc<str>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Rc<String>);

impl Name {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Rc::new(text.into()))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The names that a reader has met, so that each is stored once.
#[derive(Default)]
pub struct Names(FxHashSet<Name>);

impl Names {
    pub fn shared(&mut self, text: &str) -> Name {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::new(text);
            self.0.insert(name.clone());
            name
        })
    }
}

/// Gives each model and task one spelling, unless the results use two for different runs of one trial.
/// A stray `Haiku` among many `haiku` would otherwise lose its pair.
pub fn unify(records: &mut [Record]) {
    unify_field(records, |block| &mut block.model);
    unify_field(records, |block| &mut block.task);
}

/// A name without its letter case, its full-width forms, or the marks that a typist leaves around it.
pub fn folded(name: &str) -> String {
    let plain = name.nfkc().collect::<String>().to_lowercase();
    plain.trim_matches(|c: char| c.is_whitespace() || ".,*`".contains(c)).to_owned()
}

fn unify_field(records: &mut [Record], field: impl Fn(&mut Block<Name>) -> &mut Name) {
    let mut uses: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
    for (index, record) in records.iter_mut().enumerate().filter(|(_, record)| record.is_numbered) {
        uses.entry(field(&mut record.block).clone()).or_default().push(index);
    }
    let mut alike: FxHashMap<String, Vec<(Name, Vec<usize>)>> = FxHashMap::default();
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
