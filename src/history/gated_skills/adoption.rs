//! The skills that a repository has before it becomes a collection.

use super::{GatedSkills, Scope};
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::policy::{Mode, Policy};

/// The names of folders that hold test data.
const FIXTURE_FOLDERS: [&str; 12] = [
    "fixtures",
    "__fixtures__",
    "fixture",
    "testdata",
    "test-data",
    "test_data",
    "test-fixtures",
    "tests",
    "test",
    "__tests__",
    "evals",
    "node_modules",
];

/// Skills' folders, from the top of the repository.
pub struct Adoption {
    pub skills: Vec<String>,
    /// Those that are only test fixtures.
    pub fixtures: Vec<String>,
}

impl Adoption {
    pub fn of(repo: &Repo) -> Result<Self> {
        let everywhere = Policy::with_mode(Mode::New);
        let gated = GatedSkills::on_disk(repo, &Scope::new(&everywhere, &[&repo.prefix]))?;
        let (fixtures, skills) =
            gated.paths().map(str::to_owned).partition(|path| fixture_folder(path).is_some());
        Ok(Self { skills, fixtures })
    }

    /// A glob for each folder of fixtures. It is no wider than that, so a new skill cannot hide behind it.
    pub fn fixture_globs(&self) -> Vec<String> {
        let folders = self.fixtures.iter().filter_map(|path| fixture_folder(path));
        let mut globs: Vec<String> =
            folders.map(|folder| format!("{}/**", globset::escape(folder))).collect();
        globs.dedup();
        globs
    }
}

/// The folder of test data above a skill. A plugin or a group of skills may be named `tests` too,
/// so a folder right inside `plugins` or `skills` is not one.
fn fixture_folder(path: &str) -> Option<&str> {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders.find(|folder| {
        let mut names = folder.rsplit('/').map(str::to_lowercase);
        names.next().is_some_and(|name| FIXTURE_FOLDERS.contains(&name.as_str()))
            && !names.next().is_some_and(|above| above == "plugins" || above == "skills")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skill_about_tests_is_not_a_fixture() {
        assert_eq!(fixture_folder("tools/tests/fixtures/sample"), Some("tools/tests"));
        assert_eq!(fixture_folder("skills/notes/evals/sample"), Some("skills/notes/evals"));
        for path in ["skills/tests", "skills/test/runner", "plugins/test/skills/runner"] {
            assert_eq!(fixture_folder(path), None, "{path}");
        }
    }
}
