//! Files that a skill shares with others: those that it links to, and those that its text names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Skill;
use super::ignored::Ignored;
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::git::Repo;
use crate::error::{Error, IoContext, Result};

const MAX_LINKED_FOLDERS: usize = 8;
const MAX_FILES: usize = 100_000;

static CLIMBING_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s(`'"<\[@=])((?:\.\./)+[\w.-]+(?:/[\w.-]+)*)"#).expect("a valid pattern")
});

/// Reads a skill's folder as git would commit it, with a copy in place of each link that leads
/// elsewhere in the repository. Also gives the names that git ignores.
pub fn read_folder(repo: &Repo, folder: &Path) -> Result<(Tree, Vec<String>)> {
    read_linked(repo, folder, 0)
}

fn read_linked(repo: &Repo, folder: &Path, depth: usize) -> Result<(Tree, Vec<String>)> {
    let real = folder.canonicalize().cannot("read", folder)?;
    let ignored = Ignored::in_skill(repo, &real);
    let (mut passed_over, mut links) = (Vec::new(), Vec::new());
    let mut files = Tree::read_without(&real, |path| {
        let name = path.strip_prefix(&real).unwrap_or(path).to_string_lossy().into_owned();
        let link = |target: PathBuf| Entry {
            mode: Mode::Link,
            ..Entry::file(target.as_os_str().as_encoded_bytes())
        };
        if ignored.as_ref().is_some_and(|ignored| ignored.covers(path)) {
            passed_over.push(name);
        } else if path.read_link().is_ok_and(|target| link(target).leads_outside(&name)) {
            links.push(name);
        } else {
            return false;
        }
        true
    })?;
    for name in links {
        let link = real.join(&name);
        let end = destination(repo, &link)
            .filter(|_| depth < MAX_LINKED_FOLDERS && files.len() < MAX_FILES);
        match end {
            Some(end) if end.is_dir() => files.graft(&name, &read_linked(repo, &end, depth + 1)?.0),
            Some(end) => {
                let mode =
                    std::os::unix::fs::MetadataExt::mode(&end.metadata().cannot("read", &end)?);
                let mode = if mode & 0o100 != 0 { Mode::Executable } else { Mode::File };
                files.insert(name, Entry { mode, ..Entry::file(files::read(&end)?) });
            }
            None => {
                let target = link.read_link().cannot("read", &link)?;
                let fault = format!(
                    "is a link to `{}`, outside what git keeps of this repository, or in a circle",
                    target.display()
                );
                return Err(Error::new(fault).at(link).help("replace the link with a copy"));
            }
        }
    }
    passed_over.sort();
    Ok((files, passed_over))
}

/// Where a link leads, if every clone has that. A study publishes its copy of the skill, so a link
/// must not reach a file that is only on this machine.
fn destination(repo: &Repo, link: &Path) -> Option<PathBuf> {
    let end = link.canonicalize().ok()?;
    let inside = end.strip_prefix(repo.top()).ok()?.to_str()?;
    let is_tracked = || repo.index().is_ok_and(|index| index.find_prefix(inside).is_ok());
    let is_kept = files::stays_inside(inside)
        && (repo.git.is_path_ignored(inside) == Ok(false) || is_tracked());
    (is_kept
        && link.read_link().ok()?.is_relative()
        && !link.starts_with(&end)
        && (end.is_dir() || end.is_file()))
    .then_some(end)
}

impl Skill {
    /// The relative paths in its Markdown that lead out of its folder, where an arm has nothing.
    pub fn outside_references(&self) -> Vec<String> {
        let mut paths = BTreeSet::new();
        for (file, entry) in self.files.iter().filter(|(file, _)| file.ends_with(".md")) {
            let named = CLIMBING_PATH.captures_iter(entry.text().unwrap_or_default());
            let named = named.map(|found| found[1].trim_end_matches('.').to_owned());
            paths.extend(named.filter(|path| {
                files::normalise(&Path::new(file).with_file_name(path)).starts_with("..")
            }));
        }
        paths.into_iter().collect()
    }
}
