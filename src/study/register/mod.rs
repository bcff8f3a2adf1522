//! Registration: check everything, then lock the study and commit it, before any run.

mod commit;
mod draft;
mod forecast;
mod loaded;
mod locking;
mod past;
pub mod pilots;
mod plugin;

pub use draft::{Draft, Linted, locate_suite, skill_of, suite_to_add_to};
pub use forecast::EarlierRuns;
pub use loaded::{IfChanged, LoadedStudy, registered_tasks};

use std::path::Path;

use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::study::lock::LockedArm;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::metric;
use crate::placebo::{Generated, LintFinding};
use crate::receipt::update;
use crate::rule::plan;
use crate::runner::sandbox::Sandbox;
use crate::tasks::check::{self, Caller, Checked};
use locking::Locked;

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
    let repo = collection.repo()?;
    let mut draft = Draft::load(collection, study)?;
    if draft.history()?.has_runs(collection, study)? {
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
    repo.check_can_commit()?;
    draft.draw_seed()?;
    let Checks { generated, placebos, mut locked, tasks } = match run_checks(&draft, no_sandbox)? {
        Inspection::Passed(checks) => *checks,
        Inspection::Refused(refusal) => return Ok(refusal),
    };
    let mut warnings = [generated.warnings, locked.warnings.clone()].concat();
    warnings.extend(plan::warnings(
        &locked.lock,
        &EarlierRuns::of(collection, &locked.lock)?.evidence()?,
    ));
    if draft.terms.rule.primary.iter().any(|primary| primary.metric == metric::COST_USD) {
        warnings.push(
            "`cost_usd` is primary, and prompt caching makes cost depend on which arm ran first. \
            Arm order is balanced, but tokens are the steadier measure"
                .into(),
        );
    }
    if !draft.terms.is_audit() {
        // A finding may quote its task, which a private suite must not publish.
        let of_tasks = if locked.lock.is_private() { Vec::new() } else { tasks.warnings_by_task() };
        locked.amend(|lock| lock.warnings = [of_tasks, warnings.clone()].concat())?;
        let refusals = collection.policy()?.refusals(&locked.lock);
        warnings
            .extend(refusals.iter().map(|why| format!("the gate would refuse this study: {why}")));
    }
    let commit = commit::commit(repo, &draft, &locked)?;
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

/// Makes every check that [`register`] would, and writes nothing. Returns the refusal, if any.
pub fn check(
    collection: &Collection,
    study: &StudyName,
    no_sandbox: bool,
) -> Result<Option<Registration>> {
    collection.repo()?.check_can_commit()?;
    Ok(match run_checks(&Draft::load(collection, study)?, no_sandbox)? {
        Inspection::Passed(_) => None,
        Inspection::Refused(refusal) => Some(refusal),
    })
}

/// The lock that [`register`] would write, if the study passes its checks.
pub fn preview(collection: &Collection, study: &StudyName) -> Result<Lock> {
    let draft = Draft::load(collection, study)?;
    let placebos = placebos(&draft, &draft.generate()?)?;
    Ok(lock_with(&draft, &placebos)?.lock)
}

/// What the checks of a study that passes them have made.
struct Checks {
    generated: Generated,
    placebos: Vec<Linted>,
    locked: Locked,
    tasks: Checked,
}

enum Inspection {
    Passed(Box<Checks>),
    Refused(Registration),
}

fn run_checks(draft: &Draft, no_sandbox: bool) -> Result<Inspection> {
    if draft.terms.claim.starts_with(UNWRITTEN) {
        let fault = Error::new("the claim is not written yet")
            .help("say in one sentence what the skill changes, and check `primary`");
        return Err(draft.claim.blame(&["claim"], fault));
    }
    let generated = draft.generate()?;
    let mut placebos = placebos(draft, &generated)?;
    let fails = |placebo: &Linted| {
        draft.terms.runs_placebo(&placebo.arm) && placebo.findings.iter().any(LintFinding::fails)
    };
    if placebos.iter().any(fails) {
        return Ok(Inspection::Refused(Registration::PlacebosFail(placebos)));
    }
    refuse_edited(draft, &placebos, &generated)?;
    placebos.retain(|placebo| draft.terms.runs_placebo(&placebo.arm));
    let locked = lock_with(draft, &placebos)?;

    let sandbox = start_sandbox(&draft.collection, &draft.terms.tasks, no_sandbox)?;
    let caller = Caller::Register { cache: &draft.collection.local_state(LocalState::Checked)? };
    let tasks =
        check::check_for(caller, &draft.suite, Some((&draft.skill, &draft.terms)), &sandbox)?;
    Ok(match tasks.passed() {
        true => Inspection::Passed(Box::new(Checks { generated, placebos, locked, tasks })),
        false => Inspection::Refused(Registration::TasksFail(tasks)),
    })
}

/// Locks a draft, and checks an update against the studies that it rests on.
fn lock_with(draft: &Draft, placebos: &[Linted]) -> Result<Locked> {
    let named = placebos.iter().map(|placebo| (placebo.arm.clone(), placebo.files.clone()));
    let mut locked = draft.lock(&named.collect::<Vec<_>>())?;
    if draft.terms.updates.is_some() {
        let blame = |error| draft.claim.blame(&["updates"], error);
        let derived =
            update::derive(&draft.collection, &locked.lock, &draft.skill).map_err(blame)?;
        update::check_is_latest(&locked.lock, draft.last_admission()?.as_ref()).map_err(blame)?;
        locked.amend(|lock| (lock.update, lock.previous_margins) = derived)?;
    }
    Ok(locked)
}

/// Starts the sandbox of a study whose claim names `tasks`.
pub fn start_sandbox(collection: &Collection, tasks: &str, no_sandbox: bool) -> Result<Sandbox> {
    let repo = collection.repo()?;
    sandbox_hiding(Some(repo), &locate_suite(collection, tasks).0, no_sandbox)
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
    let samples = (!own.is_empty()).then(|| draft.sample_texts()).transpose()?;
    let is_sample = |placebo: &Linted| {
        let mut samples = samples.iter().flat_map(Generated::folders);
        samples.any(|(arm, files)| arm == placebo.arm && files.digest() == placebo.files.digest())
    };
    let fresh = generated.folders().into_iter().map(|(arm, files)| {
        let folder = draft.placebos_folder().join(&arm);
        (arm, files.clone(), folder)
    });
    let mut placebos = Vec::new();
    for fresh in draft.lint(fresh.collect())? {
        let on_disk =
            own.iter().position(|placebo| placebo.arm == fresh.arm).map(|index| own.remove(index));
        // What sugarpill wrote earlier is ours to replace; anything else may be the user's work.
        let ours = |placebo: &Linted| was_registered(draft, placebo) || is_sample(placebo);
        placebos.push(on_disk.filter(|placebo| !ours(placebo)).unwrap_or(fresh));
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
