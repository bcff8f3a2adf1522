//! Any shell line as an agent.

use serde_json::Value;

use super::conversation::{Conversation, Turn};
use super::grants::Grants;
use super::scripts::{self, ScriptLine};
use super::{Agent, Job, Session, ending};
use crate::error::Result;
use crate::format::pricing::Tokens;
use crate::format::study::terms::AgentKind;
use crate::format::transcript::{Ending, Event, LoneCount, Outage, Summary};
use crate::runner::sandbox::{Process, Scratch, Termination};

/// `EX_TEMPFAIL`.
const INFRASTRUCTURE_FAILED: i32 = 75;
const MAX_OUTPUT_BYTES: usize = 8 << 20;
/// How much is logged of output that passed the limit.
const FLOOD_SAMPLE_BYTES: usize = 64 << 10;
const USAGE_KEYS: [&str; 5] = ["cost_usd", "input_tokens", "output_tokens", "turns", "activated"];

pub struct Command {
    line: ScriptLine,
    grants: Grants,
}

impl Command {
    pub fn new(line: &str, mut grants: Grants) -> Result<Self> {
        Ok(Self { line: ScriptLine::new(line, &mut grants)?, grants })
    }

    fn take_turn(&self, process: Process, job: &Job, turn: &Turn) -> Result<Session> {
        let mut finished = process
            .env("SUGARPILL_TURN", turn.number.to_string())
            .stdin(turn.prompt)
            .timeout(turn.timeout)
            .run(job.sandbox)?;
        if finished.exit == Termination::OutputLimit {
            finished.stdout.truncate(FLOOD_SAMPLE_BYTES);
            finished.stderr.truncate(FLOOD_SAMPLE_BYTES);
        }
        let stdout = String::from_utf8_lossy(&finished.stdout);
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let (reply, usage) = split_usage(&stdout);
        let said = ending::last_words(finished.exit, &stderr);
        // A control that cannot find the skill's script has failed. That is not an outage.
        let lacks_skill = said.contains(super::layout(AgentKind::Command).skills_folder);
        let ending = match ending::exit_code(finished.exit) {
            Ok(0) => Ending::Finished,
            Ok(INFRASTRUCTURE_FAILED) => ending::void(Outage::Infrastructure, &said),
            Ok(126 | 127) if stdout.is_empty() && !lacks_skill => {
                ending::void(Outage::Setup, &said)
            }
            Ok(_) => ending::crashed(&said),
            Err(stopped) => stopped,
        };
        let summary = Summary { ending, reply: reply.to_owned(), ..totals(usage.as_ref()) };
        let events = [
            (!reply.is_empty()).then(|| Event::Message { text: reply.to_owned() }),
            usage.map(|line| Event::Raw { line }),
            (!stderr.is_empty()).then(|| Event::Log { text: stderr.into_owned() }),
        ];
        Ok(Session {
            events: events.into_iter().flatten().collect(),
            summary,
            ..Session::default()
        })
    }
}

impl Agent for Command {
    fn run(&self, job: &Job) -> Result<Session> {
        let process = self.line.show(Process::shell(&self.line.text(job), job.workspace), job);
        let proxy = self.grants.proxy(job, None)?;
        let mut process = (self.grants.apply(process, job, &proxy))
            .env("SUGARPILL_MODEL", job.model)
            .env("SUGARPILL_SEED", job.seed.to_string())
            .output_cap(MAX_OUTPUT_BYTES);
        // It may keep its conversation there from one turn to the next.
        let home = job.replier.map(|_| Scratch::new()).transpose()?;
        if let Some(home) = &home {
            process = process.home(home.path(), job.sandbox);
        }
        let (mut conversation, mut session) = (Conversation::new(job, None), Session::default());
        while let Some(turn) = conversation.next(&mut session)? {
            let mut latest = self.take_turn(process.clone(), job, &turn)?;
            latest.summary.activated = latest.summary.activated.max(session.summary.activated);
            session = if turn.number == 1 { latest } else { latest.after(session) };
        }
        proxy.settle(&mut session.summary);
        Ok(session)
    }

    fn version(&self) -> Option<String> {
        scripts::digest([&self.line]).map(|digest| format!("script {digest}"))
    }

    fn secrets(&self) -> Vec<String> {
        self.grants.secrets()
    }
}

/// Splits off the last line if it reports usage. Any other JSON is part of the reply.
fn split_usage(stdout: &str) -> (&str, Option<Value>) {
    let start = stdout.trim_end().rfind('\n').map_or(0, |newline| newline + 1);
    let last = serde_json::from_str::<Value>(&stdout[start..]).ok();
    match last.filter(|last| USAGE_KEYS.iter().any(|key| last.get(key).is_some())) {
        Some(usage) => (&stdout[..start], Some(usage)),
        None => (stdout, None),
    }
}

fn totals(usage: Option<&Value>) -> Summary {
    let Some(usage) = usage else { return Summary::default() };
    let amount = |key: &str| usage[key].as_f64().filter(|amount| *amount >= 0.0);
    let count = |key: &str| amount(key).map(|count| count.round() as u64);
    let (tokens, lone_count) = match (count("input_tokens"), count("output_tokens")) {
        (Some(fresh_input), Some(output)) => {
            (Some(Tokens { fresh_input, output, ..Tokens::default() }), None)
        }
        (input, output) => {
            (None, input.map(LoneCount::InputTokens).or(output.map(LoneCount::OutputTokens)))
        }
    };
    Summary {
        tokens,
        lone_count,
        reported_cost_usd: amount("cost_usd"),
        turns: count("turns"),
        activated: usage["activated"].as_bool(),
        ..Summary::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_json_answer_is_not_taken_for_usage() {
        assert_eq!(split_usage("{\"answer\": 4}\n"), ("{\"answer\": 4}\n", None));
    }

    #[test]
    fn what_the_last_line_leaves_out_or_garbles_is_unknown() {
        let (reply, usage) = split_usage("Done.\r\n{\"output_tokens\": 7, \"cost_usd\": -1}\r\n\n");
        assert_eq!(reply, "Done.\r\n");
        let lone_count = Some(LoneCount::OutputTokens(7));
        assert_eq!(totals(usage.as_ref()), Summary { lone_count, ..Summary::default() });
    }
}
