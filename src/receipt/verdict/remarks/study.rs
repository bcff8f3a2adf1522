//! Remarks on how a registered study was set up and run.

use std::collections::{BTreeMap, BTreeSet};

use super::{Remarks, activation};
use crate::base::text::count;
use crate::format::log::{AgentStamp, Flag, Run, SandboxKind};
use crate::format::study::Lock;
use crate::format::study::lock::{Exposure, LockedUpdate};
use crate::format::study::terms::SkillSource;
use crate::format::task::DraftFrom;
use crate::format::transcript::Ending;
use crate::format::trial::{Role, metric};
use crate::receipt::verdict::figures::{self, list, names};
use crate::receipt::verdict::record::Verdict;
use crate::rule::decision::attempt_level;
use crate::rule::decision::observation::Observations;
use crate::rule::decision::pool::FEWEST_TEXTS;
use crate::rule::figures::about;
use crate::rule::stats;

/// Every remark on a study. `runs` holds every attempt, and `counted` the runs that count.
pub fn on_study(lock: &Lock, runs: &[Run], counted: &Observations, verdict: &Verdict) -> Remarks {
    let mut remarks = Remarks::default();
    remarks.cautions.extend(
        verdict
            .objections
            .iter()
            .map(|objection| format!("The gate refuses this admission. {}", objection.explanation)),
    );
    remarks.caution(activation::remarks(lock, verdict));
    let [audit, attempt, scripts, left_out, writers, exposures] = registration(lock);
    remarks.note([audit, attempt, scripts, left_out].into_iter().flatten());
    remarks.caution(writers);
    remarks.note(pilot(lock));
    remarks.caution(update(lock));
    remarks.caution(exposures);
    remarks.caution(rest_of_plugin(lock));
    remarks.caution(lock.skill.plugin.iter().flat_map(|plugin| plugin.cautions(&lock.terms)));
    conduct(lock, runs, counted, verdict, &mut remarks);
    remarks.caution(changes(counted));
    remarks.note(agreement(counted));
    remarks
}

fn second_tries(verdict: &Verdict) -> impl Iterator<Item = String> {
    let several = verdict.models().len() > 1;
    verdict.arms.iter().filter(|arm| arm.voids.charged > 0).map(move |arm| {
        let sentence = format!(
            "the skill got a second try in {}, {} more than its controls on average. In the tests, \
             that many count as the worst.",
            count(arm.voids.retried, "run"),
            arm.voids.charged
        );
        about(&arm.model, several, &sentence)
    })
}

fn registration(lock: &Lock) -> [Option<String>; 6] {
    let tasks = &lock.suite.tasks;
    let of_tasks = |number: usize| format!("{number} of {}", count(tasks.len(), "task"));
    let exposed = |how| tasks.iter().filter(|task| task.exposure == Some(how)).count();
    let exposures = [
        (exposed(Exposure::Fitted), "had logged results before the skill last changed (`fitted`)"),
        (exposed(Exposure::Selected), "helped to choose between its versions (`selected`)"),
    ];
    let exposures = exposures.iter().filter(|(number, _)| *number > 0);
    let exposures: Vec<String> =
        exposures.map(|(number, how)| format!("{} {how}", of_tasks(*number))).collect();
    let skill = &lock.skill;
    [
        audit(lock),
        attempt(lock),
        skill.has_scripts.then(|| {
            "The skill bundles scripts, so it is tested as text and tools together.".into()
        }),
        (!skill.left_out.is_empty())
            .then(|| format!("The skill was installed without {}.", names(&skill.left_out))),
        drafting(lock),
        (!exposures.is_empty())
            .then(|| format!("The skill may be shaped to its tasks: {}.", list(&exposures))),
    ]
}

/// Who wrote the tasks, and what that lets them show.
fn drafting(lock: &Lock) -> Option<String> {
    let tasks = &lock.suite.tasks;
    let writers: Vec<&String> = tasks.iter().filter_map(|task| task.written_by.as_ref()).collect();
    let distinct = Vec::from_iter(BTreeSet::from_iter(&writers));
    let all = count(tasks.len(), "task");
    let mut text = format!("A model ({}) wrote {} of {all}.", names(&distinct), writers.len());
    let is_from = |from| tasks.iter().any(|task| task.drafted_from == Some(from));
    if is_from(DraftFrom::Skill) {
        text += " It had read the skill, so they show whether the agent follows it, and not \
            whether its advice is good.";
    } else if is_from(DraftFrom::Description) {
        text += " They are marked as drafted from the skill's description alone.";
    }
    let replaced = tasks.iter().filter(|task| task.replaces.is_some()).count();
    if replaced > 0 {
        text += &format!(" It replaced {replaced} that passed without the skill.");
    }
    (!writers.is_empty()).then_some(text)
}

fn pilot(lock: &Lock) -> Option<String> {
    let runs = count(lock.pilot_runs?, "run");
    Some(format!(
        "A pilot of {runs} without the skill came before the registration, and does not count."
    ))
}

fn update(lock: &Lock) -> Option<String> {
    let LockedUpdate { full, not_run, .. } = lock.update.as_ref()?;
    let left_out = match not_run.len() {
        0 => String::new(),
        FEWEST_TEXTS.. => " That study beat the placebos, which this one did not run.".into(),
        _ => format!(" That study beat {}, which this one did not run.", names(not_run)),
    };
    Some(format!("This is an update, which rests on the full study `{full}`.{left_out}"))
}

fn rest_of_plugin(lock: &Lock) -> Option<String> {
    let SkillSource::Audit(upstream) = &lock.terms.skill else { return None };
    Some(format!("The skill was tested without {}.", upstream.left_out.as_ref()?))
}

fn audit(lock: &Lock) -> Option<String> {
    let SkillSource::Audit(upstream) = &lock.terms.skill else { return None };
    let commit = upstream.commit.as_ref().map(|commit| format!(" at commit {commit:.12}"));
    Some(format!(
        "This is an audit of a third party's skill, from {}{}. It admits nothing to the collection, \
         and speaks only for these tasks, this agent and these models.",
        upstream.url,
        commit.unwrap_or_default()
    ))
}

fn attempt(lock: &Lock) -> Option<String> {
    let earlier: Vec<&str> = lock.earlier_attempts.iter().map(|study| study.as_str()).collect();
    let after =
        if earlier.is_empty() { String::new() } else { format!(", after {}", names(&earlier)) };
    let alpha = lock.terms.rule.alpha;
    (lock.attempt > 1).then(|| {
        let level = figures::significant(attempt_level(alpha, lock.attempt), 6);
        format!("This is attempt {} at this skill{after}, so it is tested at {level} in place of {alpha}.", lock.attempt)
    })
}

fn sandbox_gaps(counted: &Observations) -> Option<String> {
    let mut gaps: Vec<_> = logged(counted).flat_map(|run| &run.sandbox_gaps).collect();
    gaps.sort();
    gaps.dedup();
    let words: Vec<&str> = gaps.iter().map(|gap| gap.words()).collect();
    (!words.is_empty()).then(|| format!("The sandbox could not {}.", words.join(", nor ")))
}

/// What the runs of an arm were given, as in "3 with the skill".
fn given(lock: &Lock, arm: &str) -> String {
    match lock.arms.iter().find(|locked| locked.name == arm).map(|locked| locked.role) {
        Some(Role::On) => "with the skill".into(),
        Some(Role::Off) => "with no skill".into(),
        Some(Role::Placebo) => "with a placebo".into(),
        _ => format!("in `{arm}`"),
    }
}

/// Adds what went wrong in the runs. Whatever may have made the arms unequal is a caution.
fn conduct(
    lock: &Lock,
    runs: &[Run],
    counted: &Observations,
    verdict: &Verdict,
    remarks: &mut Remarks,
) {
    let counts = &verdict.runs;
    let causes: Vec<String> =
        counts.void_by_cause.iter().map(|(cause, number)| format!("{number} `{cause}`")).collect();
    let unconfined = logged(counted).filter(|run| run.sandbox == SandboxKind::None).count();
    let mut prying: Vec<&String> = runs
        .iter()
        .filter(|run| run.flags.contains(&Flag::HoldoutAttempt))
        .map(|run| &run.id)
        .collect();
    prying.sort();
    let by_arm = |of: fn(&Run) -> u64| {
        let mut totals: BTreeMap<String, u64> = BTreeMap::new();
        for run in logged(counted).filter(|run| of(run) > 0) {
            let total = totals.entry(given(lock, &run.arm)).or_default();
            *total = total.saturating_add(of(run));
        }
        let totals: Vec<String> =
            totals.iter().map(|(given, total)| format!("{total} {given}")).collect();
        (!totals.is_empty()).then(|| list(&totals))
    };
    if counts.void > 0 {
        remarks.note([format!(
            "The infrastructure failed in {} ({}). A void run enters no statistic, and is run again.",
            count(counts.void, "attempt"),
            causes.join(", ")
        )]);
    }
    remarks.caution(second_tries(verdict));
    if !counts.past_stop.is_empty() {
        remarks.note([format!(
            "Not counted, because the study had already stopped: {} ({}).",
            count(counts.past_stop.len(), "run"),
            names(&counts.past_stop)
        )]);
    }
    if unconfined > 0 {
        remarks.caution([format!(
            "{unconfined} of {} had no sandbox, so nothing kept the agent from the hidden tests.",
            count(counts.graded, "run")
        )]);
    }
    remarks.note(sandbox_gaps(counted));
    if !prying.is_empty() {
        let runs = count(prying.len(), "run");
        remarks.caution([format!(
            "The agent looked for the hidden tests in {runs} ({}).",
            names(&prying)
        )]);
    }
    if let Some(totals) = by_arm(|run| u64::from(run.flags.contains(&Flag::Blanked))) {
        remarks.caution([format!(
            "Runs repeated passages of the skill, which its licence keeps out of the logs: {totals}. \
             They were graded with those blanked, so a test that wants that text has failed them unfairly."
        )]);
    }
    if let Some(totals) = by_arm(|run| u64::from(matches!(run.ending, Ending::Refused { .. }))) {
        remarks.caution([format!(
            "The model or its provider refused the conversation: {totals}. Each such run has failed."
        )]);
    }
    if let Some(totals) = by_arm(|run| run.replies) {
        remarks.caution([format!(
            "The agent stopped to ask, and was given a reply: {totals}. Its cost and turns include them."
        )]);
    }
    if let Some(totals) = by_arm(|run| u64::from(run.flags.contains(&Flag::HookLength))) {
        remarks.caution([format!(
            "A hook gave text of quite another length than its placebos were made to: {totals}."
        )]);
    }
    if let Some(totals) = by_arm(|run| run.permission_denials) {
        remarks.caution([format!(
            "Tool calls were denied permission: {totals}. An arm with blocked tools is not a fair match."
        )]);
    }
    if let Some(totals) = by_arm(|run| u64::from(run.ending != Ending::Finished)) {
        remarks.note([format!("Runs failed by a timeout, a crash or a limit: {totals}.")]);
    }
}

/// Names each change of agent, judge or model during the study, which then measures a mixture.
fn changes(counted: &Observations) -> Vec<String> {
    let mixture = |runs: &mut dyn Iterator<Item = &Run>, of: fn(&AgentStamp) -> &Option<String>| {
        let mut seen: BTreeMap<String, usize> = BTreeMap::new();
        for name in runs.filter_map(|run| of(&run.agent).clone()) {
            *seen.entry(name).or_default() += 1;
        }
        let parts: Vec<String> = seen
            .iter()
            .map(|(name, runs)| format!("`{name}` in {}", count(*runs, "run")))
            .collect();
        (parts.len() > 1).then(|| list(&parts))
    };
    let versions = mixture(&mut logged(counted), |agent| &agent.version);
    let mut remarks = Vec::from_iter(
        versions.map(|parts| format!("The agent's version changed during the study: {parts}.")),
    );
    let judges = mixture(&mut logged(counted), |agent| &agent.judge_version);
    remarks.extend(
        judges.map(|parts| format!("The judge's version changed during the study: {parts}.")),
    );
    for (model, arms) in counted.models.iter().zip(&counted.runs) {
        let served =
            mixture(&mut arms.iter().flatten().filter_map(|(_, seen)| seen.logged()), |agent| {
                &agent.served_model
            });
        remarks.extend(served.map(|parts| {
            format!("The model that answered for {model} changed during the study: {parts}.")
        }));
    }
    remarks
}

fn agreement(counted: &Observations) -> Option<String> {
    let kinds = [
        (metric::JUDGE_AGREEMENT, "a run's assertions"),
        (metric::PREFERENCE_AGREEMENT, "a block's rankings"),
    ];
    let shares = kinds.iter().filter_map(|(name, what)| {
        let share = stats::mean(counted.all().filter_map(|seen| seen.value(name)))?;
        Some(format!("{} of {what}", figures::percent(share)))
    });
    let shares: Vec<String> = shares.collect();
    (!shares.is_empty()).then(|| format!("On average, the judges all agreed on {}.", list(&shares)))
}

fn logged<'a>(counted: &Observations<'a>) -> impl Iterator<Item = &'a Run> {
    counted.all().filter_map(|seen| seen.logged())
}
