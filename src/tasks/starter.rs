//! The coding tasks that ship in the binary, as `tasks: starter`.

use include_dir::{Dir, DirEntry, include_dir};

use crate::base::files::{Entry, Mode, Tree};

static STARTER: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/starter");

pub fn files() -> Tree {
    embedded(&STARTER)
}

/// Reads a folder that was built into the binary. File modes are lost there, so `#!` marks a program.
pub fn embedded(folder: &Dir) -> Tree {
    let mut tree = Tree::default();
    let mut pending: Vec<&DirEntry> = folder.entries().iter().collect();
    while let Some(found) = pending.pop() {
        if found.path().file_name().is_some_and(|name| Tree::is_litter(&name.to_string_lossy())) {
            continue;
        }
        pending.extend(found.children());
        if let Some(file) = found.as_file() {
            let mode =
                if file.contents().starts_with(b"#!") { Mode::Executable } else { Mode::File };
            tree.insert(
                file.path().to_string_lossy(),
                Entry { bytes: file.contents().into(), mode },
            );
        }
    }
    tree
}
