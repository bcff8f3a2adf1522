//! `changes.patch`: a run's work in git's format, made and applied in memory.

mod apply;
mod binary;
mod diff;
pub mod name;
mod parse;
#[cfg(test)]
mod tests;

pub use apply::apply;
pub use diff::{diff, is_binary, lines};

use crate::base::files::{Entry, Mode};
use crate::error::Result;
use parse::{Body, FilePatch};

/// The largest patch that a run may leave.
pub const MAX_BYTES: usize = 16 << 20;

const MODES: [(Mode, &str); 3] =
    [(Mode::File, "100644"), (Mode::Executable, "100755"), (Mode::Link, "120000")];

const LOCKFILES: [&str; 28] = [
    "Cargo.lock",
    "Gemfile.lock",
    "Package.resolved",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "bun.lockb",
    "cabal.project.freeze",
    "composer.lock",
    "conan.lock",
    "deno.lock",
    "flake.lock",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pdm.lock",
    "pixi.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "pylock.toml",
    "renv.lock",
    "uv.lock",
    "yarn.lock",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub created: bool,
    pub deleted: bool,
    /// Always 0 for a binary file or a link.
    pub lines_added: usize,
}

/// What a patch does to each file.
pub fn changes(patch: &[u8]) -> Result<Vec<FileChange>> {
    let mut changes: Vec<FileChange> = Vec::new();
    for file in parse::parse(patch)? {
        let lines_added =
            if file.mode == Some(Mode::Link) { 0 } else { added_lines(&file).count() };
        // A file that becomes a link, or the reverse, is deleted and then created.
        let replaced = changes.pop_if(|last| last.path == file.path && last.deleted).is_some();
        changes.push(FileChange {
            created: file.created && !replaced,
            deleted: file.deleted,
            path: file.path,
            lines_added,
        });
    }
    Ok(changes)
}

/// What a patch adds to each file: its new lines, or all of a binary file.
pub fn additions(patch: &[u8]) -> Result<Vec<(String, Entry)>> {
    let addition = |file: FilePatch| {
        let bytes = match &file.body {
            Body::Literal(bytes) => bytes.as_slice().into(),
            Body::Hunks(_) => added_lines(&file).flatten().copied().collect(),
        };
        (file.path, Entry { bytes, mode: file.mode.unwrap_or(Mode::File) })
    };
    Ok(parse::parse(patch)?.into_iter().map(addition).collect())
}

fn added_lines<'a>(file: &FilePatch<'a>) -> impl Iterator<Item = &'a [u8]> {
    let hunks = match &file.body {
        Body::Hunks(hunks) => hunks.as_slice(),
        Body::Literal(_) => &[],
    };
    hunks
        .iter()
        .flat_map(|hunk| &hunk.lines)
        .filter(|(sign, _)| *sign == b'+')
        .map(|(_, line)| *line)
}

/// Whether a package manager writes this file, so that its lines are not the agent's.
pub fn is_lockfile(path: &str) -> bool {
    LOCKFILES.contains(&path.rsplit('/').next().unwrap_or(path))
}
