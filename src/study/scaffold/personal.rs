//! The personal collection, which takes the studies of skills that lie in no other.

use std::path::{Path, PathBuf};

use super::{Claim, Home, InitOptions};
use crate::base::files::Digest;
use crate::base::git::Repo;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::{
    CANDIDATES, Collection, EVIDENCE, HOLDOUT, LOCAL_STATE, POLICY, RECEIPTS,
};
use crate::format::policy::Mode;
use crate::format::skill::{self, Skill};
use crate::format::study::StudyName;
use crate::format::study::terms::Delivery;

/// A skill that the user named, and the collection that studies it.
pub struct Placed {
    pub home: Home,
    /// Where the user keeps it.
    pub original: PathBuf,
    /// As a claim names it. In the personal collection that is a copy.
    pub path: String,
}

impl Placed {
    /// The user's collection if it holds the skill. Otherwise the personal one, which gets a copy.
    pub fn find(typed: &Path) -> Result<Self> {
        let here = std::env::current_dir().cannot("find", ".")?;
        if let Some(collection) = Collection::around(&here)? {
            let home = Home::of_collection(collection)?;
            if let Ok(Some(path)) = home.skill_path(typed) {
                return Ok(Self { original: home.locate(typed), home, path });
            }
        }
        let real = typed.canonicalize().cannot("read the skill", typed)?;
        let is_main_file = real.is_file() && skill::is_main_file(&real.to_string_lossy());
        let original = if is_main_file { real.with_file_name("") } else { real };
        let original = PathBuf::from_iter(original.components());
        let skill = read(&original)?;
        let home = Home::of_collection(personal_collection()?)?;
        // Two skills may have one name, so each path has a folder of its own.
        let place = Digest::of(original.as_os_str().as_encoded_bytes()).short();
        let path = format!("{CANDIDATES}/{place}/{}", skill.name());
        skill.files().replace(&home.collection.path(&path))?;
        Ok(Self { home, original, path })
    }

    pub fn skill(&self) -> Result<Skill> {
        let collection = &self.home.collection;
        Ok(Skill::read_in(collection.repo()?, &collection.path_in_repository(&self.path)?)?.0)
    }

    /// A first claim for the skill, with an agent that works on this machine unless one is named.
    pub fn first_claim(&self, chosen: &Claim) -> Result<Claim> {
        let mut chosen = chosen.clone();
        if chosen.agent_kind().is_none() && self.home.policy.study.agent.is_none() {
            chosen.set_agent("kind", Some(super::agent::working()?.as_str()));
        }
        if skill::is_rules_file(&self.original.to_string_lossy()) && !chosen.has("delivery") {
            chosen.set("delivery", Some(Delivery::Rules.as_str()));
        }
        let mut claim = chosen.first(&self.home.policy)?;
        claim.set("skill", Some(self.path.as_str()));
        Ok(claim)
    }

    /// The folder of the skill's own suite, which may not exist.
    pub fn own_suite(&self, skill: &Skill) -> String {
        format!("{HOLDOUT}/{}", self.own_name(skill))
    }

    /// Takes the skill's evals from another checkout of the repository, where they may lie beside it.
    pub fn with_evals_in(self, checkout: &Path) -> Result<Self> {
        let collection = &self.home.collection;
        if collection.is_personal() {
            return Err(Error::new("is not a skill of this collection").at(&self.original));
        }
        Ok(Self { original: checkout.join(collection.repo()?.path_from_top(&self.path)), ..self })
    }

    /// A name for the skill's own things, such as its suite, that no other skill has.
    pub fn own_name(&self, skill: &Skill) -> String {
        let name = StudyName::free_for(skill.name(), &[]);
        if !self.home.collection.is_personal() {
            return name.to_string();
        }
        format!("{name}-{:.6}", Digest::of(&self.path).short())
    }
}

/// Reads a skill without what its own repository ignores, and without a collection that it is the top of.
fn read(path: &Path) -> Result<Skill> {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let skill = match Repo::open(folder) {
        Ok(repo) => Skill::read_in(&repo, path)?.0,
        Err(_) => Skill::read(path)?,
    };
    if skill.files().get(POLICY).is_none() {
        return Ok(skill);
    }
    let mut files = skill.files().clone();
    files.retain(|path, _| {
        let top = path.split('/').next().unwrap_or(path);
        !EVIDENCE.contains(&top) && ![POLICY, RECEIPTS, LOCAL_STATE].contains(&top)
    });
    Skill::from_tree(files, skill.name())
}

/// Opens the personal collection, and makes it on first use.
fn personal_collection() -> Result<Collection> {
    let root = Collection::personal_root().ok_or_else(|| {
        Error::new("there is no home folder to keep studies in")
            .help("set HOME, or run `sugarpill init` in the skill's repository")
    })?;
    if root.join(POLICY).is_file() {
        return Collection::at(&root);
    }
    let repo = Repo::create(&root)?;
    if !repo.has_identity() {
        let mut settings = repo.git.config()?.open_level(git2::ConfigLevel::Local)?;
        settings.set_str("user.name", "sugarpill")?;
        settings.set_str("user.email", "sugarpill@localhost")?;
    }
    let options = InitOptions { mode: Some(Mode::New), without_workflows: true, strict: false };
    Ok(super::init(&root, options)?.0)
}
