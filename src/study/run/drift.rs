//! Stops a study when the agent's version, the judge's or the model that answers changes partway.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Exit, Result};
use crate::format::log::journal::Entry;
use crate::format::log::{Logs, Outcome, Run};

const PROGRAM: &str = "the agent's version";

pub struct DriftDetector {
    /// The first value of each thing that is watched.
    first: Mutex<HashMap<String, String>>,
    accepted: HashSet<String>,
}

struct Change {
    what: String,
    from: String,
    to: String,
}

impl DriftDetector {
    /// Checks the logs and the agent's present `version`. A change is an error, or with `accept` a journal entry.
    pub fn new(
        logs: &Logs,
        version: Option<String>,
        accept: bool,
    ) -> Result<(Self, Option<Entry>)> {
        let earlier = logs.journal.entries().filter_map(|entry| {
            if let Entry::ChangeAccepted { to } = entry { Some(to.clone()) } else { None }
        });
        let mut detector = Self { first: Mutex::default(), accepted: earlier.flatten().collect() };
        let mut runs: Vec<&Run> = logs.runs.iter().collect();
        runs.sort_by_key(|run| run.started_at);
        let mut changes: Vec<Change> =
            runs.into_iter().flat_map(|run| detector.changes_in(run)).collect();
        changes.extend(detector.see(PROGRAM.into(), version.as_deref()));
        if let Some(change) = changes.first().filter(|_| !accept) {
            return Err(change.error());
        }
        let to: Vec<String> = changes
            .into_iter()
            .map(|change| change.to)
            .filter(|to| detector.accepted.insert(to.clone()))
            .collect();
        Ok((detector, (!to.is_empty()).then_some(Entry::ChangeAccepted { to })))
    }

    pub fn before_run(&self, version: Option<&str>) -> Result<()> {
        self.see(PROGRAM.into(), version).map_or(Ok(()), |change| Err(change.error()))
    }

    pub fn after_run(&self, run: &Run) -> Result<()> {
        self.changes_in(run).first().map_or(Ok(()), |change| Err(change.error()))
    }

    fn changes_in(&self, run: &Run) -> Vec<Change> {
        if matches!(run.outcome, Outcome::Void { .. }) {
            return Vec::new();
        }
        let served = self.see(
            format!("the model that answers for `{}`", run.block.model),
            run.agent.served_model.as_deref(),
        );
        let judge = self.see("the judge's version".into(), run.agent.judge_version.as_deref());
        [self.see(PROGRAM.into(), run.agent.version.as_deref()), served, judge]
            .into_iter()
            .flatten()
            .collect()
    }

    fn see(&self, what: String, value: Option<&str>) -> Option<Change> {
        let to = value?.to_owned();
        let from = self
            .first
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(what.clone())
            .or_insert_with(|| to.clone())
            .clone();
        (from != to && !self.accepted.contains(&to)).then_some(Change { what, from, to })
    }
}

impl Change {
    fn error(&self) -> Error {
        Error::new(format!(
            "{} changed inside the study, from {} to {}",
            self.what, self.from, self.to
        ))
        .help("go on with `--accept-change`, which the verdict shows; or register a new study")
        .exit(Exit::Incomplete)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_updates_itself_stops_the_study_before_its_next_run() {
        let (detector, _) =
            DriftDetector::new(&Logs::default(), Some("2.1".into()), false).unwrap();

        assert!(detector.before_run(Some("2.1")).is_ok());
        let stopped = detector.before_run(Some("2.2")).unwrap_err();
        assert_eq!(stopped.exit, Exit::Incomplete);
        assert!(stopped.message.ends_with("from 2.1 to 2.2"));
    }
}
