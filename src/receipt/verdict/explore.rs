//! The same rule on results that were never registered.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::assemble::Assembly;
use super::record::{RunCounts, Verdict};
use crate::error::{Error, Result};
use crate::format::study::looks::{Look, Schedule};
use crate::format::study::rule::Rule;
use crate::format::trial::{Block, Role};
use crate::format::versions::Version;
use crate::rule::decision::observation::{Arm, ArmRuns, Observation, Observations, Slot};
use crate::rule::decision::pool::FEWEST_TEXTS;
use crate::rule::decision::sample::{self, ModelSample, Sample, Series};

/// A run that has no grade, and so leaves a gap in its block.
pub struct Gap<'a> {
    pub block: Block<&'a str>,
    pub arm: &'a str,
    pub is_void: bool,
}

/// Judges results at one look. `arms` holds one `on`, one `off` and every arm of `graded` and `gaps`.
pub fn of_results<'a>(
    name: &str,
    rule: &Rule,
    arms: Vec<Arm>,
    graded: impl Iterator<Item = Observation<'a>> + Clone,
    gaps: &[Gap<'a>],
) -> Result<Verdict> {
    let rule = &super::claims::without_repeats(rule.clone());
    let mut models = BTreeSet::new();
    let mut tasks = FxHashSet::default();
    let mut last_trial = 0;
    for block in graded.clone().map(|seen| seen.block()).chain(gaps.iter().map(|gap| gap.block)) {
        models.insert(block.model);
        tasks.insert(block.task);
        last_trial = last_trial.max(block.trial);
    }
    let mut observations =
        Observations::sort(Vec::from_iter(models), arms, Vec::from_iter(tasks), graded)?;
    sample::check_values(rule, &observations)?;
    let arms = observations.arms.iter().enumerate();
    let texts: Vec<usize> =
        arms.filter(|(_, arm)| arm.role == Role::Placebo).map(|(index, _)| index).collect();
    // A few texts set no bar, so pooling them would let a weak one hide one that ties with the skill.
    if texts.len() >= FEWEST_TEXTS {
        observations.pool(&texts, false);
    }
    let models =
        (0..observations.models.len()).map(|model| sample_of(rule, &observations, model, gaps));
    let arms = observations.arms.clone();
    let tasks = observations.tasks.len();
    let sample = Sample {
        arms,
        pool: observations.pool.clone(),
        tasks,
        models: models.collect::<Result<_>>()?,
    };
    let most_blocks = sample.models.iter().map(|model| model.slots.len()).max().unwrap_or(1);
    let look = Look { blocks: most_blocks, level: rule.alpha };
    let void = gaps.iter().filter(|gap| gap.is_void).count();
    let graded = observations.runs.iter().flatten().map(Vec::len).sum();
    let counts = RunCounts {
        planned: graded + gaps.len(),
        graded,
        void,
        due: graded + gaps.len(),
        ungraded: gaps.len() - void,
        ..RunCounts::default()
    };
    // With one look, the rule has no boundary but that look's level.
    let schedule = Schedule { level: rule.alpha, c: 0.0, looks: vec![look] };
    let rule_version = Version::CURRENT.rule;
    let ruling = &rule_version.decide(rule, &sample, &schedule);
    let assembly = Assembly {
        rule_version,
        exploratory: true,
        rule,
        observations: &observations,
        sample: &sample.dealt(&ruling.due),
        ruling,
    };
    let mut verdict = assembly.verdict(name, counts);
    verdict.look.trial = last_trial;
    verdict.count_voids(
        &observations,
        gaps.iter().filter(|gap| gap.is_void).map(|gap| (gap.block.model, gap.arm)),
    );
    Ok(verdict)
}

/// A model's blocks are those that any of its deciding arms has, graded or not.
fn sample_of(
    rule: &Rule,
    observations: &Observations,
    model: usize,
    gaps: &[Gap],
) -> Result<ModelSample> {
    let name = observations.models[model];
    let gaps: Vec<&Gap> = gaps.iter().filter(|gap| gap.block.model == name).collect();
    let mut slots: Vec<Slot> = Vec::new();
    let mut series_of = |(index, (arm, runs)): (usize, (&Arm, &ArmRuns))| {
        let ungraded =
            gaps.iter().filter(|gap| observations.arm(gap.arm) == Some(index)).filter_map(|gap| {
                let task = observations.tasks.binary_search(&gap.block.task).ok()?;
                Some(Slot::new(task, gap.block.trial, 0))
            });
        let own: Vec<Slot> = runs.iter().map(|(slot, _)| *slot).chain(ungraded).collect();
        if own.is_empty() && matches!(arm.role, Role::On | Role::Off) {
            return Err(Error::new(format!(
                "the model `{name}` has no run in the arm `{}`",
                arm.name
            ))
            .help("models are never pooled, so each needs both `on` and `off`"));
        }
        if arm.role.decides() {
            slots.extend(&own);
            // The arms have mostly the same blocks, in order, and this sort merges such runs.
            slots.sort();
            slots.dedup();
        }
        Ok((!own.is_empty()).then(|| Series::of(rule, runs)))
    };
    let arms = observations.arms.iter().zip(&observations.runs[model]);
    let series = arms.enumerate().map(&mut series_of).collect::<Result<_>>()?;
    let texts = observations.texts(model).map(|(_, runs)| Series::of(rule, &runs)).collect();
    Ok(ModelSample { slots, series, texts, ..ModelSample::default() })
}
