//! Finds the plugin, or the list of skills, that a study tested as one.

use std::collections::BTreeSet;

use super::walk::join;
use super::{GatedSkill, GatedSkills};
use crate::base::files;
use crate::error::Result;
use crate::format::collection::EVIDENCE;
use crate::format::part::Part;
use crate::format::skill::Skill;
use crate::format::skill::plugin::MANIFEST;
use crate::format::study::Lock;
use crate::format::study::terms::SkillSource;

/// A plugin or a list, in whatever version the repository has.
pub struct GatedPlugin {
    /// All of it. A list has the path of its first skill.
    pub whole: GatedSkill,
    /// The paths of the skills in it that the study would install.
    pub members: Vec<String>,
}

impl GatedSkills<'_> {
    /// Each copy of the plugin or the list that `lock` tested. A study of one skill has none.
    pub fn plugins_of(&self, lock: &Lock) -> Result<Vec<GatedPlugin>> {
        let Some(locked) = lock.skill.plugin.as_ref().filter(|_| !lock.terms.is_audit()) else {
            return Ok(Vec::new());
        };
        if let SkillSource::List(paths) = &lock.terms.skill {
            return Ok(Vec::from_iter(self.list(paths, &locked.skills)?));
        }
        let source = lock.terms.skill.folder().map(|path| self.walker.repo.path_from_top(path));
        let mut folders = BTreeSet::from_iter(source);
        folders.extend(self.folders_of_plugin(&lock.skill.name)?);
        let mut found = Vec::new();
        // A plugin whose skill is at its top is gated as that skill.
        for folder in folders.iter().filter(|it| !self.scope.excludes(it) && !self.has(it)) {
            found.extend(self.plugin(folder, lock)?);
        }
        Ok(found)
    }

    /// The folders whose manifest gives this name.
    fn folders_of_plugin(&self, name: &str) -> Result<Vec<String>> {
        let mut folders = Vec::new();
        for (path, _) in self.listing.below("") {
            let Some(folder) = path.strip_suffix(MANIFEST) else { continue };
            let text = files::decode(&self.walker.bytes_at(path)?).unwrap_or_default();
            let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
            folders.extend(
                (manifest["name"] == name).then(|| folder.trim_end_matches('/').to_owned()),
            );
        }
        Ok(folders)
    }

    fn plugin(&self, folder: &str, lock: &Lock) -> Result<Option<GatedPlugin>> {
        if self.listing.below(folder).next().is_none() {
            return Ok(None);
        }
        // A collection inside the plugin is not part of it, and its evidence can be large.
        let is_evidence = |path: &str| {
            self.scope.is_exempt_folder(path) && EVIDENCE.iter().any(|name| path.ends_with(name))
        };
        let name = if folder.is_empty() { &lock.skill.name } else { folder };
        let contents = self.walker.read(folder, &is_evidence)?;
        let whole = GatedSkill::new(folder, name, contents, &lock.skill.name);
        let installed = whole.skill.as_ref().ok().and_then(|it| it.installed_by(lock).ok());
        let agent = Some(lock.terms.agent.kind());
        let parts = installed.and_then(|(installed, _)| installed.plugin(agent).ok().flatten());
        let skills = parts.iter().flat_map(|parts| parts.members_of(Part::Skills));
        let members = skills.map(|member| join(folder, &member.path)).collect();
        Ok(Some(GatedPlugin { whole, members }))
    }

    /// The gated skills of these names as one, if all are there. `sources` are where the claim found them.
    fn list(&self, sources: &[String], names: &[String]) -> Result<Option<GatedPlugin>> {
        let sources: Vec<String> =
            sources.iter().map(|path| self.walker.repo.path_from_top(path)).collect();
        let named = self
            .paths()
            .filter(|path| names.iter().any(|name| path.rsplit('/').next() == Some(name)));
        let mut skills: Vec<GatedSkill> = Vec::new();
        for path in sources.iter().map(String::as_str).chain(named) {
            let name_of = |gated: &GatedSkill| Some(gated.whole()?.name().to_owned());
            let is_wanted = |gated: &GatedSkill| {
                name_of(gated).is_some_and(|name| names.contains(&name))
                    && skills.iter().all(|other| name_of(other) != name_of(gated))
            };
            let gated = self.read(path)?.filter(is_wanted);
            skills.extend(gated);
        }
        let list = Skill::of_list(skills.iter().filter_map(GatedSkill::whole)).ok();
        Ok(list.filter(|_| skills.len() == names.len()).map(|list| GatedPlugin {
            whole: GatedSkill {
                path: skills[0].path.clone(),
                name: list.name().to_owned(),
                digest: list.identity(),
                skill: Ok(list),
                unreadable: Vec::new(),
            },
            members: skills.into_iter().map(|gated| gated.path).collect(),
        }))
    }
}
