//! Symbolic links inside a skill, replaced by copies of what they lead to.

use std::path::Path;

use crate::base::files::{self, Mode, Tree};
use crate::error::{Error, Result};

const MAX_CHAIN: usize = 8;
const MAX_FILES: usize = 100_000;

pub fn resolve(tree: &Tree) -> Result<Tree> {
    let mut resolved = Tree::default();
    for (path, _) in tree.iter() {
        copy(tree, path, path, 0, &mut resolved).map_err(|error| error.at(path))?;
    }
    Ok(resolved)
}

/// Copies the file, link or folder `from` to the path `to`.
fn copy(tree: &Tree, from: &str, to: &str, chain: usize, resolved: &mut Tree) -> Result<()> {
    let refuse =
        |fault: &str| Err(Error::new(fault).help("replace the link with a copy, or remove it"));
    if chain > MAX_CHAIN || resolved.len() > MAX_FILES {
        return refuse("is a link that leads in a circle, or through more than 8 others");
    }
    match tree.get(from) {
        Some(link) if link.mode == Mode::Link => {
            let target = files::normalise(
                &Path::new(from).with_file_name(&*String::from_utf8_lossy(&link.bytes)),
            );
            copy(tree, &target.to_string_lossy(), to, chain + 1, resolved)
        }
        Some(file) => {
            resolved.insert(to, file.clone());
            Ok(())
        }
        None => {
            let folder = tree.below(from);
            if folder.is_empty() {
                return refuse("is a link to nothing inside the skill");
            }
            folder.iter().try_for_each(|(name, _)| {
                copy(tree, &format!("{from}/{name}"), &format!("{to}/{name}"), chain, resolved)
            })
        }
    }
}
