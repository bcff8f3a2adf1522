//! A plugin in Claude Code's format, or several skills that are tested as one.

mod hooks;
pub mod marketplace;
#[cfg(test)]
mod tests;

pub use hooks::{HOOKS_FILE, Hook, HookText, LONGEST_SHOWN, ROOT_VARIABLE};

use std::collections::BTreeSet;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{MAIN_FILE, Skill};
use crate::base::files::{self, Entry, Tree};
use crate::error::{Error, Result};
use crate::format::collection::{EVIDENCE, POLICY, RECEIPTS};
use crate::format::part::Part;
use crate::format::study::terms::AgentKind;

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
/// Codex reads this in place of [`MANIFEST`], where a plugin has both.
pub const CODEX_MANIFEST: &str = ".codex-plugin/plugin.json";
/// The folder of a plugin's skills, and of a list's.
pub const SKILLS_FOLDER: &str = "skills";
pub const SERVERS_FILE: &str = ".mcp.json";

/// The further parts that a plugin can have: the usual place, the manifest's key, and what to call them.
const EXTRAS: [(&str, &str, &str); 6] = [
    (".lsp.json", "lspServers", "language servers"),
    ("output-styles", "outputStyles", "output styles"),
    ("workflows", "workflows", "workflows"),
    ("monitors", "monitors", "monitors"),
    ("settings.json", "settings", "settings"),
    ("bin", "bin", "programs in bin/"),
];

/// A skill, a command or a subagent. The last two are one file, which reads like a `SKILL.md`.
pub struct Member {
    pub part: Part,
    /// A skill's folder, which is empty for the plugin's own, or else the file.
    pub path: String,
    pub skill: Skill,
}

pub struct Plugin {
    /// A list of skills has none.
    pub manifest: Option<Map<String, Value>>,
    pub manifest_file: &'static str,
    pub members: Vec<Member>,
    pub hooks: Vec<Hook>,
    /// The names of its MCP servers.
    pub servers: Vec<String>,
    /// What else it has, such as "output styles".
    pub extras: Vec<&'static str>,
}

impl Plugin {
    /// Whether a folder with these paths in it is a plugin, or a folder of skills.
    pub fn is_in(files: &Tree) -> bool {
        let has_skills = || !skill_folders(files, SKILLS_FOLDER).is_empty();
        files.get(MANIFEST).is_some() || (files.get(MAIN_FILE).is_none() && has_skills())
    }

    /// Reads a plugin as `agent` would, or else as Claude Code would. Errors name a path inside it.
    pub fn read(files: &Tree, agent: Option<AgentKind>) -> Result<Self> {
        let is_for_codex = agent == Some(AgentKind::Codex) && files.get(CODEX_MANIFEST).is_some();
        let manifest_file = if is_for_codex { CODEX_MANIFEST } else { MANIFEST };
        let manifest: Option<Map<String, Value>> = read_json(files, manifest_file)?;
        let layout =
            Layout { files, manifest_file, manifest: manifest.clone().unwrap_or_default() };
        let name = layout.manifest.get("name").and_then(Value::as_str);
        if manifest.is_some()
            && name.is_none_or(|name| super::folder_name(name).as_deref() != Some(name))
        {
            return Err(Error::new("has no `name` that an agent would load the plugin under")
                .at(manifest_file)
                .help("add a name of letters, digits and hyphens, as in `\"name\": \"release-notes\"`"));
        }
        let mut members = layout.skills()?;
        members.extend(layout.single_files(Part::Commands, "commands")?);
        members.extend(layout.single_files(Part::Subagents, "agents")?);
        let mut hooks = Vec::new();
        for (file, settings) in layout.settings("hooks", HOOKS_FILE)? {
            hooks.extend(hooks::read(&file, settings, files)?);
        }
        let servers = layout.settings("mcpServers", SERVERS_FILE)?.into_iter();
        let servers = servers.flat_map(|(_, servers)| servers.into_iter().map(|(name, _)| name));
        let extras = EXTRAS
            .into_iter()
            .filter(|(place, key, _)| layout.has(place) || layout.manifest.contains_key(*key));
        let mut extras: Vec<&str> = extras.map(|(.., name)| name).collect();
        if layout.manifest.get("commands").is_some_and(Value::is_object) {
            extras.push("commands that are defined in the manifest");
        }
        Ok(Self { manifest, manifest_file, members, hooks, servers: servers.collect(), extras })
    }

    pub fn name(&self) -> Option<&str> {
        self.manifest.as_ref()?.get("name")?.as_str()
    }

    /// The bodies of its members. One that has only hooks keeps its words in their files.
    pub(super) fn text(&self, files: &Tree) -> String {
        let mut texts: Vec<&str> = self.members.iter().map(|member| member.skill.body()).collect();
        if texts.is_empty() {
            let own =
                files.iter().filter(|(path, _)| path.contains('/') && !path.ends_with(".json"));
            texts.extend(own.filter_map(|(_, entry)| entry.text()));
        }
        texts.join("\n")
    }

    pub fn members_of(&self, part: Part) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.part == part)
    }

    /// Each kind of part that it has, and how many of it.
    pub fn parts(&self) -> Vec<(Part, usize)> {
        let members = [Part::Skills, Part::Commands, Part::Subagents]
            .map(|part| (part, self.members_of(part).count()));
        let others = [(Part::Hooks, self.hooks.len()), (Part::McpServers, self.servers.len())];
        members.into_iter().chain(others).filter(|(_, count)| *count > 0).collect()
    }

    /// Whether it is only a folder of skills, which are installed like any others.
    pub fn is_list(&self) -> bool {
        self.manifest.is_none() && self.parts().iter().all(|(part, _)| *part == Part::Skills)
    }
}

impl Part {
    /// "1 hook", "14 skills".
    pub fn counted(self, number: usize) -> String {
        crate::base::text::count(number, self.noun())
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::McpServers => "MCP server",
            _ => self.as_str().trim_end_matches('s'),
        }
    }
}

impl Member {
    /// Where a file of [`Member::skill`] lies in the plugin.
    pub fn path_of(&self, file: &str) -> String {
        match self.part {
            Part::Skills if self.path.is_empty() => file.to_owned(),
            Part::Skills => format!("{}/{file}", self.path),
            _ => self.path.clone(),
        }
    }
}

/// Takes out a collection that lies inside the plugin, since its evidence is not part of what is tested.
pub(super) fn remove_collections(files: &mut Tree) {
    let policies = files.iter().filter_map(|(path, _)| path.strip_suffix(POLICY));
    let tops: Vec<String> =
        policies.filter(|top| top.is_empty() || top.ends_with('/')).map(str::to_owned).collect();
    // At the plugin's own top, only what sugarpill writes.
    let is_written = |path: &str| {
        let first = path.split('/').next().unwrap_or(path);
        [POLICY, RECEIPTS, "README.md", "ci", ".github"].contains(&first)
            || EVIDENCE.contains(&first)
    };
    files.retain(|path, _| {
        !tops
            .iter()
            .any(|top| if top.is_empty() { is_written(path) } else { path.starts_with(top) })
    });
}

/// Finds a plugin's parts, in their usual places and wherever its manifest says.
struct Layout<'a> {
    files: &'a Tree,
    manifest_file: &'static str,
    manifest: Map<String, Value>,
}

impl Layout<'_> {
    fn has(&self, path: &str) -> bool {
        path.is_empty() || self.files.get(path).is_some() || !self.files.below(path).is_empty()
    }

    /// The values of a key of the manifest, which may be one or a list.
    fn values(&self, key: &str) -> &[Value] {
        match self.manifest.get(key) {
            Some(Value::Array(values)) => values,
            Some(value) => std::slice::from_ref(value),
            None => &[],
        }
    }

    /// The `usual` place if it exists, and each that the manifest names under `key`.
    fn places(&self, key: &str, usual: &str) -> Result<BTreeSet<String>> {
        // Claude Code adds the manifest's hooks to the usual ones, and Codex takes them in their place.
        let is_replaced = self.manifest_file == CODEX_MANIFEST
            && key == "hooks"
            && self.manifest.contains_key(key);
        let mut places =
            BTreeSet::from_iter((self.has(usual) && !is_replaced).then(|| usual.to_owned()));
        for written in self.values(key).iter().filter_map(Value::as_str) {
            let path = files::normalise(Path::new(written)).to_string_lossy().into_owned();
            if !self.has(&path) {
                return Err(Error::new(format!(
                    "`{key}` names `{written}`, which is not in the plugin"
                ))
                .at(self.manifest_file)
                .help("give a path from the plugin's own folder, as in `./commands`"));
            }
            places.insert(path);
        }
        Ok(places)
    }

    fn skills(&self) -> Result<Vec<Member>> {
        let mut folders = BTreeSet::new();
        for place in self.places("skills", SKILLS_FOLDER)? {
            if self.files.get(&format!("{place}/{MAIN_FILE}")).is_some() {
                folders.insert(place);
            } else {
                folders.extend(skill_folders(self.files, &place));
            }
        }
        if folders.is_empty() && self.files.get(MAIN_FILE).is_some() {
            let mut own = self.files.clone();
            let others = [".claude-plugin/", "hooks/", "commands/", "agents/", SERVERS_FILE];
            own.retain(|path, _| !others.iter().any(|other| path.starts_with(other)));
            return Ok(vec![member(Part::Skills, "", own)?]);
        }
        folders.iter().map(|path| member(Part::Skills, path, self.files.below(path))).collect()
    }

    /// The commands or the subagents, whose key in the manifest is also their usual folder.
    fn single_files(&self, part: Part, key: &str) -> Result<Vec<Member>> {
        let places = self.places(key, key)?;
        let found = self.files.iter().filter(|(path, _)| {
            path.ends_with(".md") && places.iter().any(|place| Path::new(path).starts_with(place))
        });
        let alone = |entry: &Entry| Tree::from_iter([(MAIN_FILE, entry.clone())]);
        found.map(|(path, entry)| member(part, path, alone(entry))).collect()
    }

    /// The objects under `key`, each with its file. A file may hold its object under that key too.
    fn settings(&self, key: &str, usual: &str) -> Result<Vec<(String, Map<String, Value>)>> {
        let inline = self.values(key).iter().filter_map(Value::as_object);
        let mut found: Vec<_> =
            inline.map(|object| (self.manifest_file.to_owned(), object.clone())).collect();
        for file in self.places(key, usual)?.into_iter().filter(|file| file.ends_with(".json")) {
            found.extend(read_json(self.files, &file)?.map(|object| (file, object)));
        }
        for (_, object) in &mut found {
            if let Some(Value::Object(inner)) = object.remove(key) {
                *object = inner;
            }
        }
        Ok(found)
    }
}

fn member(part: Part, path: &str, files: Tree) -> Result<Member> {
    let name = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md");
    let skill = Skill::single(files, name).map_err(|error| {
        let inside = error.path.as_deref().filter(|_| part == Part::Skills);
        Error { path: Some(inside.map_or(path.into(), |file| Path::new(path).join(file))), ..error }
    })?;
    Ok(Member { part, path: path.to_owned(), skill })
}

/// The folders directly inside `place` that hold a skill.
fn skill_folders(files: &Tree, place: &str) -> Vec<String> {
    let folders = files.iter().filter_map(|(path, _)| path.strip_suffix("/SKILL.md"));
    let inside = folders.filter(|folder| Path::new(folder).parent() == Some(Path::new(place)));
    inside.map(str::to_owned).collect()
}

fn read_json<T: DeserializeOwned>(files: &Tree, path: &str) -> Result<Option<T>> {
    let Some(entry) = files.get(path) else { return Ok(None) };
    let text = files::decode(&entry.bytes).map_err(|error| error.at(path))?;
    serde_json::from_str(&text).map(Some).map_err(|cause| {
        Error::new(format!("is not a valid JSON object, so an agent would not load it: {cause}"))
            .at(path)
            .line(cause.line())
            .help("fix it; `claude plugin validate` checks a plugin")
    })
}
