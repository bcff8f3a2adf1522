//! Drafts a study's tasks, and replaces those that an agent passes without the skill.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::notes::Drafting;
use super::{Notes, PaidModel, Preparation};
use crate::base::files;
use crate::error::Result;
use crate::format::collection::HOLDOUT;
use crate::format::log::Run;
use crate::format::study::terms::JudgeSpec;
use crate::format::study::{Lock, Terms};
use crate::format::task::{DraftFrom, Task};
use crate::rule::stats::FEWEST_UNITS;
use crate::study::register::{self, UNWRITTEN, pilots};
use crate::study::run::Options;
use crate::study::scaffold;
use crate::study::sequence::{News, User};
use crate::tasks::generate::{self, Draft, DraftRequest, Generated, Unaided};

/// The size to which a suite is filled.
pub const DRAFTED_TASKS: usize = 12;
/// With fewer of a skill's own evals, more tasks are drafted.
pub const FEWEST_OWN_EVALS: usize = 8;
/// Tasks that pass without the skill and stay, so that harm can show.
const EASY_TASKS_KEPT: usize = 2;

/// Drafts tasks with a paid model. `test`, `audit`, `try` and `tasks generate` all come here.
pub fn draft(
    model: &PaidModel,
    request: &DraftRequest,
    on_draft: &dyn Fn(&Draft),
) -> Result<Generated> {
    scaffold::remove_example_task(request.suite)?;
    let generated = model.with_notebook(|notebook| {
        generate::generate(request, notebook, &model.sandbox, on_draft)
    })?;
    Ok(Generated { questions: model.questions.get(), cost_usd: model.cost_usd.get(), ..generated })
}

/// The terms under which a draft may have assertions: with the judge that the claim would get.
pub fn with_judge(mut terms: Terms) -> Terms {
    // A model without tools is too small to judge.
    if terms.judge.is_none() && terms.agent.kind().has_tools() {
        let agent = terms.agent.clone();
        terms.judge = Some(JudgeSpec { agent, assertions: Vec::new(), preference: None });
    }
    terms
}

/// The checks of drafted tasks that failed in the pilot. Other tasks may hold more of the skill than
/// the drafter is to see.
fn failed_checks(tasks: &[Task], pilot: &[Run]) -> BTreeSet<String> {
    let is_of_draft = |run: &&Run| {
        tasks.iter().any(|task| task.name == run.block.task && task.drafted_from.is_some())
    };
    pilot.iter().filter(is_of_draft).flat_map(Run::failed_checks).map(String::from).collect()
}

impl Preparation<'_> {
    /// Whether a claim that is not yet the user's own names a suite that has no task.
    /// In one that they have finished, that is more likely a slip than a wish for drafts.
    pub fn lacks_tasks(&self) -> Result<bool> {
        let terms = self.claim()?.terms;
        let is_open = self.home.is_replaceable(self.study) || terms.claim.starts_with(UNWRITTEN);
        Ok(is_open
            && terms.tasks.starts_with(&format!("{HOLDOUT}/"))
            && scaffold::has_no_task(&self.suite()?))
    }

    /// Notes that the claim's suite is to be filled with drafted tasks.
    pub fn plan_drafting(&self, from: DraftFrom) -> Result<()> {
        let drafting = Some(Drafting { suite: self.claim()?.terms.tasks, from });
        Notes::update(&self.home.collection, self.study, |notes| notes.drafting = drafting)
    }

    /// What the suite is still to be drafted from, unless the claim has since named another.
    pub(super) fn drafts_from(&self) -> Result<Option<DraftFrom>> {
        let suite = self.claim()?.terms.tasks;
        Ok(self.notes().drafting.filter(|it| it.suite == suite).map(|it| it.from))
    }

    /// Fills the suite, if it is still to be drafted. Gives what was made, if that is too little.
    /// `mechanism` holds terms that are proposed, and not yet in the claim.
    pub(super) fn draft_missing(
        &self,
        model: &PaidModel,
        mechanism: Vec<String>,
        user: &dyn User,
    ) -> Result<Option<Generated>> {
        let Some(from) = self.drafts_from()? else { return Ok(None) };
        scaffold::remove_example_task(&self.suite()?)?;
        let mut terms = with_judge(self.claim()?.terms);
        if from == DraftFrom::Skill {
            terms.mechanism.extend(mechanism);
        }
        let count = DRAFTED_TASKS.saturating_sub(self.tasks()?.len());
        user.show(News::Asking("for tasks"));
        let generated = self.draft(model, &terms, from, count, &Unaided::default(), user)?;
        if self.tasks()?.len() < FEWEST_UNITS {
            return Ok(Some(generated));
        }
        user.show(News::Drafted(&generated));
        Notes::update(&self.home.collection, self.study, |notes| notes.drafting = None)?;
        Ok(None)
    }

    /// Replaces, once, the drafted tasks that the pilot passed. Tells whether the suite changed.
    pub fn replace_easy(&self, lock: &Lock, options: &Options, user: &dyn User) -> Result<bool> {
        if !lock.terms.rule.raises_passes() || lock.attempt > 1 || self.notes().has_replaced {
            return Ok(false);
        }
        let tasks = self.tasks()?;
        let pilot = pilots::current(&self.home.collection, lock)?;
        let is_easy = |task: &Task| {
            let runs = pilot.iter().filter(|run| run.block.task == task.name);
            let passes: Vec<bool> = runs.filter_map(|run| run.passed()).collect();
            !passes.is_empty() && passes.iter().all(|passed| *passed)
        };
        let is_replaced =
            |task: &Task| tasks.iter().any(|it| it.replaces.as_ref() == Some(&task.name));
        let first_drafts =
            tasks.iter().filter(|task| task.drafted_from.is_some() && task.replaces.is_none());
        let easy = first_drafts.filter(|task| is_easy(task) && !is_replaced(task));
        let too_easy: Vec<Task> = easy.skip(EASY_TASKS_KEPT).cloned().collect();
        if let Some(from) = too_easy.first().and_then(|task| task.drafted_from) {
            user.show(News::Replacing(too_easy.len()));
            let terms = with_judge(lock.terms.clone());
            let count = too_easy.len();
            let unaided = Unaided { too_easy, failed_checks: failed_checks(&tasks, &pilot) };
            self.draft(&self.model(options)?, &terms, from, count, &unaided, user)?;
        }
        let has_changed = self.remove_replaced()?;
        Notes::update(&self.home.collection, self.study, |notes| notes.has_replaced = true)?;
        Ok(has_changed)
    }

    /// A task goes only once its replacement is written, so that a failed draft shrinks no suite.
    fn remove_replaced(&self) -> Result<bool> {
        let tasks = self.tasks()?;
        let replaced: Vec<&String> = tasks.iter().flat_map(|task| &task.replaces).collect();
        let mut has_removed = false;
        for task in tasks.iter().filter(|task| replaced.contains(&&task.name)) {
            files::remove_folder(&task.folder)?;
            has_removed = true;
        }
        Ok(has_removed)
    }

    fn draft(
        &self,
        model: &PaidModel,
        terms: &Terms,
        from: DraftFrom,
        count: usize,
        unaided: &Unaided,
        user: &dyn User,
    ) -> Result<Generated> {
        let request = DraftRequest {
            skill: &self.skill()?,
            from,
            terms,
            suite: &self.suite()?,
            model: &model.name,
            count,
            unaided,
            force: false,
        };
        draft(model, &request, &|draft| user.show(News::Draft(draft)))
    }

    pub(super) fn suite(&self) -> Result<PathBuf> {
        Ok(register::locate_suite(&self.home.collection, &self.claim()?.terms.tasks).0)
    }
}
