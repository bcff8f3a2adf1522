//! The text that each arm of a study was given, and what the arm is for.

use serde_json::{Value, json};

use super::shortened;
use crate::base::files::Tree;
use crate::base::text::count;
use crate::format::collection::Collection;
use crate::format::skill::MAIN_FILE;
use crate::format::study::Lock;
use crate::format::study::lock::{LockedArm, LockedFolder, Origin};
use crate::format::trial::{MATCHED, PLACEBO, Role, SHUFFLED};

/// A plugin can have hundreds, and the page must stay quick to open.
const MAX_FILES: usize = 8;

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

pub fn texts(collection: &Collection, lock: &Lock) -> Vec<Value> {
    let card = |arm: &LockedArm| {
        let mut files = Vec::new();
        let mut note = None;
        for (number, folder) in (1..).zip(arm.folders().map(|(_, folder)| folder)) {
            let Some(tree) = read(collection, folder) else {
                note = Some(match folder.withheld {
                    true => "Its licence keeps this text from being published.".to_owned(),
                    false => "This text is not what was registered, and is not shown.".to_owned(),
                });
                continue;
            };
            let mut texts: Vec<(&str, &str)> =
                tree.iter().filter_map(|(name, entry)| Some((name, entry.text()?))).collect();
            texts.sort_by_key(|(name, _)| !name.ends_with(MAIN_FILE));
            // The other wordings differ only in their main file.
            texts.truncate(if number == 1 { MAX_FILES } else { 1 });
            if number == 1 && tree.len() > texts.len() {
                note = Some(format!(
                    "And {} in {}.",
                    count(tree.len() - texts.len(), "more file"),
                    folder.path
                ));
            }
            let wording = if number == 1 { String::new() } else { format!(", wording {number}") };
            files.extend(texts.iter().map(
                |(name, text)| json!({"name": format!("{name}{wording}"), "text": shortened(text)}),
            ));
        }
        json!({"name": arm.name, "meaning": meaning(arm), "files": files, "note": note})
    };
    let mut arms = in_order(lock);
    // An arm with no text would take the place beside the skill.
    arms.sort_by_key(|arm| arm.folder.is_none());
    arms.into_iter().map(card).collect()
}

/// The folder's files, if they are the registered ones.
fn read(collection: &Collection, folder: &LockedFolder) -> Option<Tree> {
    let path = collection.path_inside(&folder.path).ok().filter(|_| !folder.withheld)?;
    Tree::read(&path)
        .ok()
        .map(|files| folder.restore(files))
        .filter(|files| files.digest() == folder.digest)
}

fn meaning(arm: &LockedArm) -> &'static str {
    let generated = arm.name.split('-').next().filter(|_| arm.origin == Origin::Generated);
    match (arm.role, generated) {
        (Role::On, _) => "The skill under test.",
        (Role::Off, _) => "Nothing. It shows what the agent does alone.",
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
