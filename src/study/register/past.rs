//! What the history says of a draft: its earlier attempts, and the version that was last admitted.

use super::draft::{Draft, read_skill};
use crate::error::{Error, Result};
use crate::format::collection::PREREGISTRATIONS;
use crate::format::skill::Skill;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::{ON, PREVIOUS};
use crate::format::versions::Version;
use crate::history::attempts::{Attempt, AttemptIndex};
use crate::history::order::History;
use crate::receipt::{update, verify};

impl Draft {
    /// The repository's history, read on first use: placebos can be drafted without a repository.
    pub fn history(&self) -> Result<&History> {
        let read = || History::read(self.collection.repo()?);
        self.history.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// The skill's other studies that have runs.
    fn attempts(&self) -> Result<Vec<Attempt>> {
        let repo = self.collection.repo()?;
        let index = AttemptIndex::read(&self.collection, repo, self.history()?)?;
        let mut attempts = index.at(&self.whole_skill, Version::CURRENT);
        attempts.retain(|attempt| attempt.study != self.study);
        Ok(attempts)
    }

    /// The studies that count against this one.
    pub fn earlier_attempts(&self) -> Result<Vec<StudyName>> {
        verify::earlier_attempts(&self.collection, self.history()?, self.attempts()?)
    }

    pub(super) fn last_admission(&self) -> Result<Option<Lock>> {
        Ok(update::last_admission(&self.collection, &self.attempts()?, &self.skill).cloned())
    }

    /// The skill of the arm `previous`, which the claim places at `path`. If the skill under test lies
    /// there, it was edited in place, and the arm gets the bytes that were last admitted.
    pub(super) fn previous(&self, path: &str) -> Result<Skill> {
        let (collection, keys) = (&self.collection, ["compare", PREVIOUS]);
        let copy_of = |lock: Option<Lock>| verify::tested_skill(&lock?, collection);
        let study = path
            .strip_prefix(&format!("{PREREGISTRATIONS}/"))
            .and_then(|it| it.strip_suffix(&format!("/{ON}")));
        if let Some(copy) =
            copy_of(study.and_then(|name| Lock::read(collection, &name.parse().ok()?).ok()))
        {
            return Ok(copy);
        }
        let named = read_skill(collection, &self.claim, &keys, path)?;
        if named.identity() != self.whole_skill.identity() {
            return Ok(named.installed(&[])?.0);
        }
        copy_of(self.last_admission()?).ok_or_else(|| {
            let fault = Error::new(format!(
                "`{PREVIOUS}` is the skill under test, and no version of it was admitted"
            ));
            self.claim
                .blame(&keys, fault.help("name a copy of the old version, or remove this arm"))
        })
    }
}
