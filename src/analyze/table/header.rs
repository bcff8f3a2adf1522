//! Finding the columns by their headings.

use std::str::FromStr;

use csv::StringRecord;

use super::cells::unquoted;
use crate::analyze::{Selection, Wanted, plain_name};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::trial::metric;

// Our own name comes first, and wins over the others.
const TASK: &[&str] = &["task", "task_id", "task_name", "case"];
const ARM: &[&str] = &["arm", "condition", "variant"];
const TRIAL: &[&str] = &["trial", "repeat", "epoch", "run_number"];
const PASS: &[&str] = &["pass", "passed", "success"];
const MODEL: &[&str] = &["model", "model_name"];
const STATUS: &[&str] = &["status"];

/// How many of a table's headings an error lists.
const HEADINGS_SHOWN: usize = 24;

/// The metrics that are read and shown even if nobody asked for them.
const ALWAYS_READ: [&str; 3] = [metric::COST_USD, metric::DURATION_S, metric::ACTIVATED];

/// `--column NAME=HEADING`.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub ours: String,
    pub theirs: String,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('=').map(|(ours, theirs)| (plain_name(ours), theirs.trim())) {
            Some((ours, theirs)) if !ours.is_empty() && !theirs.is_empty() => {
                Ok(Self { ours, theirs: theirs.to_owned() })
            }
            _ => Err("write our column, `=`, then your heading, as in `task=eval_id`".into()),
        }
    }
}

pub fn check_mappings(mappings: &[Mapping]) -> Result<()> {
    for (index, Mapping { ours, .. }) in mappings.iter().enumerate() {
        if mappings[..index].iter().any(|earlier| earlier.ours == *ours) {
            return Err(Error::new(format!("`--column` names `{ours}` twice")).help("keep one"));
        }
    }
    Ok(())
}

pub struct Columns {
    /// The number of columns, up to the last one with a heading.
    pub width: usize,
    pub task: usize,
    /// `None` where the whole table is one arm.
    pub arm: Option<usize>,
    pub pass: Pass,
    pub trial: Option<usize>,
    pub model: Option<usize>,
    pub status: Option<usize>,
    pub metrics: Vec<MetricColumn>,
}

/// The column that says whether a run passed.
#[derive(Clone, Copy)]
pub enum Pass {
    Stated(usize),
    /// A run passes with a score of 1.
    FullScore(usize),
}

pub struct MetricColumn {
    pub name: String,
    pub column: usize,
    pub is_wanted: bool,
}

/// A row's headings, and the user's names for them.
struct Header<'a> {
    headings: Vec<String>,
    selection: &'a Selection,
}

impl<'a> Header<'a> {
    fn new(row: &StringRecord, selection: &'a Selection) -> Self {
        Self { headings: row.iter().map(heading).collect(), selection }
    }

    /// The heading that the user gave for a column, or else the first of its `names` that is here.
    fn name(&self, names: &[&str]) -> Option<String> {
        let is_given =
            |name: &str| self.selection.columns.iter().any(|one| heading(&one.theirs) == name);
        // A heading that the user gave to one of our columns is not also taken for another.
        let is_free = |name: &&&str| names.len() == 1 || !is_given(name);
        let mut usual = names.iter().filter(is_free).map(|name| (*name).to_owned());
        let given = self.selection.column(names[0]).map(heading);
        given.or_else(|| usual.find(|name| self.headings.contains(name)))
    }

    fn find(&self, names: &[&str]) -> Result<Option<usize>> {
        let Some(name) = self.name(names) else { return Ok(None) };
        let mut columns = self.headings.iter().enumerate().filter(|(_, one)| **one == name);
        match (columns.next(), columns.next()) {
            (Some((column, _)), None) => Ok(Some(column)),
            (Some(_), _) => {
                Err(Error::new(format!("has two columns `{name}`")).help("rename or remove one"))
            }
            (None, _) => Err(self.lacks(&name)),
        }
    }

    fn require(&self, names: &[&str]) -> Result<usize> {
        self.find(names)?.ok_or_else(|| {
            let ours = names[0];
            let headings =
                self.named().into_iter().take(HEADINGS_SHOWN).collect::<Vec<_>>().join(", ");
            let or_score = if ours == metric::PASS { " or `--column score=HEADING`" } else { "" };
            Error::new(format!("has no column `{ours}`")).help(format!(
                "a table needs a row for each run, with its task, arm, trial and pass. If one of \
                 its columns ({headings}) is `{ours}`, add `--column {ours}=HEADING`{or_score}"
            ))
        })
    }

    fn named(&self) -> Vec<&str> {
        self.headings.iter().map(String::as_str).filter(|name| !name.is_empty()).collect()
    }

    fn lacks(&self, name: &str) -> Error {
        Error::new(format!("has no column `{name}`")).help(text::suggest(name, &self.named()))
    }

    /// The score decides where the table has no pass, or the user named a score and no pass.
    /// A column `passed` beside such a score usually counts checks.
    fn pass(&self) -> Result<Pass> {
        let is_scored = self.selection.column(metric::SCORE).is_some();
        let stated = self.find(if is_scored { &PASS[..1] } else { PASS })?;
        match stated {
            Some(column) => Ok(Pass::Stated(column)),
            None => match self.find(&[metric::SCORE])? {
                Some(column) => Ok(Pass::FullScore(column)),
                None => self.require(PASS).map(Pass::Stated),
            },
        }
    }
}

fn heading(cell: &str) -> String {
    plain_name(unquoted(cell).trim_start_matches('#'))
}

/// How many of the columns that every table has are named in this row.
pub fn names_known(row: &StringRecord, selection: &Selection) -> usize {
    let header = Header::new(row, selection);
    let is_here =
        |names: &&[&str]| header.name(names).is_some_and(|name| header.headings.contains(&name));
    [TASK, ARM, TRIAL, PASS].into_iter().filter(is_here).count()
}

impl Columns {
    pub fn new(row: &StringRecord, wanted: Wanted) -> Result<Self> {
        let header = Header::new(row, wanted.selection);
        let task = header.require(TASK)?;
        let arm = if wanted.selection.is_by_arm() {
            header.find(ARM)?
        } else {
            Some(header.require(ARM)?)
        };
        let pass = header.pass()?;
        let is_structure = |name: &&str| {
            [TASK, ARM, TRIAL, PASS, MODEL, STATUS].iter().any(|names| names[0] == *name)
        };
        let mapped = wanted
            .selection
            .columns
            .iter()
            .map(|one| one.ours.as_str())
            .filter(|name| !is_structure(name));
        let score = matches!(pass, Pass::FullScore(_)).then_some(metric::SCORE);
        let mut metrics: Vec<MetricColumn> = Vec::new();
        for name in wanted.metrics.iter().copied().chain(mapped).chain(score).chain(ALWAYS_READ) {
            if name == metric::PASS || metrics.iter().any(|metric| metric.name == name) {
                continue;
            }
            let is_wanted = wanted.metrics.contains(&name);
            match header.find(&[name])? {
                Some(column) => {
                    metrics.push(MetricColumn { name: name.to_owned(), column, is_wanted })
                }
                None if is_wanted => return Err(header.lacks(name)),
                None => {}
            }
        }
        let last = header.headings.iter().rposition(|heading| !heading.is_empty());
        Ok(Self {
            width: last.map_or(0, |last| last + 1),
            task,
            arm,
            pass,
            trial: header.find(TRIAL)?,
            model: header.find(MODEL)?,
            status: header.find(STATUS)?,
            metrics,
        })
    }
}
