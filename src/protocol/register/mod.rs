//! Registration: check everything, then lock the study and commit it, before any run.

mod commit;
mod draft;
mod loaded;
mod locking;
mod plugin;

pub use draft::{Draft, Linted, locate_suite, skill_of};
pub use loaded::{IfChanged, LoadedStudy};
pub use locking::{Folders, generated_arms};
pub use plugin::locked_plugin;

use std::path::Path;

use crate::analysis::plan;
use crate::base::files::Tree;
use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::execution::sandbox::Sandbox;
use crate::format::collection::Collection;
use crate::format::log;
use crate::format::study::lock::LockedArm;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::metric;
use crate::materials::placebo::{Generated, LintFinding};
use crate::materials::suite::check::{self, Checked};
use crate::provenance::history;

/// The first word of a claim that `new` has scaffolded and nobody has written yet.
pub const UNWRITTEN: &str = "TODO";

/// How `register` ended.
pub enum Registration {
    Done(Box<Summary>),
    /// Nothing was written.
    PlacebosFail(Vec<Linted>),
    /// Nothing was written.
    TasksFail(Checked),
}

/// What the user should know of a registered study.
pub struct Summary {
    pub lock: Lock,
    /// `None` if HEAD already held all of it.
    pub commit: Option<git2::Oid>,
    /// The part of the description that the placebos share with the skill.
    pub kept_description: Option<String>,
    pub placebos: Vec<Linted>,
    pub tasks: Option<Checked>,
    pub warnings: Vec<String>,
}

/// Checks a study, locks it and commits it. A study that has runs is only checked to be unchanged.
pub fn register(
    collection: &Collection,
    study: &StudyName,
    no_sandbox: bool,
) -> Result<Registration> {
    let repo = Repo::open(collection.root())?;
    let draft = Draft::load(collection, study)?;
    if history::has_runs(collection, study)? {
        let registered = LoadedStudy::load(collection, study, IfChanged::Refuse)
            .map_err(|_| frozen(collection, study))?;
        let (lock, placebos, warnings) = (registered.lock, Vec::new(), Vec::new());
        return Ok(Registration::Done(Box::new(Summary {
            lock,
            commit: None,
            kept_description: None,
            placebos,
            tasks: None,
            warnings,
        })));
    }
    if draft.terms.claim.starts_with(UNWRITTEN) {
        let fault = Error::new("the claim is not written yet")
            .help("say in one sentence what the skill changes, and check `primary`");
        return Err(draft.claim.blame(&["claim"], fault));
    }
    repo.check_can_commit()?;

    let generated = draft.generate()?;
    let mut placebos = placebos(&draft, &generated)?;
    if placebos.iter().any(|placebo| placebo.findings.iter().any(LintFinding::fails)) {
        return Ok(Registration::PlacebosFail(placebos));
    }
    refuse_edited(&draft, &placebos, &generated)?;
    placebos.retain(|placebo| draft.terms.runs_placebo(&placebo.arm));
    let named: Vec<(String, Tree)> =
        placebos.iter().map(|placebo| (placebo.arm.clone(), placebo.files.clone())).collect();
    let locked = draft.lock(&named)?;

    let sandbox = start_sandbox(collection, &draft.terms.tasks, no_sandbox)?;
    let tasks = check::check(&draft.suite, Some((&draft.skill, &draft.terms)), &sandbox)?;
    if !tasks.passed() {
        return Ok(Registration::TasksFail(tasks));
    }

    let mut warnings = [generated.warnings, locked.warnings.clone()].concat();
    warnings.extend(plan::warnings(&locked.lock, &log::pilots(collection, study)?));
    if draft.terms.rule.primary.iter().any(|primary| primary.metric == metric::COST_USD) {
        warnings.push(
            "`cost_usd` is primary, and prompt caching makes cost depend on which arm ran first. \
            Arm order is balanced, but tokens are the steadier measure"
                .into(),
        );
    }
    let commit = commit::commit(&repo, &draft, &locked)?;
    let (lock, kept_description) = (locked.lock, generated.kept_description);
    Ok(Registration::Done(Box::new(Summary {
        lock,
        commit,
        kept_description,
        placebos,
        tasks: Some(tasks),
        warnings,
    })))
}

/// Starts the sandbox of a study whose claim names `tasks`.
pub fn start_sandbox(collection: &Collection, tasks: &str, no_sandbox: bool) -> Result<Sandbox> {
    let repo = Repo::open(collection.root())?;
    sandbox_hiding(Some(&repo), &locate_suite(collection, tasks).0, no_sandbox)
}

/// Starts a sandbox that hides a repository and a suite, or none if the user asked for that.
pub fn sandbox_hiding(repo: Option<&Repo>, suite: &Path, no_sandbox: bool) -> Result<Sandbox> {
    if no_sandbox {
        return Ok(Sandbox::none());
    }
    let folders = repo.into_iter().flat_map(Repo::folders);
    Sandbox::start(&folders.chain(suite.canonicalize()).collect::<Vec<_>>())
}

/// Lints the generated placebos, then the user's own. A copy on the disk is preferred to a fresh one.
fn placebos(draft: &Draft, generated: &Generated) -> Result<Vec<Linted>> {
    let mut own = draft.lint_placebos()?;
    let mut placebos = Vec::new();
    for (arm, files) in generated.folders() {
        let on_disk =
            own.iter().position(|placebo| placebo.arm == arm).map(|index| own.remove(index));
        // What an earlier registration wrote is ours to replace; anything else may be the user's work.
        let ours = |placebo: &Linted| was_registered(draft, placebo);
        placebos.push(match on_disk.filter(|placebo| !ours(placebo)) {
            Some(placebo) => placebo,
            None => draft.lint(&arm, files.clone(), draft.placebos_folder().join(&arm))?,
        });
    }
    placebos.extend(own);
    Ok(placebos)
}

fn was_registered(draft: &Draft, placebo: &Linted) -> bool {
    let earlier = Lock::read(&draft.collection, &draft.study).ok();
    let mut folders = earlier.iter().flat_map(|lock| &lock.arms).flat_map(LockedArm::folders);
    folders.any(|(name, folder)| name == placebo.arm && folder.digest == placebo.files.digest())
}

/// Refuses an edited copy of a generated placebo: the gate generates them again and compares.
fn refuse_edited(draft: &Draft, placebos: &[Linted], generated: &Generated) -> Result<()> {
    let edited = placebos
        .iter()
        .zip(generated.folders())
        .find(|(placebo, (_, fresh))| placebo.files.digest() != fresh.digest());
    edited.map_or(Ok(()), |(placebo, _)| {
        Err(Error::new("is not what this skill and claim generate: one of them changed, or the placebo was edited")
            .at(&placebo.folder)
            .help(format!("run `sugarpill placebo generate {}`; to keep this text as one more control, \
                first give its folder another name", draft.study)))
    })
}

/// The error for changing a study that has runs.
fn frozen(collection: &Collection, study: &StudyName) -> Error {
    Error::new(format!(
        "the study `{study}` has runs, so its claim, skill, placebos and tasks can no longer change"
    ))
    .at(collection.path(study.lock_file()))
    .help(format!(
        "keep it, and register the change as a new study: copy {} to another name",
        study.claim_file()
    ))
}
