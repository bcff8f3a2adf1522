//! Which licence of the SPDX list a name or a text is.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use spdx::LicenseId;

use crate::base::text;

/// Licences that allow any copy, also a changed one.
const FREE: [&str; 9] = [
    "MIT",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "ISC",
    "0BSD",
    "Unlicense",
    "CC0-1.0",
    "CC-BY-4.0",
];
/// Licences that forbid changes or some uses, or would bind the collection to their own terms.
const BINDING: [&str; 10] = [
    "MPL-2.0",
    "AGPL-3.0",
    "LGPL-3.0",
    "GPL-3.0",
    "GPL-2.0",
    "CC-BY-NC-SA-4.0",
    "CC-BY-NC-ND-4.0",
    "CC-BY-NC-4.0",
    "CC-BY-ND-4.0",
    "CC-BY-SA-4.0",
];
/// Words of titles and links, in which copies of one licence differ. None can restrict anything.
const FILLER: [&str; 14] = [
    "the",
    "license",
    "licence",
    "mit",
    "bsd",
    "0bsd",
    "isc",
    "unlicense",
    "clause",
    "creative",
    "commons",
    "http",
    "https",
    "and",
];
/// Restrictions that people put beside their name, where the text is not compared.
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
/// The share of a text that must come from a binding licence for it to be named so.
const NEARLY_ALL: f64 = 0.9;

/// The places inside the terms where the holder's name goes.
static HOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(neither-the-name-of|provided-by|event-shall)(?:-[a-z0-9]+){1,7}?-(nor|as-is|be-liable)";
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn is_free(licence: LicenseId) -> bool {
    FREE.contains(&licence.name)
}

pub fn by_name(name: &str) -> Option<LicenseId> {
    let plain = |name: &str| {
        let slug = text::slug(name);
        let filler = ["the", "license", "licence", "version", "only", "or", "later", "0"];
        slug.split('-').filter(|word| !filler.contains(word)).collect::<String>()
    };
    // A slug would drop a restriction that is written in another script.
    let is_named = |id: &&str| name.is_ascii() && plain(id) == plain(name);
    spdx::license_id(FREE.into_iter().chain(BINDING).find(is_named).unwrap_or(name))
}

pub fn by_text(text: &str) -> Option<LicenseId> {
    free_licence(text).or_else(|| binding_licence(text))
}

/// The free licence that the text is, word for word but for its title, its layout and its holder.
fn free_licence(text: &str) -> Option<LicenseId> {
    let slug = text::slug(text);
    if RIDERS.iter().any(|rider| slug.contains(rider)) {
        return None;
    }
    let terms = terms(text);
    let is_same = |licence: &LicenseId| {
        // What follows the end of Apache's terms is advice on using them, which many leave out.
        let whole = licence.text();
        let cuts = ["END OF TERMS AND CONDITIONS", "APPENDIX"].map(|end| whole.split(end).next());
        cuts.into_iter().flatten().chain([whole]).any(|standard| self::terms(standard) == terms)
    };
    FREE.into_iter().filter_map(spdx::license_id).find(is_same)
}

/// The binding licence that the text is nearest to. Nothing is copied under it, so near is enough.
fn binding_licence(text: &str) -> Option<LicenseId> {
    let phrases = |text: &str| -> HashSet<String> {
        terms(text).windows(4).map(|words| words.join(" ")).collect()
    };
    let own = phrases(text);
    let distance = |licence: LicenseId| {
        let standard = phrases(licence.text());
        let shared = own.intersection(&standard).count();
        let is_near = shared as f64 > own.len() as f64 * NEARLY_ALL;
        is_near.then(|| (own.symmetric_difference(&standard).count(), licence))
    };
    let near = BINDING.into_iter().filter_map(spdx::license_id).filter_map(distance);
    near.min_by_key(|(distance, _)| *distance).map(|(_, licence)| licence)
}

/// The words of a licence that bear on what it allows, in lower case.
fn terms(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let lines = lower.lines().filter(|line| !names_holder(line));
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let slug = HOLDER.replace_all(&slug, "$1-$2").replace("all-rights-reserved", "");
    let is_numbering = |word: &str| word.len() < 2 || word.chars().all(|c| c.is_ascii_digit());
    let counts = |word: &&str| !FILLER.contains(word) && !is_numbering(word);
    slug.split('-').filter(counts).map(str::to_owned).collect()
}

/// Whether a line in lower case is a copyright notice, or the blank for one.
fn names_holder(line: &str) -> bool {
    let line = line.trim_start();
    let has_year = line.contains(|c: char| c.is_ascii_digit() || "(©".contains(c));
    line.starts_with("copyright") && (has_year || line.contains("yyyy") || line.contains("<year>"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::base::files;

    fn name_of(text: &str) -> Option<&'static str> {
        by_text(text).map(|licence| licence.name)
    }

    fn standard(id: &str) -> &'static str {
        spdx::license_id(id).unwrap().text()
    }

    #[test]
    fn each_listed_licence_is_told_from_the_others() {
        for id in FREE.into_iter().chain(BINDING) {
            assert_eq!(name_of(standard(id)), Some(id));
        }
    }

    #[test]
    fn a_holders_name_may_stand_in_the_terms() {
        let own = standard("BSD-3-Clause").replace("the copyright holder", "Tidy Tools Ltd.");
        assert_eq!(name_of(&own), Some("BSD-3-Clause"));
    }

    #[test]
    fn a_free_licence_with_a_word_added_or_taken_out_is_none() {
        let edits = [
            ("is hereby granted", "is not hereby granted"),
            ("modify, ", ""),
            ("IN THE SOFTWARE.", "IN THE SOFTWARE. Do not share."),
            ("<copyright holders>", "Tidy Tools, for personal use"),
        ];
        for (old, new) in edits {
            assert_eq!(name_of(&standard("MIT").replace(old, new)), None, "{old}");
        }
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
            assert_eq!(name_of(&text), Some(id));
        }
    }
}
