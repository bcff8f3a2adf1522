//! The tasks of a skill's first study, where the user names none.

use std::path::Path;

use super::evals;
use crate::base::files::Tree;
use crate::error::{Error, Result};
use crate::format::policy::{Allowed, Policy};
use crate::format::task::Suite;
use crate::study::sequence::User;
use crate::tasks::import;

/// Where they come from, in the order of preference.
pub enum FirstTasks {
    /// The suite in `holdout/` that has the skill's name.
    OwnSuite,
    OwnEvals {
        suite: Tree,
        count: usize,
    },
    PolicySuite(String),
    /// They have yet to be written.
    Drafted,
    /// The policy takes only its own suites, and names none.
    NoneAllowed,
}

impl FirstTasks {
    /// `skill` is the skill's folder. A `user` is told what became of its evals.
    pub fn choose(
        policy: &Policy,
        has_own_suite: bool,
        skill: &Path,
        user: Option<&dyn User>,
    ) -> Result<Self> {
        if has_own_suite {
            return Ok(Self::OwnSuite);
        }
        let may_bring_tasks = policy.require.suites == Allowed::Any;
        if may_bring_tasks
            && !import::own_evals(skill).is_empty()
            && let Some(suite) = evals::suite_of(skill, user)?
        {
            let count = Suite::tasks_in(&suite, Path::new(""))?.len();
            return Ok(Self::OwnEvals { suite, count });
        }
        Ok(match &policy.study.tasks {
            Some(suite) => Self::PolicySuite(suite.clone()),
            None if may_bring_tasks => Self::Drafted,
            None => Self::NoneAllowed,
        })
    }

    pub fn none_allowed() -> Error {
        Error::new("the policy takes only its own suites, and names none for this skill")
            .help("give `--tasks FOLDER`, or set `study.tasks` in the policy")
    }
}
