//! The files beside `SKILL.md`: what kind each is, and where a text mentions one.

use std::collections::BTreeSet;
use std::ops::Range;

use super::markup::Style;
use crate::base::files::{self, Entry, Tree};
use crate::format::skill::{self, MAIN_FILE};

/// Tells Codex whether to offer the skill to the model, and under which short description.
const CODEX_SETTINGS: &str = "agents/openai.yaml";

/// Whether a placebo needs its own copy of this file, under the same name, to be loaded as the skill is.
pub fn steers_loading(path: &str) -> bool {
    path == CODEX_SETTINGS
}

pub enum Bundled {
    Licence,
    Binary,
    Text { text: String, style: Style },
}

impl Bundled {
    pub fn of(path: &str, entry: &Entry) -> Self {
        let (stem, extension) = stem_and_extension(path);
        let is_prose = ["", "md", "mdx", "mdc", "markdown", "txt", "rst", "adoc"]
            .contains(&extension.to_lowercase().as_str());
        let first_word = stem.split(['-', '_', '.']).next().unwrap_or_default().to_lowercase();
        let is_licence = ["license", "licence", "copying", "notice"].contains(&first_word.as_str())
            && (stem.len() == first_word.len() || !stem.contains(char::is_lowercase));
        match files::decode(&entry.bytes) {
            _ if is_licence && is_prose => Self::Licence,
            Ok(text) if !text.contains('\0') => Self::Text {
                text,
                style: if is_prose && !skill::is_script(path, entry) {
                    Style::Markdown
                } else {
                    Style::Code
                },
            },
            _ => Self::Binary,
        }
    }
}

/// Every file but `SKILL.md`.
pub fn bundled(files: &Tree) -> impl Iterator<Item = (&str, &Entry)> {
    files.iter().filter(|(path, _)| *path != MAIN_FILE)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit_once('/').into_iter().flat_map(|(folder, _)| folder.split('/'))
}

pub fn stem_and_extension(path: &str) -> (&str, &str) {
    let name = file_name(path);
    name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""))
}

/// Each run of the characters that paths are written in, if it has a `.` or `/` inside.
pub fn paths_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let runs = text.split(|c: char| !(c.is_alphanumeric() || "._-/".contains(c)));
    let paths = runs.map(|run| run.trim_end_matches('.')).filter(|run| run.contains(['.', '/']));
    paths.map(move |path| {
        let start = path.as_ptr().addr() - text.as_ptr().addr();
        start..start + path.len()
    })
}

/// A placebo's renamed files. The lint passes a link to one, though it has the skill's folder names.
#[derive(Default)]
pub struct OwnFiles {
    names: BTreeSet<String>,
    folders: BTreeSet<String>,
}

impl OwnFiles {
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>, skill: &Tree) -> Self {
        let taken: BTreeSet<&str> = skill.iter().map(|(path, _)| file_name(path)).collect();
        let mut own =
            Self { names: BTreeSet::new(), folders: [".", ".."].map(str::to_owned).into() };
        for path in paths.into_iter().filter(|path| !taken.contains(file_name(path))) {
            own.names.insert(file_name(path).to_owned());
            own.folders.extend(folders(path).map(str::to_owned));
        }
        own
    }

    pub fn mentions(&self, text: &str) -> Vec<Range<usize>> {
        if self.names.is_empty() {
            return Vec::new();
        }
        let is_own = |path: &str| {
            self.names.contains(file_name(path))
                && folders(path).all(|folder| self.folders.contains(folder))
        };
        paths_in(text).filter(|span| is_own(&text[span.clone()])).collect()
    }
}
