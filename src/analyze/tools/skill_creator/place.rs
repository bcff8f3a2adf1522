//! What the path of a grading says about its run: `<eval>/<configuration>/[run-N/]grading.json`.

use std::path::Path;

use super::{GRADING, is_arm};
use crate::analyze::json;
use crate::base::json::Loose;

#[derive(Clone)]
pub struct Place<'a> {
    pub iteration: &'a Path,
    /// The folder that is named for the task.
    pub task_folder: &'a Path,
    pub task: &'a str,
    /// Empty where one file has a grading for each arm.
    pub arm: String,
    pub trial: Option<u32>,
}

/// Whether a file is named `grading.json`, or like `grading_with_skill.json`.
pub fn is_grading(path: &Path) -> bool {
    path.ends_with(GRADING) || arm_in_file_name(path).is_some()
}

impl<'a> Place<'a> {
    /// `path` is absolute, so that it has the folders above the file.
    pub fn of(path: &'a Path) -> Option<Self> {
        let name = |folder: &'a Path| folder.file_name()?.to_str();
        let mut folders = path.ancestors().skip(1).peekable();
        folders.next_if(|folder| folder.ends_with("outputs"));
        let trial = folders.peek().and_then(|folder| trial_number(name(folder)?));
        let inner = folders.nth(usize::from(trial.is_some()))?;
        let in_task_folder = |task, arm: &str| {
            Some(Self {
                iteration: inner.parent()?,
                task_folder: inner,
                task,
                arm: arm.into(),
                trial,
            })
        };
        if is_arm(name(inner)?) {
            // An agent that ran in the arm's folder may have made it again inside.
            folders.next_if(|outer| outer.file_name() == inner.file_name());
        } else if let Some(arm) = arm_in_file_name(path) {
            return in_task_folder(name(inner)?, arm);
        } else if let Some((task, arm)) = split_off_arm(name(inner)?) {
            return in_task_folder(task, arm);
        } else if json::read(path).is_ok_and(|file| file.fields().any(|(key, _)| is_arm(key))) {
            return in_task_folder(name(inner)?, "");
        }
        let outer = folders.next()?;
        let iteration = folders.next()?;
        let arm_is_outside = is_arm(name(outer)?) && !is_arm(name(inner)?);
        let (task_folder, arm) = if arm_is_outside { (inner, outer) } else { (outer, inner) };
        Some(Self {
            iteration,
            task_folder,
            task: name(task_folder)?,
            arm: name(arm)?.into(),
            trial,
        })
    }
}

fn trial_number(folder: &str) -> Option<u32> {
    let number = folder.strip_prefix("run").or(folder.strip_prefix("trial"))?;
    number.trim_start_matches(['-', '_']).parse().ok()
}

fn arm_in_file_name(path: &Path) -> Option<&str> {
    let stem = path.file_name()?.to_str()?.strip_suffix(".json")?;
    let rest = stem.strip_prefix("grading").or(stem.strip_suffix("grading"))?;
    Some(rest.trim_matches(['-', '_', '.'])).filter(|arm| is_arm(arm))
}

/// Splits a folder's name such as `eval-1-with_skill`.
fn split_off_arm(folder: &str) -> Option<(&str, &str)> {
    let mut splits =
        folder.match_indices(['-', '_']).map(|(at, _)| (&folder[..at], &folder[at + 1..]));
    let (task, arm) = splits.find(|(_, arm)| arm.contains("skill") && is_arm(arm))?;
    Some((task.trim_end_matches(['-', '_']), arm))
}
