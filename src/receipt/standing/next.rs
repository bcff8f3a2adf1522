//! The command that a maintainer would run next for a skill.

use super::{ModelStanding, SkillStanding, SkillState};
use super::{ModelState, PLUGINS};
use crate::base::git::Repo;
use crate::base::text::shell_word;
use crate::error::Result;
use crate::format::collection::{Collection, SKILLS};
use crate::format::policy::Policy;
use crate::format::skill::plugin::SKILLS_FOLDER;
use crate::format::skill::stored::STORED_MAIN_FILE;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::Lock;
use crate::format::trial::ON;

pub struct NextSteps<'a> {
    collection: &'a Collection,
    repo: &'a Repo,
    policy: &'a Policy,
}

impl<'a> NextSteps<'a> {
    pub fn new(collection: &'a Collection) -> Result<Self> {
        Ok(Self { collection, repo: collection.repo()?, policy: collection.policy()? })
    }

    /// For a skill of the collection.
    pub fn of(&self, skill: &SkillStanding) -> Option<String> {
        let path = shell_word(&self.repo.path_from_collection(&skill.gated.as_ref()?.path));
        let test = format!("sugarpill test {path}");
        let remove = format!("git rm -r {path}");
        let on_study =
            |command| Some(format!("sugarpill {command} {}", skill.study.as_ref()?.name()));
        match skill.state {
            SkillState::Admitted | SkillState::Ready | SkillState::RetireOnModel => None,
            SkillState::Retire => Some(remove),
            SkillState::Unfinished => on_study("run"),
            SkillState::Edited => on_study("verify"),
            SkillState::Invalid => on_study("verify").or(Some("sugarpill gate --base HEAD".into())),
            SkillState::NotShown => {
                let open = skill.models.iter().find(|it| it.state == ModelState::NotShown)?;
                Some(format!("sugarpill verdict {}", open.study))
            }
            SkillState::Rejected => {
                let models = ModelStanding::all(skill.study.as_ref()?.results()?);
                // `test` would only repeat this verdict.
                let is_of_no_use = models.iter().any(ModelStanding::can_be_retired);
                if is_of_no_use { Some(remove) } else { on_study("verdict") }
            }
            SkillState::OtherModels => {
                let models = self.policy.require.models.iter();
                let flags: String =
                    models.map(|it| format!(" --model {}", shell_word(it))).collect();
                Some(test + &flags)
            }
            SkillState::NoReceipt
            | SkillState::Stale
            | SkillState::Waived
            | SkillState::Untested => Some(test),
        }
    }

    /// Where an admitted skill belongs, from the top of the collection.
    pub fn place_of(lock: &Lock) -> String {
        match &lock.skill.plugin {
            Some(plugin) if plugin.is_list => SKILLS.to_owned(),
            Some(_) => format!("{PLUGINS}/{}", lock.skill.name),
            None => format!("{SKILLS}/{}", lock.skill.name),
        }
    }

    /// Copies an admitted skill to its place, if some folder still has all its files.
    pub fn add(&self, lock: &Lock) -> Option<String> {
        let from = self.whole_copy(lock)?;
        let is_list = lock.skill.plugin.as_ref().is_some_and(|plugin| plugin.is_list);
        let files = if is_list { format!("{from}/{SKILLS_FOLDER}/.") } else { format!("{from}/.") };
        let to = shell_word(&Self::place_of(lock));
        let mut command = format!("mkdir -p {to} && cp -R {} {to}", shell_word(&files));
        if lock.terms.skill.folder() != Some(from) {
            command +=
                &format!(" && find {to} -name {STORED_MAIN_FILE} -execdir mv {{}} {MAIN_FILE} ';'");
        }
        Some(command)
    }

    /// A folder with every byte that the gate wants. The study's own copy may lack some.
    fn whole_copy<'l>(&self, lock: &'l Lock) -> Option<&'l str> {
        let is_whole = |path: &&str| {
            let folder = self.collection.path_in_repository(path).ok().filter(|it| it.is_dir());
            let found = folder.and_then(|folder| Skill::read_in(self.repo, &folder).ok());
            found.is_some_and(|(skill, _)| skill.identity() == lock.skill.identity)
        };
        let source = lock.terms.skill.folder().filter(is_whole);
        let own = lock.arm(ON)?.folder.as_ref()?.path.as_str();
        source.or(Some(own).filter(|own| lock.skill.left_out.is_empty() || is_whole(own)))
    }
}
