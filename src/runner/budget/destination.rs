//! The journal that a budget writes to.

use std::path::PathBuf;

use crate::base::files::Digest;
use crate::error::Result;
use crate::format::collection::{Collection, LocalState, PILOTS};
use crate::format::log::journal::{Entry, Writer};
use crate::format::log::{JOURNAL, Journal};
use crate::format::study::StudyName;

pub struct Destination {
    /// `None` until the first entry, so that a command which pays for nothing writes nothing.
    writer: Option<Writer>,
    folder: PathBuf,
    study: StudyName,
    /// The collection whose `pilots/` holds the folder, if one does.
    guarded_in: Option<Collection>,
    /// The entries so far, until the registered study's journal takes over.
    early: Option<Vec<Entry>>,
}

impl Destination {
    pub fn early(collection: &Collection, study: &StudyName) -> Self {
        Self {
            writer: None,
            folder: collection.path(study.pilots_folder()).join(JOURNAL),
            study: study.clone(),
            guarded_in: Some(collection.clone()),
            early: Some(Vec::new()),
        }
    }

    pub fn apart(collection: &Collection, name: &StudyName) -> Result<Self> {
        let folder = collection.local_state(LocalState::Journals)?.join(name.as_str());
        Ok(Self { folder, guarded_in: None, ..Self::early(collection, name) })
    }

    /// Turns to another journal, which first gets `cap` and the calls so far.
    pub fn go_on_in(&mut self, mut writer: Writer, cap: Option<Entry>) -> Result<()> {
        let early = self.early.take().into_iter().flatten();
        let calls = early.filter(|entry| !matches!(entry, Entry::Budget { .. }));
        cap.into_iter().chain(calls).try_for_each(|entry| writer.append(&entry))?;
        self.writer = Some(writer);
        Ok(())
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            unopened => {
                self.guarded_in
                    .iter()
                    .try_for_each(|collection| collection.guard_runs(PILOTS, &self.study))?;
                let first = Digest::of(self.study.as_str());
                let seen = Journal::read(&self.folder, first, &mut Vec::new())?;
                unopened.insert(Writer::create(&self.folder, first, &seen, None, None)?)
            }
        };
        self.early.iter_mut().for_each(|early| early.push(entry.clone()));
        writer.append(entry)
    }
}
