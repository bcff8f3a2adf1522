//! The runs that a reader found, and all that it found beside them.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use serde::Serialize;

use super::record::Record;
use super::tools::Tool;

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
        let shared = Rc::new(file.to_owned());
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
