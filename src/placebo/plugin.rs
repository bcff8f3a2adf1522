//! Placebos of a plugin: the same skills, commands, subagents and hooks, each with a placebo's text.

use serde_json::{Map, Value, json};

use super::generate::{self, Generated};
use super::lint::{self, LintFinding, Placebo, Severity};
use super::words::Mechanism;
use super::{Context, LintRule};
use crate::base::files::{self, Entry, Tree};
use crate::error::{Error, Result};
use crate::format::part::Part;
use crate::format::skill::plugin::{
    HOOKS_FILE, HookText, LONGEST_SHOWN, MANIFEST, Member, Plugin, ROOT_VARIABLE,
};
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::terms::AgentKind;
use crate::format::task::Task;

/// The keys of a manifest that name or describe the plugin, or say where its members are.
const MANIFEST_KEYS: [&str; 7] =
    ["name", "version", "description", "license", "skills", "commands", "agents"];

pub(super) fn generate(plugin: &Plugin, context: &Context) -> Result<Generated> {
    if context.trigger.is_some() {
        return Err(Error::new(
            "`trigger` is one description, and a plugin has one for each skill",
        )
        .help("remove it, and list the words that give the method away under `mechanism`"));
    }
    let mut whole = Generated::all(context.texts(), &frame(plugin, context));
    for member in &plugin.members {
        let made =
            generate::of_skill(&member.skill, context).map_err(|error| error.at(&member.path))?;
        whole.add(made, &member.path, |files, plugin| {
            files
                .iter()
                .for_each(|(name, entry)| plugin.insert(member.path_of(name), entry.clone()));
        });
    }
    for (path, hook) in speaking(context.hook_texts) {
        let mut made = generate::of_skill(&as_skill(&hook.text)?, context)?;
        made.warnings.extend(context.agent.and_then(|agent| cut_short(hook, &made, agent)));
        whole.add(made, &format!("the {} hook", hook.event), |files, plugin| {
            let text = files.get(MAIN_FILE).and_then(Entry::text).unwrap_or_default();
            plugin.insert(&path, Entry::file(hook.output_for(text.trim())));
        });
    }
    Ok(whole)
}

/// A warning if the agent would show the model only part of a hook's text, or of one of its placebos.
fn cut_short(hook: &HookText, placebos: &Generated, agent: AgentKind) -> Option<String> {
    let mut texts = placebos.texts.iter().filter_map(|(_, files)| files.get(MAIN_FILE)?.text());
    let whose = match () {
        () if HookText::is_cut_short(&hook.text, agent) => "its text",
        () if texts.any(|text| HookText::is_cut_short(text.trim(), agent)) => {
            "a placebo of its text"
        }
        () => return None,
    };
    Some(format!(
        "{whose} is longer than {LONGEST_SHOWN} characters, so `{agent}` shows the model only a preview; \
        shorten it, or move most of it into a skill"
    ))
}

/// A text as long as a hook's own and with none of its words, for a lock that may not quote it.
pub fn stand_in(hook: &HookText) -> Result<HookText> {
    if hook.text.is_empty() {
        return Ok(hook.clone());
    }
    let made = generate::of_skill(&as_skill(&hook.text)?, &Context::default())?;
    let text = made.texts[0].1.get(MAIN_FILE).and_then(Entry::text).unwrap_or_default();
    Ok(HookText { text: text.trim().to_owned(), ..hook.clone() })
}

/// What a plugin does that its placebos cannot match, of the parts that the agent `loads`.
pub fn without_a_placebo(plugin: &Plugin, loads: impl Fn(Part) -> bool) -> Vec<String> {
    let mut lacking = Vec::new();
    for hook in plugin.hooks.iter().filter(|_| loads(Part::Hooks)) {
        let only_speaks = hook.opens_a_turn() && hook.command.is_some() && !hook.is_in_background();
        let what = format!("whatever the {} hook does besides giving text", hook.event);
        if !only_speaks && !lacking.contains(&what) {
            lacking.push(what);
        }
    }
    let servers = plugin.servers.iter().filter(|_| loads(Part::McpServers));
    lacking.extend(servers.map(|name| format!("the tools of the MCP server `{name}`")));
    let extras = plugin.extras.iter().filter(|_| loads(Part::Commands));
    lacking.extend(extras.map(|extra| format!("the plugin's {extra}")));
    lacking
}

/// The manifest and the hooks' settings, which are the same in every placebo.
fn frame(plugin: &Plugin, context: &Context) -> Tree {
    let mut frame = Tree::default();
    if let Some(mut manifest) = plugin.manifest.clone() {
        manifest.retain(|key, value| MANIFEST_KEYS.contains(&key.as_str()) && !value.is_object());
        if let Some(Value::String(description)) = manifest.get_mut("description") {
            let declared = Mechanism::new(context.mechanism);
            while let Some((_, span)) = declared.find(description).pop() {
                description.replace_range(span, "");
            }
        }
        for file in [MANIFEST, plugin.manifest_file] {
            frame.insert(file, Entry::file(files::json::pretty(&manifest)));
        }
    }
    let mut events = Map::new();
    for (index, (hook, given)) in plugin.hooks.iter().zip(context.hook_texts).enumerate() {
        let command = match given.text.as_str() {
            "" => "true".to_owned(),
            _ => format!("cat \"${{{ROOT_VARIABLE}}}/{}\"", output_file(index)),
        };
        let mut group = json!({"hooks": [{"type": "command", "command": command}]});
        if let Some(matcher) = &hook.matcher {
            group["matcher"] = json!(matcher);
        }
        if let Some(condition) = &hook.condition {
            group["hooks"][0]["if"] = json!(condition);
        }
        if let Value::Array(groups) = events.entry(&hook.event).or_insert(json!([])) {
            groups.push(group);
        }
    }
    if !events.is_empty() {
        frame.insert(HOOKS_FILE, Entry::file(files::json::pretty(&json!({"hooks": events}))));
    }
    frame
}

fn output_file(index: usize) -> String {
    format!("hooks/output-{}.txt", index + 1)
}

/// The hooks that gave text, each with the file that a placebo's hook prints in its place.
fn speaking(hook_texts: &[HookText]) -> impl Iterator<Item = (String, &HookText)> {
    let numbered = hook_texts.iter().enumerate().filter(|(_, hook)| !hook.text.is_empty());
    numbered.map(|(index, hook)| (output_file(index), hook))
}

/// A hook's text as a skill that is all body, even if the text opens like frontmatter.
fn as_skill(text: &str) -> Result<Skill> {
    Skill::from_tree(as_folder(text), "hook")
}

fn as_folder(text: &str) -> Tree {
    Tree::from_iter([(MAIN_FILE, Entry::file(format!("\n{text}\n")))])
}

/// Lints each part of each placebo against the same part of the plugin.
pub(super) fn lint(
    plugin: &Plugin,
    placebos: &[Placebo],
    context: &Context,
    tasks: &[Task],
) -> Vec<Vec<LintFinding>> {
    let mut findings = vec![Vec::new(); placebos.len()];
    let mut rests: Vec<Tree> = placebos.iter().map(|one| one.files.with_unix_line_ends()).collect();
    let misshapen = |file: &str, message: &str| {
        LintFinding::about_file(Severity::Error, LintRule::Skeleton, file, message.to_owned())
    };
    let of_part = |skill: &Skill, parts: Vec<Tree>| {
        let parts: Vec<Placebo> =
            parts.iter().zip(placebos).map(|(files, whole)| Placebo { files, ..*whole }).collect();
        lint::of_skill(skill, &parts, context, tasks)
    };
    // Nothing can be said of any other command without running it.
    for (path, entry) in frame(plugin, context).iter() {
        for (all, rest) in findings.iter_mut().zip(&mut rests) {
            if rest.remove(path).is_none_or(|own| own.bytes != entry.bytes) {
                all.push(misshapen(path, "is not as in `matched`: copy it from there"));
            }
        }
    }
    for (path, hook) in speaking(context.hook_texts) {
        let given = |rest: &mut Tree| {
            let printed = rest.remove(&path);
            as_folder(
                &HookText::of(
                    &hook.event,
                    printed.as_ref().and_then(Entry::text).unwrap_or_default(),
                )
                .text,
            )
        };
        let given = rests.iter_mut().map(given).collect();
        let of_hook = match as_skill(&hook.text) {
            Ok(theirs) => of_part(&theirs, given),
            Err(error) => vec![vec![misshapen(&path, &error.message)]; placebos.len()],
        };
        for (all, found) in findings.iter_mut().zip(of_hook) {
            all.extend(found.into_iter().map(|found| LintFinding {
                file: path.clone(),
                line: None,
                ..found
            }));
        }
    }
    // A skill at the plugin's top owns whatever the other members leave.
    for member in plugin.members.iter().rev() {
        let parts = rests.iter_mut().map(|rest| take(member, rest)).collect();
        for (all, found) in findings.iter_mut().zip(of_part(&member.skill, parts)) {
            all.extend(
                found
                    .into_iter()
                    .map(|found| LintFinding { file: member.path_of(&found.file), ..found }),
            );
        }
    }
    for (all, rest) in findings.iter_mut().zip(&rests) {
        all.extend(
            rest.iter().map(|(path, _)| misshapen(path, "stands for no part of the plugin")),
        );
        all.sort_by_key(|found| found.severity);
    }
    findings
}

/// Takes a placebo's files for one member out of `files`, as a skill's folder.
fn take(member: &Member, files: &mut Tree) -> Tree {
    let own = match member.part {
        Part::Skills if member.path.is_empty() => files.clone(),
        Part::Skills => files.below(&member.path),
        _ => files.get(&member.path).map(|entry| (MAIN_FILE, entry.clone())).into_iter().collect(),
    };
    own.iter().for_each(|(name, _)| drop(files.remove(&member.path_of(name))));
    own
}
