//! The skills that the policy lets in without a receipt.

use std::collections::HashSet;

use super::document::{Part, Table};
use super::{Label, Study};
use crate::collection::Collection;
use crate::error::Result;
use crate::files::Digest;
use crate::git::Repo;
use crate::policy::{Exemption, Policy};
use crate::text::count;
use crate::verify::shelf::Shelf;

/// Each by its path below `skills/`.
#[derive(Default)]
pub struct Exempt {
    /// With the waiver's reason.
    waived: Vec<(String, String)>,
    untested: Vec<String>,
}

impl Exempt {
    /// Those that `skills/` holds in the listed version, and that no study has admitted since.
    pub fn of(collection: &Collection, repo: &Repo, studies: &[Study]) -> Result<Self> {
        let (policy, mut exempt) = (Policy::read(collection)?, Self::default());
        if policy.waivers.is_empty() && policy.untested.is_empty() {
            return Ok(exempt);
        }
        let admitted: HashSet<Digest> = (studies.iter())
            .filter(|study| study.label == Label::Admitted)
            .filter_map(|study| Some(study.lock()?.skill.identity))
            .collect();
        for (name, shelved) in Shelf::on_disk(repo, collection)?.skills {
            match policy.exemption(&name, shelved.digest) {
                _ if admitted.contains(&shelved.digest) => {}
                Some(Exemption::Waived(waiver)) => {
                    exempt.waived.push((name, waiver.reason.clone()))
                }
                Some(Exemption::Untested) => exempt.untested.push(name),
                None => {}
            }
        }
        Ok(exempt)
    }

    pub fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        if !self.waived.is_empty() {
            let skills = count(self.waived.len(), "skill");
            let table = Table::of(&self.waived)
                .text("Skill", |(name, _)| format!("`{name}`"))
                .text("Reason for the waiver", |(_, reason)| reason.clone());
            parts.push(Part::Paragraph(format!("{skills} waived, and let in with no receipt:")));
            parts.push(Part::Table(table.done()));
        }
        if !self.untested.is_empty() {
            let names: Vec<String> = self.untested.iter().map(|name| format!("`{name}`")).collect();
            parts.push(Part::Paragraph(format!(
                "{} untested, and older than the gate: {}.",
                count(names.len(), "skill"),
                names.join(", ")
            )));
        }
        parts
    }
}
