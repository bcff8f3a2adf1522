//! Git's ignore rules. libgit2 overlooks a rule that undoes one in another file, so they are applied here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Repo;

/// Starts the ignore files by which sugarpill keeps its evidence. They say nothing of the user's wishes.
pub const OWN_RULES: &str = "# Evidence is kept whatever other ignore files say.";

pub struct Ignores {
    top: PathBuf,
    /// `.git/info/exclude`, then the user's global file.
    general: [Gitignore; 2],
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl Ignores {
    /// The rules that the user has set, without [`OWN_RULES`].
    pub fn of(repo: &Repo) -> Self {
        let top = repo.top().to_owned();
        let configured = repo.git.config().and_then(|it| it.get_path("core.excludesfile")).ok();
        let global = configured.or_else(ignore::gitignore::gitconfig_excludes_path);
        let general = [repo.git.commondir().join("info/exclude"), global.unwrap_or_default()];
        Self { general: general.map(|file| rules(&top, &file)), top, by_folder: HashMap::new() }
    }

    /// Whether they ignore a path or a folder above it. It is absolute, and has no link in it.
    pub fn cover(&mut self, path: &Path, is_folder: bool) -> bool {
        let depth = path.strip_prefix(&self.top).map_or(0, |inside| inside.iter().count());
        path.ancestors().take(depth).any(|part| self.name(part, is_folder || part != path))
    }

    /// Whether the nearest rule that speaks of this very path ignores it.
    fn name(&mut self, path: &Path, is_folder: bool) -> bool {
        let verdict = |rules: &Gitignore| {
            let found = rules.matched(path, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        };
        let mut above = path.ancestors().skip(1).take_while(|above| above.starts_with(&self.top));
        let nearest = above.find_map(|folder| {
            let read = || rules(folder, &folder.join(".gitignore"));
            verdict(self.by_folder.entry(folder.to_owned()).or_insert_with(read))
        });
        nearest.or_else(|| self.general.iter().find_map(verdict)).unwrap_or(false)
    }
}

fn rules(folder: &Path, file: &Path) -> Gitignore {
    let bytes = crate::base::files::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut builder = GitignoreBuilder::new(folder);
    let lines = text.trim_start_matches('\u{feff}').lines();
    for line in lines.filter(|line| !(*line == "!*" && text.starts_with(OWN_RULES))) {
        // Like git, it passes over a line that is no pattern.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The pattern that matches exactly this path below its ignore file.
pub fn literal(path: &str) -> String {
    let mut pattern = String::from("/");
    for letter in path.chars() {
        pattern.extend("\\*?[]{} ".contains(letter).then_some('\\'));
        pattern.push(if letter.is_control() { '?' } else { letter });
    }
    pattern
}
