//! All that it takes to make and grade one run: the agent, the sandbox, the tasks and the judges.

mod replies;
pub mod size;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::Observer;
use super::delivery::{self, Delivered};
use super::work::{AgentOutput, Grades, RunKey, RunMetadata};
use crate::base::files::Tree;
use crate::base::interrupt;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::holdout::HiddenText;
use crate::format::log::{AgentStamp, Flag, Grading, SandboxKind};
use crate::format::part::Part;
use crate::format::pricing;
use crate::format::study::Lock;
use crate::format::study::lock::{LockedPlugin, Origin};
use crate::format::task::Task;
use crate::format::transcript::{Ending, Event, Outage, Summary, Transcript};
use crate::format::trial::Block;
use crate::runner::agent::{self, Agent, Job, Replier, Session};
use crate::runner::budget::{self, Budget, Call, Purpose};
use crate::runner::grade;
use crate::runner::judge::{Judges, Submission};
use crate::runner::redact::Redactor;
use crate::runner::sandbox::{self, Sandbox};
use crate::runner::workspace::{Left, Prepared, Workspace, source};
use crate::study::register::LoadedStudy;

pub struct Runner<'a> {
    pub study: &'a LoadedStudy,
    pub lock: &'a Lock,
    pub agent: Box<dyn Agent>,
    pub judges: Option<Judges<'a>>,
    pub sandbox: Sandbox,
    pub redactor: Redactor,
    pub observer: &'a dyn Observer,
    /// One for each task, filled on first use.
    prepared_tasks: Vec<OnceLock<Result<PreparedTask>>>,
    /// The blocked hosts that the user was told of.
    named_hosts: Mutex<BTreeSet<String>>,
    price_warning: Once,
}

/// What all the runs of one task share.
pub struct PreparedTask {
    pub prepared: Prepared,
    hidden: HiddenText,
    /// Found out when an agent first stops to ask.
    is_graded_on_reply_alone: OnceLock<Result<bool>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        collection: &Collection,
        study: &'a LoadedStudy,
        sandbox: Sandbox,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let lock = &study.lock;
        for task in &study.tasks {
            let task = task.as_locked(lock)?;
            grade::require_support(&task, &sandbox)?;
            sandbox::require_agent_support(&task, lock.terms.agent.kind())?;
            source::find(&task)?;
        }
        let runs_code = |it: &LockedPlugin| it.gives(Part::Hooks) || it.gives(Part::McpServers);
        if sandbox.kind() == SandboxKind::None && lock.skill.plugin.as_ref().is_some_and(runs_code)
        {
            return Err(Error::new("a plugin's hooks and servers run only in a sandbox")
                .help("leave out `--no-sandbox`; `sugarpill doctor` says how to get one"));
        }
        let agent = agent::open(&lock.terms.agent, &lock.model_files, collection.root())?;
        agent::sign_in::note(&lock.terms.agent).inspect(|note| observer.note(note));
        let judges = Judges::open(lock, collection.root())?;
        let secrets = [agent.secrets(), judges.iter().flat_map(Judges::secrets).collect()].concat();
        let withheld: Vec<&Tree> = lock
            .folders()
            .filter(|folder| folder.withheld)
            .map(|folder| &study.folders[&folder.path])
            .collect();
        let redactor = Redactor::new(&secrets).withholding(&withheld);
        let prepared_tasks = study.tasks.iter().map(|_| OnceLock::new()).collect();
        Ok(Self {
            study,
            lock,
            agent,
            judges,
            sandbox,
            redactor,
            observer,
            prepared_tasks,
            named_hosts: Mutex::default(),
            price_warning: Once::new(),
        })
    }

    pub fn jobs(&self, asked: Option<NonZeroUsize>) -> usize {
        asked.map_or(self.agent.default_jobs(), NonZeroUsize::get)
    }

    /// The agent's time limit on a task that sets none.
    pub fn usual_timeout(&self) -> Duration {
        Duration::try_from_secs_f64(self.lock.terms.timeout_s).unwrap_or_default()
    }

    /// A block's task, set up if this is its first use.
    pub fn task(&self, block: &Block) -> Result<(&Task, &PreparedTask)> {
        let mut tasks = self.study.tasks.iter().zip(&self.prepared_tasks);
        let (task, prepared) = tasks
            .find(|(task, _)| task.name == block.task)
            .ok_or_else(|| Error::new(format!("there is no task `{}`", block.task)))?;
        let prepared = prepared.get_or_init(|| {
            let prepared = Prepared::new(&task.as_locked(self.lock)?, &self.sandbox)?;
            let (task, baseline) = (prepared.task(), prepared.baseline()?);
            let elsewhere =
                (task.source.is_some() || task.container.is_some()).then_some(&*baseline);
            let given: Vec<&Tree> = self.study.folders.values().chain(elsewhere).collect();
            let hidden = HiddenText::of(task, &given);
            Ok(PreparedTask { hidden, prepared, is_graded_on_reply_alone: OnceLock::new() })
        });
        let prepared = prepared.as_ref().map_err(Error::clone)?;
        Ok((prepared.prepared.task(), prepared))
    }

    /// Runs the agent in a fresh workspace. Its processes are gone before any hidden test is unpacked.
    pub fn run_agent(&self, key: &RunKey, version: Option<String>) -> Result<AgentOutput> {
        let (task, prepared) = self.task(&key.block)?;
        let arm = self
            .lock
            .arm(&key.arm)
            .ok_or_else(|| Error::new(format!("there is no arm `{}`", key.arm)))?;
        let (started_at, clock) = (jiff::Timestamp::now(), Instant::now());
        let mut writing = (arm.origin == Origin::Agent)
            .then(|| {
                let text = delivery::self_writing_prompt(&task.instruction);
                let question = agent::Prompt::question(&key.block.model, &text, key.seed);
                // It writes as the agent that will then do the work.
                agent::ask(
                    &*self.agent,
                    agent::Prompt { is_question: false, ..question },
                    &self.sandbox,
                )
            })
            .transpose()?;
        writing.iter_mut().for_each(|session| session.summary.duration_s = seconds_since(clock));
        let written = writing
            .as_ref()
            .map(|session| delivery::self_written(&self.lock.skill.name, &session.summary.reply));
        let folder = self.lock.folder_on(arm, &task.name);
        let files = written.as_ref().or(folder.map(|folder| &self.study.folders[&folder.path]));
        let how = arm.delivery.unwrap_or(self.lock.terms.delivery);
        let delivered = delivery::on_task(self.study, files, how, &task.instruction)?;

        let workspace = Workspace::create(&prepared.prepared, &delivered.files)?;
        let mut session = match writing {
            Some(writing) if matches!(writing.summary.ending, Ending::Void { .. }) => writing,
            writing => {
                let is_allowed = || self.may_reply(prepared, &workspace);
                let replier = self.lock.terms.replies.as_ref().and_then(|replies| {
                    let text = replies::text(replies, task)?;
                    Some(Replier { text, at_most: replies.at_most, is_allowed: &is_allowed })
                });
                let (model, folder) = (&key.block.model, workspace.path());
                let session = self.session(
                    model,
                    key.seed,
                    &delivered,
                    folder,
                    Some((task, workspace.sandbox())),
                    replier,
                )?;
                // The `self-written` arm pays for writing its skill too.
                writing.into_iter().fold(session, Session::after)
            }
        };
        let mut left = Left::default();
        let is_blanked = self.redactor.bytes_since(session.summary.reply.as_bytes(), &[]).blanked;
        if !matches!(session.summary.ending, Ending::Void { .. }) {
            match interrupt::deferred(|| workspace.finish(&self.redactor))? {
                Some(kept) => left = kept,
                None => session.summary.ending = Ending::OutputLimit,
            }
        }
        let (Left { mut changes, mut git, unlogged }, sandbox) =
            (left, prepared.prepared.sandbox());
        let is_unmatched = delivery::has_unmatched_hook(self.lock, arm.role, &session.hook_outputs);
        let mut transcript = self.whole_transcript(key.id(self.lock), &delivered.prompt, session);
        let mut flags = prepared.hidden.flags(&transcript, &changes.patch);
        flags.extend((is_blanked || changes.blanked).then_some(Flag::Blanked));
        flags.extend(is_unmatched.then_some(Flag::HookLength));
        let mut actions = grade::actions::of(self.lock, &transcript.events).into_bytes();
        size::fit_work(
            [&mut changes.patch, &mut git, &mut actions],
            &mut transcript.summary.ending,
        );
        size::fit(&mut transcript);
        let metadata = RunMetadata {
            started_at,
            sandbox: sandbox.kind(),
            sandbox_gaps: sandbox.gaps(),
            image: sandbox.image().map(str::to_owned),
            unlogged: unlogged.parts(),
            ignored_files: changes.ignored,
            flags,
            ..self.metadata(version, &transcript.summary)
        };
        Ok(AgentOutput {
            transcript_bytes: transcript.to_jsonl().into_bytes(),
            actions,
            transcript,
            patch: changes.patch,
            git,
            unlogged: Some(unlogged),
            metadata,
        })
    }

    /// The void output of a run whose worker died before the agent had ended.
    pub fn interrupted_output(&self, key: &RunKey) -> AgentOutput {
        let ending = Ending::Void {
            cause: Outage::Interrupted,
            detail: "sugarpill was stopped before the agent had ended".into(),
        };
        let summary = Summary { ending, ..Summary::default() };
        let metadata = self.metadata(None, &summary);
        let transcript = Transcript {
            run: key.id(self.lock),
            prompt: String::new(),
            events: Vec::new(),
            summary,
        };
        AgentOutput {
            transcript_bytes: transcript.to_jsonl().into_bytes(),
            transcript,
            patch: Vec::new(),
            git: Vec::new(),
            actions: Vec::new(),
            unlogged: None,
            metadata,
        }
    }

    fn metadata(&self, version: Option<String>, summary: &Summary) -> RunMetadata {
        let (kind, served_model) = (self.lock.terms.agent.kind(), summary.served_model.clone());
        RunMetadata {
            agent: AgentStamp {
                kind,
                version,
                served_model,
                endpoint: self.agent.endpoint(),
                judge_version: self.judges.as_ref().and_then(Judges::version),
            },
            sandbox: self.sandbox.kind(),
            sandbox_gaps: self.sandbox.gaps(),
            image: None,
            unlogged: Vec::new(),
            started_at: jiff::Timestamp::now(),
            ignored_files: Vec::new(),
            flags: Vec::new(),
            regrade_of: None,
        }
    }

    pub fn session(
        &self,
        model: &str,
        seed: u64,
        delivered: &Delivered,
        workspace: &Path,
        task: Option<(&Task, &Sandbox)>,
        replier: Option<Replier>,
    ) -> Result<Session> {
        let (task, sandbox) = task.unzip();
        let job = Job {
            is_question: false,
            model,
            prompt: &delivered.prompt,
            seed,
            timeout: task.and_then(|task| task.agent_timeout).unwrap_or(self.usual_timeout()),
            workspace,
            workdir: task.and_then(|task| task.workdir.as_deref()),
            tested_skills: &delivered.tested_skills,
            plugin: delivered.plugin.as_ref(),
            replier,
            installed_skills: &delivered.installed_skills,
            sandbox: sandbox.unwrap_or(&self.sandbox),
            network: task.map(|task| &task.agent_network),
            allowance: budget::allowance(model),
        };
        let clock = Instant::now();
        let mut session = self.agent.run(&job)?;
        session.summary.duration_s = seconds_since(clock);
        self.name_new_hosts(&session.summary.blocked_hosts);
        self.warn_of_another_price(model, &session.summary);
        if let Some(detail) = sandbox::full_disk(session.events.iter().filter_map(Event::text)) {
            session.summary.ending = Ending::Void { cause: Outage::DiskFull, detail };
        }
        // The signal that stops us may reach the agent first, and must not read as its crash.
        if interrupt::requested() && matches!(session.summary.ending, Ending::Crashed { .. }) {
            session.summary.ending = Ending::Void {
                cause: Outage::Interrupted,
                detail: "sugarpill was interrupted".into(),
            };
        }
        Ok(session)
    }

    /// Warns once if the program prices a run quite otherwise, since the budget may rest on a wrong price.
    fn warn_of_another_price(&self, model: &str, summary: &Summary) {
        let ours = self.lock.cost_usd(self.lock.terms.agent.kind(), model, summary);
        if let (Some(ours), Some(theirs)) = (ours, summary.reported_cost_usd)
            && pricing::disagree(ours, theirs)
        {
            self.price_warning.call_once(|| {
                self.observer.note(&format!(
                    "a run of `{model}` cost ${ours:.4} at the study's price, and ${theirs:.4} by the \
                    program's own estimate. If the program is right, set `prices` in the claim"
                ));
            });
        }
    }

    fn name_new_hosts<'h>(&self, blocked: impl IntoIterator<Item = &'h String>) {
        let mut named = self.named_hosts.lock().unwrap_or_else(PoisonError::into_inner);
        for host in blocked.into_iter().filter(|host| named.insert((*host).clone())) {
            let host = self.redactor.text(host);
            self.observer.note(&format!(
"The agent could not reach {host}. If the work needs it, list it under `agent.hosts`."
));
        }
    }

    /// The transcript of a session, with every secret redacted, and cut to what may be stored.
    pub fn transcript(&self, run: String, prompt: &str, session: Session) -> Transcript {
        let mut transcript = self.whole_transcript(run, prompt, session);
        size::fit(&mut transcript);
        transcript
    }

    fn whole_transcript(&self, run: String, prompt: &str, session: Session) -> Transcript {
        let mut transcript = Transcript {
            run,
            prompt: prompt.to_owned(),
            events: session.events,
            summary: session.summary,
        };
        transcript.rewrite(|text| self.redact(text), |value| self.redactor.json(value));
        transcript
    }

    fn may_reply(&self, task: &PreparedTask, workspace: &Workspace) -> Result<bool> {
        let find_out = || replies::is_graded_on_reply_alone(&task.prepared);
        Ok(replies::changed_only_markdown(workspace, &self.redactor)?
            && !task.is_graded_on_reply_alone.get_or_init(find_out).clone()?)
    }

    pub fn redact(&self, text: &mut String) {
        if let std::borrow::Cow::Owned(redacted) = self.redactor.text(text) {
            *text = redacted;
        }
    }

    /// Room in the budget to judge work that an earlier command paid for, if there are judges.
    pub fn room_to_judge(&self, budget: &Budget) -> Result<Option<Call>> {
        self.judges.as_ref().map(|_| budget.reserve(Purpose::Judge)).transpose()
    }

    /// Grades the work, even after a first Ctrl-C, since it is paid for. `earlier` is a grade that
    /// stands, when only the judges failed.
    pub fn grade(
        &self,
        key: &RunKey,
        work: &AgentOutput,
        earlier: Option<Grading>,
        budget: &Budget,
    ) -> Result<Grades> {
        if work.is_void() {
            return Ok(Grades::default());
        }
        interrupt::deferred(|| self.grade_and_judge(key, work, earlier, budget))
    }

    fn grade_and_judge(
        &self,
        key: &RunKey,
        work: &AgentOutput,
        earlier: Option<Grading>,
        budget: &Budget,
    ) -> Result<Grades> {
        let (_, prepared) = self.task(&key.block)?;
        let reply = &work.transcript.summary.reply;
        let mut grading =
            earlier.map_or_else(|| grade::grade(&prepared.prepared, work.to_grade()), Ok)?;
        let has_failed = grading.result.as_ref().is_ok_and(|grade| !grade.pass);
        if let Some(detail) = sandbox::full_disk([&*grading.output]).filter(|_| has_failed) {
            grading.result = Err(format!("the disk filled up while the grader ran: {detail}"));
        }
        self.redact(&mut grading.output);
        match &mut grading.result {
            Ok(grade) => {
                grade.checks = grade
                    .checks
                    .iter()
                    .map(|(name, held)| (self.redactor.text(name).into_owned(), *held))
                    .collect()
            }
            Err(detail) => self.redact(detail),
        }
        let judges = self.judges.as_ref().filter(|_| grading.result.is_ok());
        let submission = Submission { reply, patch: &work.patch };
        let assess = |judges: &Judges| {
            let call = budget.call_within(Purpose::Judge)?;
            let judged = judges.assess(
                &prepared.prepared,
                submission,
                key.seed,
                &self.sandbox,
                &self.redactor,
            )?;
            call.settle_at(judged.cost_usd).map(|()| judged)
        };
        let mut judged = judges.map(assess).transpose()?;
        let judgements = judged.iter_mut().flat_map(|judged| &mut judged.judgements);
        judgements.for_each(|judgement| size::shorten(&mut judgement.reply));
        let is_unfinished = grading.result.is_err()
            || judged.as_ref().is_some_and(|judged| judged.outage.is_some());
        // A grader that a signal cut short has not failed. The work stays staged for the next worker.
        if interrupt::requested() || (is_unfinished && interrupt::has_come()) {
            return Err(interrupt::error());
        }
        Ok(Grades { grading: Some(grading), judged })
    }
}

fn seconds_since(start: Instant) -> f64 {
    start.elapsed().as_millis() as f64 / 1000.0
}
