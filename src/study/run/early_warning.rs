//! Signs that a study can no longer admit, so that its remaining runs would be wasted.

use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Exit};
use crate::format::log::{Flag, Logs, Run};
use crate::format::study::Lock;
use crate::format::study::rule::Among;
use crate::format::transcript::Ending;
use crate::format::trial::metric;
use crate::rule::decision::counts_as_zero;

/// After this many finished runs without a value, and none with one, a metric is taken to be unmeasured.
const UNMEASURED_RUNS: usize = 8;

pub struct EarlyWarnings<'a> {
    lock: &'a Lock,
    seen: Mutex<Seen>,
}

struct Seen {
    leak: bool,
    /// For each primary metric, the runs that lacked it, until one has it.
    unmeasured: Vec<Option<usize>>,
}

/// A reason to stop early. Each is reported once, and not again after a resume.
pub enum EarlyWarning {
    Leak { run: String },
    Unmeasured { metric: String },
}

impl<'a> EarlyWarnings<'a> {
    pub fn new(lock: &'a Lock, logs: &Logs) -> Self {
        let unmeasured = vec![Some(0); lock.terms.rule.primary.len()];
        let early_warnings = Self { lock, seen: Mutex::new(Seen { leak: false, unmeasured }) };
        for run in &logs.runs {
            early_warnings.after(run);
        }
        early_warnings
    }

    /// Takes note of a run, and returns the warning that it is the first to raise.
    pub fn after(&self, run: &Run) -> Option<EarlyWarning> {
        let passed = run.passed()?;
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let mut warning = None;
        for (primary, lacking) in self.lock.terms.rule.primary.iter().zip(&mut seen.unmeasured) {
            // A preference comes later, when the whole block is ranked.
            let is_due = run.ending == Ending::Finished
                && (passed || primary.among == Among::All)
                && !counts_as_zero(self.lock, run, &primary.metric)
                && primary.metric != metric::PREFERENCE;
            if run.metric(&primary.metric).is_some() {
                *lacking = None;
            } else if let Some(lacking) = lacking.as_mut().filter(|_| is_due) {
                *lacking += 1;
                if *lacking == UNMEASURED_RUNS {
                    warning = Some(EarlyWarning::Unmeasured { metric: primary.metric.clone() });
                }
            }
        }
        if run.flags.contains(&Flag::HoldoutText) && !std::mem::replace(&mut seen.leak, true) {
            warning = Some(EarlyWarning::Leak { run: run.id.clone() });
        }
        warning
    }
}

impl EarlyWarning {
    pub fn error(&self) -> Error {
        let (sign, fix) = match self {
            Self::Leak { run } => (
                format!("{run} holds text of the hidden tests"),
                format!("see `sugarpill show {run}`, fix the leak"),
            ),
            Self::Unmeasured { metric } => (
                format!("none of {UNMEASURED_RUNS} finished runs has a value for `{metric}`"),
                "let the agent or the grader report it".to_owned(),
            ),
        };
        Error::new(format!("{sign}, so this study cannot admit the skill"))
            .help(format!("{fix} and register a new study; or repeat the command to finish this one all the same"))
            .exit(Exit::Incomplete)
    }
}
