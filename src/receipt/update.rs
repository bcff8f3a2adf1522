//! Update studies: an edit of an admitted skill, tested against the version that a full study admitted.
//!
//! An update leaves out the placebos because that study beat them. `test` asks this module whether a
//! study may be one, and `register` and `verify` hold a lock to the same answer.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::base::files::Digest;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::log::{Logs, Run};
use crate::format::policy::{Policy, Refusal};
use crate::format::skill::likeness::Wording;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::lock::LockedUpdate;
use crate::format::study::looks::PreviousMargins;
use crate::format::study::{Lock, Preregistration, StudyName, Terms};
use crate::format::trial::{MATCHED, ON, PREVIOUS, Role};
use crate::history::attempts::{Attempt, Withdrawn};
use crate::receipt::verify::{self, Receipt};
use crate::rule::decision::update::{helpful_placebos, margins};

const AS_FULL_STUDY: &str = "remove `updates` and `placebos`, which makes it a full study";

/// The admission that an update follows, and the full study that both rest on. They may be one study.
pub struct Basis {
    pub admitted: Lock,
    pub full: Lock,
    pub full_runs: Vec<Run>,
}

impl Basis {
    pub fn read(collection: &Collection, admitted: &StudyName) -> Result<Self> {
        let admitted = admitting_lock(collection, admitted)?;
        let full = match &admitted.update {
            Some(update) => admitting_lock(collection, &update.full)?,
            None => admitted.clone(),
        };
        if full.terms.updates.is_some() {
            return Err(
                Error::new(format!("`{}` is not a full study", full.study)).help(AS_FULL_STUDY)
            );
        }
        let full_runs = Logs::read(collection, &full)?.runs;
        Ok(Self { admitted, full, full_runs })
    }

    /// Why `lock` cannot be an update, if it cannot. `skill` is its skill as installed.
    pub fn needs_full_study(
        &self,
        collection: &Collection,
        lock: &Lock,
        skill: &Skill,
    ) -> Result<Option<String>> {
        let full = &self.full;
        let claimed =
            Preregistration::read_in(lock.version, collection, &full.study)?.terms_in(full);
        let tasks =
            |lock: &Lock| lock.suite.tasks.iter().map(|task| task.digest).collect::<Vec<_>>();
        let must_be_edit = lock.version.rule.holds_edits_to_full_study();
        let why = if must_be_edit && full.version.rule != lock.version.rule {
            format!("`{}` is of an older version", full.study)
        } else if must_be_edit && self.has_new_model(lock) {
            format!("it has a model that `{}` did not", full.study)
        } else if must_be_edit && !self.is_edited_in(lock) {
            format!("it is no edit of the skill that `{}` tested", full.study)
        } else if let Some(key) = first_other_term(&claimed, &lock.terms) {
            format!("its `{key}` is not that of `{}`", full.study)
        } else if tasks(lock) != tasks(full) {
            format!("its tasks are not those of `{}`", full.study)
        } else if background(lock) != background(full) {
            format!("its background skills are not those of `{}`", full.study)
        } else if !verify::tested_skill(full, collection)
            .is_some_and(|tested| is_mostly_from(skill, &tested))
        {
            format!("under half of the skill's text was in `{}`", full.study)
        } else {
            return Ok(None);
        };
        Ok(Some(why))
    }

    /// The study whose version of the skill `lock` must keep up with.
    pub fn previous_for(&self, lock: &Lock) -> &Lock {
        if lock.version.rule.holds_edits_to_full_study() { &self.full } else { &self.admitted }
    }

    /// Whether the skill of `lock` is not that version, so that it needs a `previous` arm.
    fn is_edited_in(&self, lock: &Lock) -> bool {
        let previous = self.previous_for(lock);
        lock.skill.identity != previous.skill.identity
            || installed(lock, ON) != installed(previous, ON)
    }

    /// Whether `lock` has a model that the full study did not.
    fn has_new_model(&self, lock: &Lock) -> bool {
        lock.terms.agent.models.iter().any(|model| !self.full.terms.agent.models.contains(model))
    }

    /// The placebos that an update must run. Only those of an older rule have any: the ones that helped
    /// in the full study, and `matched` unless it tests an edit on that study's models.
    fn placebos_for(&self, lock: &Lock) -> Result<BTreeSet<String>> {
        if lock.version.rule.holds_edits_to_full_study() {
            return Ok(BTreeSet::new());
        }
        let mut placebos = BTreeSet::from_iter(helpful_placebos(&self.full, &self.full_runs)?);
        if self.has_new_model(lock) || !self.is_edited_in(lock) {
            placebos.insert(MATCHED.into());
        }
        Ok(placebos)
    }

    /// Refuses an update that lacks an arm.
    fn check_arms(&self, lock: &Lock) -> Result<()> {
        let has = |name: &String| lock.arm(name).is_some_and(|arm| arm.role == Role::Placebo);
        if let Some(missing) = self.placebos_for(lock)?.iter().find(|name| !has(name)) {
            return Err(Error::new(format!("this update must run the placebo `{missing}`")).help(
                format!(
                    "list it under `placebos`; if it is your own, copy it from {}",
                    self.full.study.placebos_folder()
                ),
            ));
        }
        let previous = self.previous_for(lock);
        if self.is_edited_in(lock) && installed(lock, PREVIOUS) != installed(previous, ON) {
            let admitted = &previous.study;
            return Err(Error::new(format!(
                "this update must compare the edit with the version that `{admitted}` admitted"
            ))
            .help(format!("write `compare: {{{PREVIOUS}: {}/{ON}}}`", admitted.copies_folder())));
        }
        Ok(())
    }
}

/// What the lock of an update records, once it is checked to be one. A full study records nothing.
pub fn derive(
    collection: &Collection,
    lock: &Lock,
    skill: &Skill,
) -> Result<(Option<LockedUpdate>, PreviousMargins)> {
    let Some(admitted) = &lock.terms.updates else { return Ok(Default::default()) };
    let basis = Basis::read(collection, admitted)?;
    if let Some(why) = basis.needs_full_study(collection, lock, skill)? {
        return Err(Error::new(format!("this cannot be an update: {why}")).help(AS_FULL_STUDY));
    }
    basis.check_arms(lock)?;
    let Basis { full, full_runs, .. } = &basis;
    let placebos = full.arms.iter().filter(|arm| arm.role == Role::Placebo);
    let not_run = placebos.map(|arm| arm.name.clone()).filter(|name| lock.arm(name).is_none());
    let update = LockedUpdate {
        full: full.study.clone(),
        locks: [basis.admitted.digest, full.digest],
        not_run: not_run.collect(),
    };
    let mut margins = margins(full, full_runs)?;
    margins.retain(|model, _| basis.is_edited_in(lock) && lock.terms.agent.models.contains(model));
    Ok((Some(update), margins))
}

fn admitting_lock(collection: &Collection, study: &StudyName) -> Result<Lock> {
    let lock = Lock::read(collection, study)?;
    if verify::admits_as(collection, &lock, lock.attempt) {
        return Ok(lock);
    }
    Err(Error::new(format!("`{study}` did not admit its skill, so no update can rest on it"))
        .help(format!("name a study that did; or {AS_FULL_STUDY}")))
}

/// The latest of these attempts that admitted a version of `skill`, and is not withdrawn. A skill of
/// the same name in another plugin is an attempt too, so the text must be alike.
pub fn last_admission<'a>(
    collection: &Collection,
    attempts: impl IntoIterator<Item = &'a Attempt>,
    skill: &Skill,
) -> Option<&'a Lock> {
    let mut attempts = Vec::from_iter(attempts);
    attempts.sort_by_key(|it| (it.registered.is_none(), it.registered));
    let admits = |it: &&Attempt| {
        let is_alike = || {
            verify::tested_skill(&it.lock, collection).is_some_and(|old| {
                old.resembles(skill) && is_one_skill(&old) == is_one_skill(skill)
            })
        };
        matches!(it.withdrawn, Withdrawn::No)
            && is_alike()
            && verify::admits_as(collection, &it.lock, it.lock.attempt)
    };
    attempts.into_iter().rfind(admits).map(|it| &*it.lock)
}

/// The version that the last full study tested, going by an admission that is that study or rests on it.
pub fn fully_tested(admission: &Lock) -> Option<Digest> {
    installed(admission, if admission.update.is_some() { PREVIOUS } else { ON })
}

/// Refuses the update of an edit that is compared with an older version than the `last` admission calls for.
pub fn check_is_latest(lock: &Lock, last: Option<&Lock>) -> Result<()> {
    let previous = installed(lock, PREVIOUS).filter(|_| lock.terms.updates.is_some());
    let due = |last: &Lock| match lock.version.rule.holds_edits_to_full_study() {
        true => fully_tested(last),
        false => installed(last, ON),
    };
    match last.filter(|last| previous.is_some() && due(last) != previous) {
        Some(last) if last.skill.identity != lock.skill.identity => {
            let fault =
                format!("its `{PREVIOUS}` is out of date: `{}` was admitted since", last.study);
            Err(Error::new(fault)
                .help("`sugarpill test` writes an update of the latest full study"))
        }
        _ => Ok(()),
    }
}

/// Why today's policy lets no update rest on this study. Unlike a merged receipt, it gets no credit for
/// having met an older policy.
pub fn refusals_as_basis(policy: &Policy, receipt: &Receipt, basis: &Lock) -> Vec<Refusal> {
    let mut refusals = policy.refusals(basis);
    refusals.extend(receipt.refused_by_runners(policy));
    refusals.retain(|refusal| !is_excused_in_basis(refusal));
    refusals
}

/// A basis may have run on any models: a stored update could take a skill to new ones, and is itself held
/// to the policy's.
pub fn is_excused_in_basis(refusal: &Refusal) -> bool {
    refusal.key == Some("require.models")
}

/// A plugin is no earlier version of a skill in it, nor the other way round.
fn is_one_skill(skill: &Skill) -> bool {
    skill.files().get(MAIN_FILE).is_some()
}

fn installed(lock: &Lock, arm: &str) -> Option<Digest> {
    Some(lock.arm(arm)?.folder.as_ref()?.digest)
}

fn is_mostly_from(skill: &Skill, tested: &Skill) -> bool {
    skill.files() == tested.files() || Wording::of(skill).share_from(&Wording::of(tested)).is_some()
}

fn background(lock: &Lock) -> Vec<Digest> {
    lock.background.iter().map(|skill| skill.folder.digest).collect()
}

/// The first key in which an update's terms differ from its full study's, among those that may not.
/// A key that is added to the format must be equal until it is listed here.
fn first_other_term(full: &Terms, update: &Terms) -> Option<String> {
    const FREE: [&str; 17] = [
        "claim",
        "skill",
        "tasks",
        "background",
        "trials",
        "seed",
        "budget_usd",
        "prices",
        "compare",
        "placebos",
        "updates",
        "readings",
        "triggers",
        "secondary",
        "looks",
        "models",
        "read",
    ];
    let fixed_keys = |terms: &Terms| {
        let parts = [json!(terms.rule), json!(terms.agent), json!(terms)];
        let keys = parts.into_iter().filter_map(|part| part.as_object().cloned()).flatten();
        let is_fixed = |key: &str| !FREE.contains(&key) && !["rule", "agent"].contains(&key);
        keys.filter(|(key, _)| is_fixed(key)).collect::<BTreeMap<String, Value>>()
    };
    let (full, update) = (fixed_keys(full), fixed_keys(update));
    full.keys().chain(update.keys()).find(|key| full.get(*key) != update.get(*key)).cloned()
}
