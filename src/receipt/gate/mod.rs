//! The merge check: every skill that a change adds or edits has what the policy demands, and the
//! evidence that the change brings is sound. It runs none of the contributor's code.

mod base;
mod changes;
mod contents;
mod coverage;
mod disclosures;
mod merging;
mod plugins;
mod policy_checks;
mod published;
mod receipts;
mod recount;
mod ruling;
mod studies;
mod updates;

pub use changes::ChangeKind;
pub use ruling::{Ruling, SkillCheck};
pub use studies::StudyCheck;

use std::cell::OnceCell;
use std::path::PathBuf;

use serde::Serialize;

use self::base::Base;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::{Collection, POLICY};
use crate::format::policy::Policy;
use crate::history::attempts::AttemptIndex;
use crate::history::gated_skills::{GatedSkill, Scope};
use crate::history::order::History;
use crate::receipt::verify::{Finding, Options, Promise, StudyStatus, Verifier};

#[derive(Debug, Serialize)]
pub struct Gate {
    pub passed: bool,
    /// The base branch, as the user named it.
    pub base: String,
    /// The collection's folder from the top of the repository: empty, or ending in `/`.
    pub prefix: String,
    /// The skills that were added or changed.
    pub skills: Vec<SkillCheck>,
    /// The studies that the change touches, and those that tested its skills.
    pub studies: Vec<StudyCheck>,
    /// Faults that belong to no single skill or study.
    pub faults: Vec<Finding>,
    /// What a maintainer should see before merging.
    pub warnings: Vec<Finding>,
}

/// What the gate is asked.
pub struct Request<'a> {
    /// The branch or commit that the change would be merged into.
    pub base: &'a str,
    pub waivers: Vec<Waive>,
    /// Lists the published files that are not what the logs give.
    pub outdated_results: &'a dyn Fn() -> Result<Vec<PathBuf>>,
}

/// Lets one skill through, in this check alone.
pub struct Waive {
    pub path: String,
    pub reason: String,
}

impl Waive {
    fn names(&self, skill: &GatedSkill) -> bool {
        let path = self.path.trim_start_matches("./").trim_end_matches('/');
        let path = path.strip_suffix("/SKILL.md").unwrap_or(path);
        path == skill.path || (path.is_empty() || path == ".") && skill.path.is_empty()
    }
}

/// What every part of the check needs.
struct Context<'a> {
    collection: &'a Collection,
    repo: &'a Repo,
    history: &'a History,
    base: &'a Base,
    /// The base's policy.
    policy: &'a Policy,
    scope: &'a Scope,
    request: &'a Request<'a>,
    /// Verifies the studies that only count as attempts.
    verifier: &'a Verifier<'a>,
    attempts: OnceCell<Result<AttemptIndex>>,
}

impl Context<'_> {
    /// The attempts at every skill, which are read only if the change needs them.
    fn attempts(&self) -> Result<&AttemptIndex> {
        let read = || AttemptIndex::read(self.collection, self.repo, self.history);
        self.attempts.get_or_init(read).as_ref().map_err(Clone::clone)
    }
}

pub fn gate(collection: &Collection, request: &Request) -> Result<Gate> {
    let repo = collection.repo()?;
    let mut history = History::read_whole(&repo)?;
    let base = Base::find(&repo, &mut history, request.base)?;
    let (mut faults, mut warnings) = (Vec::new(), Vec::new());
    let (bases, own) = (base.policy(&repo, &history, request.base), collection.policy());
    // If the base's policy is broken, every skill in the repository is held back until it is fixed.
    let policy = bases.clone().unwrap_or_default();
    match own {
        Err(error) => faults.push(Promise::Policy.broken_by(error, collection)),
        Ok(own) if base.policy_differs(&repo, &history, &own) => {
            let warning = "this change edits the policy. The gate follows the base's, so new \
                           demands and waivers hold only once they are merged";
            warnings.push(Promise::Policy.finding(warning).at(POLICY));
        }
        Ok(_) => {}
    }

    let options = Options::default();
    let context = Context {
        collection,
        repo: &repo,
        history: &history,
        base: &base,
        policy: &policy,
        scope: &Scope::new(&policy, &[&base.prefix, &repo.prefix]),
        request,
        verifier: &Verifier::new(collection, &history, &options),
        attempts: OnceCell::new(),
    };
    let changes = context.changes(&mut faults, &mut warnings)?;
    match bases {
        Err(error) if changes.is_empty() => {
            warnings.push(Promise::Policy.broken_by(error, collection))
        }
        Err(error) => return Err(error.help("fix it in a pull request that changes no skill")),
        Ok(_) => {}
    }
    let is_idle = |waiver: &&Waive| !changes.iter().any(|change| waiver.names(&change.now));
    warnings.extend(request.waivers.iter().filter(is_idle).map(|Waive { path, .. }| {
        let warning = Promise::Policy
            .finding(format!("`--waive {path}` names no skill that this change adds or edits"));
        warning.help("give the skill's folder from the top of the repository")
    }));
    faults.extend(context.invented_results()?);
    let mut studies = context.studies(&changes, &mut warnings)?;
    let skills = context.rule_on_all(&changes, &studies)?;
    let is_refused = |skill: &SkillCheck| matches!(skill.ruling, Ruling::Refused { .. });
    if !skills.iter().any(is_refused) {
        studies.iter_mut().for_each(block_unfit_admission);
    }
    let passed = faults.is_empty()
        && studies.iter().all(|study| study.blocking.is_empty())
        && !skills.iter().any(is_refused);
    Ok(Gate {
        passed,
        base: request.base.to_owned(),
        prefix: repo.prefix.clone(),
        skills,
        studies,
        faults,
        warnings,
    })
}

/// A skill that is in the collection already would be published as admitted by any new receipt for
/// its bytes, so such a receipt must meet the policy.
fn block_unfit_admission(check: &mut StudyCheck) {
    let receipt = &check.receipt;
    if receipt.is_in_collection
        && receipt.status() == StudyStatus::Admitted
        && !check.is_merged
        && !check.unmet.is_empty()
    {
        let fault = "this study would show a skill of the collection as admitted, though it cannot admit one";
        let help = format!(
            "run `sugarpill withdraw {} --reason ...`, and merge it as withdrawn",
            receipt.study
        );
        check
            .blocking
            .push(Promise::Policy.finding(fault).at(receipt.study.claim_file()).help(help));
    }
}
