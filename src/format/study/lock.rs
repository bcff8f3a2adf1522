//! `<study>.lock`: everything a study depends on, by digest.
//!
//! Locks are permanent. A new field must be optional, and its absence must mean what it meant before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use super::locked_plugin::LockedPlugin;
use super::looks::{self, PreviousMargins, Schedule};
use super::terms::Delivery;
use super::{StudyName, Terms};
use crate::base::files::{self, Digest, Tree};
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::network::Network;
use crate::format::pricing::Price;
use crate::format::skill::stored::restored;
use crate::format::task::DraftFrom;
use crate::format::trial::Role;
use crate::format::versions::Version;

/// The digest of each file of each model that runs in process, by model and then by file name.
pub type ModelPins = BTreeMap<String, BTreeMap<String, Digest>>;

/// Skill folders by their path in the collection.
pub type Folders = BTreeMap<String, Tree>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lock {
    /// Always that of its terms. It stands first, so that an older release refuses a newer lock.
    pub version: Version,
    pub study: StudyName,
    /// The digest of the claim's file.
    pub preregistration: Digest,
    /// 1 plus the earlier studies of this skill since it was last admitted. Each halves alpha.
    pub attempt: u32,
    /// Those studies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_attempts: Vec<StudyName>,
    pub terms: Terms,
    pub skill: LockedSkill,
    /// `off`, the placebos, `on`, then the comparison arms.
    pub arms: Vec<LockedArm>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<LockedBackground>,
    pub suite: LockedSuite,
    pub generators: Generators,
    /// The looks of its rule. A version 1 lock has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// Present if the study is an update.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update: Option<LockedUpdate>,
    /// From the full study that an update rests on. Where there is none, the margin is the minimum effect.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub previous_margins: PreviousMargins,
    /// The price of each model that has one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub prices: BTreeMap<String, Price>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub model_files: ModelPins,
    /// How many pilot runs came before the registration, if any did. Version 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pilot_runs: Option<usize>,
    /// What `register` warned of, for the gate to repeat. Version 1 keeps none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The digest of the file that this was read from, by which runs name their lock.
    #[serde(skip, default = "unsaved")]
    pub digest: Digest,
}

fn unsaved() -> Digest {
    Digest::of([])
}

/// The studies that an update rests on. Its terms name the admission that it follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedUpdate {
    /// The full study, which may be that admission.
    pub full: StudyName,
    /// The digests of the admission's lock and of the full study's.
    pub locks: [Digest; 2],
    /// The placebos that the full study beat, and this one does not run.
    pub not_run: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedSkill {
    /// The folder name under which `on` and the placebos are installed.
    pub name: String,
    /// `Skill::identity`: what a folder in `skills/` must match for this study to speak of it.
    pub identity: Digest,
    /// Files of the skill that are not installed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// `Skill::excluded_digest`, which pins what `exclude` leaves out while the evals change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excluded: Option<Digest>,
    /// Whether it bundles scripts, and so is tested as text and tools together.
    #[serde(default)]
    pub has_scripts: bool,
    /// Present if the study tests a plugin or a list of skills.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<LockedPlugin>,
}

keywords! {
    /// Where an arm's text came from.
    pub enum Origin {
        /// It has none.
        Nothing = "nothing",
        /// The skill under test.
        Skill = "skill",
        /// Made from the skill by sugarpill, which can make it again.
        Generated = "generated",
        /// Written or chosen by the study's author.
        Author = "author",
        /// Written by the agent at the start of each run.
        Agent = "agent",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedArm {
    pub name: String,
    pub role: Role,
    pub origin: Origin,
    /// How this arm is delivered, if not as the study's others are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<LockedFolder>,
    /// Its other wordings, after the one in `folder`. [`Lock::wording`] says which a task gets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wordings: Vec<LockedFolder>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedBackground {
    pub name: String,
    pub folder: LockedFolder,
}

/// A skill folder, exactly as it is installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedFolder {
    /// Relative to the collection.
    pub path: String,
    /// `Tree::digest`.
    pub digest: Digest,
    /// Each file's own digest, so that a change can be named.
    pub files: BTreeMap<String, Digest>,
    /// The licence forbids a copy, so the folder is never committed and is known by digest alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
}

impl LockedFolder {
    /// The folder as it is installed, from its files as they are stored.
    pub fn restore(&self, stored: Tree) -> Tree {
        // Some versions store an arm under its own names.
        let is_as_stored = stored.iter().all(|(path, _)| self.files.contains_key(path));
        if is_as_stored { stored } else { restored(stored) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedSuite {
    /// Relative to the collection. A private suite has none, and its runs publish only `run.json`.
    pub path: Option<String>,
    /// In name order.
    pub tasks: Vec<LockedTask>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedTask {
    pub name: String,
    /// `Task::digest`, which covers what the task takes from its suite's shared files.
    pub digest: Digest,
    /// The digest of the files that its `[source]` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Digest>,
    /// The digest of its container's build context.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Digest>,
    /// What its agent may reach, besides what the claim opens.
    #[serde(flatten)]
    pub network: Network,
    /// The model that drafted it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drafted_from: Option<DraftFrom>,
    /// The drafted task whose place it took, because the pilot passed that without the skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// The statements that the judge grades it on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assertions: Vec<String>,
    /// What the history said of it at registration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<Exposure>,
    /// When it was first committed, beside the skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written: Option<Written>,
}

keywords! {
    /// Whether results on a task could have shaped the skill.
    pub enum Exposure {
        Clean = "clean",
        /// It was used to choose between versions.
        Selected = "selected",
        /// The skill changed after results on it were logged.
        Fitted = "fitted",
    }
}

keywords! {
    pub enum Written {
        Before = "before",
        With = "with",
        After = "after",
    }
}

/// The versions of whatever turns the seed into bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generators {
    pub sugarpill: String,
    pub rng: String,
    pub placebo: u32,
    pub lint: u32,
    pub schedule: u32,
    /// Filler words that the tasks use, so that the placebos can be made again without the tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub avoided_words: Vec<String>,
}

impl Lock {
    /// The lock in the working tree.
    pub fn read(collection: &Collection, study: &StudyName) -> Result<Self> {
        let path = collection.path(study.lock_file());
        if !path.exists() {
            return Err(Error::new(format!("the study `{study}` is not registered"))
                .at(collection.path(study.claim_file()))
                .help(format!("run `sugarpill register {study}` first: a claim counts only if it is committed before any run")));
        }
        let lock = Self::parse(&files::read(&path)?).map_err(|error| error.at(&path))?;
        if lock.study != *study {
            return Err(Error::new(format!("is the lock of another study, `{}`", lock.study))
                .at(path)
                .help("a study cannot be renamed or copied: register a new one"));
        }
        Ok(lock)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut lock: Self = files::json::parse_versioned(bytes, "lock", Version::CURRENT.into())?;
        lock.digest = Digest::of(bytes);
        // `verify` holds every lock, and the tasks are most of each.
        lock.suite.tasks.shrink_to_fit();
        match lock.fault() {
            Some(fault) => Err(Error::new(format!("is no valid lock: {fault}"))
                .help("restore it with `git restore`")),
            None => Ok(lock),
        }
    }

    /// A lock arrives in pull requests, so nothing in it is trusted to be as `register` wrote it.
    fn fault(&self) -> Option<&'static str> {
        let (rule, roles) =
            (&self.terms.rule, |role| self.arms.iter().filter(|arm| arm.role == role).count());
        let paths = self.folders().map(|folder| &folder.path).chain(&self.suite.path);
        let mut paths = paths
            .chain(self.suite.tasks.iter().map(|task| &task.name))
            .chain([&self.skill.name])
            .chain(self.background.iter().map(|skill| &skill.name));
        let has_schedule = !self.version.rule.looks_after_rounds();
        let checks = [
            (
                u32::from(self.version) == u32::from(self.terms.version),
                "its version is not that of its terms",
            ),
            (paths.all(|path| files::stays_inside(path)), "a path leads outside the collection"),
            (
                self.arms.iter().all(|arm| super::name::is_plain(&arm.name)),
                "an arm's name is not plain",
            ),
            (roles(Role::On) == 1 && roles(Role::Off) == 1, "it needs one `on` and one `off` arm"),
            (!rule.primary.is_empty(), "it has no primary metric"),
            (super::rule::check_alpha(rule.alpha).is_ok(), "its alpha is out of range"),
            (
                (1..=Terms::most_looks(self.version, self.terms.trials)).contains(&rule.looks),
                "its looks do not fit its trials",
            ),
            (
                match &self.schedule {
                    Some(schedule) => has_schedule && schedule.is_sound(self.blocks()),
                    None => !has_schedule,
                },
                "its schedule does not fit its version, tasks and trials",
            ),
            (self.attempt >= 1, "attempts are counted from 1"),
            (
                (1..=MAX_RUNS).contains(&self.planned_runs()),
                "it plans no runs, or more than 1,000,000",
            ),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, fault)| fault)
    }

    /// Whether the suite lies outside the collection, so that runs publish only `run.json`.
    pub fn is_private(&self) -> bool {
        self.suite.path.is_none()
    }

    /// Whether it claims more passes, mostly on tasks that were drafted for the skill to matter.
    pub fn raises_passes_on_drafts(&self) -> bool {
        let drafts = self.suite.tasks.iter().filter(|task| task.drafted_from.is_some());
        self.terms.rule.raises_passes() && 2 * drafts.count() > self.suite.tasks.len()
    }

    pub fn arm(&self, name: &str) -> Option<&LockedArm> {
        self.arms.iter().find(|arm| arm.name == name)
    }

    /// The indices of the arms that are dealt over the blocks, and judged as one control.
    pub fn texts(&self) -> Vec<usize> {
        let is_text =
            |arm: &LockedArm| arm.role == Role::Placebo && arm.origin == Origin::Generated;
        let texts = (0..self.arms.len()).filter(|arm| is_text(&self.arms[*arm]));
        texts.filter(|_| self.version.rule.deals_texts()).collect()
    }

    /// The runs of a block in which no control is closed.
    pub fn runs_in_a_block(&self) -> usize {
        self.arms.len() - self.texts().len().saturating_sub(1)
    }

    /// Every skill folder that the study installs.
    pub fn folders(&self) -> impl Iterator<Item = &LockedFolder> {
        let arms = self.arms.iter().flat_map(|arm| arm.folder.iter().chain(&arm.wordings));
        arms.chain(self.background.iter().map(|skill| &skill.folder))
    }

    /// Whether the judges rank an arm's runs against those of the others.
    pub fn is_ranked(&self, arm: &LockedArm) -> bool {
        self.terms.judge.as_ref().is_some_and(|judge| judge.preference.is_some())
            && (arm.role.decides() || (arm.role == Role::Previous && self.version.ranks_previous))
    }

    /// The blocks of one model, if the study does not stop early.
    pub fn blocks(&self) -> usize {
        self.suite.tasks.len().saturating_mul(self.terms.trials as usize)
    }

    /// The task and the trial of each of those blocks, in the order that they run.
    pub fn block_order(&self) -> Vec<(&str, u32)> {
        let tasks: Vec<&str> = self.suite.tasks.iter().map(|task| task.name.as_str()).collect();
        looks::block_order(self.terms.seed, &tasks, self.terms.trials)
    }

    /// The runs of a study that does not stop early.
    pub fn planned_runs(&self) -> usize {
        let sizes = [
            self.terms.agent.models.len(),
            self.suite.tasks.len(),
            self.terms.trials as usize,
            self.runs_in_a_block(),
        ];
        sizes.into_iter().fold(1, usize::saturating_mul)
    }
}

pub const MAX_RUNS: usize = 1_000_000;
