//! Whether a study's receipt lets one version of a skill in.

use super::changes::{Change, differing_files};
use super::{Review, Ruling, StudyCheck};
use crate::base::text::{self, count};
use crate::error::Result;
use crate::format::skill::{MAIN_FILE, Skill, evals};
use crate::format::study::Lock;
use crate::format::study::terms::Delivery;
use crate::format::versions::Version;
use crate::history::attempts::Attempt;
use crate::receipt::standing::Label;
use crate::receipt::verify::{self, Finding, Promise, Standing};

impl Review<'_> {
    /// Admits it with a study's receipt, or else refuses it with every reason why none will do.
    pub(super) fn by_receipt(&self, change: &Change, studies: &[StudyCheck]) -> Result<Ruling> {
        let skill = match (&change.now.skill, change.now.unreadable.as_slice()) {
            (Ok(skill), []) => skill,
            (Err(error), []) => {
                let fault = format!("is not a skill that can be read: {error}");
                return Ok(Ruling::refused(Promise::Receipt.finding(fault).at(self.path(change))));
            }
            (_, unreadable) => {
                let help = "a receipt covers only plain files: commit a copy in its place, or \
                            remove it with `git rm`";
                let refusal = |(file, why): &(String, String)| {
                    Promise::Receipt
                        .finding(why)
                        .at(self.repo.path_from_collection(file))
                        .help(help)
                };
                return Ok(Ruling::Refused { reasons: unreadable.iter().map(refusal).collect() });
            }
        };
        let mut reasons = Vec::new();
        for check in studies {
            let is_as_tested = |lock: &&Lock| verify::is_as_tested(lock, self.collection, skill);
            let Some(lock) = check.receipt.lock.as_ref().filter(is_as_tested) else { continue };
            let mut objections = self.objections(change, skill, check, lock)?;
            if objections.is_empty() && lock.skill.identity == change.now.digest {
                objections.extend(self.other_bytes(skill, lock)?);
            }
            if objections.is_empty() {
                return Ok(Ruling::Admitted { study: lock.study.clone() });
            }
            reasons.extend(objections);
        }
        if reasons.is_empty() {
            reasons.push(self.no_receipt(change, skill)?.at(self.path(change)));
        }
        Ok(Ruling::Refused { reasons })
    }

    /// Why a study would not let a skill in, if it has tested its bytes.
    pub(super) fn objections(
        &self,
        change: &Change,
        skill: &Skill,
        check: &StudyCheck,
        lock: &Lock,
    ) -> Result<Vec<Finding>> {
        let objection = |found: Finding| Finding {
            message: format!("the study `{}` admits nothing: {}", lock.study, found.message),
            path: found.path.or_else(|| Some(self.path(change))),
            ..found
        };
        Ok(self.shortcomings(change, skill, check, lock)?.into_iter().map(objection).collect())
    }

    fn shortcomings(
        &self,
        change: &Change,
        skill: &Skill,
        check: &StudyCheck,
        lock: &Lock,
    ) -> Result<Vec<Finding>> {
        let receipt = &check.receipt;
        let study = &lock.study;
        let because = |why: String| Promise::Receipt.finding(why);
        let keep_out = "take the skill out of this change; the study can be merged without it";
        let objection = match receipt.standing {
            Standing::Withdrawn => because("it was withdrawn".into()),
            _ if !receipt.faults.is_empty() => because("it does not verify".into())
                .help(format!("`sugarpill verify {study}` lists its faults")),
            _ if receipt.is_audit() => because("it is an audit of someone else's skill".into())
                .help("register a study that names this copy with `skill:`"),
            Standing::Unfinished => because("it is not finished".into())
                .help(format!("run `sugarpill run {study}`, and commit its logs")),
            _ if receipt.fails_as_attempt.is_some() => {
                let fault = format!(
                    "its lock says attempt {}, but it is attempt {}, and does not pass that stricter test",
                    lock.attempt, check.attempts.number
                );
                because(fault).help(keep_out)
            }
            _ if !receipt.was_admitted() => {
                let why = match receipt.verdict.as_ref().map(Label::of_rejection) {
                    Some(Label::NotShown) => "its claim was not shown to hold",
                    _ => "it rejected the skill",
                };
                because(why.into()).help(keep_out)
            }
            _ if change.is_committed && receipt.runs.uncommitted > 0 => {
                let fault = format!(
                    "the skill is committed, but not all the files of {}",
                    count(receipt.runs.uncommitted, "run")
                );
                because(fault).help(format!("commit {}", study.logs_folder()))
            }
            _ => {
                let stale = receipt.stale.iter().filter(|it| it.promise != Promise::Receipt).map(
                    |change| Finding {
                        message: format!("it is stale, since {}", change.message),
                        ..change.clone()
                    },
                );
                let unfair = receipt.verdict.iter().flat_map(|verdict| &verdict.objections);
                let unfair = unfair.map(|found| {
                    because(format!(
                        "its arms were not treated alike (`{}`). {}",
                        found.reason, found.explanation
                    ))
                    .help("register the claim again under another name")
                });
                let all = stale
                    .chain(unfair)
                    .chain(check.unmet.iter().cloned())
                    .chain(untested_references(skill, lock)?);
                return Ok(all.collect());
            }
        };
        Ok(vec![objection])
    }

    /// Compares the skill with what the `on` arm held, since the digest in a lock could be forged.
    fn other_bytes(&self, skill: &Skill, lock: &Lock) -> Result<Option<Finding>> {
        let tested = verify::tested_skill(lock, self.collection).map(|it| it.files().clone());
        let differing =
            differing_files(skill.installed_by(lock)?.0.files(), &tested.unwrap_or_default());
        let (study, files) = (&lock.study, differing.join(", "));
        let fault = format!(
            "the study `{study}` admits nothing: its lock names this skill, but its runs had another {files}"
        );
        Ok((!differing.is_empty()).then(|| Promise::Receipt.finding(fault).at(study.lock_file())))
    }

    /// Says that no study tested these bytes. It names the latest study of the skill, if there is one.
    fn no_receipt(&self, change: &Change, skill: &Skill) -> Result<Finding> {
        let path = text::shell_word(&self.path(change));
        let start = format!("sugarpill test {path}");
        let found = self.verifier.attempts()?.at(skill, Version::CURRENT);
        let latest =
            found.iter().max_by_key(|attempt| (attempt.first_run.is_none(), attempt.first_run));
        let Some(Attempt { lock, .. }) = latest else {
            return Ok(Promise::Receipt
                .finding("no study has tested this skill")
                .help(format!("start one with `{start}`")));
        };
        if lock.skill.plugin.is_some() && skill.files().get(MAIN_FILE).is_some() {
            let fault = format!(
                "no study has tested this skill alone, and `{}` admits only all that it tested, unchanged",
                lock.study
            );
            return Ok(Promise::Receipt
                .finding(fault)
                .help(format!("restore all of that, or start a study with `{start}`")));
        }
        let copy = self.history.registered_copy(self.collection, self.repo, lock, None)?;
        let differing = copy.map(|copy| {
            Ok::<_, crate::error::Error>(differing_files(
                skill.installed_by(lock)?.0.files(),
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

    /// A skill's path from the collection, as findings and commands have it.
    pub(super) fn path(&self, change: &Change) -> String {
        self.repo.path_from_collection(&change.now.path)
    }
}

/// The files that the tested text names, and that no run had.
fn untested_references(skill: &Skill, lock: &Lock) -> Result<Vec<Finding>> {
    let (installed, mut left_out) = skill.installed_by(lock)?;
    let mut texts: Vec<&str> =
        installed.files().iter().filter_map(|(_, entry)| entry.text()).collect();
    let mut help = "register the study with that file installed, or drop the reference";
    if lock.terms.delivery == Delivery::Rules {
        let bundled =
            installed.files().iter().map(|(path, _)| path).filter(|path| *path != MAIN_FILE);
        left_out.extend(bundled.map(str::to_owned));
        (texts, help) = (
            vec![installed.text()],
            "`delivery: rules` gives only the body: use `delivery: skill`, or drop the reference",
        );
    }
    let is_named = |file: &&String| evals::is_named_in(&texts, file);
    let refusal = |file| {
        Promise::Receipt
            .finding(format!("the skill refers to `{file}`, which was left out of the runs"))
            .help(help)
    };
    Ok(left_out.iter().filter(is_named).map(refusal).collect())
}
