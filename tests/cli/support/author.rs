//! Someone who has a skill and nothing else.

use assert_cmd::assert::Assert;
use serde_json::Value;

use super::{Collection, SKILL};

pub struct Author {
    /// Where they stand, which is no repository.
    pub folder: Collection,
    /// The shell line of their agent.
    pub agent: String,
}

impl Author {
    pub const SKILL: &str = "../home/.claude/skills/sign-off";
    const PERSONAL: &str = "../home/.local/share/sugarpill/collection";

    /// Their agent costs so many cents a call, and passes the first `easy` drafted tasks unaided.
    pub fn new(cents: u32, easy: u32) -> Self {
        let folder = Collection::bare_folder().with_quickest_sandbox();
        folder.remove("../home/.gitconfig");
        folder.write(format!("{}/SKILL.md", Self::SKILL), SKILL);
        folder.write("../agent.sh", include_str!("drafting-agent.sh"));
        let agent = format!("{} {cents} {easy}", folder.outside("agent.sh").display());
        Self { folder, agent }
    }

    /// Runs `try` or `test` on their skill, and types these answers.
    pub fn run(&self, command: &str, more: &[&str], answers: &str) -> Assert {
        let mut command = self.folder.command([command, Self::SKILL, "--run", &self.agent]);
        command.args(more);
        assert_cmd::Command::from_std(command).write_stdin(answers).assert()
    }

    /// A file of their personal collection.
    pub fn read(&self, path: &str) -> String {
        self.folder.read(format!("{}/{path}", Self::PERSONAL))
    }

    pub fn lock(&self, study: &str) -> Value {
        serde_json::from_str(&self.read(&format!("preregistrations/{study}.lock"))).unwrap()
    }

    /// The names in a folder of their personal collection.
    pub fn names_in(&self, path: &str) -> Vec<String> {
        let entries = self.folder.path(Self::PERSONAL).join(path).read_dir().into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// How many questions of drafting a study has paid for.
    pub fn drafting_calls(&self, study: &str) -> usize {
        let folder = format!("pilots/{study}/journal");
        let journals = self.names_in(&folder).into_iter();
        let texts = journals.map(|name| self.read(&format!("{folder}/{name}")));
        texts.map(|text| text.matches(r#""on":"draft""#).count()).sum()
    }
}
