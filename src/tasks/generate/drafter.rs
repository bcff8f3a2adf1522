//! Takes each draft through the task check and a review, with one repair.

use std::path::Path;
use std::time::Duration;

use super::material::Material;
use super::prompts::Prompts;
use super::sections::{self, Contents, Written};
use super::{Draft, DraftRequest, Evaluable, Generated, Notebook, answers};
use crate::base::files::{Digest, Tree};
use crate::base::text::free_name;
use crate::error::{Exit, Result, shown};
use crate::format::task::{SETUP, Suite, TESTS, Task};
use crate::runner::sandbox::Sandbox;
use crate::tasks::check::{self, TaskFinding};
use crate::tasks::{Metadata, Settings, task_name};

/// Several tasks in one answer are more varied than as many answers, and cost less.
pub const TASKS_AT_ONCE: usize = 4;
/// Drafts asked for, at most, for each task that is wanted.
const DRAFTS_PER_TASK: usize = 2;
/// The time limit of a drafted script, so that one that hangs does not hold up the other drafts.
const SCRIPT_TIME: Duration = Duration::from_secs(60);

/// Drafts tasks into the suite. Each is written as soon as it is kept, so an outage loses none.
pub fn generate(
    request: &DraftRequest,
    notebook: &Notebook,
    sandbox: &Sandbox,
    on_draft: &dyn Fn(&Draft),
) -> Result<Generated> {
    let material = Material::of(request.skill, request.from)?;
    let mut drafter = Drafter::new(request, &material, notebook, sandbox)?;
    let assessment = notebook.answer(&drafter.prompts.assess())?;
    let mut generated = Generated {
        suite: shown(request.suite).to_owned(),
        model: request.model.to_owned(),
        evaluable: answers::evaluable(&assessment).unwrap_or(Evaluable::Unclear),
        reason: answers::reason(&assessment),
        points: answers::items(&assessment),
        left_out: material.left_out,
        wanted: request.count,
        drafts: Vec::new(),
        questions: 0,
        cost_usd: None,
    };
    if request.force || matches!(generated.evaluable, Evaluable::Yes | Evaluable::Unclear) {
        drafter.fill(&mut generated, on_draft)?;
    }
    Ok(generated)
}

/// What became of one version of a draft.
enum Trial {
    Fair {
        files: Tree,
        task: Box<Task>,
        reason: String,
    },
    Faulty(String),
    /// The suite has it, from before an interruption.
    KeptAlready,
}

enum Review {
    Approves(String),
    Objects(String),
}

struct Drafter<'a> {
    request: &'a DraftRequest<'a>,
    notebook: &'a Notebook<'a>,
    sandbox: &'a Sandbox,
    prompts: Prompts,
    /// Names the answers that were drafted from this material for this suite.
    series: String,
    /// The suite's own setup.sh and tests/.
    shared: Tree,
    tasks: Vec<Task>,
    /// How many tasks it has kept.
    kept: usize,
}

impl<'a> Drafter<'a> {
    fn new(
        request: &'a DraftRequest,
        material: &Material,
        notebook: &'a Notebook,
        sandbox: &'a Sandbox,
    ) -> Result<Self> {
        let suite = request.suite;
        let mut shared = if suite.exists() { Tree::read(suite)? } else { Tree::default() };
        let tasks = Suite::tasks_in(&shared, suite)?;
        shared.retain(|path, _| {
            path == SETUP || path.split_once('/').is_some_and(|(part, _)| part == TESTS)
        });
        let prompts = Prompts::new(material, request.from, request.terms);
        let subject = Digest::of(format!("{}{}", suite.display(), prompts.assess()));
        let series = format!("tasks-{}", subject.short());
        Ok(Self { request, notebook, sandbox, prompts, series, shared, tasks, kept: 0 })
    }

    /// Asks for tasks until enough are kept, or too many have failed.
    fn fill(&mut self, generated: &mut Generated, on_draft: &dyn Fn(&Draft)) -> Result<()> {
        let request = self.request;
        let at_once = if request.terms.agent.kind().has_tools() { TASKS_AT_ONCE } else { 1 };
        let mut asked_for = 0;
        while self.kept < request.count && asked_for < DRAFTS_PER_TASK * request.count {
            let count = at_once.min(request.count - self.kept);
            asked_for += count;
            let prompt = self.prompts.draft(count, &generated.points, &self.tasks, request.unaided);
            let name = self.notebook.next_in(&self.series);
            let answer = self.notebook.answer_named(&name, &prompt)?;
            let mut drafts = sections::tasks(&answer);
            if drafts.is_empty() {
                drafts.push(Written { title: String::new(), text: answer });
            }
            for written in drafts {
                let draft = self.consider(written)?;
                draft.iter().for_each(on_draft);
                generated.drafts.extend(draft);
            }
            self.notebook.use_up(&name)?;
        }
        Ok(())
    }

    /// Keeps a draft, or its one repair, if that is fair. Anything else is set aside, never dropped.
    fn consider(&mut self, mut written: Written) -> Result<Option<Draft>> {
        let name = self.free_name(&written.title);
        let mut trial = self.try_out(&written, &name)?;
        if let Trial::Faulty(faults) = &trial {
            let answer = self.notebook.answer(&self.prompts.repair(&written.text, faults))?;
            if let Some(repaired) = sections::tasks(&answer).into_iter().next() {
                written = repaired;
                trial = self.try_out(&written, &name)?;
            }
        }
        let reason = match trial {
            Trial::KeptAlready => return Ok(None),
            Trial::Faulty(faults) => faults,
            Trial::Fair { .. } if self.kept == self.request.count => "there are enough".into(),
            Trial::Fair { files, task, reason } => {
                files.replace(&task.folder)?;
                Suite::keep_whole(&task.folder, &files)?;
                self.tasks.push(*task);
                self.kept += 1;
                return Ok(Some(Draft { name, kept: true, reason, set_aside: None }));
            }
        };
        let set_aside = Some(self.notebook.set_aside(&name, &written.text)?);
        Ok(Some(Draft { name, kept: false, reason, set_aside }))
    }

    fn free_name(&self, title: &str) -> String {
        free_name(&task_name(title, "draft"), |name| {
            self.request.suite.join(name).exists()
                || self.tasks.iter().any(|task| task.name.eq_ignore_ascii_case(name))
        })
    }

    fn try_out(&self, written: &Written, name: &str) -> Result<Trial> {
        let files = match written.contents() {
            Ok(contents) => self.with_settings(contents),
            Err(fault) => return Ok(Trial::Faulty(fault)),
        };
        let mut alone = self.shared.clone();
        // Under a fixed name, its faults read the same when it is tried again after an interruption.
        alone.graft("task", &files);
        let suite = match Suite::from_tree(alone, Path::new("")) {
            Ok(suite) => suite,
            Err(error) => return Ok(Trial::Faulty(error.to_string())),
        };
        let mut task = Box::new(suite.tasks[0].clone());
        if self.tasks.iter().any(|other| other.problem_digest() == task.problem_digest()) {
            return Ok(Trial::KeptAlready);
        }
        task.name = name.to_owned();
        task.folder = self.request.suite.join(name);
        let faults = self.faults(suite)?;
        if !faults.is_empty() {
            return Ok(Trial::Faulty(faults.join("\n")));
        }
        Ok(match self.review(written)? {
            Review::Approves(reason) => Trial::Fair { files, task, reason },
            Review::Objects(objection) => Trial::Faulty(objection),
        })
    }

    fn with_settings(&self, Contents { mut files, assertions }: Contents) -> Tree {
        let metadata = Metadata {
            written_by: Some(self.request.model.to_owned()),
            drafted_from: Some(self.request.from),
            replaces: self.request.unaided.too_easy.get(self.kept).map(|task| task.name.clone()),
            assertions,
            ..Metadata::default()
        };
        Settings { metadata, ..Settings::default() }.add_to(&mut files);
        files
    }

    /// What `tasks check` finds in a suite of one draft.
    fn faults(&self, mut suite: Suite) -> Result<Vec<String>> {
        suite.tasks[0].grader_timeout = SCRIPT_TIME;
        suite.tasks[0].agent_timeout = Some(SCRIPT_TIME);
        let study = Some((self.request.skill, self.request.terms));
        let checked = match check::check(&suite, study, self.sandbox) {
            Err(refusal) if refusal.exit == Exit::BadInput => return Ok(vec![refusal.message]),
            other => other?,
        };
        let findings = checked.grouped().into_iter().map(|(finding, _)| finding);
        Ok(findings.filter(|it| it.spoils_a_draft()).map(TaskFinding::to_string).collect())
    }

    /// Has a draft reviewed. A review that cannot be read is asked for again.
    fn review(&self, written: &Written) -> Result<Review> {
        let prompt = self.prompts.review(&written.text);
        for reminder in ["", "Begin your reply with `LEAKS:`, and give all three lines.\n"] {
            let review = self.notebook.answer(&format!("{prompt}{reminder}"))?;
            let reason = answers::reason(&review);
            match ["leaks", "unfair"].map(|key| answers::yes_or_no(&review, key)) {
                [Some(false), Some(false)] => return Ok(Review::Approves(reason)),
                [Some(true), _] => {
                    return Ok(Review::Objects(format!("the review found a leak: {reason}")));
                }
                [_, Some(true)] => {
                    return Ok(Review::Objects(format!("good work could fail it: {reason}")));
                }
                _ => {}
            }
        }
        Ok(Review::Objects("its review could not be read".into()))
    }
}
