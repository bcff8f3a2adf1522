//! Turns the paths that the user typed into those that a claim gives, from the top of its collection.

use std::path::{Path, PathBuf};

use serde_yaml::Value;

use super::{Claim, Home, evals};
use crate::base::files::{self, Tree};
use crate::base::git::Repo;
use crate::base::text;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::HOLDOUT;
use crate::format::study::terms::{AgentKind, STARTER_SUITE, SkillSource};
use crate::format::task::Suite;
use crate::runner::agent;
use crate::study::sequence::User;
use crate::tasks::import;

impl Home {
    /// The user's choices with their `--tasks`, and with every path holding from the collection.
    pub fn resolve(
        &self,
        mut chosen: Claim,
        tasks: Option<&Path>,
        user: &dyn User,
    ) -> Result<Claim> {
        if let Some(typed) = tasks {
            self.set_tasks(&mut chosen, typed, user)?;
        }
        let agent = chosen.agent();
        let is_inside =
            std::env::current_dir().is_ok_and(|here| here.starts_with(self.collection.root()));
        if !is_inside {
            let line = agent.get("run").and_then(Value::as_str);
            chosen.set_agent("run", line.map(agent::with_absolute_scripts));
        }
        if chosen.agent_kind() == Some(AgentKind::Local)
            && let Some(Value::Sequence(models)) = agent.get("models")
        {
            let models = models.iter().filter_map(Value::as_str).map(|typed| self.model(typed));
            chosen.set_agent("models", Some(Value::from_iter(models)));
        }
        Ok(chosen)
    }

    /// Names a suite in a claim. One outside the collection stays private if the user works in the
    /// collection. Otherwise it is copied in, so that others can check the study.
    fn set_tasks(&self, claim: &mut Claim, typed: &Path, user: &dyn User) -> Result<()> {
        let path = if typed == Path::new(STARTER_SUITE) {
            STARTER_SUITE.to_owned()
        } else {
            let folder = self.locate(typed);
            if folder.is_file()
                || (Suite::read(&folder).is_err() && !import::own_evals(&folder).is_empty())
            {
                return self.set_evals(claim, &folder, user);
            }
            if !folder.is_dir() {
                let fix =
                    format!("name a folder of tasks, evals of another tool, or `{STARTER_SUITE}`");
                return Err(Error::new("there is no suite here").at(typed).help(fix));
            }
            match self.inside(&folder)? {
                Some(path) => path,
                None => self.outside_suite(claim, &folder)?,
            }
        };
        claim.set("tasks", Some(path));
        Ok(())
    }

    /// Each version of the evals gets a suite of its own, since a study may be registered on an earlier one.
    fn set_evals(&self, claim: &mut Claim, source: &Path, user: &dyn User) -> Result<()> {
        let files =
            evals::suite_of(source, Some(user))?.ok_or_else(|| evals::none_usable(source))?;
        let name = import::suite_name(source)?;
        claim.set_suite(format!("{HOLDOUT}/{name}-{:.6}", files.digest().short()), files);
        Ok(())
    }

    fn outside_suite(&self, claim: &mut Claim, typed: &Path) -> Result<String> {
        let folder = typed.canonicalize().cannot("open", typed)?;
        let name = text::slug(&folder.file_name().unwrap_or_default().to_string_lossy());
        let mut copy = format!("{HOLDOUT}/{}", if name.is_empty() { "tasks" } else { &name });
        let suite = Suite::read(&folder);
        // The personal collection gets many suites of one name, and each version of them.
        if let Some(suite) = suite.as_ref().ok().filter(|_| self.collection.is_personal()) {
            copy += &format!("-{:.6}", suite.files.digest().short());
        }
        let held = Tree::read(&self.collection.path(&copy));
        // The first audit in an empty folder made it a collection, and a repeat must not differ.
        if let (Ok(suite), Ok(held)) = (&suite, &held)
            && suite.files.digest() == held.digest()
        {
            return Ok(copy);
        }
        if self.is_current {
            return Ok(self.relative(&folder));
        }
        if held.is_ok() {
            let fix = "give the new version's folder another name; \
                or remove this one, if no study is registered on it";
            let fault = Error::new("holds another version of these tasks");
            return Err(fault.at(self.collection.path(copy)).help(fix));
        }
        claim.folders.push((copy.clone(), suite?.files));
        Ok(copy)
    }

    /// What a claim says for a skill. `None` if it lies outside the repository.
    pub fn skill_path(&self, typed: &Path) -> Result<Option<String>> {
        let skill = self.locate(typed);
        let elsewhere = || elsewhere_in(self.collection.repo().ok()?, &skill);
        let path = self.inside(&skill)?.or_else(elsewhere).map(SkillSource::Path);
        Ok(path.as_ref().and_then(SkillSource::folder).map(str::to_owned))
    }

    /// Finds what the user named from the current folder, or from the collection's top.
    pub(super) fn locate(&self, typed: &Path) -> PathBuf {
        let from_top = self.collection.path(typed);
        if typed.exists() || !from_top.exists() { typed.to_owned() } else { from_top }
    }

    /// Makes the path of a local model absolute, unless it also holds from the top of the collection.
    fn model(&self, typed: &str) -> String {
        let from_top = self.collection.path(typed).canonicalize().ok();
        match Path::new(typed).canonicalize() {
            Ok(folder) if folder.is_dir() && from_top.as_ref() != Some(&folder) => {
                folder.to_string_lossy().into_owned()
            }
            _ => typed.to_owned(),
        }
    }

    /// A relative path also works on a colleague's machine, and does not publish the user's name.
    fn relative(&self, folder: &Path) -> String {
        let mut ancestors = self.collection.root().ancestors().enumerate();
        let relative = ancestors.find_map(|(climbs, shared)| {
            Some(Path::new(&"../".repeat(climbs)).join(folder.strip_prefix(shared).ok()?))
        });
        relative.as_deref().unwrap_or(folder).to_string_lossy().into_owned()
    }

    fn inside(&self, path: &Path) -> Result<Option<String>> {
        let real = path.canonicalize().cannot("open", path)?;
        let Ok(relative) = real.strip_prefix(self.collection.root()) else { return Ok(None) };
        let relative = relative.to_string_lossy().into_owned();
        if !files::stays_inside(&relative) {
            return Err(Error::new("is the collection itself")
                .at(path)
                .help("keep each skill and each suite in a folder of its own"));
        }
        Ok(Some(relative))
    }
}

/// The path from the collection of a skill that lies outside it, in the same repository.
fn elsewhere_in(repo: &Repo, path: &Path) -> Option<String> {
    let real = path.canonicalize().ok()?;
    let from_top = real.strip_prefix(repo.top()).ok()?.to_str()?;
    files::stays_inside(from_top).then(|| repo.path_from_collection(from_top))
}
