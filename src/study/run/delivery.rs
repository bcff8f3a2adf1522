//! Putting an arm where the agent looks for it, so that arms differ in nothing else.

use crate::base::files::{Entry, Tree};
use crate::error::Result;
use crate::format::part::Part;
use crate::format::skill::Skill;
use crate::format::skill::plugin::{HookText, MANIFEST};
use crate::format::study::Lock;
use crate::format::study::terms::Delivery;
use crate::format::trial::Role;
use crate::runner::agent::{self, HookOutput, invocation};
use crate::study::register::LoadedStudy;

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

/// Gives the agent one arm on a task.
///
/// If only a user can call the skill, or the task opens by calling it, then each arm that holds a
/// skill is called by that skill's name, and the others get the task without the call.
pub fn on_task(
    study: &LoadedStudy,
    arm: Option<&Tree>,
    delivery: Delivery,
    instruction: &str,
) -> Result<Delivered> {
    let (lock, kind) = (&study.lock, study.lock.terms.agent.kind());
    let mut delivered = deliver(study, arm, delivery, Background::Installed, instruction)?;
    if lock.skill.plugin.is_some() {
        return Ok(delivered);
    }
    let after_call = invocation::call(kind, &lock.skill.name)
        .and_then(|call| instruction.strip_prefix(&call))
        .filter(|rest| rest.starts_with(char::is_whitespace) && !rest.trim().is_empty());
    let on = lock.arms.iter().filter(|arm| arm.role == Role::On).flat_map(|arm| &arm.folder);
    let is_hidden = |files: &Tree| {
        Skill::from_tree(files.clone(), &lock.skill.name)
            .is_ok_and(|skill| invocation::why_hidden(kind, &skill).is_some())
    };
    if after_call.is_some()
        || on.map(|folder| &study.folders[&folder.path]).chain(arm).any(is_hidden)
    {
        let task = after_call.map_or(instruction, str::trim_start);
        let own = delivered.tested_skills.iter().find(|it| delivered.installed_skills.contains(it));
        let call = own.and_then(|name| invocation::call(kind, name));
        delivered.prompt = call.map_or(task.to_owned(), |call| format!("{call} {task}"));
    }
    Ok(delivered)
}

/// The files and the prompt that give the agent one arm.
pub fn deliver(
    study: &LoadedStudy,
    arm: Option<&Tree>,
    delivery: Delivery,
    background: Background,
    instruction: &str,
) -> Result<Delivered> {
    let others = study.lock.background.iter().filter(|_| background == Background::Installed);
    let others = others.map(|other| (other.name.as_str(), &study.folders[&other.folder.path]));
    beside(&study.lock, others, arm, delivery, instruction)
}

/// What one arm adds to any task, without the background skills.
pub fn of_arm(lock: &Lock, arm: Option<&Tree>, delivery: Delivery) -> Result<Delivered> {
    beside(lock, std::iter::empty(), arm, delivery, "")
}

fn beside<'a>(
    lock: &Lock,
    background: impl Iterator<Item = (&'a str, &'a Tree)>,
    arm: Option<&Tree>,
    delivery: Delivery,
    instruction: &str,
) -> Result<Delivered> {
    let kind = lock.terms.agent.kind();
    let layout = agent::layout(kind);
    let skill = arm.map(|files| Skill::from_tree(files.clone(), &lock.skill.name)).transpose()?;
    let name = skill.as_ref().map_or(lock.skill.name.as_str(), Skill::name).to_owned();
    let plugin = skill.as_ref().map(|skill| skill.plugin(Some(kind))).transpose()?.flatten();
    let skills: Vec<&Skill> = match &plugin {
        Some(plugin) => plugin.members_of(Part::Skills).map(|member| &member.skill).collect(),
        None => skill.iter().collect(),
    };
    let (mut files, mut installed_skills, mut whole) = (Tree::default(), Vec::new(), None);
    let mut install = |name: &str, skill: &Tree| {
        files.graft(&format!("{}/{name}", layout.skills_folder), skill);
        installed_skills.push(name.to_owned());
    };
    background.for_each(|(name, skill)| install(name, skill));
    let is_plugin = kind.takes_plugins() && plugin.as_ref().is_some_and(|it| !it.is_list());
    match (&skill, delivery) {
        (None, _) => {}
        (Some(_), Delivery::Rules) => {
            let bodies = skills.iter().map(|skill| skill.body().trim_start_matches('\n'));
            files.insert(layout.rules_file, Entry::file(Vec::from_iter(bodies).join("\n")));
        }
        (Some(skill), _) if is_plugin => whole = Some(with_manifest(skill)),
        (Some(_), _) => skills.iter().for_each(|skill| install(skill.name(), skill.files())),
    }
    // `off` is judged by the names of `on`, and gets its sentence, which is worded to hold there too.
    let names = match (&plugin, lock.skill.plugin.as_ref().filter(|_| skill.is_none())) {
        (Some(_), _) => skills.iter().map(|skill| skill.name().to_owned()).collect(),
        (None, Some(locked)) => locked.skills.clone(),
        (None, None) => vec![name.clone()],
    };
    let request = match (delivery, &names[..]) {
        (Delivery::Skill | Delivery::Rules, _) | (_, []) => String::new(),
        (_, [name]) => format!("Use the skill named {name} for this task, if it is installed.\n\n"),
        (_, names) => {
            format!(
                "Use the skills named {} for this task, if they are installed.\n\n",
                names.join(", ")
            )
        }
    };
    let tested_skills = match delivery {
        Delivery::Rules => Vec::new(),
        _ if names.is_empty() => vec![name],
        _ => names,
    };
    Ok(Delivered {
        files,
        prompt: request + instruction,
        tested_skills,
        plugin: whole,
        installed_skills,
    })
}

/// A plugin's files, with a manifest if it had none, so that every agent knows it by one name.
fn with_manifest(plugin: &Skill) -> Tree {
    let mut files = plugin.files().clone();
    if files.get(MANIFEST).is_none() {
        files.insert(MANIFEST, Entry::file(serde_json::json!({"name": plugin.name()}).to_string()));
    }
    files
}

/// Whether a hook of a deciding arm gave text of quite another length than at registration, or
/// where it then gave none.
///
/// The placebos were made to that length, so in such a run they do not match.
pub fn has_unmatched_hook(lock: &Lock, role: Role, outputs: &[HookOutput]) -> bool {
    let plugin = lock.skill.plugin.as_ref().filter(|_| matches!(role, Role::On | Role::Placebo));
    let Some(plugin) = plugin else { return false };
    outputs.iter().any(|output| {
        let fired =
            |hook: &&HookText| output.event.as_ref().is_none_or(|event| *event == hook.event);
        let mut candidates = plugin.hooks.iter().filter(fired).peekable();
        // A task may have hooks of its own.
        candidates.peek().is_some() && !candidates.any(|hook| hook.matches(&output.text()))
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
