//! Stops a study before it is paid for, if the gate would refuse its result.

use super::{Ending, Purpose, Sequence};
use crate::base::files::Digest;
use crate::error::Result;
use crate::format::policy::Refusal;
use crate::format::study::{Lock, Terms};
use crate::study::run::signing;

/// Where a merged registration would be. The first that exists is taken for the base.
const BASES: [&str; 7] = [
    "upstream/HEAD",
    "upstream/main",
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
];

impl Sequence<'_> {
    pub(super) fn against_policy(&self, lock: &Lock, purpose: Purpose) -> Result<Option<Ending>> {
        self.refusing(self.collection.policy()?.refusals(lock), purpose)
    }

    /// Like [`Sequence::against_policy`], as far as it can be told before the study has tasks.
    pub(super) fn against_policy_so_far(
        &self,
        terms: &Terms,
        purpose: Purpose,
    ) -> Result<Option<Ending>> {
        let missing = self.collection.policy()?.require.missing_models(&terms.agent.models);
        let refusal =
            |model| Refusal::new("require.models", format!("it would not run on {model}"));
        self.refusing(missing.into_iter().map(refusal).collect(), purpose)
    }

    /// Adds the refusals of how the runs would be made.
    fn refusing(&self, mut refusals: Vec<Refusal>, purpose: Purpose) -> Result<Option<Ending>> {
        if !matches!(purpose, Purpose::Admission | Purpose::Contribution { .. }) {
            return Ok(None);
        }
        let policy = self.collection.policy()?;
        if policy.require.sandbox && self.options.no_sandbox {
            refusals.push(Refusal::new("require.sandbox", "its runs would have no sandbox"));
        }
        let key = signing::key(self.options)?.map(|key| key.public());
        let is_listed = key.is_some_and(|key| policy.runners.contains(&key));
        if purpose == Purpose::Admission && !policy.runners.is_empty() && !is_listed {
            let fault = "its runs would not be signed by a listed runner: register it and leave the \
                runs to the maintainers, or put a runner's key in SUGARPILL_SIGNING_KEY";
            refusals.push(Refusal::new("runners", fault));
        }
        let reasons: Vec<String> = refusals.iter().map(Refusal::to_string).collect();
        Ok((!reasons.is_empty()).then_some(Ending::Refused(reasons)))
    }

    /// Stops a registered study if the policy wants it merged first, and the base does not have it yet.
    pub(super) fn unmerged(&self, lock: &Lock, purpose: Purpose) -> Result<Option<Ending>> {
        if purpose != Purpose::Admission || !self.collection.policy()?.require.registration_first {
            return Ok(None);
        }
        let repo = self.collection.repo()?;
        let tip =
            |name| repo.git.revparse_single(name).and_then(|found| found.peel_to_commit()).ok();
        let Some(base) = BASES.into_iter().find_map(tip) else { return Ok(None) };
        let merged = repo.file(&base, &self.study.lock_file())?.map(Digest::of);
        Ok((merged != Some(lock.digest)).then_some(Ending::AwaitsMerge))
    }
}
