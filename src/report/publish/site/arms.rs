//! The arms of a study, for a reader who does not know their names.

use crate::format::study::Lock;
use crate::format::study::lock::{LockedArm, Origin};
use crate::format::trial::{MATCHED, PLACEBO, Role, SHUFFLED};
use crate::placebo;

/// The arms with the skill's first, so that it is never the one that a narrow screen hides.
pub fn in_order(lock: &Lock) -> Vec<&LockedArm> {
    let mut arms: Vec<&LockedArm> = lock.arms.iter().collect();
    arms.sort_by_key(|arm| arm.role != Role::On);
    arms
}

/// The columns of a grid, each with its arms. The texts that are dealt over the blocks share one.
pub fn columns(lock: &Lock) -> Vec<(&str, Vec<&LockedArm>)> {
    let texts: Vec<&LockedArm> = lock.texts().into_iter().map(|text| &lock.arms[text]).collect();
    let others = in_order(lock).into_iter().filter(|arm| !texts.contains(arm));
    let mut columns: Vec<_> = others.map(|arm| (arm.name.as_str(), vec![arm])).collect();
    if !texts.is_empty() {
        // After `on` and `off`.
        columns.insert(2, (PLACEBO, texts));
    }
    columns
}

/// The heading of one of an arm's wordings.
pub fn title(lock: &Lock, arm: &LockedArm, wording: &str) -> String {
    match arm.role {
        Role::On => "The skill".into(),
        Role::Off => "No skill".into(),
        Role::Previous => "The previous version".into(),
        Role::Placebo => {
            format!("Placebo: {}", placebo::kind_of_text(lock, wording).unwrap_or(wording))
        }
        Role::Comparison => format!("Comparison: {wording}"),
    }
}

pub fn meaning(lock: &Lock, arm: &LockedArm) -> &'static str {
    let generated = arm.name.split('-').next().filter(|_| arm.origin == Origin::Generated);
    match (arm.role, generated) {
        (Role::On, _) => "The text under test.",
        (Role::Off, _) => "Nothing. It shows what the agent does alone.",
        (Role::Placebo, Some(_)) if placebo::is_unusual(lock, &arm.name) => {
            "A placebo of the skill's length. This skill left no room for the usual kind."
        }
        (Role::Placebo, Some(MATCHED)) => {
            "A placebo of the skill's length and shape that holds no advice. It shows what any such text does."
        }
        (Role::Placebo, Some(SHUFFLED)) => {
            "A placebo with the skill's words in random order. It shows what the words do without their sense."
        }
        (Role::Placebo, _) => "A placebo that the study's author chose.",
        (Role::Previous, _) => "The version that was admitted before. The edit must not be worse.",
        (Role::Comparison, _) if arm.origin == Origin::Agent => {
            "A skill that the agent wrote for itself in each run. It decides nothing."
        }
        (Role::Comparison, _) => "A comparison, which decides nothing.",
    }
}
