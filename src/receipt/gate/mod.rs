//! The merge check: every skill that a change adds or edits has what the policy demands, and the
//! evidence that the change brings is sound. It runs none of the contributor's code.

mod base;
mod changes;
mod contents;
mod coverage;
mod disclosures;
mod labels;
mod merging;
mod plugins;
mod policy_checks;
mod published;
mod receipts;
mod ruling;
mod side_effects;
mod squashes;
mod studies;
mod updates;

pub use changes::ChangeKind;
pub use ruling::{Ruling, SkillCheck};
pub use studies::StudyCheck;

use serde::Serialize;

use self::base::Base;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::{Collection, POLICY};
use crate::format::policy::Policy;
use crate::history::gated_skills::{GatedSkill, Scope};
use crate::history::order::History;
use crate::receipt::verify::Standing;
use crate::receipt::verify::{Finding, Options, Promise, Verifier};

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
    /// The published results that the change adds or edits, for [`Gate::compare_pages`].
    #[serde(skip)]
    pub edited_pages: Vec<String>,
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
struct Review<'a> {
    collection: &'a Collection,
    repo: &'a Repo,
    history: &'a History,
    base: &'a Base,
    /// The base's policy.
    policy: &'a Policy,
    scope: &'a Scope,
    waivers: &'a [Waive],
    verifier: &'a Verifier<'a>,
}

/// Judges the change from `base_name`, the branch or commit that it would be merged into.
pub fn gate(collection: &Collection, base_name: &str, waivers: &[Waive]) -> Result<Gate> {
    let repo = collection.repo()?;
    let mut history = History::read_whole(repo)?;
    let base = Base::find(repo, &mut history, base_name)?;
    let mut faults = Vec::new();
    let mut warnings = Vec::new();
    let base_policy = base.policy(repo, &history, base_name);
    // If the base's policy is broken, every skill in the repository is held back until it is fixed.
    let policy = base_policy.clone().unwrap_or_default();
    match collection.policy() {
        Err(error) => faults.push(Promise::Policy.broken_by(error, collection)),
        Ok(own) if base.policy_differs(repo, &history, own) => {
            let warning = "this change edits the policy. The gate follows the base's, so new \
                           demands and waivers hold only once they are merged";
            warnings.push(Promise::Policy.finding(warning).at(POLICY));
        }
        Ok(_) => {}
    }

    let thorough = Options { thorough: true, ..Options::default() };
    let review = Review {
        collection,
        repo,
        history: &history,
        base: &base,
        policy: &policy,
        scope: &Scope::new(&policy, &[&base.prefix, &repo.prefix]),
        waivers,
        verifier: &Verifier::new(collection, &history, &thorough).with_policy(&policy),
    };
    let (changes, parts) = review.changes(&mut faults, &mut warnings)?;
    match base_policy {
        Err(error) if changes.is_empty() => {
            warnings.push(Promise::Policy.broken_by(error, collection))
        }
        Err(error) => return Err(error.help("fix it in a pull request that changes no skill")),
        Ok(_) => {}
    }
    let is_idle = |waiver: &&Waive| !changes.iter().any(|change| waiver.names(&change.now));
    warnings.extend(waivers.iter().filter(is_idle).map(|Waive { path, .. }| {
        let warning = Promise::Policy
            .finding(format!("`--waive {path}` names no skill that this change adds or edits"));
        warning.help("give the skill's folder from the top of the repository")
    }));
    let edited_pages = review.edited_pages(&mut faults)?;
    let (mut studies, labels) = review.studies(&changes, &mut warnings)?;
    let skills = review.rule_on_all(&changes, &studies, &labels)?;
    warnings.extend(review.receipts_made_stale()?);
    warnings.extend(review.untested_parts(&parts, &skills));
    let is_refused = |skill: &SkillCheck| matches!(skill.ruling, Ruling::Refused { .. });
    if !skills.iter().any(is_refused) {
        studies.iter_mut().for_each(block_unfit_admission);
    }
    let passed = faults.is_empty()
        && studies.iter().all(|study| study.blocking.is_empty())
        && !skills.iter().any(is_refused);
    Ok(Gate {
        passed,
        base: base_name.to_owned(),
        prefix: repo.prefix.clone(),
        skills,
        studies,
        faults,
        warnings,
        edited_pages,
    })
}

/// A skill that is in the collection already would be published as admitted by any new receipt for
/// its bytes, so such a receipt must meet the policy.
fn block_unfit_admission(check: &mut StudyCheck) {
    let receipt = &check.receipt;
    if receipt.is_in_collection
        && receipt.standing == Standing::Valid
        && receipt.was_admitted()
        && !check.is_merged
        && !check.unmet.is_empty()
    {
        let fault = "this study would show a skill of the collection as admitted, though it \
                     cannot admit one";
        let help = format!(
            "run `sugarpill withdraw {} --reason ...`, and merge it as withdrawn",
            receipt.study
        );
        check
            .blocking
            .push(Promise::Policy.finding(fault).at(receipt.study.claim_file()).help(help));
    }
}
