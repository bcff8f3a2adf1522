//! Applying a patch to a tree. Nothing here touches the disk.

use super::parse::{self, Body, Hunk};
use crate::base::files::{Entry, Mode, Tree};
use crate::error::{Error, Result};

/// Applies a patch. No path of the result lies below a file or a link, so writing it follows no link.
pub fn apply(start: &Tree, patch: &[u8]) -> Result<Tree> {
    let mut tree = start.clone();
    for file in parse::parse(patch)? {
        let old = tree.remove(&file.path);
        if old.is_some() == file.created {
            return Err(misfit(
                &file.path,
                if file.created { "is there already" } else { "is missing" },
            ));
        }
        let bytes = match file.body {
            Body::Literal(bytes) => bytes,
            Body::Hunks(hunks) => edited(old.as_ref().map_or(&[], |old| &old.bytes), &hunks)
                .ok_or_else(|| misfit(&file.path, "has other lines than the patch expects"))?,
        };
        if !file.deleted {
            let mode = file.mode.or(old.map(|old| old.mode)).unwrap_or(Mode::File);
            tree.insert(file.path, Entry { bytes: bytes.into(), mode });
        }
    }
    for (path, _) in tree.iter() {
        if path.match_indices('/').any(|(end, _)| tree.get(&path[..end]).is_some()) {
            return Err(misfit(path, "would lie below a file or a link"));
        }
    }
    Ok(tree)
}

fn misfit(path: &str, fault: &str) -> Error {
    Error::new(format!("the patch does not fit the task's starting files: `{path}` {fault}"))
        .help("restore the patch and the task, and make setup.sh write the same files every time")
}

fn edited(old: &[u8], hunks: &[Hunk]) -> Option<Vec<u8>> {
    let old = super::lines(old);
    let (mut new, mut next) = (Vec::new(), 0);
    for hunk in hunks {
        new.extend(old.get(next..hunk.start)?);
        next = hunk.start;
        for (sign, line) in &hunk.lines {
            if *sign != b'+' {
                old.get(next).filter(|expected| *expected == line)?;
                next += 1;
            }
            if *sign != b'-' {
                new.push(*line);
            }
        }
    }
    new.extend(old.get(next..)?);
    Some(new.concat())
}
