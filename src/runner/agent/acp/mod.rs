//! Any agent that speaks the Agent Client Protocol.
//!
//! The protocol gives the messages and the tool calls. Each agent counts tokens and reports errors in a
//! way of its own, so those come from the proxy.

mod api;
mod client;
mod known;
#[cfg(test)]
mod tests;
mod updates;

pub use known::Known;

use std::collections::BTreeMap;

use super::activation::Activation;
use super::conversation::Conversation;
use super::grants::Grants;
use super::programs::reading::{Output, Reading};
use super::programs::{Installed, no_key};
use super::scripts::{self, ScriptLine};
use super::{Agent, Job, Session, ending, invocation, layout};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::skill::Skill;
use crate::format::study::terms::{AgentKind, AgentSpec, Program};
use crate::format::transcript::{Ending, Event, Outage};
use crate::runner::proxy::Proxy;
use crate::runner::sandbox::{DEFAULT_WORKDIR, Input, Process, Scratch};
use api::Served;
use client::{Client, Progress};

const MAX_STREAM_BYTES: usize = 64 << 20;

pub struct Acp {
    line: ScriptLine,
    /// The program that the line starts, if it is one whose settings we know.
    known: Option<(Known, Installed)>,
    /// The models that the proxy serves. With any other, the agent has its own way to its provider.
    served: BTreeMap<String, Served>,
    max_turns: Option<u32>,
    grants: Grants,
}

impl Acp {
    pub fn new(spec: &AgentSpec, mut grants: Grants) -> Result<Self> {
        let line = match &spec.program {
            Program::Acp { run } => run,
            Program::Qwen => Known::Qwen.line(),
            _ => Known::Copilot.line(),
        };
        let known = Known::of_line(line).map(|it| Installed::find(it.package()).map(|at| (it, at)));
        let known = known.transpose()?;
        let served = serve(spec, known.as_ref().map(|(known, _)| *known), &mut grants)?;
        if spec.max_turns.is_some() && served.len() < spec.models.len() {
            return Err(Error::new(
                "`max_turns` is kept by the proxy, which does not serve this agent",
            )
            .help("give the agent an API key, or remove `max_turns`"));
        }
        if let Some((_, program)) = &known {
            program.version()?;
            grants.readable.push(program.path.clone());
        }
        let line = ScriptLine::new(line, &mut grants)?;
        Ok(Self { line, known, served, max_turns: spec.max_turns, grants })
    }

    fn process(&self, job: &Job, proxy: &Proxy, home: &Scratch) -> Result<Process> {
        let served = self.served.get(job.model);
        let line = self.line.text(job);
        let is_plain = line.chars().all(|c| c.is_alphanumeric() || " -_=.,".contains(c));
        let process = match &self.known {
            // A container is given the program only if that is started directly.
            Some((_, program)) if is_plain => {
                Process::new(&program.path, job.workspace).args(line.split_whitespace().skip(1))
            }
            _ => self.line.show(Process::shell(&line, job.workspace), job),
        };
        let mut process = (self.grants.apply(process, job, proxy))
            .home(home.path(), job.sandbox)
            .env("SUGARPILL_MODEL", job.model)
            .env("SUGARPILL_SEED", job.seed.to_string())
            .envs(served.into_iter().flat_map(|served| served.variables(proxy, job.model)))
            .output_cap(MAX_STREAM_BYTES);
        if let Some((known, _)) = &self.known {
            known.write_settings(home.path())?;
            let mut variables = known.variables(job.model, served.map(|served| served.api));
            variables.retain(|(name, _)| !self.grants.variables.contains_key(*name));
            process = process.envs(variables).envs(known.route(proxy, served.is_some()));
        }
        Ok(process)
    }

    /// Starts the agent and talks to it until the conversation is over or the agent is gone.
    fn converse(&self, job: &Job, proxy: &Proxy) -> Result<Session> {
        let (home, input) = (Scratch::new()?, Input::default());
        let folder = job.sandbox.inside(job.workspace, job.workdir.unwrap_or(DEFAULT_WORKDIR));
        let due = self.skills_to_list(job);
        let mut client = Client::start(input.clone(), &folder);
        let mut conversation = Conversation::new(job, self.max_turns);
        let mut reading = Reading::default();
        let mut goes_on = |line: &[u8]| -> Result<bool> {
            match client.receive(line, &mut reading) {
                Progress::Working => return Ok(true),
                Progress::Ready => {}
                Progress::Ended(ending) => {
                    reading.ending = Some(ending);
                    reading.end_turn(Output::of_live_program(home.path()));
                    self.settle(job, proxy, &client, &mut reading.session);
                    if let Some(name) = due.iter().find(|name| client.lacks_command(name)) {
                        let fault = format!("the agent did not load the skill `{name}`");
                        reading.session.summary.ending = ending::void(Outage::Setup, &fault);
                    }
                    if reading.session.summary.ending != Ending::Finished {
                        return Ok(false);
                    }
                }
            }
            let turn = conversation.next(&mut reading.session)?;
            Ok(turn.map(|turn| client.prompt(turn.prompt)).is_some())
        };
        let mut is_going_on = Ok(true);
        let process = self.process(job, proxy, &home)?.open_input(&input);
        let finished = process.run_while(job.sandbox, &mut |line| {
            is_going_on = goes_on(line);
            matches!(is_going_on, Ok(true)) && !proxy.has_stopped()
        })?;
        let output = Output::new(&finished, home.path());
        if is_going_on? {
            reading.ending = client.cut_off(&output, &mut reading);
            reading.end_turn(output);
            self.settle(job, proxy, &client, &mut reading.session);
        } else {
            // What its other processes asked of the model after the last turn counts too.
            let ending = reading.session.summary.ending.clone();
            self.settle(job, proxy, &client, &mut reading.session);
            reading.session.summary.ending = ending;
            let log = (!output.log.trim().is_empty()).then_some(Event::Log { text: output.log });
            reading.session.events.extend(log);
        }
        Ok(reading.session)
    }

    /// Fills in the counts, and corrects the ending that the agent gave.
    fn settle(&self, job: &Job, proxy: &Proxy, client: &Client, session: &mut Session) {
        let summary = &mut session.summary;
        proxy.settle(summary);
        match (&self.known, self.served.contains_key(job.model)) {
            (Some((known, _)), false) => known.read_subscription(client.usage(), summary),
            (Some(_), true) if summary.turns == Some(0) && summary.ending == Ending::Finished => {
                let fault = format!("the agent ended without asking its model: {}", summary.reply);
                summary.ending = ending::void(Outage::Setup, &fault);
            }
            // It may have another way to a model, so its requests are unknown, and not none.
            _ => summary.turns = summary.turns.filter(|turns| *turns > 0),
        }
    }

    /// The installed skills that the program is known to offer as commands, once it has loaded them.
    fn skills_to_list(&self, job: &Job) -> Vec<String> {
        let folder = job.workspace.join(layout(AgentKind::Acp).skills_folder);
        let installed = job.installed_skills.iter().filter(|_| self.known.is_some());
        let skills = installed.flat_map(|name| Skill::read(&folder.join(name)));
        let listed = skills.filter(|skill| {
            invocation::is_for_users(AgentKind::Acp, skill)
                && skill.frontmatter().get("paths").is_none()
        });
        listed.map(|skill| text::slug(skill.name())).collect()
    }
}

/// Finds the API of each model, and has the proxy hold its key.
fn serve(
    spec: &AgentSpec,
    known: Option<Known>,
    grants: &mut Grants,
) -> Result<BTreeMap<String, Served>> {
    let mut served = BTreeMap::new();
    if let Some((token, hosts)) = known.and_then(|known| known.subscription(spec)) {
        grants.keep(token, hosts)?;
        return Ok(served);
    }
    for model in &spec.models {
        let apis = known.map_or(api::USUAL, Known::apis);
        match (Served::find(apis, spec, model, grants)?, known) {
            (Some(found), _) => drop(served.insert(model.clone(), found)),
            (None, Some(known)) => return Err(no_key(known.package())),
            (None, None) => {}
        }
    }
    Ok(served)
}

impl Agent for Acp {
    fn run(&self, job: &Job) -> Result<Session> {
        let kind = self.known.as_ref().map_or(AgentKind::Acp, |(known, _)| known.kind());
        let activation = Activation::before_run(job, kind);
        let served = self.served.get(job.model).map(|served| (&served.provider, job.model));
        let mut session = self.converse(job, &self.grants.proxy(job, served)?)?;
        session.summary.activated = activation.seen_in(&session);
        Ok(session)
    }

    fn version(&self) -> Option<String> {
        match &self.known {
            Some((_, program)) => program.version().ok(),
            None => scripts::digest([&self.line]).map(|digest| format!("script {digest}")),
        }
    }

    fn secrets(&self) -> Vec<String> {
        let in_addresses = self.served.values().filter_map(|it| it.endpoint.as_ref()?.secret());
        self.grants.secrets().into_iter().chain(in_addresses).collect()
    }

    fn endpoint(&self) -> Option<String> {
        self.served.values().find_map(|served| Some(served.endpoint.as_ref()?.host.clone()))
    }
}
