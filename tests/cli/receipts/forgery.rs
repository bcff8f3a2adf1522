//! What a careful cheat does after an edit: makes every digest agree again, and the history too.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::fixture::{CLAIM, LOCK, LOGS, STUDY};
use crate::support::Collection;

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Collection {
    pub fn edit_json(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_str(&self.read(path)).unwrap();
        edit(&mut value);
        self.write(path, serde_json::to_string_pretty(&value).unwrap() + "\n");
    }

    /// Makes the lock pin the claim and the arms' folders as they now are.
    pub fn relock(&self) {
        self.edit_json(LOCK, |lock| {
            lock["preregistration"] = sha256(self.read(CLAIM)).into();
            for arm in lock["arms"].as_array_mut().unwrap() {
                let wordings = arm.get_mut("wordings").and_then(Value::as_array_mut);
                wordings.into_iter().flatten().for_each(|folder| self.pin(folder));
                arm.get_mut("folder").into_iter().for_each(|folder| self.pin(folder));
            }
        });
    }

    fn pin(&self, folder: &mut Value) {
        let path = folder["path"].as_str().unwrap();
        let digest = sha256(self.read(format!("{path}/SKILL.arm.md")));
        folder["digest"] = sha256(format!("{digest}  SKILL.md\n")).into();
        folder["files"]["SKILL.md"] = digest.into();
    }

    /// Makes the records agree with the lock and their files, and the journal with the records.
    pub fn reseal(&self) {
        let lock = sha256(self.read(LOCK));
        for id in self.runs(STUDY).iter().map(|run| run["id"].as_str().unwrap()) {
            self.edit_json(&format!("{LOGS}/{id}/run.json"), |run| {
                run["lock"] = lock.clone().into();
                for (name, digest) in run["files"].as_object_mut().unwrap() {
                    *digest = sha256(self.read(format!("{LOGS}/{id}/{name}"))).into();
                }
            });
        }
        for journal in self.journals() {
            let (mut previous, mut text) = (lock.clone(), String::new());
            for mut entry in
                self.read(&journal).lines().map(|line| serde_json::from_str::<Value>(line).unwrap())
            {
                if let Some(record) =
                    entry["run"].as_str().map(|id| self.path(format!("{LOGS}/{id}/run.json")))
                {
                    if !record.exists() {
                        continue;
                    } else if entry["event"] == "end" {
                        entry["record"] = sha256(self.read(record)).into();
                    }
                }
                entry["previous"] = previous.into();
                previous = sha256(entry.to_string());
                text += &format!("{entry}\n");
            }
            self.write(journal, text);
        }
    }

    /// Reseals, and rewrites the branch as a registration followed by its runs.
    pub fn forge(&self) -> &Self {
        self.reseal();
        self.git(["reset", "-q", &self.git(["merge-base", "HEAD", "main"])]);
        self.git(["add", "--", ".", &format!(":!{LOGS}")]);
        self.git(["commit", "-qm", "Register"]);
        self.commit("Log the runs");
        self
    }
}

/// Each test that forges owes its failure to its own edit, and not to these tools.
#[test]
fn a_forgery_that_changes_nothing_still_passes() {
    let collection = super::fixture::admitted();
    collection.edit(CLAIM, "trials: 1", "trials: 1 # another digest");
    collection.relock();
    collection.forge().shelve().gate().success();
}
