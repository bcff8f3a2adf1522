//! What the estimates hide: results by arm, task, check and trial.

use std::collections::{BTreeMap, HashMap};

use super::assemble::Assembly;
use super::record::{
    Activation, ArmResult, Bound, CheckArm, CheckResult, SingleTrials, TaskArm, TaskResult, Voids,
};
use crate::format::study::rule::{Among, Primary, Rule};
use crate::format::transcript::Ending;
use crate::format::trial::{Role, metric};
use crate::rule::decision::comparisons::{ModelLook, SLACK};
use crate::rule::decision::contrast::sign;
use crate::rule::decision::fairness;
use crate::rule::decision::observation::{Arm, Observation, Observations, Slot};
use crate::rule::decision::sample::is_usable;
use crate::rule::stats::{self, NOISE};

/// A model this close to the best pass rate is as good a choice.
const NEAR_THE_BEST: f64 = 0.05;

type Runs<'a> = [(Slot, Observation<'a>)];

pub fn arms(assembly: &Assembly) -> Vec<ArmResult> {
    let Assembly { rule, observations, .. } = assembly;
    let mut results = Vec::new();
    for model in assembly.models() {
        let charged =
            fairness::charge_voids(&model).filter(|_| assembly.rule_version.charges_voids());
        for (index, arm) in observations.arms.iter().enumerate() {
            let Some(series) = &model.runs().series[index] else { continue };
            let voids = Voids {
                attempts: 0,
                retried: series.retried.iter().filter(|slot| slot.place < model.due[index]).count(),
                charged: charged
                    .as_ref()
                    .filter(|_| arm.role == Role::On)
                    .map_or(0, |on| on.excess),
            };
            let name = observations.models[model.model];
            let runs = &observations.runs[model.model][index];
            results.push(arm_result(rule, name, arm, runs, voids));
        }
    }
    results
}

fn arm_result(rule: &Rule, model: &str, arm: &Arm, runs: &Runs, voids: Voids) -> ArmResult {
    let passed = passes(runs);
    let total = |of: fn(Observation) -> Option<f64>| {
        let each = runs.iter().map(|(_, seen)| of(*seen).filter(is_usable));
        each.sum::<Option<f64>>().filter(|_| !runs.is_empty())
    };
    let cost = total(|seen| seen.value(metric::COST_USD));
    let logged = || runs.iter().filter_map(|(_, seen)| seen.logged());
    let activation = Activation {
        loaded: values(runs, metric::ACTIVATED).filter(|value| *value > 0.0).count(),
        of: values(runs, metric::ACTIVATED).count(),
    };
    let names = rule.primary.iter().map(|primary| &primary.metric).chain(&rule.secondary);
    ArmResult {
        model: model.to_owned(),
        arm: arm.name.clone(),
        role: arm.role,
        runs: runs.len(),
        passed,
        pass_interval: (!runs.is_empty())
            .then(|| stats::wilson(passed, runs.len()).map(stats::rounded)),
        cost_usd: cost.map(stats::rounded),
        cost_per_pass_usd: cost
            .filter(|_| passed > 0)
            .map(|cost| stats::rounded(cost / passed as f64)),
        reported_cost_usd: total(|seen| seen.logged()?.reported_cost_usd).map(stats::rounded),
        duration_s: stats::mean(values(runs, metric::DURATION_S)).map(stats::rounded),
        activation: (activation.of > 0).then_some(activation),
        permission_denials: logged().map(|run| run.permission_denials).fold(0, u64::saturating_add),
        cut_short: logged().filter(|run| run.ending != Ending::Finished).count(),
        voids,
        means: means(runs, names),
    }
}

pub fn cheapest_model(arms: &[ArmResult]) -> Option<String> {
    let with_skill: Vec<&ArmResult> =
        arms.iter().filter(|arm| arm.role == Role::On && arm.runs > 0).collect();
    let rate = |arm: &ArmResult| arm.passed as f64 / arm.runs as f64;
    let best =
        with_skill.iter().map(|arm| rate(arm)).reduce(f64::max).filter(|_| with_skill.len() > 1)?;
    let near = with_skill.into_iter().filter(|arm| rate(arm) >= best - NEAR_THE_BEST - SLACK);
    // An unknown cost could be the lowest, so with one there is no answer.
    let costs: Option<Vec<_>> =
        near.map(|arm| Some((arm.cost_usd? / arm.runs as f64, arm))).collect();
    costs?.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, arm)| arm.model.clone())
}

pub fn tasks(rule: &Rule, observations: &Observations) -> Vec<TaskResult> {
    let names =
        || rule.primary.iter().map(|primary| &primary.metric).filter(|name| *name != metric::PASS);
    let mut results = Vec::new();
    for (model, arms) in observations.models.iter().zip(&observations.runs) {
        let mut by_task: BTreeMap<usize, Vec<(&Arm, &Runs)>> = BTreeMap::new();
        for (arm, runs) in observations.arms.iter().zip(arms) {
            for task in runs.chunk_by(|a, b| a.0.task() == b.0.task()) {
                by_task.entry(task[0].0.task()).or_default().push((arm, task));
            }
        }
        let task_arm = |&(arm, runs): &(&Arm, &Runs)| TaskArm {
            arm: arm.name.clone(),
            runs: runs.len(),
            passed: passes(runs),
            means: means(runs, names()),
        };
        results.extend(by_task.into_iter().map(|(task, arms)| TaskResult {
            model: (*model).to_owned(),
            task: observations.tasks[task].to_owned(),
            bound: bound(&arms),
            arms: arms.iter().map(task_arm).collect(),
        }));
    }
    results
}

fn bound(arms: &[(&Arm, &Runs)]) -> Option<Bound> {
    let deciding = || arms.iter().filter(|(arm, _)| arm.role.decides()).map(|(_, runs)| *runs);
    if deciding().count() < 2 {
        None
    } else if deciding().all(|runs| passes(runs) == 0) {
        Some(Bound::Floor)
    } else {
        deciding().all(|runs| passes(runs) == runs.len()).then_some(Bound::Ceiling)
    }
}

pub fn checks(observations: &Observations) -> Vec<CheckResult> {
    let mut results = Vec::new();
    for (model, arms) in observations.models.iter().zip(&observations.runs) {
        let mut by_check: BTreeMap<&str, Vec<CheckArm>> = BTreeMap::new();
        for (arm, runs) in observations.arms.iter().zip(arms) {
            let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
            for (check, held) in runs.iter().filter_map(|(_, seen)| seen.checks()).flatten() {
                let (runs, failed) = counts.entry(check).or_default();
                *runs += 1;
                *failed += usize::from(!held);
            }
            for (check, (runs, failed)) in counts {
                by_check.entry(check).or_default().push(CheckArm {
                    arm: arm.name.clone(),
                    runs,
                    failed,
                });
            }
        }
        let failing =
            by_check.into_iter().filter(|(_, arms)| arms.iter().any(|arm| arm.failed > 0));
        results.extend(failing.map(|(check, arms)| CheckResult {
            model: (*model).to_owned(),
            check: check.to_owned(),
            arms,
        }));
    }
    results
}

pub fn single_trials(assembly: &Assembly) -> Vec<SingleTrials> {
    let Assembly { rule, observations, .. } = assembly;
    let each = |model| {
        rule.primary.iter().filter_map(move |primary| trial_winners(primary, observations, &model))
    };
    assembly.models().flat_map(each).collect()
}

/// Counts the trials that name another winner. `None` if there is one trial, or no single best arm.
fn trial_winners(
    primary: &Primary,
    observations: &Observations,
    look: &ModelLook,
) -> Option<SingleTrials> {
    let model = look.model;
    let tasks = look.sample.tasks;
    let arms: Vec<_> = observations.deciding(model).collect();
    // Only whole rounds that every deciding arm has can be compared.
    let due = observations.arms.iter().zip(look.due).filter(|(arm, _)| arm.role.decides());
    let shared = (due.map(|(_, due)| *due).min()? / tasks * tasks).max(1);
    let mut overall = vec![Vec::new(); arms.len()];
    let mut by_trial: BTreeMap<u32, Vec<Vec<f64>>> = BTreeMap::new();
    for (arm, (_, runs)) in arms.iter().enumerate() {
        let runs = runs.iter().filter(|(slot, _)| slot.place < shared);
        for (slot, seen) in runs.filter(|(_, seen)| seen.is_pass() || primary.among == Among::All) {
            let gain = seen.value(&primary.metric).map(|value| sign(primary.direction) * value);
            overall[arm].extend(gain);
            by_trial.entry(slot.trial).or_insert_with(|| vec![Vec::new(); arms.len()])[arm]
                .extend(gain);
        }
    }
    let [winner] = best_arms(&overall)[..] else { return None };
    let trials: Vec<Vec<usize>> =
        by_trial.values().map(|gains| best_arms(gains)).filter(|best| !best.is_empty()).collect();
    (trials.len() > 1).then(|| SingleTrials {
        model: observations.models[model].to_owned(),
        metric: primary.metric.clone(),
        winner: arms[winner].0.name.clone(),
        trials: trials.len(),
        another_winner: trials.iter().filter(|best| !best.contains(&winner)).count(),
        tied: trials.iter().filter(|best| best.contains(&winner) && best.len() > 1).count(),
    })
}

fn best_arms(gains: &[Vec<f64>]) -> Vec<usize> {
    let means: Vec<Option<f64>> =
        gains.iter().map(|arm| stats::mean(arm.iter().copied())).collect();
    let best = means.iter().flatten().copied().fold(f64::MIN, f64::max);
    (0..means.len()).filter(|&arm| means[arm].is_some_and(|mean| best - mean < NOISE)).collect()
}

fn passes(runs: &Runs) -> usize {
    runs.iter().filter(|(_, seen)| seen.is_pass()).count()
}

fn values(runs: &Runs, name: &str) -> impl Iterator<Item = f64> {
    runs.iter().filter_map(move |(_, seen)| seen.value(name)).filter(is_usable)
}

fn means<'a>(runs: &Runs, names: impl Iterator<Item = &'a String>) -> BTreeMap<String, f64> {
    names
        .filter_map(|name| Some((name.clone(), stats::rounded(stats::mean(values(runs, name))?))))
        .collect()
}
