//! Lists what a git tree object holds.

use git2::{Oid, Repository};

use crate::base::files::{self, Mode, Tree};
use crate::error::{Error, Result};

const MAX_ENTRIES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blob(Mode),
    Folder,
    Submodule,
}

impl Kind {
    pub fn of(entry: &git2::TreeEntry) -> Self {
        Self::of_mode(entry.filemode())
    }

    pub fn of_mode(bits: i32) -> Self {
        match bits & 0o170_000 {
            0o040_000 => Self::Folder,
            0o120_000 => Self::Blob(Mode::Link),
            0o100_000 if bits & 0o100 != 0 => Self::Blob(Mode::Executable),
            0o100_000 => Self::Blob(Mode::File),
            _ => Self::Submodule,
        }
    }
}

/// Whether a repository was cloned with `--filter`, and so may lack what its trees name.
pub fn is_partial_clone(git: &Repository) -> bool {
    let names_a_source = |config: git2::Config| {
        let entries = config.entries(Some(r"^(remote\..*\.promisor|extensions\.partialclone)$"));
        entries.is_ok_and(|mut entries| entries.next().is_some())
    };
    git.config().is_ok_and(names_a_source)
}

/// Each file and link below a tree, by its path. Like [`Tree::read`], it passes over litter.
pub fn blobs(git: &Repository, tree: Oid) -> Result<Vec<(String, Mode, Oid)>> {
    let (mut blobs, mut folders, mut entries) = (Vec::new(), vec![(String::new(), tree)], 0);
    while let Some((folder, id)) = folders.pop() {
        for entry in &git.find_tree(id)? {
            let name = String::from_utf8_lossy(entry.name_bytes());
            entries += 1;
            match Kind::of(&entry) {
                _ if entries > MAX_ENTRIES => {
                    return Err(Error::new(
                        "the commit holds more than the limit of 1,000,000 files",
                    )
                    .help("use a copy of only the folder that you need"));
                }
                _ if Tree::is_litter(&name) || !files::stays_inside(&name) => {}
                Kind::Folder => folders.push((format!("{folder}{name}/"), entry.id())),
                Kind::Blob(mode) => blobs.push((format!("{folder}{name}"), mode, entry.id())),
                Kind::Submodule => {}
            }
        }
    }
    Ok(blobs)
}
