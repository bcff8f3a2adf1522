//! From a program's output to a session, in the steps that all programs share.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::base::files;
use crate::format::pricing::Tokens;
use crate::format::transcript::{Ending, Event, Outage};
use crate::runner::agent::{Session, ending};
use crate::runner::sandbox::{Finished, Termination};

const MAX_LOG_BYTES: usize = 64 << 10;

/// What a program left behind after one turn.
pub struct Output<'a> {
    /// The JSON objects of its standard output.
    pub lines: Vec<Value>,
    /// Its standard error, and any other output.
    pub log: String,
    pub exit: Termination,
    pub home: &'a Path,
    /// The answer to the driver's query. `None` if that failed.
    pub queried: Option<Vec<Value>>,
}

impl<'a> Output<'a> {
    pub fn new(finished: &Finished, home: &'a Path) -> Self {
        let (mut lines, mut log) = (Vec::new(), String::new());
        for line in String::from_utf8_lossy(&finished.stdout).lines() {
            match serde_json::from_str(line) {
                Ok(line @ Value::Object(_)) => lines.push(line),
                _ => log.extend([line, "\n"]),
            }
        }
        log += &String::from_utf8_lossy(&finished.stderr);
        // Whole lines only, since the redactor would not recognise half a key.
        let excess = log.len().saturating_sub(MAX_LOG_BYTES);
        if excess > 0 {
            let line_end = log.bytes().skip(excess).position(|byte| byte == b'\n');
            log.drain(..line_end.map_or(log.len(), |at| excess + at + 1));
        }
        Self { lines, log, exit: finished.exit, home, queried: Some(Vec::new()) }
    }

    /// For a turn of a program that is still running, and whose lines were read as they came.
    pub fn of_live_program(home: &'a Path) -> Self {
        Self {
            lines: Vec::new(),
            log: String::new(),
            exit: Termination::Code(0),
            home,
            queried: None,
        }
    }
}

/// The JSON lines of each file that the program logged below a folder of its home.
pub fn logs(home: &Path, folder: &str) -> Vec<Vec<Value>> {
    // The walk starts at the home, so that it follows no link that the agent made.
    let folder = home.join(folder);
    let walk = walkdir::WalkDir::new(home).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|found| {
        folder.starts_with(found.path()) || found.path().starts_with(&folder)
    });
    let logs = walk.flatten().filter(|found| {
        found.file_type().is_file() && found.path().extension().is_some_and(|end| end == "jsonl")
    });
    logs.flat_map(|log| files::read(log.path())).map(|bytes| json_lines(&bytes)).collect()
}

pub fn json_lines(bytes: &[u8]) -> Vec<Value> {
    bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect()
}

/// What a driver has read from a program's output.
#[derive(Default)]
pub struct Reading {
    /// Has the events of the turns that have ended.
    pub session: Session,
    /// How the stream says that this turn ended, if it does.
    pub ending: Option<Ending>,
    /// The outage that the program was still waiting out when its stream broke off.
    pub retrying: Option<Ending>,
    /// The tokens of each request so far, subagents' too, by the program's id for it.
    pub requests: BTreeMap<String, Tokens>,
    /// This turn's events. A tool call is grouped with its result.
    steps: Vec<(Event, Option<Event>)>,
    /// Each tool call so far by its id, with its place in `steps` while it has no result.
    calls: BTreeMap<String, Option<usize>>,
}

impl Reading {
    pub fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.session.summary.reply = text.to_owned();
            self.add(Event::Message { text: text.to_owned() });
        }
    }

    /// Adds a piece to the message that the model is in the middle of, or starts one.
    pub fn say_more(&mut self, piece: &str) {
        let unfinished = self.steps.pop_if(|(last, _)| matches!(last, Event::Message { .. }));
        let start = unfinished.map(|_| std::mem::take(&mut self.session.summary.reply));
        self.say(&(start.unwrap_or_default() + piece));
    }

    pub fn call(&mut self, id: &str, tool: &str, input: &Value) {
        self.calls.insert(id.to_owned(), Some(self.steps.len()));
        self.add(Event::ToolCall { tool: tool.to_owned(), input: input.clone() });
    }

    /// Whether a call is recorded. A program's log repeats those of earlier turns.
    pub fn has_call(&self, id: &str) -> bool {
        self.calls.contains_key(id)
    }

    /// Records a tool's result beside its call, or alone if that is not known.
    pub fn answer(&mut self, id: &str, text: &str, failed: bool, exit_code: Option<i32>) {
        let result = Event::ToolResult { text: text.to_owned(), failed, exit_code };
        match self.calls.get_mut(id).and_then(Option::take) {
            Some(place) => self.steps[place].1 = Some(result),
            None => self.add(result),
        }
    }

    pub fn keep(&mut self, line: &Value) {
        self.add(Event::Raw { line: line.clone() });
    }

    fn add(&mut self, event: Event) {
        self.steps.push((event, None));
    }

    pub fn is_in_a_tool(&self) -> bool {
        self.calls.values().any(Option::is_some)
    }

    pub fn total_of_requests(&self) -> Option<Tokens> {
        Tokens::total(self.requests.values().copied())
    }

    /// Moves the turn's events into the session, and decides how it ended.
    pub fn end_turn(&mut self, output: Output) {
        let worked = self.steps.iter().any(|(event, _)| !matches!(event, Event::Raw { .. }));
        let said = ending::last_words(output.exit, &output.log);
        let summary = &mut self.session.summary;
        let is_first = summary.replies == 0;
        let exit = ending::exit_code(output.exit);
        summary.ending = match (self.ending.take(), exit, self.retrying.take()) {
            (Some(told), ..) => told,
            // Retries can outlast the time limit, which is not the agent's failure.
            (None, Err(Ending::TimedOut) | Ok(_), Some(outage @ Ending::Void { .. })) => outage,
            (None, Err(Ending::TimedOut), _) if output.lines.is_empty() && is_first => {
                ending::void(Outage::Network, "the time ran out before the program's first event")
            }
            (None, Err(stopped), _) => stopped,
            (None, Ok(_), _) if worked => ending::crashed(&said),
            (None, Ok(_), _) => ending::void(Outage::Setup, &said),
        };
        summary.requests = self.requests.values().copied().collect();
        summary.turns = summary.turns.max(Some(self.requests.len() as u64).filter(|n| *n > 0));
        self.calls.values_mut().for_each(|place| *place = None);
        let steps = self.steps.drain(..).flat_map(|(event, result)| [Some(event), result]);
        let log = (!output.log.trim().is_empty()).then_some(Event::Log { text: output.log });
        self.session.events.extend(steps.flatten().chain(log));
    }
}

/// A shell tool's exit code, where the program gives it as a number.
pub fn exit_code(code: &Value) -> Option<i32> {
    code.as_i64()?.try_into().ok()
}
