//! Results from elsewhere: tables, and the files of other evaluation tools as they write them.
//!
//! `source` reads a file, and `folder` finds the files in a folder. Each gives records, which
//! `arms` sorts into arms. `inventory` says what was read, and the verdict judges it.

mod arms;
mod batch;
mod folder;
mod groups;
mod inventory;
mod json;
mod names;
mod record;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod tools;

pub use arms::Assignment;
pub use inventory::Inventory;
pub use record::UNNAMED_MODEL;
pub use table::{DecimalMark, Mapping};

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use self::batch::Batch;
use self::record::{Grade, Record};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::study::rule::{Rule, Unit};
use crate::format::trial::metric;
use crate::receipt::verdict::{self, Gap, Verdict, figures};
use crate::rule::decision::observation::{Arm, Graded, Observation};
use crate::rule::decision::sample::check_value;

/// Which results to read, and how.
#[derive(Default)]
pub struct Selection {
    pub paths: Vec<PathBuf>,
    /// The `--arm` flags. Each names an arm in `paths` or, without `paths`, an arm's own file or folder.
    pub arms: Vec<Assignment>,
    /// The `--column` flags.
    pub columns: Vec<Mapping>,
    /// The skill to take from results that hold several.
    pub study: Option<String>,
    pub decimal_mark: Option<DecimalMark>,
}

impl Selection {
    /// Whether each arm has its own file or folder, so that the results need not name their arms.
    fn is_by_arm(&self) -> bool {
        self.paths.is_empty()
    }

    /// The results' own name for one of our columns, if the user gave it.
    fn column(&self, ours: &str) -> Option<&str> {
        let mapping = self.columns.iter().find(|mapping| mapping.ours == ours)?;
        Some(&mapping.theirs)
    }

    /// The reward or scorer that the user chose for `pass` and `score`.
    fn chosen_score(&self) -> Option<&str> {
        self.column(metric::SCORE).or(self.column(metric::PASS))
    }
}

/// What the user asked for, as the readers need it.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    metrics: &'a [&'a str],
    selection: &'a Selection,
}

pub struct Analysis {
    pub inventory: Inventory,
    /// An error where the results were read and cannot be tested, such as those of one arm.
    pub verdict: Result<Verdict>,
}

/// Reads results that were never registered, and applies the rule to them.
pub fn analyze(selection: &Selection, rule: &Rule) -> Result<Analysis> {
    let primaries = rule.primary.iter().map(|primary| &primary.metric);
    let metrics: Vec<&str> = primaries.chain(&rule.secondary).map(String::as_str).collect();
    let first = selection
        .paths
        .first()
        .cloned()
        .or(selection.arms.first().map(|arm| PathBuf::from(&arm.source)));
    let first = first
        .ok_or_else(|| Error::new("there is nothing to analyze").help("name a file of results"))?;
    table::check_mappings(&selection.columns)?;
    let analyze = || {
        let (mut batch, without_runs) = read(Wanted { metrics: &metrics, selection })?;
        if let Some(error) = without_runs {
            return Ok(Analysis {
                inventory: Inventory::of(&batch, &groups::by_arm(&batch.records)),
                verdict: Err(error),
            });
        }
        let study = keep_one_study(&mut batch, selection.study.as_deref())?;
        if !selection.is_by_arm() {
            arms::assign(&mut batch, &selection.arms)?;
        }
        names::unify(&mut batch.records);
        number_trials(&mut batch.records);
        let groups = groups::by_arm(&batch.records);
        groups::check(&groups)?;
        check_values(&batch.records, rule)?;
        let inventory = Inventory::of(&batch, &groups);
        let arms = arms::of(&groups);
        // The verdict sorts the runs again, and needs the room.
        drop(groups);
        let name = study.unwrap_or_else(|| stem(&first));
        let verdict = arms.and_then(|arms| judge(&batch.records, &name, arms, rule, &metrics));
        Ok(Analysis { inventory, verdict: verdict.map_err(|error| error.at(&first)) })
    };
    analyze().map_err(|error: Error| error.at(&first))
}

/// Normalises a heading or a metric's name: `Lines added` becomes `lines_added`.
pub fn plain_name(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || "_-()[]".contains(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

/// Reads every path. Also gives the error of the first one that holds only summaries.
fn read(wanted: Wanted) -> Result<(Batch, Option<Error>)> {
    let Selection { paths, arms, .. } = wanted.selection;
    let sources: Vec<(&Path, Option<&Assignment>)> = match wanted.selection.is_by_arm() {
        true => arms.iter().map(|arm| (Path::new(&arm.source), Some(arm))).collect(),
        false => paths.iter().map(|path| (path.as_path(), None)).collect(),
    };
    let mut all = Batch::default();
    let mut without_runs = None;
    for (path, arm) in sources {
        let mut batch = source::read(path, wanted)?;
        if let Some(tool) = batch.tools.first().filter(|_| batch.records.is_empty()) {
            without_runs.get_or_insert(tool.only_summaries().at(path));
        } else if let Some(arm) = arm {
            batch = arms::assign_all(batch, arm).map_err(|error| error.at(path))?;
        }
        all.append(batch);
    }
    Ok((all, without_runs))
}

fn judge(
    records: &[Record],
    name: &str,
    arms: Vec<Arm>,
    rule: &Rule,
    metrics: &[&str],
) -> Result<Verdict> {
    check_metrics(records, metrics)?;
    let graded = records.iter().filter(|run| run.grade.counts()).map(|run| run as Observation);
    let gaps = records.iter().filter(|run| !run.grade.counts()).map(|run| Gap {
        block: run.block(),
        arm: &run.arm,
        is_void: run.grade == Grade::Void,
    });
    let has_copies = records.iter().any(|record| record.is_copy);
    let rule = &Rule { unit: if has_copies { Unit::Task } else { rule.unit }, ..rule.clone() };
    verdict::of_results(name, rule, arms, graded, &Vec::from_iter(gaps))
}

/// Leaves out the runs of other skills than the `wanted` one, and gives the name of the one that stays.
fn keep_one_study(batch: &mut Batch, wanted: Option<&str>) -> Result<Option<String>> {
    let studies: BTreeSet<&str> =
        batch.records.iter().filter_map(|record| record.details().study.as_deref()).collect();
    let studies = Vec::from_iter(studies);
    match wanted {
        None if studies.len() > 1 => Err(Error::new(format!(
            "holds the runs of several skills: {}",
            figures::names(&studies)
        ))
        .help(format!("choose one, as in `--study {}`", text::shell_word(studies[0])))),
        None => Ok(studies.first().map(|name| (*name).to_owned())),
        Some(name) if !studies.is_empty() && !studies.contains(&name) => {
            Err(Error::new(format!("holds no run of `{name}`")).help(text::suggest(name, &studies)))
        }
        Some(name) => {
            batch.records.retain(|run| run.details().study.as_ref().is_none_or(|it| it == name));
            Ok(Some(name.to_owned()))
        }
    }
}

/// Numbers the runs that have no trial number, in the order in which they were read.
fn number_trials(records: &mut [Record]) {
    let mut seen: HashMap<_, u32> = HashMap::new();
    for record in records.iter_mut().filter(|record| !record.is_numbered) {
        let count = seen.entry((record.block.clone(), record.arm.clone())).or_default();
        *count += 1;
        record.block.trial = *count;
    }
}

fn check_metrics(records: &[Record], wanted: &[&str]) -> Result<()> {
    let is_measured = |name: &&str| {
        *name == metric::PASS || records.iter().any(|run| run.measurement(name).is_some())
    };
    let Some(name) = wanted.iter().copied().find(|name| !is_measured(name)) else { return Ok(()) };
    let mut known = BTreeSet::from([metric::PASS]);
    known.extend(records.iter().flat_map(|record| &record.metrics).map(|(name, _)| &**name));
    Err(Error::new(format!("no run has a value for `{name}`"))
        .help(text::suggest(name, &Vec::from_iter(known))))
}

fn check_values(records: &[Record], rule: &Rule) -> Result<()> {
    for record in records {
        for primary in &rule.primary {
            if let Some(value) = record.measurement(&primary.metric) {
                check_value(primary, value).map_err(|error| record.blame(error))?;
            }
        }
    }
    Ok(())
}

fn stem(path: &Path) -> String {
    path.file_stem().map_or("results".into(), |stem| stem.to_string_lossy().into_owned())
}
