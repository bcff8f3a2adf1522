//! Which parts of the machine a confined process may read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
];

/// Secrets in those folders, which a process of root's could read.
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// Rules and skills that an administrator gave every user, which would reach every arm.
const SYSTEM_AGENT_SETTINGS: &[&str] =
    &["/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode"];

/// Variables for every user, which may hold a key.
const SYSTEM_VARIABLES: &str = "/etc/environment";

const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Show,
    /// Hidden, but paths inside it can be offered. The user's home is private, and its toolchains shown.
    Private,
    /// Hidden with all that it holds: evidence and secrets.
    Hide,
}

/// Access rules on resolved paths. The innermost rule decides, and a path without one is hidden.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub rules: BTreeMap<PathBuf, Access>,
    /// The links on the way to what is shown, with their targets.
    pub links: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    pub fn of_system(hidden: &[PathBuf]) -> Self {
        let mut view = Self::default();
        view.rules.extend(home().map(|home| (home, Access::Private)));
        let secrets = SYSTEM_SECRETS.iter().filter(|_| nix::unistd::geteuid().is_root());
        let has_variables = fs::metadata(SYSTEM_VARIABLES).is_ok_and(|file| file.len() > 0);
        let variables = has_variables.then_some(&SYSTEM_VARIABLES);
        let fixed = secrets.chain(variables).chain(SYSTEM_AGENT_SETTINGS).map(Path::new);
        let hidden = hidden.iter().map(PathBuf::as_path).chain(super::scratch::parent());
        let hidden = hidden.chain(crate::base::signature::key_file());
        let real = fixed.chain(hidden).filter_map(|path| path.canonicalize().ok());
        view.rules.extend(real.map(|path| (path, Access::Hide)));
        for path in SYSTEM {
            view.offer(Path::new(path));
        }
        view
    }

    pub fn rule(&self, real: &Path) -> Option<Access> {
        real.ancestors().find_map(|folder| self.rules.get(folder)).copied()
    }

    pub fn shows(&self, real: &Path) -> bool {
        self.rule(real) == Some(Access::Show)
    }

    /// Shows a path unless it is hidden, and tells whether it is readable now.
    pub fn offer(&mut self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.rule(&real) != Some(Access::Hide))
            && self.show(path)
    }

    /// Shows a path even inside a hidden folder, but never such a folder itself, nor the root.
    pub fn show(&mut self, path: &Path) -> bool {
        let Some((real, links)) = follow(path) else { return false };
        if real.parent().is_none()
            || self.rules.get(&real).is_some_and(|rule| *rule != Access::Show)
        {
            return false;
        }
        self.links.extend(links);
        if !self.shows(&real) {
            self.rules.insert(real, Access::Show);
        }
        true
    }

    /// Shows a folder in place of its entries where all of them are shown. Each mount costs bubblewrap
    /// a reading of the whole mount table.
    pub fn join_full_folders(&mut self) {
        let shown = self.boundaries().filter(|(_, shown)| *shown);
        let folders: BTreeSet<PathBuf> =
            shown.filter_map(|(path, _)| Some(path.parent()?.to_owned())).collect();
        for folder in folders {
            let is_full = fs::read_dir(&folder).is_ok_and(|mut entries| {
                entries.all(|entry| entry.is_ok_and(|entry| self.shows(&entry.path())))
            });
            if is_full {
                self.offer(&folder);
            }
        }
    }

    /// Each path where access changes, outermost first, and whether it is shown.
    pub fn boundaries(&self) -> impl Iterator<Item = (&Path, bool)> {
        let all = self.rules.iter().map(|(path, rule)| (path.as_path(), *rule == Access::Show));
        all.filter(|(path, shown)| *shown != path.parent().is_some_and(|above| self.shows(above)))
    }

    /// Paths that hold all that is shown and nothing else, for a backend that can only allow.
    #[cfg(any(target_os = "linux", test))]
    pub fn allowed(&self) -> Vec<PathBuf> {
        let (shown, masked): (Vec<_>, Vec<_>) = self.boundaries().partition(|(_, shown)| *shown);
        let mut pending: Vec<PathBuf> = shown.iter().map(|(path, _)| path.to_path_buf()).collect();
        let mut allowed = Vec::new();
        while let Some(path) = pending.pop() {
            if !masked.iter().any(|(mask, _)| mask.starts_with(&path)) {
                allowed.push(path);
            } else if self.shows(&path) {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                let plain =
                    entries.filter(|entry| entry.file_type().is_ok_and(|t| !t.is_symlink()));
                pending.extend(plain.map(|entry| entry.path()));
            }
        }
        allowed
    }
}

/// The user's home without links. Containers may set it to the root, which does not count.
pub fn home() -> Option<PathBuf> {
    std::env::home_dir()?.canonicalize().ok().filter(|home| home.parent().is_some())
}

/// Where an absolute path really is, and each link on the way with its target.
fn follow(path: &Path) -> Option<(PathBuf, Vec<(PathBuf, PathBuf)>)> {
    let (mut real, mut links, mut rest) = (PathBuf::new(), Vec::new(), path.to_owned());
    while links.len() <= MAX_LINKS {
        let mut parts = rest.components();
        match parts.next() {
            None => return real.is_absolute().then_some((real, links)),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => drop(real.pop()),
            Some(part) => real.push(part),
        }
        rest = parts.as_path().to_owned();
        if real.symlink_metadata().ok()?.is_symlink() {
            let target = fs::read_link(&real).ok()?;
            rest = target.join(rest);
            links.push((real.clone(), target));
            real.pop();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn machine(folders: &[&str]) -> (tempfile::TempDir, PathBuf) {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        folders.iter().for_each(|folder| fs::create_dir_all(root.join(folder)).unwrap());
        (scratch, root)
    }

    #[test]
    fn a_hidden_folder_is_cut_out_of_a_shown_one() {
        let (_scratch, root) = machine(&["opt/tool", "opt/src/other", "opt/src/collection"]);
        symlink("src/collection", root.join("opt/shortcut")).unwrap();
        let mut view = View::default();
        view.rules.insert(root.join("opt/src/collection"), Access::Hide);

        assert!(view.offer(&root.join("opt")));
        assert!(!view.offer(&root.join("opt/shortcut")));
        assert!(!view.show(&root.join("opt/shortcut")));

        let mut allowed = view.allowed();
        allowed.sort();
        assert_eq!(allowed, [root.join("opt/src/other"), root.join("opt/tool")]);
    }

    #[test]
    fn only_a_folder_whose_entries_are_all_shown_takes_their_place() {
        let (_scratch, root) = machine(&["full/a", "full/b", "part/a", "part/secret"]);
        let mut view = View::default();
        for path in ["full/a", "full/b", "part/a"] {
            view.offer(&root.join(path));
        }

        view.join_full_folders();

        let shown: Vec<&Path> = view.boundaries().map(|(path, _)| path).collect();
        assert_eq!(shown, [root.join("full"), root.join("part/a")]);
    }

    #[test]
    fn a_loop_of_links_leads_nowhere() {
        let (_scratch, root) = machine(&[]);
        symlink("b", root.join("a")).unwrap();
        symlink("a", root.join("b")).unwrap();
        assert_eq!(follow(&root.join("a")), None);
    }
}
