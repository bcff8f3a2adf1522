//! Rule 1: looks after whole rounds of trials, at which every comparison must hold at once.

use super::comparisons::{self, Demand, ModelLook, SLACK, Test};
use super::contrast::Measure;
use super::sample::Sample;
use super::{Decision, Estimate, Reason, Ruling, State, fairness};
use crate::format::study::looks::{Look, Schedule};
use crate::format::study::rule::Rule;
use crate::rule::stats::NOISE;

/// The fewest blocks on which a study may stop early.
const FEWEST_BLOCKS_TO_STOP: usize = 20;

/// The looks that have enough blocks to stop a study. Their levels add up to `level`.
pub fn schedule(looks: u32, tasks: usize, trials: u32, level: f64) -> Schedule {
    let early: Vec<usize> = (1..looks.min(trials))
        .map(|look| tasks * (look * trials).div_ceil(looks.min(trials)) as usize)
        .filter(|&blocks| blocks >= FEWEST_BLOCKS_TO_STOP)
        .collect();
    let share = level / 5.0 / early.len().max(1) as f64;
    let rest = if early.is_empty() { level } else { level * 4.0 / 5.0 };
    let last = Look { blocks: tasks * trials as usize, level: rest };
    let early = early.into_iter().map(|blocks| Look { blocks, level: share });
    Schedule { level, c: 0.0, looks: early.chain([last]).collect() }
}

pub fn decide(rule: &Rule, sample: &Sample, schedule: &Schedule) -> Ruling {
    let mut ruling = Ruling::new(sample, schedule);
    loop {
        let look = ruling.current_look();
        ruling.due.iter_mut().for_each(|arms| arms.fill(look.blocks));
        ruling.tests = ruling.models(rule, sample).flat_map(|model| tests(&model)).collect();
        comparisons::sort(&mut ruling.tests, sample);
        ruling.is_over = sample.is_graded(&ruling.due);
        let has_gaps = ruling.tests.iter().any(|test| test.contrast.misses_too_much());
        ruling.decision = if !ruling.is_over || has_gaps {
            Decision::Incomplete
        } else if ruling.tests.iter().all(|test| test.is_met) {
            Decision::Admit
        } else {
            Decision::Reject
        };
        let stops = match ruling.decision {
            Decision::Admit => true,
            Decision::Reject => ruling.tests.iter().any(|test| test.state == State::Futile),
            Decision::Incomplete => !ruling.is_over,
        };
        if stops || ruling.is_at_last_look() {
            give_reasons(rule, sample, &mut ruling.tests);
            return ruling;
        }
        ruling.look += 1;
    }
}

fn tests(model: &ModelLook) -> Vec<Test> {
    let against = |control: (usize, _)| {
        let test = move |demand| model.test(model.on(), control, demand, Measure::primary);
        model.demands(control.0).map(test)
    };
    model.controls().flat_map(against).map(|test| judged(model.rule, test)).collect()
}

fn judged(rule: &Rule, mut test: Test) -> Test {
    let Estimate { estimate: gain, interval, .. } = test.gain();
    let clearly_worse = interval.is_some_and(|[_, best]| best < 0.0);
    test.is_met = match test.demand {
        Demand::Beat(index) | Demand::BeatWhereLoaded(index) => {
            let minimum = rule.primary[index].minimum_effect.size() - SLACK;
            let is_enough = |(gain, [worst, _]): (f64, [f64; 2])| worst > 0.0 && gain >= minimum;
            gain.zip(interval).is_some_and(is_enough) && test.means_agree()
        }
        Demand::KeepAccuracy => {
            let floor = -rule.accuracy_margin.size() - SLACK;
            !clearly_worse && !gain.is_some_and(|gain| gain < floor)
        }
        Demand::KeepUp(_) => !clearly_worse,
    };
    if test.demand.to_beat().is_some()
        && test.contrast.blocks() >= FEWEST_BLOCKS_TO_STOP
        && gain.is_some_and(|gain| gain < NOISE)
    {
        test.state = State::Futile;
    }
    test
}

fn give_reasons(rule: &Rule, sample: &Sample, tests: &mut [Test]) {
    for index in 0..tests.len() {
        let test = &tests[index];
        let off = comparisons::against_off(tests, sample, test);
        let gain_over_off = off.filter(|off| off.is_met).and_then(|off| off.gain().estimate);
        let is_reason = off.is_none_or(|off| off.is_met);
        let failure = (!test.is_met).then(|| match test.demand {
            Demand::Beat(primary) | Demand::BeatWhereLoaded(primary) => {
                test.shortfall(&rule.primary[primary], gain_over_off)
            }
            Demand::KeepAccuracy => Reason::AccuracyDrop,
            Demand::KeepUp(_) => Reason::Regression,
        });
        (tests[index].failure, tests[index].is_reason) = (failure, is_reason);
    }
}

/// The tests that an admission would fail if it were held to rule 2's demands on voids and loads.
///
/// They do not change the verdict, which must replay as it was released. The gate refuses on them.
pub fn objections(rule: &Rule, sample: &Sample, ruling: &Ruling) -> Vec<Test> {
    let mut failed = Vec::new();
    for model in ruling.models(rule, sample) {
        let charged = fairness::charge_voids(&model);
        for control in model.controls() {
            let mut object = |on, demand, reason| {
                let test = judged(rule, model.test(on, control, demand, Measure::primary));
                failed.extend((!test.is_met).then_some(Test { failure: Some(reason), ..test }));
            };
            for demand in fairness::load_demands(&model, control) {
                object(model.on(), demand, Reason::PlaceboNotLoaded);
            }
            if let Some(charged) = &charged {
                for demand in model.demands(control.0) {
                    object(charged.runs_for(demand), demand, Reason::UnevenVoids);
                }
            }
        }
    }
    failed
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each look's trial and level.
    fn looks(looks: u32, tasks: usize, trials: u32) -> Vec<(usize, f64)> {
        let shown = |look: Look| (look.blocks / tasks, crate::rule::stats::rounded(look.level));
        schedule(looks, tasks, trials, 0.05).looks.into_iter().map(shown).collect()
    }

    #[test]
    fn early_looks_share_a_fifth_of_the_level() {
        assert_eq!(looks(3, 12, 6), [(2, 0.005), (4, 0.005), (6, 0.04)]);
        assert_eq!(looks(3, 12, 5), [(2, 0.005), (4, 0.005), (5, 0.04)]);
    }

    #[test]
    fn a_look_at_under_twenty_blocks_is_struck_out() {
        assert_eq!(looks(3, 5, 6), [(4, 0.01), (6, 0.04)]);
        assert_eq!(looks(3, 4, 6), [(6, 0.05)]);
    }
}
