//! A folder of tasks, which may share one `tests/` and one setup.sh.

mod ignored;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{INSTRUCTION, TESTS, Task};
use crate::base::files::{Mode, Tree};
use crate::base::text;
use crate::error::{Error, Result, all_or_every_fault};

#[derive(Clone, Debug)]
pub struct Suite {
    /// Its folder as errors name it.
    pub folder: PathBuf,
    /// Whether it was read from that folder.
    pub on_disk: bool,
    pub files: Tree,
    /// In name order, and never empty.
    pub tasks: Vec<Task>,
    /// The names of the tasks that were not asked for, and not read.
    pub passed_over: Vec<String>,
    /// The files in its folder that are not part of it, because git ignores them.
    pub ignored: Vec<String>,
}

impl Suite {
    pub fn read(folder: &Path) -> Result<Self> {
        Self::read_only(folder, &[])
    }

    /// Reads the named tasks, or all if none is named. A fault in any other task goes unnoticed.
    pub fn read_only(folder: &Path, names: &[String]) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::new("is not a folder of tasks").at(folder).help(
                "check the path; a suite holds a folder for each task, with instruction.md and tests/test.sh",
            ));
        }
        let (files, ignored) = Self::files_in(folder)?;
        let suite = Self::only_from_tree(files, folder, names).map_err(|error| {
            let Some(first) = ignored.first() else { return error };
            let help = error.help.iter().map(|help| format!("{help}. ")).collect::<String>();
            error.help(format!(
"{help}What git ignores, such as {}, is not part of a suite: `git add --force` it, or \
                move the suite out of the collection to keep it private",
text::one_line(first)
))
        })?;
        Ok(Self { on_disk: true, ignored, ..suite })
    }

    /// Like [`Self::read_only`], for files in memory.
    pub fn only_from_tree(mut files: Tree, shown_as: &Path, names: &[String]) -> Result<Self> {
        let mut passed_over = Vec::new();
        if !names.is_empty() && files.get(INSTRUCTION).is_none() {
            let all = Vec::from_iter(task_names(&files, shown_as)?);
            if let Some(unknown) = names.iter().find(|name| !all.contains(&name.as_str())) {
                let error = Error::new(format!("has no task `{unknown}`")).at(shown_as);
                return Err(error.help(text::suggest(unknown, &all)));
            }
            passed_over =
                all.into_iter().map(String::from).filter(|name| !names.contains(name)).collect();
            files.retain(|path, _| {
                !passed_over.iter().any(|other| path.split('/').next() == Some(other))
            });
        }
        Ok(Self { passed_over, ..Self::from_tree(files, shown_as)? })
    }

    pub fn from_tree(files: Tree, shown_as: &Path) -> Result<Self> {
        let tasks = Self::tasks_in(&files, shown_as)?;
        if tasks.is_empty() {
            return Err(Error::new("holds no tasks").at(shown_as).help(
                "add a folder with instruction.md and tests/test.sh, or run `sugarpill tasks generate` \
                 or `sugarpill tasks import`",
            ));
        }
        refuse_duplicates(&tasks)?;
        Ok(Self {
            folder: shown_as.to_owned(),
            on_disk: false,
            files,
            tasks,
            passed_over: Vec::new(),
            ignored: Vec::new(),
        })
    }

    /// The tasks of a suite that is being filled, and may have none yet.
    pub fn tasks_so_far(folder: &Path) -> Result<Vec<Task>> {
        if folder.exists() { Self::tasks_in(&Tree::read(folder)?, folder) } else { Ok(Vec::new()) }
    }

    /// The tasks of a suite that may have none yet.
    pub fn tasks_in(files: &Tree, shown_as: &Path) -> Result<Vec<Task>> {
        if files.get(INSTRUCTION).is_some() {
            let error = Error::new("is one task, not a suite").at(shown_as);
            return Err(error.help("name the folder that holds it; `tasks check` takes `--task NAME` to check just one"));
        }
        let read =
            |name: &str| Task::from_files(name, &files.below(name), files, &shown_as.join(name));
        all_or_every_fault(task_names(files, shown_as)?.into_iter().map(read), "tasks")
    }
}

fn task_names<'a>(files: &'a Tree, folder: &Path) -> Result<BTreeSet<&'a str>> {
    let mut names = BTreeSet::new();
    for (path, entry) in files.iter().filter(|(path, _)| !path.starts_with(['.', '_'])) {
        match path.split_once('/') {
            Some((TESTS, _)) => {}
            Some((name, _)) if name.contains(char::is_control) => {
                let error = Error::new("a task's name holds a control character");
                return Err(error.at(folder.join(name)).help("rename it"));
            }
            Some((name, _)) => drop(names.insert(name)),
            None if entry.mode == Mode::Link => {
                let error =
                    Error::new("is a link, where a suite holds tasks").at(folder.join(path));
                return Err(error.help("replace the link with a folder of its own"));
            }
            None => {}
        }
    }
    Ok(names)
}

/// Refuses a copy of a task, which would count as a second, independent one.
fn refuse_duplicates(tasks: &[Task]) -> Result<()> {
    let (mut names, mut contents) = (HashMap::new(), HashMap::new());
    for task in tasks {
        let name = &task.name;
        if let Some(first) = names.insert(name.to_lowercase(), name) {
            let message = format!(
                "the tasks `{first}` and `{name}` would share a folder where letter case is ignored"
            );
            return Err(Error::new(message).at(&task.folder).help("rename one"));
        }

        if let Some(first) = contents.insert(task.content(), name) {
            return Err(Error::new(format!("the task `{name}` is a duplicate of `{first}`"))
                .at(&task.folder)
                .help("remove one; to run a task more often, raise `trials`"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::Entry;

    fn suite(files: &[(&str, &str)]) -> Result<Suite> {
        let files = files.iter().map(|(path, text)| (*path, Entry::file(text)));
        Suite::from_tree(files.collect(), Path::new("suite"))
    }

    #[test]
    fn a_tasks_own_files_overlay_the_suites() {
        let suite = suite(&[
            ("tests/test.sh", "shared"),
            ("tests/expected", "shared"),
            ("setup.sh", "shared"),
            ("a/instruction.md", "A"),
            ("a/tests/expected", "own"),
            ("_notes/todo.txt", ""),
        ]);
        let [task] = &suite.unwrap().tasks[..] else { panic!("one task") };
        assert_eq!(task.tests.get("test.sh"), Some(&Entry::file("shared")));
        assert_eq!(task.tests.get("expected"), Some(&Entry::file("own")));
        assert_eq!(task.setup, Some(Entry::file("shared")));
    }

    #[test]
    fn a_digest_covers_shared_files_but_not_other_tasks() {
        let digest = |grader, other| {
            let files =
                [("tests/test.sh", grader), ("a/instruction.md", "A"), ("b/instruction.md", other)];
            suite(&files).unwrap().tasks[0].digest()
        };
        assert_eq!(digest("true", "B"), digest("true", "C"));
        assert_ne!(digest("true", "B"), digest("false", "B"));
    }

    #[test]
    fn every_refused_task_is_named_and_none_stops_the_check_of_another() {
        let files = [
            ("tests/test.sh", "true"),
            ("fine/instruction.md", "A"),
            ("mute/notes.md", "B"),
            ("odd/instruction.md", "C"),
            ("odd/task.toml", "= 1"),
        ];
        let message = suite(&files).unwrap_err().message;
        assert!(message.contains("suite/mute") && message.contains("suite/odd"), "{message}");

        let files = files.iter().map(|(path, text)| (*path, Entry::file(text))).collect();
        let only = Suite::only_from_tree(files, Path::new("suite"), &["fine".into()]).unwrap();
        assert_eq!(only.tasks.len(), 1);
    }

    #[test]
    fn a_copy_with_other_spacing_is_a_duplicate() {
        let files = [
            ("tests/test.sh", "true"),
            ("a/instruction.md", "Do it\n"),
            ("b/instruction.md", "Do  it\r\n\r\n"),
        ];
        assert_eq!(suite(&files).unwrap_err().message, "the task `b` is a duplicate of `a`");
    }
}
