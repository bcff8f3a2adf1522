//! A shell line of a study's, and the scripts outside the workspace that it runs.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Job;
use super::grants::Grants;
use crate::base::files::Digest;
use crate::base::{signature, text};
use crate::error::{Error, Result};
use crate::runner::sandbox::{DEFAULT_WORKDIR, Process};
use crate::runner::shell_line::{self, Invoked};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const SHELL_WORDS: &str = ". : ! [ { alias case cd command echo eval exec exit export false for if \
    kill printf pwd read set test trap true type ulimit umask unset until wait while";

pub struct ScriptLine {
    line: String,
    scripts: Vec<Script>,
}

/// A file outside the workspace that the line runs.
struct Script {
    span: Range<usize>,
    word: String,
    path: PathBuf,
}

impl ScriptLine {
    /// Finds the line's scripts and grants them. A missing program is an error.
    pub fn new(line: &str, grants: &mut Grants) -> Result<Self> {
        let invoked = shell_line::invoked(line);
        let scripts: Vec<Script> = invoked.iter().filter_map(|run| script(run, grants)).collect();
        let first =
            invoked.first().filter(|first| first.span.start == 0 && is_missing(first, line));
        if let Some(Invoked { word, .. }) = first
            && scripts.first().is_none_or(|script| script.span.start != 0)
        {
            return Err(Error::new(format!("the agent's program `{word}` was not found"))
                .help("install it, or put its folder on PATH"));
        }
        grants.readable.extend(scripts.iter().map(|script| script.path.clone()));
        Ok(Self { line: line.to_owned(), scripts })
    }

    /// The line with each script's full path, unless the task has a file of that name.
    pub fn text(&self, job: &Job) -> String {
        let mut line = self.line.clone();
        for script in self.scripts.iter().rev().filter(|script| !script.is_in_task(job)) {
            let path = script.moved(job).unwrap_or(script.path.clone());
            line.replace_range(script.span.clone(), &text::shell_word(&path.to_string_lossy()));
        }
        line
    }

    /// Lets a process read the scripts at the paths that [`ScriptLine::text`] gives them.
    pub fn show(&self, process: Process, job: &Job) -> Process {
        let moved = self.scripts.iter().filter_map(|script| Some((script, script.moved(job)?)));
        moved.fold(process, |process, (script, at)| process.read_only(&script.path, at))
    }
}

impl Script {
    fn is_in_task(&self, job: &Job) -> bool {
        Path::new(&self.word).is_relative() && job.workspace.join(&self.word).exists()
    }

    /// Another path for it, if the workspace would cover its own, as often happens in a container.
    fn moved(&self, job: &Job) -> Option<PathBuf> {
        let rest = self.path.strip_prefix(job.workdir.unwrap_or(DEFAULT_WORKDIR)).ok()?;
        job.sandbox.remaps().then(|| Path::new("/agent").join(rest))
    }
}

/// A digest of the lines' scripts. Compiled programs are left out, as they differ by machine.
pub fn digest<'a>(lines: impl IntoIterator<Item = &'a ScriptLine>) -> Option<String> {
    let paths = lines.into_iter().flat_map(|line| &line.scripts).map(|script| &script.path);
    let texts: Vec<String> = paths
        .filter(|path| path.metadata().is_ok_and(|file| file.len() <= MAX_SCRIPT_BYTES))
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .map(|text| text.replace("\r\n", "\n"))
        .collect();
    (!texts.is_empty()).then(|| Digest::of(texts.join("\0")).short())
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
    (!grants.holds_evidence(&real) && !signature::key_lies_in(&real)).then_some(script)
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
