//! One thing that `verify` or `gate` has to say.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::base::text::keywords;
use crate::error::{Error, Location};
use crate::format::collection::Collection;

keywords! {
    /// The promise that a finding is about.
    pub enum Promise {
        /// The lock was committed before the runs.
        Order = "order",
        /// What was run is the registered bytes.
        Registration = "registration",
        /// Every run is there, as it was logged.
        Runs = "runs",
        /// Every number follows from the raw logs.
        Numbers = "numbers",
        /// No agent saw the hidden tests.
        Holdout = "holdout",
        /// Earlier attempts are counted.
        Attempts = "attempts",
        /// A skill in `skills/` has a receipt for its bytes.
        Receipt = "receipt",
        /// The receipt meets the collection's policy.
        Policy = "policy",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub promise: Promise,
    pub message: String,
    /// Relative to the collection.
    pub path: Option<String>,
    pub line: Option<usize>,
    pub help: Option<String>,
}

impl Promise {
    pub fn finding(self, message: impl Into<String>) -> Finding {
        Finding { promise: self, message: message.into(), path: None, line: None, help: None }
    }

    /// An error in reading a study, as a finding about it.
    pub fn broken_by(self, error: Error, collection: &Collection) -> Finding {
        let relative = |path: &Path| {
            path.strip_prefix(collection.root()).unwrap_or(path).display().to_string()
        };
        let Error { message, path, line, help, .. } = error;
        Finding { promise: self, message, path: path.as_deref().map(relative), line, help }
    }
}

impl Finding {
    pub fn at(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// `path:line: message`, without the help.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{}: {}", Location(path, self.line), self.message),
            None => f.write_str(&self.message),
        }
    }
}
