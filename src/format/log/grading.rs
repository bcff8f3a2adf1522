//! `grade.log`: what the grader printed, then one line that says what it decided.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const RESULT_PREFIX: &str = "sugarpill-result: ";

/// What the hidden tests decided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    pub pass: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub checks: BTreeMap<String, bool>,
    /// The grader's own metrics. Each is finite.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
}

/// The output and the result of running the grader once.
#[derive(Clone, Debug, PartialEq)]
pub struct Grading {
    pub output: String,
    /// The grade, or why the grader could not finish.
    pub result: Result<Grade, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum ResultLine {
    Graded(Grade),
    Unfinished { error: String },
}

impl Grading {
    pub fn to_log(&self) -> String {
        let line = match self.result.clone() {
            Ok(grade) => ResultLine::Graded(grade),
            Err(error) => ResultLine::Unfinished { error },
        };
        let line = serde_json::to_string(&line).expect("a grade has only string keys");
        let gap = if self.output.is_empty() || self.output.ends_with('\n') { "" } else { "\n" };
        format!("{}{gap}{RESULT_PREFIX}{line}\n", self.output)
    }

    /// Reads a `grade.log`. Only its last line decides, so nothing
    /// that the agent's code prints can pose as a result.
    pub fn parse(log: &[u8]) -> Result<Self> {
        let log = String::from_utf8_lossy(log);
        let log = log.trim_end();
        let (output, last) = log.split_at(log.rfind('\n').map_or(0, |end| end + 1));
        let result =
            match last.strip_prefix(RESULT_PREFIX).and_then(|line| serde_json::from_str(line).ok())
            {
                Some(ResultLine::Graded(grade)) => Ok(grade),
                Some(ResultLine::Unfinished { error }) => Err(error),
                None => {
                    return Err(Error::new(format!(
                        "does not end in a `{}` line",
                        RESULT_PREFIX.trim()
                    )));
                }
            };
        Ok(Self { output: output.to_owned(), result })
    }
}
