//! Whether a skill's licence lets a collection hold a copy, and a shuffled one.
//!
//! When in doubt, no copy is made: a wrong copy publishes someone's text, and withholding it harms nobody.

use std::collections::BTreeSet;
use std::path::Path;

use super::listing::Listing;
use super::recognise::{by_name, by_text, is_free};
use crate::base::files;
use crate::error::Result;

pub struct Licensing {
    /// The SPDX id, or several joined by `AND`. `None` unless all that applies was recognised.
    pub id: Option<String>,
    pub may_copy: bool,
    pub notice: String,
}

const LICENCE_FILES: [&str; 4] = ["license", "licence", "copying", "unlicense"];

/// The terms of the files at `origins`: the nearest licence files above each, and the frontmatter's `license`.
pub fn of(
    listing: &Listing,
    origins: &BTreeSet<String>,
    declared: Option<&str>,
) -> Result<Licensing> {
    let folders: BTreeSet<&Path> =
        origins.iter().filter_map(|path| Path::new(path).parent()).collect();
    let mut paths = BTreeSet::new();
    let mut verdicts = Vec::new();
    let mut notices = BTreeSet::new();
    let named = declared.and_then(by_name);
    for folder in &folders {
        let mut above =
            folder.ancestors().map(|folder| files_named(listing, folder, &LICENCE_FILES));
        match above.find(|found| !found.is_empty()) {
            Some(found) => paths.extend(found),
            None => verdicts.push(named),
        }
        notices.extend(
            folder.ancestors().flat_map(|folder| files_named(listing, folder, &["notice"])),
        );
    }
    // Words such as `See LICENSE.txt` defer to the skill's own file, and any others are terms themselves.
    let defers = |words: &str| {
        let is_named =
            |path: &str| path.rsplit('/').next().is_some_and(|name| words.contains(name));
        paths.iter().any(|path| origins.contains(*path) && is_named(path))
            && !words.to_lowercase().contains("proprietary")
    };
    if declared.is_some_and(|words| named.is_some() || !defers(words)) {
        verdicts.push(named);
    }

    let read = |path| files::decode(&listing.read(&listing.resolve(path)?)?);
    let mut notice = declared
        .map(|words| format!("Its frontmatter says: license: {words}\n"))
        .unwrap_or_default();
    for path in paths.iter().chain(&notices) {
        let text = read(path).unwrap_or_default();
        verdicts.extend(paths.contains(path).then(|| by_text(&text)));
        notice += &format!("\n--- {path} ---\n\n{}\n", text.trim_end());
    }
    let known: Option<Vec<_>> = verdicts.into_iter().collect();
    let known = known.unwrap_or_default();
    let ids: BTreeSet<&str> = known.iter().map(|licence| licence.name).collect();
    Ok(Licensing {
        id: (!ids.is_empty()).then(|| Vec::from_iter(ids).join(" AND ")),
        may_copy: !known.is_empty() && known.into_iter().all(is_free),
        notice,
    })
}

/// The files directly in `folder` with names such as `LICENSE`, `License.md` and `LICENSE-MIT`.
fn files_named<'a>(listing: &'a Listing, folder: &Path, stems: &[&str]) -> Vec<&'a str> {
    let is_named = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        let is_code = [".py", ".js", ".ts", ".sh", ".go", ".rs", ".json"]
            .iter()
            .any(|end| name.ends_with(end));
        !is_code && name.split(['.', '-', '_']).any(|word| stems.contains(&word))
    };
    let direct = listing
        .below(&folder.to_string_lossy())
        .filter(|path| Path::new(path).parent() == Some(folder));
    direct.filter(is_named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIT: &str = include_str!("../../../LICENSE");

    /// The terms of `skills/tidy` among `files`.
    fn terms(files: &[(&str, &str)], declared: Option<&str>) -> (Option<String>, bool) {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files.iter().chain(&[("skills/tidy/SKILL.md", "Be tidy.")]) {
            files::write_atomically(&folder.path().join(path), text).unwrap();
        }
        let listing = Listing::of_folder(folder.path(), None).unwrap();
        let terms =
            of(&listing, &listing.content("skills/tidy").unwrap().origins, declared).unwrap();
        (terms.id, terms.may_copy)
    }

    #[test]
    fn a_free_licence_above_the_skill_or_in_its_frontmatter_allows_a_copy() {
        let allowed = (Some("MIT".to_owned()), true);
        assert_eq!(terms(&[("LICENSE", MIT)], None), allowed);
        assert_eq!(
            terms(&[("Licence.md", &format!("\u{feff}{}", MIT.replace('\n', "\r\n")))], None),
            allowed
        );
        assert_eq!(terms(&[], Some("The MIT License")), allowed);
        assert_eq!(
            terms(&[("skills/tidy/LICENSE.txt", MIT)], Some("Complete terms in LICENSE.txt")),
            allowed
        );
        assert_eq!(
            terms(&[], Some("Apache License, Version 2.0")),
            (Some("Apache-2.0".into()), true)
        );
    }

    #[test]
    fn no_licence_allows_no_copy() {
        assert_eq!(terms(&[("other/LICENSE", MIT)], None), (None, false));
    }

    #[test]
    fn the_skills_own_terms_override_the_repositorys() {
        let reserved = "All rights reserved.";
        assert!(!terms(&[("LICENSE", MIT), ("skills/tidy/LICENSE.txt", reserved)], None).1);
        assert!(!terms(&[("LICENSE", MIT), ("skills/tidy/fonts/LICENSE", reserved)], None).1);
        assert!(!terms(&[("LICENSE", MIT)], Some("Proprietary")).1);
        assert!(!terms(&[("LICENSE", MIT)], Some("See LICENSE.txt")).1);
        assert!(!terms(&[("LICENSE", reserved)], Some("MIT")).1);
    }

    #[test]
    fn a_free_licence_with_a_rider_allows_no_copy() {
        let long = "The files under skills/ are sold separately, and each buyer may keep one copy on one machine of their own.";
        for rider in ["For personal use.", "禁止转载和商业使用。", long] {
            assert!(!terms(&[("LICENSE", &format!("{MIT}\n{rider}\n"))], None).1, "{rider}");
        }
    }

    #[test]
    fn a_licence_that_would_bind_the_collection_is_named_and_allows_no_copy() {
        assert_eq!(terms(&[], Some("CC BY-NC-SA 4.0")), (Some("CC-BY-NC-SA-4.0".into()), false));
        assert_eq!(terms(&[], Some("EPL-2.0")), (Some("EPL-2.0".into()), false));
        assert_eq!(terms(&[], Some("GPL-3.0-or-later")), (Some("GPL-3.0".into()), false));
    }
}
