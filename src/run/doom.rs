//! Signs that a study can no longer admit, so that its remaining runs would be wasted.

use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Exit};
use crate::log::{Flag, Logs, Run};
use crate::study::Lock;
use crate::study::rule::Among;
use crate::transcript::Ending;
use crate::trial::metric;

/// This many finished runs without a value, and none with one, are no accident.
const UNMEASURED_RUNS: usize = 8;

pub struct Omens<'a> {
    lock: &'a Lock,
    seen: Mutex<Seen>,
}

struct Seen {
    leak: bool,
    /// For each primary metric, the runs that lacked it, until one has it.
    unmeasured: Vec<Option<usize>>,
}

/// Each is given once in a study: whoever resumes has been told.
pub enum Doom {
    Leak { run: String },
    Unmeasured { metric: String },
}

impl<'a> Omens<'a> {
    pub fn new(lock: &'a Lock, logs: &Logs) -> Self {
        let unmeasured = vec![Some(0); lock.terms.rule.primary.len()];
        let omens = Self { lock, seen: Mutex::new(Seen { leak: false, unmeasured }) };
        for run in &logs.runs {
            omens.after(run);
        }
        omens
    }

    /// What this run is the first to show.
    pub fn after(&self, run: &Run) -> Option<Doom> {
        let passed = run.passed()?;
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let mut doom = None;
        for (primary, lacking) in self.lock.terms.rule.primary.iter().zip(&mut seen.unmeasured) {
            // A preference comes later, when the whole block is ranked.
            let is_due = run.ending == Ending::Finished
                && (passed || (primary.among == Among::All && primary.metric != metric::SCORE))
                && primary.metric != metric::PREFERENCE;
            if run.metric(&primary.metric).is_some() {
                *lacking = None;
            } else if let Some(lacking) = lacking.as_mut().filter(|_| is_due) {
                *lacking += 1;
                if *lacking == UNMEASURED_RUNS {
                    doom = Some(Doom::Unmeasured { metric: primary.metric.clone() });
                }
            }
        }
        if run.flags.contains(&Flag::HoldoutText) && !std::mem::replace(&mut seen.leak, true) {
            doom = Some(Doom::Leak { run: run.id.clone() });
        }
        doom
    }
}

impl Doom {
    pub fn error(&self) -> Error {
        let (sign, mend) = match self {
            Self::Leak { run } => (
                format!("{run} holds text of the hidden tests"),
                format!("see `sugarpill show {run}`, mend the leak"),
            ),
            Self::Unmeasured { metric } => (
                format!("none of {UNMEASURED_RUNS} finished runs has a value for `{metric}`"),
                "let the agent or the grader report it".to_owned(),
            ),
        };
        Error::new(format!("{sign}, so this study cannot admit the skill"))
            .help(format!("{mend} and register a new study; or repeat the command to finish this one all the same"))
            .exit(Exit::Incomplete)
    }
}
