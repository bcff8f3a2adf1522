//! A task and a suite of them, in Harbor's file names.

mod config;
mod container;
mod refuse;
pub mod script;
mod source;
mod suite;

pub use config::CONFIG;
pub use container::{Container, ContainerSettings, DOCKERFILE, Resources};
pub use refuse::container_file;
pub use source::{Source, remove_skills};
pub use suite::Suite;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::GlobMatcher;

use crate::base::files::{self, Digest, Entry, Tree};
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::network::{Network, NetworkMode};
use crate::format::study::Lock;
use crate::format::versions::{GraderInput, Version};
use config::Config;

pub const INSTRUCTION: &str = "instruction.md";
pub const REPLY: &str = "reply.md";
pub const ENVIRONMENT: &str = "environment";
pub const SETUP: &str = "setup.sh";
pub const TESTS: &str = "tests";
pub const GRADER: &str = "test.sh";
pub const SOLUTION: &str = "solution";
pub const SOLVER: &str = "solve.sh";

/// Where a Harbor grader leaves its reward.
pub const HARBOR_REWARDS: &str = "/logs/verifier";

const MAX_INSTRUCTION_BYTES: usize = 1 << 20;

keywords! {
    /// What a model is shown of a skill when it drafts tasks for it.
    pub enum DraftFrom {
        /// All of its text. The tasks then show whether an agent follows it.
        Skill = "skill",
        /// Its description alone. The tasks then grade the outcome that it promises.
        Description = "description",
    }
}

/// Who decides whether a run passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grader {
    /// test.sh, by its exit code and result file.
    Script,
    /// test.sh, by its reward alone.
    Harbor,
    /// There is no test.sh, only assertions.
    Judge,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub name: String,
    /// Its folder as errors name it.
    pub folder: PathBuf,
    /// The prompt, without canary comments.
    pub instruction: String,
    /// What the agent is told if it stops to ask, in place of the study's text.
    pub reply: Option<String>,
    /// The starting files that the task itself holds. With a Dockerfile they are the container's context instead.
    pub environment: Tree,
    /// A commit whose files lie under those of `environment`.
    pub source: Option<Source>,
    pub container: Option<Container>,
    pub resources: Resources,
    /// A setting for which it is refused when it is set up. It must still be read, since an older study may have it.
    pub unhonoured: Option<&'static str>,
    /// Its own setup.sh, or else the suite's.
    pub setup: Option<Entry>,
    /// The suite's `tests/`, overlaid with its own.
    pub tests: Tree,
    pub solution: Tree,
    pub grader: Grader,
    /// Statements for the judge to grade.
    pub assertions: Vec<String>,
    /// The files that a judge is shown, if the task names them. With none it is shown the reply alone.
    pub judged_files: Option<Vec<GlobMatcher>>,
    /// The model that drafted it, if one did.
    pub written_by: Option<String>,
    /// What that model was shown, if `tasks generate` asked it.
    pub drafted_from: Option<DraftFrom>,
    /// The drafted task whose place it took, because an agent passed that without the skill.
    pub replaces: Option<String>,
    /// When its problem arose, if it says: for a mined task, the date of its commit.
    pub written: Option<jiff::Timestamp>,
    /// Whether `tasks import` made it.
    pub is_imported: bool,
    /// Whether `tasks mine` made it.
    pub is_mined: bool,
    pub agent_timeout: Option<Duration>,
    pub grader_timeout: Duration,
    pub setup_timeout: Duration,
    /// Where the workspace should appear.
    pub workdir: Option<String>,
    /// What its agent may reach, besides what the claim opens.
    pub agent_network: Network,
    pub grader_has_network: bool,
    /// Whether its grader could fail good work for want of the network or a container's engine.
    pub grader_may_break: bool,
    pub grader_variables: BTreeMap<String, String>,
    /// Folders that are part of the work, though they look like build output.
    pub kept_folders: Vec<String>,
    /// Settings in task.toml that have no effect.
    pub unheeded: Vec<String>,
    pub grader_input: GraderInput,
    /// Its own files and those that it takes from its suite.
    files: Tree,
    digest: Digest,
}

impl Task {
    /// Reads a task from its `own` files. `shared` holds the suite's own files, of which `tests/` and setup.sh count.
    pub fn from_files(name: &str, own: &Tree, shared: &Tree, folder: &Path) -> Result<Self> {
        let mut all = Tree::default();
        all.graft(TESTS, &shared.below(TESTS));
        if let Some(setup) = shared.get(SETUP) {
            all.insert(SETUP, setup.clone());
        }
        for (path, entry) in own.iter() {
            all.insert(path, entry.clone());
        }
        let digest = all.digest();
        Self::read(name, all, digest, folder, Version::CURRENT)
    }

    /// The task as this lock reads and pins it.
    pub fn as_locked(&self, lock: &Lock) -> Result<Self> {
        let mut task =
            Self::read(&self.name, self.files.clone(), self.digest, &self.folder, lock.version)?;
        let locked = lock.suite.tasks.iter().find(|locked| locked.name == self.name);
        if let Some(source) = &mut task.source {
            source.pinned = locked.and_then(|locked| locked.source);
        }
        Ok(task)
    }

    fn read(
        name: &str,
        all: Tree,
        digest: Digest,
        folder: &Path,
        version: Version,
    ) -> Result<Self> {
        let mut environment = all.below(ENVIRONMENT);
        let dockerfile = named(&environment, DOCKERFILE).map(|(path, _)| path.to_owned());
        let (path, bytes) =
            named(&all, CONFIG).map_or((CONFIG, &[][..]), |(path, entry)| (path, &entry.bytes));
        let config = Config::parse(bytes, version, dockerfile.is_some())
            .map_err(|error| error.at(folder.join(path)))?;
        refuse::unsupported(name, &all, &config).map_err(|error| error.at(folder))?;
        refuse::links_between_parts(&all, folder)?;
        let instruction = instruction(name, &all, folder)?;
        let reply =
            named(&all, REPLY).filter(|_| version.tasks_have_sources).map(|(path, entry)| {
                files::decode(&entry.bytes).map_err(|error| error.at(folder.join(path)))
            });
        let tests = all.below(TESTS);
        let grader = grader(name, &tests, &config).map_err(|error| error.at(folder))?;
        // A Dockerfile comes before `docker_image`, since a ready image may have the skills baked in.
        let container = match (config.container, dockerfile.filter(|_| !config.plain_environment)) {
            (Some(settings), Some(path)) => {
                let mut context = std::mem::take(&mut environment);
                context
                    .remove(&path)
                    .into_iter()
                    .for_each(|entry| context.insert(DOCKERFILE, entry));
                Some(Container { context, settings })
            }
            (settings, _) => settings
                .zip(config.image)
                .map(|(settings, image)| Container::of_image(&image, settings)),
        };
        let grader_may_break =
            version.confirms_failures && (config.grader_has_network || container.is_some());
        let mut agent_network = config.agent_network;
        // Harbor's own tasks have the network unless they say otherwise.
        if container.is_some() && grader == Grader::Harbor && agent_network == Network::default() {
            agent_network.network_mode = Some(NetworkMode::Public);
        }
        Ok(Self {
            name: name.to_owned(),
            folder: folder.to_owned(),
            instruction,
            reply: reply.transpose()?,
            environment,
            source: config.source,
            container,
            resources: config.resources,
            unhonoured: config.unhonoured,
            setup: all.get(SETUP).cloned(),
            tests,
            solution: all.below(SOLUTION),
            grader,
            assertions: config.assertions,
            judged_files: config.judged_files.map(|files| files.matchers()),
            written_by: config.written_by,
            drafted_from: config.drafted_from,
            replaces: config.replaces,
            written: config.written,
            is_imported: config.is_imported,
            is_mined: config.is_mined,
            agent_timeout: config.agent_timeout,
            grader_timeout: config.grader_timeout.unwrap_or(Duration::from_secs(600)),
            setup_timeout: config.setup_timeout.unwrap_or(Duration::from_secs(600)),
            workdir: config.workdir,
            agent_network,
            grader_has_network: config.grader_has_network,
            grader_may_break,
            grader_variables: config.grader_variables,
            kept_folders: config.kept_folders,
            unheeded: config.unheeded,
            grader_input: version.grader_input,
            files: all,
            digest,
        })
    }

    /// Covers every file of the task and what it takes from its suite, but not its name.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn has_reference(&self) -> bool {
        self.solution.get(SOLVER).is_some()
    }

    /// Whether its grader looks at the agent's final message.
    pub fn reads_reply(&self) -> bool {
        let mut texts = self.tests.iter().filter_map(|(_, entry)| entry.text());
        texts.any(|text| text.contains("SUGARPILL_REPLY"))
    }

    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.content() == other.content()
    }

    fn content(&self) -> (Digest, Digest, &[String]) {
        (self.problem_digest(), self.tests.with_unix_line_ends().digest(), &self.assertions)
    }

    /// Equal for tasks that an agent cannot tell apart, whatever their names, spacing and line ends.
    pub fn problem_digest(&self) -> Digest {
        let mut problem = Tree::default();
        let words: Vec<&str> = self.instruction.split_whitespace().collect();
        problem.insert(INSTRUCTION, Entry::file(words.join(" ")));
        problem.graft(ENVIRONMENT, &self.files.below(ENVIRONMENT));
        if let Some(source) = &self.source {
            problem.insert(CONFIG, Entry::file(&source.commit));
        }
        if let Some(setup) = &self.setup {
            problem.insert(SETUP, setup.clone());
        }
        problem.with_unix_line_ends().digest()
    }
}

/// The file of this name, in whichever letter case it was saved.
fn named<'a>(files: &'a Tree, name: &'a str) -> Option<(&'a str, &'a Entry)> {
    let exact = files.get(name).map(|entry| (name, entry));
    exact.or_else(|| files.iter().find(|(path, _)| path.eq_ignore_ascii_case(name)))
}

fn instruction(name: &str, files: &Tree, folder: &Path) -> Result<String> {
    let Some((path, entry)) = named(files, INSTRUCTION) else {
        let holds_tasks = files.iter().any(|(path, _)| path.ends_with("/instruction.md"));
        let help = if holds_tasks {
            "it holds tasks of its own: name it as the suite, or move them up"
        } else {
            "write the prompt there, or start the folder's name with `_` if it is not a task"
        };
        let message = format!("the task `{name}` has no {INSTRUCTION}");
        return Err(Error::new(message).at(folder).help(help));
    };
    let path = folder.join(path);
    if entry.bytes.len() > MAX_INSTRUCTION_BYTES {
        let error = Error::new("is larger than the limit of 1 MiB").at(path);
        return Err(error.help("move the data into environment/"));
    }
    let text = files::decode(&entry.bytes).map_err(|error| error.at(&path))?;
    let text = without_canaries(&text);
    if text.trim().is_empty() {
        return Err(Error::new("is empty").at(path).help("write the prompt"));
    }
    Ok(text.to_owned())
}

/// Drops the leading comments by which benchmarks mark their files in training data.
fn without_canaries(mut text: &str) -> &str {
    loop {
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let line = line.trim().to_lowercase();
        let is_comment = line.starts_with("<!--") && line.ends_with("-->");
        // A heading may be about canaries too, so a `#` line needs the marker's usual words.
        let is_marker =
            line.starts_with('#') && (line.contains("guid") || line.contains("-canary"));
        if !(line.contains("canary") && (is_comment || is_marker)) {
            return text;
        }
        text = rest.trim_start_matches('\n');
    }
}

fn grader(name: &str, tests: &Tree, config: &Config) -> Result<Grader> {
    let mentions_rewards =
        |entry: &Entry| entry.text().is_some_and(|text| text.contains(HARBOR_REWARDS));
    match tests.get(GRADER) {
        Some(script) if script.bytes.trim_ascii().is_empty() => {
            Err(Error::new(format!("the task `{name}` has an empty {TESTS}/{GRADER}"))
                .help("write a grader that exits 0 only for good work"))
        }
        Some(_) if tests.iter().any(|(_, entry)| mentions_rewards(entry)) => Ok(Grader::Harbor),
        Some(_) => Ok(Grader::Script),
        None if tests.is_empty() && !config.assertions.is_empty() => Ok(Grader::Judge),
        None => Err(Error::new(format!("the task `{name}` has no {TESTS}/{GRADER}")).help(if tests.is_empty() {
            "add one to the task or its suite, or list `assertions` for a judge under [metadata] in task.toml"
        } else {
            "add one that runs the other files in tests/, which it finds in $SUGARPILL_TESTS"
        })),
    }
}

#[cfg(test)]
impl Task {
    /// A task with a plain instruction and grader, unless `files` has its own.
    pub fn example(files: &[(&str, &str)]) -> Self {
        let usual =
            [(INSTRUCTION, "Write answer.txt.\n"), ("tests/test.sh", "test -f answer.txt\n")];
        let files =
            usual.iter().chain(files).map(|(path, text)| (*path, Entry::file(text))).collect();
        Self::from_files("example", &files, &Tree::default(), Path::new("example")).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_canary_comments_are_not_part_of_the_prompt() {
        let text =
            "<!-- harbor-canary GUID 26b5 -->\n# terminal-bench-canary GUID 26b5\n\nFix it.\n";
        assert_eq!(without_canaries(text), "Fix it.\n");
    }

    #[test]
    fn a_heading_about_canaries_stays() {
        let text = "# Plan a canary release\n\nWrite the plan.\n";
        assert_eq!(without_canaries(text), text);
    }

    #[test]
    fn a_grader_is_harbors_if_any_of_its_files_names_the_reward_folder() {
        let task = Task::example(&[("tests/check.py", "open('/logs/verifier/reward.txt', 'w')")]);
        assert_eq!(task.grader, Grader::Harbor);
        assert_eq!(Task::example(&[]).grader, Grader::Script);
    }
}
