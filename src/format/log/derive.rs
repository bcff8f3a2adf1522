//! A run's outcome and metrics as a function of its files. `run` records it, and `verify` repeats it.
//!
//! Each version's derivation is frozen, with all that it rests on: the sentences here, `patch::changes`,
//! the names of lockfiles and `metric::BUILT_IN`. A change to any of them would fail honest old runs,
//! so it needs a new version of the lock.

use std::collections::BTreeMap;

use super::judging::agreement;
use super::{GRADE_LOG, Grade, Grading, JUDGEMENTS, Judged, Outcome, PATCH, Run, TRANSCRIPT};
use crate::base::files::{self, Digest};
use crate::error::{Error, Result};
use crate::format::patch;
use crate::format::study::Lock;
use crate::format::study::terms::AgentKind;
use crate::format::transcript::{Ending, LoneCount, Summary, Transcript};
use crate::format::trial::{Block, Metrics, metric};

/// What a run left behind.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub summary: &'a Summary,
    pub patch: &'a [u8],
    /// Paths in the patch that the task's ignore files cover.
    pub ignored: &'a [String],
    /// A void run has none.
    pub grading: Option<&'a Grading>,
    pub judged: Option<&'a Judged>,
}

/// What a run's record says of it. `verify` derives it again, so it must not change for a stored run.
pub fn derive(
    lock: &Lock,
    block: &Block,
    evidence: Evidence,
) -> Result<(Outcome, Metrics, Ending)> {
    const ELSEWHERE: &str =
        "the suite is private; `sugarpill show` has more where the run was made";
    let (mut outcome, metrics) = measure(lock, block, evidence)?;
    let mut ending = evidence.summary.ending.clone();
    // An agent's last words may quote a private task.
    if lock.is_private() {
        if let Outcome::Ungraded { detail, .. } | Outcome::Void { detail, .. } = &mut outcome {
            *detail = ELSEWHERE.into();
        }
        if let Some(detail) = ending.detail_mut() {
            *detail = ELSEWHERE.into();
        }
    }
    Ok((outcome, metrics, ending))
}

fn measure(lock: &Lock, block: &Block, evidence: Evidence) -> Result<(Outcome, Metrics)> {
    let summary = evidence.summary;
    let cost = lock.cost_usd(lock.terms.agent.kind(), &block.model, summary);
    let mut metrics = Metrics::from([(metric::COST_USD.to_owned(), cost)]);
    if let Ending::Void { cause, detail } = &summary.ending {
        return Ok((Outcome::Void { pass: (), cause: *cause, detail: detail.clone() }, metrics));
    }
    metrics.extend(
        effort(summary)
            .into_iter()
            .chain(size(lock, evidence)?)
            .map(|(name, value)| (name.to_owned(), value)),
    );
    let Grade { pass, checks, metrics: own } = match combined_grade(lock, block, evidence) {
        Ok(grade) => grade,
        Err(detail) => return Ok((Outcome::Ungraded { pass: (), detail }, metrics)),
    };
    let pass = pass && summary.ending == Ending::Finished;
    let share = checks.values().filter(|held| **held).count() as f64 / checks.len() as f64;
    let own_score = own.get(metric::SCORE).copied().filter(|score| (0.0..=1.0).contains(score));
    metrics.insert(metric::PASS.into(), Some(f64::from(pass)));
    metrics.insert(metric::SCORE.into(), if checks.is_empty() { own_score } else { Some(share) });
    // A grader adds metrics, but cannot overrule ours.
    let added = own.into_iter().filter(|(name, _)| {
        !metric::BUILT_IN.contains(&name.as_str()) && name != metric::PREFERENCE_AGREEMENT
    });
    metrics.extend(added.map(|(name, value)| (name, Some(value))));
    Ok((Outcome::Graded { pass, checks }, metrics))
}

impl Lock {
    /// What a session cost at the registered prices. Only a `command` agent's own figure is taken,
    /// since the other programs report a guess or zero for a model that they do not know.
    pub fn cost_usd(&self, agent: AgentKind, model: &str, summary: &Summary) -> Option<f64> {
        let reported = summary.reported_cost_usd.filter(|_| agent.reports_cost());
        reported.or_else(|| Some(self.prices.get(model)?.cost(&summary.tokens?, &summary.requests)))
    }
}

fn effort(summary: &Summary) -> [(&'static str, Option<f64>); 5] {
    let (input, output) = match (summary.tokens, summary.lone_count) {
        (Some(tokens), _) => (Some(tokens.input()), Some(tokens.output)),
        (None, Some(LoneCount::InputTokens(input))) => (Some(input), None),
        (None, Some(LoneCount::OutputTokens(output))) => (None, Some(output)),
        (None, None) => (None, None),
    };
    let number = |count: Option<u64>| count.map(|count| count as f64);
    [
        (metric::INPUT_TOKENS, number(input)),
        (metric::OUTPUT_TOKENS, number(output)),
        (metric::TURNS, number(summary.turns)),
        (metric::DURATION_S, Some(summary.duration_s)),
        (metric::ACTIVATED, summary.activated.map(f64::from)),
    ]
}

fn size(lock: &Lock, evidence: Evidence) -> Result<[(&'static str, Option<f64>); 2]> {
    let mut changes = patch::changes(evidence.patch)?;
    changes.retain(|change| {
        !patch::is_lockfile(&change.path) && !evidence.ignored.contains(&change.path)
    });
    // Work that was too large to keep has an empty patch, which must not read as a saving.
    let measured = evidence.summary.ending != Ending::OutputLimit;
    let total = |name: &'static str, of: fn(&patch::FileChange) -> f64| -> Result<_> {
        let counts = lock.terms.scopes.get(name).map(|scope| scope.matcher()).transpose()?;
        let counted = changes
            .iter()
            .filter(|change| counts.as_ref().is_none_or(|counts| counts(&change.path)));
        Ok((name, measured.then(|| counted.map(of).fold(0.0, |sum, value| sum + value))))
    };
    Ok([
        total(metric::LINES_ADDED, |change| change.lines_added as f64)?,
        total(metric::FILES_CREATED, |change| f64::from(change.created))?,
    ])
}

/// The hidden tests' grade with the judges' assertions as further checks, or why there is none yet.
fn combined_grade(lock: &Lock, block: &Block, evidence: Evidence) -> Result<Grade, String> {
    let mut grade = evidence.grading.ok_or("the grader has not run")?.result.clone()?;
    let Some(judge) = &lock.terms.judge else {
        return Ok(grade);
    };
    let judged = evidence.judged.ok_or("the judge has not run")?;
    if let Some(outage) = &judged.outage {
        return Err(format!("the judge could not answer: {outage}"));
    }
    let (votes, public) = (judged.votes(), !lock.is_private());
    if public {
        let own = lock
            .suite
            .tasks
            .iter()
            .filter(|task| task.name == block.task)
            .flat_map(|task| &task.assertions);
        let answered = |assertion: &String| {
            votes.iter().any(|(judged, answers)| {
                judged == assertion && answers.len() == judge.agent.models.len()
            })
        };
        if !own.chain(&judge.assertions).all(answered) {
            return Err("an assertion of the registered rubric was not judged".into());
        }
    }
    for (index, (assertion, answers)) in votes.iter().enumerate() {
        let holds = 2 * answers.iter().filter(|holds| **holds).count() > answers.len();
        let name = if public {
            format!("judge: {assertion}")
        } else {
            format!("judge: assertion {}", index + 1)
        };
        grade.checks.insert(name, holds);
        grade.pass &= holds;
    }
    grade.metrics.extend(
        agreement(votes.iter().map(|(_, answers)| answers))
            .map(|share| (metric::JUDGE_AGREEMENT.into(), share)),
    );
    Ok(grade)
}

/// Fails if a record disagrees with the files beside it, whose digests were already checked.
pub fn check_files(lock: &Lock, run: &Run, beside: &BTreeMap<String, Vec<u8>>) -> Result<()> {
    let file = |name: &str| beside.get(name).ok_or_else(|| Error::new(format!("it has no {name}")));
    let within = |name: &'static str| {
        move |error: Error| Error::new(format!("its {name} {}", error.message))
    };
    let transcript =
        Transcript::parse_without_events(file(TRANSCRIPT)?).map_err(within(TRANSCRIPT))?;
    if &transcript.run != run.regrade_of.as_ref().unwrap_or(&run.id) {
        return Err(Error::new(format!(
            "its transcript was copied from the run `{}`",
            transcript.run
        )));
    }
    let summary = &transcript.summary;
    let void = matches!(summary.ending, Ending::Void { .. });
    let grading = if void {
        None
    } else {
        Some(Grading::parse(file(GRADE_LOG)?).map_err(within(GRADE_LOG))?)
    };
    let judged: Option<Judged> = beside
        .get(JUDGEMENTS)
        .map(|bytes| files::json::parse_versioned(bytes, "record of judgements", super::VERSION))
        .transpose()?;
    let evidence = Evidence {
        summary,
        patch: file(PATCH)?,
        ignored: &run.ignored_files,
        grading: grading.as_ref(),
        judged: judged.as_ref(),
    };
    let (outcome, metrics, ending) = derive(lock, &run.block, evidence)?;
    let from_journal = |name: &str| {
        [metric::PREFERENCE, metric::PREFERENCE_AGREEMENT].contains(&name)
            && lock.terms.judge.is_some()
    };
    let wrong_metric = metrics
        .keys()
        .chain(run.metrics.keys())
        .find(|name| !from_journal(name) && metrics.get(*name) != run.metrics.get(*name));
    let as_transcribed = run.ending == ending
        && run.tokens == summary.tokens
        && run.reported_cost_usd == summary.reported_cost_usd
        && run.permission_denials == summary.permission_denials
        && run.replies == summary.replies
        && run.agent.served_model == summary.served_model
        && run.reply == Digest::of(&summary.reply);
    if !as_transcribed {
        Err(Error::new("it disagrees with its transcript"))
    } else if outcome != run.outcome {
        Err(Error::new("its status, pass or checks disagree with its grade"))
    } else if let Some(name) = wrong_metric {
        Err(Error::new(format!("its `{name}` disagrees with its transcript, patch or grade")))
    } else {
        Ok(())
    }
}
