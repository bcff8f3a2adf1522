//! A decision in sentences that can be pasted into a review.

use super::assemble::Assembly;
use super::record::{Comparison, Objection, RunCounts};
use super::{figures, text_range};
use crate::base::text::count;
use crate::format::study::rule::{Among, Direction};
use crate::format::trial::{PLACEBO, Role, metric};
use crate::rule::decision::comparisons::{self, Demand, ModelLook, SLACK, Test};
use crate::rule::decision::pool::FEWEST_TEXTS;
use crate::rule::decision::{Decision, Reason, fairness};
use crate::rule::figures::about;
use crate::rule::stats::FEWEST_UNITS;

pub fn decision(assembly: &Assembly, runs: &RunCounts) -> Vec<String> {
    let tests = &assembly.ruling.tests;
    let described = |test| DescribedTest::new(assembly, test);
    let sentences = match assembly.ruling.decision {
        Decision::Incomplete if !assembly.ruling.is_over => vec![unfinished(runs)],
        Decision::Incomplete => {
            let mut gappy: Vec<&Test> =
                tests.iter().filter(|test| test.contrast.misses_too_much()).collect();
            gappy.dedup_by_key(|test| test.model);
            gappy.into_iter().map(|test| described(test).gaps()).collect()
        }
        Decision::Admit => {
            let claims_passes =
                assembly.rule.primary.iter().any(|primary| primary.metric == metric::PASS);
            let sentence = |group: &[Test]| match group[0].demand {
                Demand::Beat(_) => Some(success(
                    &group
                        .iter()
                        .map(|test| DescribedTest::new(assembly, test))
                        .collect::<Vec<_>>(),
                )),
                Demand::KeepAccuracy if !claims_passes => {
                    Some(DescribedTest::new(assembly, &group[0]).accuracy_held())
                }
                Demand::KeepUp(_) => Some(DescribedTest::new(assembly, &group[0]).kept_up()),
                Demand::KeepAccuracy | Demand::BeatWhereLoaded(_) => None,
            };
            tests
                .chunk_by(|a, b| (a.model, a.demand) == (b.model, b.demand))
                .filter_map(sentence)
                .collect()
        }
        Decision::Reject => {
            let counted = tests.iter().filter(|test| test.is_reason);
            let mut failed: Vec<(Reason, &Test)> =
                counted.filter_map(|test| Some((test.failure?, test))).collect();
            failed.sort_by_key(|(reason, _)| *reason);
            failed.into_iter().map(|(reason, test)| described(test).failure(reason)).collect()
        }
    };
    let leak = (!runs.holdout_text.is_empty()).then(|| leak(&runs.holdout_text));
    leak.into_iter().chain(sentences).collect()
}

/// Says why a test that rule 1 did not make would have failed.
pub fn objection(assembly: &Assembly, test: &Test) -> Option<Objection> {
    let reason = test.failure?;
    Some(Objection { reason, explanation: DescribedTest::new(assembly, test).failure(reason) })
}

fn leak(runs: &[String]) -> String {
    format!(
        "Text that only the hidden tests have appears in {} ({}), so the tests were not hidden and \
         this study can admit nothing.",
        count(runs.len(), "run"),
        figures::names(runs)
    )
}

pub fn crashed(detail: &str) -> String {
    format!(
        "There is no verdict, and this counts as no attempt: the agent crashed in every run, with the \
         skill and without it. It said: {detail}"
    )
}

fn unfinished(runs: &RunCounts) -> String {
    let waiting = match runs.ungraded {
        0 => String::new(),
        ungraded => format!(", with {ungraded} more waiting only to be graded"),
    };
    format!(
        "There is no verdict yet: {} of the {} due are graded{waiting}.",
        runs.graded,
        count(runs.due, "run")
    )
}

/// Says that the tests of one model and one metric are met. `off` comes first.
fn success(tests: &[DescribedTest]) -> String {
    let against = |test: &DescribedTest| {
        format!("{} against {}", figures::effect(&test.numbers), test.control())
    };
    let first = &tests[0];
    first.sentence(format!(
        "the skill met its minimum of {}: {} changed by {}.",
        first.minimum(),
        first.metric(),
        figures::list(&tests.iter().map(against).collect::<Vec<_>>()),
    ))
}

struct DescribedTest<'a> {
    assembly: &'a Assembly<'a>,
    test: &'a Test,
    numbers: Comparison,
}

impl<'a> DescribedTest<'a> {
    fn new(assembly: &'a Assembly, test: &'a Test) -> Self {
        Self { assembly, test, numbers: assembly.deciding(test) }
    }

    fn accuracy_held(&self) -> String {
        self.sentence(format!(
            "the accuracy guard held: {} of runs passed with the skill and {} without, a change of {}.",
            self.mean(self.numbers.on_mean),
            self.mean(self.numbers.control_mean),
            figures::effect(&self.numbers),
        ))
    }

    fn kept_up(&self) -> String {
        let metric = self.metric();
        let effect = figures::effect(&self.numbers);
        if self.test.gain().interval.is_some_and(|[_, best]| best < 0.0) {
            return self.sentence(format!(
                "this version falls behind the admitted one, but within what an edit may lose: {metric} changed by {effect}."
            ));
        }
        self.sentence(format!(
            "this version keeps up with the admitted one: {metric} changed by {effect}."
        ))
    }

    fn failure(&self, reason: Reason) -> String {
        let metric = self.metric();
        let control = self.control();
        let minimum = self.minimum();
        let effect = figures::effect(&self.numbers);
        let change = format!("against {control}, {metric} changed by {effect}");
        self.sentence(match reason {
            Reason::Harm => format!("the skill made things worse: {change}, the opposite of the claim."),
            Reason::AccuracyDrop => self.accuracy_drop(),
            Reason::Regression => {
                format!("this version falls too far behind the admitted one: {change}.")
            }
            Reason::UnevenVoids => format!(
                "the skill had more second tries than its controls: {} more of its runs were void after \
                 work began, and were made again. With those counted as the worst, {change}, which is \
                 not enough.",
                fairness::charge_voids(&self.model()).map_or(0, |charged| charged.excess)
            ),
            Reason::PlaceboNotLoaded => self.not_loaded(&change),
            Reason::Blowups => self.blowups(&change),
            Reason::WithinWording => self.within_wording(&change),
            Reason::Futile | Reason::Underpowered if self.is_unproven_guard() => self.unproven_guard(&change),
            Reason::Futile | Reason::Underpowered if self.lacks_texts() => format!(
                "there is too little evidence either way: {change}, but fewer than {FEWEST_TEXTS} of them \
                 have a run that counts, so the luck of wording is unknown."
            ),
            Reason::Futile => format!(
                "an admission had become unlikely, so the study stopped: {change}, and the minimum is \
                 {minimum}. This does not show that the skill has no effect."
            ),
            Reason::Ceiling => format!(
                "these tasks cannot show the effect: with {control}, {metric} already averages {}, \
                 which leaves no room for the minimum of {minimum}. The change was {effect}; the claim \
                 needs tasks with more room.",
                self.mean(self.numbers.control_mean)
            ),
            Reason::PlaceboExplains => format!(
                "a placebo explains most of the gain: the skill did better than `off`, which has no \
                 skill, by {}, but {change}, which is less than half of that.",
                self.gain_over_off()
            ),
            Reason::BelowMinimum if self.reaches_minimum() => format!(
                "the tasks and the totals disagree: {change} with each task given an equal say, but \
                 the plain mean went from {} to {}.",
                self.mean(self.numbers.control_mean),
                self.mean(self.numbers.on_mean)
            ),
            Reason::BelowMinimum => format!("the effect is real but too small: {change}, short of the minimum of {minimum}."),
            Reason::NoEffect => format!(
                "the skill has no effect of the claimed size: {change}, and the interval holds zero \
                 and rules out the minimum of {minimum}."
            ),
            Reason::Underpowered if self.numbers.effect.interval.is_some() => format!(
                "there is too little evidence either way: {change}, and the interval holds both zero \
                 and the minimum of {minimum}. This does not show that the skill fails."
            ),
            Reason::Underpowered | Reason::HoldoutText => self.too_few_units(),
        })
    }

    fn within_wording(&self, change: &str) -> String {
        let reach = text_range::of(self.assembly, self.test).map(|range| range.reach_in_words());
        format!(
            "the gain may be the luck of its wording: {change}, but the placebo texts differ so much among \
             themselves that one more could reach {}. This does not show that the skill has no effect.",
            reach.unwrap_or_default()
        )
    }

    fn is_unproven_guard(&self) -> bool {
        self.test.demand.to_beat().is_none() && self.numbers.effect.interval.is_some()
    }

    fn unproven_guard(&self, change: &str) -> String {
        let loss = match self.test.demand {
            Demand::KeepAccuracy => {
                format!("costs {} of accuracy", self.assembly.rule.accuracy_margin)
            }
            _ => "has lost much of the admitted version's effect".into(),
        };
        format!(
            "the study could not rule out that the skill {loss}: {change}. Nor does that show such a loss."
        )
    }

    fn lacks_texts(&self) -> bool {
        self.assembly.sample.is_pool(self.test.control)
            && self.test.range.is_none()
            && self.numbers.effect.interval.is_some()
    }

    fn not_loaded(&self, change: &str) -> String {
        let model = self.model();
        let placebo = model.runs().series[self.test.control].as_ref();
        let alone = count(placebo.map_or(0, |runs| fairness::loaded_alone(&model, runs)), "block");
        let rest = match self.numbers.effect.interval {
            Some(_) => format!("That leaves too little: {change}"),
            None => format!(
                "Both were loaded in {}, too few to compare them",
                self.test.contrast.wanted
            ),
        };
        format!(
            "the agent loaded the skill but not {} in {alone}, where it was only a second `off`. {rest}.",
            self.control()
        )
    }

    fn blowups(&self, change: &str) -> String {
        let [ours, theirs] = self.numbers.blowups.unwrap_or_default();
        format!(
            "the skill has more blowups than {}: {ours} against {theirs} runs over three times their \
             task's median. The whole interval must then reach the minimum of {}, but {change}.",
            self.control(),
            self.minimum()
        )
    }

    fn model(&self) -> ModelLook<'a> {
        self.assembly.models().nth(self.test.model).expect("a test is of one of the models")
    }

    fn too_few_units(&self) -> String {
        let Comparison { effect, unit, among, scale, .. } = &self.numbers;
        let estimate = effect
            .estimate
            .map(|estimate| format!(" The estimate is {}.", figures::change(*scale, estimate)));
        format!(
            "there is too little evidence either way: `{}` against {} rests on {}{}, and an interval \
             needs {FEWEST_UNITS}.{} This does not show that the skill fails.",
            self.numbers.metric,
            self.control(),
            count(effect.n, unit.as_str()),
            if *among == Among::Passed { " in which both runs passed" } else { "" },
            estimate.unwrap_or_default(),
        )
    }

    fn accuracy_drop(&self) -> String {
        let margin = self.assembly.rule.accuracy_margin;
        let is_uncertain = self.test.gain().interval.is_some_and(|[_, best]| best >= 0.0);
        if is_uncertain && self.assembly.rule_version.must_rule_out_losses() {
            return format!(
                "the skill may cost accuracy: the pass rate fell from {} with no skill to {}, a change of {}, \
                 which does not rule out a loss of {margin}.",
                self.mean(self.numbers.control_mean),
                self.mean(self.numbers.on_mean),
                figures::effect(&self.numbers),
            );
        }
        let why = match self.test.gain().estimate {
            Some(gain) if gain < -margin.size() - SLACK => {
                format!("more than the margin of {margin} allows")
            }
            _ => "and the whole interval is below zero".to_owned(),
        };
        format!(
            "the skill costs accuracy: the pass rate fell from {} with no skill to {}, a change of {}, {why}.",
            self.mean(self.numbers.control_mean),
            self.mean(self.numbers.on_mean),
            figures::effect(&self.numbers),
        )
    }

    fn gaps(&self) -> String {
        self.sentence(format!(
            "there is no verdict, because {} of {} lack a run or a value for `{}` against {}. At most 10% may.",
            self.numbers.missing,
            count(self.test.contrast.wanted, "block"),
            self.numbers.metric,
            self.control(),
        ))
    }

    fn sentence(&self, text: String) -> String {
        about(&self.numbers.model, self.assembly.sample.models.len() > 1, &text)
    }

    fn metric(&self) -> String {
        let among = match (self.numbers.among, self.test.demand) {
            (Among::Passed, Demand::BeatWhereLoaded(_)) => " (where both were loaded and passed)",
            (Among::Passed, _) => " (where both runs passed)",
            (Among::All, Demand::BeatWhereLoaded(_)) => " (where both were loaded)",
            (Among::All, _) => "",
        };
        format!("`{}`{among}", self.numbers.metric)
    }

    fn control(&self) -> String {
        let arm = &self.assembly.sample.arms[self.test.control];
        match arm.role {
            Role::Off => "no skill".into(),
            Role::Placebo if self.assembly.sample.is_pool(self.test.control) => {
                "the placebo texts".into()
            }
            Role::Placebo if arm.name == PLACEBO => "the placebo".into(),
            Role::Placebo => format!("the `{}` placebo", arm.name),
            _ => format!("`{}`", arm.name),
        }
    }

    /// Signed like the estimates beside it.
    fn minimum(&self) -> String {
        let sign = if self.numbers.direction == Some(Direction::Decrease) { "-" } else { "+" };
        self.numbers.minimum_effect.map(|minimum| format!("{sign}{minimum}")).unwrap_or_default()
    }

    fn reaches_minimum(&self) -> bool {
        self.test
            .gain()
            .estimate
            .zip(self.numbers.minimum_effect)
            .is_some_and(|(gain, minimum)| gain >= minimum.size() - SLACK)
    }

    fn gain_over_off(&self) -> String {
        let off =
            comparisons::against_off(&self.assembly.ruling.tests, self.assembly.sample, self.test);
        let gain = off.and_then(|test| test.gain().estimate).unwrap_or(0.0);
        figures::size(self.numbers.scale, gain)
    }

    fn mean(&self, mean: Option<f64>) -> String {
        mean.map_or(figures::NONE.into(), |mean| {
            figures::value(&self.numbers.metric, self.numbers.scale, mean)
        })
    }
}
