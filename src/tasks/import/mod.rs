//! Tasks from the evals that a skill already has.

mod assertions;
mod checks;
mod eval_yaml;
mod placement;
mod plugin_eval;
mod plugin_graders;
mod skill_creator;

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Settings;
use crate::base::files::{Entry, Tree};
use crate::base::text::free_name;
use crate::base::text::keywords;
use crate::error::{Error, IoContext, Result, shown};
use crate::format::task::{INSTRUCTION, Task};

const EVALS: &str = "evals";
const EVALS_FILE: &str = "evals.json";
/// Why a grader of tool calls is left out.
const NAMES_A_TOOL: &str = "each agent has its own names for its tools. A test.sh can read $SUGARPILL_ACTIONS, \
    and the metric `activated` tells whether the skill was loaded";

/// One eval, whichever tool it was written for.
#[derive(Default)]
struct Case {
    name: String,
    prompt: String,
    /// The task's files, apart from its instruction and settings.
    files: Tree,
    settings: Settings,
    /// The lines of its test.sh that make the checks.
    checks: String,
    grader_names: Vec<String>,
    /// A note for each part of the eval that a task cannot express.
    dropped: Vec<String>,
    /// Why it cannot be a task at all.
    obstacle: Option<String>,
}

keywords! {
    pub enum ImportOutcome {
        Written = "written",
        Unchanged = "unchanged",
        Skipped = "skipped",
    }
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub suite: PathBuf,
    pub tasks: Vec<ImportedTask>,
}

#[derive(Debug, Serialize)]
pub struct ImportedTask {
    pub name: String,
    pub status: ImportOutcome,
    pub assertions: usize,
    /// Whether it has a test.sh.
    pub scripted: bool,
    /// The parts that were left out, or why the whole eval was skipped.
    pub notes: Vec<String>,
}

impl Imported {
    pub fn kept(&self) -> impl Iterator<Item = &ImportedTask> {
        self.tasks.iter().filter(|task| task.status != ImportOutcome::Skipped)
    }
}

/// The evals at a path, not yet written as tasks.
pub struct Evals {
    cases: Vec<Case>,
    /// The skill's or plugin's folder.
    owner: PathBuf,
}

impl Evals {
    /// Reads the evals of a skill or plugin, an `evals` folder, one case's folder, an evals.json or an eval.yaml.
    pub fn read(source: &Path) -> Result<Self> {
        let source = source.canonicalize().cannot("read", source)?;
        if source.extension().is_some_and(|ending| ending == "yaml" || ending == "yml")
            && !source.ends_with(plugin_eval::CASE)
        {
            return eval_yaml::read(&source);
        }
        let is_json = source.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        let start = if source.is_dir() { &source } else { source.parent().unwrap_or(&source) };
        let folder = Some(start.join(EVALS))
            .filter(|folder| !is_json && folder.is_dir())
            .unwrap_or_else(|| start.to_owned());
        let owner =
            if folder.ends_with(EVALS) { folder.parent().unwrap_or(&folder) } else { &folder }
                .to_owned();

        let file = if is_json { source.clone() } else { folder.join(EVALS_FILE) };
        let mut cases =
            if file.is_file() { skill_creator::read(&file, &owner)? } else { Vec::new() };
        if !is_json {
            cases.extend(plugin_eval::read(&folder)?);
        }
        if cases.is_empty() {
            let help = "name a skill with evals/evals.json or an eval.yaml, or a plugin whose evals/ \
                holds cases with a prompt.md or case.yaml";
            let none = || Error::new("holds no evals").at(&source).help(help);
            return eval_yaml::read(&eval_yaml::find(start).ok_or_else(none)?);
        }
        Ok(Self { cases, owner })
    }

    /// The skill's or plugin's own name.
    pub fn suite_name(&self) -> String {
        super::task_name(&self.owner.file_name().unwrap_or_default().to_string_lossy(), "imported")
    }

    /// Writes the evals as tasks. Without `replace`, writes nothing if any task exists with other files.
    pub fn write(self, suite: &Path, replace: bool) -> Result<Imported> {
        let (mut tasks, mut changed, mut made) =
            (Vec::<ImportedTask>::new(), Vec::new(), Vec::<Task>::new());
        for case in self.cases {
            let script = case.script();
            let Case { name, prompt, mut files, settings, dropped, obstacle, .. } = case;
            let name = free_name(&name, |name| tasks.iter().any(|task| task.name == name));
            let (folder, assertions) = (suite.join(&name), settings.metadata.assertions.len());
            let scripted = script.is_some();
            script.into_iter().for_each(|script| files.insert(checks::SCRIPT, script));
            files.insert(INSTRUCTION, Entry::file(format!("{}\n", prompt.trim())));
            settings.add_to(&mut files);
            let task = obstacle
                .or_else(|| {
                    (assertions == 0 && !scripted)
                        .then(|| "it has nothing that can be graded".into())
                })
                .map_or_else(
                    || {
                        Task::from_files(&name, &files, &Tree::default(), Path::new(&name))
                            .map_err(|error| error.to_string())
                    },
                    Err,
                )
                .and_then(|task| match made.iter().find(|other| other.is_copy_of(&task)) {
                    Some(other) => Err(format!("it is a duplicate of `{}`", other.name)),
                    None => Ok(task),
                });
            let old = folder.exists().then(|| Tree::read(&folder)).transpose()?;
            let status = match (&task, old) {
                (Err(_), _) => ImportOutcome::Skipped,
                (_, Some(old)) if old.digest() == files.digest() => ImportOutcome::Unchanged,
                (_, Some(_)) if !replace => {
                    return Err(Error::new("already exists, with other files")
                        .at(folder)
                        .help("give `--force` to replace it, or `--out` for another suite"));
                }
                _ => ImportOutcome::Written,
            };
            changed.extend((status == ImportOutcome::Written).then_some((folder, files)));
            let notes = task.as_ref().err().cloned().into_iter().chain(dropped).collect();
            made.extend(task.ok());
            tasks.push(ImportedTask { name, status, assertions, scripted, notes });
        }
        changed.iter().try_for_each(|(folder, files)| files.replace(folder))?;
        Ok(Imported { suite: shown(suite).to_owned(), tasks })
    }
}

/// Reads an eval's input file or folder into a tree, at `place`. Nothing outside `root` is read,
/// since the evals may be a stranger's and the suite is published.
fn input(root: &Path, path: &str, place: &str) -> Result<Tree, String> {
    let real = root.join(path).canonicalize().map_err(|_| format!("there is no `{path}`"))?;
    let inside = real.strip_prefix(root).ok().and_then(Path::to_str);
    if !inside.is_some_and(crate::base::files::stays_inside)
        || !crate::base::files::stays_inside(place)
    {
        return Err(format!("`{path}` leads outside the folder that the evals belong to"));
    }
    let mut files = Tree::default();
    if real.is_dir() {
        files.graft(place, &Tree::read(&real).map_err(|error| error.to_string())?);
    } else if real.is_file() {
        files.insert(
            place,
            Entry::file(crate::base::files::read(&real).map_err(|error| error.to_string())?),
        );
    } else {
        return Err(format!("`{path}` is not a file"));
    }
    Ok(files)
}
