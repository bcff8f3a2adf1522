//! What grading a study's runs again says of their logged grades.

use super::Promise;
use super::study::Check;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::Run;
use crate::format::study::Lock;
use crate::format::task::Task;

/// Runs hidden tests, which this layer never does itself.
pub trait Regrader: Send + Sync {
    /// The tasks of a private suite, as they were registered.
    fn private_tasks(&self, collection: &Collection, lock: &Lock) -> Result<Vec<Task>>;

    /// Grades each graded run again.
    fn regrade<'a>(
        &self,
        collection: &Collection,
        lock: &Lock,
        tasks: &[Task],
        runs: &'a [Run],
    ) -> Result<Vec<(&'a Run, Regraded)>>;
}

pub enum Regraded {
    Same,
    /// Two new grades agree with each other, and differ from the logged one.
    Other(String),
    /// Two new grades differ from each other too, so the grader proves nothing either way.
    Unsteady,
    Impossible(String),
}

impl Check<'_> {
    pub fn regrade(&mut self, regrader: &dyn Regrader, tasks: &[Task]) -> Result<()> {
        for (run, regraded) in
            regrader.regrade(self.collection, self.lock, tasks, &self.logs.runs)?
        {
            let path = self.run_path(&run.id);
            let about = |message: String| Promise::Numbers.finding(message).at(path);
            self.receipt.runs.regraded += usize::from(!matches!(regraded, Regraded::Impossible(_)));
            match regraded {
                Regraded::Same => {}
                Regraded::Other(difference) => {
                    let fault =
                        format!("the hidden tests disagree with the logged grade: {difference}");
                    let fix = "if the grader needs a tool that this machine lacks, install it; \
                        `sugarpill tasks check` tells";
                    self.fault(about(fault).help(fix));
                }
                Regraded::Unsteady => {
                    let gap = "the grader gives this patch a different grade each time";
                    self.receipt.unchecked.push(about(gap.into()));
                }
                Regraded::Impossible(why) => {
                    let gap = format!("this run was not graded again: {why}");
                    self.receipt.unchecked.push(about(gap));
                }
            }
        }
        Ok(())
    }
}
