//! An audit: a study of someone else's skill, from its address to its committed runs.

mod home;

use std::path::PathBuf;

use crate::base::files;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, PREREGISTRATIONS};
use crate::format::study::terms::{AgentKind, Delivery, STARTER_SUITE, SkillSource};
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::history::order;
use crate::study::scaffold::{self, Choices};
use crate::study::upstream::{self, Found};
use home::{Home, NamedSuite};

const LONGEST_NAME: usize = 64;

pub struct Audit {
    pub collection: Collection,
    pub study: StudyName,
    /// Whether the collection was made for this audit.
    pub is_new_collection: bool,
    /// A cap other than the claim's, for a study that has begun.
    pub new_budget_usd: Option<f64>,
}

impl Audit {
    /// Writes the study's claim. Every check comes before the first write, and a repeat changes nothing.
    pub fn scaffold(
        found: &Found,
        study: Option<StudyName>,
        tasks: Option<PathBuf>,
        mut choices: Choices,
    ) -> Result<Self> {
        let study = study.map_or_else(|| usual_name(found), Ok)?;
        let home = Home::find()?;
        let policy = home.policy()?;
        let suite = match (tasks, &policy.study.tasks) {
            (None, Some(usual)) => NamedSuite::in_place(usual.clone()),
            (tasks, _) => home.suite(&tasks.unwrap_or(STARTER_SUITE.into()))?,
        };
        choices.delivery = choices.delivery.or(found.is_rules_file.then_some(Delivery::Rules));
        choices.run = choices.run.map(|line| home.shell_line(&line));
        if choices.agent == Some(AgentKind::Local) {
            choices.models = choices.models.iter().map(|model| home.model(model)).collect();
        }
        let source = SkillSource::Audit(found.source.clone());
        let mut claim = choices.into_claim(&policy, source, suite.path.clone());
        claim.refuse_starter_without_tools()?;
        // A study with runs keeps its claim, and a new budget goes to its journal.
        let mut new_budget_usd = None;
        let mut has_runs = false;
        if let Some(collection) = &home.collection
            && let Ok(lock) = Lock::read(collection, &study)
            && order::has_runs(collection, &study)?
        {
            has_runs = true;
            new_budget_usd = std::mem::replace(&mut claim.budget_usd, lock.terms.budget_usd)
                .filter(|usd| Some(*usd) != lock.terms.budget_usd);
        }
        let text = claim.to_yaml()?;
        scaffold::parse_unsaved(&text)?;
        if let Some(collection) = &home.collection {
            refuse_to_replace(collection, &study, &text)?;
        }

        let is_new_collection = home.collection.is_none();
        let collection = home.create()?;
        suite.copy_into(&collection)?;
        upstream::keep(&collection, &found.skill)?;
        collection.guard(PREREGISTRATIONS)?;
        if found.source.may_copy {
            files::write_atomically(&collection.path(study.notice_file()), notice(found))?;
        }
        if !has_runs {
            scaffold::write_own_claim(&collection, &study, &text)?;
        }
        Ok(Self { collection, study, is_new_collection, new_budget_usd })
    }
}

fn usual_name(found: &Found) -> Result<StudyName> {
    let mut name = text::slug(found.skill.name());
    name.truncate(LONGEST_NAME);
    // A name in another script leaves no slug.
    let name = if name.is_empty() { found.source.digest.short() } else { name };
    format!("audit-{}", name.trim_end_matches('-')).parse().map_err(Error::new)
}

/// Refuses to replace a claim, unless `audit` wrote it, nobody has edited it, and it has no runs.
fn refuse_to_replace(collection: &Collection, study: &StudyName, text: &str) -> Result<()> {
    let studies = collection.studies()?;
    let Some(taken) = studies.iter().find(|other| other.is_like(study)) else {
        return Ok(());
    };
    let wanted = scaffold::parse_unsaved(text)?.terms;
    let is_same = Preregistration::read(collection, taken).is_ok_and(|held| held.terms == wanted);
    let is_ours = scaffold::is_own_claim(collection, taken);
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
