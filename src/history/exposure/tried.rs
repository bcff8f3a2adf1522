//! The tasks that `try` has run on this machine. Their author has seen how the skill does on them.

use super::Exposure;
use crate::base::files;
use crate::error::Result;
use crate::format::collection::{Collection, LocalState};
use crate::format::skill::Skill;
use crate::format::task::Task;

/// Notes, for each task, the first version of the skill that was tried on it.
pub fn note_tried(collection: &Collection, skill: &Skill, tasks: &[Task]) -> Result<()> {
    let folder = collection.local_state(LocalState::Tried)?;
    let marks = tasks.iter().map(|task| folder.join(task.problem_digest().to_string()));
    let identity = skill.identity().to_string();
    marks
        .filter(|mark| !mark.exists())
        .try_for_each(|mark| files::write_atomically(&mark, &identity))
}

pub(super) fn exposure(collection: &Collection, skill: &Skill, task: &Task) -> Exposure {
    let mark = collection.local_path(LocalState::Tried).join(task.problem_digest().to_string());
    match files::read_text(&mark) {
        Err(_) => Exposure::Clean,
        Ok(identity) if identity == skill.identity().to_string() => Exposure::Selected,
        Ok(_) => Exposure::Fitted,
    }
}
