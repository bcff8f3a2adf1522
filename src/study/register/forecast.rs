//! The runs from which a study's power and cost are forecast.

use super::pilots;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::Run;
use crate::format::study::{Lock, StudyName};
use crate::receipt::update::Basis;
use crate::rule::plan::Evidence;

pub struct EarlierRuns {
    /// The full study that they are from. Without one, they are the pilot's.
    pub study: Option<StudyName>,
    runs: Vec<Run>,
    models: Vec<String>,
}

impl EarlierRuns {
    /// Those of the study that an update rests on, and else the pilot's.
    pub fn of(collection: &Collection, lock: &Lock) -> Result<Self> {
        let basis = lock.terms.updates.as_ref().map(|admitted| Basis::read(collection, admitted));
        let (study, runs) = match basis.transpose()? {
            Some(Basis { full, full_runs, .. }) => (Some(full.study), full_runs),
            None => (None, pilots::current(collection, lock)?),
        };
        Ok(Self { study, runs, models: lock.terms.agent.models.clone() })
    }

    pub fn evidence(&self) -> Result<Evidence<'_>> {
        match &self.study {
            Some(study) => Evidence::logs(study, &self.runs, &self.models),
            None => Ok(Evidence::pilot(&self.runs)),
        }
    }
}
