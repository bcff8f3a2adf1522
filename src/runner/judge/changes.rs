//! A patch cut down to what a judge can read, without letting one file crowd out the others.

use super::document::Format;
use crate::format::patch;

const FILE_HEADER: &str = "diff --git ";
const BINARY_BODY: &str = "\nGIT binary patch\n";

pub fn shown(patch: &[u8], limit: usize) -> String {
    let text = String::from_utf8_lossy(patch);
    let mut files: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        match files.last_mut().filter(|_| !line.starts_with(FILE_HEADER)) {
            Some(file) => file.push_str(line),
            None => files.push(line.to_owned()),
        }
    }
    let files: Vec<String> = files.into_iter().map(without_bulk).collect();
    share(&files, limit).concat()
}

/// Cuts the longest of these texts, until all fit in `limit` characters.
pub fn share(files: &[String], limit: usize) -> Vec<String> {
    let mut lengths: Vec<usize> = files.iter().map(|file| file.chars().count()).collect();
    lengths.sort_unstable();
    // Each file may have an equal share of what the smaller ones leave.
    let (mut left, mut most) = (limit, limit);
    for (done, length) in lengths.iter().enumerate() {
        most = left / (lengths.len() - done);
        if *length > most {
            break;
        }
        left -= length;
    }
    files.iter().map(|file| clip(file, most)).collect()
}

fn without_bulk(file: String) -> String {
    let changes = patch::changes(file.as_bytes()).unwrap_or_default();
    let header = file.lines().next().unwrap_or_default();
    if changes.iter().any(|change| patch::is_lockfile(&change.path)) {
        return format!("{header}\n[a lockfile]\n");
    }
    if changes.iter().any(|change| !change.deleted && Format::of(&change.path).is_some()) {
        return format!("{header}\n[its text is under `documents`]\n");
    }
    match file.split_once(BINARY_BODY) {
        Some((header, _)) => format!("{header}\n[a binary file]\n"),
        None => file,
    }
}

pub fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => {
            format!("{}\n[{} more bytes are not shown]\n", &text[..end], text.len() - end)
        }
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::{Entry, Tree};

    #[test]
    fn no_large_file_hides_the_work() {
        let files = Tree::from_iter([
            ("data.txt", Entry::file("row\n".repeat(5000))),
            ("logo.png", Entry::file([0, 1, 2].repeat(5000))),
            ("package-lock.json", Entry::file("pinned\n".repeat(5000))),
            ("src/app.js", Entry::file("the work\n")),
        ]);

        let shown = shown(&patch::diff(&Tree::default(), &files), 1000);

        assert!(shown.contains("+the work") && shown.contains("+row"), "{shown}");
        assert!(shown.contains("[a binary file]") && !shown.contains("pinned"), "{shown}");
        assert!(shown.len() < 1100);
    }

    #[test]
    fn a_patch_within_the_limit_is_whole() {
        let files =
            Tree::from_iter([("a", Entry::file("a\n".repeat(200))), ("b", Entry::file("b\n"))]);
        let patch = patch::diff(&Tree::default(), &files);
        assert_eq!(shown(&patch, patch.len()).as_bytes(), patch);
    }
}
