//! One run, whichever tool made it.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use crate::error::{self, Error};
use crate::format::trial::{Block, Metrics};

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

#[derive(Debug, Default)]
pub struct Batch {
    pub records: Vec<Record>,
    /// Sentences on how the results were understood.
    pub remarks: Vec<String>,
    /// The tool's own names for arms, and the arm that each stands for. The first for an arm wins.
    pub usual_arms: &'static [(&'static str, &'static str)],
}

impl Batch {
    pub fn of(records: Vec<Record>) -> Self {
        Self { records, ..Self::default() }
    }

    pub fn remark(mut self, applies: bool, remark: impl Into<String>) -> Self {
        self.remarks.extend(applies.then(|| remark.into()));
        self
    }

    pub fn append(&mut self, other: Self) {
        self.records.extend(other.records);
        for remark in other.remarks {
            if !self.remarks.contains(&remark) {
                self.remarks.push(remark);
            }
        }
        if self.usual_arms.is_empty() {
            self.usual_arms = other.usual_arms;
        }
    }
}
