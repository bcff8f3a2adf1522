//! Writes placebos to a folder of the user's choosing, without losing anything that is there.

use std::path::Path;

use super::Generated;
use crate::error::{Error, Result};
use crate::files::{self, Tree};
use crate::skill::{MAIN_FILE, Skill};
use crate::trial::{MATCHED, SHUFFLED};

impl Generated {
    /// Writes `out/matched` and `out/shuffled`, in place of earlier ones. `skill_path` is where `skill` was read.
    pub fn write(&self, skill: &Skill, skill_path: &Path, out: &Path) -> Result<()> {
        let real = |path: &Path| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .map_or(path.to_owned(), |path| files::normalise(&path))
        };
        let source = real(skill_path);
        let source = source.parent().filter(|_| source.ends_with(MAIN_FILE)).unwrap_or(&source);
        let arms = [(out.join(MATCHED), &self.matched), (out.join(SHUFFLED), &self.shuffled)];
        for (folder, _) in &arms {
            let refuse =
                |fault: &str| Err(Error::new(fault).at(folder).help("give `--out` another folder"));
            if real(folder).starts_with(source) || source.starts_with(real(folder)) {
                return refuse("overlaps the skill, so the placebo would change it");
            }
            if folder.symlink_metadata().is_ok() && !is_replaceable(folder, skill)? {
                return refuse(
                    "holds something other than a generated placebo, which would be lost",
                );
            }
        }
        arms.iter().try_for_each(|(folder, files)| files.replace(folder))
    }
}

/// Whether a folder is empty, or holds a skill that is filler or a shuffle and so can be made again.
fn is_replaceable(folder: &Path, skill: &Skill) -> Result<bool> {
    if !folder.is_dir() {
        return Ok(false);
    }
    let files = Tree::read(folder)?;
    Ok(files.is_empty()
        || Skill::from_tree(files, skill.name())
            .is_ok_and(|earlier| looks_generated(earlier.body())))
}

/// Prose by a person has capitals, and words that the filler lacks. A placebo has at most one of the two.
fn looks_generated(body: &str) -> bool {
    let terms = crate::placebo::terms::of(body);
    let is_new = |term: &&crate::placebo::terms::Term| {
        term.is_content && !crate::placebo::filler::is_filler(term)
    };
    !terms
        .iter()
        .filter(is_new)
        .any(|term| body[term.span.clone()].contains(char::is_uppercase) && term.word.len() > 1)
}
