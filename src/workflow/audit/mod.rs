//! An audit: a study of someone else's skill, from its address to its committed runs.

mod home;

use std::path::PathBuf;

use crate::base::files::{self, Digest};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LocalState, PREREGISTRATIONS};
use crate::format::study::terms::{AgentKind, Delivery, STARTER_SUITE, SkillSource};
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::materials::upstream::{self, Found};
use crate::protocol::register::Draft;
use crate::provenance::history;
use crate::workflow::scaffold::Claim;
use home::Home;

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
    ///
    /// `claim` is given the pinned skill and the suite's path in the collection.
    pub fn scaffold(
        found: &Found,
        study: Option<StudyName>,
        tasks: Option<PathBuf>,
        claim: impl FnOnce(SkillSource, String) -> Result<Claim>,
    ) -> Result<Self> {
        let study = study.map_or_else(|| usual_name(found), Ok)?;
        let home = Home::find()?;
        let suite = home.suite(&tasks.unwrap_or(STARTER_SUITE.into()))?;
        let mut claim = claim(SkillSource::Audit(found.source.clone()), suite.path.clone())?;
        claim.delivery = claim.delivery.or(found.is_rules_file.then_some(Delivery::Rules));
        if claim.agent == AgentKind::Local {
            if claim.tasks == STARTER_SUITE {
                return Err(Error::new(
                    "the starter tasks need tools, and the `local` agent has none",
                )
                .help(
                    "add `--tasks` with tasks that one reply can answer, or choose another agent",
                ));
            }
            claim.models = claim.models.iter().map(|model| home.model(model)).collect();
        }
        claim.run = claim.run.map(|line| home.shell_line(&line));
        // A study with runs keeps its claim, and a new budget goes to its journal.
        let mut new_budget_usd = None;
        if let Some(collection) = &home.collection
            && let Ok(lock) = Lock::read(collection, &study)
            && history::has_runs(collection, &study)?
        {
            new_budget_usd = std::mem::replace(&mut claim.budget_usd, lock.terms.budget_usd)
                .filter(|usd| Some(*usd) != lock.terms.budget_usd);
        }
        let text = claim.to_yaml()?;
        Preregistration::parse(study.claim_file().as_ref(), text.as_bytes())
            .map_err(|error| Error { path: None, line: None, ..error })?;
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
        let mark = collection.local_state(LocalState::Scaffolded)?.join(study.as_str());
        files::write_atomically(&mark, Digest::of(&text).to_string())?;
        files::write_atomically(&collection.path(study.claim_file()), text)?;
        Ok(Self { collection, study, is_new_collection, new_budget_usd })
    }

    /// The lock that registering would write, for the plan.
    pub fn preview(&self) -> Result<Lock> {
        let draft = Draft::load(&self.collection, &self.study)?;
        Ok(draft.lock(&draft.generate()?.into_folders())?.lock)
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
    let Some(taken) =
        studies.iter().find(|other| other.as_str().eq_ignore_ascii_case(study.as_str()))
    else {
        return Ok(());
    };
    let held = files::read(&collection.path(taken.claim_file())).unwrap_or_default();
    let mark =
        files::read_text(&collection.local_path(LocalState::Scaffolded).join(taken.as_str()));
    let is_ours = mark.is_ok_and(|mark| mark == Digest::of(&held).to_string());
    let is_registered = collection.path(taken.lock_file()).exists();
    if taken == study
        && (held == text.as_bytes() || (is_ours && !history::has_runs(collection, study)?))
    {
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
