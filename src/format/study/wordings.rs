//! The names of the generated texts. Each is an arm, but in a stored study one arm may have several
//! wordings, of which each task gets one.

use super::Lock;
use super::lock::{LockedArm, LockedFolder};
use crate::base::rng::Rng;
use crate::format::trial::{GENERATED_PLACEBOS, MATCHED, SHUFFLED};
use crate::format::versions::Version;

/// The folder name of an arm's wording, counted from 1: `matched`, `matched-2`.
pub fn wording_name(arm: &str, number: usize) -> String {
    if number == 1 { arm.to_owned() } else { format!("{arm}-{number}") }
}

/// The folder names of the texts that a claim with these `placebos` has, in the order in which they
/// are dealt: the wordings of `matched`, then the shuffles.
pub fn text_names(placebos: &[String], version: Version) -> Vec<String> {
    let of_arm = |arm: &String| {
        let numbers = 1..=wordings_of(arm, placebos, version);
        numbers.map(|number| wording_name(arm, number)).collect::<Vec<_>>()
    };
    placebos.iter().flat_map(of_arm).collect()
}

/// The generated placebo that a folder of this name belongs to. Any other is the author's own.
pub fn generated_arm_of(folder: &str, version: Version) -> Option<&'static str> {
    GENERATED_PLACEBOS.into_iter().find(|arm| {
        let alone = [(*arm).to_owned()];
        text_names(&alone, version).iter().any(|name| name == folder)
    })
}

/// How many wordings an arm has, in a claim with these `placebos`.
pub fn wordings_of(arm: &str, placebos: &[String], version: Version) -> usize {
    match arm {
        MATCHED if placebos.iter().any(|listed| listed == SHUFFLED) => version.wordings,
        MATCHED => version.wordings_without_shuffles,
        SHUFFLED => version.shuffles,
        _ => 1,
    }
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
