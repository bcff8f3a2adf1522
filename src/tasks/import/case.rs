//! One eval on its way to being a task, whichever tool it was written for.

use std::path::Path;

use super::loading;
use super::node::Node;
use super::origin::Origin;
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::text::{shell_word, shortened};
use crate::format::skill::evals::INPUT_FILES_LINE;
use crate::format::task::{ENVIRONMENT, INSTRUCTION, SETUP};
use crate::tasks::{AgentSettings, Settings};

/// Why a grader of tool calls is left out.
pub const NAMES_A_TOOL: &str =
    "each agent has its own names for its tools; a test.sh can read $SUGARPILL_ACTIONS";
/// Why a grader of whether the skill was loaded is left out.
pub const ASKS_IF_LOADED: &str =
    "only an arm with the skill could pass it; the metric `activated` tells whether it was loaded";
pub const IS_A_METRIC: &str = "a study measures cost, time, turns and tokens as metrics";
pub const IS_A_CONVERSATION: &str = "it is a conversation of several turns";

/// Why a key is not read, where there is more to say than that.
const REASONS: [(&[&str], &str); 4] = [
    (&["expect_tools", "reject_tools", "expected_tools", "tool_calls"], NAMES_A_TOOL),
    (&["max_turns", "max_tokens"], IS_A_METRIC),
    (
        &["should_trigger", "expect_activation", "expected_skill", "expect_skills"],
        "list such prompts under `triggers` in the claim",
    ),
    (
        &["weight", "max_score", "threshold", "scoring"],
        "a pass needs every check, and the metric `score` counts them alike",
    ),
];
const QUOTED_CHARACTERS: usize = 70;

/// The outcome of reading an eval, or a part of one. The error says why it cannot be a task.
pub type Reading = Result<(), String>;

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub prompt: String,
    /// The task's files, apart from its instruction, settings and scripts.
    pub files: Tree,
    pub(in crate::tasks) settings: Settings,
    /// The shell lines of its setup.sh.
    pub setup: Vec<String>,
    /// The lines of its test.sh that make the checks.
    pub checks: String,
    pub grader_names: Vec<String>,
    /// What its skill is called, by its folder and by the evals.
    pub skill_names: Vec<String>,
    /// A note for each part of the eval that a task cannot express.
    pub notes: Vec<String>,
    /// Why it cannot be a task at all.
    pub obstacle: Option<String>,
}

impl Case {
    pub fn assertions(&self) -> &[String] {
        &self.settings.metadata.assertions
    }

    pub fn is_graded(&self) -> bool {
        !self.assertions().is_empty() || !self.checks.is_empty()
    }

    pub fn set_prompt(&mut self, prompt: Node) -> Reading {
        self.prompt = prompt.text().ok_or("it has no prompt")?;
        Ok(())
    }

    pub fn set_timeout(&mut self, seconds: Option<f64>) {
        self.settings.agent = seconds.map(|timeout_sec| AgentSettings { timeout_sec });
    }

    /// Adds a statement for the judge.
    pub fn add_assertion(&mut self, text: &str) {
        self.add_statement("", text);
    }

    /// Has the judge compare the result with a reference answer, or a description of one.
    pub fn add_described_result(&mut self, text: &str) {
        self.add_statement("The result fits this description: ", text);
    }

    /// Leaves out each line of `text` that asks whether a skill was loaded.
    fn add_statement(&mut self, opening: &str, text: &str) {
        let (dropped, kept): (Vec<&str>, Vec<&str>) =
            text.lines().partition(|line| loading::is_about_loading(line, &self.skill_names));
        self.notes.extend(dropped.into_iter().map(|line| {
            let quoted = shortened(line.trim(), QUOTED_CHARACTERS);
            format!("\"{quoted}\" is left out: a blind judge cannot tell if a skill was loaded")
        }));
        let kept = kept.join("\n");
        let statement = format!("{opening}{}", kept.trim());
        if !kept.trim().is_empty() && !self.assertions().contains(&statement) {
            self.settings.metadata.assertions.push(statement);
        }
    }

    /// Gives the agent a file with this text.
    pub fn add_file(&mut self, place: &str, text: &str) -> Reading {
        let place = in_workspace(place)?;
        if place.is_empty() {
            return Err("an input file has no path".to_owned());
        }
        self.files.insert(format!("{ENVIRONMENT}/{place}"), Entry::file(text));
        Ok(())
    }

    /// Gives the agent a copy of a resolved file or folder.
    pub fn add_input(&mut self, origin: &Origin, real: &Path, place: &str) -> Reading {
        let (files, ignored) = origin.load(real, &in_workspace(place)?)?;
        self.files.graft(ENVIRONMENT, &files);
        let note = |name| format!("the input `{name}` is left out: git ignores it");
        self.notes.extend(ignored.iter().map(note));
        Ok(())
    }

    /// Tells the agent of the input files that its prompt does not name.
    pub fn mention(&mut self, places: &[String]) {
        let is_unnamed = |place: &&String| !super::placement::is_named(place, &self.prompt);
        let unnamed: Vec<&str> = places.iter().filter(is_unnamed).map(String::as_str).collect();
        if !unnamed.is_empty() {
            self.prompt =
                format!("{}{INPUT_FILES_LINE}{}", self.prompt.trim_end(), unnamed.join(", "));
        }
    }

    /// Ends the reading of an eval, and names the keys of `entry` that were not read.
    pub fn finish(mut self, reading: Reading, entry: Node) -> Self {
        self.obstacle = reading.err();
        if self.obstacle.is_none() {
            self.notes.extend(notes_on_unread(entry));
        }
        if self.obstacle.is_none() && loading::names_a_skill(&self.prompt, &self.skill_names) {
            self.notes.push("its prompt names the skill, which the arm `off` does not have".into());
        }
        entry.take();
        self
    }

    /// All of the task's files.
    pub fn into_files(self) -> Tree {
        let script = self.script();
        let Self { prompt, mut files, settings, setup, .. } = self;
        if let Some(script) = script {
            files.insert(super::checks::SCRIPT, executable(script));
        }
        if !setup.is_empty() {
            files.insert(SETUP, executable(format!("#!/bin/sh\nset -e\n{}\n", setup.join("\n"))));
        }
        files.insert(INSTRUCTION, Entry::file(format!("{}\n", prompt.trim())));
        settings.add_to(&mut files);
        files
    }

    /// Adds shell lines to setup.sh. Each starts in the workspace.
    pub fn add_setup(&mut self, commands: Node) {
        let lines = commands.texts().into_iter();
        self.setup.extend(lines.map(|line| format!("sh -c {}", shell_word(line.trim()))));
    }
}

pub fn notes_on_unread(node: Node) -> Vec<String> {
    let mut notes = Vec::new();
    let mut others = Vec::new();
    for path in node.unread() {
        let key = path.rsplit('.').next().unwrap_or(&path);
        match REASONS.iter().find(|(keys, _)| keys.contains(&key)) {
            Some((_, why)) => notes.push(format!("`{path}` is left out: {why}")),
            None => others.push(format!("`{path}`")),
        }
    }
    let verb = if others.len() == 1 { "is" } else { "are" };
    notes.extend((!others.is_empty()).then(|| format!("{} {verb} not read", others.join(", "))));
    notes
}

/// A path with `/` between its parts, and without a leading `./` or a trailing `/`.
pub fn tidy(path: &str) -> String {
    let path = path.trim().replace('\\', "/");
    let path = path.trim_start_matches("./").trim_end_matches('/');
    if path == "." { String::new() } else { path.to_owned() }
}

fn in_workspace(place: &str) -> Result<String, String> {
    let tidied = Some(tidy(place)).filter(|place| place.is_empty() || files::stays_inside(place));
    tidied.ok_or_else(|| format!("`{place}` leads outside the workspace"))
}

fn executable(script: String) -> Entry {
    Entry { mode: Mode::Executable, ..Entry::file(script) }
}
