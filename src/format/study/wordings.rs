//! An arm with several wordings, of which each task gets one.

use super::Lock;
use super::lock::{LockedArm, LockedFolder};
use crate::base::rng::Rng;
use crate::format::trial::{GENERATED_PLACEBOS, MATCHED};
use crate::format::versions::Version;

/// How many wordings `matched` has in a new study.
pub const WORDINGS: usize = Version::CURRENT.definition().wordings;

/// The folder name of an arm's wording, counted from 1: `matched`, `matched-2`.
pub fn wording_name(arm: &str, number: usize) -> String {
    if number == 1 { arm.to_owned() } else { format!("{arm}-{number}") }
}

/// The generated placebo that a folder of this name belongs to. Any other is the author's own.
pub fn generated_arm_of(folder: &str, version: Version) -> Option<&'static str> {
    let mut arms = GENERATED_PLACEBOS.into_iter();
    arms.find(|arm| {
        (1..=wordings_of(arm, version)).any(|number| wording_name(arm, number) == folder)
    })
}

/// How many wordings an arm has.
pub fn wordings_of(arm: &str, version: Version) -> usize {
    if arm == MATCHED { version.wordings } else { 1 }
}

impl LockedArm {
    /// Its folders with their names: none for `off`, and else one for each wording.
    pub fn folders(&self) -> impl Iterator<Item = (String, &LockedFolder)> {
        let numbered = self.folder.iter().chain(&self.wordings).zip(1..);
        numbered.map(|(folder, number)| (wording_name(&self.name, number), folder))
    }
}

impl Lock {
    /// Which wording of an arm a task gets, counted from 1. `None` if the arm has only one.
    ///
    /// The tasks are shuffled by the study's seed and dealt out, so the shares differ by one at most.
    pub fn wording(&self, arm: &str, task: &str) -> Option<usize> {
        let others = self.arm(arm).map(|arm| arm.wordings.len()).filter(|others| *others > 0)?;
        let mut tasks: Vec<&str> = self.suite.tasks.iter().map(|task| task.name.as_str()).collect();
        Rng::new(self.terms.seed, &["wordings"]).shuffle(&mut tasks);
        Some(1 + tasks.iter().position(|name| *name == task)? % (1 + others))
    }

    /// The folder that an arm installs on a task.
    pub fn folder_on<'a>(&self, arm: &'a LockedArm, task: &str) -> Option<&'a LockedFolder> {
        let number = self.wording(&arm.name, task).unwrap_or(1);
        arm.folders().nth(number - 1).map(|(_, folder)| folder)
    }
}
