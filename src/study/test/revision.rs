//! The claim of a skill's next study, made from its last claim.

use serde_yaml::{Mapping, Value};

use super::Subject;
use crate::error::Result;
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::format::trial::{MATCHED, ON, PREVIOUS, SHUFFLED};
use crate::format::versions::Version;
use crate::receipt::update::Basis;
use crate::study::register::Draft;
use crate::study::scaffold::{Choices, parse_unsaved, to_yaml};

/// The text of the new claim. If the skill is admitted and it is not an update, also the reason.
pub fn of(
    subject: &Subject,
    study: &StudyName,
    earlier: &Preregistration,
    choices: &Choices,
) -> Result<(String, Option<String>)> {
    let mut keys = choices.over(earlier)?;
    keys.insert("skill".into(), subject.path.clone().into());
    if choices.models.is_empty()
        && !subject.policy.require.missing_models(&earlier.terms.agent.models).is_empty()
    {
        let demanded = Choices { models: subject.policy.require.models.clone(), ..choices.clone() };
        return of(subject, study, earlier, &demanded);
    }
    keys.insert("version".into(), u32::from(Version::CURRENT).into());
    // Such looks mean something else today.
    let counted_rounds = |(_, lock): &(_, &Lock)| {
        lock.preregistration == earlier.digest() && lock.version.rule.looks_after_rounds()
    };
    if subject.studies.iter().any(counted_rounds) {
        keys.shift_remove("looks");
    }
    if keys.shift_remove("updates").is_some() {
        keys.shift_remove("placebos");
    }
    set_previous(&mut keys, None);
    let Some(admitted) = subject.admission_of_these_bytes().or(subject.admissions().next()) else {
        return Ok((to_yaml(&keys)?, None));
    };
    let text = to_yaml(&keys)?;
    let draft = Draft::of(subject.collection, study, parse_unsaved(&text)?)?;
    let (lock, basis) = (draft.lock(&[])?.lock, Basis::read(subject.collection, &admitted.study)?);
    if !basis.full.version.is_current() {
        return Ok((text, Some(format!("`{}` is of an older version", basis.full.study))));
    }
    let unfit = || [&basis.full, admitted].into_iter().find_map(|lock| subject.unfit_basis(lock));
    if let Some(why) =
        basis.needs_full_study(subject.collection, &lock, &draft.skill)?.or_else(unfit)
    {
        return Ok((text, Some(why)));
    }
    let mut placebos = basis.placebos_for(&lock)?;
    placebos.retain(|name| [MATCHED, SHUFFLED].contains(&name.as_str()));
    keys.insert("updates".into(), admitted.study.as_str().into());
    keys.insert("placebos".into(), Value::from_iter(placebos));
    // Comparison arms decide nothing, and the full study has answered their questions.
    keys.shift_remove("compare");
    if basis.is_edited_in(&lock) {
        set_previous(&mut keys, Some(admitted));
    }
    Ok((to_yaml(&keys)?, None))
}

/// Makes `previous` the study's copy of the admitted skill, or takes that arm out.
fn set_previous(keys: &mut Mapping, admitted: Option<&Lock>) {
    let by_name = |arms: Value| match arms {
        Value::Mapping(arms) => arms,
        built_in => Mapping::from_iter([(built_in, Value::Null)]),
    };
    let mut arms: Mapping = match keys.shift_remove("compare") {
        None | Some(Value::Null) => Mapping::new(),
        Some(Value::Sequence(items)) => items.into_iter().flat_map(by_name).collect(),
        Some(arms) => by_name(arms),
    };
    arms.shift_remove(PREVIOUS);
    let copy = admitted.map(|lock| format!("{}/{ON}", lock.study.copies_folder()));
    arms.extend(copy.map(|copy| (PREVIOUS.into(), copy.into())));
    if !arms.is_empty() {
        keys.insert("compare".into(), arms.into());
    }
}
