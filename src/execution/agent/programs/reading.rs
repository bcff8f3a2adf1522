//! From a program's output to a session, in the steps that all programs share.

use std::path::Path;

use serde_json::Value;

use crate::base::text;
use crate::execution::agent::{Session, ending};
use crate::execution::sandbox::{Finished, Termination};
use crate::format::transcript::{Ending, Event, Outage, Summary};

const MAX_LOG_BYTES: usize = 64 << 10;

/// What a program left behind.
pub struct Output<'a> {
    /// The JSON objects of its standard output.
    pub lines: Vec<Value>,
    /// Its standard error, and any other output.
    pub log: String,
    pub exit: Termination,
    pub skill_name: Option<&'a str>,
    pub home: &'a Path,
}

impl<'a> Output<'a> {
    pub fn new(finished: &Finished, skill_name: Option<&'a str>, home: &'a Path) -> Self {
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
        Self { lines, log, exit: finished.exit, skill_name, home }
    }

    /// Whether this is the name of the skill under test, whose folder may be spelt more plainly.
    pub fn is_skill(&self, name: &str) -> bool {
        let same_words =
            |own: &str| !text::slug(own).is_empty() && text::slug(own) == text::slug(name);
        self.skill_name.is_some_and(|own| own == name || same_words(own))
    }

    /// The JSON lines of each file that the program logged below a folder of its home.
    pub fn logged(home: &Path, folder: &str) -> Vec<Value> {
        let walk = walkdir::WalkDir::new(home.join(folder)).into_iter().flatten();
        let logs = walk.filter(|found| {
            found.file_type().is_file()
                && found.path().extension().is_some_and(|end| end == "jsonl")
        });
        let parse = |bytes: Vec<u8>| -> Vec<Value> {
            bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect()
        };
        logs.flat_map(|log| crate::base::files::read(log.path())).flat_map(parse).collect()
    }
}

/// What a driver has read from a program's output.
#[derive(Default)]
pub struct Reading {
    pub events: Vec<Event>,
    pub summary: Summary,
    /// How the stream says that the run ended, if it does.
    pub ending: Option<Ending>,
    /// The outage that the program was still waiting out when its stream broke off.
    pub retrying: Option<Ending>,
    pub loaded_skill: bool,
}

impl Reading {
    pub fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.summary.reply = text.to_owned();
            self.events.push(Event::Message { text: text.to_owned() });
        }
    }

    pub fn call(&mut self, tool: &str, input: &Value) {
        self.events.push(Event::ToolCall { tool: tool.to_owned(), input: input.clone() });
    }

    pub fn answer(&mut self, text: &str, failed: bool) {
        self.events.push(Event::ToolResult { text: text.to_owned(), failed });
    }

    pub fn keep(&mut self, line: &Value) {
        self.events.push(Event::Raw { line: line.clone() });
    }

    /// Notes a tool that succeeded. Any agent may read SKILL.md in place of loading the skill.
    pub fn used(&mut self, output: &Output, input: &Value) {
        let names_it = |name| input.to_string().contains(&format!("{name}/SKILL.md"));
        self.loaded_skill |= output.skill_name.is_some_and(names_it);
    }

    pub fn into_session(mut self, output: Output) -> Session {
        let worked = self.events.iter().any(|event| !matches!(event, Event::Raw { .. }));
        let said = ending::last_words(output.exit, &output.log);
        self.summary.ending = match (self.ending, ending::exit_code(output.exit), self.retrying) {
            (Some(told), ..) => told,
            // Retries can outlast the time limit, which is not the agent's failure.
            (None, Err(Ending::TimedOut) | Ok(_), Some(outage @ Ending::Void { .. })) => outage,
            (None, Err(Ending::TimedOut), _) if output.lines.is_empty() => {
                ending::void(Outage::Network, "the time ran out before the program's first event")
            }
            (None, Err(stopped), _) => stopped,
            (None, Ok(_), _) if worked => ending::crashed(&said),
            (None, Ok(_), _) => ending::void(Outage::Setup, &said),
        };
        self.summary.activated = output.skill_name.map(|_| self.loaded_skill);
        if !output.log.trim().is_empty() {
            self.events.push(Event::Log { text: output.log });
        }
        Session { events: self.events, summary: self.summary }
    }
}
