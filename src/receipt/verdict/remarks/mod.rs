//! Sentences on what a reader should know beside the decision.

mod activation;
mod numbers;
mod stopping;
mod study;

pub use numbers::on_numbers;
pub use study::on_study;

use super::record::Verdict;

#[derive(Default)]
pub struct Remarks {
    all: Vec<String>,
    cautions: Vec<String>,
}

impl Remarks {
    /// Adds sentences that only the full verdict shows.
    fn note(&mut self, sentences: impl IntoIterator<Item = String>) {
        self.all.extend(sentences);
    }

    /// Adds sentences that bear on trust in the decision, which the short verdict shows too.
    fn caution(&mut self, sentences: impl IntoIterator<Item = String>) {
        let first = self.all.len();
        self.note(sentences);
        self.cautions.extend_from_slice(&self.all[first..]);
    }

    pub fn add_to(self, verdict: &mut Verdict) {
        verdict.remarks.extend(self.all);
        verdict.cautions.extend(self.cautions);
    }
}
