//! The verdicts of studies that are built in memory.

mod conduct;
mod fairness;
mod properties;
mod reasons;
mod rule1;
mod rule2;
mod rule3;

use super::{Comparison, Purpose, Verdict, of_study};
use crate::rule::tests::{At, FEWER_LINES, MORE_PASSES, Study, at, is_text, lines_of_on, only_on};

impl Study {
    /// Drops the runs that `run` would not have made.
    fn up_to_its_stop(mut self) -> Self {
        let late = self.verdict().runs.past_stop;
        self.runs.retain(|run| !late.contains(&run.id));
        self
    }

    fn verdict(&self) -> Verdict {
        of_study(&self.lock, &self.runs).unwrap()
    }
}

impl Verdict {
    fn codes(&self) -> Vec<&str> {
        self.reasons.iter().map(|reason| reason.as_str()).collect()
    }

    fn find(&self, role: Purpose, arm: &str, control: &str) -> &Comparison {
        self.comparisons_for(role)
            .find(|found| found.arm == arm && found.control == control)
            .unwrap()
    }

    #[track_caller]
    fn says(&self, words: &str) {
        let sentences = [&self.explanations[..], &self.remarks].concat();
        assert!(
            sentences.iter().any(|sentence| sentence.contains(words)),
            "no {words:?} in {sentences:#?}"
        );
    }
}
