//! Finds the design of a study that is to be planned.

use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::study::lock::Origin;
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::rule::plan::Design;
use crate::study::register::Draft;

/// The registered design, or else the one that the claim would get if it were registered now.
pub fn design(collection: &Collection, study: &StudyName) -> Result<Design> {
    let claim = Preregistration::read(collection, study)?.digest();
    if let Ok(lock) = Lock::read(collection, study)
        && lock.preregistration == claim
        && lock.version.is_current()
    {
        return Ok(Design::of_lock(&lock));
    }
    let draft = Draft::load(collection, study)?;
    let own_placebos =
        draft.lint_placebos()?.iter().filter(|placebo| placebo.origin == Origin::Author).count();
    let attempt = 1 + draft.earlier_attempts()?.len() as u32;
    Ok(Design::of_terms(study, &draft.terms, draft.suite.tasks.len(), own_placebos, attempt))
}
