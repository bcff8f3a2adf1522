//! One thing that is, or may be, wrong with a task.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::text::{self, keywords};
use crate::error::{Location, shown};
use crate::format::task::{Suite, Task};

const QUOTED_CHARS: usize = 80;

keywords! {
    pub enum Severity {
        Failure = "failure",
        Warning = "warning",
    }
}

keywords! {
    pub enum Kind {
        SetupFails = "setup_fails",
        NoReference = "no_reference",
        ReferenceFails = "reference_fails",
        UntouchedPasses = "untouched_passes",
        Flaky = "flaky",
        EchoPasses = "echo_passes",
        ChecksGivenAway = "checks_given_away",
        AnswerGivenAway = "answer_given_away",
        MechanismInInstruction = "mechanism_in_instruction",
        SkillInEnvironment = "skill_in_environment",
        SkillTextInTests = "skill_text_in_tests",
        TestsInSkill = "tests_in_skill",
        NotStorable = "not_storable",
        SameProblem = "same_problem",
        UnmeasuredMetric = "unmeasured_metric",
        UnseenByJudge = "unseen_by_judge",
        NoActions = "no_actions",
        UnheededSetting = "unheeded_setting",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskFinding {
    pub severity: Severity,
    pub kind: Kind,
    pub path: PathBuf,
    pub line: Option<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl TaskFinding {
    pub(super) fn new(
        fails: bool,
        kind: Kind,
        path: impl Into<PathBuf>,
        message: impl Into<String>,
    ) -> Self {
        let severity = if fails { Severity::Failure } else { Severity::Warning };
        Self { severity, kind, path: path.into(), line: None, message: message.into(), help: None }
    }

    pub(super) fn failure(
        kind: Kind,
        path: impl Into<PathBuf>,
        message: impl Into<String>,
    ) -> Self {
        Self::new(true, kind, path, message)
    }

    pub(super) fn warning(
        kind: Kind,
        path: impl Into<PathBuf>,
        message: impl Into<String>,
    ) -> Self {
        Self::new(false, kind, path, message)
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Names the line on which this byte of the file's text stands.
    pub(super) fn at_byte(self, text: &str, byte: usize) -> Self {
        Self { line: Some(text[..byte].matches('\n').count() + 1), ..self }
    }

    pub fn fails(&self) -> bool {
        self.severity == Severity::Failure
    }

    /// Whether a drafted task is dropped for this: any failure, or a warning that it gives something away.
    pub fn spoils_a_draft(&self) -> bool {
        use Kind::*;
        self.fails()
            || matches!(
                self.kind,
                EchoPasses | ChecksGivenAway | AnswerGivenAway | SkillInEnvironment
            )
    }

    /// Turns a path inside the task into the file to open, which may be one that the suite shares.
    pub(super) fn place_in(&mut self, suite: &Suite, task: &Task) {
        let path = self.path.to_string_lossy();
        let own = suite.files.get(&format!("{}/{path}", task.name));
        if let Some(own) = own.filter(|_| path == crate::format::task::INSTRUCTION) {
            // The prompt is the end of the file: canary comments come before it.
            let lines = crate::base::files::decode(&own.bytes).unwrap_or_default().lines().count();
            self.line =
                self.line.map(|line| line + lines.saturating_sub(task.instruction.lines().count()));
        }
        let is_shared = own.is_none() && suite.files.get(&path).is_some();
        let folder = if is_shared { &suite.folder } else { &task.folder };
        self.path = shown(&folder.join(&self.path)).components().collect();
    }
}

impl fmt::Display for TaskFinding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", Location(self.path.display(), self.line), self.message)
    }
}

/// A user's text in backticks, on one short line.
pub fn quote(passage: &str) -> String {
    let line = text::one_line(&passage.split_whitespace().collect::<Vec<_>>().join(" "));
    format!("`{}`", text::shortened(&line, QUOTED_CHARS))
}
