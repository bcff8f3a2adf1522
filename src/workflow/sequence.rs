//! The steps from a claim to a committed verdict. Each step skips what is already done.

use crate::analysis::verdict::{self, Verdict};
use crate::base::files::Tree;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::study::StudyName;
use crate::protocol::register::{self, Registration};
use crate::protocol::run::{self, Observer, Options};

/// One study, and how to run it.
pub struct Sequence<'a> {
    pub collection: &'a Collection,
    pub study: &'a StudyName,
    pub options: &'a Options,
}

impl Sequence<'_> {
    /// Registers the study, runs it and commits its runs. `None` if the registration was refused.
    pub fn complete(
        &self,
        show: impl FnOnce(&Registration),
        observer: &dyn Observer,
    ) -> Result<Option<Verdict>> {
        let registration =
            register::register(self.collection, self.study, self.options.no_sandbox)?;
        show(&registration);
        if !matches!(registration, Registration::Done(_)) {
            return Ok(None);
        }
        let verdict = self.run_to_verdict(observer)?;
        self.commit_runs().map(|()| Some(verdict))
    }

    /// Makes the missing runs of a registered study, and decides it.
    pub fn run_to_verdict(&self, observer: &dyn Observer) -> Result<Verdict> {
        run::run(self.collection, self.study, self.options, observer)?;
        verdict::read(self.collection, self.study)
    }

    /// Commits the study's logs and nothing else.
    fn commit_runs(&self) -> Result<()> {
        let (folder, mut logs) = (self.study.logs_folder(), Tree::default());
        logs.graft(&folder, &Tree::read(&self.collection.path(&folder))?);
        let repo = Repo::open(self.collection.root())?;
        repo.check_can_commit()?;
        repo.commit(&logs, &[], &format!("Log the runs of {}", self.study)).map(drop)
    }
}
