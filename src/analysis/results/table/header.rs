//! Finding the columns by their headings.

use csv::StringRecord;

use super::cells::unquoted;
use crate::analysis::results::{Wanted, plain_name};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::trial::metric;

// Our own name comes first, and wins over the others.
const TASK: &[&str] = &["task", "task_id", "task_name", "case"];
const ARM: &[&str] = &["arm", "condition", "variant"];
const TRIAL: &[&str] = &["trial", "repeat", "epoch", "run_number"];
const PASS: &[&str] = &["pass", "passed", "success"];
const MODEL: &[&str] = &["model", "model_name"];

/// The metrics that are read and shown even if nobody asked for them.
const ALWAYS_READ: [&str; 3] = [metric::COST_USD, metric::DURATION_S, metric::ACTIVATED];

pub struct Columns {
    /// The number of columns, up to the last one with a heading.
    pub width: usize,
    pub task: usize,
    pub arm: usize,
    pub pass: usize,
    pub trial: Option<usize>,
    pub model: Option<usize>,
    pub status: Option<usize>,
    pub metrics: Vec<MetricColumn>,
}

pub struct MetricColumn {
    pub name: String,
    pub column: usize,
    pub is_wanted: bool,
}

fn headings(row: &StringRecord) -> Vec<String> {
    row.iter().map(|cell| plain_name(unquoted(cell).trim_start_matches('#'))).collect()
}

/// How many of the columns that every table has are named in this row.
pub fn names_known(row: &StringRecord) -> usize {
    let headings = headings(row);
    let is_named =
        |names: &&[&str]| headings.iter().any(|heading| names.contains(&heading.as_str()));
    [TASK, ARM, TRIAL, PASS].into_iter().filter(is_named).count()
}

impl Columns {
    pub fn new(row: &StringRecord, wanted: Wanted) -> Result<Self> {
        let headings = headings(row);
        let named: Vec<&str> =
            headings.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
        let find = |names: &[&str]| {
            let Some(name) = names.iter().find(|name| named.contains(name)) else {
                return Ok(None);
            };
            if named.iter().filter(|other| *other == name).count() > 1 {
                return Err(
                    Error::new(format!("has two columns `{name}`")).help("rename or remove one")
                );
            }
            Ok(headings.iter().position(|heading| heading == name))
        };
        let require = |names: &[&str]| {
            find(names)?.ok_or_else(|| {
                let near = text::nearest(names[0], named.iter().copied().filter(|name| ![TASK, ARM, TRIAL, PASS, MODEL].concat().contains(name)));
                let help = near.map(|near| format!("if `{near}` is it, rename that; ")).unwrap_or_default();
                Error::new(format!("has no column `{}`", names[0]))
                    .help(help + "a table needs a header with task, arm, trial and pass, and a row for each run")
            })
        };
        let (task, arm, pass) = (require(TASK)?, require(ARM)?, require(PASS)?);
        let mut metrics = Vec::new();
        for &name in wanted.metrics.iter().chain(&ALWAYS_READ).filter(|name| **name != metric::PASS)
        {
            let is_wanted = wanted.metrics.contains(&name);
            match find(&[name])? {
                Some(column) => {
                    metrics.push(MetricColumn { name: name.to_owned(), column, is_wanted })
                }
                None if is_wanted => {
                    return Err(Error::new(format!("has no column `{name}`"))
                        .help(text::suggest(name, &named)));
                }
                None => {}
            }
        }
        Ok(Self {
            width: headings
                .iter()
                .rposition(|heading| !heading.is_empty())
                .map_or(0, |last| last + 1),
            task,
            arm,
            pass,
            trial: find(TRIAL)?,
            model: find(MODEL)?,
            status: find(&["status"])?,
            metrics,
        })
    }
}
