//! Decides whether one version of one skill may enter, by the policy's mode.

use serde::Serialize;

use super::changes::{Change, ChangeKind};
use super::{Context, StudyCheck};
use crate::base::files::Digest;
use crate::base::text::shell_word;
use crate::error::Result;
use crate::format::policy::{Exemption, Mode, Share};
use crate::format::skill::edit::{Edit, NotMinor};
use crate::format::study::{Lock, StudyName};
use crate::history::gated_skills::GatedSkill;
use crate::receipt::verify::{self, Finding, Promise, StudyStatus};

#[derive(Debug, Serialize)]
pub struct SkillCheck {
    /// Its path below the collection's `skills/`, or else `path`.
    pub name: String,
    /// Its path from the top of the repository.
    pub path: String,
    /// What a waiver for this version must give.
    pub digest: Digest,
    /// Whether the base has no such skill at all.
    pub is_new: bool,
    pub change: ChangeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// False for a version that is only in the working tree.
    pub is_committed: bool,
    #[serde(flatten)]
    pub ruling: Ruling,
}

#[derive(Debug, Serialize)]
#[serde(tag = "ruling", rename_all = "snake_case")]
pub enum Ruling {
    Admitted {
        study: StudyName,
    },
    /// Admitted, and edited since within `minor_edits`.
    Edited {
        study: StudyName,
        edit: Edit,
    },
    /// It keeps whatever standing it had.
    Moved,
    Waived {
        reason: String,
    },
    /// The policy lists it as older than the gate, or its mode lets it be edited.
    Untested {
        is_listed: bool,
    },
    /// It would be refused, but the policy's mode is `advise`.
    Advised {
        reasons: Vec<Finding>,
    },
    Refused {
        reasons: Vec<Finding>,
    },
}

/// A ruling that lets a skill in, or else why there is none.
type Entry = Result<Ruling, Vec<Finding>>;

impl Context<'_> {
    pub(super) fn rule_on(&self, change: &Change, studies: &[StudyCheck]) -> Result<SkillCheck> {
        let GatedSkill { name, path, digest, .. } = change.now.clone();
        let granted = self.request.waivers.iter().find(|waiver| waiver.names(&change.now));
        let ruling =
            match (self.entry(change, studies)?, self.policy.exemption(&name, digest), granted) {
                (Ok(ruling), ..) => ruling,
                (_, Some(Exemption::Waived(waiver)), _) if !change.has_conflict => {
                    Ruling::Waived { reason: waiver.reason.clone() }
                }
                (_, Some(Exemption::Untested), _) if !change.has_conflict => {
                    Ruling::Untested { is_listed: true }
                }
                (.., Some(waiver)) => Ruling::Waived { reason: waiver.reason.clone() },
                (Err(reasons), ..) if self.policy.mode == Mode::Advise => {
                    Ruling::Advised { reasons }
                }
                (Err(reasons), ..) => Ruling::Refused { reasons },
            };
        let moved_from =
            change.before.as_ref().map(|old| old.path.clone()).filter(|old| *old != path);
        let (is_new, is_committed) = (change.before.is_none(), change.is_committed);
        Ok(SkillCheck {
            name,
            path,
            digest,
            is_new,
            change: change.kind,
            moved_from,
            is_committed,
            ruling,
        })
    }

    fn entry(&self, change: &Change, studies: &[StudyCheck]) -> Result<Entry> {
        let entry = match (self.receipt_for(change, studies)?, &change.before) {
            (Ok(study), _) => Ok(Ruling::Admitted { study }),
            _ if change.kind == ChangeKind::Moved => Ok(Ruling::Moved),
            (Err(reasons), Some(before)) if change.kind == ChangeKind::Changed => {
                self.entry_of_edit(change, before, studies, reasons)?
            }
            (Err(reasons), _) => Err(reasons),
        };
        let is_untested = matches!(entry, Ok(Ruling::Untested { .. }));
        if (change.diverged && entry.is_err()) || (change.has_conflict && !is_untested) {
            let fault = "the base has changed this skill too, so a merge would give bytes that were never tested";
            let fault = Promise::Receipt.finding(fault).at(self.path(change));
            return Ok(Err(vec![fault.help("merge the base into this branch first")]));
        }
        Ok(entry)
    }

    /// Rules on an edit that no receipt is exactly for, which `reasons` explain.
    fn entry_of_edit(
        &self,
        change: &Change,
        before: &GatedSkill,
        studies: &[StudyCheck],
        mut reasons: Vec<Finding>,
    ) -> Result<Entry> {
        let admissions = studies.iter().filter(|it| {
            it.receipt.was_admitted() && it.receipt.status() != StudyStatus::Withdrawn
        });
        let (mut needs_update, mut would_be_published) = (None, false);
        for (check, lock) in
            admissions.filter_map(|check| Some((check, check.receipt.lock.as_ref()?)))
        {
            let admitted_before = check.is_merged && self.is_edit_of(lock, before);
            let is_stale =
                check.receipt.stale.iter().any(|change| change.promise != Promise::Receipt);
            match (self.edit_since(lock, &change.now, self.policy.minor_edits), change.now.whole())
            {
                (Ok(_), _) if is_stale => {}
                (Ok(edit), _) if admitted_before => {
                    return Ok(Ok(Ruling::Edited { study: lock.study.clone(), edit }));
                }
                (Ok(edit), Some(skill)) => {
                    would_be_published = true;
                    if lock.skill.identity != change.now.digest {
                        reasons = self.objections(change, skill, check, lock)?;
                        if reasons.is_empty() {
                            return Ok(Ok(Ruling::Edited { study: lock.study.clone(), edit }));
                        }
                    }
                }
                (Err(why), _) if admitted_before => needs_update = Some((&lock.study, why)),
                _ => {}
            }
        }
        let was_studied = studies
            .iter()
            .filter_map(|it| it.receipt.lock.as_ref())
            .any(|it| it.skill.identity == change.now.digest);
        Ok(match needs_update {
            Some(_) if was_studied => Err(reasons),
            Some((study, why)) => {
                let path = self.path(change);
                let fault = format!(
                    "`{study}` admitted this skill, and this edit needs an update study: {why}"
                );
                let help =
                    format!("run `sugarpill test {}`, and commit what it adds", shell_word(&path));
                Err(vec![Promise::Receipt.finding(fault).at(path).help(help)])
            }
            // An edit must not make a skill look admitted by a study that the policy refuses.
            None if would_be_published || self.policy.mode != Mode::New => Err(reasons),
            None => Ok(Ruling::Untested { is_listed: false }),
        })
    }

    /// Whether a skill is the one that a study tested, but for its place and some of its prose.
    pub(super) fn is_edit_of(&self, lock: &Lock, skill: &GatedSkill) -> bool {
        self.edit_since(lock, skill, Some(Share::HALF)).is_ok()
    }

    fn edit_since(
        &self,
        lock: &Lock,
        skill: &GatedSkill,
        limit: Option<Share>,
    ) -> Result<Edit, NotMinor> {
        let tested = verify::tested_skill(lock, self.collection).ok_or(NotMinor::ListOfFiles)?;
        verify::edit_since(lock, &tested, skill, limit)
    }
}
