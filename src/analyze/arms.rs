//! Which of the results' arms is the skill, and which are its controls. Only names and flags decide.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::str::FromStr;

use rustc_hash::FxHashSet;

use super::batch::Batch;
use super::groups::ArmRuns;
use super::names::{self, Name};
use super::record::Record;
use super::tools::Tool;
use super::{Selection, plain_name};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::trial::{MATCHED, OFF, ON, Role, SHUFFLED};
use crate::rule::decision::observation::Arm;
use crate::rule::figures;

const PLACEBO: &str = "placebo";
const MAX_ARMS: usize = 50;
/// The names that tools give their arms, and the arm that each stands for. The first for an arm wins.
const USUAL: [(&str, &str); 9] = [
    ("new_skill", ON),
    ("with_skill", ON),
    ("with", ON),
    ("without_skill", OFF),
    ("no_skill", OFF),
    ("without", OFF),
    ("old_skill", OFF),
    ("baseline", OFF),
    (SKILL, ON),
];
/// Many keys and folders are called this, so it means `on` only where it already is an arm's name.
const SKILL: &str = "skill";

/// `--arm NAME=SOURCE`.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    pub source: String,
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('=') {
            Some((name, source)) if !name.trim().is_empty() && !source.is_empty() => {
                Ok(Self { name: usual_spelling(name), source: source.to_owned() })
            }
            _ => Err("write the arm, `=`, then its name in the results or its own file, as in `off=baseline`".into()),
        }
    }
}

/// Reads `On` and `on.` as `on`. As arms of their own, their runs would silently stop counting.
fn usual_spelling(name: &str) -> String {
    let plain = names::folded(name);
    if role(&plain) != Role::Comparison { plain } else { name.trim().to_owned() }
}

pub fn role(name: &str) -> Role {
    match name {
        OFF => Role::Off,
        ON => Role::On,
        _ if [PLACEBO, MATCHED, SHUFFLED].contains(&without_number(name)) => Role::Placebo,
        _ => Role::Comparison,
    }
}

/// `matched` for `matched-2`.
fn without_number(name: &str) -> &str {
    let numbered = name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(name, |(stem, _)| stem)
}

/// Whether a key or a folder of this name is an arm.
pub fn is_usual(name: &str) -> bool {
    usual(name).is_some_and(|index| USUAL[index].0 != SKILL)
}

/// The index in `USUAL` of a name such as `with_skill` or `With-Skills`.
fn usual(name: &str) -> Option<usize> {
    let plain = plain_name(name);
    USUAL.iter().position(|(usual, _)| *usual == plain.trim_end_matches('s'))
}

/// Whether a name is that of an arm: ours, a tool's usual one, or one that `--arm` gives.
pub fn is_known(name: &str, selection: &Selection) -> bool {
    let is_given = !selection.is_by_arm() && selection.arms.iter().any(|arm| arm.source == name);
    is_given || is_usual(name) || role(&usual_spelling(name)) != Role::Comparison
}

/// The arm that a part of `path` names, from `root` down. A name that `--arm` gives comes first.
pub fn named_by_folder(root: &Path, path: &Path, selection: &Selection) -> Option<String> {
    let folders = path.ancestors().take_while(|folder| folder.starts_with(root));
    let names: Vec<&str> = folders.filter_map(|folder| folder.file_name()?.to_str()).collect();
    let given = names.iter().find(|name| selection.arms.iter().any(|arm| arm.source == **name));
    let name = given
        .filter(|_| !selection.is_by_arm())
        .or(names.iter().find(|name| is_known(name, selection)));
    name.map(|name| (*name).to_owned())
}

/// The arm of a file or folder whose runs name none: its name, unless `--arm` gives it by its path.
pub fn own_name(path: &Path, selection: &Selection) -> String {
    let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
    name.filter(|_| !selection.is_by_arm()).unwrap_or_default().to_string_lossy().into_owned()
}

/// The entry of `root` that holds `path`, or else `root` itself.
pub fn top_folder<'a>(root: &'a Path, path: &'a Path) -> &'a Path {
    path.ancestors().find(|folder| folder.parent() == Some(root)).unwrap_or(root)
}

fn labels(records: &[Record]) -> Vec<&str> {
    let mut distinct = FxHashSet::default();
    for record in records {
        distinct.insert(&*record.arm);
    }
    let mut labels = Vec::from_iter(distinct);
    labels.sort_unstable();
    labels
}

/// Makes all the runs of one file or folder one arm.
pub fn assign_all(batch: Batch, arm: &Assignment) -> Result<Batch> {
    let mut labels = labels(&batch.records);
    labels.retain(|label| !label.is_empty());
    if let several @ [first, _, ..] = &labels[..] {
        return Err(Error::new(format!("holds several arms: {}", figures::names(several))).help(
            format!(
                "give it as the file to analyze, and name arms in it, as in `--arm {}={}`",
                arm.name,
                text::shell_word(first)
            ),
        ));
    }
    let label = labels.first().map(|label| (*label).to_owned());
    let mut batch = batch;
    batch.summaries.retain(|summary| Some(&summary.arm) == label.as_ref());
    batch.summaries.iter_mut().for_each(|summary| summary.arm.clone_from(&arm.name));
    let name = Name::new(&arm.name);
    batch.records.iter_mut().for_each(|record| record.arm.clone_from(&name));
    Ok(batch)
}

/// Renames arms: as the user asked, then as their tool means them.
pub fn assign(batch: &mut Batch, assignments: &[Assignment]) -> Result<()> {
    let labels = labels(&batch.records);
    check_count(&labels)?;
    let mut names: BTreeMap<&str, String> = BTreeMap::new();
    for Assignment { name, source } in assignments {
        let label = find(&labels, source)?;
        let clashes = |(other, taken): &(&&str, &String)| {
            *taken == name && **other != label && share_a_block(&batch.records, [label, other])
        };
        if let Some((other, _)) = names.iter().find(clashes) {
            return Err(Error::new(format!("`--arm` makes both `{other}` and `{label}` `{name}`"))
                .help("keep one; further placebos are `matched` and `shuffled`"));
        }
        if names.insert(label, name.clone()).is_some() {
            return Err(Error::new(format!("`--arm` names `{label}` twice")).help("keep one"));
        }
    }
    let mut others: Vec<&str> =
        labels.iter().copied().filter(|one| !names.contains_key(one)).collect();
    // An arm whose name the user gave to another stays, under a name that does not decide.
    let mut displaced = Vec::new();
    for label in &others {
        let name = usual_spelling(label);
        let mut takers = names.iter().filter(|(_, taken)| **taken == name);
        if takers.any(|(taker, _)| share_a_block(&batch.records, [label, taker])) {
            displaced.push((*label, format!("{name}-in-file")));
        }
    }
    names.extend(displaced);
    others.retain(|label| !names.contains_key(label));
    for arm in [ON, OFF].into_iter().filter(|_| !batch.tools.contains(&Tool::Table)) {
        let is_taken = names.values().any(|name| name == arm)
            || others.iter().any(|label| usual_spelling(label) == arm);
        let ranks = others.iter().filter_map(|label| usual(label));
        let best = ranks.filter(|rank| USUAL[*rank].1 == arm && !is_taken).min();
        let chosen = others.iter().filter(|label| best.is_some() && usual(label) == best);
        names.extend(chosen.map(|label| (*label, arm.to_owned())));
    }
    let renamed: Vec<String> =
        names.iter().map(|(label, name)| format!("`{label}` is read as `{name}`")).collect();
    let new_name = |label: &&str| {
        let name = names.get(label).cloned().unwrap_or_else(|| usual_spelling(label));
        (name != *label).then(|| ((*label).to_owned(), Name::new(name)))
    };
    let new_names: BTreeMap<String, Name> = labels.iter().filter_map(new_name).collect();
    for record in &mut batch.records {
        if let Some(name) = new_names.get(&*record.arm) {
            record.arm.clone_from(name);
        }
    }
    for summary in &mut batch.summaries {
        if let Some(name) = new_names.get(&summary.arm) {
            summary.arm = name.to_string();
        }
    }
    batch
        .remarks
        .extend((!renamed.is_empty()).then(|| format!("The arm {}.", figures::list(&renamed))));
    Ok(())
}

/// Whether two arms both have some numbered trial of a task, and so cannot be one arm.
fn share_a_block(records: &[Record], arms: [&str; 2]) -> bool {
    let [one, other] = arms.map(|arm| {
        let runs =
            records.iter().filter(|run| *run.arm == *arm && run.is_numbered && run.grade.counts());
        runs.map(|run| &run.block).collect::<HashSet<_>>()
    });
    !one.is_disjoint(&other)
}

/// Finds the arm that the user named. A unique prefix is enough, since a label may be a whole prompt.
fn find<'a>(labels: &[&'a str], typed: &str) -> Result<&'a str> {
    let started: Vec<&str> = labels
        .iter()
        .copied()
        .filter(|label| label.to_lowercase().starts_with(&typed.to_lowercase()))
        .collect();
    match (labels.iter().find(|label| **label == typed), &started[..]) {
        (Some(label), _) | (None, [label]) => Ok(label),
        _ => Err(Error::new(format!("has no arm `{typed}`")).help(text::suggest(typed, labels))),
    }
}

fn check_count(labels: &[&str]) -> Result<()> {
    if labels.len() > MAX_ARMS {
        return Err(Error::new(format!(
            "names {} arms, and the limit is {MAX_ARMS}",
            labels.len()
        ))
        .help("check that `arm` holds the arms' names"));
    }
    Ok(())
}

/// The arms with their roles: `off`, the placebos, `on`, then the others by name.
pub fn of(groups: &[ArmRuns]) -> Result<Vec<Arm>> {
    let labels = Vec::from_iter(BTreeSet::from_iter(groups.iter().map(|runs| runs.arm)));
    check_count(&labels)?;
    if let [only] = labels[..] {
        let only: String = only.chars().take(60).collect();
        return Err(Error::new(format!("has only one arm, `{only}`, which alone shows no effect"))
            .help(
                "run the same tasks with and without the skill; if each arm has its own file or \
                 folder, give `--arm on=PATH --arm off=PATH`",
            ));
    }
    if let Some(absent) = [ON, OFF].into_iter().find(|arm| !labels.contains(arm)) {
        let meaning = if absent == ON { "has the skill" } else { "has no skill" };
        return Err(Error::new(format!("has no arm `{absent}`, only {}", figures::names(&labels)))
            .help(format!("say which arm {meaning}, with `--arm {absent}=NAME`")));
    }
    let mut arms: Vec<Arm> =
        labels.into_iter().map(|name| Arm { name: name.to_owned(), role: role(name) }).collect();
    arms.sort_by_key(|arm| arm.role);
    Ok(arms)
}
