//! The merge check: every skill added or changed since the base has an admitting receipt for exactly
//! its bytes, and the evidence that the change brings is sound. It runs none of the contributor's code.

mod base;
mod changes;
mod disclosures;
mod merging;
mod policy_checks;
mod recount;
mod ruling;
mod studies;

pub use ruling::{Ruling, SkillCheck};
pub use studies::StudyCheck;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use serde::Serialize;

use self::base::Base;
use crate::base::files::Digest;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::{Collection, POLICY};
use crate::format::policy::{Exemption, Policy};
use crate::protocol::verify::{self, Finding, Options, Promise, Receipt, Verifier};
use crate::provenance::attempts::AttemptIndex;
use crate::provenance::gated_skills::GatedSkills;
use crate::provenance::history::History;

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

/// What every part of the check needs.
struct Context<'a> {
    collection: &'a Collection,
    repo: &'a Repo,
    history: &'a History,
    base: &'a Base,
    /// The base's policy.
    policy: &'a Policy,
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

pub fn gate(collection: &Collection, base_name: &str) -> Result<Gate> {
    let repo = Repo::open(collection.root())?;
    let mut history = History::read_whole(&repo)?;
    let base = Base::find(&repo, &mut history, base_name)?;
    let changes = changes::since(collection, &repo, &history, &base)?;
    let (mut faults, mut warnings) =
        (changes::lookalike_folders(&repo, &history, &base)?, changes.warnings);

    let own = Policy::read(collection);
    let policy = match base.policy(&repo, &history, base_name) {
        Ok(policy) => policy,
        // A broken policy on the base must not block the change that fixes it.
        Err(error) if changes.skills.is_empty() => {
            warnings.push(Promise::Policy.broken_by(error, collection));
            Policy::default()
        }
        Err(error) => return Err(error.help("fix it in a pull request that changes no skill")),
    };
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
    let verifier = &Verifier::new(collection, &history, &options);
    let context = Context {
        collection,
        repo: &repo,
        history: &history,
        base: &base,
        policy: &policy,
        verifier,
        attempts: OnceCell::new(),
    };
    let studies = context.studies(&changes.skills, &mut warnings)?;
    let skills: Vec<_> = changes
        .skills
        .iter()
        .map(|change| context.rule_on(change, &studies))
        .collect::<Result<_>>()?;
    let passed = faults.is_empty()
        && studies.iter().all(|study| study.blocking.is_empty())
        && skills.iter().all(|skill| !matches!(skill.ruling, Ruling::Refused { .. }));
    Ok(Gate {
        passed,
        base: base_name.to_owned(),
        prefix: repo.prefix.clone(),
        skills,
        studies,
        faults,
        warnings,
    })
}

/// The digest of each committed skill that has no admitting receipt and no waiver, by its path below `skills/`.
pub fn untested(collection: &Collection) -> Result<BTreeMap<String, Digest>> {
    let (repo, policy) = (Repo::open(collection.root())?, Policy::read(collection)?);
    let receipts = verify::verify(collection, &Options::default())?.studies;
    let admitted: Vec<Digest> = receipts.iter().filter_map(Receipt::admitted_identity).collect();
    let gated = repo
        .head()?
        .map(|head| GatedSkills::in_commit(&repo, head.tree_id(), &repo.prefix))
        .transpose()?
        .unwrap_or_default();
    let skills = gated.skills.into_iter().map(|(name, gated_skill)| (name, gated_skill.digest));
    let waived =
        |name: &str, digest| matches!(policy.exemption(name, digest), Some(Exemption::Waived(_)));
    Ok(skills
        .filter(|(name, digest)| !admitted.contains(digest) && !waived(name, *digest))
        .collect())
}
