//! One short call before the first block, so that a wrong key or model costs no more than that.

use super::budget::Budget;
use super::pool::Halt;
use super::rig::Rig;
use crate::agent::{self, Session};
use crate::collection::{Collection, PILOTS};
use crate::error::{Error, Exit, Result};
use crate::log::{Logs, Outcome};
use crate::study::terms::AgentKind;
use crate::transcript::{Ending, Outage};
use crate::{files, interrupt, text};

const PROMPT: &str = "Reply with the single word: ready";

/// Probes each model that has not yet answered in this study, and the judges. Returns what that cost.
pub fn probe(
    collection: &Collection,
    rig: &Rig,
    logs: &Logs,
    budget: &Budget,
) -> Result<Option<f64>> {
    let (lock, kind) = (rig.lock, rig.lock.terms.agent.kind());
    let answered = |model: &str| {
        logs.runs
            .iter()
            .any(|run| run.block.model == model && !matches!(run.outcome, Outcome::Void { .. }))
    };
    let mut costs = Vec::new();
    for model in
        lock.terms.agent.models.iter().filter(|model| kind != AgentKind::Local && !answered(model))
    {
        let session = until_answered(&Halt::default(), false, || {
            let session = agent::ask(&*rig.agent, model, PROMPT, lock.terms.seed, &rig.sandbox)?;
            costs.extend(lock.cost_usd(kind, model, &session.summary));
            let name = format!(
                "{}-{}",
                text::slug(model),
                jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S")
            );
            let transcript = rig.transcript(name.clone(), PROMPT, session);
            collection.guard(PILOTS)?;
            let path =
                collection.path(lock.study.pilots_folder()).join(format!("probes/{name}.jsonl"));
            files::write_atomically(&path, transcript.to_jsonl())?;
            Ok(Session { events: transcript.events, summary: transcript.summary })
        })?;
        // A `command` agent may need a task's files, so only an outage tells against it.
        match session.summary.ending {
            Ending::Crashed { detail } if kind != AgentKind::Command => {
                return Err(stopped_by(Outage::Setup, &detail));
            }
            Ending::TimedOut if kind != AgentKind::Command => {
                return Err(stopped_by(Outage::Network, "no answer to a one-word question"));
            }
            _ => {}
        }
    }
    if let Some(judges) = rig.judges.as_ref().filter(|_| logs.runs.is_empty()) {
        costs.extend(judges.probe(&rig.sandbox, &rig.redactor)?);
    }
    let cost = costs.into_iter().reduce(|sum, usd| sum + usd);
    budget.spend(cost);
    Ok(cost)
}

/// Repeats a session that an outage made void, with backoff, for work that is not journalled.
pub fn until_answered(
    halt: &Halt,
    anything_worked: bool,
    mut try_once: impl FnMut() -> Result<Session>,
) -> Result<Session> {
    let mut failures = 0;
    loop {
        let session = try_once()?;
        let Ending::Void { cause, detail } = &session.summary.ending else { return Ok(session) };
        failures += 1;
        halt.sleep(
            cause.backoff(failures, anything_worked).ok_or_else(|| stopped_by(*cause, detail))?,
        )?;
    }
}

/// The error for an outage that waiting here will not mend.
pub fn stopped_by(outage: Outage, detail: &str) -> Error {
    let (fault, fix) = match outage {
        Outage::Interrupted => return interrupt::error(),
        Outage::SignIn => ("the agent could not sign in", "check its key or token"),
        Outage::UsageLimit => ("the account's usage limit is reached", "wait until it resets"),
        Outage::UnknownModel => (
            "the provider does not know the model",
            "check its name: a study with no run can be registered again",
        ),
        Outage::Setup => ("the agent could not start as registered", "see `sugarpill doctor`"),
        Outage::RateLimit => {
            ("the provider keeps limiting the rate", "wait a little, or use fewer `--jobs`")
        }
        Outage::Overload => ("the provider stays overloaded", "wait a little"),
        Outage::Network => ("the provider cannot be reached", "check the network and the endpoint"),
        Outage::Infrastructure => ("the agent's infrastructure keeps failing", "fix the cause"),
    };
    Error::new(format!("{fault}: {}", text::one_line(detail)))
        .help(format!("{fix}. Then repeat the command: finished runs are kept, and void ones count against no arm"))
        .exit(Exit::Incomplete)
}
