//! A plugin or a list of skills as the subject of a study.

use std::collections::BTreeSet;

use super::plugin::{self, MANIFEST, Plugin};
use super::{Frontmatter, MAIN_FILE, Skill, folder_name};
use crate::base::files::Tree;
use crate::error::{Error, Result};
use crate::format::part::Part;
use crate::format::study::terms::AgentKind;

impl Skill {
    pub(super) fn of_plugin(mut files: Tree, fallback_name: &str) -> Result<Self> {
        plugin::remove_collections(&mut files);
        let plugin = Plugin::read(&files, None)?;
        if plugin.parts().is_empty() {
            return Err(Error::new(
                "the plugin has no skill, command, subagent, hook or MCP server",
            )
            .at(MANIFEST)
            .help("keep them beside `.claude-plugin`, in `skills/`, `hooks/` and so on"));
        }
        let name = plugin.name().into_iter().chain([fallback_name]).find_map(folder_name);
        let (text, frontmatter) = (plugin.text(&files), Frontmatter::parse("", false));
        Ok(Self { name: name.unwrap_or_else(|| "skills".to_owned()), files, text, frontmatter })
    }

    /// Several skills as one subject, named after them.
    pub fn of_list<'a>(skills: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let (mut files, mut names) = (Tree::default(), BTreeSet::new());
        for skill in skills {
            if skill.files.get(MAIN_FILE).is_none() || !names.insert(skill.name()) {
                return Err(Error::new(format!(
                    "`{}` is a plugin, or is listed twice",
                    skill.name()
                ))
                .help("list single skills, each with a name of its own"));
            }
            files.graft(&format!("{}/{}", plugin::SKILLS_FOLDER, skill.name()), &skill.files);
        }
        let name = match Vec::from_iter(names)[..] {
            [first, second] => format!("{first}-and-{second}"),
            [first, ref others @ ..] => format!("{first}-and-{}-more", others.len()),
            [] => String::new(),
        };
        Self::from_tree(files, &name)
    }

    /// Its parts as `agent` would find them, unless it is one skill and nothing more.
    pub fn plugin(&self, agent: Option<AgentKind>) -> Result<Option<Plugin>> {
        let plugin =
            Plugin::is_in(&self.files).then(|| Plugin::read(&self.files, agent)).transpose()?;
        let is_one_skill = |plugin: &Plugin| {
            self.files.get(MAIN_FILE).is_some() && plugin.parts() == [(Part::Skills, 1)]
        };
        Ok(plugin.filter(|plugin| !is_one_skill(plugin)))
    }
}
