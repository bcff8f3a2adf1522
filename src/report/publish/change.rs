//! A published file that is not what the logs give.

use std::fs;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use crate::base::files;
use crate::error::{IoContext, Result};

pub struct Change {
    pub path: PathBuf,
    /// `None` if the file is missing.
    pub old: Option<Vec<u8>>,
    /// `None` if it is no longer wanted.
    pub new: Option<Vec<u8>>,
}

impl Change {
    /// `None` if the two differ only in line ends, which git may convert.
    pub fn between(path: PathBuf, old: Option<Vec<u8>>, new: Option<Vec<u8>>) -> Option<Self> {
        let is_same = match (&old, &new) {
            (Some(old), Some(new)) => old == new || lines(old).eq(lines(new)),
            (old, new) => old == new,
        };
        (!is_same).then_some(Self { path, old, new })
    }

    pub fn apply(&self) -> Result<()> {
        match &self.new {
            Some(bytes) => files::write_atomically(&self.path, bytes),
            None => fs::remove_file(&self.path).cannot("remove", &self.path),
        }
    }

    /// A unified diff, headed by `name`.
    pub fn diff(&self, name: &str) -> String {
        let text = |bytes: &Option<Vec<u8>>| {
            String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()).replace("\r\n", "\n")
        };
        TextDiff::from_lines(text(&self.old), text(&self.new))
            .unified_diff()
            .context_radius(2)
            .header(name, &format!("{name} (from the logs)"))
            .to_string()
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

pub fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    path.exists().then(|| files::read(path)).transpose()
}
