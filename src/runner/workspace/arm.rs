//! Adding an arm's files to a task's, and taking them out of the agent's work again.

use std::sync::Arc;

use super::disk::folders_above;
use super::rules_file::Rules;
use crate::base::files::links::Followed;
use crate::base::files::{self, Entry, Mode, Tree};
use crate::error::{Error, Result};
use crate::format::skill::MAIN_FILE;

const MAX_LINKS: usize = 16;

#[derive(Default)]
pub struct Installed {
    /// Skill folders and stray files, where nothing counts as the agent's work.
    owned: Vec<String>,
    rules: Vec<Rules>,
}

impl Installed {
    /// Adds the arm to `files`. A file at the top of `arm` is a rules file, and the rest are skills.
    pub fn add(arm: &Tree, files: &mut Tree) -> Result<Self> {
        let (mut installed, start) = (Self::default(), files.clone());
        for (given, entry) in arm.iter() {
            let path = followed(&start, given)
                .filter(|path| start.below(path).is_empty())
                .ok_or_else(|| clash(given))?;
            let own = start.get(&path);
            if !given.contains('/') {
                let before = own.map_or(&[][..], |own| &own.bytes);
                let gap: &[u8] = match before.last() {
                    None => b"",
                    Some(b'\n') => b"\n",
                    Some(_) => b"\n\n",
                };
                let added: Arc<[u8]> = [gap, &entry.bytes].concat().into();
                let whole: Arc<[u8]> = [before, &added].concat().into();
                files
                    .insert(&path, Entry { bytes: whole.clone(), mode: own.unwrap_or(entry).mode });
                installed.rules.push(Rules { path, added, whole });
                continue;
            }
            let skill = folders_above(given)
                .find(|folder| arm.get(&format!("{folder}/{MAIN_FILE}")).is_some());
            let skill = skill.and_then(|folder| followed(&start, folder));
            if own.is_some() {
                return Err(clash(given));
            }
            let owned = skill
                .filter(|folder| start.below(folder).is_empty())
                .unwrap_or_else(|| path.clone());
            if !installed.owns(&owned) {
                installed.owned.push(owned);
            }
            files.insert(path, entry.clone());
        }
        Ok(installed)
    }

    pub fn owns(&self, path: &str) -> bool {
        self.owned.iter().any(|owned| owned == path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.owned.iter().map(String::as_str).chain(self.rules_files())
    }

    pub fn rules_files(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|rules| rules.path.as_str())
    }

    pub fn rules_bytes(&self) -> usize {
        self.rules.iter().map(|rules| rules.added.len()).sum()
    }

    /// Leaves in each rules file only what the task and the agent wrote.
    pub fn take_out(&self, files: &mut Tree, baseline: &Tree) {
        for rules in &self.rules {
            let Some(left) = files.get(&rules.path).filter(|left| left.mode != Mode::Link) else {
                continue;
            };
            let (bytes, mode) = (rules.without_arm(&left.bytes), left.mode);
            files.remove(&rules.path);
            if baseline.get(&rules.path).is_some() || !bytes.trim_ascii().is_empty() {
                files.insert(&rules.path, Entry { bytes: bytes.into(), mode });
            }
        }
    }
}

/// Where a path ends up through the task's links, such as CLAUDE.md to AGENTS.md.
fn followed(files: &Tree, path: &str) -> Option<String> {
    let Ok(Followed::To(path)) = files.follow(path, MAX_LINKS) else { return None };
    let is_below_file = folders_above(&path).any(|folder| files.get(folder).is_some());
    (files::stays_inside(&path) && !is_below_file).then_some(path)
}

fn clash(path: &str) -> Error {
    Error::new(format!("the task's starting files are in the way of the arm's `{path}`"))
        .help("remove or rename that path in environment/")
}
