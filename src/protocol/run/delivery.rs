//! Putting an arm where the agent looks for it, so that arms differ in nothing else.

use crate::base::files::{Entry, Tree};
use crate::error::Result;
use crate::execution::agent;
use crate::format::skill::Skill;
use crate::format::study::terms::Delivery;
use crate::protocol::register::LoadedStudy;

/// All that an arm adds to a task.
pub struct Delivered {
    /// Relative to the workspace.
    pub files: Tree,
    pub prompt: String,
    /// The skills whose loading counts as `activated`.
    pub tested_skills: Vec<String>,
    /// The arm, if the agent loads it as a plugin.
    pub plugin: Option<Tree>,
    pub installed_skills: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Background {
    Installed,
    LeftOut,
}

/// The files and the prompt that give the agent one arm.
pub fn deliver(
    study: &LoadedStudy,
    arm: Option<&Tree>,
    delivery: Delivery,
    background: Background,
    instruction: &str,
) -> Result<Delivered> {
    let lock = &study.lock;
    let layout = agent::layout(lock.terms.agent.kind());
    let skill = arm.map(|files| Skill::from_tree(files.clone(), &lock.skill.name)).transpose()?;
    let name = skill.as_ref().map_or(lock.skill.name.as_str(), Skill::name).to_owned();
    let (mut files, mut installed_skills) = (Tree::default(), Vec::new());
    let mut install = |name: &str, skill: &Tree| {
        files.graft(&format!("{}/{name}", layout.skills_folder), skill);
        installed_skills.push(name.to_owned());
    };
    if background == Background::Installed {
        lock.background
            .iter()
            .for_each(|other| install(&other.name, &study.folders[&other.folder.path]));
    }
    match (&skill, delivery) {
        (Some(skill), Delivery::Rules) => {
            files.insert(layout.rules_file, Entry::file(skill.body().trim_start_matches('\n')))
        }
        (Some(skill), Delivery::Skill | Delivery::Forced) => install(&name, skill.files()),
        (None, _) => {}
    }
    // `off` gets the same sentence, so it is worded to hold there too.
    let prompt = match delivery {
        Delivery::Forced => format!(
            "Use the skill named {name} for this task, if it is installed.\n\n{instruction}"
        ),
        Delivery::Skill | Delivery::Rules => instruction.to_owned(),
    };
    Ok(Delivered {
        files,
        prompt,
        tested_skills: Vec::from_iter((delivery != Delivery::Rules).then_some(name)),
        plugin: None,
        installed_skills,
    })
}

/// The prompt that has the agent write the `self-written` arm.
pub fn self_writing_prompt(instruction: &str) -> String {
    format!(
        "An agent will be given the task below. Do not do the task. Write the guidance that would most help an agent with \
         tasks of this kind: a short Markdown document of steps, rules and pitfalls. Reply with that document alone.\n\n\
         The task:\n\n{instruction}"
    )
}

/// The agent's reply as a skill that every agent will load.
pub fn self_written(name: &str, reply: &str) -> Tree {
    let name = serde_json::Value::from(name);
    let text = format!(
        "---\nname: {name}\ndescription: Use when working on the task that you were given.\n---\n\n{}\n",
        reply.trim()
    );
    Tree::from_iter([("SKILL.md", Entry::file(text))])
}
