//! Decides whether one version of one skill may enter, by the policy's mode.

use serde::Serialize;

use super::changes::{Change, ChangeKind};
use super::labels::Labels;
use super::{Review, StudyCheck};
use crate::base::files::Digest;
use crate::base::text::shell_word;
use crate::error::Result;
use crate::format::policy::{Exemption, Mode, Share};
use crate::format::skill::edit::{Edit, NotMinor};
use crate::format::study::{Lock, StudyName};
use crate::format::versions::Version;
use crate::history::attempts::{Attempt, Withdrawn};
use crate::history::gated_skills::GatedSkill;
use crate::receipt::standing::Label;
use crate::receipt::verify::{self, Finding, Promise};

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
    /// How it is published once it is merged.
    pub label: Label,
    #[serde(flatten)]
    pub ruling: Ruling,
}

/// On what grounds a skill may enter, or why it may not.
#[derive(Debug, Serialize)]
#[serde(tag = "ruling", rename_all = "snake_case")]
pub enum Ruling {
    /// It has a receipt for its bytes, apart from upkeep.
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
    /// The policy lists it as older than the gate, its mode lets it be edited, or it has only had upkeep.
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

impl Ruling {
    pub(super) fn refused(reason: Finding) -> Self {
        Self::Refused { reasons: vec![reason] }
    }
}

impl Review<'_> {
    pub(super) fn rule_on(
        &self,
        change: &Change,
        studies: &[StudyCheck],
        labels: &Labels,
    ) -> Result<SkillCheck> {
        let GatedSkill { name, path, digest, .. } = change.now.clone();
        let on_merits = self.on_its_merits(change, studies)?;
        let label = labels.of_skill(change, &on_merits);
        let ruling = match on_merits {
            Ruling::Refused { reasons } => self.excused(change, reasons),
            Ruling::Admitted { .. } if !label.lets_in() && change.kind == ChangeKind::Moved => {
                Ruling::Moved
            }
            Ruling::Admitted { .. } | Ruling::Edited { .. }
                if !label.lets_in() && change.is_upkeep() =>
            {
                Ruling::Untested { is_listed: false }
            }
            Ruling::Edited { .. } if !label.lets_in() && self.policy.mode == Mode::New => {
                Ruling::Untested { is_listed: false }
            }
            Ruling::Admitted { study } | Ruling::Edited { study, .. } if !label.lets_in() => {
                let fault = format!(
                    "`{study}` admitted this skill, but its label is now `{}`",
                    label.words()
                );
                let fault = Promise::Receipt.finding(fault).at(self.path(change));
                self.excused(change, vec![fault.help("`sugarpill status` says why")])
            }
            Ruling::Edited { study, edit } if edit.diff.is_empty() => Ruling::Admitted { study },
            ruling => ruling,
        };
        let moved_from =
            change.before.as_ref().map(|old| old.path.clone()).filter(|old| *old != path);
        Ok(SkillCheck {
            name,
            path,
            digest,
            is_new: change.before.is_none(),
            change: change.kind,
            moved_from,
            is_committed: change.is_committed,
            label,
            ruling,
        })
    }

    /// Lets a refused skill in after all, if a waiver or the policy does.
    fn excused(&self, change: &Change, reasons: Vec<Finding>) -> Ruling {
        let listed = self.policy.exemption(&change.now.name, change.now.digest);
        let granted = self.waivers.iter().find(|waiver| waiver.names(&change.now));
        match (listed.filter(|_| !change.has_conflict), granted) {
            (Some(Exemption::Waived(waiver)), _) => {
                Ruling::Waived { reason: waiver.reason.clone() }
            }
            (Some(Exemption::Untested), _) => Ruling::Untested { is_listed: true },
            (None, Some(waiver)) => Ruling::Waived { reason: waiver.reason.clone() },
            (None, None) if self.policy.mode == Mode::Advise => Ruling::Advised { reasons },
            (None, None) => Ruling::Refused { reasons },
        }
    }

    fn on_its_merits(&self, change: &Change, studies: &[StudyCheck]) -> Result<Ruling> {
        let ruling = match (self.by_receipt(change, studies)?, change.kind, &change.before) {
            (Ruling::Refused { .. }, ChangeKind::Moved, _) => Ruling::Moved,
            (Ruling::Refused { reasons }, ChangeKind::Changed, Some(before)) => {
                self.on_edit(change, before, studies, reasons)?
            }
            (ruling, ..) => ruling,
        };
        let is_refused = matches!(ruling, Ruling::Refused { .. });
        let is_untested = matches!(ruling, Ruling::Untested { .. });
        if (change.diverged && is_refused) || (change.has_conflict && !is_untested) {
            let fault = "the base has changed this skill too, so a merge would give bytes that \
                         were never tested";
            let fault = Promise::Receipt.finding(fault).at(self.path(change));
            return Ok(Ruling::refused(fault.help("merge the base into this branch first")));
        }
        Ok(ruling)
    }

    /// Rules on an edit that no receipt is exactly for, which `reasons` explain.
    fn on_edit(
        &self,
        change: &Change,
        before: &GatedSkill,
        studies: &[StudyCheck],
        mut reasons: Vec<Finding>,
    ) -> Result<Ruling> {
        let admissions = studies
            .iter()
            .filter(|it| it.receipt.was_admitted() && it.receipt.retirement().is_none());
        let mut needs_update = None;
        let mut would_be_published = false;
        for check in admissions {
            let Some(lock) = &check.receipt.lock else { continue };
            let admitted_before = check.is_merged && self.is_edit_of(lock, before);
            let is_stale =
                check.receipt.stale.iter().any(|change| change.promise != Promise::Receipt);
            let edited = |edit| Ruling::Edited { study: lock.study.clone(), edit };
            match (self.edit_since(lock, &change.now, self.policy.minor_edits), change.now.whole())
            {
                (Ok(_), _) if is_stale => {}
                (Ok(edit), _) if admitted_before => return Ok(edited(edit)),
                (Ok(edit), Some(skill)) => {
                    would_be_published = true;
                    if lock.skill.identity != change.now.digest {
                        reasons = self.objections(change, skill, check, lock)?;
                        if reasons.is_empty() {
                            return Ok(edited(edit));
                        }
                    }
                }
                (Err(why), _) if admitted_before => needs_update = Some((&lock.study, why)),
                _ => {}
            }
        }
        let mut locks = studies.iter().filter_map(|it| it.receipt.lock.as_ref());
        let was_studied = locks.any(|it| it.skill.identity == change.now.digest);
        let needs_study = |fault: String| {
            let path = self.path(change);
            let help =
                format!("run `sugarpill test {}`, and commit what it adds", shell_word(&path));
            Ruling::refused(Promise::Receipt.finding(fault).at(path).help(help))
        };
        Ok(match needs_update {
            Some(_) if was_studied => Ruling::Refused { reasons },
            Some((study, why)) => needs_study(format!(
                "`{study}` admitted this skill, and this edit needs an update study: {why}"
            )),
            None if change.is_upkeep() && !would_be_published => {
                Ruling::Untested { is_listed: false }
            }
            // An edit must not make a skill look admitted by a study that the policy refuses.
            None if would_be_published || self.policy.mode != Mode::New => {
                Ruling::Refused { reasons }
            }
            None => match self.admission_withdrawn_here(before, studies)? {
                Some(study) => needs_study(format!(
                    "this change withdraws `{study}`, but the skill's standing on the base decides, \
                     so this edit needs a study"
                )),
                None => Ruling::Untested { is_listed: false },
            },
        })
    }

    /// A study that admits the base's version of a skill, and that the change withdraws. Damage to its
    /// files hides its verdict, so then it is taken for an admission.
    pub(super) fn admission_withdrawn_here(
        &self,
        before: &GatedSkill,
        studies: &[StudyCheck],
    ) -> Result<Option<StudyName>> {
        let Ok(skill) = &before.skill else { return Ok(None) };
        let is_on_base = |commit| self.base.has(self.history, commit);
        for attempt in self.verifier.attempts()?.at(skill, Version::CURRENT) {
            let Attempt { study, lock, registered, first_run, withdrawn, .. } = attempt;
            let is_withdrawn_here = match withdrawn {
                Withdrawn::No => false,
                Withdrawn::Uncommitted => true,
                Withdrawn::In(commit) => !is_on_base(commit),
            };
            let may_admit = studies.iter().any(|StudyCheck { receipt, .. }| {
                receipt.study == study && (receipt.was_admitted() || !receipt.faults.is_empty())
            });
            if is_withdrawn_here && may_admit && first_run.is_some_and(is_on_base) {
                let tested =
                    self.history.registered_copy(self.collection, self.repo, &lock, registered)?;
                if tested.is_some_and(|it| {
                    verify::edit_since(&lock, &it, before, Some(Share::HALF)).is_ok()
                }) {
                    return Ok(Some(study));
                }
            }
        }
        Ok(None)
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
