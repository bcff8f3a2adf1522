//! Whether a skill's licence lets a collection hold a copy, and a shuffled one.
//!
//! When in doubt, no copy is made: a wrong copy publishes someone's text, and withholding it harms nobody.

use std::collections::BTreeSet;
use std::path::Path;

use super::listing::Listing;
use crate::base::{files, text};
use crate::error::Result;

pub struct Licensing {
    /// The SPDX id, or several joined by `AND`. `None` unless all that applies was recognised.
    pub id: Option<String>,
    pub may_copy: bool,
    pub notice: String,
}

struct Licence {
    id: &'static str,
    /// Slugs that its text holds.
    phrases: &'static [&'static str],
    /// The words of its standard text, if it allows any copy. A longer text has terms of its own.
    free_up_to: Option<usize>,
}

const fn free(id: &'static str, words: usize, phrases: &'static [&'static str]) -> Licence {
    Licence { id, phrases, free_up_to: Some(words) }
}

/// A licence that forbids changes or some uses, or would bind the collection to its own terms.
const fn binding(id: &'static str, phrases: &'static [&'static str]) -> Licence {
    Licence { id, phrases, free_up_to: None }
}

const BSD: &str = "redistribution-and-use-in-source-and-binary-forms-with-or-without-modification";
const ISC: &str = "distribute-this-software-for-any-purpose-with-or-without-fee";

/// The first that matches wins, so a licence comes before any other that its text names.
const LICENCES: [Licence; 19] = [
    binding("MPL-2.0", &["mozilla-public-license-version-2-0"]),
    binding("AGPL-3.0", &["gnu-affero-general-public-license-version-3"]),
    binding("LGPL-3.0", &["gnu-lesser-general-public-license-version-3"]),
    binding("GPL-3.0", &["gnu-general-public-license-version-3"]),
    binding("GPL-2.0", &["gnu-general-public-license-version-2"]),
    binding("CC-BY-NC-SA-4.0", &["attribution-noncommercial-sharealike-4-0"]),
    binding("CC-BY-NC-ND-4.0", &["attribution-noncommercial-noderivatives-4-0"]),
    binding("CC-BY-NC-4.0", &["attribution-noncommercial-4-0"]),
    binding("CC-BY-ND-4.0", &["attribution-noderivatives-4-0"]),
    binding("CC-BY-SA-4.0", &["attribution-sharealike-4-0"]),
    free("CC-BY-4.0", 2800, &["attribution-4-0-international"]),
    free("CC0-1.0", 1088, &["cc0-1-0-universal"]),
    free("Apache-2.0", 1608, &["apache-license-version-2-0", "grant-of-copyright-license"]),
    free(
        "MIT",
        168,
        &[
            "permission-is-hereby-granted-free-of-charge",
            "without-restriction",
            "copies-of-the-software",
        ],
    ),
    free("BSD-3-Clause", 220, &[BSD, "endorse-or-promote"]),
    free("BSD-2-Clause", 187, &[BSD]),
    free("ISC", 118, &[ISC, "provided-that"]),
    free("0BSD", 103, &[ISC]),
    free("Unlicense", 200, &["free-and-unencumbered-software-released-into-the-public-domain"]),
];
/// Room for a title and the holder's name.
const SPARE_WORDS: usize = 15;
/// Phrases of added restrictions, which can be too short to show in the word count.
const RIDERS: [&str; 9] = [
    "commons-clause",
    "noncommercial-use",
    "non-commercial-use",
    "no-commercial",
    "not-for-commercial",
    "personal-use",
    "not-be-redistributed",
    "not-redistribute",
    "does-not-cover",
];

/// The terms of the files at `origins`: the nearest licence files above each, and the frontmatter's `license`.
pub fn of(
    listing: &Listing,
    origins: &BTreeSet<String>,
    declared: Option<&str>,
) -> Result<Licensing> {
    let folders: BTreeSet<&Path> =
        origins.iter().filter_map(|path| Path::new(path).parent()).collect();
    let (mut paths, mut verdicts, mut notices) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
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
    let known: Option<Vec<&Licence>> = verdicts.into_iter().collect();
    let known = known.unwrap_or_default();
    let ids: BTreeSet<&str> = known.iter().map(|licence| licence.id).collect();
    Ok(Licensing {
        id: (!ids.is_empty()).then(|| Vec::from_iter(ids).join(" AND ")),
        may_copy: !known.is_empty() && known.iter().all(|licence| licence.free_up_to.is_some()),
        notice,
    })
}

const LICENCE_FILES: [&str; 4] = ["license", "licence", "copying", "unlicense"];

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

fn by_name(name: &str) -> Option<&'static Licence> {
    let plain = |name: &str| {
        let slug = text::slug(name);
        let filler = ["the", "license", "licence", "version", "only", "or", "later", "0"];
        slug.split('-').filter(|word| !filler.contains(word)).collect::<String>()
    };
    // A slug would drop a restriction that is written in another script.
    LICENCES.iter().find(|licence| name.is_ascii() && plain(licence.id) == plain(name))
}

fn by_text(text: &str) -> Option<&'static Licence> {
    let is_holder = |line: &str| {
        let line = line.trim_start().to_lowercase();
        line.starts_with("copyright")
            && line.contains(|c: char| c.is_ascii_digit() || "(©".contains(c))
    };
    let slug = text::slug(text);
    let licence = LICENCES
        .iter()
        .find(|licence| licence.phrases.iter().all(|phrase| slug.contains(phrase)))?;
    let Some(standard) = licence.free_up_to else { return Some(licence) };
    let terms: Vec<&str> = text.lines().filter(|line| !is_holder(line)).collect();
    let terms = terms.join("\n");
    let has_rider = text::slug(&terms).split('-').count() > standard + SPARE_WORDS
        || terms.contains(|c: char| c.is_alphabetic() && !c.is_ascii())
        || RIDERS.iter().any(|rider| slug.contains(rider));
    (!has_rider).then_some(licence)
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
        assert_eq!(terms(&[], Some("GPL-3.0-or-later")), (Some("GPL-3.0".into()), false));
    }

    #[test]
    #[ignore = "needs Debian's /usr/share/common-licenses"]
    fn the_standard_texts_are_recognised() {
        let texts = [
            ("Apache-2.0", "Apache-2.0"),
            ("BSD", "BSD-3-Clause"),
            ("CC0-1.0", "CC0-1.0"),
            ("GPL-2", "GPL-2.0"),
            ("GPL-3", "GPL-3.0"),
            ("LGPL-3", "LGPL-3.0"),
            ("MPL-2.0", "MPL-2.0"),
        ];
        for (file, id) in texts {
            let text =
                files::read_text(&Path::new("/usr/share/common-licenses").join(file)).unwrap();
            assert_eq!(by_text(&text).map(|licence| licence.id), Some(id));
        }
    }
}
