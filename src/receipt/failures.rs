//! What the skill's failed runs have in common. It explains a verdict, and never decides one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::text;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::{GRADE_LOG, Grading, Logs, Outcome, Run, RunFolder};
use crate::format::study::{Lock, StudyName};
use crate::format::transcript::Ending;
use crate::format::trial::{ON, metric};

/// How many lines at the end of a grade log are compared.
const LAST_LINES: usize = 3;
const LONGEST_LINE: usize = 200;
const MOST_CAUSES: usize = 5;

/// One thing that went wrong in a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "snake_case")]
pub enum Cause {
    NotLoaded,
    Crashed(String),
    Refused(String),
    TimedOut,
    /// It ran into the limit on turns or on output.
    Limit,
    Check(String),
    GraderSaid(String),
}

#[derive(Debug, Serialize)]
pub struct SharedCause {
    #[serde(flatten)]
    pub cause: Cause,
    pub runs: usize,
}

#[derive(Debug, Serialize)]
pub struct Failures {
    /// The graded runs with the skill.
    pub runs: usize,
    pub failed: usize,
    /// The most common first.
    pub causes: Vec<SharedCause>,
    /// The failed run that shows most of them.
    pub read_first: String,
}

impl Failures {
    /// `None` if no run with the skill failed.
    pub fn of(collection: &Collection, study: &StudyName) -> Result<Option<Self>> {
        let lock = Lock::read(collection, study)?;
        let logs = Logs::read(collection, &lock)?;
        Ok(Self::in_runs(&logs.runs, |run| {
            Grading::parse(&RunFolder::of(collection, &lock, run).read(GRADE_LOG).ok()?).ok()
        }))
    }

    /// The same, for a caller that decides which grade logs may be read.
    pub fn in_runs(runs: &[Run], grading: impl Fn(&Run) -> Option<Grading>) -> Option<Self> {
        let graded = runs.iter().filter(|run| run.arm == ON && run.passed().is_some());
        let graded: Vec<&Run> = graded.collect();
        let with_causes = |run: &&'_ Run| (run.id.clone(), causes(run, grading(run).as_ref()));
        let failed = graded.iter().filter(|run| run.passed() == Some(false));
        Self::among(graded.len(), &failed.map(with_causes).collect::<Vec<_>>())
    }

    fn among(runs: usize, failed: &[(String, BTreeSet<Cause>)]) -> Option<Self> {
        let mut counts: BTreeMap<&Cause, usize> = BTreeMap::new();
        for cause in failed.iter().flat_map(|(_, causes)| causes) {
            *counts.entry(cause).or_default() += 1;
        }
        // What only one of many runs shows is that run's own affair.
        counts.retain(|_, runs| *runs > 1 || failed.len() == 1);
        let mut causes: Vec<SharedCause> = counts
            .into_iter()
            .map(|(cause, runs)| SharedCause { cause: cause.clone(), runs })
            .collect();
        causes.sort_by_key(|shared| std::cmp::Reverse(shared.runs));
        causes.truncate(MOST_CAUSES);
        let typicality = |own: &BTreeSet<Cause>| -> usize {
            causes.iter().filter(|shared| own.contains(&shared.cause)).map(|it| it.runs).sum()
        };
        let (read_first, _) = failed.iter().rev().max_by_key(|(_, own)| typicality(own))?;
        Some(Self { runs, failed: failed.len(), read_first: read_first.clone(), causes })
    }
}

/// All that a failed run shows of why it failed.
pub fn causes(run: &Run, grading: Option<&Grading>) -> BTreeSet<Cause> {
    let shortened = |line: &str| {
        text::shortened(&text::one_line(text::without_colours(line).trim()), LONGEST_LINE)
    };
    let mut causes = BTreeSet::new();
    causes.extend((run.metric(metric::ACTIVATED) == Some(0.0)).then_some(Cause::NotLoaded));
    causes.extend(match &run.ending {
        Ending::Crashed { detail } => Some(Cause::Crashed(shortened(detail))),
        Ending::Refused { detail } => Some(Cause::Refused(shortened(detail))),
        Ending::TimedOut => Some(Cause::TimedOut),
        Ending::TurnLimit | Ending::OutputLimit => Some(Cause::Limit),
        _ => None,
    });
    if let Outcome::Graded { checks, .. } = &run.outcome {
        let failed = checks.iter().filter(|(_, held)| !**held);
        causes.extend(failed.map(|(name, _)| Cause::Check(shortened(name))));
    }
    let output = grading.map(|grading| text::without_colours(&grading.output));
    let lines = output.iter().flat_map(|output| output.lines().rev());
    let lines = lines.filter(|line| line.contains(char::is_alphanumeric)).take(LAST_LINES);
    causes.extend(lines.map(|line| Cause::GraderSaid(shortened(line))));
    causes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_run_to_read_shows_the_most_common_causes() {
        let said = |line: &str| Cause::GraderSaid(line.into());
        let failed = [
            ("odd", vec![said("disk full")]),
            ("plain", vec![said("no such file")]),
            ("typical", vec![said("no such file"), Cause::NotLoaded]),
            ("typical too", vec![said("no such file"), Cause::NotLoaded]),
        ];
        let failed = failed.map(|(id, causes)| (id.to_owned(), BTreeSet::from_iter(causes)));

        let found = Failures::among(9, &failed).unwrap();

        let causes: Vec<_> = found.causes.iter().map(|it| (it.cause.clone(), it.runs)).collect();
        assert_eq!(causes, [(said("no such file"), 3), (Cause::NotLoaded, 2)]);
        assert_eq!(found.read_first, "typical");
    }
}
