//! The page of `try`: each task's two runs, side by side.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{INDEX, STYLE, asset, card, render, template_fault, templates};
use crate::base::files;
use crate::error::Result;
use crate::format::log::Logged;
use crate::report::run::account;
use crate::study::practice::{Pair, Practice, PracticeTasks};

/// Writes the page into the practice folder, and gives its path.
pub fn write(practice: &Practice) -> Result<PathBuf> {
    let card = |logged: &Logged, title: &str| {
        let mut card = card::card(logged, title, &account::notices(logged));
        card["anchor"] = logged.run.id.clone().into();
        card["prompt"] = Value::Null;
        if practice.tasks == PracticeTasks::Prompt {
            card["mark"] = Value::Null;
        }
        card
    };
    let task = |Pair { without, with }: &Pair| {
        json!({
            "name": with.run.block.task,
            "prompt": with.transcript.as_ref().map(|transcript| &transcript.prompt),
            "arms": [card(without, "No skill"), card(with, "The skill")],
        })
    };
    let context = json!({
        "skill": practice.lock.skill.name,
        "model": practice.lock.terms.agent.models[0],
        "tasks": practice.pairs.iter().map(task).collect::<Vec<_>>(),
        "root": "",
    });
    let page = render(&templates().map_err(template_fault)?, "practice.html", &context)?;
    files::write_atomically(&practice.folder.join(STYLE), asset(STYLE).unwrap_or_default())?;
    let path = practice.folder.join(INDEX);
    files::write_atomically(&path, page).map(|()| path)
}
