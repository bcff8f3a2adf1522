//! Tells a repository's tests, code and changelog apart by their paths, in any language.

use std::sync::LazyLock;

use globset::{Glob, GlobSet};

/// Globs as `git apply --include` reads them, in which `*` matches `/` too.
const TEST_FOLDERS: [&str; 7] =
    ["test", "tests", "spec", "__tests__", "testdata", "__snapshots__", "*.Tests"];
const TEST_FILES: [&str; 11] = [
    "test_*.py",
    "conftest.py",
    "test.js",
    "*_test.*",
    "*.test.*",
    "*.spec.*",
    "*_spec.rb",
    "*Test.java",
    "*Test.php",
    "*Tests.cs",
    "*.snap",
];
const PROSE_FOLDERS: [&str; 7] =
    ["doc", "docs", "example", "examples", "bench", "benches", ".github"];
const PROSE_ENDINGS: [&str; 5] = ["md", "mdx", "rst", "adoc", "txt"];
const SETTINGS_ENDINGS: [&str; 12] =
    ["toml", "yaml", "yml", "json", "cfg", "ini", "in", "lock", "xml", "mod", "sum", "pyi"];
const CHANGELOG_NAMES: [&str; 5] = ["change", ".changeset", "history", "news", "release"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Test,
    Code,
    /// Manifests and the like, which a fix may need but which are not one.
    Settings,
    Changelog,
    Prose,
}

/// The globs that cover every test and its data.
pub fn test_globs() -> impl Iterator<Item = String> {
    let folders = TEST_FOLDERS.iter().map(|folder| format!("{folder}/*"));
    folders.chain(TEST_FILES.map(String::from)).flat_map(|glob| {
        let deeper = (!glob.starts_with('*')).then(|| format!("*/{glob}"));
        [glob].into_iter().chain(deeper)
    })
}

impl Part {
    pub fn of(path: &str) -> Self {
        static TESTS: LazyLock<GlobSet> = LazyLock::new(|| {
            GlobSet::new(test_globs().map(|glob| Glob::new(&glob).expect("a valid glob")))
                .expect("valid globs")
        });
        let lower = path.to_lowercase();
        let name = lower.rsplit('/').next().unwrap_or(&lower);
        let ending = name.rsplit_once('.').map(|(_, ending)| ending);
        let is_prose =
            ending.map_or(path.ends_with(char::is_uppercase), |it| PROSE_ENDINGS.contains(&it));
        let names_changes =
            |part: &str| CHANGELOG_NAMES.iter().any(|start| part.starts_with(start));
        if TESTS.is_match(path) {
            Self::Test
        } else if is_prose && lower.split('/').any(names_changes) {
            Self::Changelog
        } else if ["cmakelists", "requirements"].iter().any(|start| name.starts_with(start)) {
            Self::Settings
        } else if is_prose
            || lower.split_once('/').is_some_and(|(top, _)| PROSE_FOLDERS.contains(&top))
        {
            Self::Prose
        } else if name.starts_with('.') || ending.is_some_and(|it| SETTINGS_ENDINGS.contains(&it)) {
            Self::Settings
        } else {
            Self::Code
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Part::{self, *};

    #[test]
    fn paths_of_common_languages_are_told_apart() {
        for (part, paths) in [
            (
                Test,
                "tests/a.py pkg/test_a.py a_test.go src/a.test.ts src/test/java/A.java A.Tests/A.cs",
            ),
            (Code, "src/pkg/testing.py contest.go lib/history.js bin/tool src/docs/page.rs"),
            (Settings, "Cargo.toml go.mod CMakeLists.txt .gitignore"),
            (
                Changelog,
                "CHANGES docs/changelog.md .changeset/red-fox.md newsfragments/12.bugfix.rst",
            ),
            (Prose, "README.md LICENSE docs/conf.py .github/workflows/ci.yml"),
        ] {
            paths.split(' ').for_each(|path| assert_eq!(Part::of(path), part, "{path}"));
        }
    }
}
