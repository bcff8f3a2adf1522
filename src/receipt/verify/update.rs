//! Is an update what its full study allows, and does that study still stand?

use super::registration::irregular;
use super::study::{self, Check};
use super::{Finding, Options, Promise, tested_skill};
use crate::error::Result;
use crate::format::study::{Lock, StudyName};
use crate::receipt::update;

impl Check<'_> {
    pub fn update(&mut self) -> Result<()> {
        let (collection, lock) = (self.collection, self.lock);
        let derived = match lock.terms.updates.as_ref().map(|_| tested_skill(lock, collection)) {
            None => Ok(Default::default()),
            Some(Some(skill)) => update::derive(collection, lock, &skill),
            // The damaged copy of the skill is a fault already.
            Some(None) => return Ok(()),
        };
        let fault = match derived {
            Err(error) => error.to_string(),
            Ok((update, _)) if update != lock.update => {
                "it misstates the studies that it rests on".into()
            }
            Ok((_, margins)) if margins != lock.previous_margins => {
                "its margins for `previous` are not those that a full study gave".into()
            }
            Ok(_) => return self.check_full_study(),
        };
        self.fault(irregular(lock, &fault).help(self.start_over()));
        Ok(())
    }

    fn check_full_study(&mut self) -> Result<()> {
        let Some(update) = &self.lock.update else { return Ok(()) };
        let quick = Options::default();
        let full = study::check(&self.verifier.with_options(&quick), self.repo, &update.full)?;
        if !full.was_admitted() || full.retirement().is_some() {
            self.receipt.stale.push(rests_on_nothing(self.lock, &update.full));
        }
        Ok(())
    }
}

/// Makes an update stale, since the full study that beat the placebos for it admits nothing now.
pub(super) fn rests_on_nothing(lock: &Lock, full: &StudyName) -> Finding {
    Promise::Registration
        .finding(format!("the full study that it rests on, `{full}`, no longer admits the skill"))
        .at(lock.study.lock_file())
        .help("run `sugarpill test` on the skill, which starts a full study")
}
