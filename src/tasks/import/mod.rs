//! Tasks from the evals that a skill already has.
//!
//! `find` locates evals, each reader in `formats` turns them into cases, and `suite` writes those.

mod case;
mod checks;
mod find;
mod formats;
mod inputs;
mod loading;
mod node;
mod origin;
mod placement;
mod suite;
#[cfg(test)]
mod tests;

pub use suite::Imported;

use std::path::{Path, PathBuf};

use self::origin::Origin;
use crate::error::{Error, IoContext, Result};
use crate::format::skill::evals;

/// The files and folders of a skill's or plugin's own evals: those inside it, or else those that
/// its repository keeps for it.
pub fn own_evals(skill: &Path) -> Vec<PathBuf> {
    let folder = skill.canonicalize().ok().filter(|folder| folder.is_dir());
    folder.map(|folder| find::in_or_for(&folder)).unwrap_or_default()
}

/// Writes the evals of a skill, a plugin, a folder or a file as the tasks of `suite`.
///
/// Without `replace`, it writes nothing if any of those tasks exists with other files.
pub fn import(source: &Path, suite: &Path, replace: bool) -> Result<Imported> {
    let source = source.canonicalize().cannot("read", source)?;
    let places = find::at(&source);
    let mut cases = Vec::new();
    let mut notes = Vec::new();
    let mut faults = Vec::new();
    for place in &places {
        match formats::read(&Origin::of(place, &source)) {
            Ok(read) => {
                cases.extend(read.cases);
                notes.extend(read.notes);
            }
            Err(fault) => faults.push(fault),
        }
    }
    if cases.is_empty() {
        return Err(faults.into_iter().next().unwrap_or_else(|| {
            Error::new("holds no evals").at(&source).help(
                "name a skill that has evals, an evals.json, an eval.yaml, a promptfooconfig.yaml, \
                 or a folder of Tessl's scenarios or of `claude plugin eval` cases",
            )
        }));
    }
    notes.extend(faults.iter().map(|fault| format!("{fault}, so it is left out")));
    Ok(Imported { notes, ..suite::write(cases, suite, replace)? })
}

/// A name for the suite of the evals at `source`: that of their skill or plugin.
pub fn suite_name(source: &Path) -> Result<String> {
    let source = source.canonicalize().cannot("read", source)?;
    let folder = find::folder_of(&source);
    let owner = find::skill_of(folder).unwrap_or_else(|| {
        folder.parent().filter(|_| folder.ends_with(evals::FOLDER)).unwrap_or(folder).to_owned()
    });
    Ok(super::task_name(&find::name_of(&owner), "imported"))
}
