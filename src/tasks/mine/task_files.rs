//! The files of a mined task, and those that all tasks of its suite share.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::fix::Fix;
use super::history::History;
use super::paths::Part;
use super::{Goal, MineRequest, grader};
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::git::Repo;
use crate::error::{Error, IoContext, Result};
use crate::format::task::{INSTRUCTION, SETUP, Suite};
use crate::tasks::{Settings, TaskOrigin};

pub const EXPECTED: &str = "tests/expected.txt";
pub const HIDDEN_TESTS: &str = "tests/tests.patch";
const FIX: [Part; 3] = [Part::Code, Part::Settings, Part::Runner];

/// The suite that is being written.
pub struct Destination<'a> {
    request: &'a MineRequest<'a>,
    pub folder: PathBuf,
    shared: Tree,
    /// The repository as each task names it. `None` is the suite's own.
    repository: Option<String>,
    clone: PathBuf,
}

pub fn script(text: impl AsRef<[u8]>) -> Entry {
    Entry { mode: Mode::Executable, ..Entry::file(text) }
}

impl<'a> Destination<'a> {
    pub fn open(request: &'a MineRequest<'a>, history: &History) -> Result<Self> {
        let mut shared = grader::files(request.test);
        if let Some(line) = request.setup {
            shared.insert(SETUP, script(format!("#!/bin/sh\nset -e\n{line}\n")));
        }

        files::create_folder(request.suite)?;
        let folder = request.suite.canonicalize().cannot("open", request.suite)?;
        let has_tasks = files::names_in(&folder)?
            .iter()
            .any(|name| folder.join(name).join(INSTRUCTION).exists());
        let differs = |name: &str| {
            files::read(&folder.join(name)).ok().as_deref()
                != shared.get(name).map(|entry| &*entry.bytes)
        };
        if has_tasks && ["tests/test.sh", SETUP].into_iter().any(differs) {
            return Err(Error::new(
                "holds tasks with another grader or set-up, which its tasks share",
            )
            .at(request.suite)
            .help("give another `--out`, or the same `--test` and `--setup` as before"));
        }
        let clone = history.folder.clone();
        let is_own =
            Repo::open(&folder).is_ok_and(|own| own.git.commondir() == history.git.commondir());
        let from_a_task = || format!("../{}", relative(&clone, &folder).display());
        let repository = history.url.clone().or_else(|| (!is_own).then(from_a_task));
        Ok(Self { request, folder, shared, repository, clone })
    }

    pub fn names_local_clone(&self) -> bool {
        self.repository.as_ref().is_some_and(|name| name.starts_with("../"))
    }

    /// The files of a task in which the agent makes the fix, so far without [`EXPECTED`].
    pub fn to_fix(fix: &Fix, instruction: &str) -> Tree {
        Tree::from_iter([
            (INSTRUCTION, Entry::file(instruction)),
            (HIDDEN_TESTS, Entry::file(fix.patch(&[Part::Test, Part::Runner]))),
            ("solution/change.patch", Entry::file(fix.patch(&FIX))),
            (
                "solution/solve.sh",
                script(
                    "#!/bin/sh\ngit apply --whitespace=nowarn \"$(dirname \"$0\")/change.patch\"\n",
                ),
            ),
        ])
    }

    /// Turns those files round, if the agent is to write the tests.
    pub fn for_goal(&self, mut files: Tree, fix: &Fix) -> Tree {
        if self.request.goal == Goal::Tests {
            let bug = fix.patch(&FIX);
            // setup.sh has no files of its own, and a patch may hold any bytes.
            let setup = format!(
                "#!/bin/sh\nset -e\n# The fix, which is tests/bug.patch too.\nbase64 -d \
                    <<'END' | git apply --whitespace=nowarn\n{}\nEND\n{}\n",
                BASE64_STANDARD.encode(&bug),
                self.request.setup.unwrap_or_default(),
            );
            files.insert(SETUP, script(setup));
            files.insert("tests/bug.patch", Entry::file(bug));
            files.remove(HIDDEN_TESTS);
            files.insert("solution/change.patch", Entry::file(fix.patch(&[Part::Test])));
        }
        files
    }

    /// Whether a task that was written asks for a fix, and for no test by name.
    pub fn names_no_test(&self, task: &str) -> Result<bool> {
        let expected = files::read_text(&self.folder.join(task).join(EXPECTED))?;
        Ok(self.goal() == Goal::Fix && !expected.contains("\npass "))
    }

    pub fn goal(&self) -> Goal {
        self.request.goal
    }

    /// These files as a suite of one task, which reads its start from the clone.
    pub fn alone(&self, name: &str, files: &Tree, fix: &Fix) -> Result<Suite> {
        let mut all = self.shared.clone();
        all.graft(
            name,
            &with_settings(files, fix, Some(self.clone.to_string_lossy().into_owned())),
        );
        Suite::from_tree(all, &self.folder)
    }

    /// These files as they are stored.
    pub fn finished(&self, files: &Tree, fix: &Fix) -> Tree {
        with_settings(files, fix, self.repository.clone())
    }

    pub fn write(&self, name: &str, files: &Tree) -> Result<()> {
        for (path, entry) in self.shared.iter() {
            files::write_atomically(&self.folder.join(path), &entry.bytes)?;
        }
        files.replace(&self.folder.join(name))?;
        Suite::keep_whole(&self.folder.join(name), files)
    }
}

fn with_settings(files: &Tree, fix: &Fix, repository: Option<String>) -> Tree {
    let mut settings = Settings {
        source: Some(TaskOrigin { repository, commit: fix.parent.to_string() }),
        ..Settings::default()
    };
    settings.metadata.written = Some(fix.date.to_string());
    settings.metadata.mined_from = Some(fix.id.to_string());
    let mut files = files.clone();
    settings.add_to(&mut files);
    files
}

/// The path that leads from the folder `from` to `path`.
fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.iter().zip(from).take_while(|(a, b)| a == b).count();
    from.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}
