//! What must hold of any runs at all.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{At, Study, only_on};
use crate::base::rng::Rng;
use crate::receipt::verdict::{Purpose, Verdict, of_study};
use crate::report;
use crate::rule::decision::Decision;

/// Random runs, in which `on` is shifted often enough for every verdict to come up.
#[derive(Clone, Debug)]
struct Case {
    tasks: usize,
    trials: u32,
    seed: u64,
    /// Values are whole numbers below this, plus the shift.
    range: usize,
    shift: f64,
    keys: String,
}

fn cases() -> impl Strategy<Value = Case> {
    let unit = prop::sample::select(&["block", "task"][..]);
    (1..12_usize, 1..5_u32, any::<u64>(), 2..9_usize, 0..4_u8, unit, 1..4_u32).prop_map(
        |(tasks, trials, seed, range, shift, unit, looks)| Case {
            tasks,
            trials,
            seed,
            range,
            shift: shift.into(),
            keys: format!("unit: {unit}\nlooks: {}", looks.min(trials)),
        },
    )
}

fn minimums() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["10%", "0.5"][..])
}

impl Case {
    fn study(&self, direction: &str, minimum: &str, factor: f64) -> Study {
        let keys = format!(
            "primary: {{metric: x, direction: {direction}, minimum_effect: {minimum}, among: passed}}\n{}",
            self.keys
        );
        let rng = |at: At, purpose| {
            Rng::new(self.seed, &[purpose, at.arm, &format!("{} {}", at.task, at.trial)])
        };
        let value = |at: At| {
            rng(at, "value").below(self.range) as f64 + if only_on(at) { self.shift } else { 0.0 }
        };
        Study::new(self.tasks, self.trials, &keys)
            .passing(|at| rng(at, "pass").fraction() < 0.95)
            .measuring("x", |at| factor * value(at))
    }
}

fn outcome(verdict: &Verdict) -> impl PartialEq + std::fmt::Debug + use<> {
    let each = verdict
        .comparisons
        .iter()
        .map(|found| (found.met, found.reason, found.effect.n, found.tasks));
    (verdict.decision, verdict.reasons.clone(), verdict.look.clone(), Vec::from_iter(each))
}

/// The estimate, the ends of its interval and p, for each comparison of the metric `x`.
fn numbers(verdict: &Verdict, sign: f64) -> Vec<f64> {
    let mut numbers = Vec::new();
    for effect in
        verdict.comparisons.iter().filter(|found| found.metric == "x").map(|found| found.effect)
    {
        let mut signed: Vec<f64> = effect
            .estimate
            .into_iter()
            .chain(effect.interval.into_iter().flatten())
            .map(|number| sign * number)
            .collect();
        signed.sort_by(f64::total_cmp);
        numbers.extend(signed.into_iter().chain(effect.p));
    }
    numbers
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_order_of_the_runs_changes_no_byte(case in cases(), minimum in minimums()) {
        let mut study = case.study("increase", minimum, 0.1).measuring("cost_usd", |at| 0.1 / f64::from(at.trial));
        let before = serde_json::to_string(&study.verdict()).unwrap();
        Rng::new(case.seed, &["order"]).shuffle(&mut study.runs);
        prop_assert_eq!(serde_json::to_string(&study.verdict()).unwrap(), before);
    }

    #[test]
    fn the_names_of_the_tasks_change_nothing(case in cases(), minimum in minimums()) {
        let mut study = case.study("increase", minimum, 1.0);
        let before = study.verdict();
        let rename = |name: &mut String| *name = crate::base::files::Digest::of(&name).short();
        study.lock.suite.tasks.iter_mut().for_each(|task| rename(&mut task.name));
        study.runs.iter_mut().for_each(|run| rename(&mut run.block.task));
        let after = study.verdict();
        prop_assert_eq!(outcome(&after), outcome(&before));
        // Another order of summing may tip the last digit that is published.
        for (after, before) in numbers(&after, 1.0).into_iter().zip(numbers(&before, 1.0)) {
            prop_assert!(after == before || (after - before).abs() <= 1.1e-5 * before.abs(), "{after} {before}");
        }
    }

    #[test]
    fn negating_a_metric_and_its_direction_changes_nothing(case in cases()) {
        let plain = case.study("increase", "0.5", 1.0).verdict();
let negated = case.study("decrease", "0.5", -1.0).verdict();
        prop_assert_eq!(outcome(&negated), outcome(&plain));
        prop_assert_eq!(numbers(&negated, -1.0), numbers(&plain, 1.0));
    }

    #[test]
    fn an_interval_never_disagrees_with_its_p(case in cases(), minimum in minimums(), attempt in 1..5_u32) {
        let mut study = case.study("increase", minimum, 1.0);
        study.lock.attempt = attempt;
        for found in study.verdict().comparisons {
            for effect in [found.effect, found.across_tasks] {
                prop_assert_eq!(effect.interval.map(|[low, high]| low > 0.0 || high < 0.0), effect.p.map(|p| p < found.level));
            }
        }
    }

    #[test]
    fn a_skill_is_admitted_exactly_when_all_is_met_and_never_rejected_without_a_reason(case in cases(), minimum in minimums()) {
        let verdict = case.study("increase", minimum, 1.0).verdict();
        let mut deciding = verdict.comparisons.iter().filter(|found| found.role != Purpose::Secondary);
        prop_assert_eq!(verdict.decision == Decision::Admit, deciding.all(|found| found.met == Some(true)));
        prop_assert_eq!(verdict.decision == Decision::Admit, verdict.reasons.is_empty());
        prop_assert!(!verdict.explanations.is_empty());
    }

    #[test]
    fn no_value_gives_nan_or_a_panic(
        case in cases(),
        minimum in minimums(),
        factor in prop::sample::select(&[0.0, 5e-324, 1e-170, 1e-9, 1e98, 1e300, -1.0, f64::NAN][..]),
        attempt in prop::sample::select(&[1, 60, u32::MAX][..]),
        kept in 0..200_usize,
    ) {
        let mut study = case.study("decrease", minimum, factor).measuring("cost_usd", |_| factor);
        study.lock.attempt = attempt;
        study.runs.truncate(kept);
        if let Ok(verdict) = of_study(&study.lock, &study.runs) {
            let text = format!("{verdict:?}{}", report::verdict::render(&verdict));
            prop_assert!(!text.contains("NaN"), "{text}");
        }
    }
}
