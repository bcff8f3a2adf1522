//! May this version of this skill enter?

use serde::Serialize;

use super::changes::{Change, differing_files};
use super::{Context, StudyCheck};
use crate::base::files::Digest;
use crate::base::text::{self, count};
use crate::error::Result;
use crate::format::collection::SKILLS;
use crate::format::policy::Exemption;
use crate::format::skill::Skill;
use crate::format::study::{Lock, StudyName};
use crate::protocol::verify::{self, Finding, Promise, StudyStatus};
use crate::provenance::attempts::Attempt;

/// The one file below `evals/` that a skill may speak of: skills that write evals describe its format.
const EVALS: &str = "evals/evals.json";

#[derive(Debug, Serialize)]
pub struct SkillCheck {
    /// Its path below `skills/`.
    pub name: String,
    /// What a waiver for this version must give.
    pub digest: Digest,
    /// Whether the base has no skill there at all.
    pub is_new: bool,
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
    Waived {
        reason: String,
    },
    /// The policy lists it as older than the gate.
    Untested,
    Refused {
        reasons: Vec<Finding>,
    },
}

impl Context<'_> {
    pub(super) fn rule_on(&self, change: &Change, studies: &[StudyCheck]) -> Result<SkillCheck> {
        let (name, digest) = (change.name.clone(), change.gated_skill.digest);
        let ruling = match (
            self.receipt_for(change, studies)?,
            self.policy.exemption(&name, digest),
        ) {
            _ if change.diverged => {
                let fault = Promise::Receipt.finding("the base has changed this skill too, so a merge would give bytes that were never tested");
                Ruling::Refused {
                    reasons: vec![
                        fault.at(path(change)).help("merge the base into this branch first"),
                    ],
                }
            }
            (Ok(study), _) => Ruling::Admitted { study },
            (Err(_), Some(Exemption::Waived(waiver))) => {
                Ruling::Waived { reason: waiver.reason.clone() }
            }
            (Err(_), Some(Exemption::Untested)) => Ruling::Untested,
            (Err(reasons), None) => Ruling::Refused { reasons },
        };
        Ok(SkillCheck {
            name,
            digest,
            is_new: change.is_new,
            is_committed: change.is_committed,
            ruling,
        })
    }

    /// The study that admits it, or else every reason why none does.
    fn receipt_for(
        &self,
        change: &Change,
        studies: &[StudyCheck],
    ) -> Result<Result<StudyName, Vec<Finding>>> {
        let skill = match (&change.gated_skill.skill, change.gated_skill.unreadable.as_slice()) {
            (Ok(skill), []) => skill,
            (Err(error), []) => {
                return Ok(Err(vec![
                    Promise::Receipt
                        .finding(format!("is not a skill that can be read: {error}"))
                        .at(path(change)),
                ]));
            }
            (_, unreadable) => {
                let refusal = |(file, why): &(String, String)| {
                    Promise::Receipt.finding(why).at(format!("{SKILLS}/{file}")).help("a receipt covers only plain files: commit a copy in its place, or remove it with `git rm`")
                };
                return Ok(Err(unreadable.iter().map(refusal).collect()));
            }
        };
        let mut reasons = Vec::new();
        for check in studies {
            let Some(lock) = check
                .receipt
                .lock
                .as_ref()
                .filter(|lock| lock.skill.identity == change.gated_skill.digest)
            else {
                continue;
            };
            let objections = self.objections(change, skill, check, lock)?;
            if objections.is_empty() {
                return Ok(Ok(lock.study.clone()));
            }
            reasons.extend(objections.into_iter().map(|found| Finding {
                message: format!("the study `{}` admits nothing: {}", lock.study, found.message),
                path: found.path.or_else(|| Some(path(change))),
                ..found
            }));
        }
        if reasons.is_empty() {
            reasons.push(self.no_receipt(change, skill)?.at(path(change)));
        }
        Ok(Err(reasons))
    }

    fn objections(
        &self,
        change: &Change,
        skill: &Skill,
        check: &StudyCheck,
        lock: &Lock,
    ) -> Result<Vec<Finding>> {
        let (receipt, study) = (&check.receipt, &lock.study);
        let because = |why: String| Promise::Receipt.finding(why);
        let keep_out = "take the skill out of skills/; the study can be merged without it";
        let objection = match receipt.status() {
            StudyStatus::Withdrawn => because("it was withdrawn".into()),
            _ if !receipt.faults.is_empty() => because("it does not verify".into())
                .help(format!("`sugarpill verify {study}` lists its faults")),
            _ if receipt.is_audit() => because("it is an audit of someone else's skill".into())
                .help("register a study that names this copy with `skill:`"),
            StudyStatus::Unfinished => because("it is not finished".into())
                .help(format!("run `sugarpill run {study}`, and commit its logs")),
            StudyStatus::FailsRecount => {
                let fault = format!(
                    "its lock says attempt {}, but it is attempt {}, and does not pass that stricter test",
                    lock.attempt, check.attempt
                );
                because(fault).help(keep_out)
            }
            _ if !receipt.was_admitted() => because("it rejected the skill".into()).help(keep_out),
            _ if change.is_committed && receipt.runs.uncommitted > 0 => {
                let fault = format!(
                    "the skill is committed, but not all the files of {}",
                    count(receipt.runs.uncommitted, "run")
                );
                because(fault).help(format!("commit {}", study.logs_folder()))
            }
            _ => {
                let stale = receipt.stale.iter().map(|change| Finding {
                    message: format!("it is stale, since {}", change.message),
                    ..change.clone()
                });
                let all = stale
                    .chain(check.unmet.iter().cloned())
                    .chain(self.untested_bytes(skill, check, lock)?);
                return Ok(all.collect());
            }
        };
        Ok(vec![objection])
    }

    /// Compares the skill with what the `on` arm held, since the digest in a lock could be forged.
    fn untested_bytes(
        &self,
        skill: &Skill,
        check: &StudyCheck,
        lock: &Lock,
    ) -> Result<Vec<Finding>> {
        let (installed, left_out) = skill.installed(&lock.terms.exclude)?;
        let tested = verify::registered_skill(&check.receipt, self.collection);
        let differing = differing_files(
            installed.files(),
            &tested.map(|skill| skill.files().clone()).unwrap_or_default(),
        );
        if !differing.is_empty() {
            return Ok(vec![Promise::Receipt.finding(format!(
                "its lock names this skill, but its runs had another {}",
                differing.join(", ")
            ))]);
        }
        let is_named = |file: &&String| {
            *file != EVALS
                && installed
                    .files()
                    .iter()
                    .any(|(_, entry)| entry.text().is_some_and(|text| text.contains(*file)))
        };
        let refusal = |file: &String| {
            Promise::Receipt
                .finding(format!("the skill refers to `{file}`, which was left out of the runs"))
                .help("register the study with that file installed, or drop the reference")
        };
        Ok(left_out.iter().filter(is_named).map(refusal).collect())
    }

    /// Says that no study tested these bytes. It names the latest study of the skill, if there is one.
    fn no_receipt(&self, change: &Change, skill: &Skill) -> Result<Finding> {
        let start = format!(
            "sugarpill new {} --skill {}",
            text::slug(skill.name()),
            text::shell_word(&path(change))
        );
        let found = self.attempts()?.at(skill);
        let latest =
            found.iter().max_by_key(|attempt| (attempt.first_run.is_none(), attempt.first_run));
        let Some(Attempt { lock, .. }) = latest else {
            return Ok(Promise::Receipt
                .finding("no study has tested this skill")
                .help(format!("start one with `{start}`")));
        };
        let copy = self.history.registered_copy(self.collection, self.repo, lock, None)?;
        let differing = copy.map(|copy| {
            Ok::<_, crate::error::Error>(differing_files(
                skill.installed(&lock.terms.exclude)?.0.files(),
                copy.files(),
            ))
        });
        let difference = match differing.transpose()? {
            None => "is gone, or has no copy of its skill".to_owned(),
            Some(files) if files.is_empty() => {
                "registered other files among those that are not installed".to_owned()
            }
            Some(files) => format!("tested another {}", files.join(", ")),
        };
        let fault = format!(
            "no study has tested exactly these bytes: the latest of this skill, `{}`, {difference}",
            lock.study
        );
        Ok(Promise::Receipt
            .finding(fault)
            .help("restore the tested version, or register a new study of this one"))
    }
}

fn path(change: &Change) -> String {
    format!("{SKILLS}/{}", change.name)
}
