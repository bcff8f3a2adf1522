//! One run, whichever tool made it, and all that a reader found beside the runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use serde::Serialize;

use super::tools::Tool;
use crate::error::{self, Error};
use crate::format::trial::{Block, Metrics, metric};

/// The model's name for results that give none.
pub const UNNAMED_MODEL: &str = "unnamed";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    Passed,
    Failed,
    Ungraded,
    /// The infrastructure failed, which says nothing about the skill.
    Void,
}

impl Grade {
    pub fn of(passed: Option<bool>) -> Self {
        match passed {
            Some(true) => Self::Passed,
            Some(false) => Self::Failed,
            None => Self::Ungraded,
        }
    }

    pub fn counts(self) -> bool {
        matches!(self, Self::Passed | Self::Failed)
    }
}

/// Something about a graded run that its reader had to decide, and the user should know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caveat {
    PassedAfterTimeout,
    PassedThoughCutShort,
    ScoredAfterError,
    SummaryOverruled,
    BenchmarkOverruled,
    ListIncomplete,
    SkillNotLoaded,
}

/// Something that should be the same in every arm of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Condition {
    TaskVersion,
    Agent,
    TimeLimit,
    ModelSettings,
    Target,
    Scorer,
    Checks,
}

#[derive(Debug)]
pub struct Record {
    /// The skill, where the results name it.
    pub study: Option<String>,
    pub block: Block,
    /// Whether the results gave the trial's number.
    pub is_numbered: bool,
    /// Empty where a whole file is one arm, and does not say which.
    pub arm: String,
    pub grade: Grade,
    /// Why the run is void or ungraded, in its tool's words.
    pub cause: Option<String>,
    pub caveat: Option<Caveat>,
    /// Whether its answer came from a cache, and is that of another of its task's runs.
    pub is_copy: bool,
    pub conditions: Vec<(Condition, String)>,
    pub metrics: Metrics,
    pub checks: BTreeMap<String, bool>,
    pub file: Option<Rc<Path>>,
    pub line: Option<usize>,
}

impl Record {
    pub fn new(
        model: Option<&str>,
        task: &str,
        trial: Option<u32>,
        arm: &str,
        grade: Grade,
    ) -> Self {
        Self {
            study: None,
            block: Block {
                model: model.unwrap_or(UNNAMED_MODEL).to_owned(),
                task: task.to_owned(),
                trial: trial.unwrap_or(0),
            },
            is_numbered: trial.is_some(),
            arm: arm.to_owned(),
            grade,
            cause: None,
            caveat: None,
            is_copy: false,
            conditions: Vec::new(),
            metrics: Metrics::new(),
            checks: BTreeMap::new(),
            file: None,
            line: None,
        }
    }

    pub fn measured<'a>(
        mut self,
        metrics: impl IntoIterator<Item = (&'a str, Option<f64>)>,
    ) -> Self {
        self.metrics
            .extend(metrics.into_iter().map(|(name, value)| (super::plain_name(name), value)));
        self
    }

    /// Adds the conditions that the results give.
    pub fn under(
        mut self,
        conditions: impl IntoIterator<Item = (Condition, Option<String>)>,
    ) -> Self {
        let known = conditions.into_iter().filter_map(|(kind, value)| Some((kind, value?)));
        self.conditions.extend(known);
        self
    }

    /// Marks a run that a limit or a crash ended. After a timeout it fails, as in a study.
    pub fn cut_short(&mut self, by_timeout: bool) {
        match self.grade {
            Grade::Passed if by_timeout => {
                (self.grade, self.caveat) = (Grade::Failed, Some(Caveat::PassedAfterTimeout));
            }
            Grade::Passed => self.caveat = Some(Caveat::PassedThoughCutShort),
            _ => {}
        }
    }

    pub fn score(&self) -> Option<f64> {
        *self.metrics.get(metric::SCORE)?
    }

    pub fn blame(&self, error: Error) -> Error {
        match &self.file {
            Some(file) => error.at(file).line(self.line),
            None => error,
        }
    }

    /// Where this record is, for an error that is about `other`.
    pub fn place_beside(&self, other: &Self) -> String {
        match (&self.file, self.line) {
            (Some(file), _) if self.file != other.file => {
                format!(" from {}", error::shown(file).display())
            }
            (_, Some(line)) => format!(" from line {line}"),
            _ => String::new(),
        }
    }
}

/// A figure that the results give for a whole arm. It is shown, and never tested.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub arm: String,
    /// The tool's name for the figure.
    pub metric: String,
    pub value: f64,
}

#[derive(Debug, Default)]
pub struct Batch {
    pub tools: BTreeSet<Tool>,
    pub records: Vec<Record>,
    pub summaries: Vec<Summary>,
    /// Sentences on the files and runs that were found and not read.
    pub left_out: Vec<String>,
    /// Sentences on how the results were understood.
    pub remarks: Vec<String>,
}

impl Batch {
    pub fn of(tool: Tool, records: Vec<Record>) -> Self {
        Self { tools: [tool].into(), records, ..Self::default() }
    }

    pub fn remark(mut self, applies: bool, remark: impl Into<String>) -> Self {
        self.remarks.extend(applies.then(|| remark.into()));
        self
    }

    /// Notes the file that the records came from.
    pub fn found_in(mut self, file: &Path) -> Self {
        let shared: Rc<Path> = file.into();
        self.records.iter_mut().for_each(|record| record.file = Some(shared.clone()));
        self
    }

    pub fn append(&mut self, other: Self) {
        self.tools.extend(other.tools);
        if self.records.is_empty() {
            self.records = other.records;
        } else {
            self.records.extend(other.records);
        }
        self.summaries.extend(other.summaries);
        self.left_out.extend(other.left_out);
        for remark in other.remarks {
            if !self.remarks.contains(&remark) {
                self.remarks.push(remark);
            }
        }
    }
}
