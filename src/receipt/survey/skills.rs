//! Where each gated skill stands: admitted, edited since, or without a receipt.

use std::collections::HashMap;

use serde::Serialize;

use super::{StudyStatus, SurveyedStudy};
use crate::base::files::Digest;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::policy::{Exemption, Mode, Policy};
use crate::format::skill::edit::Edit;
use crate::format::study::{Lock, StudyName};
use crate::format::versions::Version;
use crate::history::gated_skills::{self, GatedPlugin, GatedSkill};
use crate::receipt::verify::{self, Promise};

pub struct SurveyedSkill {
    pub gated: GatedSkill,
    pub standing: SkillStanding,
    /// The digest by which its studies know it: the tested one, also after a rename or a minor edit.
    pub tested_as: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "standing", rename_all = "snake_case")]
pub enum SkillStanding {
    /// The latest study that admits exactly these bytes.
    Admitted { study: StudyName },
    /// Admitted, and edited since within `minor_edits`. It is never shown as plain "admitted".
    Edited { study: StudyName, edit: Edit },
    /// The policy's `waivers` let this version in.
    Waived { reason: String },
    /// This study admitted it, but the skill or a task has changed since, so no receipt holds.
    Stale { study: StudyName },
    /// It has no receipt, and the policy's `mode` or `untested` lets it stay.
    Untested,
    /// It has no receipt, though the policy demands one. `gate --waive` leaves such a skill.
    NoReceipt,
}

impl SkillStanding {
    /// Whether a receipt holds for it, perhaps with minor edits since.
    pub fn is_admitted(&self) -> bool {
        matches!(self, Self::Admitted { .. } | Self::Edited { .. })
    }
}

/// Every gated skill in the working tree, and each plugin there that was studied as one, by path.
pub fn survey(
    collection: &Collection,
    repo: &Repo,
    studies: &[SurveyedStudy],
) -> Result<Vec<SurveyedSkill>> {
    let policy = collection.policy()?;
    let mut admissions: Vec<Admission> = (studies.iter())
        .filter(|study| study.receipt.was_admitted() && study.label != StudyStatus::Withdrawn)
        .filter_map(|study| Some((study, study.lock()?)))
        .collect();
    // Latest first. In a shallow clone all share one commit, so the name decides.
    admissions.sort_by_key(|(study, _)| (study.receipt.commits.registered, study.name()));
    admissions.reverse();
    let mut index = Admissions {
        collection,
        policy: &policy,
        by_bytes: HashMap::new(),
        by_words: HashMap::new(),
    };
    for (study, lock) in admissions {
        index.by_bytes.entry(lock.skill.identity).or_default().push((study, lock));
        let tested = verify::tested_skill(lock, collection);
        let description = tested.as_ref().and_then(|skill| skill.description());
        for key in description.into_iter().chain([lock.skill.name.as_str()]) {
            index.by_words.entry(key.to_owned()).or_default().push((study, lock));
        }
    }
    let gated = gated_skills::of_working_tree(collection, repo)?;
    let mut skills: Vec<SurveyedSkill> =
        gated.read_all()?.into_iter().map(|gated| index.of(gated)).collect();
    for lock in studies.iter().filter_map(SurveyedStudy::lock) {
        for GatedPlugin { whole, members } in gated.plugins_of(lock)? {
            if skills.iter().any(|known| known.gated.name == whole.name) {
                continue;
            }
            let plugin = index.of(whole);
            // An admitted plugin stands for its skills, none of which is admitted alone.
            if plugin.standing.is_admitted() {
                skills.retain(|skill| {
                    skill.standing.is_admitted() || !members.contains(&skill.gated.path)
                });
            }
            skills.push(plugin);
        }
    }
    skills.sort_by(|a, b| a.gated.path.cmp(&b.gated.path));
    Ok(skills)
}

type Admission<'a> = (&'a SurveyedStudy, &'a Lock);

struct Admissions<'a> {
    collection: &'a Collection,
    policy: &'a Policy,
    by_bytes: HashMap<Digest, Vec<Admission<'a>>>,
    /// By the skill's name, and by its description, which a rename keeps.
    by_words: HashMap<String, Vec<Admission<'a>>>,
}

impl Admissions<'_> {
    fn of(&self, gated: GatedSkill) -> SurveyedSkill {
        let exact = self.by_bytes.get(&gated.digest).map_or(&[][..], Vec::as_slice);
        let words = gated
            .skill
            .iter()
            .flat_map(|skill| [Some(skill.name()), skill.description()])
            .flatten();
        let alike: Vec<&Admission> =
            words.filter_map(|key| self.by_words.get(key)).flatten().collect();
        let edited = |(study, lock): &&Admission| {
            let has_its_tasks = study.receipt.stale.iter().all(|it| it.promise == Promise::Receipt);
            let tested = verify::tested_skill(lock, self.collection)
                .filter(|_| has_its_tasks && self.policy.version > Version::V1)?;
            let (edit, study) = (
                verify::edit_since(lock, &tested, &gated, self.policy.minor_edits).ok()?,
                study.name().clone(),
            );
            let standing = if edit.diff.is_empty() {
                SkillStanding::Admitted { study }
            } else {
                SkillStanding::Edited { study, edit }
            };
            Some((standing, lock.skill.identity))
        };
        let admitted = exact.iter().find(|(study, _)| study.label == StudyStatus::Admitted);
        let admitted = admitted.map(|(study, _)| {
            (SkillStanding::Admitted { study: study.name().clone() }, gated.digest)
        });
        if let Some((standing, tested_as)) = admitted.or_else(|| alike.iter().find_map(edited)) {
            return SurveyedSkill { gated, standing, tested_as };
        }
        let is_named = |(_, lock): &&Admission| {
            gated.skill.as_ref().is_ok_and(|it| it.name() == lock.skill.name)
        };
        let earlier = exact.first().or(alike.iter().copied().find(is_named));
        let is_stale = earlier.is_some_and(|(study, _)| study.label == StudyStatus::Stale);
        let standing = match (self.policy.exemption(&gated.name, gated.digest), earlier) {
            (Some(Exemption::Waived(waiver)), _) => {
                SkillStanding::Waived { reason: waiver.reason.clone() }
            }
            (Some(Exemption::Untested), _) => SkillStanding::Untested,
            (None, Some((study, _))) if is_stale || self.policy.mode == Mode::All => {
                SkillStanding::Stale { study: study.name().clone() }
            }
            _ if self.policy.mode == Mode::All => SkillStanding::NoReceipt,
            _ => SkillStanding::Untested,
        };
        SurveyedSkill { tested_as: gated.digest, gated, standing }
    }
}
