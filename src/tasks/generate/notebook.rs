//! Keeps each answer on the disk before it is used, so that no question is paid for twice.

use std::path::PathBuf;

use crate::base::files::{self, Digest};
use crate::error::Result;

/// Puts one question to a model, and gives its reply.
pub type Ask<'a> = &'a dyn Fn(&str) -> Result<String>;

pub struct Notebook<'a> {
    /// A folder that is never committed, and holds the answers of one model.
    pub folder: PathBuf,
    pub ask: Ask<'a>,
}

impl Notebook<'_> {
    /// The answer to a prompt.
    pub fn answer(&self, prompt: &str) -> Result<String> {
        self.answer_named(&Digest::of(prompt).short(), prompt)
    }

    /// The answer that is kept under a name, even if the prompt has changed since.
    pub fn answer_named(&self, name: &str, prompt: &str) -> Result<String> {
        let path = self.path(name);
        if path.exists() {
            return files::read_text(&path);
        }
        let answer = (self.ask)(prompt)?;
        files::write_atomically(&path, &answer).map(|()| answer)
    }

    /// The first name of a numbered series whose answer has not been used up.
    pub fn next_in(&self, series: &str) -> String {
        let mut names = (1..).map(|number| format!("{series}-{number}"));
        names.find(|name| !self.mark(name).exists()).unwrap_or_default()
    }

    pub fn use_up(&self, name: &str) -> Result<()> {
        files::write_atomically(&self.mark(name), "")
    }

    /// Where a draft that was not kept can be read.
    pub fn set_aside(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.join(format!("set-aside/{name}-{}.txt", Digest::of(text).short()));
        files::write_atomically(&path, text).map(|()| path)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.txt"))
    }

    fn mark(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.used"))
    }
}
