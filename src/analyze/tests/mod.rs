//! Each shape in which tools and people keep results, read from a folder of small files.

mod folders;
mod harbor;
mod inspect;
mod other_tools;
mod skill_creator;
mod tables;

use std::path::PathBuf;

use tempfile::TempDir;

use super::{Analysis, Selection, analyze};
use crate::error::Result;
use crate::receipt::verdict::Claims;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn put(&self, relative: &str, content: impl ToString) -> &Self {
        self.put_bytes(relative, content.to_string().as_bytes())
    }

    fn put_bytes(&self, relative: &str, content: &[u8]) -> &Self {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    /// Analyzes what a command line names: paths, `--arm`, `--column` and `--study`.
    fn try_read(&self, line: &str) -> Result<Analysis> {
        let mut selection = Selection::default();
        let mut words = line.split(' ');
        while let Some(word) = words.next() {
            match word {
                "--arm" => selection.arms.push(words.next().unwrap().parse().unwrap()),
                "--column" => selection.columns.push(words.next().unwrap().parse().unwrap()),
                "--study" => selection.study = words.next().map(String::from),
                path => selection.paths.push(self.path(path)),
            }
        }
        for arm in selection.arms.iter_mut().filter(|_| selection.paths.is_empty()) {
            arm.source = self.path(&arm.source).display().to_string();
        }
        let claims = Claims { metrics: &[], directions: &[], minimum_effects: &[], among: &[] };
        analyze(&selection, &claims.rule()?)
    }

    #[track_caller]
    fn read(&self, line: &str) -> Analysis {
        self.try_read(line).unwrap()
    }

    /// Why there is no verdict, with the help.
    #[track_caller]
    fn refusal(&self, line: &str) -> String {
        let error = self.try_read(line).and_then(|analysis| analysis.verdict).unwrap_err();
        format!("{error}\n{}", error.help.as_deref().unwrap())
    }
}

impl Analysis {
    /// Each arm's passes and graded runs, and its void and ungraded runs if it has any.
    fn counts(&self) -> String {
        let arms = self.inventory.arms.iter().map(|arm| {
            let gaps = [(arm.void, "void"), (arm.ungraded, "ungraded")].into_iter();
            let gaps = gaps.filter(|(number, _)| *number > 0);
            let gaps: String = gaps.map(|(number, kind)| format!(" +{number} {kind}")).collect();
            format!("{} {}/{}{gaps}", arm.arm, arm.passed, arm.passed + arm.failed)
        });
        arms.collect::<Vec<_>>().join(", ")
    }

    fn scores(&self) -> Vec<f64> {
        self.inventory.arms.iter().filter_map(|arm| arm.mean_score).collect()
    }

    fn said(&self) -> String {
        self.inventory.sentences().collect::<Vec<_>>().join("\n")
    }
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
