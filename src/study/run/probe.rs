//! One short call before the first block, so that a wrong key or model costs no more than that.

use super::outage::{stopped_by, until_answered};
use super::pool::Halt;
use super::runner::Runner;
use crate::base::{files, text};
use crate::error::Result;
use crate::format::collection::{Collection, PILOTS};
use crate::format::log::{Logs, Outcome};
use crate::format::study::terms::AgentKind;
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::{self, Prompt, Session};
use crate::runner::budget::{Budget, Purpose};

const PROMPT: &str = "Reply with the single word: ready";

/// Probes each model that has not yet answered in this study, and the judges.
pub fn probe(collection: &Collection, runner: &Runner, logs: &Logs, budget: &Budget) -> Result<()> {
    let (lock, kind) = (runner.lock, runner.lock.terms.agent.kind());
    let answered = |model: &str| {
        logs.runs
            .iter()
            .any(|run| run.block.model == model && !matches!(run.outcome, Outcome::Void { .. }))
    };
    // A study's limit may be too short for a real agent to start in.
    let timeout = match kind {
        AgentKind::Command => runner.usual_timeout().min(agent::QUESTION_TIMEOUT),
        _ => agent::QUESTION_TIMEOUT,
    };
    for model in
        lock.terms.agent.models.iter().filter(|model| kind != AgentKind::Local && !answered(model))
    {
        let session = until_answered(&Halt::default(), false, || {
            let call = budget.call(Purpose::Probe)?;
            // With its tools, since a server may refuse only those.
            let seed = lock.terms.seed;
            let prompt = Prompt { model, text: PROMPT, seed, timeout, is_question: false };
            let mut session = agent::ask(&*runner.agent, prompt, &runner.sandbox)?;
            if let Ending::Void { cause: Outage::Setup, detail } = &session.summary.ending
                && kind == AgentKind::Command
                && names_a_tasks_file(runner, detail)
            {
                session.summary.ending = Ending::Crashed { detail: detail.clone() };
            }
            call.settle(lock.cost_usd(kind, model, &session.summary), &session.summary.ending)?;
            let name = format!(
                "{}-{}",
                text::slug(model),
                jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S")
            );
            let transcript = runner.transcript(name.clone(), PROMPT, session);
            collection.guard(PILOTS)?;
            let path =
                collection.path(lock.study.pilots_folder()).join(format!("probes/{name}.jsonl"));
            files::write_atomically(&path, transcript.to_jsonl())?;
            Ok(Session {
                events: transcript.events,
                summary: transcript.summary,
                ..Session::default()
            })
        })?;
        // A `command` agent may need a task's files, so only an outage fails its probe.
        match session.summary.ending {
            Ending::Crashed { detail } | Ending::Refused { detail }
                if kind != AgentKind::Command =>
            {
                return Err(stopped_by(Outage::Setup, &detail));
            }
            Ending::TimedOut if kind != AgentKind::Command => {
                return Err(stopped_by(Outage::Network, "no answer to a one-word question"));
            }
            _ => {}
        }
    }
    if let Some(judges) = runner.judges.as_ref().filter(|_| logs.runs.is_empty()) {
        let call = budget.call(Purpose::Probe)?;
        call.settle_at(judges.probe(&runner.sandbox, &runner.redactor)?)?;
    }
    Ok(())
}

/// Whether the shell's error names a file that a task provides. The probe's workspace has none of those.
fn names_a_tasks_file(runner: &Runner, complaint: &str) -> bool {
    let mut names = complaint.split([' ', ':']).map(|word| word.trim_start_matches("./"));
    names.any(|name| runner.study.tasks.iter().any(|task| task.environment.get(name).is_some()))
}
