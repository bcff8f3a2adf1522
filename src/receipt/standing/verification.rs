//! What `verify` finds: each study's receipt, with its label.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Label, Marks, StudyStanding, TaskOwners, study};
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::format::study::StudyName;
use crate::history::order::History;
use crate::receipt::verify::{Options, Receipt, Standing, Verifier};

#[derive(Debug, Serialize)]
pub struct Verification {
    /// Sorted by name. A claim that was never registered has no receipt.
    pub studies: Vec<Labelled>,
}

#[derive(Debug, Serialize)]
pub struct Labelled {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub label: Label,
}

impl Verification {
    /// Checks the study that the user typed, or else every one that the collection has or ever had.
    pub fn of(collection: &Collection, typed: Option<&str>, options: &Options) -> Result<Self> {
        let repo = collection.repo()?;
        let history = History::read_whole(repo)?;
        let verifier = Verifier::new(collection, &history, options);
        let asked = match typed {
            Some(typed) => vec![verifier.find(typed)?],
            None => verifier.studies()?,
        };
        let policy = verifier.policy();
        let mut receipts = verifier.receipts(&asked)?;
        if typed.is_some() {
            let related = Vec::from_iter(receipts.iter().flat_map(bearing_on_label));
            let quick = Options::default();
            receipts.extend(verifier.with_options(&quick).receipts(&related)?);
        }
        let mut owners = TaskOwners::new(repo, &history, None, &receipts)?;
        let mut studies = Vec::new();
        for receipt in receipts {
            let tasks = owners.of(&receipt)?;
            studies.push(StudyStanding::new(receipt, policy, tasks, Marks::default()));
        }
        study::cap_updates(&mut studies, policy);
        let labelled = |it: StudyStanding| Labelled { receipt: it.receipt, label: it.label };
        Ok(Self { studies: studies.into_iter().take(asked.len()).map(labelled).collect() })
    }

    pub fn receipts(&self) -> impl Iterator<Item = &Receipt> {
        self.studies.iter().map(|study| &study.receipt)
    }

    /// The exit code. A study that waits for its first run is fine; one left midway is incomplete.
    pub fn exit(&self) -> Exit {
        let is_midway = |it: &Receipt| it.standing == Standing::Unfinished && it.runs.logged > 0;
        if self.receipts().any(|receipt| receipt.standing == Standing::Invalid) {
            Exit::Failed
        } else if self.receipts().any(is_midway) {
            Exit::Incomplete
        } else {
            Exit::Fine
        }
    }
}

/// The other studies of a receipt's skill, which tell whose its tasks are and what it rests on.
fn bearing_on_label(receipt: &Receipt) -> BTreeSet<StudyName> {
    let full = receipt.lock.iter().flat_map(|lock| &lock.update).map(|update| &update.full);
    receipt.attempts.earlier.iter().chain(&receipt.attempts.others).chain(full).cloned().collect()
}
