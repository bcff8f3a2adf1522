//! Symbolic links inside a skill, replaced by copies of what they lead to.

use crate::base::files::Tree;
use crate::base::files::links::Followed;
use crate::error::{Error, Result};

const MAX_CHAIN: usize = 8;
const MAX_FILES: usize = 100_000;
const DANGLING: &str = "is a link to nothing inside the skill";

pub fn resolve(tree: &Tree) -> Result<Tree> {
    let mut resolved = Tree::default();
    for (path, _) in tree.iter() {
        copy(tree, path, path, 0, &mut resolved).map_err(|error| error.at(path))?;
    }
    Ok(resolved)
}

/// Copies the file, link or folder `from` to the path `to`.
fn copy(tree: &Tree, from: &str, to: &str, depth: usize, resolved: &mut Tree) -> Result<()> {
    let refuse =
        |fault: &str| Err(Error::new(fault).help("replace the link with a copy, or remove it"));
    let real = match tree.follow(from, MAX_CHAIN)? {
        Followed::To(real) if depth <= MAX_CHAIN && resolved.len() <= MAX_FILES => real,
        Followed::Outside => return refuse(DANGLING),
        _ => return refuse("is a link that leads in a circle, or through more than 8 others"),
    };
    if let Some(file) = tree.get(&real) {
        resolved.insert(to, file.clone());
        return Ok(());
    }
    let folder = tree.below(&real);
    if folder.is_empty() {
        return refuse(DANGLING);
    }
    folder.iter().try_for_each(|(name, _)| {
        copy(tree, &format!("{real}/{name}"), &format!("{to}/{name}"), depth + 1, resolved)
    })
}
