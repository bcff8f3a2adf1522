//! The claim of a skill's next study, made from its last claim.

use serde_yaml::{Mapping, Value};

use super::Subject;
use crate::error::Result;
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::format::trial::{ON, PREVIOUS};
use crate::receipt::update::{Basis, fully_tested};
use crate::study::register::Draft;
use crate::study::scaffold::Claim;

/// The new claim. If the skill is admitted and it is not an update, also the reason.
pub(super) fn of(
    subject: &Subject,
    study: &StudyName,
    earlier: &Preregistration,
    chosen: &Claim,
) -> Result<(Claim, Option<String>)> {
    let collection = &subject.home.collection;
    let mut claim = full_claim(subject, earlier, chosen)?;
    let models = claim.parse()?.terms.agent.models;
    let Some(admitted) = basis_for(subject, &models) else {
        return Ok((claim, None));
    };
    // This much is known without the history, which `test --all` would read again for each skill.
    let lacks_model = models.iter().any(|model| !admitted.terms.agent.models.contains(model));
    if lacks_model {
        return Ok((claim, Some(format!("it has a model that `{}` did not", admitted.study))));
    }
    let basis = Basis::read(collection, &admitted.study)?;
    let full = &basis.full;
    let draft = Draft::of(collection, study, claim.parse()?)?;
    let lock = draft.lock(&[])?.lock;
    let unfit = || subject.unfit_basis(full);
    if let Some(why) = basis.needs_full_study(collection, &lock, &draft.skill)?.or_else(unfit) {
        return Ok((claim, Some(why)));
    }
    claim.set("updates", Some(full.study.as_str()));
    claim.set("placebos", Some(Value::Sequence(Vec::new())));
    // Other comparison arms decide nothing, and the full study has answered their questions.
    let copy = format!("{}/{ON}", full.study.copies_folder());
    claim.set("compare", Some(Mapping::from_iter([(PREVIOUS.into(), copy.into())])));
    Ok((claim, None))
}

/// The latest admission, or an earlier one on these models that rests on the same version of the skill.
fn basis_for<'a>(subject: &Subject<'a>, models: &[String]) -> Option<&'a Lock> {
    let latest = subject.admissions().next()?;
    let fits = |lock: &&Lock| {
        fully_tested(lock) == fully_tested(latest)
            && models.iter().all(|model| lock.terms.agent.models.contains(model))
    };
    Some(subject.admissions().find(fits).unwrap_or(latest))
}

/// The earlier claim as that of a full study, with the user's choices and on the policy's models.
fn full_claim(subject: &Subject, earlier: &Preregistration, chosen: &Claim) -> Result<Claim> {
    let demands = &subject.home.policy.require;
    let mut claim = chosen.over(earlier)?;
    claim.set("skill", Some(subject.path.as_str()));
    if !chosen.agent().contains_key("models")
        && !demands.missing_models(&earlier.terms.agent.models).is_empty()
    {
        claim.set_agent("models", Some(demands.models.clone()));
    }
    // Looks that came after whole rounds would mean something else today.
    let mut locks = subject.studies.iter().map(|(_, lock)| lock);
    let lock = locks.find(|lock| lock.preregistration == earlier.digest());
    if lock.is_some_and(|lock| lock.version.rule.looks_after_rounds()) {
        claim.remove("looks");
    }
    if claim.remove("updates").is_some() {
        claim.remove("placebos");
    }
    remove_previous(&mut claim);
    Ok(claim)
}

/// Takes `previous` out of the comparison arms, which may be a list or a mapping.
fn remove_previous(claim: &mut Claim) {
    let by_name = |arms: Value| match arms {
        Value::Mapping(arms) => arms,
        built_in => Mapping::from_iter([(built_in, Value::Null)]),
    };
    let mut arms: Mapping = match claim.remove("compare") {
        None | Some(Value::Null) => Mapping::new(),
        Some(Value::Sequence(items)) => items.into_iter().flat_map(by_name).collect(),
        Some(arms) => by_name(arms),
    };
    arms.shift_remove(PREVIOUS);
    claim.set("compare", (!arms.is_empty()).then_some(arms));
}
