//! An audit: a study of someone else's skill, from its address to its committed runs.

use std::path::Path;

use crate::base::files;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::HOLDOUT;
use crate::format::study::terms::{Delivery, STARTER_SUITE};
use crate::format::study::{Lock, Preregistration, StudyName, Terms};
use crate::format::task::DraftFrom;
use crate::history::order;
use crate::study::prepare::Preparation;
use crate::study::scaffold::{Claim, Fallback, Home};
use crate::study::sequence::User;
use crate::study::upstream::{self, Found};

const LONGEST_NAME: usize = 64;

pub struct Audit {
    pub home: Home,
    pub study: StudyName,
    /// A cap other than the claim's, for a study that has begun.
    pub new_budget_usd: Option<f64>,
}

impl Audit {
    /// Writes the study's claim. Every check comes before the first write, and a repeat changes nothing.
    pub fn scaffold(
        found: &Found,
        study: Option<StudyName>,
        tasks: Option<&Path>,
        chosen: Claim,
        draft_from: Option<DraftFrom>,
        user: &dyn User,
    ) -> Result<Self> {
        let study = study.map_or_else(|| usual_name(found), Ok)?;
        let home = Home::find(Fallback::NewRepository)?;
        let collection = &home.collection;
        let mut chosen = home.resolve(chosen, tasks, user)?;
        // Without a metric it only scaffolds, and spends nothing on drafts.
        let has_tasks = chosen.has("tasks") || home.policy.study.tasks.is_some();
        let drafts = draft_from.is_some() || (!has_tasks && chosen.has("primary"));
        chosen.set("tasks", drafts.then(|| format!("{HOLDOUT}/{study}")));
        let mut claim = first_claim(&home, found, chosen)?;
        // A repeat keeps the judge that the tasks turned out to need.
        if let Ok(held) = Preregistration::read(collection, &study)
            && !claim.has("judge")
            && home.is_replaceable(&study)
        {
            claim.set("judge", Claim::default().over(&held)?.remove("judge"));
        }
        let mut terms = claim.parse()?.terms;
        let begun = match Lock::read(collection, &study) {
            Ok(lock) if order::has_runs(collection, &study)? => Some(lock),
            _ => None,
        };
        // A study with runs keeps its claim, and a new budget goes to its journal.
        let mut new_budget_usd = None;
        if let Some(lock) = &begun {
            new_budget_usd = terms.budget_usd.filter(|usd| Some(*usd) != lock.terms.budget_usd);
            terms.budget_usd = lock.terms.budget_usd;
        }
        refuse_to_replace(&home, &study, &terms)?;

        home.create()?;
        upstream::keep(collection, &found.skill)?;
        if begun.is_none()
            && (home.is_replaceable(&study) || !collection.path(study.claim_file()).exists())
        {
            home.write_replaceable(&study, &claim)?;
        }
        if found.source.may_copy {
            files::write_atomically(&collection.path(study.notice_file()), notice(found))?;
        }
        let audit = Self { home, study, new_budget_usd };
        if drafts && audit.preparation().lacks_tasks()? {
            audit.preparation().plan_drafting(draft_from.unwrap_or(DraftFrom::Description))?;
        }
        Ok(audit)
    }

    pub fn preparation(&self) -> Preparation<'_> {
        Preparation { home: &self.home, study: &self.study, fits_trials: false }
    }
}

fn first_claim(home: &Home, found: &Found, mut chosen: Claim) -> Result<Claim> {
    if found.is_rules_file && !chosen.has("delivery") {
        chosen.set("delivery", Some(Delivery::Rules.as_str()));
    }
    let mut claim = chosen.first(&home.policy)?;
    let source =
        serde_yaml::to_value(&found.source).map_err(|cause| Error::new(cause.to_string()))?;
    claim.set("source", Some(source));
    if !claim.has("tasks") {
        claim.set("tasks", Some(STARTER_SUITE));
    }
    claim.fill_in_trials(&home.collection);
    Ok(claim)
}

fn usual_name(found: &Found) -> Result<StudyName> {
    let mut name = text::slug(found.skill.name());
    name.truncate(LONGEST_NAME);
    // A name in another script leaves no slug.
    let name = if name.is_empty() { found.source.digest.short() } else { name };
    format!("audit-{}", name.trim_end_matches('-')).parse().map_err(Error::new)
}

/// Refuses to change a claim, unless `audit` wrote it, nobody has edited it, and it has no runs.
fn refuse_to_replace(home: &Home, study: &StudyName, terms: &Terms) -> Result<()> {
    let collection = &home.collection;
    let studies = collection.studies()?;
    let Some(taken) = studies.iter().find(|other| other.is_like(study)) else {
        return Ok(());
    };

    let is_same = Preregistration::read(collection, taken).is_ok_and(|held| held.terms == *terms);
    let is_ours = home.is_replaceable(taken);
    let is_registered = collection.path(taken.lock_file()).exists();
    if taken == study && (is_same || (is_ours && !order::has_runs(collection, study)?)) {
        return Ok(());
    }
    let next = if is_registered { "run" } else { "register" };
    Err(Error::new(format!("there is a study `{taken}` already, with another claim or source"))
        .at(collection.path(taken.claim_file()))
        .help(format!(
            "go on with it by `sugarpill {next} {taken}`, or name a new one with `--study NAME`"
        )))
}

fn notice(found: &Found) -> String {
    let source = &found.source;
    let commit =
        source.commit.as_ref().map(|commit| format!(" at commit {commit}")).unwrap_or_default();
    format!(
        "This study's copy of the skill is `{}` from {}{commit}.\n\
         Its placebos are changed versions of it. All of them are under its licence, {}.\n{}",
        source.path,
        source.url,
        source.licence.as_deref().unwrap_or("below"),
        found.notice
    )
}
