//! Who signed a study's runs.

use std::collections::HashMap;

use serde::Serialize;

use super::Receipt;
use crate::base::signature::PublicKey;
use crate::base::text::{count, one_line};
use crate::format::log::Logs;
use crate::format::log::journal::Entry;
use crate::format::policy::{Policy, Refusal};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Signatures {
    /// Who ran the study, in words. It is empty until there is a run.
    pub summary: String,
    pub signers: Vec<Signer>,
    pub unsigned_runs: usize,
    /// The journals that bear on the result and have no signature.
    pub unsigned_journals: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Signer {
    pub key: PublicKey,
    pub fingerprint: String,
    /// The key's name among the policy's `runners`, or `None` if it is not listed.
    pub runner: Option<String>,
    /// The runs whose agent it started.
    pub runs: usize,
}

impl Signatures {
    pub(super) fn of(logs: &Logs, runners: &[PublicKey]) -> Self {
        let mut all = Self::default();
        // The signer who started each run, by index.
        let mut started: HashMap<&str, usize> = HashMap::new();
        for worker in logs.journal.workers.iter().filter(|worker| worker.bears_on_result()) {
            let Some(key) = &worker.signer else {
                all.unsigned_journals.push(worker.file_name.clone());
                continue;
            };
            let index =
                all.signers.iter().position(|known| known.key == *key).unwrap_or_else(|| {
                    let (key, fingerprint) = (key.clone(), key.fingerprint());
                    all.signers.push(Signer { key, fingerprint, runner: None, runs: 0 });
                    all.signers.len() - 1
                });
            for entry in &worker.entries {
                if let Entry::Start { run, .. } = entry {
                    started.insert(run, index);
                }
            }
        }
        let unsigned = logs.journal.workers.iter().filter(|worker| worker.signer.is_none());
        for entry in unsigned.flat_map(|worker| &worker.entries) {
            if let Entry::End { run, .. } = entry {
                started.remove(run.as_str());
            }
        }
        for run in &logs.runs {
            let agents_run = run.regrade_of.as_ref().unwrap_or(&run.id);
            match started.get(run.id.as_str()).and(started.get(agents_run.as_str())) {
                Some(index) => all.signers[*index].runs += 1,
                None => all.unsigned_runs += 1,
            }
        }
        all.name_signers(runners);
        all
    }

    /// Names each signer as `runners` does. A key's own comment is never shown: anyone can write it.
    fn name_signers(&mut self, runners: &[PublicKey]) {
        for signer in &mut self.signers {
            let listed = runners.iter().find(|runner| **runner == signer.key);
            signer.runner = listed.map(|runner| match runner.comment() {
                "" => signer.fingerprint.clone(),
                name => one_line(name),
            });
        }
        let names = self.signers.iter().map(|signer| match &signer.runner {
            Some(name) => format!("the runner {name}"),
            None => format!("the unlisted key {}", signer.fingerprint),
        });
        let names = names.collect::<Vec<_>>().join(" and ");
        self.summary = match (self.signers.is_empty(), self.unsigned_runs) {
            (true, 0) => String::new(),
            (true, _) => "run by its author".into(),
            (false, 0) if self.unsigned_journals.is_empty() => format!("signed by {names}"),
            (false, 0) => format!("signed by {names}, apart from a journal"),
            (false, runs) => format!("signed by {names}, apart from {}", count(runs, "run")),
        };
    }

    /// Whether all that bears on the result was signed, each part by one of `runners`.
    pub fn are_all_by(&self, runners: &[PublicKey]) -> bool {
        self.unsigned_runs == 0
            && self.unsigned_journals.is_empty()
            && !self.signers.is_empty()
            && self.signers.iter().all(|signer| runners.contains(&signer.key))
    }
}

impl Receipt {
    /// Why a policy refuses the signatures of the study's runs, if it does.
    pub fn refused_by_runners(&self, policy: &Policy) -> Option<Refusal> {
        let is_demanded = !policy.runners.is_empty() && self.runs.logged > 0;
        (is_demanded && !self.signatures.are_all_by(&policy.runners)).then(|| {
            let fault = format!(
                "the policy demands that a listed runner sign every run, and this study was {}",
                self.signatures.summary
            );
            Refusal::new("runners", fault)
        })
    }
}
