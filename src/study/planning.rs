//! Finds the design of a study that is to be planned.

use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::study::lock::Origin;
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::format::versions::Version;
use crate::rule::plan::Design;
use crate::study::register::Draft;

/// The registered design, or the claim's if it is not registered or has been edited since.
pub fn design(collection: &Collection, study: &StudyName) -> Result<Design> {
    let claim = Preregistration::read(collection, study)?.digest();
    if let Some(lock) =
        Lock::read(collection, study).ok().filter(|lock| lock.preregistration == claim)
    {
        return Ok(Design::of_lock(&lock));
    }
    let draft = Draft::load(collection, study)?;
    let placebos = draft.terms.placebos.len()
        + draft.lint_placebos()?.iter().filter(|placebo| placebo.origin == Origin::Author).count();
    let attempt = 1 + draft.earlier_attempts()?.len() as u32;
    Ok(Design::of_terms(study, &draft.terms, draft.suite.tasks.len(), placebos, attempt))
}

/// The rule of a design that has no study: that of new claims here, or 1 outside a collection.
pub fn usual_rule() -> Result<Version> {
    Collection::find().map_or(Ok(Version::V1), |collection| Ok(collection.policy()?.version))
}
