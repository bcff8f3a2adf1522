//! Finds what reaches users' agents without being a gated skill: hooks, subagents, commands, MCP
//! servers, and skills that a manifest ships from a folder that the policy leaves out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::walk::join;
use super::{GatedSkills, is_within};
use crate::base::files::{self, Digest};
use crate::base::git::trees::Kind;
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::part::Part;
use crate::format::skill::is_main_file;
use crate::format::skill::plugin::marketplace::{self, joined};
use crate::format::skill::plugin::{CODEX_MANIFEST, MANIFEST, SERVERS_FILE};

/// Each kind of part, its key in a manifest, and its usual place.
const KINDS: [(Part, &str, &str); 4] = [
    (Part::Hooks, "hooks", "hooks"),
    (Part::Subagents, "agents", "agents"),
    (Part::Commands, "commands", "commands"),
    (Part::McpServers, "mcpServers", SERVERS_FILE),
];
/// A project's own folder is laid out like a plugin, and has its hooks in this file.
const PROJECT: (&str, &str) = (".claude", ".claude/settings.json");

/// A file of the plugin in a hook's command line.
static SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"PLUGIN_ROOT[}\\"']*/([\w./-]+)"#).expect("a valid pattern"));

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct UngatedPart {
    /// Its file or folder, or the manifest that holds it, from the top of the repository.
    pub path: String,
    pub part: Part,
    /// Differs between two commits if the part does.
    content: Digest,
}

/// What says where a plugin's parts are.
struct Manifest {
    file: String,
    /// The folder that its paths start from.
    root: String,
    keys: Value,
}

impl GatedSkills<'_> {
    /// The ungated parts of one commit that another lacks, or has in another version.
    pub fn parts_new_since(&self, old: &Self) -> Result<Vec<UngatedPart>> {
        let old = old.ungated_parts()?;
        let mut new: Vec<_> =
            self.ungated_parts()?.into_iter().filter(|part| !old.contains(part)).collect();
        new.dedup_by(|a, b| a.path == b.path && a.part == b.part);
        Ok(new)
    }

    fn ungated_parts(&self) -> Result<BTreeSet<UngatedPart>> {
        let mut parts = BTreeSet::new();
        for manifest in self.manifests()? {
            for (part, key, usual) in KINDS {
                let (paths, inline) = manifest.values(key);
                let mut texts = Vec::from_iter(inline.iter().map(Value::to_string));
                let content = |text: &String| Digest::of(text);
                parts.extend(texts.iter().map(|text| UngatedPart {
                    path: manifest.file.clone(),
                    part,
                    content: content(text),
                }));
                let mut found = BTreeMap::new();
                for place in paths.into_iter().chain([join(&manifest.root, usual)]) {
                    found.extend(self.files_at(&place)?);
                }
                if part == Part::Hooks {
                    for settings in found.keys().filter(|path| path.ends_with(".json")) {
                        texts.push(self.text_at(settings)?);
                    }
                    for script in texts.iter().flat_map(|text| SCRIPT.captures_iter(text)) {
                        found.extend(self.files_at(&joined(&manifest.root, &script[1]))?);
                    }
                } else if part != Part::McpServers {
                    found.retain(|path, _| path.ends_with(".md"));
                }
                parts.extend(found.into_iter().map(|(path, content)| UngatedPart {
                    path,
                    part,
                    content,
                }));
            }
            parts.extend(self.ungated_skills_of(&manifest)?);
        }
        parts.retain(|part| !self.paths().any(|skill| is_within(&part.path, skill)));
        Ok(parts)
    }

    fn ungated_skills_of(&self, manifest: &Manifest) -> Result<Vec<UngatedPart>> {
        let (mut places, _) = manifest.values("skills");
        places.push(manifest.root.clone());
        let mut skills = Vec::new();
        for place in places.iter().filter(|place| self.scope.excludes(place)) {
            let files = self.files_at(place)?;
            for main_file in files.keys().filter(|path| is_main_file(path)) {
                let (folder, _) = main_file.rsplit_once('/').unwrap_or_default();
                let own = files.iter().filter(|(path, _)| is_within(path, folder));
                let content =
                    Digest::of(own.map(|(path, id)| format!("{path} {id}\n")).collect::<String>());
                skills.push(UngatedPart { path: folder.to_owned(), part: Part::Skills, content });
            }
        }
        Ok(skills)
    }

    /// Those of each plugin, of each entry of a marketplace, and of the project's own settings.
    fn manifests(&self) -> Result<Vec<Manifest>> {
        let json = |path: &str| -> Result<Value> {
            Ok(serde_json::from_str(&self.text_at(path)?).unwrap_or_default())
        };
        let (root, file) = PROJECT;
        let mut all = vec![Manifest { file: file.into(), root: root.into(), keys: json(file)? }];
        for (file, _) in self.listing.below("") {
            let root_of = |name| {
                let folder = file.strip_suffix(name).filter(|_| !self.scope.excludes(file))?;
                Some(folder.trim_end_matches('/'))
            };
            if let Some(root) = root_of(MANIFEST).or_else(|| root_of(CODEX_MANIFEST)) {
                all.push(Manifest { file: file.into(), root: root.into(), keys: json(file)? });
            } else if let Some(top) = root_of(marketplace::FILE) {
                for plugin in marketplace::plugins(&self.text_at(file)?) {
                    let Some(source) = plugin.source else { continue };
                    let root = joined(top, &source);
                    all.push(Manifest { file: file.into(), root, keys: plugin.entry });
                }
            }
        }
        Ok(all)
    }

    /// The text of the file that a path leads to. It is empty if there is none.
    fn text_at(&self, path: &str) -> Result<String> {
        let file = self.walker.follow(path)?.filter(|place| matches!(place.kind, Kind::Blob(_)));
        let bytes = file.map(|file| self.walker.bytes_at(&file.path)).transpose()?;
        Ok(files::decode(&bytes.unwrap_or_default()).unwrap_or_default())
    }

    /// The file at a path, or those below it, each with a digest of its git id.
    fn files_at(&self, path: &str) -> Result<BTreeMap<String, Digest>> {
        let digest =
            |id: Option<git2::Oid>| Digest::of(id.as_ref().map_or(&[][..], |id| id.as_bytes()));
        Ok(match self.walker.follow(path)? {
            None => BTreeMap::new(),
            Some(folder) if folder.kind == Kind::Folder => {
                let listing = self.walker.list(&self.scope, &folder)?;
                let files = listing.below(&folder.path);
                files.map(|(name, node)| (join(path, name), digest(node.id))).collect()
            }
            Some(file) => BTreeMap::from([(path.to_owned(), digest(file.id))]),
        })
    }
}

impl Manifest {
    /// The paths under a key, from the top of the repository, and the objects that are written there.
    fn values(&self, key: &str) -> (Vec<String>, Vec<Value>) {
        let values = || self.keys[key].items().iter().chain([&self.keys[key]]);
        let paths = values().filter_map(Value::as_str).map(|path| joined(&self.root, path));
        (paths.collect(), values().filter(|value| value.is_object()).cloned().collect())
    }
}
