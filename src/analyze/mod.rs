//! Results from elsewhere: tables, and the files of other evaluation tools as they write them.
//!
//! `source` reads a file, and `folder` finds the files in a folder. Each gives records, which
//! `arms` sorts into arms. `inventory` says what was read, and the verdict judges it.

mod arms;
mod folder;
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

use self::record::{Batch, Grade, Record};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::study::rule::{Rule, Unit};
use crate::format::trial::metric;
use crate::receipt::verdict::{self, Gap, Verdict, figures};
use crate::rule::decision::observation::Observation;
use crate::rule::decision::sample::check_value;

const MAX_MODELS: usize = 100;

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
            return Ok(Analysis { inventory: Inventory::of(&batch), verdict: Err(error) });
        }
        keep_one_study(&mut batch, selection.study.as_deref())?;
        if !selection.is_by_arm() {
            arms::assign(&mut batch, &selection.arms)?;
        }
        names::unify(&mut batch.records);
        number_trials(&mut batch.records);
        check_runs(&batch.records)?;
        check_values(&batch.records, rule)?;
        let verdict = judge(&batch.records, &stem(&first), rule, &metrics);
        let verdict = verdict.map_err(|error| error.at(&first));
        Ok(Analysis { inventory: Inventory::of(&batch), verdict })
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
    fallback_name: &str,
    rule: &Rule,
    metrics: &[&str],
) -> Result<Verdict> {
    let arms = arms::of(records)?;
    check_metrics(records, metrics)?;
    let name = records.iter().find_map(|record| record.study.as_deref());
    let (graded, gaps) = split(records);
    let has_copies = records.iter().any(|record| record.is_copy);
    let rule = &Rule { unit: if has_copies { Unit::Task } else { rule.unit }, ..rule.clone() };
    verdict::of_results(name.unwrap_or(fallback_name), rule, arms, &graded, &gaps)
}

fn keep_one_study(batch: &mut Batch, wanted: Option<&str>) -> Result<()> {
    let studies: BTreeSet<&str> =
        batch.records.iter().filter_map(|record| record.study.as_deref()).collect();
    let studies = Vec::from_iter(studies);
    match wanted {
        None if studies.len() > 1 => Err(Error::new(format!(
            "holds the runs of several skills: {}",
            figures::names(&studies)
        ))
        .help(format!("choose one, as in `--study {}`", text::shell_word(studies[0])))),
        None => Ok(()),
        Some(name) if !studies.is_empty() && !studies.contains(&name) => {
            Err(Error::new(format!("holds no run of `{name}`")).help(text::suggest(name, &studies)))
        }
        Some(name) => {
            batch
                .records
                .retain_mut(|record| record.study.get_or_insert_with(|| name.to_owned()) == name);
            Ok(())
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

fn check_runs(records: &[Record]) -> Result<()> {
    let models: BTreeSet<&String> = records.iter().map(|record| &record.block.model).collect();
    if models.len() > MAX_MODELS {
        return Err(Error::new(format!(
            "names {} models, and the limit is {MAX_MODELS}",
            models.len()
        ))
        .help("check that `model` holds the models' names"));
    }
    let mut seen = HashMap::with_capacity(records.len());
    // A void run may be followed by its retry, so only two graded runs are a repeat.
    for record in records.iter().filter(|record| record.grade.counts()) {
        if let Some(first) = seen.insert((&record.block, &record.arm), record) {
            let Record { block, arm, .. } = record;
            let fault = format!(
                "trial {} of the task `{}` in the arm `{arm}` is repeated{}",
                block.trial,
                block.task,
                first.place_beside(record)
            );
            return Err(record.blame(Error::new(fault).help(
                "give each repeat its own number in `trial`, and each model its name in `model`; \
                 `--column trial=HEADING` names another column",
            )));
        }
    }
    Ok(())
}

fn check_metrics(records: &[Record], wanted: &[&str]) -> Result<()> {
    let is_measured = |name: &&str| {
        *name == metric::PASS
            || records.iter().any(|run| run.metrics.get(*name).is_some_and(Option::is_some))
    };
    let Some(name) = wanted.iter().copied().find(|name| !is_measured(name)) else { return Ok(()) };
    let measured =
        records.iter().flat_map(|record| &record.metrics).filter(|(_, value)| value.is_some());
    let known: BTreeSet<&str> =
        measured.map(|(name, _)| name.as_str()).chain([metric::PASS]).collect();
    Err(Error::new(format!("no run has a value for `{name}`"))
        .help(text::suggest(name, &Vec::from_iter(known))))
}

fn check_values(records: &[Record], rule: &Rule) -> Result<()> {
    for record in records {
        for primary in &rule.primary {
            if let Some(Some(value)) = record.metrics.get(&primary.metric) {
                check_value(primary, *value).map_err(|error| record.blame(error))?;
            }
        }
    }
    Ok(())
}

fn split(records: &[Record]) -> (Vec<Observation<'_>>, Vec<Gap<'_>>) {
    let mut graded = Vec::new();
    let mut gaps = Vec::new();
    for Record { block, arm, grade, metrics, checks, .. } in records {
        match grade {
            Grade::Passed | Grade::Failed => {
                graded.push(Observation {
                    block,
                    arm,
                    passed: *grade == Grade::Passed,
                    metrics,
                    checks,
                    run: None,
                });
            }
            Grade::Void | Grade::Ungraded => {
                gaps.push(Gap { block, arm, is_void: *grade == Grade::Void })
            }
        }
    }
    (graded, gaps)
}

fn stem(path: &Path) -> String {
    path.file_stem().map_or("results".into(), |stem| stem.to_string_lossy().into_owned())
}
