//! Runs a plugin's hooks once in the sandbox, to learn what text they put before the model.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::sandbox::{Finished, Process, Sandbox, Scratch, Termination};
use crate::base::files::{self, Tree};
use crate::base::{interrupt, text};
use crate::error::{Error, Result};
use crate::format::skill::plugin::{Hook, HookText, ROOT_VARIABLE};
use crate::format::study::terms::AgentKind;

/// The longest that a hook may take here. It would take as long in every run.
const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_QUOTED_BYTES: usize = 300;
/// The exit code with which a hook blocks what the agent is about to do.
const BLOCKS: i32 = 2;
/// The shell's exit codes for a program that cannot be started, and for one that is not there.
const NOT_STARTED: [i32; 2] = [126, 127];

/// The text of each hook, in order.
///
/// They share one home, and those of a session's start go first, since hooks leave notes for each other.
pub fn texts(
    plugin: &Tree,
    hooks: &[Hook],
    agent: AgentKind,
    sandbox: &Sandbox,
) -> Result<Vec<HookText>> {
    let (home, project) = (Scratch::new()?, Scratch::new()?);
    plugin.write(&home.path().join("plugin"))?;
    for folder in [".claude", ".codex", "data"] {
        files::create_folder(&home.path().join(folder))?;
    }
    files::write_atomically(&home.path().join("transcript.jsonl"), "")?;
    let trial = Trial { home: home.path(), project: project.path(), agent, sandbox };
    let mut order: Vec<usize> = (0..hooks.len()).collect();
    order.sort_by_key(|index| {
        (hooks[*index].event != "SessionStart", !hooks[*index].opens_a_turn())
    });
    let mut texts = vec![HookText::default(); hooks.len()];
    for index in order {
        texts[index] = trial.text_of(&hooks[index])?;
    }
    Ok(texts)
}

struct Trial<'a> {
    home: &'a Path,
    project: &'a Path,
    agent: AgentKind,
    sandbox: &'a Sandbox,
}

impl Trial<'_> {
    fn text_of(&self, hook: &Hook) -> Result<HookText> {
        let silent = HookText::of(&hook.event, "");
        let Some(command) = hook.command.as_deref().filter(|_| !hook.is_in_background()) else {
            return Ok(silent);
        };
        let own_limit = hook.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let limit = own_limit.map_or(TIMEOUT, |own| own.min(TIMEOUT));
        let finished = self.run(hook, command, limit)?;
        let (fault, fix) = match finished.exit {
            Termination::Code(0) => {
                let stdout = String::from_utf8_lossy(&finished.stdout);
                match HookText::why_dropped(&hook.event, &stdout, self.agent) {
                    None => return Ok(HookText::of(&hook.event, &stdout)),
                    Some(_) if !hook.opens_a_turn() => return Ok(silent),
                    Some(what) => (
                        format!("prints {what}, which `{}` throws away", self.agent),
                        "print plain text, or build the JSON with a tool such as `jq`",
                    ),
                }
            }
            Termination::Interrupted => return Err(interrupt::error()),
            Termination::TimedOut => (
                format!("did not end within {} s", limit.as_secs_f64()),
                "make it end by itself, also without a network, or mark it `\"async\": true`",
            ),
            Termination::Code(code) if NOT_STARTED.contains(&code) => (
                "could not be started".to_owned(),
                "check that its script is executable, and that the programs which it needs are installed",
            ),
            Termination::Code(BLOCKS) if hook.event == "UserPromptSubmit" => {
                ("would block the task's prompt".to_owned(), "make it exit with 0")
            }
            // Its input here is made up, so a hook that judges the agent's work may rightly object.
            Termination::Code(_) if !hook.opens_a_turn() => return Ok(silent),
            exit => (exit.to_string(), "fix it, since an agent would go on without its text"),
        };
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let said = stderr.lines().rfind(|line| !line.trim().is_empty());
        let said = said.map(|line| &line[..line.floor_char_boundary(MAX_QUOTED_BYTES)]);
        let said = said.map(|line| format!(": {}", text::one_line(line))).unwrap_or_default();
        let command = text::one_line(command);
        Err(Error::new(format!("the {} hook `{command}` {fault}{said}", hook.event))
            .at(&hook.file)
            .help(fix))
    }

    fn run(&self, hook: &Hook, command: &str, limit: Duration) -> Result<Finished> {
        let home = self.sandbox.home_inside(self.home);
        let project = self.sandbox.inside(self.project, super::sandbox::DEFAULT_WORKDIR);
        let mut paths =
            vec![(ROOT_VARIABLE, home.join("plugin")), ("CLAUDE_PLUGIN_DATA", home.join("data"))];
        let settings = if self.agent == AgentKind::Codex {
            paths
                .extend([("PLUGIN_ROOT", home.join("plugin")), ("PLUGIN_DATA", home.join("data"))]);
            vec![("CODEX_HOME", home.join(".codex"))]
        } else {
            paths.push(("CLAUDE_PROJECT_DIR", project.clone()));
            vec![
                ("CLAUDE_CONFIG_DIR", home.join(".claude")),
                ("CLAUDE_ENV_FILE", home.join("environment")),
            ]
        };
        // The agent itself puts these in, so they work inside single quotes and in `args` too.
        let filled = |word: &str| {
            paths.iter().fold(word.to_owned(), |word, (name, path)| {
                word.replace(&format!("${{{name}}}"), &path.to_string_lossy())
            })
        };
        let process = match &hook.args {
            Some(args) => {
                Process::new(filled(command), self.project).args(args.iter().map(|arg| filled(arg)))
            }
            None => Process::shell(&filled(command), self.project),
        };
        process
            .home(self.home, self.sandbox)
            .envs(paths.iter().cloned().chain(settings))
            .stdin(self.input(hook, &home, &project).to_string())
            .timeout(limit)
            .output_cap(MAX_OUTPUT_BYTES)
            .run(self.sandbox)
    }

    /// The fields of every common event at once, for an agent that has just listed its folder.
    fn input(&self, hook: &Hook, home: &Path, project: &Path) -> Value {
        let named = hook.matcher.as_deref().and_then(|matcher| matcher.split('|').next());
        let named =
            named.filter(|name| !name.is_empty() && name.chars().all(char::is_alphanumeric));
        json!({
            "session_id": "00000000-0000-4000-8000-000000000000",
            "transcript_path": home.join("transcript.jsonl"),
            "cwd": project,
            "permission_mode": "bypassPermissions",
            "hook_event_name": hook.event,
            "source": "startup",
            "prompt": "Look at this project.",
            "tool_name": named.unwrap_or("Bash"),
            "tool_input": {"command": "ls", "file_path": project.join("notes.txt"), "content": ""},
            "tool_response": {},
            "stop_hook_active": false,
        })
    }
}
