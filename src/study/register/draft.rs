//! A study as it stands in the working tree, before it is locked.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::base::files::{self, Tree};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, HOLDOUT, LocalState, PLACEBOS};
use crate::format::holdout::Answers;
use crate::format::skill::Skill;
use crate::format::skill::plugin::{HookText, Plugin};
use crate::format::skill::stored::{restored, stored};
use crate::format::study::lock::Origin;
use crate::format::study::terms::{Delivery, STARTER_SUITE, SkillSource};
use crate::format::study::wordings::generated_arm_of;
use crate::format::study::{self, Lock, Preregistration, StudyName, Terms, schedule};
use crate::format::task::Suite;
use crate::format::trial::{OFF, ON, PLACEBO};
use crate::format::versions::Version;
use crate::history::order::{self, History};
use crate::placebo::{self, Generated, LintFinding, Placebo};
use crate::runner::workspace::source;
use crate::study::upstream;
use crate::tasks::starter;

/// A claim with the skill and the tasks that it names.
pub struct Draft {
    pub collection: Collection,
    pub study: StudyName,
    pub claim: Preregistration,
    pub terms: Terms,
    /// The skill as it is installed.
    pub skill: Skill,
    /// The skill with every file, installed or not.
    pub whole_skill: Skill,
    pub left_out: Vec<String>,
    /// Files in the skill's folder that are not part of it, because git ignores them.
    ignored: Vec<String>,
    pub suite: Suite,
    /// Relative to the collection. A private suite has none.
    pub suite_path: Option<String>,
    pub avoided_words: Vec<String>,
    /// The parts of `skill`, if it is a plugin or a list.
    pub(super) plugin: Option<Plugin>,
    pub(super) history: OnceLock<Result<History>>,
    pub(super) hook_texts: OnceLock<Result<Vec<HookText>>>,
}

/// One placebo and what the lint says of it.
pub struct Linted {
    /// Its folder's name: an arm's, or that of a wording such as `matched-2`.
    pub arm: String,
    pub origin: Origin,
    pub folder: PathBuf,
    pub files: Tree,
    pub findings: Vec<LintFinding>,
}

impl Draft {
    pub fn load(collection: &Collection, study: &StudyName) -> Result<Self> {
        Self::of(collection, study, Preregistration::read(collection, study)?)
    }

    /// The draft of a claim that need not be saved.
    pub fn of(collection: &Collection, study: &StudyName, claim: Preregistration) -> Result<Self> {
        let (suite, suite_path) = read_suite(collection, &claim)?;
        Ok(Self { suite_path, ..Self::with_suite(collection, study, claim, suite)? })
    }

    /// Like [`Draft::of`], with tasks that need not be saved either.
    pub fn with_suite(
        collection: &Collection,
        study: &StudyName,
        claim: Preregistration,
        suite: Suite,
    ) -> Result<Self> {
        let terms = claim.settled(
            registered_seed(collection, study),
            collection.policy()?.require.accuracy_margin,
        );
        let (whole_skill, ignored) = skill_and_ignored(collection, &claim)?;
        let (skill, left_out) = whole_skill
            .installed_for(&terms, &suite.tasks)
            .map_err(|error| claim.blame(&["exclude"], error))?;
        let plugin = skill
            .plugin(Some(terms.agent.kind()))
            .map_err(|error| claim.blame(&["skill"], error))?;
        let suite_path = Some(terms.tasks.clone());
        let avoided_words = placebo::avoided_words(&suite.tasks);
        let (collection, study) = (collection.clone(), study.clone());
        Ok(Self {
            collection,
            study,
            claim,
            terms,
            skill,
            whole_skill,
            left_out,
            ignored,
            suite,
            suite_path,
            avoided_words,
            plugin,
            history: OnceLock::new(),
            hook_texts: OnceLock::new(),
        })
    }

    /// Draws the seed, unless an earlier registration did. Until then the texts are only a sample, so that
    /// nobody can choose the ones that a skill will meet.
    pub(super) fn draw_seed(&mut self) -> Result<()> {
        if registered_seed(&self.collection, &self.study).is_none() {
            self.terms.seed = schedule::fresh_seed()?;
        }
        Ok(())
    }

    /// The texts that `placebo generate` writes before the seed is drawn.
    pub(super) fn sample_texts(&self) -> Result<Generated> {
        let context = placebo::Context { seed: self.claim.terms.seed, ..self.placebo_context()? };
        placebo::generate(&self.skill, &context)
    }

    /// Whether the licence keeps the skill, and all that is made from it, out of the collection.
    pub fn is_withheld(&self) -> bool {
        matches!(&self.terms.skill, SkillSource::Audit(source) if !source.may_copy)
    }

    fn placebo_context(&self) -> Result<placebo::Context<'_>> {
        let hook_texts = self.hook_texts()?;
        Ok(placebo::Context {
            hook_texts,
            ..placebo::Context::of(&self.terms, &self.avoided_words)
        })
    }

    pub fn generate(&self) -> Result<Generated> {
        let mut generated = placebo::generate(&self.skill, &self.placebo_context()?)?;
        if self.terms.delivery != Delivery::Rules {
            generated.warn_of_scripts(&self.skill);
        }
        let outside = self.skill.outside_references();
        if !outside.is_empty() {
            generated.warnings.push(format!(
                "no arm has these paths outside the skill, unless you link to them from inside it: {}",
                outside.join(", ")
            ));
        }
        if let Some(answers) = Answers::in_skill(&self.skill, &self.suite.tasks) {
            let outcome = if answers.are_most() { ", so the gate will refuse it" } else { "" };
            generated.warnings.push(format!("{answers}{outcome}; {}", Answers::HELP));
        }
        if self.suite_path.is_none() && self.suite.folder.starts_with(self.collection.root()) {
            generated.warnings.push(
                "the tasks start from a private repository, so the suite is private: neither it nor \
                 any transcript is committed. Move it out of the collection, where `git add` cannot \
                 publish it"
                    .into(),
            );
        }
        if !self.ignored.is_empty() {
            generated.warnings.push(format!(
                "what git ignores is not part of the skill, unless you `git add --force` it: {}",
                self.ignored.join(", ")
            ));
        }
        Ok(generated)
    }

    /// The folder that holds a folder for each placebo.
    pub fn placebos_folder(&self) -> PathBuf {
        if self.is_withheld() {
            self.collection.local_path(LocalState::Placebos).join(self.study.as_str())
        } else {
            self.collection.path(self.study.placebos_folder())
        }
    }

    /// Writes `matched` and `shuffled`, and leaves the user's own placebos alone.
    pub fn write_placebos(&self) -> Result<Generated> {
        if order::has_runs(&self.collection, &self.study)? {
            return Err(super::frozen(&self.collection, &self.study));
        }
        let generated = self.generate()?;
        if self.is_withheld() {
            self.collection.local_state(LocalState::Placebos)?;
        } else {
            self.collection.guard(PLACEBOS)?;
        }
        for (name, files) in generated.folders() {
            stored(files).replace(&self.placebos_folder().join(name))?;
        }
        Ok(generated)
    }

    /// Lints every placebo that is on the disk, generated or the user's own.
    pub fn lint_placebos(&self) -> Result<Vec<Linted>> {
        let mut places =
            vec![self.placebos_folder(), self.collection.path(self.study.placebos_folder())];
        places.dedup();
        let mut found = Vec::new();
        for place in places {
            for arm in files::names_in(&place)? {
                let folder = place.join(&arm);
                self.check_placebo_folder(&arm, &folder)?;
                let files = restored(Tree::read(&folder)?);
                found.push((arm, files, folder));
            }
        }
        self.lint(found)
    }

    /// Lints placebos, each given by its name, its files and its folder.
    pub(super) fn lint(&self, placebos: Vec<(String, Tree, PathBuf)>) -> Result<Vec<Linted>> {
        let origin = |arm: &str| match generated_arm_of(arm, Version::CURRENT) {
            Some(_) => Origin::Generated,
            None => Origin::Author,
        };
        if placebos.is_empty() {
            return Ok(Vec::new());
        }
        let all: Vec<_> =
            placebos.iter().map(|(arm, files, _)| Placebo::of(files, origin(arm))).collect();
        let findings =
            placebo::lint(&self.skill, &all, &self.placebo_context()?, &self.suite.tasks);
        let linted = placebos.into_iter().zip(findings).map(|((arm, files, folder), findings)| {
            Linted { origin: origin(&arm), arm, folder, files, findings }
        });
        Ok(linted.collect())
    }

    fn check_placebo_folder(&self, arm: &str, folder: &Path) -> Result<()> {
        let taken = [OFF, ON, PLACEBO]
            .into_iter()
            .chain(self.terms.compare.keys().map(String::as_str))
            .any(|name| name.eq_ignore_ascii_case(arm));
        if taken || !study::is_arm_name(arm) {
            return Err(Error::new(format!("`{arm}` cannot name a placebo"))
                .at(folder)
                .help("rename it, with letters, digits and hyphens"));
        }
        if !folder.is_dir() {
            return Err(Error::new("is not a placebo: each is a whole skill folder")
                .at(folder)
                .help("move it to a folder of its own, as SKILL.md"));
        }
        Ok(())
    }
}

fn registered_seed(collection: &Collection, study: &StudyName) -> Option<u64> {
    let lock = Lock::read(collection, study).ok()?;
    lock.version.register_settles_terms.then_some(lock.terms.seed)
}

/// The skill under test, with every file.
pub fn skill_of(collection: &Collection, claim: &Preregistration) -> Result<Skill> {
    Ok(skill_and_ignored(collection, claim)?.0)
}

fn skill_and_ignored(
    collection: &Collection,
    claim: &Preregistration,
) -> Result<(Skill, Vec<String>)> {
    match &claim.terms.skill {
        SkillSource::Path(path) => read_named(collection, claim, &["skill"], path),
        SkillSource::List(paths) => {
            let read = |path: &String| read_named(collection, claim, &["skill"], path);
            let (skills, ignored): (Vec<_>, Vec<_>) =
                paths.iter().map(read).collect::<Result<_>>()?;
            let list = Skill::of_list(&skills).map_err(|error| claim.blame(&["skill"], error))?;
            Ok((list, ignored.concat()))
        }
        SkillSource::Audit(source) => Ok((upstream::skill(collection, source)?, Vec::new())),
    }
}

/// Reads a skill that the claim names at `keys`. Its copy is published, so it must lie in the
/// repository: a claim from a pull request could otherwise publish any file of this machine.
pub(super) fn read_skill(
    collection: &Collection,
    claim: &Preregistration,
    keys: &[&str],
    path: &str,
) -> Result<Skill> {
    Ok(read_named(collection, claim, keys, path)?.0)
}

fn read_named(
    collection: &Collection,
    claim: &Preregistration,
    keys: &[&str],
    path: &str,
) -> Result<(Skill, Vec<String>)> {
    let found = collection.path_in_repository(path).map_err(|error| {
        let fix = "copy it into the collection, say to candidates/, or study it with `sugarpill audit PATH`";
        claim.blame(keys, error.help(fix))
    })?;
    if !found.exists() {
        let fix = match keys {
            ["compare", name] if path.contains(' ') => {
                format!("for a one-line instruction, write `{name}: {{instruction: ...}}`")
            }
            _ => "give the skill's folder, from the top of the collection".to_owned(),
        };
        return Err(
            claim.blame(keys, Error::new(format!("there is no skill at `{path}`")).help(fix))
        );
    }
    match collection.repo() {
        Ok(repo) => Skill::read_in(repo, &found),
        // Placebos can be drafted before there is a repository.
        Err(_) => Ok((Skill::read(&found)?, Vec::new())),
    }
}

/// Where the claim's suite lies, and its path in the collection unless it is private.
pub fn locate_suite(collection: &Collection, tasks: &str) -> (PathBuf, Option<String>) {
    let tasks = if tasks == STARTER_SUITE {
        format!("{HOLDOUT}/{STARTER_SUITE}")
    } else {
        tasks.to_owned()
    };
    let folder = files::normalise(&collection.path(files::expand_home(&tasks)));
    let folder = folder.canonicalize().unwrap_or(folder);
    let inside =
        folder.strip_prefix(collection.root()).ok().map(|path| path.to_string_lossy().into_owned());
    (folder, inside)
}

/// The folder into which new tasks of a study go.
pub fn suite_to_add_to(collection: &Collection, terms: &Terms, skill: &Skill) -> Result<PathBuf> {
    if terms.tasks == STARTER_SUITE {
        let own = format!("{HOLDOUT}/{}", text::slug(skill.name()));
        return Err(Error::new("the study uses the starter suite, which is not yours to add to")
            .help(format!("set `tasks: {own}` in its pre-registration, or give `--out`")));
    }
    Ok(locate_suite(collection, &terms.tasks).0)
}

fn read_suite(collection: &Collection, claim: &Preregistration) -> Result<(Suite, Option<String>)> {
    let tasks = &claim.terms.tasks;
    let (folder, inside) = locate_suite(collection, tasks);
    if inside.as_deref().is_some_and(|path| !files::stays_inside(path)) {
        return Err(claim.blame(
            &["tasks"],
            Error::new(format!("`{tasks}` cannot be a suite"))
                .help("keep the tasks in a folder of holdout/"),
        ));
    }
    if tasks == STARTER_SUITE && !folder.exists() {
        return Ok((Suite::from_tree(starter::files(), &folder)?, inside));
    }
    if !folder.is_dir() {
        let fix = format!("give a folder that holds a folder for each task, or `{STARTER_SUITE}`");
        return Err(claim
            .blame(&["tasks"], Error::new(format!("there is no suite at `{tasks}`")).help(fix)));
    }
    let suite = Suite::read(&folder)?;
    // Its tests, and every transcript, would quote a repository that others cannot read.
    let has_private_source = match collection.repo() {
        Ok(repo) if inside.is_some() => source::has_private(&suite.tasks, &repo.git)?,
        _ => false,
    };
    Ok((suite, inside.filter(|_| !has_private_source)))
}
