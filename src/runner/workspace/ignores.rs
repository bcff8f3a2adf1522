//! What a tree's own `.gitignore` files cover. No setting of this machine counts.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::disk::folders_above;
use crate::base::files::{self, Tree};

/// Each file's rules with its folder, which is empty or ends in `/`. The deepest come first.
pub struct Ignores(Vec<(String, Gitignore)>);

impl Ignores {
    pub fn of(files: &Tree) -> Self {
        let mut all = Vec::new();
        for (path, entry) in files.iter() {
            let folder = path
                .strip_suffix(".gitignore")
                .filter(|folder| folder.is_empty() || folder.ends_with('/'));
            let Some(folder) = folder else { continue };
            let mut rules = GitignoreBuilder::new(".");
            for line in files::decode(&entry.bytes).unwrap_or_default().lines() {
                // Git too passes over a pattern that it cannot read.
                let _ = rules.add_line(None, line);
            }
            all.extend(rules.build().map(|rules| (folder.to_owned(), rules)));
        }
        all.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        Self(all)
    }

    pub fn cover(&self, file: &str) -> bool {
        folders_above(file).any(|folder| self.name(folder, true)) || self.name(file, false)
    }

    fn name(&self, path: &str, is_folder: bool) -> bool {
        let mut opinions = self.0.iter().filter_map(|(folder, rules)| {
            Some(rules.matched(path.strip_prefix(folder)?, is_folder))
        });
        opinions.find(|opinion| !opinion.is_none()).is_some_and(|opinion| opinion.is_ignore())
    }
}
