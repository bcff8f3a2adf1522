//! The size and shape of a study under the current rule.

use crate::error::{Error, Result};
use crate::format::study::lock::MAX_RUNS;
use crate::format::study::looks::{Look, PreviousMargins, Schedule};
use crate::format::study::rule::{Rule, Unit};
use crate::format::study::terms::Program;
use crate::format::study::{Lock, StudyName, Terms};
use crate::format::trial::{PREVIOUS, Role};
use crate::format::versions::Version;

/// The tasks of a study whose suite is not known yet.
pub const USUAL_TASKS: usize = 12;
/// The blocks that a study may take, unless it is told otherwise.
const USUAL_BLOCKS: usize = 120;

/// The default cap on trials, which gives so many tasks the usual blocks or just over.
pub fn usual_trials(tasks: usize) -> u32 {
    USUAL_BLOCKS.div_ceil(tasks.max(1)) as u32
}

#[derive(Clone, Debug)]
pub struct Design {
    pub study: Option<String>,
    pub rule: Rule,
    pub tasks: usize,
    pub trials: u32,
    pub models: Vec<String>,
    /// The runs of a block, of which the generated texts have one.
    pub arms: usize,
    /// `off`, `placebo` and the author's own placebos.
    pub controls: usize,
    /// Whether it has the control `placebo`, with its bar.
    pub has_texts: bool,
    /// The margins of `previous`, if there is such an arm.
    pub previous: Option<PreviousMargins>,
    pub attempt: u32,
    pub budget_usd: Option<f64>,
    /// Whether a task's trials will be copies of each other.
    pub has_copies: bool,
    pub is_free: bool,
}

impl Design {
    /// A first attempt on one model, with the usual three runs a block.
    pub fn usual(rule: Rule, tasks: Option<usize>) -> Self {
        let tasks = tasks.unwrap_or(USUAL_TASKS);
        Self {
            study: None,
            rule: Rule { looks: Version::CURRENT.default_looks, ..rule },
            tasks,
            trials: usual_trials(tasks),
            models: vec!["model 1".into()],
            arms: 3,
            controls: 2,
            has_texts: true,
            previous: None,
            attempt: 1,
            budget_usd: None,
            has_copies: false,
            is_free: false,
        }
    }

    pub fn of_terms(
        study: &StudyName,
        terms: &Terms,
        tasks: usize,
        own_placebos: usize,
        attempt: u32,
    ) -> Self {
        let has_texts = !terms.placebos.is_empty();
        let placebos = usize::from(has_texts) + own_placebos;
        Self {
            study: Some(study.to_string()),
            rule: terms.rule.clone(),
            tasks,
            trials: terms.trials,
            models: terms.agent.models.clone(),
            arms: 2 + placebos + terms.compare.len(),
            controls: 1 + placebos,
            has_texts,
            previous: terms.compare.contains_key(PREVIOUS).then(PreviousMargins::new),
            attempt,
            budget_usd: terms.budget_usd,
            has_copies: matches!(terms.agent.program, Program::Local { temperature: 0.0, .. }),
            is_free: matches!(terms.agent.program, Program::Local { .. }),
        }
    }

    pub fn of_lock(lock: &Lock) -> Self {
        let own_placebos =
            lock.arms.iter().filter(|arm| arm.role == Role::Placebo).count() - lock.texts().len();
        let has_previous = lock.arms.iter().any(|arm| arm.role == Role::Previous);
        Self {
            previous: has_previous.then(|| lock.previous_margins.clone()),
            ..Self::of_terms(
                &lock.study,
                &lock.terms,
                lock.suite.tasks.len(),
                own_placebos,
                lock.attempt,
            )
        }
    }

    /// The design with so many placebo runs in a block, of which the first is a generated text.
    pub fn with_placebos(self, placebos: usize) -> Self {
        Self {
            arms: self.arms - self.controls + 1 + placebos,
            controls: 1 + placebos,
            has_texts: placebos > 0,
            ..self
        }
    }

    pub fn sized(&self, tasks: usize, trials: u32) -> Self {
        Self { tasks, trials, ..self.clone() }
    }

    pub(super) fn check_size(&self) -> Result<()> {
        if (1..=MAX_RUNS).contains(&self.runs()) {
            return Ok(());
        }
        Err(Error::new(format!("a study has 1 to 1,000,000 runs, not {}", self.runs()))
            .help("use fewer tasks, trials or models"))
    }

    pub(super) fn runs(&self) -> usize {
        [self.models.len(), self.tasks, self.trials as usize, self.arms]
            .into_iter()
            .fold(1, usize::saturating_mul)
    }

    pub(super) fn unit(&self) -> Unit {
        if self.has_copies && self.trials > 1 { Unit::Task } else { self.rule.unit }
    }

    pub(super) fn schedule(&self) -> Schedule {
        Version::CURRENT.rule.schedule(&self.rule, self.tasks, self.trials, self.attempt)
    }

    pub(super) fn last_look(&self) -> Look {
        self.schedule().looks.pop().expect("a schedule ends in its last look")
    }
}
