//! Which of the results' arms is the skill, and which are its controls. Nothing here is guessed.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::names;
use super::record::{Batch, Record};
use crate::analysis::decision::observation::Arm;
use crate::analysis::verdict::figures;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::trial::{MATCHED, OFF, ON, Role, SHUFFLED};

const PLACEBO: &str = "placebo";
const MAX_ARMS: usize = 50;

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
    if [OFF, ON, PLACEBO, MATCHED, SHUFFLED].contains(&&*plain) {
        plain
    } else {
        name.trim().to_owned()
    }
}

fn labels(records: &[Record]) -> Vec<&str> {
    Vec::from_iter(records.iter().map(|record| record.arm.as_str()).collect::<BTreeSet<_>>())
}

/// Makes all the runs of one file or folder one arm.
pub fn assign_all(records: &mut [Record], arm: &Assignment) -> Result<()> {
    if let several @ [first, _, ..] = &labels(records)[..] {
        return Err(Error::new(format!("holds several arms: {}", figures::names(several))).help(
            format!(
                "give it as the file to analyze, and name arms in it, as in `--arm {}={}`",
                arm.name,
                text::shell_word(first)
            ),
        ));
    }
    records.iter_mut().for_each(|record| record.arm.clone_from(&arm.name));
    Ok(())
}

/// Renames arms: as the user asked, then as their tool means them.
pub fn assign(batch: &mut Batch, assignments: &[Assignment]) -> Result<()> {
    let labels = labels(&batch.records);
    if labels.contains(&"") {
        return Err(Error::new("holds one arm's runs, and does not say which arm").help(
            "name each arm's file or folder in place of it: `--arm on=PATH --arm off=PATH`",
        ));
    }
    check_count(&labels)?;
    let mut names: BTreeMap<String, String> = BTreeMap::new();
    for Assignment { name, source } in assignments {
        let label = find(&labels, source)?;
        if names.insert(label.to_owned(), name.clone()).is_some() {
            return Err(Error::new(format!("`--arm` names `{label}` twice")).help("keep one"));
        }
    }
    for &(label, name) in batch.usual_arms.iter().filter(|(label, _)| labels.contains(label)) {
        if !names.contains_key(label) && !names.values().any(|taken| taken == name) {
            names.insert(label.to_owned(), name.to_owned());
        }
    }
    let renamed: Vec<String> =
        names.iter().map(|(label, name)| format!("`{label}` is read as `{name}`")).collect();
    batch
        .remarks
        .extend((!renamed.is_empty()).then(|| format!("The arm {}.", figures::list(&renamed))));
    for record in &mut batch.records {
        record.arm = names.get(&record.arm).cloned().unwrap_or_else(|| usual_spelling(&record.arm));
    }
    Ok(())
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
pub fn of(records: &[Record]) -> Result<Vec<Arm>> {
    let labels = labels(records);
    check_count(&labels)?;
    if let Some(absent) = [ON, OFF].into_iter().find(|arm| !labels.contains(arm)) {
        let meaning = if absent == ON { "has the skill" } else { "has no skill" };
        let help = match labels.len() {
            1 => format!("add the runs of an arm that {meaning}: one arm alone shows no effect"),
            _ => format!("say which arm {meaning}, with `--arm {absent}=NAME`"),
        };
        return Err(Error::new(format!("has no arm `{absent}`, only {}", figures::names(&labels)))
            .help(help));
    }
    let role = |name| match name {
        OFF => Role::Off,
        ON => Role::On,
        PLACEBO | MATCHED | SHUFFLED => Role::Placebo,
        _ => Role::Comparison,
    };
    let mut arms: Vec<Arm> =
        labels.into_iter().map(|name| Arm { name: name.to_owned(), role: role(name) }).collect();
    arms.sort_by_key(|arm| arm.role);
    Ok(arms)
}
