//! When each run and journal of one study was committed.

use std::collections::BTreeMap;

use super::{Commit, History, Objects, Version};
use crate::error::Result;
use crate::format::log::JOURNAL;
use crate::format::study::StudyName;

/// Every version that was ever committed, ancestors first.
#[derive(Debug, Default)]
pub struct RunHistory {
    /// The runs' folders, by name.
    pub runs: BTreeMap<String, Vec<Version>>,
    /// The workers' journals, by file name.
    pub journals: BTreeMap<String, Vec<Version>>,
}

impl RunHistory {
    /// The commit that first added each run.
    fn arrivals(&self) -> impl Iterator<Item = Commit> {
        self.runs.values().filter_map(|versions| Some(versions.first()?.commit))
    }

    pub fn first(&self) -> Option<Commit> {
        self.arrivals().min()
    }

    pub fn last(&self) -> Option<Commit> {
        self.arrivals().max()
    }
}

impl History {
    /// What the commits `within` did to a study's logs.
    pub fn runs(
        &self,
        objects: &mut Objects,
        study: &StudyName,
        within: impl Fn(Commit) -> bool,
    ) -> Result<RunHistory> {
        let mut found = RunHistory::default();
        for (folder, before) in
            self.of(study).logs.iter().filter(|(folder, _)| within(folder.commit))
        {
            let commit = folder.commit;
            for change in objects.introduced(Some(folder.id), before)? {
                let Some(id) =
                    change.id.filter(|_| change.is_folder && !change.name.starts_with('.'))
                else {
                    continue;
                };
                if change.name != JOURNAL {
                    found.runs.entry(change.name).or_default().push(Version { commit, id });
                    continue;
                }
                for file in objects.introduced(Some(id), &change.before)? {
                    if let Some(id) =
                        file.id.filter(|_| !file.is_folder && !file.name.starts_with('.'))
                    {
                        found.journals.entry(file.name).or_default().push(Version { commit, id });
                    }
                }
            }
        }
        Ok(found)
    }
}
