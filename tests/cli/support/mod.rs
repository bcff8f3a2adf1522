//! A throwaway collection in a real git repository, driven through the real binary.

mod author;
mod says;
mod snapshot;

pub use author::Author;
pub use says::Says;
pub use snapshot::Snapshot;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;
use tempfile::TempDir;

/// A skill whose house rule, the word `OKAPI`, the scripted agents can look for.
pub const SKILL: &str = "---\nname: sign-off\ndescription: Use when writing an answer file.\n---\n\n\
# Signing off\n\nEvery answer ends with the house signature `OKAPI`, written in capitals on its own line.\n\
Readers rely on that signature to tell finished answers from drafts, so never leave it out.\n\
Keep the signature even when the answer is very short, and put nothing after it.\n";

/// Passes exactly when it was given the skill.
pub const FOLLOWS_THE_SKILL: &str =
    "if grep -qs OKAPI AGENTS.md; then echo OKAPI; else echo draft; fi > answer.txt";
/// Never passes.
pub const IGNORES_THE_SKILL: &str = "echo draft > answer.txt";
/// Passes whenever it was given any text.
pub const LIKES_ANY_TEXT: &str =
    "if [ -s AGENTS.md ]; then echo OKAPI; else echo draft; fi > answer.txt";

/// The sandboxes that start on this machine, best first.
pub static SANDBOXES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let checkup = Collection::bare_folder().json(["doctor"]);
    let sandboxes = checkup["sandboxes"].as_array().unwrap().iter();
    let usable = sandboxes.filter(|sandbox| sandbox["usable"] == true);
    let names: Vec<String> = usable.map(|found| found["name"].as_str().unwrap().into()).collect();
    assert!(!names.is_empty(), "no sandbox starts here");
    names
});

pub struct Collection {
    /// Holds the repository, a home folder, and whatever a test keeps outside both.
    scratch: TempDir,
    pub root: PathBuf,
    /// The sandbox that its commands are told to use, if not the default one.
    pub sandbox: Option<&'static str>,
}

impl Collection {
    /// An empty folder that is no repository yet.
    pub fn bare_folder() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("collection");
        fs::create_dir(&root).unwrap();
        let collection = Self { scratch, root, sandbox: None };
        fs::create_dir(collection.outside("home")).unwrap();
        let identity =
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(collection.outside("home/.gitconfig"), identity).unwrap();
        collection
    }

    /// Uses Landlock where it starts, which saves a third of the time of a scripted study.
    /// The tests in `agents` hold each sandbox to the same promises.
    pub fn with_quickest_sandbox(self) -> Self {
        Self { sandbox: SANDBOXES.last().map(String::as_str), ..self }
    }

    /// A repository with `sugarpill init` committed.
    pub fn new() -> Self {
        let collection = Self::bare_folder();
        collection.git(["init", "-q"]);
        collection.sugarpill(["init"]).success();
        collection.commit("Start the collection");
        collection
    }

    /// A study of [`SKILL`] (at `candidates/sign-off`) on 8 tasks (in `holdout/answers`), not yet registered.
    pub fn with_study(study: &str, agent: &str) -> Self {
        let collection = Self::new().with_quickest_sandbox();
        collection.write("candidates/sign-off/SKILL.md", SKILL);
        collection.write_suite("holdout/answers", 8);
        collection.write_claim(study, agent, "");
        collection
    }

    /// That study registered, run and committed. Each is made once, and copied for later tests.
    pub fn with_finished_study(study: &str, agent: &str) -> Self {
        static MADE: Mutex<BTreeMap<[String; 2], Arc<OnceLock<Snapshot>>>> =
            Mutex::new(BTreeMap::new());
        let made =
            MADE.lock().unwrap().entry([study, agent].map(String::from)).or_default().clone();
        let make = || {
            let collection = Self::with_study(study, agent);
            collection.finish(study);
            Snapshot::of(&collection)
        };
        made.get_or_init(make).restore()
    }

    pub fn finish(&self, study: &str) {
        self.sugarpill(["register", study]).success();
        self.sugarpill(["run", study]).success();
        self.commit(&format!("Log the runs of {study}"));
    }

    /// Tasks `task-1` and up, which pass if `answer.txt` holds `OKAPI`.
    pub fn write_suite(&self, suite: &str, tasks: usize) {
        self.write(format!("{suite}/tests/test.sh"), "#!/bin/sh\ngrep -qs OKAPI answer.txt\n");
        for number in 1..=tasks {
            let task = format!("{suite}/task-{number}");
            self.write(
                format!("{task}/instruction.md"),
                format!("Put your reply to question {number} in answer.txt.\n"),
            );
            self.write(format!("{task}/environment/question.txt"), format!("{number}\n"));
            self.write(format!("{task}/solution/solve.sh"), "#!/bin/sh\necho OKAPI > answer.txt\n");
        }
    }

    /// A claim of 15 points more passes in one trial. A top-level key in `extra` replaces the usual one.
    pub fn write_claim(&self, study: &str, agent: &str, extra: &str) {
        let agent =
            format!("agent: {{kind: command, run: {}, models: [scripted]}}", Value::from(agent));
        let usual = [
            "claim: With the skill, answers are signed more often.",
            "skill: candidates/sign-off",
            "delivery: rules",
            "mechanism: [okapi]",
            "tasks: holdout/answers",
            &agent,
            "primary: [{metric: pass, direction: increase, minimum_effect: 15 points}]",
            "trials: 1",
        ];
        let replaced =
            |line: &str| extra.lines().any(|own| own.split(':').next() == line.split(':').next());
        let lines: Vec<&str> =
            usual.into_iter().filter(|line| !replaced(line)).chain(extra.lines()).collect();
        self.write(format!("preregistrations/{study}.yaml"), lines.join("\n") + "\n");
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// A path beside the repository. `home` is the user's home.
    pub fn outside(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join(relative)
    }

    /// Writes a file, executable if it starts with `#!`.
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        let path = self.path(relative);
        fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
    }

    /// Replaces the first `old` in a file, which must hold it.
    pub fn edit(&self, relative: impl AsRef<Path>, old: &str, new: &str) {
        let text = self.read(&relative);
        assert!(text.contains(old), "no {old:?} in:\n{text}");
        self.write(relative, text.replacen(old, new, 1));
    }

    pub fn remove(&self, relative: impl AsRef<Path>) {
        let path = self.path(relative);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    /// Every `run.json` of a study, in the order of the folders' names.
    pub fn runs(&self, study: &str) -> Vec<Value> {
        let folders = fs::read_dir(self.path("logs").join(study)).into_iter().flatten();
        let mut records: Vec<PathBuf> = folders
            .map(|folder| folder.unwrap().path().join("run.json"))
            .filter(|record| record.exists())
            .collect();
        records.sort();
        records.iter().map(|record| serde_json::from_str(&self.read(record)).unwrap()).collect()
    }

    /// A program in the repository, with nothing of the developer's environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.outside("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// The binary, for a test that sets variables, changes folder or kills it.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_sugarpill"));
        command.args(args).envs(self.sandbox.map(|name| ("SUGARPILL_SANDBOX", name)));
        command
    }

    pub fn sugarpill(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Assert {
        self.command(args).assert()
    }

    /// What a command prints with `--format json`, whatever its exit code.
    pub fn json(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Value {
        let output = self.command(args).args(["--format", "json"]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|cause| panic!("{cause}: {output:?}"))
    }

    /// Runs git, which must succeed, and returns what it printed.
    pub fn git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        let done = self.program("git").args(args).assert().success();
        String::from_utf8_lossy(&done.get_output().stdout).trim_end().to_owned()
    }

    pub fn commit(&self, message: &str) {
        self.git(["add", "-A"]);
        self.git(["commit", "-q", "--allow-empty", "-m", message]);
    }
}
