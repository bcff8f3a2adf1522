//! Whether the arm under test reached the model, as the events of a run show it.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;

use super::{Job, Session, invocation, layout, plugin};
use crate::base::files::Tree;
use crate::base::json::Loose;
use crate::base::text;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::terms::AgentKind;
use crate::format::transcript::{Event, SKILL_TOOLS};

/// Reading this many lines of a skill, or half of a shorter one, counts as loading it.
const ENOUGH_LINES: usize = 20;
/// Shorter lines, such as headings, also occur in other files.
const SHORTEST_LINE: usize = 16;
/// Only the start of a line is looked for, since tools cut long ones.
const LINE_START: usize = 80;

pub struct Activation<'a> {
    job: &'a Job<'a>,
    /// The lines of each skill under test, read before the agent can change them.
    skills: Vec<BTreeSet<String>>,
    /// Whether the prompt itself calls one of them.
    is_invoked: bool,
}

impl<'a> Activation<'a> {
    pub fn before_run(job: &'a Job, kind: AgentKind) -> Self {
        let folder = job.workspace.join(layout(kind).skills_folder);
        let installed = (job.tested_skills.iter())
            .filter_map(|name| Some((name.as_str(), Skill::read(&folder.join(name)).ok()?)));
        let in_plugin =
            job.plugin.iter().flat_map(|plugin| plugin.iter()).filter_map(|(path, entry)| {
                let mut parts = path.rsplit('/');
                parts.next().filter(|file| *file == MAIN_FILE)?;
                let skill =
                    Skill::from_tree(Tree::from_iter([(MAIN_FILE, entry.clone())]), "a").ok()?;
                Some((parts.next().unwrap_or_default(), skill))
            });
        let skills: Vec<(&str, Skill)> = installed.chain(in_plugin).collect();
        let prefix = job.plugin.map(|files| plugin::name(files) + ":").unwrap_or_default();
        let is_invoked = invocation::called_in(kind, job.prompt).into_iter().any(|called| {
            let called = called.strip_prefix(&prefix).unwrap_or(called);
            (skills.iter())
                .any(|(name, skill)| *name == called && invocation::is_for_users(kind, skill))
        });
        Self {
            job,
            skills: skills.iter().map(|(_, skill)| lines(skill.body())).collect(),
            is_invoked,
        }
    }

    /// `None` if the run has nothing to load, as under `rules` delivery.
    pub fn seen_in(&self, session: &Session) -> Option<bool> {
        if self.job.tested_skills.is_empty() && self.job.plugin.is_none() {
            return None;
        }
        let was_called = session.events.windows(2).any(|pair| match pair {
            [Event::ToolCall { tool, input }, Event::ToolResult { failed: false, .. }] => {
                let keys = ["/skill", "/name", "/subagent_type"];
                let mut names = keys.into_iter().map(|key| input.text(key));
                let loads = SKILL_TOOLS.contains(&tool.as_str());
                names.any(|name| self.is_of_plugin(name) || loads && self.is_tested(name))
            }
            _ => false,
        });
        let was_hooked = session.hook_outputs.iter().any(plugin::HookOutput::has_text);
        let was_shown = || self.skills.iter().any(|lines| was_read(lines, session));
        Some(self.is_invoked || was_called || was_hooked || was_shown())
    }

    /// A skill's folder may spell its name more plainly than its frontmatter does.
    fn is_tested(&self, name: &str) -> bool {
        let slug = text::slug(name);
        let is_same = |own: &String| own == name || !slug.is_empty() && text::slug(own) == slug;
        self.job.tested_skills.iter().any(is_same)
    }

    fn is_of_plugin(&self, name: &str) -> bool {
        let named = self.job.plugin.zip(name.split_once(':'));
        named.is_some_and(|(files, (prefix, _))| prefix == plugin::name(files))
    }
}

fn lines(body: &str) -> BTreeSet<String> {
    let all = body.lines().map(str::trim).filter(|line| !line.is_empty());
    let shortest = all.clone().map(str::len).max().unwrap_or(0).min(SHORTEST_LINE);
    all.filter(|line| line.len() >= shortest)
        .map(|line| line.chars().take(LINE_START).collect())
        .collect()
}

/// Whether tools showed the model enough of a skill's lines, by whatever path or command.
fn was_read(lines: &BTreeSet<String>, session: &Session) -> bool {
    let Ok(finder) = AhoCorasick::new(lines) else { return false };
    let results = session.events.iter().filter_map(|event| match event {
        Event::ToolResult { text, .. } => Some(text),
        _ => None,
    });
    let found = results.flat_map(|text| finder.find_overlapping_iter(text));
    let shown: BTreeSet<_> = found.map(|line| line.pattern()).collect();
    shown.len() >= (lines.len() / 2 + 1).min(ENOUGH_LINES)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str = "# Notes\n\nOpen with the place visited.\nGive each length in metres.\n\
        Name the owner by initials only.\n";

    #[test]
    fn a_skill_is_read_only_if_most_of_its_text_was_shown() {
        let read = |shown: &str| {
            let result = Event::ToolResult { text: shown.into(), failed: true, exit_code: Some(1) };
            was_read(&lines(BODY), &Session { events: vec![result], ..Session::default() })
        };
        assert!(read(&format!("1\t{}", BODY.replace('\n', "\r\n2\t"))));
        assert!(!read("-rw-r--r-- 1 user user 99 .agents/skills/notes/SKILL.md"));
        assert!(!read(".agents/skills/notes/SKILL.md:Give each length in metres."));
    }
}
