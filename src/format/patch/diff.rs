//! The patch between two trees.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use git2::{ObjectType, Oid};
use similar::{Algorithm, DiffOp, DiffTag};

use super::{MODES, binary, name};
use crate::base::files::{Entry, Mode, Tree};

const CONTEXT_LINES: usize = 3;
/// How long to search for the shortest diff. After that it is still right, but may be longer.
const SEARCH_TIME: Duration = Duration::from_secs(10);
/// A larger file is deleted by its id, without listing its lines.
const MAX_LISTED_DELETION: usize = 1 << 20;

pub fn diff(old: &Tree, new: &Tree) -> Vec<u8> {
    let paths: BTreeSet<&str> = old.iter().chain(new.iter()).map(|(path, _)| path).collect();
    let mut patch = Vec::new();
    for path in paths {
        match (old.get(path), new.get(path)) {
            (old, new) if old == new => {}
            (Some(old), Some(new)) if (old.mode == Mode::Link) != (new.mode == Mode::Link) => {
                write_file(path, Some(old), None, &mut patch);
                write_file(path, None, Some(new), &mut patch);
            }
            (old, new) => write_file(path, old, new, &mut patch),
        }
    }
    patch
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}

/// Splits text into lines, each with its line end.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

fn line_changes(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old,
        new,
        Some(Instant::now() + SEARCH_TIME),
    )
}

fn write_file(path: &str, old: Option<&Entry>, new: Option<&Entry>, patch: &mut Vec<u8>) {
    let (old_name, new_name) = (name::quoted("a", path), name::quoted("b", path));
    let modes = match (old.map(mode), new.map(mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    patch.extend(format!("diff --git {old_name} {new_name}\n{modes}").bytes());
    let [before, after] = [old, new].map(|entry| entry.map_or(&[][..], |entry| &entry.bytes));
    if before == after {
        return;
    }
    let same_mode =
        old.filter(|_| modes.is_empty()).map_or(String::new(), |old| format!(" {}", mode(old)));
    patch.extend(format!("index {}..{}{same_mode}\n", blob_id(old), blob_id(new)).bytes());
    if is_binary(before)
        || is_binary(after)
        || (new.is_none() && before.len() > MAX_LISTED_DELETION)
    {
        patch.extend(format!("GIT binary patch\nliteral {}\n", after.len()).bytes());
        binary::write(after, patch);
        patch.push(b'\n');
        return;
    }
    let old_name = if old.is_some() { &old_name } else { "/dev/null" };
    let new_name = if new.is_some() { &new_name } else { "/dev/null" };
    patch.extend(format!("--- {old_name}\n+++ {new_name}\n").bytes());
    write_hunks(&lines(before), &lines(after), patch);
}

fn write_hunks(old: &[&[u8]], new: &[&[u8]], patch: &mut Vec<u8>) {
    // Positions are counted here, since an insertion's place in the old file may be given loosely.
    let mut growth = 0;
    for hunk in similar::group_diff_ops(line_changes(old, new), CONTEXT_LINES) {
        let old_count: usize = hunk.iter().map(|change| change.old_range().len()).sum();
        let new_count: usize = hunk.iter().map(|change| change.new_range().len()).sum();
        let old_start = hunk
            .iter()
            .map(DiffOp::old_range)
            .find(|range| !range.is_empty())
            .map_or(0, |range| range.start);
        let new_start = old_start.saturating_add_signed(growth);
        growth += new_count as isize - old_count as isize;
        patch.extend(
            format!(
                "@@ -{} +{} @@\n",
                span(old_start..old_start + old_count),
                span(new_start..new_start + new_count)
            )
            .bytes(),
        );
        for change in hunk {
            if change.tag() == DiffTag::Equal {
                write_lines(b' ', &old[change.old_range()], patch);
            } else {
                write_lines(b'-', old.get(change.old_range()).unwrap_or_default(), patch);
                write_lines(b'+', new.get(change.new_range()).unwrap_or_default(), patch);
            }
        }
    }
}

fn write_lines(sign: u8, lines: &[&[u8]], patch: &mut Vec<u8>) {
    for line in lines {
        patch.push(sign);
        patch.extend(*line);
        if !line.ends_with(b"\n") {
            patch.extend(b"\n\\ No newline at end of file\n");
        }
    }
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn mode(entry: &Entry) -> &'static str {
    MODES.iter().find(|(mode, _)| *mode == entry.mode).map_or("", |(_, digits)| digits)
}

fn blob_id(entry: Option<&Entry>) -> String {
    let id = entry.and_then(|entry| Oid::hash_object(ObjectType::Blob, &entry.bytes).ok());
    id.map_or_else(|| "0".repeat(40), |id| id.to_string())
}
