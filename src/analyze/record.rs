//! One run, whichever tool made it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::rc::Rc;

use super::names::Name;
use crate::error::{self, Error};
use crate::format::log::Run;
use crate::format::trial::{Block, metric};
use crate::rule::decision::observation::Graded;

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

/// A table may have a million of these, so they share their names and keep the rest apart.
#[derive(Debug)]
pub struct Record {
    pub block: Block<Name>,
    /// Whether the results gave the trial's number.
    pub is_numbered: bool,
    /// Empty where a whole file is one arm, and does not say which.
    pub arm: Name,
    pub grade: Grade,
    pub caveat: Option<Caveat>,
    /// Whether its answer came from a cache, and is that of another of its task's runs.
    pub is_copy: bool,
    /// Only those that were measured.
    pub metrics: Box<[(Name, f64)]>,
    pub file: Option<Rc<PathBuf>>,
    pub line: Option<NonZeroU32>,
    pub details: Option<Box<Details>>,
}

/// What evaluation tools say of a run, and tables do not.
#[derive(Debug, Default)]
pub struct Details {
    /// The skill, where the results name it.
    pub study: Option<String>,
    /// Why the run is void or ungraded, in its tool's words.
    pub cause: Option<String>,
    pub conditions: Vec<(Condition, String)>,
    pub checks: BTreeMap<String, bool>,
}

impl Record {
    pub fn new(
        model: Option<&str>,
        task: &str,
        trial: Option<u32>,
        arm: &str,
        grade: Grade,
    ) -> Self {
        let model = Name::new(model.unwrap_or(UNNAMED_MODEL));
        let block = Block { model, task: Name::new(task), trial: trial.unwrap_or(0) };
        Self { is_numbered: trial.is_some(), ..Self::in_block(block, Name::new(arm), grade) }
    }

    pub fn in_block(block: Block<Name>, arm: Name, grade: Grade) -> Self {
        Self {
            block,
            is_numbered: true,
            arm,
            grade,
            caveat: None,
            is_copy: false,
            metrics: Box::default(),
            file: None,
            line: None,
            details: None,
        }
    }

    pub fn details(&self) -> &Details {
        static NONE: Details =
            Details { study: None, cause: None, conditions: Vec::new(), checks: BTreeMap::new() };
        self.details.as_deref().unwrap_or(&NONE)
    }

    pub fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }

    pub fn of_study(mut self, study: Option<String>) -> Self {
        self.details_mut().study = study;
        self
    }

    pub fn with_cause(mut self, cause: Option<String>) -> Self {
        self.details_mut().cause = cause;
        self
    }

    pub fn with_checks(mut self, checks: BTreeMap<String, bool>) -> Self {
        self.details_mut().checks = checks;
        self
    }

    /// Sets these metrics, in place of any earlier values.
    pub fn measured<'a>(
        mut self,
        metrics: impl IntoIterator<Item = (&'a str, Option<f64>)>,
    ) -> Self {
        let mut all = BTreeMap::from_iter(self.metrics);
        for (name, value) in metrics {
            let name = Name::new(super::plain_name(name));
            match value {
                Some(value) => all.insert(name, value),
                None => all.remove(&name),
            };
        }
        self.metrics = all.into_iter().collect();
        self
    }

    /// Sets those of these metrics that it has no value for yet.
    pub fn also_measured<'a>(
        self,
        metrics: impl IntoIterator<Item = (&'a str, Option<f64>)>,
    ) -> Self {
        let new = metrics.into_iter().filter(|(name, _)| self.measurement(name).is_none());
        let new = Vec::from_iter(new);
        self.measured(new)
    }

    /// Adds the conditions that the results give.
    pub fn under(
        mut self,
        conditions: impl IntoIterator<Item = (Condition, Option<String>)>,
    ) -> Self {
        let known = conditions.into_iter().filter_map(|(kind, value)| Some((kind, value?)));
        self.details_mut().conditions.extend(known);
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
        self.measurement(metric::SCORE)
    }

    pub fn blame(&self, error: Error) -> Error {
        match &self.file {
            Some(file) => error.at(file.as_path()).line(self.line.map(|line| line.get() as usize)),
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

impl Graded for Record {
    fn block(&self) -> Block<&str> {
        self.block.borrowed()
    }

    fn arm(&self) -> &str {
        &self.arm
    }

    fn is_pass(&self) -> bool {
        self.grade == Grade::Passed
    }

    fn measurement(&self, name: &str) -> Option<f64> {
        self.metrics.iter().find(|(other, _)| **other == *name).map(|(_, value)| *value)
    }

    fn checks(&self) -> Option<&BTreeMap<String, bool>> {
        Some(&self.details.as_ref()?.checks)
    }

    fn logged(&self) -> Option<&Run> {
        None
    }
}
