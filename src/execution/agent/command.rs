//! Any shell line as an agent.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::grants::Grants;
use super::shell_line::{self, Invoked};
use super::{Agent, Job, Session, ending};
use crate::base::files::Digest;
use crate::base::text;
use crate::error::{Error, Result};
use crate::execution::sandbox::{DEFAULT_WORKDIR, Process, Termination};
use crate::format::pricing::Tokens;
use crate::format::study::terms::AgentKind;
use crate::format::transcript::{Ending, Event, LoneCount, Outage, Summary};

/// `EX_TEMPFAIL`.
const INFRASTRUCTURE_FAILED: i32 = 75;
const MAX_OUTPUT_BYTES: usize = 8 << 20;
/// How much is logged of output that passed the limit.
const FLOOD_SAMPLE_BYTES: usize = 64 << 10;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const USAGE_KEYS: [&str; 5] = ["cost_usd", "input_tokens", "output_tokens", "turns", "activated"];
const SHELL_WORDS: &str = ". : ! [ { alias case cd command echo eval exec exit export false for if \
    kill printf pwd read set test trap true type ulimit umask unset until wait while";

pub struct Command {
    line: String,
    grants: Grants,
    scripts: Vec<Script>,
}

/// A file outside the workspace that the line runs.
struct Script {
    span: Range<usize>,
    word: String,
    path: PathBuf,
}

impl Command {
    pub fn new(line: &str, mut grants: Grants) -> Result<Self> {
        let invoked = shell_line::invoked(line);
        let scripts: Vec<Script> = invoked.iter().filter_map(|run| script(run, &grants)).collect();
        let first =
            invoked.first().filter(|first| first.span.start == 0 && is_missing(first, line));
        if let Some(Invoked { word, .. }) = first
            && scripts.first().is_none_or(|script| script.span.start != 0)
        {
            return Err(Error::new(format!("the agent's program `{word}` was not found"))
                .help("install it, or put its folder on PATH"));
        }
        grants.readable.extend(scripts.iter().map(|script| script.path.clone()));
        Ok(Self { line: line.to_owned(), grants, scripts })
    }

    /// Runs the line with each script's full path, unless the task has a file of that name.
    fn process(&self, job: &Job) -> Process {
        let (mut line, mut moved) = (self.line.clone(), Vec::new());
        for script in self.scripts.iter().rev() {
            if Path::new(&script.word).is_relative() && job.workspace.join(&script.word).exists() {
                continue;
            }
            let mut path = script.path.clone();
            // Containers often keep the collection just where the workspace appears.
            if job.sandbox.remaps()
                && let Ok(rest) = path.strip_prefix(job.workdir.unwrap_or(DEFAULT_WORKDIR))
            {
                path = Path::new("/agent").join(rest);
                moved.push((&script.path, path.clone()));
            }
            line.replace_range(script.span.clone(), &text::shell_word(&path.to_string_lossy()));
        }
        let process = Process::shell(&line, job.workspace);
        moved.into_iter().fold(process, |process, (host, at)| process.read_only(host, at))
    }
}

fn script(invoked: &Invoked, grants: &Grants) -> Option<Script> {
    let word = &invoked.word;
    let (head, tail) = word.split_at(word.find('/').unwrap_or(word.len()));
    let expanded = match head.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
        Some("HOME") => format!("~{tail}"),
        Some(name) => format!("{}{tail}", grants.variables.get(name)?),
        None => word.clone(),
    };
    let on_path = (!expanded.contains('/')).then(|| which::which(&expanded).ok()).flatten();
    let path = match on_path {
        // The sandbox shows the rest of PATH anyway.
        Some(program) => program.starts_with(&grants.collection_root).then_some(program)?,
        None if SHELL_WORDS.split(' ').any(|own| own == word) => return None,
        None => grants.path(&expanded),
    };
    let real = path.canonicalize().ok().filter(|real| real.is_file())?;
    let script = Script { span: invoked.span.clone(), word: word.clone(), path };
    (!grants.holds_evidence(&real) && !crate::base::signature::key_lies_in(&real)).then_some(script)
}

/// The line with an absolute path for each script that it names from the current folder.
pub fn with_absolute_scripts(line: &str) -> String {
    let mut absolute = line.to_owned();
    for Invoked { span, word } in shell_line::invoked(line).into_iter().rev() {
        let found = Path::new(&word).canonicalize().ok().filter(|path| path.is_file());
        if let Some(path) = found.filter(|_| Path::new(&word).is_relative()) {
            absolute.replace_range(span, &text::shell_word(&path.to_string_lossy()));
        }
    }
    absolute
}

/// Whether the line's first program is missing. Only a plain name or an absolute path can be
/// checked before there is a workspace.
fn is_missing(first: &Invoked, line: &str) -> bool {
    let word = first.word.as_str();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let defines_function = line[first.span.end..].trim_start().starts_with('(');
    let is_program =
        is_plain && !defines_function && !SHELL_WORDS.split(' ').any(|own| own == word);
    (is_program || word.starts_with('/') && !word.contains(['$', '*']))
        && which::which(word).is_err()
}

impl Agent for Command {
    fn run(&self, job: &Job) -> Result<Session> {
        let mut finished = (self.grants.apply(self.process(job), job))
            .env("SUGARPILL_MODEL", job.model)
            .env("SUGARPILL_SEED", job.seed.to_string())
            .stdin(job.prompt)
            .output_cap(MAX_OUTPUT_BYTES)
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
        Ok(Session { events: events.into_iter().flatten().collect(), summary })
    }

    /// A digest of the line's scripts. Compiled programs are left out, as they differ by machine.
    fn version(&self) -> Option<String> {
        let is_small =
            |path: &Path| path.metadata().is_ok_and(|file| file.len() <= MAX_SCRIPT_BYTES);
        let paths =
            self.scripts.iter().map(|script| script.path.as_path()).filter(|path| is_small(path));
        let texts: Vec<String> = paths
            .filter_map(|path| std::fs::read_to_string(path).ok())
            .map(|text| text.replace("\r\n", "\n"))
            .collect();
        (!texts.is_empty()).then(|| format!("script {}", Digest::of(texts.join("\0")).short()))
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
