//! Writes placebos to a folder of the user's choosing, without losing anything that is there.

use std::path::{Path, PathBuf};

use super::Generated;
use crate::base::files::{self, Tree};
use crate::error::{Error, Result};
use crate::format::skill::MAIN_FILE;

impl Generated {
    /// Writes a folder in `out` for each placebo and wording, in place of earlier ones. `skill_path` is where the skill was read.
    pub fn write(&self, skill_path: &Path, out: &Path) -> Result<()> {
        let real = |path: &Path| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .map_or(path.to_owned(), |path| files::normalise(&path))
        };
        let source = real(skill_path);
        let source = source.parent().filter(|_| source.ends_with(MAIN_FILE)).unwrap_or(&source);
        let arms: Vec<_> =
            self.folders().into_iter().map(|(name, files)| (out.join(name), files)).collect();
        for (folder, fresh) in &arms {
            if real(folder).starts_with(source) || source.starts_with(real(folder)) {
                return Err(Error::new("overlaps the skill, so the placebo would change it")
                    .at(folder)
                    .help("give `--out` another folder"));
            }
            if folder.symlink_metadata().is_ok() && !is_replaceable(folder, fresh)? {
                return Err(Error::new("holds something other than a placebo as it was generated here, which would be lost")
                    .at(folder)
                    .help("move or remove it, or give `--out` another folder"));
            }
        }
        arms.iter().try_for_each(|(folder, files)| {
            remember(files);
            files.replace(folder)
        })
    }
}

/// No reading of a text can tell a shuffle from a person's work, so only known bytes are replaced.
fn is_replaceable(folder: &Path, fresh: &Tree) -> Result<bool> {
    if !folder.is_dir() || folder.join(".git").exists() {
        return Ok(false);
    }
    let files = Tree::read(folder)?;
    Ok(files.is_empty()
        || files.digest() == fresh.digest()
        || marks(&files).any(|mark| mark.exists()))
}

/// Failing to costs only a refusal next time.
fn remember(placebo: &Tree) {
    let _ = marks(placebo).find(|mark| files::write_atomically(mark, "").is_ok());
}

/// Where an empty file may record that these bytes were generated: in the user's cache, or else
/// among the temporary files.
fn marks(placebo: &Tree) -> impl Iterator<Item = PathBuf> {
    let cache = files::cache_folder();
    let name = format!("sugarpill/generated/{}", placebo.digest());
    cache.into_iter().chain([std::env::temp_dir()]).map(move |folder| folder.join(&name))
}
