//! The skills that the policy lets in without a receipt.

use std::collections::HashSet;

use crate::base::files::Digest;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::policy::{Exemption, Policy};
use crate::provenance::gated_skills::GatedSkills;
use crate::workflow::survey::SurveyedStudy;

/// Each by its path below `skills/`.
#[derive(Default)]
pub struct Exempt {
    /// With the waiver's reason.
    pub waived: Vec<(String, String)>,
    pub untested: Vec<String>,
}

impl Exempt {
    /// Those that `skills/` holds in the listed version, and that no study has admitted since.
    pub fn of(collection: &Collection, repo: &Repo, studies: &[SurveyedStudy]) -> Result<Self> {
        let (policy, mut exempt) = (Policy::read(collection)?, Self::default());
        if policy.waivers.is_empty() && policy.untested.is_empty() {
            return Ok(exempt);
        }
        let admitted: HashSet<Digest> =
            studies.iter().filter_map(|study| study.receipt.admitted_identity()).collect();
        for (name, gated_skill) in GatedSkills::on_disk(repo, collection)?.skills {
            match policy.exemption(&name, gated_skill.digest) {
                _ if admitted.contains(&gated_skill.digest) => {}
                Some(Exemption::Waived(waiver)) => {
                    exempt.waived.push((name, waiver.reason.clone()))
                }
                Some(Exemption::Untested) => exempt.untested.push(name),
                None => {}
            }
        }
        Ok(exempt)
    }
}
