//! Tells a repository's tests, code and changelog apart by their paths, in any language.

use std::sync::LazyLock;

use globset::{Glob, GlobSet};

/// Globs as `git apply --include` reads them, in which `*` matches `/` too.
const TEST_FOLDERS: [&str; 8] =
    ["test", "tests", "spec", "__tests__", "__mocks__", "testdata", "__snapshots__", "*.Tests"];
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
/// Files that say which tests run and how, or that Python would load as a part of the runner.
const RUNNER_FILES: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini setup.cfg \
    pyproject.toml noxfile.py sitecustomize.* usercustomize.* sitecustomize/* usercustomize/* \
    pytest.py pytest/__main__.py *.dist-info/* \
    package.json .npmrc jest.config.* jest.setup.* vitest.* vite.config.* babel.config.* .babelrc* \
    .mocharc* .nycrc* .c8rc* .taprc node.config.json \
    Cargo.toml .cargo/config* rust-toolchain* .config/nextest.toml go.mod go.sum go.work \
    .rspec Rakefile phpunit.xml* pom.xml build.gradle* \
    Makefile makefile GNUmakefile justfile runtests* run_tests* run-tests* test.sh .gitattributes";
const PROSE_FOLDERS: [&str; 7] =
    ["doc", "docs", "example", "examples", "bench", "benches", ".github"];
const PROSE_ENDINGS: [&str; 5] = ["md", "mdx", "rst", "adoc", "txt"];
const SETTINGS_ENDINGS: [&str; 12] =
    ["toml", "yaml", "yml", "json", "cfg", "ini", "in", "lock", "xml", "mod", "sum", "pyi"];
const CHANGELOG_NAMES: [&str; 5] = ["change", ".changeset", "history", "news", "release"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Test,
    /// The settings of the test runner.
    Runner,
    Code,
    /// Other settings and data, which a fix may need but which are not one.
    Settings,
    Changelog,
    Prose,
}

/// The globs that cover every test and its data.
pub fn test_globs() -> impl Iterator<Item = String> {
    let folders = TEST_FOLDERS.iter().map(|folder| format!("{folder}/*"));
    folders.chain(TEST_FILES.map(String::from)).flat_map(at_any_depth)
}

/// The globs that cover the settings of every test runner.
pub fn runner_globs() -> impl Iterator<Item = String> {
    RUNNER_FILES.split(' ').map(String::from).flat_map(at_any_depth)
}

fn at_any_depth(glob: String) -> impl Iterator<Item = String> {
    let deeper = (!glob.starts_with('*')).then(|| format!("*/{glob}"));
    [glob].into_iter().chain(deeper)
}

fn set_of(globs: impl Iterator<Item = String>) -> GlobSet {
    GlobSet::new(globs.map(|glob| Glob::new(&glob).expect("a valid glob"))).expect("valid globs")
}

impl Part {
    pub fn of(path: &str) -> Self {
        static TESTS: LazyLock<GlobSet> = LazyLock::new(|| set_of(test_globs()));
        static RUNNERS: LazyLock<GlobSet> = LazyLock::new(|| set_of(runner_globs()));
        let lower = path.to_lowercase();
        let name = lower.rsplit('/').next().unwrap_or(&lower);
        let ending = name.rsplit_once('.').map(|(_, ending)| ending);
        let is_prose =
            ending.map_or(path.ends_with(char::is_uppercase), |it| PROSE_ENDINGS.contains(&it));
        let names_changes =
            |part: &str| CHANGELOG_NAMES.iter().any(|start| part.starts_with(start));
        if TESTS.is_match(path) {
            Self::Test
        } else if RUNNERS.is_match(path) {
            Self::Runner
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
            (Runner, "Cargo.toml go.mod pytest.ini web/jest.config.js scripts/test.sh"),
            (Settings, "CMakeLists.txt .gitignore src/locales/en.json"),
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
