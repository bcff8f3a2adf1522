//! The modes, owners and empty folders of a container's workspace.
//!
//! A workspace is written from files that have none of these, and we must own it to read it. So they
//! are listed after each process, and restored before the next.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{getegid, geteuid};
use walkdir::WalkDir;

/// Lists the current folder. No name can hold the `//` that ends each entry.
pub const LIST: &str = "find . -exec stat -c '%f %u:%g %n//' {} + 2>/dev/null";
const ROOT: &str = "0:0";

const KIND: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const LINK: u32 = 0o120_000;
const EXECUTABLE: u32 = 0o100;
/// A change of owner clears these.
const SET_ID: u32 = 0o6000;
const PATHS_PER_COMMAND: usize = 100;

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    /// With the bits of its kind.
    mode: u32,
    /// `None` is whoever works in the workspace.
    owner: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// By paths that start with `.`, which is the workspace.
    entries: BTreeMap<PathBuf, Entry>,
    /// Whether an agent left them, so that they name all the folders of its work.
    are_agents: bool,
}

impl Attributes {
    /// Reads what [`LIST`] printed.
    pub fn parse(mut listing: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let mut fields = line.splitn(3, |byte| *byte == b' ');
            let mode = u32::from_str_radix(str::from_utf8(fields.next()?).ok()?, 16).ok()?;
            let owner = Some(str::from_utf8(fields.next()?).ok()?.to_owned());
            Some((PathBuf::from(OsStr::from_bytes(fields.next()?)), Entry { mode, owner }))
        };
        let mut entries = BTreeMap::new();
        while let Some(end) = listing.windows(3).position(|bytes| bytes == b"//\n") {
            entries.extend(entry(&listing[..end]));
            listing = &listing[end + 3..];
        }
        Self { entries, are_agents: false }
    }

    /// Those of a folder of this machine, as a container whose root is our user sees them. What we do
    /// not own or cannot read has no owner.
    pub fn on_disk(folder: &Path) -> Self {
        let ours = (geteuid().as_raw(), getegid().as_raw());
        let mut entries: BTreeMap<PathBuf, Entry> = BTreeMap::new();
        let inside = |path: &Path| Path::new(".").join(path.strip_prefix(folder).unwrap_or(path));
        for found in WalkDir::new(folder) {
            let (path, metadata) = match &found {
                Ok(found) => (found.path(), found.path().symlink_metadata().ok()),
                Err(fault) => (fault.path().unwrap_or(folder), None),
            };
            let owner =
                metadata.as_ref().filter(|it| (it.uid(), it.gid()) == ours).map(|_| ROOT.into());
            entries.insert(inside(path), Entry { mode: metadata.map_or(0, |it| it.mode()), owner });
        }
        Self { entries, are_agents: false }
    }

    pub fn are_all_roots(&self) -> bool {
        self.entries.values().all(|entry| entry.owner.as_deref() == Some(ROOT))
    }

    /// As an image has them. Anyone may add to its workspace, since the arm's files lie there.
    pub fn of_image(mut self) -> Self {
        self.entries.entry(".".into()).and_modify(|root| root.owner = None);
        self
    }

    /// As setup.sh left them. What it made is for the agent to edit, whichever user that is.
    pub fn of_setup(mut self, before: &Self) -> Self {
        let user = self.entries.get(Path::new(".")).and_then(|root| root.owner.clone());
        for (path, entry) in &mut self.entries {
            let had_owner = before.entries.get(path).is_some_and(|old| old.owner.is_some());
            if !had_owner && entry.owner == user {
                entry.owner = None;
            }
        }
        self
    }

    pub fn of_agent(self) -> Self {
        Self { are_agents: !self.entries.is_empty(), ..self }
    }

    /// The lines of shell that give a workspace these attributes, as far as it has their files.
    /// `is_roots` says that root owns all of it now.
    pub fn restoring(&self, present: &Self, is_roots: bool) -> Vec<u8> {
        let made = self.missing_folders(present);
        let mut removed = Vec::new();
        if self.are_agents {
            let folders =
                present.entries.iter().rev().filter(|(_, entry)| entry.mode & KIND == FOLDER);
            removed.extend(folders.map(|(path, _)| path.as_path()));
            removed.retain(|path| !self.entries.contains_key(*path) && !is_in_git(path));
        }
        let mut owners: BTreeMap<&str, Vec<&Path>> = BTreeMap::new();
        let mut modes: BTreeMap<u32, Vec<&Path>> = BTreeMap::new();
        for (path, entry) in self.entries.iter().filter(|(path, _)| !is_in_git(path)) {
            let is_made = made.binary_search(&path.as_path()).is_ok();
            let Some(now) =
                present.entries.get(path).map(|now| now.mode).or(is_made.then_some(FOLDER))
            else {
                continue;
            };
            if let Some(owner) = entry.owner.as_deref().filter(|owner| !is_roots || *owner != ROOT)
            {
                owners.entry(owner).or_default().push(path);
            }
            // A patch from the logs may have changed a file's kind, or made it executable.
            let compared = if now & KIND == FOLDER { KIND } else { KIND | EXECUTABLE };
            let is_same_file = now & compared == entry.mode & compared && now & KIND != LINK;
            if is_same_file && (now != entry.mode || entry.mode & SET_ID != 0) {
                modes.entry(entry.mode & !KIND).or_default().push(path);
            }
        }
        let mut script =
            [commands("mkdir", &made), commands("rmdir 2>/dev/null", &removed)].concat();
        script.extend(
            owners.iter().flat_map(|(owner, paths)| commands(&format!("chown -h {owner}"), paths)),
        );
        script.extend(
            modes.iter().flat_map(|(mode, paths)| commands(&format!("chmod {mode:05o}"), paths)),
        );
        script
    }

    /// The agent's folders without files, in order. Others that are missing held the arm.
    fn missing_folders(&self, present: &Self) -> Vec<&Path> {
        let files = self.entries.iter().filter(|(_, entry)| entry.mode & KIND != FOLDER);
        let with_files: HashSet<&Path> = files.flat_map(|(path, _)| path.ancestors()).collect();
        let mut made: Vec<&Path> = Vec::new();
        for path in self.entries.keys().filter(|path| self.are_agents && !is_in_git(path)) {
            let has_parent = path.parent().is_some_and(|parent| {
                present.entries.get(parent).is_some_and(|entry| entry.mode & KIND == FOLDER)
                    || made.binary_search(&parent).is_ok()
            });
            if has_parent
                && !with_files.contains(path.as_path())
                && !present.entries.contains_key(path)
            {
                made.push(path);
            }
        }
        made
    }
}

/// A repository is made anew for each workspace.
fn is_in_git(path: &Path) -> bool {
    path.iter().any(|part| part == ".git")
}

fn commands(command: &str, paths: &[&Path]) -> Vec<u8> {
    let line = |paths: &[&Path]| {
        let quoted = shlex::bytes::try_join(paths.iter().map(|path| path.as_os_str().as_bytes()));
        [command.as_bytes(), b" ", &quoted.unwrap_or_default(), b"\n"].concat()
    };
    paths.chunks(PATHS_PER_COMMAND).flat_map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(lines: &[&str]) -> Attributes {
        Attributes::parse(
            lines.iter().map(|line| format!("{line}//\n")).collect::<String>().as_bytes(),
        )
    }

    fn script(attributes: &Attributes, present: &[&str], is_roots: bool) -> String {
        String::from_utf8(attributes.restoring(&listed(present), is_roots)).unwrap()
    }

    #[test]
    fn a_grader_gets_the_agents_modes_owners_and_empty_folders_but_no_trace_of_the_arm() {
        let left = listed(&[
            "41ed 0:0 .",
            "8180 7:8 ./a key\nof mine",
            "41ed 0:0 ./empty",
            "41c0 0:0 ./empty/inner",
            "41ed 0:0 ./.agents",
            "41ed 0:0 ./.agents/spare",
            "81a4 0:0 ./.agents/SKILL.md",
        ]);
        let present =
            ["41ed 0:0 .", "81a4 0:0 ./a key\nof mine", "41ed 0:0 ./deleted", "41ed 0:0 ./.git"];
        assert_eq!(
            script(&left.of_agent(), &present, true),
            "mkdir ./empty ./empty/inner\nrmdir 2>/dev/null ./deleted\nchown -h 7:8 './a key\nof mine'\n\
             chmod 00600 './a key\nof mine'\nchmod 00700 ./empty/inner\nchmod 00755 ./empty\n"
        );
    }

    #[test]
    fn an_images_mode_does_not_undo_a_patch_and_nothing_to_restore_is_no_script() {
        let image = listed(&["41ed 0:0 .", "8180 0:0 ./run.sh", "41ed 0:0 ./empty"]).of_image();
        assert_eq!(
            script(&image, &["41ed 0:0 .", "81ed 0:0 ./run.sh", "41ed 0:0 ./new"], true),
            ""
        );
    }

    #[test]
    fn another_user_gets_what_setup_made_and_not_what_the_image_gave_root() {
        let image = listed(&["41ed 0:0 .", "81a4 0:0 ./fixed"]).of_image();
        let files = ["41ed 0:0 .", "81a4 0:0 ./fixed", "81a4 0:0 ./made"];
        assert_eq!(
            script(&listed(&files).of_setup(&image), &files, false),
            "chown -h 0:0 ./fixed\n"
        );
    }
}
