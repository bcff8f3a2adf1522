//! Studies that are made once and copied into each test, and short ways to ask about them.
//!
//! In each, `main` has only the empty collection, and the branch `study` is checked out.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use assert_cmd::assert::Assert;
use serde_json::Value;

use crate::support::{Collection, FOLLOWS_THE_SKILL, IGNORES_THE_SKILL, SKILL};
pub use crate::support::{Says, Snapshot};

pub const STUDY: &str = "sign-off";
pub const CLAIM: &str = "preregistrations/sign-off.yaml";
pub const LOCK: &str = "preregistrations/sign-off.lock";
pub const LOGS: &str = "logs/sign-off";
/// A failed run of a control.
pub const RUN: &str = "logs/sign-off/task-1.t1.off";
pub const SHELVED: &str = "skills/sign-off/SKILL.md";

/// The usual study with `extra` in its claim, not yet registered.
pub fn drafted(agent: &str, extra: &str) -> Collection {
    let collection = Collection::with_study(STUDY, agent);
    collection.write_claim(STUDY, agent, extra);
    collection.git(["switch", "-qc", "study"]);
    collection
}

/// HEAD is the registration.
pub fn registered() -> Collection {
    static MADE: LazyLock<Snapshot> = LazyLock::new(|| {
        let collection = drafted(FOLLOWS_THE_SKILL, "");
        collection.sugarpill(["register", STUDY]).success();
        Snapshot::of(&collection)
    });
    MADE.restore()
}

/// HEAD adds the runs, and its parent is the registration.
pub fn admitted() -> Collection {
    static MADE: LazyLock<Snapshot> = LazyLock::new(|| {
        let collection = registered();
        collection.sugarpill(["run", STUDY]).success();
        collection.commit("Log the runs");
        Snapshot::of(&collection)
    });
    MADE.restore()
}

pub fn rejected() -> Collection {
    static MADE: LazyLock<Snapshot> = LazyLock::new(|| {
        let collection = drafted(IGNORES_THE_SKILL, "");
        collection.finish(STUDY);
        Snapshot::of(&collection)
    });
    MADE.restore()
}

impl Collection {
    /// Commits the tested skill into `skills/`.
    pub fn shelve(&self) -> &Self {
        self.write(SHELVED, SKILL);
        self.commit("Add the skill");
        self
    }

    pub fn amend(&self) {
        self.git(["add", "-A"]);
        self.git(["commit", "-q", "--amend", "--no-edit"]);
    }

    /// Commits a change to `main`, and comes back.
    pub fn on_main(&self, change: impl FnOnce(&Self)) {
        self.git(["switch", "-q", "main"]);
        change(self);
        self.commit("Change main");
        self.git(["switch", "-q", "-"]);
    }

    /// Merges the current branch into `main` with a merge commit, and starts the branch `next` there.
    pub fn merge(&self) {
        self.git(["switch", "-q", "main"]);
        self.git(["merge", "-q", "--no-ff", "--no-edit", "-"]);
        self.git(["switch", "-qC", "next"]);
    }

    /// Squashes the current branch into `main`, and stays there.
    pub fn squash(&self) {
        self.git(["switch", "-q", "main"]);
        self.git(["merge", "-q", "--squash", "-"]);
        self.commit("Squash");
    }

    pub fn copy(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        assert!(self.program("cp").args(["-R", from, to]).status().unwrap().success());
    }

    pub fn link(&self, link: &str, target: &str) {
        fs::create_dir_all(self.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(link)).unwrap();
    }

    pub fn journals(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = fs::read_dir(self.path(LOGS).join("journal"))
            .unwrap()
            .map(|file| file.unwrap().path())
            .collect();
        files.sort();
        files
    }

    pub fn verify(&self) -> Assert {
        self.sugarpill(["verify"])
    }

    pub fn gate(&self) -> Assert {
        self.sugarpill(["gate", "--base", "main"])
    }

    pub fn gate_with<const N: usize>(&self, flags: [&str; N]) -> Assert {
        self.sugarpill(["gate", "--base", "main"].into_iter().chain(flags))
    }

    /// The standing of the first study.
    pub fn standing(&self) -> Value {
        self.json(["verify"])["studies"][0]["standing"].clone()
    }
}
