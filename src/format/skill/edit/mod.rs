//! Whether the difference between two versions of a skill needs no study.
//!
//! Upkeep never does: a new version or licence, and other evals. A minor edit, of a few words of prose,
//! does not if the policy allows it.

mod meaning;
mod prose;
#[cfg(test)]
mod tests;
mod upkeep;

use std::fmt;

use serde::Serialize;
use similar::TextDiff;

use super::{MAIN_FILE, Skill, evals};
use crate::base::files::{Entry, Tree};
use crate::base::text::count;
use crate::format::policy::Share;
use crate::format::study::Lock;
use crate::format::study::terms::Delivery;

/// A minor edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Edit {
    /// The words that differ, in all files.
    pub words: usize,
    /// A unified diff from the tested bytes. It is empty after a rename or upkeep alone.
    pub diff: String,
}

/// Why an edit is not minor.
#[derive(Debug, PartialEq)]
pub enum NotMinor {
    /// The policy has no `minor_edits`.
    NoneAllowed,
    ListOfFiles,
    /// Its text names this file, which no run had.
    NamesUntested(String),
    /// The part of a file that changed, and the file.
    Part(&'static str, String),
    TooManyWords {
        file: String,
        words: usize,
        allowed: usize,
    },
}

impl fmt::Display for NotMinor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoneAllowed => f.write_str("the policy sets no `minor_edits`"),
            Self::ListOfFiles => {
                f.write_str("it adds or removes a file, or changes one that was not tested")
            }
            Self::NamesUntested(file) => write!(f, "its text names {file}, which was not tested"),
            Self::Part(part, file) => write!(f, "it changes {part} {file}, which is never minor"),
            Self::TooManyWords { file, words, allowed } => {
                write!(
                    f,
                    "{file} differs from the tested bytes in {}, and the policy allows {allowed}",
                    count(*words, "word")
                )
            }
        }
    }
}

impl Skill {
    /// The skill under `old`'s name, if its own `name:` only follows its folder. A rename is no edit.
    pub fn before_rename(&self, folder: &str, old: &Self) -> Self {
        let name = |skill: &Self| {
            Some(skill.frontmatter.fields.iter().find(|it| it.key == "name")?.written.clone())
        };
        let renamed =
            name(self).zip(name(old)).filter(|_| self.name == folder && self.name != old.name);
        let restored = renamed.and_then(|(ours, theirs)| {
            // The value's place reaches to the next key, so it may hold comments too.
            let expected = old.text[theirs.clone()].replacen(&old.name, &self.name, 1);
            (self.text[ours.clone()] == expected).then_some(())?;
            let bom = if self.frontmatter.has_bom { "\u{feff}" } else { "" };
            let text =
                [bom, &self.text[..ours.start], &old.text[theirs], &self.text[ours.end..]].concat();
            let mut files = self.files.clone();
            files.insert(MAIN_FILE, Entry::file(text));
            Self::from_tree(files, &old.name).ok()
        });
        restored.unwrap_or_else(|| self.clone())
    }

    /// How it differs from the skill that a study `tested`, if that is by upkeep and a minor edit.
    pub fn edit_since(
        &self,
        lock: &Lock,
        tested: &Self,
        limit: Option<Share>,
    ) -> Result<Edit, NotMinor> {
        if self.identity() == lock.skill.identity {
            return Ok(Edit::default());
        }
        let (installed, _) = self.installed_by(lock).map_err(|_| NotMinor::ListOfFiles)?;
        if !self.has_excluded_files_of(lock, tested) {
            return Err(NotMinor::ListOfFiles);
        }
        // The copy of a skill that is delivered as rules has files that no run had.
        let then = match lock.terms.delivery {
            Delivery::Rules => tested.files_but_evals(&Tree::default()),
            _ => tested.files.clone(),
        };
        let now = installed.files_but_evals(&then);
        let edit = minor_edit(&then, &now, limit)?;
        self.check_unnamed(&now)?;
        Ok(edit)
    }

    /// Whether it differs from `old` only in its version, its licence and its evals.
    pub fn is_upkeep_of(&self, old: &Self) -> bool {
        let [then, now] = [old, self].map(|skill| skill.files_but_evals(&Tree::default()));
        minor_edit(&then, &now, None).is_ok() && self.check_unnamed(&now).is_ok()
    }

    /// Whether what the claim's `exclude` kept from the runs is as it was registered.
    fn has_excluded_files_of(&self, lock: &Lock, tested: &Self) -> bool {
        match self.excluded_digest(&lock.terms.exclude) {
            Ok(now) if now == lock.skill.excluded => true,
            // An older lock has only the identity, which covers the evals too.
            _ => {
                let mut restored = self.files.clone();
                tested.files.iter().for_each(|(path, entry)| restored.insert(path, entry.clone()));
                restored.with_unix_line_ends().digest() == lock.skill.identity
            }
        }
    }

    /// Its files, without the evals that are not among the `tested` files. An eval must also be named
    /// like one, or a file that an agent loads could pass as one by its content.
    fn files_but_evals(&self, tested: &Tree) -> Tree {
        let mut files = self.files.clone();
        for path in self.installed(&[]).map(|(_, evals)| evals).unwrap_or_default() {
            if tested.get(&path).is_none() && path.split('/').any(evals::is_named_for_evals) {
                files.remove(&path);
            }
        }
        files
    }

    /// Fails if the `compared` files name another, which an agent would then read untested.
    fn check_unnamed(&self, compared: &Tree) -> Result<(), NotMinor> {
        let texts: Vec<&str> = compared.iter().filter_map(|(_, entry)| entry.text()).collect();
        let mut others = self.files.iter().filter(|(path, _)| compared.get(path).is_none());
        match others.find(|(path, _)| evals::is_named_in(&texts, path)) {
            Some((path, _)) => Err(NotMinor::NamesUntested(path.to_owned())),
            None => Ok(()),
        }
    }
}

/// Compares the files that were tested with those of today. Only Markdown can have a minor edit.
fn minor_edit(tested: &Tree, now: &Tree, limit: Option<Share>) -> Result<Edit, NotMinor> {
    let tested = tested.with_unix_line_ends();
    let now = now.with_unix_line_ends();
    let mut edit = Edit::default();
    if !tested.iter().map(|(path, _)| path).eq(now.iter().map(|(path, _)| path)) {
        return Err(NotMinor::ListOfFiles);
    }
    for ((file, old), (_, new)) in
        tested.iter().zip(now.iter()).filter(|(old, new)| old.1.bytes != new.1.bytes)
    {
        let texts = old.text().zip(new.text());
        if texts.is_some_and(|(old, new)| upkeep::is_same_manifest(file, old, new)) {
            continue;
        }
        let is_markdown =
            [".md", ".mdc", ".markdown"].iter().any(|end| file.to_lowercase().ends_with(end));
        let never_minor = |part| NotMinor::Part(part, file.to_owned());
        let (old, new) =
            texts.filter(|_| is_markdown).ok_or_else(|| never_minor("the script or data file"))?;
        let prose::Difference { words, of, is_upkeep } =
            prose::difference(old, new).map_err(never_minor)?;
        if is_upkeep {
            continue;
        }
        let allowed = limit.ok_or(NotMinor::NoneAllowed)?.of(of);
        if words > allowed {
            return Err(NotMinor::TooManyWords { file: file.to_owned(), words, allowed });
        }
        edit.words += words;
        let (diff, names) = (
            TextDiff::from_lines(old, new),
            ["tested", "now"].map(|side| format!("{side}/{file}")),
        );
        edit.diff +=
            &diff.unified_diff().context_radius(1).header(&names[0], &names[1]).to_string();
    }
    Ok(edit)
}
