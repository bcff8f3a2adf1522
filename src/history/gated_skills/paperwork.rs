//! Tells a README or a licence from a rules file that is only named like one.

use std::sync::LazyLock;

use regex::Regex;

use crate::format::skill::{Frontmatter, Syntax};

/// The stems of files that are written for people or for git.
const NAMES: [&str; 7] = [
    "changelog",
    "contributing",
    "notice",
    "code_of_conduct",
    ".gitkeep",
    ".gitignore",
    ".gitattributes",
];

/// A sentence that tells its reader how to work.
static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)
        \b(always|never|must|do\ not|don['’]t|make\ sure|you\ (should|are|will))\b
        | ^\W*(when|whenever|before|after|if)\b.*,
        | ^\W*(use|write|keep|end|start|begin|open|close|give|put|avoid|prefer|follow|ignore|be|act
            |answer|reply|respond|finish|ensure|check|run|send|delete|skip|include|name|say|do)\b";
    Regex::new(pattern).expect("a valid pattern")
});

/// Whether a lower-case file stem is that of paperwork, such as `readme.fr` or `license-mit`.
pub fn has_its_name(stem: &str) -> bool {
    NAMES.contains(&stem) || stem.split('.').next() == Some("readme") || is_licence(stem)
}

fn is_licence(stem: &str) -> bool {
    matches!(stem.split(['-', '.']).next(), Some("license" | "licence"))
}

/// Whether a file with such a name holds rules: it has frontmatter, a third of its sentences are
/// orders, or it is called a licence and says nothing of one.
pub fn holds_rules(stem: &str, text: &str) -> bool {
    let lower = text.to_lowercase();
    let prose = text.lines().filter(|line| !line.starts_with('#'));
    let sentences: Vec<&str> = prose
        .flat_map(|line| line.split(". "))
        .filter(|it| it.contains(char::is_alphabetic))
        .collect();
    let orders = sentences.iter().filter(|sentence| ORDER.is_match(sentence)).count();
    Frontmatter::parse(text, false).syntax != Syntax::Absent
        || (orders > 0 && 3 * orders >= sentences.len())
        || (is_licence(stem)
            && !["licen", "copyright", "public domain"].iter().any(|it| lower.contains(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_decides_what_is_paperwork() {
        for (stem, text, is_rules) in [
            (
                "readme",
                "# Skills\n\nOur skills.\n\n- [a](a): Use when writing.\n- [b](b): Notes.\n",
                false,
            ),
            ("license-mit", "MIT License\n\nCopyright (c) Someone\n", false),
            ("changelog", "## 1.0\n\n- Added a skill.\n", false),
            ("readme", "Always sign your answers. Readers rely on that.\n", true),
            ("readme.rules", "---\nalwaysApply: true\n---\nSignatures matter.\n", true),
            ("license-rules", "Every answer ends with a signature.\n", true),
        ] {
            assert!(has_its_name(stem));
            assert_eq!(holds_rules(stem, text), is_rules, "{text}");
        }
    }
}
