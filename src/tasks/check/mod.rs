//! Whether a suite's tasks are fair: solvable, not solved already, and giving nothing away.

mod cache;
mod finding;
mod giveaway;
mod grader;
mod passages;
mod skill_leaks;
mod storage;
mod unseen;

pub use finding::TaskFinding;

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::base::{interrupt, text};
use crate::error::{Result, all_or_every_fault, shown};
use crate::format::log::SandboxKind;
use crate::format::skill::Skill;
use crate::format::study::Terms;
use crate::format::task::{CONFIG, Grader, SETUP, Suite, Task};
use crate::format::trial::metric;
use crate::runner::grade;
use crate::runner::sandbox::Sandbox;
use crate::runner::workspace::Prepared;
use cache::Cache;
use finding::Kind;
use skill_leaks::SkillLeaks;

/// How often the reference and the untouched workspace are each graded.
pub const REPEATS: NonZeroUsize = NonZeroUsize::new(2).expect("not zero");

#[derive(Debug, Serialize)]
pub struct Checked {
    pub suite: PathBuf,
    passed: bool,
    pub sandbox: SandboxKind,
    /// Whether the tasks were compared with a study's skill.
    pub against_skill: bool,
    pub tasks: Vec<CheckedTask>,
    /// Findings about the suite as a whole.
    pub findings: Vec<TaskFinding>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CheckedTask {
    pub name: String,
    pub passed: bool,
    /// Each grade of the reference solution: whether it passed, or `None` if the grader could not finish.
    pub reference: Vec<Option<bool>>,
    pub untouched: Vec<Option<bool>>,
    /// Whether only a judge grades it, so that nothing was run.
    pub judged: bool,
    /// What the grader measured on the reference.
    pub metrics: BTreeSet<String>,
    pub findings: Vec<TaskFinding>,
}

impl Checked {
    pub fn passed(&self) -> bool {
        self.passed
    }

    /// Each finding once, failures first, with the tasks that share it.
    pub fn grouped(&self) -> Vec<(&TaskFinding, Vec<&str>)> {
        let mut groups: Vec<(&TaskFinding, Vec<&str>)> =
            self.findings.iter().map(|finding| (finding, Vec::new())).collect();
        for task in &self.tasks {
            for finding in &task.findings {
                let same = |(first, _): &&mut (&TaskFinding, Vec<&str>)| {
                    first.message == finding.message && first.path == finding.path
                };
                match groups.iter_mut().find(same) {
                    Some((_, tasks)) => tasks.push(&task.name),
                    None => groups.push((finding, vec![&task.name])),
                }
            }
        }
        groups.sort_by_key(|(finding, _)| !finding.fails());
        groups
    }

    /// One line for each kind of warning, which names the file to open.
    pub fn warnings(&self) -> Vec<String> {
        self.warning_lines(|finding, _| finding.to_string())
    }

    /// The same lines without paths, which depend on where the command was run.
    pub fn warnings_by_task(&self) -> Vec<String> {
        self.warning_lines(|finding, tasks| match tasks.first() {
            Some(task) => format!("the task `{task}`: {}", finding.message),
            None => format!("the suite: {}", finding.message),
        })
    }

    fn warning_lines(&self, describe: impl Fn(&TaskFinding, &[&str]) -> String) -> Vec<String> {
        let groups = self.grouped();
        let mut kinds: Vec<Kind> = groups
            .iter()
            .filter(|(finding, _)| !finding.fails())
            .map(|(finding, _)| finding.kind)
            .collect();
        kinds.sort();
        kinds.dedup();
        let line = |kind: Kind| {
            let mut alike =
                groups.iter().filter(|(finding, _)| finding.kind == kind && !finding.fails());
            let first = alike.next().map(|(finding, tasks)| describe(finding, tasks))?;
            Some(match alike.count() {
                0 => first,
                more => format!("{first} (and {more} more like it: see `sugarpill tasks check`)"),
            })
        };
        kinds.into_iter().filter_map(line).collect()
    }
}

pub fn check(suite: &Suite, study: Option<(&Skill, &Terms)>, sandbox: &Sandbox) -> Result<Checked> {
    check_for(Caller::Anyone { repeats: REPEATS, cache: None }, suite, study, sandbox)
}

/// Who asks for a check.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    /// Every task is checked afresh. The results are left in `cache` for `register`.
    Anyone { repeats: NonZeroUsize, cache: Option<&'a Path> },
    /// It keeps results in this folder, and has itself looked for hidden tests in every arm.
    Register { cache: &'a Path },
}

pub fn check_for(
    caller: Caller,
    suite: &Suite,
    study: Option<(&Skill, &Terms)>,
    sandbox: &Sandbox,
) -> Result<Checked> {
    let (repeats, cache) = match caller {
        Caller::Anyone { repeats, cache } => {
            (repeats, cache.filter(|_| repeats >= REPEATS).map_or(Cache::None, Cache::Renewed))
        }
        Caller::Register { cache } => (REPEATS, Cache::Trusted(cache)),
    };
    let terms = study.map(|(_, terms)| terms);
    let tasks = &suite.tasks;
    all_or_every_fault(tasks.iter().map(|task| refuse_ungradable(task, terms, sandbox)), "tasks")?;
    interrupt::listen();
    let leaks = study.map(|(skill, terms)| SkillLeaks::new(skill, &terms.mechanism));
    let inputs = |task: &Task| (task.name.clone(), task.digest(), sandbox.kind());
    let try_out = |task: &Task| -> Result<CheckedTask> {
        let blank = || CheckedTask {
            name: task.name.clone(),
            judged: task.grader == Grader::Judge,
            ..CheckedTask::default()
        };
        let (mut checked, mut start) = (blank(), task.environment.clone());
        match Prepared::try_new(task, sandbox)? {
            Ok(prepared) => {
                // The grades do not depend on the skill, so they outlast an edit of it.
                checked = cache.remembered(&inputs(task), || {
                    let mut graded = blank();
                    grader::run(&prepared, repeats, &mut graded).map(|()| graded)
                })?;
                start = Arc::unwrap_or_clone(prepared.baseline()?);
            }
            Err(fault) => {
                let own = fault.path.as_ref().and_then(|path| path.strip_prefix(&task.folder).ok());
                let path = own.filter(|path| *path != Path::new("")).unwrap_or(Path::new(SETUP));
                let finding = TaskFinding::failure(Kind::SetupFails, path, fault.message);
                checked.findings.push(finding.help(fault.help.unwrap_or_default()));
            }
        }
        checked.findings.extend(giveaway::find(task, &start));
        checked.findings.extend(leaks.iter().flat_map(|leaks| leaks.find(task, &start)));
        Ok(checked)
    };
    let against =
        study.map(|(skill, terms)| (skill.files().digest(), skill.name(), &terms.mechanism));
    let check_one = |task: &Task| -> Result<CheckedTask> {
        let mut checked = cache.remembered(&(inputs(task), &against), || try_out(task))?;
        if let (Caller::Anyone { .. }, Some(leaks)) = (caller, &leaks) {
            checked.findings.extend(leaks.hidden_tests(task));
        }
        checked.findings.extend(unheeded(task, terms));
        checked.findings.extend(unseen::find(task, terms));
        checked.findings.iter_mut().for_each(|finding| finding.place_in(suite, task));
        Ok(checked)
    };
    let mut tasks: Vec<CheckedTask> = tasks.par_iter().map(check_one).collect::<Result<_>>()?;

    let mut findings = Vec::new();
    for mut finding in storage::find(suite)
        .into_iter()
        .chain(same_problems(suite))
        .chain(unmeasured(&tasks, terms))
    {
        let owner = tasks.iter_mut().find(|task| finding.path.starts_with(&task.name));
        finding.path = shown(&suite.folder.join(&finding.path)).components().collect();
        owner.map_or(&mut findings, |task| &mut task.findings).push(finding);
    }
    for task in &mut tasks {
        task.passed = !task.findings.iter().any(TaskFinding::fails);
    }
    Ok(Checked {
        suite: shown(&suite.folder).to_owned(),
        passed: tasks.iter().all(|task| task.passed) && !findings.iter().any(TaskFinding::fails),
        sandbox: sandbox.kind(),
        against_skill: study.is_some(),
        tasks,
        findings,
    })
}

fn refuse_ungradable(task: &Task, terms: Option<&Terms>, sandbox: &Sandbox) -> Result<()> {
    grade::require_support(task, sandbox)?;
    if task.grader == Grader::Judge && terms.is_some_and(|terms| terms.judge.is_none()) {
        return Err(grade::ungradable(task, "it has only assertions, and the study has no judge")
            .help("add `judge: {agent: {kind: ..., models: [...]}}` to the pre-registration, or write tests/test.sh"));
    }
    Ok(())
}

fn unheeded(task: &Task, terms: Option<&Terms>) -> Vec<TaskFinding> {
    let unjudged = !task.assertions.is_empty() && terms.is_some_and(|terms| terms.judge.is_none());
    let notes =
        task.unheeded.iter().map(String::as_str).chain(
            unjudged.then_some("its assertions are not graded, since the study has no `judge`"),
        );
    notes.map(|note| TaskFinding::warning(Kind::UnheededSetting, CONFIG, note)).collect()
}

fn same_problems(suite: &Suite) -> Vec<TaskFinding> {
    let mut first = HashMap::new();
    let alike = suite
        .tasks
        .iter()
        .filter_map(|task| Some((task, first.insert(task.problem_digest(), &task.name)?)));
    let warn = |(task, other): (&Task, &String)| {
        TaskFinding::warning(
            Kind::SameProblem,
            &task.name,
            format!(
                "has the instruction and starting files of `{other}`, so the two are not \
            independent"
            ),
        )
        .help("merge their checks into one task")
    };
    alike.map(warn).collect()
}

/// Finds primary metrics that the graders do not report, before any run is paid for.
fn unmeasured(tasks: &[CheckedTask], terms: Option<&Terms>) -> Vec<TaskFinding> {
    let Some(terms) = terms.filter(|terms| terms.judge.is_none()) else { return Vec::new() };
    let primary = terms.rule.primary.iter().map(|primary| primary.metric.as_str());
    let from_grader =
        primary.filter(|name| *name == metric::SCORE || !metric::BUILT_IN.contains(name));
    let known: BTreeSet<&str> =
        tasks.iter().flat_map(|task| &task.metrics).map(String::as_str).collect();
    let warn = |name: &str| {
        let silent = tasks
            .iter()
            .filter(|task| task.reference.contains(&Some(true)) && !task.metrics.contains(name))
            .count();
        let key = if name == metric::SCORE { "checks" } else { "metrics" };
        let message = format!(
            "the primary metric `{name}` is not reported for the reference solution of {}",
            text::count(silent, "task")
        );
        let others = known.iter().chain(&metric::BUILT_IN).copied().filter(|other| *other != name);
        let help = match text::nearest(name, others) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "let the grader write `{key}` to $SUGARPILL_RESULT, or fix the metric's name"
            ),
        };
        (silent > 0).then(|| {
            TaskFinding::new(silent == tasks.len(), Kind::UnmeasuredMetric, "", message).help(help)
        })
    };
    from_grader.filter_map(warn).collect()
}
