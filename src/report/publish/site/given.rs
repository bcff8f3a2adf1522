//! What the agent got in each arm of a study, worked out by the code that gave it.

use serde::Serialize;

use super::{arms, shortened};
use crate::base::files::{Entry, Tree};
use crate::base::text::{self, count};
use crate::format::collection::Collection;
use crate::format::skill::{Skill, is_main_file};
use crate::format::study::Lock;
use crate::format::study::lock::{LockedArm, LockedBackground, LockedFolder};
use crate::format::study::terms::Delivery;
use crate::format::trial::{ON, Role};
use crate::placebo;
use crate::receipt::standing::StudyStanding;
use crate::study::run::delivery::{self, Delivered};

/// One wording of an arm, or a skill that every arm had.
#[derive(Serialize)]
pub struct Given {
    pub name: String,
    pub title: String,
    /// What kind of text it is, if it is a generated placebo.
    pub kind: Option<&'static str>,
    meaning: &'static str,
    /// Written only if it has files.
    pub page: String,
    /// The main files first, and manifests last.
    pub files: Vec<File>,
    /// How it reached the agent, or why it is not shown.
    notes: Vec<String>,
}

#[derive(Serialize)]
pub struct File {
    name: String,
    text: String,
}

impl Given {
    /// The skill, the other arms, and then the background skills.
    pub fn all(collection: &Collection, lock: &Lock) -> Vec<Self> {
        let mut all = Vec::new();
        for arm in arms::in_order(lock) {
            let wording = |(name, folder)| Self::of_arm(collection, lock, arm, name, Some(folder));
            all.extend(arm.folders().map(wording));
            if arm.folder.is_none() {
                all.push(Self::of_arm(collection, lock, arm, arm.name.clone(), None));
            }
        }
        let background = lock.background.iter().zip(1..);
        all.extend(
            background.map(|(skill, number)| Self::of_background(collection, skill, number)),
        );
        all
    }

    fn of_arm(
        collection: &Collection,
        lock: &Lock,
        arm: &LockedArm,
        name: String,
        folder: Option<&LockedFolder>,
    ) -> Self {
        let mut given = Self {
            title: arms::title(lock, arm, &name),
            kind: placebo::kind_of_text(lock, &name),
            meaning: arms::meaning(lock, arm),
            page: format!("given-{name}.html"),
            name,
            files: Vec::new(),
            notes: Vec::new(),
        };
        let Some(folder) = folder else { return given };
        let how = arm.delivery.unwrap_or(lock.terms.delivery);
        let delivered = read(collection, folder).and_then(|files| {
            delivery::of_arm(lock, Some(&files), how).map_err(|error| error.message.clone())
        });
        match delivered {
            Ok(delivered) => {
                given.notes.push(how_it_arrived(how, &delivered));
                given.files = listed(delivered.plugin.as_ref().unwrap_or(&delivered.files));
            }
            Err(why) => given.notes.push(why),
        }
        if let Some(plugin) = lock.skill.plugin.as_ref().filter(|_| arm.role == Role::On) {
            given.notes.extend(plugin.cautions(&lock.terms));
            let hooks = plugin.hooks.iter().filter(|hook| !hook.text.is_empty());
            let said = hooks.filter(|_| !given.files.is_empty()).map(|hook| File {
                name: format!("What its {} hook said", hook.event),
                text: shortened(&hook.text),
            });
            let said: Vec<File> = said.collect();
            given.files.splice(..0, said);
        }
        given
    }

    fn of_background(collection: &Collection, skill: &LockedBackground, number: usize) -> Self {
        let files = read(collection, &skill.folder);
        Self {
            name: String::new(),
            title: format!("In the background: {}", skill.name),
            kind: None,
            meaning: "Another skill, which was installed in every run.",
            page: format!("background-{number}.html"),
            files: files.as_ref().map(listed).unwrap_or_default(),
            notes: files.err().into_iter().collect(),
        }
    }
}

/// The study's own copy of its skill, if that may be published.
pub fn tested_skill(collection: &Collection, study: &StudyStanding) -> Option<Skill> {
    let lock = study.lock()?;
    let files = read(collection, lock.arm(ON)?.folder.as_ref()?).ok()?;
    Skill::from_tree(files, &lock.skill.name).ok()
}

/// The folder's registered files, or a sentence on why they are not shown.
fn read(collection: &Collection, folder: &LockedFolder) -> Result<Tree, String> {
    if folder.withheld {
        return Err("Its licence keeps this text from being published.".into());
    }
    let stored = collection.path_inside(&folder.path).and_then(|path| Tree::read(&path)).ok();
    let files = stored.map(|files| folder.restore(files));
    files
        .filter(|files| files.digest() == folder.digest)
        .ok_or_else(|| "This text is not what was registered, and is not shown.".into())
}

fn how_it_arrived(how: Delivery, delivered: &Delivered) -> String {
    match how {
        Delivery::Rules => "This text alone was put in the agent's standing instructions.".into(),
        Delivery::Skill if delivered.plugin.is_some() => {
            "It was installed as a plugin. The agent chose whether to load any skill in it.".into()
        }
        Delivery::Skill => {
            "It was installed. The agent chose whether to load a skill, and so to read it.".into()
        }
        Delivery::Forced if delivered.prompt.is_empty() => "It was installed.".into(),
        Delivery::Forced => {
            format!("It was installed, and the prompt began: {}", delivered.prompt.trim())
        }
    }
}

fn listed(files: &Tree) -> Vec<File> {
    let file = |(name, entry): (&str, &Entry)| File {
        name: name.to_owned(),
        text: match entry.text() {
            Some(text) => shortened(text),
            None => format!("[not text: {}]", count(entry.bytes.len(), "byte")),
        },
    };
    let mut files: Vec<File> = files.iter().map(file).collect();
    files.sort_by_cached_key(|File { name, .. }| {
        (!is_main_file(name), name.ends_with(".json"), text::natural(name))
    });
    files
}
