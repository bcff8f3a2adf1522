//! The files in a skill's folder that `git add` passes over. No clone has them, so they are not part of it.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use super::MAIN_FILE;
use crate::base::files::Tree;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::SKILLS;

pub struct Ignored<'a> {
    repo: &'a Repo,
    /// The skill's folder, with no link in its path.
    real: PathBuf,
    /// The same, from the top of the repository.
    folder: PathBuf,
    /// The folder whose ignore rules apply.
    rules_of: PathBuf,
}

impl<'a> Ignored<'a> {
    /// The ignore rules for a skill's folder. One that git ignores as a whole gets the rules that it
    /// would have in `skills/`, or `None` if it would be ignored there too.
    pub fn in_skill(repo: &'a Repo, folder: &Path) -> Option<Self> {
        let (top, real) = (repo.git.workdir()?.canonicalize().ok()?, folder.canonicalize().ok()?);
        let folder = real.strip_prefix(top).ok()?.to_owned();
        let gated = Path::new(&repo.prefix).join(SKILLS);
        let gated_skill = folder.file_name().map(|name| gated.join(name));
        let mut places =
            [folder.clone()].into_iter().chain(gated_skill.filter(|_| !folder.starts_with(&gated)));
        let rules_of =
            places.find(|place| repo.git.is_path_ignored(place.join(MAIN_FILE)) == Ok(false))?;
        Some(Self { repo, real, folder, rules_of })
    }

    /// Whether git ignores `path`, which is absolute and has no link in it.
    pub fn covers(&self, path: &Path) -> bool {
        let Some(name) = path.strip_prefix(&self.real).ok().and_then(Path::to_str) else {
            return false;
        };
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
        let name = if is_folder { format!("{name}/") } else { name.to_owned() };
        // The index is large, so it is read only once a rule matches.
        let is_untracked = |index: git2::Index| match self.folder.join(&name) {
            folder if is_folder => index.find_prefix(folder).is_err(),
            file => index.get_path(&file, 0).is_none(),
        };
        let by_libgit2 = self.repo.git.is_path_ignored(self.rules_of.join(&name)) == Ok(true);
        (by_libgit2 || self.rules_of != self.folder)
            && self.nearest_rule(Path::new(&name), is_folder).unwrap_or(by_libgit2)
            && self.repo.index().is_ok_and(is_untracked)
    }

    /// Whether the nearest `.gitignore` that speaks of `name` ignores it. libgit2 misses a `!name`
    /// that undoes another file's rule, and knows nothing of a candidate's own rules in `skills/`.
    fn nearest_rule(&self, name: &Path, is_folder: bool) -> Option<bool> {
        let path = self.rules_of.join(name);
        path.ancestors().skip(1).find_map(|above| {
            let place = match above.strip_prefix(&self.rules_of) {
                Ok(inside) => self.real.join(inside),
                Err(_) => self.repo.git.workdir()?.join(above),
            };
            let (rules, _) = Gitignore::new(place.join(".gitignore"));
            let found = rules.matched(path.strip_prefix(above).ok()?, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        })
    }
}

/// Reads a skill's folder as git would commit it, and gives the names that were passed over.
pub fn read_folder(repo: &Repo, folder: &Path) -> Result<(Tree, Vec<String>)> {
    let Some(ignored) = Ignored::in_skill(repo, folder) else {
        return Ok((Tree::read(folder)?, Vec::new()));
    };
    let mut names = Vec::new();
    let files = Tree::read_without(&ignored.real, |path| {
        let name = path.strip_prefix(&ignored.real).ok().filter(|_| ignored.covers(path));
        names.extend(name.map(|name| name.to_string_lossy().into_owned()));
        name.is_some()
    })?;
    names.sort();
    Ok((files, names))
}
