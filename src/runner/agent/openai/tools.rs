//! What the model is told and can do. Every tool runs in the sandbox, so no link leads out of it.

use std::fmt::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::base::files;
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::skill::Skill;
use crate::format::study::terms::AgentKind;
use crate::format::transcript::Ending;
use crate::runner::agent::grants::Grants;
use crate::runner::agent::{Job, Layout, ending, layout};
use crate::runner::proxy::Proxy;
use crate::runner::sandbox::{Process, Scratch, Termination};

const ROLE: &str = "You are a coding agent in a project's folder. Use the tools to do what the user \
    asks, with paths relative to that folder.";
const ALONE: &str = " Nobody can answer questions.";
const CLOSING: &str = " When you are done, reply without calling a tool.";

/// Each tool's name, purpose and string arguments.
const TOOLS: [(&str, &str, &[&str]); 4] = [
    ("read", "Read a text file.", &["path"]),
    ("write", "Create or replace a text file.", &["path", "content"]),
    ("shell", "Run a shell command. Nothing that it starts outlives it.", &["command"]),
    ("skill", "Load the instructions of an available skill.", &["name"]),
];
const WRITE: &str = r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1" && echo Written."#;
const SHELL: &str = r#"exec "$(command -v bash || echo sh)" -c "$1" 2>&1"#;
const MAX_RESULT_BYTES: usize = 32 << 10;
/// Linux limits one argument to 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 100_000;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(300);

/// A tool's answer, or how it ended the run.
pub type Outcome = Result<Answer, Ending>;

pub struct Answer {
    pub text: String,
    pub failed: bool,
    pub exit_code: Option<i32>,
}

impl Answer {
    fn refusal(text: String) -> Self {
        Self { text, failed: true, exit_code: None }
    }
}

pub fn definitions() -> Value {
    let define = |(name, description, arguments): (&str, &str, &[&str])| {
        let strings: Value =
            arguments.iter().map(|name| (*name, json!({"type": "string"}))).collect();
        let parameters = json!({"type": "object", "properties": strings, "required": arguments});
        let function = json!({"name": name, "description": description, "parameters": parameters});
        json!({"type": "function", "function": function})
    };
    TOOLS.into_iter().map(define).collect()
}

pub struct Tools<'a> {
    job: &'a Job<'a>,
    grants: &'a Grants,
    proxy: &'a Proxy,
    layout: Layout,
    /// Each skill with its folder's name, read before the model can change it.
    skills: Vec<(String, Skill)>,
    home: Scratch,
    temporary: Scratch,
}

impl<'a> Tools<'a> {
    pub fn new(job: &'a Job, grants: &'a Grants, proxy: &'a Proxy) -> Result<Self> {
        let layout = layout(AgentKind::Openai);
        let folder = job.workspace.join(layout.skills_folder);
        let mut names = job.installed_skills.to_vec();
        names.sort();
        let skills =
            names.into_iter().map(|name| Ok((name.clone(), Skill::read(&folder.join(name))?)));
        let skills = skills.collect::<Result<_>>()?;
        let (home, temporary) = (Scratch::new()?, Scratch::new()?);
        Ok(Self { job, grants, proxy, layout, skills, home, temporary })
    }

    pub fn system_prompt(&self) -> String {
        let mut prompt =
            [ROLE, if self.job.replier.is_some() { "" } else { ALONE }, CLOSING].concat();
        if !self.skills.is_empty() {
            prompt +=
                "\n\nWhen one of these skills fits the work, load it first with the `skill` tool:";
        }
        for (name, skill) in &self.skills {
            let _ = write!(prompt, "\n- {name}: {}", skill.description().unwrap_or_default());
        }
        // A task's setup could have made it a link to a file of the user's.
        let rules = self.job.workspace.join(self.layout.rules_file).canonicalize().ok();
        let workspace = self.job.workspace.canonicalize().ok();
        let rules = rules
            .filter(|rules| rules.is_file() && workspace.is_some_and(|w| rules.starts_with(w)));
        if let Some(rules) = rules.and_then(|rules| files::read(&rules).ok()) {
            let rules = String::from_utf8_lossy(&rules);
            let _ = write!(prompt, "\n\nFollow the project's rules:\n\n{}", rules.trim());
        }
        prompt
    }

    pub fn call(&self, tool: &str, input: &Value, deadline: Instant) -> Result<Outcome> {
        let refuse = |text: String| Ok(Ok(Answer::refusal(text)));
        let Some((_, _, arguments)) = TOOLS.iter().find(|(name, ..)| *name == tool) else {
            return refuse(format!("There is no tool `{tool}`."));
        };
        if let Some(missing) = arguments.iter().find(|name| !input[**name].is_string()) {
            return refuse(format!(
                "The arguments must be a JSON object with the string `{missing}`."
            ));
        }
        let subject = input[arguments[0]].text("");
        if subject.contains('\0') || subject.len() > MAX_ARGUMENT_BYTES {
            return refuse(format!("The `{}` is too long, or holds a NUL.", arguments[0]));
        }
        match tool {
            "skill" => Ok(Ok(self.load(subject))),
            "read" => self.run(r#"cat -- "$1""#, subject, "", deadline),
            "write" => self.run(WRITE, subject, input.text("/content"), deadline),
            _ => self.run(SHELL, subject, "", deadline),
        }
    }

    fn load(&self, wanted: &str) -> Answer {
        let Some((name, skill)) = self.skills.iter().find(|(name, _)| name == wanted) else {
            let names: Vec<String> =
                self.skills.iter().map(|(name, _)| format!("`{name}`")).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Answer::refusal(format!("There is no skill `{wanted}`. Available: {known}."));
        };
        let folder = self.layout.skills_folder;
        let text = format!("The skill's files are in {folder}/{name}.\n\n{}", skill.body());
        Answer { text, failed: false, exit_code: None }
    }

    fn run(&self, script: &str, argument: &str, stdin: &str, deadline: Instant) -> Result<Outcome> {
        let (job, left) = (self.job, deadline.saturating_duration_since(Instant::now()));
        let finished = (self.grants.apply(Process::shell(script, job.workspace), job, self.proxy))
            .args(["sh", argument])
            .home(self.home.path(), job.sandbox)
            .writable(self.temporary.path(), "/tmp")
            .env("TMPDIR", job.sandbox.inside(self.temporary.path(), "/tmp"))
            .stdin(stdin)
            .timeout(left.min(COMMAND_TIMEOUT))
            .output_kept(MAX_RESULT_BYTES)
            .run(job.sandbox)?;
        let only_this_command = finished.exit == Termination::TimedOut && left > COMMAND_TIMEOUT;
        if let (Err(ending), false) = (ending::exit_code(finished.exit), only_this_command) {
            return Ok(Err(ending));
        }
        let mut text =
            String::from_utf8_lossy(&[finished.stdout, finished.stderr].concat()).into_owned();
        if !finished.exit.success() || text.is_empty() {
            let _ = write!(text, "[The command {}.]", finished.exit);
        }
        let exit_code = ending::exit_code(finished.exit).ok().filter(|_| script == SHELL);
        Ok(Ok(Answer { text, failed: !finished.exit.success(), exit_code }))
    }
}
