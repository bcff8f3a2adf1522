//! `try`: a quick look at a skill between studies. It registers nothing and gives no verdict.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::prepare::{self, Notes, PaidModel};
use super::register::{Draft, LoadedStudy};
use super::run::{self, Options};
use super::scaffold::{self, Claim, Placed};
use super::sequence::{News, User};
use crate::base::files::{self, Entry, Tree};
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::collection::{HOLDOUT, LocalState};
use crate::format::log::{Logged, RECORD, Run, Source};
use crate::format::skill::Skill;
use crate::format::study::{Lock, Preregistration, StudyName, Terms};
use crate::format::task::{DraftFrom, INSTRUCTION, Suite, Task};
use crate::format::trial::{OFF, ON};
use crate::history::exposure;
use crate::runner::budget::Budget;
use crate::tasks::generate::{DraftRequest, Unaided};

const PRACTICE_TASKS: usize = 4;
/// The cap on one `try`, unless one is given.
const USUAL_BUDGET_USD: f64 = 5.0;
/// The name of the task that a typed prompt becomes.
const PROMPT_TASK: &str = "prompt";

/// Where the practice tasks came from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PracticeTasks {
    /// One prompt, which has no checks.
    Prompt,
    OwnEvals,
    Drafted,
}

/// One task's two runs.
pub struct Pair {
    pub without: Logged,
    pub with: Logged,
}

pub struct Practice {
    pub lock: Lock,
    pub tasks: PracticeTasks,
    pub pairs: Vec<Pair>,
    /// The runs that this command paid for. The others were kept from an earlier one.
    pub new_runs: usize,
    pub spent_usd: Option<f64>,
    /// Holds its tasks, its runs and its page.
    pub folder: PathBuf,
}

/// One skill that is being tried.
pub struct Trying<'a> {
    pub placed: &'a Placed,
    pub options: &'a Options,
    pub user: &'a dyn User,
}

impl Trying<'_> {
    pub fn practise(&self, prompt: Option<&str>, chosen: &Claim) -> Result<Practice> {
        let collection = &self.placed.home.collection;
        let skill = self.placed.skill()?;
        let name = StudyName::free_for(&format!("try-{}", self.placed.own_name(&skill)), &[]);
        let folder = collection.local_state(LocalState::Tries)?.join(name.as_str());
        let mut claim = self.claim(&name, chosen)?;
        let terms = claim.parse()?.terms;
        let cap_usd = scaffold::is_priced(&terms, &self.placed.home.policy)
            .then(|| self.options.budget_usd.unwrap_or(USUAL_BUDGET_USD));
        let budget = Budget::apart(collection, &name, cap_usd)?;
        self.user.show(News::Trying { skill: skill.name(), terms: &terms, cap_usd });

        let (tasks, mut suite) = match (prompt, self.own_evals(prompt)?) {
            (Some(prompt), _) => (PracticeTasks::Prompt, suite_of_prompt(prompt)?),
            (None, Some(evals)) => (PracticeTasks::OwnEvals, evals),
            (None, None) => {
                let drafted = self.drafted(&skill, terms, &folder.join("tasks"), &budget)?;
                (PracticeTasks::Drafted, drafted)
            }
        };
        suite.tasks.truncate(PRACTICE_TASKS);
        if !claim.has("judge") && suite.tasks.iter().any(|task| !task.assertions.is_empty()) {
            claim.set_judge(self.placed.home.policy.study.judge.as_deref());
        }
        let draft = Draft::with_suite(collection, &name, claim.parse()?, suite)?;
        let locked = draft.lock(&[])?;
        let study =
            LoadedStudy { lock: locked.lock, folders: locked.folders, tasks: draft.suite.tasks };
        exposure::note_tried(collection, &draft.whole_skill, &study.tasks)?;

        let runs = folder.join("runs");
        let observer = self.user.progress(None);
        let new_runs =
            run::practice::run(collection, &study, &runs, &budget, self.options, &*observer)?;
        let open = |task: &Task, arm| {
            open(collection, run::practice::run_folder(&runs, &study.lock, &task.name, arm))
        };
        let pair = |task| Ok(Pair { without: open(task, OFF)?, with: open(task, ON)? });
        let pairs = study.tasks.iter().map(pair).collect::<Result<_>>()?;
        Ok(Practice {
            lock: study.lock,
            tasks,
            pairs,
            new_runs,
            spent_usd: budget.spent_usd(),
            folder,
        })
    }

    /// A claim that is never saved, with the agent of the last `try`, or else of the skill's last study.
    fn claim(&self, name: &StudyName, chosen: &Claim) -> Result<Claim> {
        let Placed { home, path, .. } = self.placed;
        let chosen = Claim::of_keys(Notes::read(&home.collection, name).chosen).and(chosen);
        let claims = home.collection.studies()?.into_iter().rev();
        let mut claims =
            claims.filter_map(|study| Preregistration::read(&home.collection, &study).ok());
        let mut claim = match claims.find(|claim| claim.terms.skill.folder() == Some(path)) {
            Some(last) => chosen.over(&last)?,
            None => self.placed.first_claim(&chosen)?,
        };
        for key in ["updates", "placebos", "compare", "triggers", "budget_usd", "looks"] {
            claim.remove(key);
        }
        claim.set("trials", Some(1));
        claim.set("tasks", Some(format!("{HOLDOUT}/{name}")));
        Notes::update(&home.collection, name, |notes| notes.chosen = chosen.into_keys())?;
        Ok(claim)
    }

    fn own_evals(&self, prompt: Option<&str>) -> Result<Option<Suite>> {
        if prompt.is_some() {
            return Ok(None);
        }
        let Some(evals) = self.placed.own_evals(self.user)? else { return Ok(None) };
        Suite::from_tree(evals, Path::new("evals")).map(Some)
    }

    /// The practice tasks, which are drafted once and serve every later edit.
    fn drafted(&self, skill: &Skill, terms: Terms, suite: &Path, budget: &Budget) -> Result<Suite> {
        let collection = &self.placed.home.collection;
        let done = suite.with_extension("done");
        if !done.exists() {
            let model =
                PaidModel::open(collection, &terms, budget.clone(), self.options.no_sandbox)?;
            let request = DraftRequest {
                skill: &skill.installed(&terms.exclude)?.0,
                from: DraftFrom::Skill,
                terms: &prepare::with_judge(terms),
                suite,
                model: &model.name,
                count: PRACTICE_TASKS.saturating_sub(Suite::tasks_so_far(suite)?.len()),
                unaided: &Unaided::default(),
                force: false,
            };
            self.user.show(News::Asking("for practice tasks"));
            let generated =
                prepare::draft(&model, &request, &|draft| self.user.show(News::Draft(draft)))?;
            if Suite::tasks_so_far(suite)?.is_empty() {
                let fault =
                    format!("no practice task could be drafted: {}", generated.why_too_few());
                let fix =
                    "give a prompt of your own after the path, or choose a stronger `--model`";
                return Err(Error::new(fault).help(fix).exit(Exit::Incomplete));
            }
            files::write_atomically(&done, "")?;
        }
        Suite::from_tree(Tree::read(suite)?, suite)
    }
}

fn suite_of_prompt(prompt: &str) -> Result<Suite> {
    let files = [(INSTRUCTION, prompt), ("tests/test.sh", "true\n")];
    let files = files.map(|(path, text)| (format!("{PROMPT_TASK}/{path}"), Entry::file(text)));
    Suite::from_tree(Tree::from_iter(files), Path::new(""))
}

fn open(collection: &Collection, folder: PathBuf) -> Result<Logged> {
    let record = folder.join(RECORD);
    let run = Run::parse(&files::read(&record)?).map_err(|error| error.at(&record))?;
    Ok(Logged::read(run, &Source { collection, folder, suite_is_private: false, withdrawal: None }))
}
